//! The routes that take messages. Their doc comments are the API's reference.

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use echoguard::{Error, Message};

use super::forms::{Batch, Verdicts};
use super::schemas::{MessageSchema, VerdictSchema};
use super::state::{Api, MAX_BODY};
use crate::http::Problem;
use crate::http::body::{json, parse, parse_borrowed, read};
use crate::observe::Source;

const MAX_BATCH: usize = 1000;

type Reply<T = Response> = Result<T, Problem>;

/// Decide whether a message may be sent and, if so, start its window.
///
/// A refusal is a 200, since HTTP clients wait out a 429 and send again.
#[utoipa::path(post, path = "/v1/check", request_body = MessageSchema,
    responses((status = 200, description = "The verdict", body = VerdictSchema)))]
pub async fn check(State(api): State<Arc<Api>>, body: Body) -> Reply {
    let work = async |api: Arc<Api>, bytes: Bytes| {
        let message: Message = parse(&bytes)?;
        let start = Instant::now();
        let verdict = api.guard.load().check(&message).await?;
        api.observer
            .metrics
            .latency
            .observe(start.elapsed().as_secs_f64());
        api.observer.saw(Source::Api, [(&message, &verdict)]);
        Ok(json(&verdict))
    };
    api.work_on(read(body, MAX_BODY).await?, work).await
}

/// Check messages as if they were sent one by one.
///
/// If any is invalid, none is checked.
#[utoipa::path(post, path = "/v1/check/batch", request_body = Batch,
    responses((status = 200, description = "The verdicts", body = Verdicts)))]
pub async fn check_batch(State(api): State<Arc<Api>>, body: Body) -> Reply {
    let work = async |api: Arc<Api>, bytes: Bytes| {
        let mut mended = String::new();
        let Batch { messages } = parse_borrowed(&bytes, &mut mended)?;
        validate_batch(&messages)?;
        let start = Instant::now();
        let verdicts = api.guard.load().check_batch(&messages).await?;
        api.observer
            .metrics
            .latency
            .observe(start.elapsed().as_secs_f64());
        api.observer
            .saw(Source::Api, messages.iter().zip(&verdicts));
        Ok(json(&Verdicts { verdicts }))
    };
    api.work_on(read(body, MAX_BODY).await?, work).await
}

/// The guard validates too, but cannot say which message is at fault.
fn validate_batch(messages: &[Message<'_>]) -> Reply<()> {
    if messages.len() > MAX_BATCH {
        let problem = format!("has {} messages; the limit is {MAX_BATCH}", messages.len());
        return Err(Problem::in_field("messages", &problem));
    }
    for (index, message) in messages.iter().enumerate() {
        if let Err(Error::Invalid { field, problem }) = message.validate() {
            return Err(Problem::in_field(
                &format!("messages[{index}].{field}"),
                &problem,
            ));
        }
    }
    Ok(())
}

/// Get the verdict that a check would give, and record nothing.
#[utoipa::path(post, path = "/v1/remaining", request_body = MessageSchema,
    responses((status = 200, description = "The verdict", body = VerdictSchema)))]
pub async fn remaining(State(api): State<Arc<Api>>, body: Body) -> Reply {
    let work = async |api: Arc<Api>, bytes: Bytes| {
        Ok(json(&api.guard.load().peek(&parse(&bytes)?).await?))
    };
    api.work_on(read(body, MAX_BODY).await?, work).await
}

/// Start a message's window without asking.
#[utoipa::path(post, path = "/v1/record", request_body = MessageSchema,
    responses((status = 204, description = "Recorded")))]
pub async fn record(State(api): State<Arc<Api>>, body: Body) -> Reply<StatusCode> {
    let work =
        async |api: Arc<Api>, bytes: Bytes| Ok(api.guard.load().record(&parse(&bytes)?).await?);
    api.work_on(read(body, MAX_BODY).await?, work).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take back a message that was allowed but could not be delivered.
///
/// With an `id` only that id's entries go; without one, the newest copy. Strikes stay.
#[utoipa::path(post, path = "/v1/release", request_body = MessageSchema,
    responses((status = 204, description = "Released")))]
pub async fn release(State(api): State<Arc<Api>>, body: Body) -> Reply<StatusCode> {
    let work =
        async |api: Arc<Api>, bytes: Bytes| Ok(api.guard.load().release(&parse(&bytes)?).await?);
    api.work_on(read(body, MAX_BODY).await?, work).await?;
    Ok(StatusCode::NO_CONTENT)
}
