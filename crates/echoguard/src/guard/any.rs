use std::time::Duration;

#[cfg(feature = "redis")]
use crate::RedisGuard;
use crate::{Error, Guard, Message, Muted, Place, Policy, Stats, Verdict};

/// Either guard, for a program that chooses its store when it starts.
///
/// Each call means what it does on [`Guard`]. On the embedded store it is ready at once.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum AnyGuard {
    /// State in this process.
    Embedded(Guard),
    /// State in Redis.
    #[cfg(feature = "redis")]
    Redis(RedisGuard),
}

/// Calls that wait for Redis.
macro_rules! async_calls {
    ($($name:ident $(<$life:lifetime>)? ($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!("See [`Guard::", stringify!($name), "`].")]
        pub async fn $name $(<$life>)? (&self, $($argument: $type),*) -> Result<$result, Error> {
            match self {
                Self::Embedded(guard) => guard.$name($($argument),*),
                // Boxed, or every embedded call would carry room for it.
                #[cfg(feature = "redis")]
                Self::Redis(guard) => Box::pin(guard.$name($($argument),*)).await,
            }
        }
    )*};
}

macro_rules! on_either {
    ($any:expr, $guard:ident => $call:expr) => {
        match $any {
            AnyGuard::Embedded($guard) => $call,
            #[cfg(feature = "redis")]
            AnyGuard::Redis($guard) => $call,
        }
    };
}

impl AnyGuard {
    async_calls! {
        check(message: &Message<'_>) -> Verdict;
        check_batch(messages: &[Message<'_>]) -> Vec<Verdict>;
        peek(message: &Message<'_>) -> Verdict;
        remaining(message: &Message<'_>) -> Option<Duration>;
        record(message: &Message<'_>) -> ();
        record_past(message: &Message<'_>, age: Duration) -> ();
        release(message: &Message<'_>) -> ();
        mute<'a>(nick: &str, place: impl Into<Place<'a>>, duration: Duration) -> ();
        unmute<'a>(nick: &str, place: impl Into<Place<'a>>) -> ();
        mutes<'a>(place: impl Into<Place<'a>>) -> Vec<Muted>;
        all_mutes() -> Vec<Muted>;
    }

    /// See [`Guard::policy`].
    pub fn policy(&self) -> &Policy {
        on_either!(self, guard => guard.policy())
    }

    /// See [`Guard::with_policy`].
    pub fn with_policy(&self, policy: Policy) -> Result<Self, Error> {
        on_either!(self, guard => guard.with_policy(policy).map(Self::from))
    }

    /// See [`Guard::in_namespace`].
    pub fn in_namespace(&self, namespace: &str, policy: Policy) -> Result<Self, Error> {
        on_either!(self, guard => guard.in_namespace(namespace, policy).map(Self::from))
    }

    /// See [`Guard::stats`].
    pub fn stats(&self) -> Stats {
        on_either!(self, guard => guard.stats())
    }

    /// How Redis is doing. The embedded store has no health to lose.
    #[cfg(feature = "redis")]
    pub fn health(&self) -> Option<crate::redis::Health> {
        match self {
            Self::Embedded(_) => None,
            Self::Redis(guard) => Some(guard.health()),
        }
    }
}

impl From<Guard> for AnyGuard {
    fn from(guard: Guard) -> Self {
        Self::Embedded(guard)
    }
}

#[cfg(feature = "redis")]
impl From<RedisGuard> for AnyGuard {
    fn from(guard: RedisGuard) -> Self {
        Self::Redis(guard)
    }
}
