use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{FromRequestParts, Path, Query, State, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::json;
use tower_service::Service;

use super::client::Client;
use super::live::Viewer;
use super::visitors::{login_in, set_cookie};
use super::{Chat, Failure, MAX_READING, StoreFault, names};
use crate::http::assets::{self, Asset, asset};
use crate::http::body::{self, Name};
use crate::http::listener::Peer;
use crate::http::{self, Problem};

const PAGE: Asset = asset!("chat/index.html");
const ASSETS: [Asset; 8] = [
    asset!("chat/chat.css"),
    asset!("chat/main.js"),
    asset!("chat/composer.js"),
    asset!("chat/join.js"),
    asset!("chat/live.js"),
    asset!("chat/log.js"),
    asset!("chat/server.js"),
    asset!("chat/words.js"),
];

type Reply = Result<Response, Failure>;

/// All that the public listener serves.
pub struct Routes {
    chat: Arc<Chat>,
    router: Router,
}

impl Routes {
    pub fn new(chat: Arc<Chat>) -> Arc<Self> {
        let router = Router::new()
            .route("/", get(async || PAGE))
            .route(
                "/r/{room}",
                get(async |room: Result<Room, Problem>| {
                    (room.map_or(StatusCode::NOT_FOUND, |_| StatusCode::OK), PAGE)
                }),
            )
            .route("/chat/me", get(me))
            .route("/chat/join", post(join))
            .route("/chat/leave", post(leave))
            .route("/chat/rooms/{room}/messages", get(history).post(send))
            .route("/chat/rooms/{room}/live", get(live))
            .with_state(chat.clone())
            .merge(assets::routes(&ASSETS));
        Arc::new(Self {
            chat,
            router: http::with_fallbacks(router),
        })
    }

    pub async fn respond(
        self: Arc<Self>,
        mut request: Request<Incoming>,
        peer: Arc<Peer>,
    ) -> Response {
        let client = Client::new(peer, request.headers(), &self.chat.settings.trusted_proxy);
        if client.is_foreign_page {
            let detail =
                "the Origin header is not this site; a reverse proxy must pass Host on unchanged";
            return Problem::new(StatusCode::FORBIDDEN, detail)
                .code("origin")
                .into_response();
        }
        request.extensions_mut().insert(client);
        let Ok(response) = self.router.clone().call(request).await;
        let fault = response.extensions().get::<StoreFault>();
        if fault.is_some() || response.status() == StatusCode::CREATED {
            self.chat.observer.warnings.set(
                "chat",
                fault.map(|fault| format!("the chat room's store failed: {}", fault.0)),
            );
        }
        assets::lock_down(response)
    }
}

/// The room in the path, if this site has it.
struct Room(String);

impl FromRequestParts<Arc<Chat>> for Room {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, chat: &Arc<Chat>) -> Result<Self, Problem> {
        let Path(room) = Path::<String>::from_request_parts(parts, chat).await?;
        let rooms = &chat.settings.rooms;
        let problem = match names::is_room(&room) {
            true if rooms.is_empty() || rooms.contains(&room) => return Ok(Self(room)),
            true => "this site has no such room",
            false => names::ROOM_FORM,
        };
        Err(Problem::new(StatusCode::NOT_FOUND, problem).code("no_room"))
    }
}

async fn me(chat: State<Arc<Chat>>, headers: HeaderMap) -> Reply {
    let (nick, settings) = (chat.visitor(login_in(&headers)).await?, &chat.settings);
    let rooms = if nick.is_some() || chat.join_code.is_none() {
        &settings.rooms[..]
    } else {
        &[]
    };
    Ok(body::json(&json!({
        "nick": nick,
        "needs_code": chat.join_code.is_some(),
        "home": settings.home(),
        "rooms": rooms,
        "max_length": settings.max_length,
    })))
}

#[derive(Deserialize)]
struct JoinForm<'a> {
    #[serde(borrow)]
    nick: Name<'a>,
    #[serde(borrow, default)]
    code: Name<'a>,
}

async fn join(
    chat: State<Arc<Chat>>,
    client: Extension<Client>,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    let bytes = body::read(body, 4096).await?;
    let form: JoinForm = body::parse(&bytes)?;
    let (nick, cookie) = chat
        .join(&client, login_in(&headers), &form.nick.0, &form.code.0)
        .await?;
    Ok((
        set_cookie(&cookie, &client),
        body::json(&json!({ "nick": nick })),
    )
        .into_response())
}

async fn leave(chat: State<Arc<Chat>>, client: Extension<Client>, headers: HeaderMap) -> Reply {
    if let Some(login) = login_in(&headers) {
        chat.store
            .free_seat(login.seat, Some(login.token_hash))
            .await?;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie("", &client)).into_response())
}

#[derive(Deserialize)]
struct PostForm<'a> {
    message: String,
    #[serde(borrow, default)]
    id: Name<'a>,
}

async fn send(
    State(chat): State<Arc<Chat>>,
    Room(room): Room,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    // JSON may spell a character in twelve bytes.
    let bytes = body::read(body, chat.settings.max_length as usize * 12 + 4096).await?;
    let nick = chat.member(login_in(&headers)).await?;
    let PostForm { message, id } = body::parse(&bytes)?;
    // A task of its own: a visitor who hangs up must not leave a window with no message.
    let posting =
        chat.shutdown
            .tasks
            .spawn(chat.clone().post(room, nick, message, id.0.into_owned()));
    let posted = posting.await.map_err(anyhow::Error::from)??;
    Ok((StatusCode::CREATED, body::json(&posted)).into_response())
}

#[derive(Deserialize)]
struct Range {
    before: Option<u64>,
    after: Option<u64>,
    limit: Option<u32>,
}

async fn history(
    chat: State<Arc<Chat>>,
    Room(room): Room,
    headers: HeaderMap,
    range: Result<Query<Range>, QueryRejection>,
) -> Reply {
    let range = range.map_err(Problem::from)?;
    chat.admit_reader(login_in(&headers)).await?;
    let limit = range.limit.unwrap_or(100).clamp(1, MAX_READING);
    let _turn = chat.turn_to_read(limit).await;
    Ok(body::json(
        &chat.store.history(&room, range.before, limit).await?,
    ))
}

async fn live(
    State(chat): State<Arc<Chat>>,
    Room(room): Room,
    Extension(client): Extension<Client>,
    headers: HeaderMap,
    range: Result<Query<Range>, QueryRejection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Reply {
    let (range, upgrade) = (
        range.map_err(Problem::from)?,
        upgrade.map_err(Problem::from)?,
    );
    let login = login_in(&headers);
    chat.admit_reader(login.clone()).await?;
    let head = chat.store.head(&room).await?;
    let viewer = Viewer {
        feed: chat.subscribe(&room, head),
        cursor: range.after.unwrap_or(head),
        head,
        chat,
        room,
        login,
    };
    let upgrade = upgrade
        .read_buffer_size(256)
        .write_buffer_size(0)
        .max_message_size(1024)
        .max_frame_size(1024);
    Ok(upgrade.on_upgrade(async move |socket| {
        viewer.serve(socket).await;
        drop(client);
    }))
}
