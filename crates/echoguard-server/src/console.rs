//! The operator's page on the private listener, and the routes behind it.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{get, post};
use echoguard::text::compared;
use serde::Deserialize;
use serde_json::json;

use crate::api::{Api, MAX_BODY, MessageForm};
use crate::chat::{Chat, Failure};
use crate::excerpt::reveal;
use crate::http::assets::{self, Asset, asset};
use crate::http::{Problem, body};

const ASSETS: [Asset; 10] = [
    asset!("vendor/uplot.js"),
    asset!("vendor/uplot.css"),
    asset!("shared/dashboard.css"),
    asset!("shared/dashboard.js"),
    asset!("console/main.js"),
    asset!("console/polling.js"),
    asset!("console/activity.js"),
    asset!("console/host.js"),
    asset!("console/trial.js"),
    asset!("console/reference.js"),
];

pub fn routes(api: Arc<Api>, chat: Option<Arc<Chat>>) -> Router {
    let has_chat = chat.is_some();
    let host = chat.map(|chat| {
        Router::new()
            .route("/console/chat", get(overview).post(act))
            .with_state(chat)
    });
    Router::new()
        .route("/", get(async || asset!("console/index.html")))
        .route(
            "/console/state",
            get(async move |api: State<Arc<Api>>| state(&api, has_chat)),
        )
        .route("/console/try", post(try_message))
        .with_state(api)
        .merge(host.unwrap_or_default())
        .merge(assets::routes(&ASSETS))
}

fn state(api: &Api, has_chat: bool) -> Response {
    let (guard, observer) = (api.guard.load_full(), &api.observer);
    body::json(&json!({
        "time": jiff::Timestamp::now().as_millisecond(),
        "allowed": observer.metrics.allowed.get(),
        "refused": observer.metrics.refused(),
        "windows": tokio::task::block_in_place(|| guard.stats().windows),
        "viewers": has_chat.then(|| observer.metrics.viewers.get()),
        "status": observer.warnings.status(guard.health()),
        "policy": guard.policy().to_toml(),
        "refusals": observer.refusals.read(),
    }))
}

async fn try_message(api: State<Arc<Api>>, body: Body) -> Result<Response, Problem> {
    let bytes = body::read(body, MAX_BODY).await?;
    let form: MessageForm = body::parse(&bytes)?;
    let (guard, message) = (api.guard.load_full(), form.message());
    let (verdict, level) = (
        guard.peek(&message).await?,
        guard.policy().in_room(message.room).repeat.matching,
    );
    let [typed, compared] =
        [message.text, &compared(message.text, level)].map(|text| reveal(text, 2000));
    Ok(body::json(
        &json!({ "verdict": verdict, "match": level, "typed": typed, "compared": compared }),
    ))
}

#[derive(Deserialize)]
struct RoomQuery {
    room: Option<String>,
}

async fn overview(
    chat: State<Arc<Chat>>,
    query: Result<Query<RoomQuery>, QueryRejection>,
) -> Result<Response, Failure> {
    Ok(body::json(
        &chat.overview(query.map_err(Problem::from)?.0.room).await?,
    ))
}

async fn act(chat: State<Arc<Chat>>, body: Body) -> Result<StatusCode, Failure> {
    chat.act(body::parse(&body::read(body, MAX_BODY).await?)?)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
