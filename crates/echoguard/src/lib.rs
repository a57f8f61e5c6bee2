//! A flood guard for chat: the same nickname may not send the same message twice within
//! 120 seconds, and a refusal says how long is left.
//!
//! ```
//! use echoguard::{Guard, Message};
//!
//! let guard = Guard::default();
//! let hello = Message::new("ann", "hello");
//! assert!(guard.check(&hello)?.is_allowed());
//! assert_eq!(guard.check(&hello)?.retry_after(), Some(120));
//! # Ok::<(), echoguard::Error>(())
//! ```
//!
//! [`Guard`] keeps its state in the process. `RedisGuard`, behind the feature `redis`, has the
//! same calls and shares its state between machines, and [`AnyGuard`] is either of them. A
//! [`Policy`] turns on the rules against floods that change their text, room or sender.
//!
//! A refusal is a [`Verdict`]. An [`Error`] means that no verdict was reached, as for a message
//! over the size limit: do not deliver that message.

#![warn(missing_docs)]

mod clock;
mod error;
mod guard;
mod message;
mod plan;
pub mod policy;
mod rules;
mod store;
pub mod text;
mod verdict;
mod words;

pub use clock::ManualClock;
pub use error::{Cause, Error};
pub use guard::any::AnyGuard;
pub use guard::embedded::{Guard, GuardBuilder};
#[cfg(feature = "redis")]
pub use guard::outage::OnOutage;
#[cfg(feature = "redis")]
pub use guard::redis::{RedisGuard, RedisGuardBuilder};
pub use message::{Message, Name, Place};
pub use policy::{Match, Policy, Preset};
pub use rules::Rule;
pub use store::Muted;
pub use store::memory::Stats;
pub use verdict::{Earlier, Refusal, RuleSet, Verdict};

/// Where a [`RedisGuard`]'s Redis is, and how it is doing.
#[cfg(feature = "redis")]
pub mod redis {
    pub use crate::store::redis::address::Address;
    pub use crate::store::redis::health::{Health, State};
    /// For the `echoguard` program, whose chat room shares the connection. Not a stable API.
    #[doc(hidden)]
    pub use crate::store::redis::link::{Link, Script};
}
