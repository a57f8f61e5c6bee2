use std::sync::Arc;

use axum::Router;
use axum::http::Request;
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{get, post};
use hyper::body::Incoming;
use tower_service::Service;

use super::access::Access;
use super::state::Api;
use super::{health, moderation, openapi, verdicts};
use crate::http::{self, assets};
use crate::observe::Source;

/// All that the private listener serves.
pub struct Routes {
    api: Arc<Api>,
    access: Access,
    router: Router,
}

impl Routes {
    pub fn new(api: Arc<Api>, access: Access, console: Router) -> Arc<Self> {
        let console = console.layer(map_response(async |response| assets::lock_down(response)));
        let router = Router::new()
            .route("/v1/check", post(verdicts::check))
            .route("/v1/check/batch", post(verdicts::check_batch))
            .route("/v1/remaining", post(verdicts::remaining))
            .route("/v1/record", post(verdicts::record))
            .route("/v1/release", post(verdicts::release))
            .route("/v1/mute", post(moderation::mute))
            .route("/v1/unmute", post(moderation::unmute))
            .route("/v1/mutes", get(moderation::mutes))
            .route("/v1/floods", get(moderation::floods))
            .route("/v1/policy", get(moderation::policy))
            .route("/healthz", get(health::healthz))
            .route("/readyz", get(health::readyz))
            .route("/metrics", get(health::metrics))
            .route("/openapi.json", get(openapi::document))
            .with_state(api.clone())
            .merge(console);
        Arc::new(Self {
            api,
            access,
            router: http::with_fallbacks(router),
        })
    }

    pub async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let response = match self.access.refusal(&request) {
            Some(refusal) => refusal,
            None => {
                let Ok(response) = self.router.clone().call(request).await;
                response
            }
        };
        self.api
            .observer
            .metrics
            .count_response(Source::Api, response.status());
        response
    }
}
