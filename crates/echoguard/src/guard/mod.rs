//! The two guards: the same calls and rules, on a store each.

pub(crate) mod embedded;
#[cfg(feature = "redis")]
mod fallback;
#[cfg(feature = "redis")]
pub(crate) mod shared;
