//! The library's two guards behind one face.

use std::time::Duration;

use echoguard::redis::Health;
use echoguard::{Error, Guard, Message, Muted, Policy, RedisGuard, Stats, Verdict};

#[derive(Clone)]
pub enum AnyGuard {
    Embedded(Guard),
    Redis(RedisGuard),
}

macro_rules! on_either {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(pub async fn $name(&self, $($argument: $type),*) -> Result<$result, Error> {
            match self {
                Self::Embedded(guard) => guard.$name($($argument),*),
                // Boxed, or every embedded request would carry room for it.
                Self::Redis(guard) => Box::pin(guard.$name($($argument),*)).await,
            }
        })*
    };
}

impl AnyGuard {
    on_either! {
        check(message: &Message<'_>) -> Verdict;
        check_batch(messages: &[Message<'_>]) -> Vec<Verdict>;
        peek(message: &Message<'_>) -> Verdict;
        record(message: &Message<'_>) -> ();
        release(message: &Message<'_>) -> ();
        mute(nick: &str, room: &str, duration: Duration) -> ();
        unmute(nick: &str, room: &str) -> ();
        mutes(room: &str) -> Vec<Muted>;
    }

    pub fn policy(&self) -> &Policy {
        match self {
            Self::Embedded(guard) => guard.policy(),
            Self::Redis(guard) => guard.policy(),
        }
    }

    pub fn in_namespace(&self, namespace: &str, policy: Policy) -> Result<Self, Error> {
        match self {
            Self::Embedded(guard) => guard.in_namespace(namespace, policy).map(Self::Embedded),
            Self::Redis(guard) => guard.in_namespace(namespace, policy).map(Self::Redis),
        }
    }

    /// The embedded store has no health to lose.
    pub fn health(&self) -> Option<Health> {
        match self {
            Self::Embedded(_) => None,
            Self::Redis(guard) => Some(guard.health()),
        }
    }

    /// Reads the whole of this node's store.
    pub fn stats(&self) -> Stats {
        match self {
            Self::Embedded(guard) => guard.stats(),
            Self::Redis(guard) => guard.stats(),
        }
    }
}
