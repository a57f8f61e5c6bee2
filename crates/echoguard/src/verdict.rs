use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};

/// A rule of a policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    /// The same text from the same sender.
    Repeat,
    /// One sender's variations on a text.
    Similar,
    /// One text from many senders in a room.
    Raid,
    /// Too many messages from one sender.
    Slow,
    /// The sender is muted.
    Mute,
}

impl Rule {
    /// Every rule, in the order of their discriminants.
    pub const ALL: [Self; 5] = [
        Self::Repeat,
        Self::Similar,
        Self::Raid,
        Self::Slow,
        Self::Mute,
    ];

    /// The name used in policies and verdicts.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Repeat => "repeat",
            Self::Similar => "similar",
            Self::Raid => "raid",
            Self::Slow => "slow",
            Self::Mute => "mute",
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of rules.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RuleSet(u8);

impl RuleSet {
    pub(crate) fn insert(&mut self, rule: Rule) {
        self.0 |= 1 << rule as u8;
    }

    /// Whether the rule is in the set.
    pub fn contains(&self, rule: Rule) -> bool {
        self.0 & (1 << rule as u8) != 0
    }

    /// Whether the set has no rule.
    pub fn is_empty(&self) -> bool {
        self.0 == 0
    }

    /// The rules in the set.
    pub fn iter(self) -> impl Iterator<Item = Rule> {
        Rule::ALL
            .into_iter()
            .filter(move |&rule| self.contains(rule))
    }
}

impl fmt::Debug for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for RuleSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// Why a message may not be sent yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The rule with the longest wait; a mute is always the one named.
    pub rule: Rule,
    /// The exact wait. It is never 0.
    pub retry_after_ms: u64,
}

impl Refusal {
    /// The wait in seconds, rounded up: a sender who waits this long passes.
    pub fn retry_after(&self) -> u64 {
        self.retry_after_ms.div_ceil(1000)
    }

    /// The exact wait.
    pub fn wait(&self) -> Duration {
        Duration::from_millis(self.retry_after_ms)
    }
}

/// The guard's answer. It serializes to the HTTP API's JSON.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use = "a refused message must not be delivered"]
#[non_exhaustive]
pub struct Verdict {
    /// `None` when the message may be sent.
    pub refusal: Option<Refusal>,
    /// The message is a retry of an accepted copy, and started no window.
    pub replayed: bool,
    /// Decided without the shared store, or at capacity.
    pub degraded: bool,
    /// Rules on trial that would have refused.
    pub shadow: RuleSet,
    /// The length in seconds of the mute that this message started.
    pub muted_for: Option<u32>,
}

impl Verdict {
    /// Whether the message may be sent.
    #[inline]
    pub fn is_allowed(&self) -> bool {
        self.refusal.is_none()
    }

    /// The rule that refused.
    pub fn rule(&self) -> Option<Rule> {
        self.refusal.map(|refusal| refusal.rule)
    }

    /// The seconds left, rounded up, if the message was refused.
    pub fn retry_after(&self) -> Option<u64> {
        self.refusal.map(|refusal| refusal.retry_after())
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;

        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("allowed", &self.is_allowed())?;
        if let Some(refusal) = self.refusal {
            fields.serialize_entry("rule", &refusal.rule)?;
            fields.serialize_entry("retry_after", &refusal.retry_after())?;
            fields.serialize_entry("retry_after_ms", &refusal.retry_after_ms)?;
        }
        if self.replayed {
            fields.serialize_entry("replayed", &true)?;
        }
        if self.degraded {
            fields.serialize_entry("degraded", &true)?;
        }
        if !self.shadow.is_empty() {
            fields.serialize_entry("shadow", &self.shadow)?;
        }
        if let Some(seconds) = self.muted_for {
            fields.serialize_entry("muted_for", &seconds)?;
        }
        fields.end()
    }
}
