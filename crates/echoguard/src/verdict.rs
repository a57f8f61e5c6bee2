//! The guard's answer, and how a store's outcome becomes one.

use std::fmt;
use std::time::Duration;

use serde::de::Error as _;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::plan::{MAX_EARLIER, Outcome, PlainOutcome, Plan};
use crate::{Message, Rule};

/// The guard's answer. With serde it has the form of the HTTP API's JSON.
///
/// It has no default, so that an error cannot turn into permission by accident:
///
/// ```compile_fail
/// # use echoguard::{Guard, Message};
/// Guard::default().check(&Message::new("ann", "hello")).unwrap_or_default();
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use = "a refused message must not be delivered"]
#[non_exhaustive]
pub struct Verdict {
    /// `None` when the message may be sent.
    pub refusal: Option<Refusal>,
    /// The message is a retry of an accepted copy, and started no window.
    pub replayed: bool,
    /// Decided without the shared store, or at capacity.
    pub degraded: bool,
    /// Shadow rules that would have refused.
    pub shadow: RuleSet,
    /// The length in seconds of the mute that this message started.
    pub muted_for: Option<u32>,
    /// The accepted messages that a refused one matched, if they came with an id. Oldest first,
    /// and up to 32.
    pub earlier: Vec<Earlier>,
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

/// An accepted message that a refused one matched.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Earlier {
    /// The id that it came with.
    pub id: String,
    /// Empty if it had no room.
    pub room: String,
    /// Its sender.
    pub nick: String,
}

impl Verdict {
    /// The verdict on a message that no rule objects to.
    #[inline]
    pub const fn allowed() -> Self {
        Self {
            refusal: None,
            replayed: false,
            degraded: false,
            shadow: RuleSet(0),
            muted_for: None,
            earlier: Vec::new(),
        }
    }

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

    #[inline(always)]
    pub(crate) fn of_plain_rule(message: &Message<'_>, outcome: PlainOutcome) -> Self {
        let refusal = Refusal {
            rule: Rule::Repeat,
            retry_after_ms: outcome.wait_ms,
        };
        let mut verdict = Self {
            refusal: (outcome.wait_ms > 0).then_some(refusal),
            degraded: outcome.degraded,
            ..Self::allowed()
        };
        match outcome.earlier_id {
            None => {}
            Some(id) if id == message.id => {
                verdict.refusal = None;
                verdict.replayed = true;
            }
            Some(id) => {
                verdict.earlier = vec![Earlier {
                    id,
                    room: message.room.as_ref().into(),
                    nick: message.nick.as_ref().into(),
                }];
            }
        }
        verdict
    }

    pub(crate) fn of(plan: &Plan<'_>, outcome: &Outcome) -> Self {
        let mut verdict = Self::allowed();
        verdict.replayed = outcome.replayed;
        verdict.degraded = outcome.degraded;
        let mut longest = 0;
        for full in &outcome.full {
            let claim = &plan.claims[full.claim];
            if claim.shadow {
                verdict.shadow.insert(claim.rule);
            } else if full.wait_ms > longest {
                longest = full.wait_ms;
                verdict.refusal = Some(Refusal {
                    rule: claim.rule,
                    retry_after_ms: longest,
                });
            }
        }
        if longest > 0 {
            verdict.earlier = earlier(plan, outcome);
        }
        if outcome.muted_ms > 0 {
            let retry_after_ms = longest.max(outcome.muted_ms);
            verdict.refusal = Some(Refusal {
                rule: Rule::Mute,
                retry_after_ms,
            });
            let seconds = outcome.muted_ms.div_ceil(1000) as u32;
            verdict.muted_for = outcome.mute_started.then_some(seconds);
        } else if outcome.shadow_muted {
            verdict.shadow.insert(Rule::Mute);
        }
        verdict
    }
}

fn earlier(plan: &Plan<'_>, outcome: &Outcome) -> Vec<Earlier> {
    let refusing = outcome
        .full
        .iter()
        .filter(|full| !plan.claims[full.claim].shadow);
    let mut matched: Vec<_> = refusing.flat_map(|full| &full.counted).collect();
    matched.sort_by_key(|(sent, _)| *sent);
    let mut earlier = Vec::new();
    for (_, message) in matched {
        if earlier.len() < MAX_EARLIER && !earlier.contains(&**message) {
            earlier.push(Earlier::clone(message));
        }
    }
    earlier
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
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
        if !self.earlier.is_empty() {
            fields.serialize_entry("earlier", &self.earlier)?;
        }
        fields.end()
    }
}

impl<'de> Deserialize<'de> for Verdict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "a verdict")]
        struct Written {
            allowed: bool,
            rule: Option<Rule>,
            retry_after_ms: Option<u64>,
            #[serde(default)]
            replayed: bool,
            #[serde(default)]
            degraded: bool,
            #[serde(default)]
            shadow: RuleSet,
            muted_for: Option<u32>,
            #[serde(default)]
            earlier: Vec<Earlier>,
        }

        let written = Written::deserialize(deserializer)?;
        let refusal = match (written.allowed, written.rule, written.retry_after_ms) {
            (true, ..) => None,
            (false, Some(rule), Some(retry_after_ms)) => Some(Refusal {
                rule,
                retry_after_ms,
            }),
            _ => {
                return Err(D::Error::custom(
                    "a refusal needs `rule` and `retry_after_ms`",
                ));
            }
        };
        Ok(Self {
            refusal,
            replayed: written.replayed,
            degraded: written.degraded,
            shadow: written.shadow,
            muted_for: written.muted_for,
            earlier: written.earlier,
        })
    }
}

/// A set of rules.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RuleSet(u16);

impl RuleSet {
    fn insert(&mut self, rule: Rule) {
        self.0 |= 1 << rule as u16;
    }

    /// Whether the rule is in the set.
    pub fn contains(&self, rule: Rule) -> bool {
        self.0 & (1 << rule as u16) != 0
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

impl<'de> Deserialize<'de> for RuleSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut set = Self::default();
        for rule in Vec::deserialize(deserializer)? {
            set.insert(rule);
        }
        Ok(set)
    }
}
