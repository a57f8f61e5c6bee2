//! All the state. A store carries out plans, and knows no rule.

pub(crate) mod memory;
#[cfg(feature = "redis")]
pub(crate) mod redis;

use std::time::Duration;

/// A sender who is muted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Muted {
    /// The sender.
    pub nick: String,
    /// The space of the mute, or empty.
    pub space: String,
    /// The room of a mute that has no space, or empty.
    pub room: String,
    /// How long the mute still lasts.
    pub remaining: Duration,
}

impl Muted {
    /// Where the mute holds.
    pub fn place(&self) -> crate::Place<'_> {
        crate::Place::new(&self.space, &self.room)
    }

    /// What is left in seconds, rounded up.
    pub fn seconds(&self) -> u64 {
        crate::clock::millis(self.remaining).div_ceil(1000)
    }
}
