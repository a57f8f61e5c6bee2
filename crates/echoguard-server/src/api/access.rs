//! Who may use the private listener.

use std::net::IpAddr;

use axum::http::{HeaderMap, Request, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::http::{Problem, Secret, header_text, is_same_origin};

pub enum Access {
    /// Programs on this machine, and no web page but the console.
    Loopback,
    Token(Secret),
}

impl Access {
    pub fn refusal<B>(&self, request: &Request<B>) -> Option<Response> {
        let headers = request.headers();
        let host = header_text(headers, header::HOST).unwrap_or("localhost");
        let forbidden = |detail| Some(Problem::new(StatusCode::FORBIDDEN, detail).into_response());
        match self {
            // A page that has pointed its own name at loopback still sends that name.
            Self::Loopback if !names_loopback(host) => {
                return forbidden(
                    "the Host header must be localhost or a loopback address; \
                     other names need --api-token",
                );
            }
            Self::Loopback => {}
            Self::Token(_) if matches!(request.uri().path(), "/healthz" | "/readyz") => {
                return None;
            }
            Self::Token(token)
                if credentials(headers, "bearer").is_some_and(|given| token.matches(given)) =>
            {
                return None;
            }
            // A browser adds this login to any page's requests, so the origin still matters.
            Self::Token(token)
                if basic_password(headers).is_some_and(|given| token.matches(&given)) => {}
            Self::Token(_) => return Some(challenge()),
        }
        // A proxy may pass on another host than the console's own. But no other page can add this
        // header, since that takes a permission that is never given here.
        let is_console = headers.contains_key("x-requested-with");
        let is_asset = request.uri().path().starts_with("/assets/");
        if is_console || is_asset || is_same_origin(headers, host) {
            None
        } else {
            forbidden("requests from other web pages are not accepted")
        }
    }
}

fn names_loopback(host: &str) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|_| !host.ends_with(']'))
        .map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost")
        || name
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(credentials)
}

fn basic_password(headers: &HeaderMap) -> Option<String> {
    let login = String::from_utf8(
        BASE64_STANDARD
            .decode(credentials(headers, "basic")?)
            .ok()?,
    )
    .ok()?;
    Some(login.split_once(':')?.1.to_owned())
}

fn challenge() -> Response {
    let schemes =
        ["Bearer", r#"Basic realm="echoguard""#].map(|scheme| (header::WWW_AUTHENTICATE, scheme));
    let detail = "send the API token as `Authorization: Bearer TOKEN`; \
        in a browser, give it as the password";
    (
        AppendHeaders(schemes),
        Problem::new(StatusCode::UNAUTHORIZED, detail),
    )
        .into_response()
}
