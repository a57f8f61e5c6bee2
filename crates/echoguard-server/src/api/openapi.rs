//! The OpenAPI document, made from the routes and their forms.

use axum::response::Response;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use super::{health, moderation, verdicts};
use crate::http::{Problem, body};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "echoguard",
        description = "A flood guard for chat. The caller is trusted to name the sender.",
    ),
    paths(
        verdicts::check, verdicts::check_batch, verdicts::remaining, verdicts::record,
        verdicts::release, moderation::mute, moderation::unmute, moderation::mutes,
        moderation::floods, moderation::policy, health::healthz, health::readyz, health::metrics,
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
