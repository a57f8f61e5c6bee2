//! The routes under `/v1`. Their doc comments are the API's reference.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use echoguard::Error;

use super::forms::{Batch, MessageForm, Mute, Mutes, RoomQuery, Verdicts};
use super::openapi::VerdictSchema;
use super::{Api, MAX_BODY};
use crate::http::Problem;
use crate::http::body::{json, parse, read};
use crate::observe::Source;

const MAX_BATCH: usize = 1000;

/// Decide whether a message may be sent and, if so, start its window.
///
/// A refusal is a 200, since HTTP clients wait out a 429 and send again.
#[utoipa::path(post, path = "/v1/check", request_body = MessageForm, responses((status = 200, description = "The verdict", body = VerdictSchema)))]
pub async fn check<B>(api: &Api, body: B) -> Result<Response, Problem>
where
    B: HttpBody<Data = Bytes, Error: std::error::Error + Send + Sync> + Unpin + Send + 'static,
{
    let bytes = read(body, MAX_BODY).await?;
    let form: MessageForm = parse(&bytes)?;
    let (message, start) = (form.message(), Instant::now());
    let verdict = api.guard.load().check(&message).await?;
    api.observer
        .metrics
        .latency
        .observe(start.elapsed().as_secs_f64());
    api.observer.saw(Source::Api, &message, &verdict);
    Ok(json(&verdict))
}

/// Check messages as if they were sent one by one.
///
/// If any is invalid, none is checked.
#[utoipa::path(post, path = "/v1/check/batch", request_body = Batch, responses((status = 200, description = "The verdicts", body = Verdicts)))]
pub async fn check_batch(api: State<Arc<Api>>, body: Body) -> Result<Response, Problem> {
    let bytes = read(body, MAX_BODY).await?;
    let forms = parse::<Batch>(&bytes)?.messages;
    if forms.len() > MAX_BATCH {
        return Err(Problem::in_field(
            "messages",
            &format!("has {} messages; the limit is {MAX_BATCH}", forms.len()),
        ));
    }
    let messages: Vec<_> = forms.iter().map(MessageForm::message).collect();
    for (index, message) in messages.iter().enumerate() {
        if let Err(Error::Invalid { field, problem }) = message.validate() {
            return Err(Problem::in_field(
                &format!("messages[{index}].{field}"),
                &problem,
            ));
        }
    }
    let start = Instant::now();
    let verdicts = api.guard.load().check_batch(&messages).await?;
    api.observer
        .metrics
        .latency
        .observe(start.elapsed().as_secs_f64());
    messages
        .iter()
        .zip(&verdicts)
        .for_each(|(message, verdict)| api.observer.saw(Source::Api, message, verdict));
    Ok(json(&Verdicts { verdicts }))
}

/// Get the verdict that a check would give, and record nothing.
#[utoipa::path(post, path = "/v1/remaining", request_body = MessageForm, responses((status = 200, description = "The verdict", body = VerdictSchema)))]
pub async fn remaining(api: State<Arc<Api>>, body: Body) -> Result<Response, Problem> {
    let bytes = read(body, MAX_BODY).await?;
    Ok(json(
        &api.guard
            .load()
            .peek(&parse::<MessageForm>(&bytes)?.message())
            .await?,
    ))
}

/// Start a message's window without asking.
#[utoipa::path(post, path = "/v1/record", request_body = MessageForm, responses((status = 204, description = "Recorded")))]
pub async fn record(api: State<Arc<Api>>, body: Body) -> Result<StatusCode, Problem> {
    let bytes = read(body, MAX_BODY).await?;
    api.guard
        .load()
        .record(&parse::<MessageForm>(&bytes)?.message())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take back a message that was allowed but could not be delivered.
///
/// With an `id` only that id's entries go; without one, the newest copy. Strikes stay.
#[utoipa::path(post, path = "/v1/release", request_body = MessageForm, responses((status = 204, description = "Released")))]
pub async fn release(api: State<Arc<Api>>, body: Body) -> Result<StatusCode, Problem> {
    let bytes = read(body, MAX_BODY).await?;
    api.guard
        .load()
        .release(&parse::<MessageForm>(&bytes)?.message())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Mute a sender in a room.
///
/// The policy needs a `[mute]` table; without one the reply is a 409.
#[utoipa::path(post, path = "/v1/mute", request_body = Mute, responses((status = 204, description = "Muted")))]
pub async fn mute(api: State<Arc<Api>>, body: Body) -> Result<StatusCode, Problem> {
    let bytes = read(body, MAX_BODY).await?;
    let Mute {
        nick,
        room,
        seconds,
    } = parse(&bytes)?;
    let seconds = seconds
        .ok_or_else(|| Problem::in_field("seconds", "is required: a whole number from 1"))?;
    api.guard
        .load()
        .mute(&nick.0, &room.0, Duration::from_secs(seconds))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// End a sender's mute, and forget their strikes.
#[utoipa::path(post, path = "/v1/unmute", request_body = Mute, responses((status = 204, description = "Not muted any more")))]
pub async fn unmute(api: State<Arc<Api>>, body: Body) -> Result<StatusCode, Problem> {
    let bytes = read(body, MAX_BODY).await?;
    let Mute { nick, room, .. } = parse(&bytes)?;
    api.guard.load().unmute(&nick.0, &room.0).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List who is muted in a room, and for how long.
#[utoipa::path(get, path = "/v1/mutes", params(RoomQuery), responses((status = 200, description = "The mutes, by nickname", body = Mutes)))]
pub async fn mutes(
    api: State<Arc<Api>>,
    query: Result<Query<RoomQuery>, QueryRejection>,
) -> Result<Response, Problem> {
    let mutes = api
        .guard
        .load()
        .mutes(query?.room.as_deref().unwrap_or_default())
        .await?;
    Ok(json(&Mutes {
        mutes: mutes.into_iter().map(Into::into).collect(),
    }))
}
