//! The chat room, on the public listener. The sender comes from the cookie alone.

mod client;
mod feed;
mod host;
mod live;
mod names;
mod post;
mod routes;
mod settings;
mod store;
mod visitors;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use echoguard::policy::{Mute, Slow};
use echoguard::{Policy, Verdict};
use tokio::sync::{Semaphore, SemaphorePermit};

use feed::Feeds;
pub use routes::Routes;
pub use settings::Settings;
pub use store::Store;

use crate::guard::AnyGuard;
use crate::http::listener::Shutdown;
use crate::http::{Problem, Secret, body};
use crate::observe::Observer;

/// The most messages that visitors read from the store at once. The guard may share that store.
const MAX_READING: u32 = 500;

pub struct Chat {
    settings: Settings,
    join_code: Option<Secret>,
    store: Store,
    feeds: Feeds,
    reading: Semaphore,
    /// The operator's policy, in a namespace where senders are the keys of nicknames.
    messages: ArcSwap<AnyGuard>,
    /// A visitor's posts in all rooms together, and the host's mutes.
    visitors: AnyGuard,
    /// Attempts to join, by address.
    joins: AnyGuard,
    observer: Arc<Observer>,
    shutdown: Shutdown,
}

impl Chat {
    pub async fn open(
        settings: Settings,
        store: Store,
        guard: &AnyGuard,
        observer: Arc<Observer>,
        shutdown: Shutdown,
    ) -> anyhow::Result<Arc<Self>> {
        let limit = |messages, seconds, mute| {
            let mut policy = Policy::default();
            policy.rules.slow = Some(Slow {
                messages,
                window: Duration::from_secs(seconds),
                shadow: false,
            });
            policy.rules.mute = mute;
            policy
        };
        let by_hand = Mute {
            strikes: 0,
            ..Mute::default()
        };
        let chat = Arc::new(Self {
            messages: ArcSwap::from_pointee(for_visitors(guard)?),
            visitors: guard.in_namespace(
                "chat-visitors",
                limit(settings.max_posts, 10, Some(by_hand)),
            )?,
            joins: guard.in_namespace("chat-joins", limit(settings.max_joins, 60, None))?,
            join_code: settings.join_code.as_deref().map(Secret::new),
            feeds: Feeds::default(),
            reading: Semaphore::new(MAX_READING as usize),
            settings,
            store,
            observer,
            shutdown,
        });
        chat.restore_windows().await?;
        tokio::spawn(feed::follow_other_nodes(chat.clone()));
        Ok(chat)
    }

    async fn turn_to_read(&self, messages: u32) -> SemaphorePermit<'_> {
        self.reading
            .acquire_many(messages)
            .await
            .expect("it is never closed")
    }

    /// Takes on a reloaded policy.
    pub fn follow(&self, guard: &AnyGuard) -> Result<(), echoguard::Error> {
        self.messages.store(Arc::new(for_visitors(guard)?));
        Ok(())
    }
}

/// Anyone can pick any free nickname, so none is exempt.
fn for_visitors(guard: &AnyGuard) -> Result<AnyGuard, echoguard::Error> {
    let mut policy = guard.policy().clone();
    policy
        .rooms
        .values_mut()
        .chain([&mut policy.rules])
        .for_each(|rules| rules.exempt.nicks.clear());
    guard.in_namespace("chat", policy)
}

/// Why a visitor's request did not go through.
pub enum Failure {
    Problem(Problem),
    Refused(Verdict),
    /// The cause is for the operator, not for visitors.
    Store(anyhow::Error),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Store(error)
    }
}

impl From<echoguard::Error> for Failure {
    fn from(error: echoguard::Error) -> Self {
        match error {
            echoguard::Error::Invalid { .. } => Self::Problem(error.into()),
            _ => Self::Store(error.into()),
        }
    }
}

/// The cause of a store's failure, on its way from a handler to the operator.
#[derive(Clone)]
struct StoreFault(String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self {
            Self::Problem(problem) => problem.into_response(),
            Self::Refused(verdict) => {
                let wait = verdict.retry_after().unwrap_or_default().to_string();
                (
                    StatusCode::TOO_MANY_REQUESTS,
                    [("retry-after", wait)],
                    body::json(&verdict),
                )
                    .into_response()
            }
            Self::Store(error) => {
                let problem = Problem::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "the chat room cannot reach its store; try again shortly",
                );
                (
                    axum::Extension(StoreFault(format!("{error:#}"))),
                    problem.code("unavailable"),
                )
                    .into_response()
            }
        }
    }
}
