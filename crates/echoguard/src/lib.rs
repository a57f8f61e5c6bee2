//! A flood guard for chat: the same nickname may not send the same message twice within
//! 120 seconds, and a refusal says how long is left.
//!
//! ```
//! use echoguard::{Guard, Message};
//! let guard = Guard::default();
//! let hello = Message::new("ann", "hello");
//! assert!(guard.check(&hello).unwrap().is_allowed());
//! assert_eq!(guard.check(&hello).unwrap().retry_after(), Some(120));
//! ```
//!
//! [`Guard`] keeps its state in the process. `RedisGuard`, behind the feature `redis`, has the
//! same calls and shares its state between machines. A [`Policy`] turns on the rules against
//! floods that change their text. A refusal is a [`Verdict`]; an [`Error`] means that no verdict
//! was reached.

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
pub use error::Error;
pub use guard::embedded::{Guard, GuardBuilder};
#[cfg(feature = "redis")]
pub use guard::shared::{OnOutage, RedisGuard, RedisGuardBuilder};
pub use message::Message;
pub use policy::{Match, Policy, Preset};
pub use store::Muted;
pub use store::memory::Stats;
pub use verdict::{Refusal, Rule, RuleSet, Verdict};

/// The connection under a [`RedisGuard`], for programs that keep data of their own beside it.
#[cfg(feature = "redis")]
pub mod redis {
    pub use crate::store::redis::address::Address;
    pub use crate::store::redis::health::{Health, State};
    pub use crate::store::redis::link::{Link, Script};
}
