//! The routes for mutes, floods and the policy. Their doc comments are the API's reference.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use echoguard::{Message, Place};

use super::forms::{Floods, FloodsQuery, Mute, Mutes, MutesQuery, Unmute};
use super::state::{Api, MAX_BODY};
use crate::http::Problem;
use crate::http::body::{json, parse, read};
use crate::observe::Source;

/// Mute a sender in a space or, without one, in a room.
///
/// The policy needs a `[mute]` table; without one the reply is a 409.
#[utoipa::path(post, path = "/v1/mute", request_body = Mute,
    responses((status = 204, description = "Muted")))]
pub async fn mute(api: State<Arc<Api>>, body: Body) -> Result<StatusCode, Problem> {
    let Mute {
        nick,
        space,
        room,
        seconds,
    } = parse(&read(body, MAX_BODY).await?)?;
    let sender = Message::new(&nick.0, "").space(&space.0).room(&room.0);
    let length = Duration::from_secs(seconds);
    api.guard
        .load()
        .mute(&nick.0, sender.place(), length)
        .await?;
    api.observer.saw_mute_by_hand(Source::Api, &sender, seconds);
    api.snapshots.save_soon().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// End a sender's mute, and forget their strikes.
#[utoipa::path(post, path = "/v1/unmute", request_body = Unmute,
    responses((status = 204, description = "Not muted any more")))]
pub async fn unmute(api: State<Arc<Api>>, body: Body) -> Result<StatusCode, Problem> {
    let Unmute { nick, space, room } = parse(&read(body, MAX_BODY).await?)?;
    api.guard
        .load()
        .unmute(&nick.0, Place::new(&space.0, &room.0))
        .await?;
    api.snapshots.save_soon().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List who is muted, and for how long.
#[utoipa::path(get, path = "/v1/mutes", params(MutesQuery),
    responses((status = 200, description = "The mutes, by nickname", body = Mutes)))]
pub async fn mutes(
    api: State<Arc<Api>>,
    query: Result<Query<MutesQuery>, QueryRejection>,
) -> Result<Response, Problem> {
    let Query(MutesQuery { space, room, all }) = query?;
    let guard = api.guard.load_full();
    let mutes = if all {
        guard.all_mutes().await?
    } else {
        guard.mutes(Place::new(&space, &room)).await?
    };
    Ok(json(&Mutes {
        mutes: mutes.into_iter().map(Into::into).collect(),
    }))
}

/// List this node's latest floods: who was refused, where, by which rule and how often.
///
/// It answers "why was I refused?". It has no message text.
#[utoipa::path(get, path = "/v1/floods", params(FloodsQuery),
    responses((status = 200, description = "The floods, latest first", body = Floods)))]
pub async fn floods(
    api: State<Arc<Api>>,
    query: Result<Query<FloodsQuery>, QueryRejection>,
) -> Result<Response, Problem> {
    let Query(FloodsQuery { nick }) = query?;
    let floods = api
        .observer
        .floods
        .find(|sender| nick.is_empty() || sender == nick);
    Ok(json(&Floods { floods }))
}

/// Get the policy in force, with every table in full.
#[utoipa::path(get, path = "/v1/policy",
    responses((status = 200, description = "The tables of a policy file", body = Object)))]
pub async fn policy(api: State<Arc<Api>>) -> Response {
    json(api.guard.load().policy())
}
