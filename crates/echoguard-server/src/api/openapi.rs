//! The OpenAPI document, made from the routes and their forms.

use axum::response::Response;
use serde::Serialize;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{OpenApi, ToSchema};

use super::{health, verdicts};
use crate::http::{Problem, body};

#[derive(OpenApi)]
#[openapi(
    info(title = "echoguard", description = "A flood guard for chat. The caller is trusted to name the sender."),
    paths(
        verdicts::check, verdicts::check_batch, verdicts::remaining, verdicts::record, verdicts::release,
        verdicts::mute, verdicts::unmute, verdicts::mutes, health::healthz, health::readyz, health::metrics,
    ),
    components(schemas(Problem)),
    security((), ("token" = [])),
)]
struct Document;

pub async fn document() -> Response {
    let mut document = Document::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);
    let problem = ResponseBuilder::new()
        .description("No verdict was reached")
        .content(
            "application/problem+json",
            Content::new(Some(Ref::from_schema_name("Problem"))),
        )
        .build();
    for operation in document
        .paths
        .paths
        .values_mut()
        .flat_map(|path| path.get.iter_mut().chain(&mut path.post))
    {
        operation
            .responses
            .responses
            .insert("default".into(), problem.clone().into());
    }
    body::json(&document)
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum TextOrInteger {
    Text(String),
    Integer(i64),
}

/// The guard's answer. A field is present only when it applies.
#[derive(ToSchema)]
#[schema(as = Verdict)]
#[expect(
    dead_code,
    reason = "only its schema is used; the library writes verdicts"
)]
pub struct VerdictSchema {
    /// Whether the message may be sent.
    allowed: bool,
    /// The rule with the longest wait: `repeat`, `similar`, `raid`, `slow` or `mute`.
    rule: Option<String>,
    /// The wait in seconds, rounded up.
    retry_after: Option<u64>,
    /// The exact wait.
    retry_after_ms: Option<u64>,
    /// A retry of an accepted copy, which started no window.
    replayed: Option<bool>,
    /// Decided without the shared store, or at capacity.
    degraded: Option<bool>,
    /// Rules on trial that would have refused.
    shadow: Option<Vec<String>>,
    /// The length in seconds of the mute that this message started.
    muted_for: Option<u32>,
}
