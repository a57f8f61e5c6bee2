use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{FromRequestParts, Path, Query, State, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use echoguard::Rule;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::json;
use tower_service::Service;

use super::client::Client;
use super::live::Viewer;
use super::post::guarded;
use super::visitors::{Visitor, login_in, set_cookie};
use super::{Chat, Failure, MAX_READING, Store, StoreFault, names};
use crate::http::assets::{self, Asset, asset};
use crate::http::body;
use crate::http::listener::Peer;
use crate::http::{self, Problem};
use crate::observe::Source;

const PAGE: Asset = asset!("chat/index.html");
const ASSETS: [Asset; 11] = [
    asset!("chat/chat.css"),
    asset!("chat/main.js"),
    asset!("chat/composer.js"),
    asset!("chat/join.js"),
    asset!("chat/live.js"),
    asset!("chat/memory.js"),
    asset!("chat/reminder.js"),
    asset!("chat/rows.js"),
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
            router: http::with_fallbacks(router).fallback(not_found),
        })
    }

    pub async fn respond(
        self: Arc<Self>,
        mut request: Request<Incoming>,
        peer: Arc<Peer>,
    ) -> Response {
        let client = Client::new(peer, request.headers(), &self.chat.quota);
        if client.is_foreign_page {
            let detail =
                "the Origin header is not this site; a reverse proxy must pass Host on unchanged";
            return Problem::new(StatusCode::FORBIDDEN, detail)
                .code("origin")
                .into_response();
        }
        request.extensions_mut().insert(client);
        let Ok(response) = self.router.clone().call(request).await;
        let observer = &self.chat.observer;
        observer
            .metrics
            .count_response(Source::Chat, response.status());
        let fault = response.extensions().get::<StoreFault>();
        if fault.is_some() || response.status() == StatusCode::CREATED {
            let warning = fault.map(|fault| format!("the chat room's store failed: {}", fault.0));
            match self.chat.store {
                // Its own health tells of a fault that lasts.
                Store::Redis(_) => observer.warnings.set_briefly("chat", warning),
                Store::Sqlite(_) => observer.warnings.set("chat", warning),
            }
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
    let settings = &chat.settings;
    let (mut nick, mut former_nick, mut muted_ms) = (None, None, None);
    if let Some(seat) = chat.seat_held(login_in(&headers)).await? {
        let has_given_code = chat.has_given_code(&seat).await?;
        let visitor = Visitor::from(seat);
        if has_given_code {
            let verdict = chat.peek(&guarded(&visitor.sender, "", "", "")).await?;
            let mute = verdict.refusal.filter(|refusal| refusal.rule == Rule::Mute);
            muted_ms = mute.map(|mute| mute.retry_after_ms);
            nick = Some(visitor.nick);
        } else {
            former_nick = Some(visitor.nick);
        }
    }
    let may_read = nick.is_some() || chat.join_code.is_none();
    Ok(body::json(&json!({
        "nick": nick,
        "former_nick": former_nick,
        "muted_ms": muted_ms,
        "needs_code": chat.join_code.is_some(),
        "home": settings.home(),
        "rooms": if may_read { &settings.rooms[..] } else { &[] },
        "max_length": settings.max_length,
    })))
}

async fn join(
    chat: State<Arc<Chat>>,
    client: Extension<Client>,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    let form = body::parse(&body::read(body, 4096).await?)?;
    let (nick, cookie) = chat.join(&client, login_in(&headers), form).await?;
    Ok((
        set_cookie(&cookie, &client),
        body::json(&json!({ "nick": nick })),
    )
        .into_response())
}

/// The cookie stays. It opens nothing now, and ties the browser's next nickname to its mutes.
async fn leave(chat: State<Arc<Chat>>, headers: HeaderMap) -> Reply {
    if let Some(login) = login_in(&headers) {
        chat.store
            .vacate_seat(login.seat, Some(login.token_hash))
            .await?;
    }
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn send(
    State(chat): State<Arc<Chat>>,
    Room(room): Room,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    // JSON may spell a character in twelve bytes.
    let bytes = body::read(body, chat.settings.max_length as usize * 12 + 4096).await?;
    let visitor = chat.member(login_in(&headers)).await?;
    let form = body::parse(&bytes)?;
    // A task of its own: a visitor who hangs up must not leave a window with no message.
    let posting = chat
        .shutdown
        .tasks
        .spawn(chat.clone().post(room, visitor, form));
    let posted = posting.await.map_err(anyhow::Error::from)??;
    Ok((StatusCode::CREATED, body::json(&posted)).into_response())
}

/// A mistyped address gets the page, which says that there is no such room.
async fn not_found(uri: Uri) -> Response {
    let path = uri.path();
    if path.starts_with("/chat/") || path.starts_with("/assets/") {
        return http::not_found().into_response();
    }
    match path
        .strip_suffix('/')
        .filter(|room| room.starts_with("/r/"))
    {
        Some(room) => Redirect::temporary(room).into_response(),
        None => (StatusCode::NOT_FOUND, PAGE).into_response(),
    }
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
    let range = range.map_err(Problem::from)?;
    let upgrade = upgrade.map_err(Problem::from)?;
    let login = login_in(&headers);
    chat.admit_reader(login.clone()).await?;
    // A proxy's connection is under no quota, so its caller's is taken here.
    let mut share = None;
    if client.address != client.connection.address {
        let detail = "there are too many connections from this address";
        let too_many = || Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail);
        share = Some(chat.quota.take(client.address).ok_or_else(too_many)?);
    }
    let notices = chat.notices.subscribe();
    let seat = chat.seat_held(login.clone()).await?;
    let head = chat.store.head(&room).await?;
    let viewer = Viewer {
        feed: chat.subscribe(&room, head),
        cursor: range.after.unwrap_or(head),
        sender: seat.map(|seat| Visitor::from(seat).sender),
        notices,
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
        drop((client, share));
    }))
}
