//! The chat room, on the public listener. The sender comes from the cookie alone.

mod client;
mod feed;
mod host;
mod live;
mod names;
mod post;
mod rooms;
mod routes;
mod settings;
mod store;
mod upgrade;
mod visitors;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use echoguard::policy::{Mute, Slow};
use echoguard::{AnyGuard, Place, Policy, Verdict};
use tokio::sync::{Semaphore, SemaphorePermit, broadcast};

use feed::Feeds;
pub use host::View;
pub use routes::Routes;
pub use settings::Settings;
pub use store::Store;

use crate::http::listener::Shutdown;
use crate::http::quota::Quota;
use crate::http::{Problem, Secret, body};
use crate::observe::Observer;
use crate::snapshots::Snapshots;

/// The most messages that visitors read from the store at once. The guard may share that store.
const MAX_READING: u32 = 500;

/// The whole site is one space.
const SPACE: &str = "chat";

fn site(room: &str) -> Place<'_> {
    Place::new(SPACE, room)
}

/// What the chat room shares with the rest of the program.
pub struct Node {
    pub observer: Arc<Observer>,
    pub snapshots: Arc<Snapshots>,
    pub shutdown: Shutdown,
    pub quota: Arc<Quota>,
}

pub struct Chat {
    settings: Settings,
    join_code: Option<Secret>,
    store: Store,
    feeds: Feeds,
    reading: Semaphore,
    /// The operator's policy, in a namespace of the visitors' own.
    messages: ArcSwap<AnyGuard>,
    /// A visitor's posts in all rooms together, and the host's mutes.
    visitors: AnyGuard,
    /// Attempts to join, by address.
    joins: AnyGuard,
    /// Rooms opened, by visitor.
    openings: AnyGuard,
    /// The senders whose mute or seat has changed, for their open pages.
    notices: broadcast::Sender<Arc<str>>,
    quota: Arc<Quota>,
    snapshots: Arc<Snapshots>,
    observer: Arc<Observer>,
    shutdown: Shutdown,
}

impl Chat {
    pub async fn open(
        settings: Settings,
        store: Store,
        guard: &AnyGuard,
        node: Node,
    ) -> anyhow::Result<Arc<Self>> {
        let limit = |messages, seconds, mute| {
            let mut policy = Policy::default();
            policy.rules.slow = Some(Slow {
                messages,
                window: Duration::from_secs(seconds),
                ..Slow::default()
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
            openings: guard
                .in_namespace("chat-openings", limit(rooms::OPENINGS_AN_HOUR, 3600, None))?,
            notices: broadcast::Sender::new(64),
            quota: node.quota,
            snapshots: node.snapshots,
            observer: node.observer,
            shutdown: node.shutdown,
        });
        chat.restore().await?;
        tokio::spawn(feed::follow_other_nodes(chat.clone()));
        Ok(chat)
    }

    async fn turn_to_read(&self, messages: u32) -> SemaphorePermit<'_> {
        self.reading
            .acquire_many(messages)
            .await
            .expect("it is never closed")
    }

    /// Has a visitor's open pages, on every node, ask again who they are.
    async fn tell(&self, sender: &str) {
        let _ = self.notices.send(sender.into());
        if let Store::Redis(store) = &self.store {
            store.announce("sender", sender).await;
        }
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
    for rules in policy.all_rules_mut() {
        rules.exempt.nicks.clear();
    }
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
                    axum::Extension(StoreFault(crate::describe(&error))),
                    problem.code("unavailable"),
                )
                    .into_response()
            }
        }
    }
}
