//! The routes that machines watch.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::state::Api;
use crate::http::body::json;
use crate::observe::{Status, StoreState};

/// Whether the process is running.
#[utoipa::path(get, path = "/healthz", security(()), responses(
    (status = 200, description = "It is", body = String, content_type = "text/plain"),
))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether this node should get traffic.
///
/// An outage of Redis is a warning in a 200: it is the same on every node.
#[utoipa::path(get, path = "/readyz", security(()), responses(
    (status = 200, description = "It should", body = Status),
    (status = 503, description = "Redis refuses it until an operator acts", body = Status),
))]
pub async fn readyz(api: State<Arc<Api>>) -> Response {
    let status = api.observer.warnings.status(api.guard.load().health());
    let code = if status.state == StoreState::Broken {
        StatusCode::SERVICE_UNAVAILABLE
    } else {
        StatusCode::OK
    };
    (code, json(&status)).into_response()
}

/// This node's Prometheus metrics.
#[utoipa::path(get, path = "/metrics", responses((
    status = 200, description = "OpenMetrics text",
    body = String, content_type = "application/openmetrics-text",
)))]
pub async fn metrics(api: State<Arc<Api>>) -> Response {
    let guard = api.guard.load_full();
    let text = tokio::task::block_in_place(|| {
        api.observer
            .metrics
            .render(&guard.stats(), guard.health().as_ref())
    });
    (
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    )
        .into_response()
}
