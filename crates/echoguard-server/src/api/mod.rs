//! The private API, whose caller is trusted to name the sender.

mod access;
mod forms;
mod health;
mod openapi;
mod verdicts;

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::Router;
use axum::http::{Method, Request};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use hyper::body::Incoming;
use tower_service::Service;

pub use access::Access;
pub use forms::MessageForm;

use crate::guard::AnyGuard;
use crate::http::{self, assets};
use crate::observe::Observer;

pub const MAX_BODY: usize = 4 << 20;

pub struct Api {
    pub guard: ArcSwap<AnyGuard>,
    pub observer: Arc<Observer>,
}

/// All that the private listener serves.
pub struct Routes {
    api: Arc<Api>,
    access: Access,
    router: Router,
}

impl Routes {
    pub fn new(api: Arc<Api>, access: Access, console: Router) -> Arc<Self> {
        let router = Router::new()
            .route(
                "/v1/check",
                post(
                    async |api: axum::extract::State<Arc<Api>>, body: axum::body::Body| {
                        verdicts::check(&api, body).await
                    },
                ),
            )
            .route("/v1/check/batch", post(verdicts::check_batch))
            .route("/v1/remaining", post(verdicts::remaining))
            .route("/v1/record", post(verdicts::record))
            .route("/v1/release", post(verdicts::release))
            .route("/v1/mute", post(verdicts::mute))
            .route("/v1/unmute", post(verdicts::unmute))
            .route("/v1/mutes", get(verdicts::mutes))
            .route("/healthz", get(health::healthz))
            .route("/readyz", get(health::readyz))
            .route("/metrics", get(health::metrics))
            .route("/openapi.json", get(openapi::document))
            .with_state(api.clone())
            .merge(
                console.layer(axum::middleware::map_response(async |response| {
                    assets::lock_down(response)
                })),
            );
        Arc::new(Self {
            api,
            access,
            router: http::with_fallbacks(router),
        })
    }

    pub async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Response {
        if let Some(refusal) = self.access.refusal(&request) {
            return refusal;
        }
        // The router costs more than the check itself.
        if request.method() == Method::POST && request.uri().path() == "/v1/check" {
            return verdicts::check(&self.api, request.into_body())
                .await
                .into_response();
        }
        let Ok(response) = Box::pin(self.router.clone().call(request)).await;
        response
    }
}
