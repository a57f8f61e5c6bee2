//! JSON bodies, read within limits of size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::Problem;

const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn read(mut body: Body, limit: usize) -> Result<Bytes, Problem> {
    if body.size_hint().lower() <= limit as u64 {
        match timeout(BODY_TIMEOUT, Limited::new(&mut body, limit).collect()).await {
            Ok(Ok(collected)) => return Ok(collected.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {}
            Ok(Err(error)) => {
                return Err(Problem::new(
                    StatusCode::BAD_REQUEST,
                    format!("the body is cut short: {error}"),
                ));
            }
            Err(_) => {
                return Err(Problem::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "the body did not arrive within 10 s",
                ));
            }
        }
    }
    // Closing on a client that is still sending would lose it the reply.
    tokio::spawn(timeout(Duration::from_secs(2), async move {
        while let Some(Ok(_)) = body.frame().await {}
    }));
    Err(Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("the body is over the limit of {limit} bytes"),
    )
    .code("too_long"))
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    parse_borrowed(bytes, &mut String::new())
}

/// The value borrows from `bytes` or, if those had to be mended, from `mended`.
pub fn parse_borrowed<'a, T: Deserialize<'a>>(
    bytes: &'a [u8],
    mended: &'a mut String,
) -> Result<T, Problem> {
    let bytes = bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii_start();
    if !bytes.starts_with(b"{") {
        return Err(Problem::new(
            StatusCode::BAD_REQUEST,
            "the body must be a JSON object",
        ));
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        Problem::new(
            StatusCode::BAD_REQUEST,
            format!("the body must be UTF-8: {error}"),
        )
    })?;
    serde_json::from_str(text).or_else(|_| {
        *mended = crate::surrogates::mend(text).into_owned();
        serde_json::from_str(mended).map_err(|error| locate::<T>(mended, error))
    })
}

/// Parses again, more slowly, to name the field.
#[cold]
fn locate<'a, T: Deserialize<'a>>(text: &'a str, error: serde_json::Error) -> Problem {
    let traced =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
    let path = traced
        .err()
        .map(|error| error.path().to_string())
        .filter(|path| path != "." && !path.contains('?'));
    let cause = crate::excerpt::reveal(&error.to_string(), 300);
    match (
        path,
        cause
            .strip_prefix("missing field `")
            .and_then(|rest| rest.split('`').next()),
    ) {
        (Some(path), Some(field)) => Problem::in_field(&format!("{path}.{field}"), "is required"),
        (None, Some(field)) => Problem::in_field(field, "is required"),
        (Some(path), None) => Problem::in_field(&path, &format!("is not valid: {cause}")),
        (None, None) => Problem::new(
            StatusCode::BAD_REQUEST,
            format!("the body is not valid JSON: {cause}"),
        ),
    }
}

pub fn json(value: &impl Serialize) -> Response {
    let mut response = Response::new(Body::from(
        serde_json::to_vec(value).expect("replies have only string keys"),
    ));
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    response
}
