//! The two guards, which have the same calls and rules on a store each, and the type that is
//! either.

pub(crate) mod any;
pub(crate) mod embedded;
#[cfg(feature = "redis")]
pub(crate) mod outage;
#[cfg(feature = "redis")]
pub(crate) mod redis;
