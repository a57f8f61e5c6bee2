//! The operator's page on the private listener, and the routes behind it.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use echoguard::Message;
use echoguard::text::compared;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::{Api, MAX_BODY};
use crate::chat::{Chat, Failure, View};
use crate::excerpt::reveal;
use crate::http::assets::{self, Asset, asset};
use crate::http::{Problem, body};
use crate::observe::Flood;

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

struct Console {
    api: Arc<Api>,
    chat: Option<Arc<Chat>>,
}

pub fn routes(api: Arc<Api>, chat: Option<Arc<Chat>>) -> Router {
    let host = |chat| {
        Router::new()
            .route("/console/chat", get(overview).post(act))
            .with_state(chat)
    };
    Router::new()
        .route("/", get(async || asset!("console/index.html")))
        .route("/console/state", get(state))
        .route("/console/try", post(try_message))
        .with_state(Arc::new(Console {
            api,
            chat: chat.clone(),
        }))
        .merge(chat.map(host).unwrap_or_default())
        .merge(assets::routes(&ASSETS))
}

#[derive(Deserialize)]
struct Search {
    /// Part of a sender's name, in any case.
    #[serde(default)]
    sender: String,
}

#[derive(Serialize)]
struct ShownFlood {
    excerpt: String,
    #[serde(flatten)]
    flood: Flood,
}

async fn state(
    console: State<Arc<Console>>,
    search: Result<Query<Search>, QueryRejection>,
) -> Result<Response, Problem> {
    let guard = console.api.guard.load_full();
    let observer = &console.api.observer;
    let wanted = search?.sender.to_lowercase();
    observer.floods.collect_excerpts();
    let floods = observer
        .floods
        .find(|nick| nick.to_lowercase().contains(&wanted));
    Ok(body::json(&json!({
        "time": jiff::Timestamp::now().as_millisecond(),
        "allowed": observer.metrics.allowed.get(),
        "refused": observer.metrics.refused(),
        "windows": tokio::task::block_in_place(|| guard.stats().windows),
        "viewers": console.chat.is_some().then(|| observer.metrics.viewers.get()),
        "status": observer.warnings.status(guard.health()),
        "policy": guard.policy().to_toml(),
        "floods": floods.into_iter().map(shown).collect::<Vec<_>>(),
    })))
}

fn shown(mut flood: Flood) -> ShownFlood {
    for name in flood
        .nicks
        .iter_mut()
        .chain([&mut flood.space, &mut flood.room])
    {
        *name = reveal(name, 64);
    }
    ShownFlood {
        excerpt: std::mem::take(&mut flood.excerpt),
        flood,
    }
}

async fn try_message(console: State<Arc<Console>>, body: Body) -> Result<Response, Problem> {
    let message: Message = body::parse(&body::read(body, MAX_BODY).await?)?;
    let guard = console.api.guard.load_full();
    let verdict = guard.peek(&message).await?;
    let mut in_chat = None;
    if let Some(chat) = &console.chat {
        in_chat = chat
            .try_as(&message.nick, &message.text, &message.room)
            .await;
    }
    let level = guard.policy().in_room(message.place()).repeat.matching;
    Ok(body::json(&json!({
        "verdict": verdict,
        "in_chat": in_chat,
        "match": level,
        "typed": reveal(&message.text, 2000),
        "compared": reveal(&compared(&message.text, level), 2000),
    })))
}

async fn overview(
    chat: State<Arc<Chat>>,
    view: Result<Query<View>, QueryRejection>,
) -> Result<Response, Failure> {
    let Query(view) = view.map_err(Problem::from)?;
    Ok(body::json(&chat.overview(view).await?))
}

async fn act(chat: State<Arc<Chat>>, body: Body) -> Result<Response, Failure> {
    let action = body::parse(&body::read(body, MAX_BODY).await?)?;
    Ok(match chat.act(action).await? {
        Some(deleted) => body::json(&json!({ "deleted": deleted })),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}
