//! What both listeners need of HTTP.

pub mod assets;
pub mod body;
pub mod listener;
mod problem;
pub mod quota;

use axum::Router;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
pub use problem::Problem;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

pub fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

/// Whether the request comes from a page of this host, or from no page at all.
pub fn is_same_origin(headers: &HeaderMap, host: &str) -> bool {
    header_text(headers, header::ORIGIN).is_none_or(|origin| {
        let (scheme, authority) = origin.split_once("://").unwrap_or_default();
        let host = host
            .strip_suffix(if scheme == "https" { ":443" } else { ":80" })
            .unwrap_or(host);
        !authority.is_empty() && authority.eq_ignore_ascii_case(host)
    })
}

pub fn not_found() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "there is nothing at this path")
}

/// Answers unknown paths and methods with a problem document too.
pub fn with_fallbacks(router: Router) -> Router {
    router
        .fallback(async || not_found())
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this path takes another method; see the Allow header",
            )
        })
}

/// A token or code that is compared in constant time, whatever its length.
pub struct Secret([u8; 32]);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(Sha256::digest(text.trim()).into())
    }

    pub fn matches(&self, guess: &str) -> bool {
        self.0.ct_eq(&Self::new(guess).0).into()
    }
}

/// For a flag that gives a secret: a variable that is set but empty must not let everyone in.
pub fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        Err("it is blank")
    } else {
        Ok(text.to_owned())
    }
}
