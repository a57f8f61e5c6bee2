//! The files of `web/`, built into the program.

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

#[derive(Clone, Copy)]
pub struct Asset {
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! asset {
    ($path:literal) => {
        $crate::http::assets::Asset {
            path: $path,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/web/", $path)),
        }
    };
}
pub(crate) use asset;

const SHARED: [Asset; 3] = [
    asset!("shared/theme.css"),
    asset!("shared/dom.js"),
    asset!("shared/icon.svg"),
];

/// Serves these files, and those that every page uses, under `/assets`.
pub fn routes(assets: &[Asset]) -> Router {
    let route = |router: Router, &asset: &Asset| {
        router.route(&format!("/assets/{}", asset.path), get(async move || asset))
    };
    SHARED.iter().chain(assets).fold(Router::new(), route)
}

impl IntoResponse for Asset {
    fn into_response(self) -> Response {
        let content_type = match self.path.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        ([(header::CONTENT_TYPE, content_type)], self.text).into_response()
    }
}

/// Lets a page load and reach nothing but its own origin, and keeps it out of frames and caches.
pub fn lock_down(mut response: Response) -> Response {
    let policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
        connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
