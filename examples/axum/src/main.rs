//! A comment handler with the guard in the same process.
//!
//!     cargo run -p echoguard-axum-example
//!     curl -i localhost:3000/comments --json '{"user":"ann","text":"first!"}'

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use echoguard::{Guard, Message};

#[derive(serde::Deserialize)]
struct Comment {
    /// A real site takes this from its session, never from the request.
    user: String,
    text: String,
}

async fn comment(State(guard): State<Guard>, Json(comment): Json<Comment>) -> (StatusCode, String) {
    match guard
        .check(&Message::new(&comment.user, &comment.text))
        .map(|verdict| verdict.retry_after())
    {
        // Store the comment here. If that fails, `guard.release` lets the user try again.
        Ok(None) => (StatusCode::CREATED, "Posted.".into()),
        Ok(Some(seconds)) => (
            StatusCode::TOO_MANY_REQUESTS,
            format!("You just said that. Try again in {seconds} s."),
        ),
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()),
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let app = Router::new()
        .route("/comments", post(comment))
        .with_state(Guard::default());
    let address = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "127.0.0.1:3000".into());
    axum::serve(tokio::net::TcpListener::bind(address).await?, app).await
}
