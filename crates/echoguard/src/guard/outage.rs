//! What a check does while Redis cannot decide it.
//!
//! A node notes in its own memory what Redis has accepted. In an outage it decides from those
//! notes, and writes its decisions back once Redis returns. At all other times Redis alone decides.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde::Deserialize;

use crate::plan::{Action, Outcome, Owner, PlainClaim, Plan, Reach};
use crate::store::memory::MemoryStore;
use crate::store::redis::{MuteChange, RedisStore, Token};
use crate::{Error, policy};

/// What a check does while Redis is away, frozen or full.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnOutage {
    /// Decides from what this node has accepted, and marks the verdict `degraded`.
    #[default]
    Fallback,
    /// Allows every message, marked `degraded`.
    Allow,
    /// Returns [`Error::Unavailable`].
    Fail,
}

impl std::str::FromStr for OnOutage {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        policy::value::variant_named(name)
    }
}

pub(super) struct Stores {
    pub redis: RedisStore,
    pub notes: Arc<MemoryStore>,
    pub on_outage: OnOutage,
}

impl Stores {
    /// Notes a plain claim that Redis has accepted. Returns whether that is done.
    pub fn note_plain(&self, claim: &PlainClaim<'_>) -> bool {
        self.on_outage != OnOutage::Fallback || self.notes.record_plain(self.notes.prepare(claim))
    }

    /// The outcome that stands, given Redis's reply to the attempt with this token.
    pub fn settle(
        &self,
        plan: &Plan<'_>,
        action: Action,
        token: Token,
        reply: Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        let outcome = match (reply, self.on_outage) {
            (Ok(outcome), OnOutage::Fallback) if action == Action::Check => {
                self.note(plan, &outcome);
                return Ok(outcome);
            }
            (Err(Error::Unavailable(_)), OnOutage::Fallback) => {
                self.decide_alone(plan, action, token)
            }
            (Err(Error::Unavailable(_)), OnOutage::Allow) => Outcome::default(),
            (reply, _) => return reply,
        };
        Ok(Outcome {
            degraded: true,
            ..outcome
        })
    }

    /// Follows a release that Redis has taken, perhaps before the message was written back.
    pub fn note_release(&self, plan: &Plan<'_>) {
        self.notes.apply(plan, Action::Release);
        self.redis
            .journal
            .cancel(about(plan.owner, plan.subject, plan.id));
    }

    /// The same for an unmute.
    pub fn note_unmute(&self, sender: Owner<'_>) {
        self.notes.unmute(&sender);
        self.redis.journal.cancel(about(sender, "", ""));
    }

    fn note(&self, plan: &Plan<'_>, outcome: &Outcome) {
        if outcome.replayed {
            return;
        }
        if plan.muting.is_some() {
            let sender = plan.owner.within(Reach::SenderInSpace);
            match outcome.muted_ms {
                0 => self.notes.unmute(&sender),
                left => self.notes.mute(&sender, left),
            }
        }
        if !outcome.blocks(plan) {
            self.notes.apply(plan, Action::Record { age_ms: 0 });
        }
    }

    fn decide_alone(&self, plan: &Plan<'_>, action: Action, token: Token) -> Outcome {
        let outcome = self.notes.apply(plan, action);
        let encoder = &self.redis.encoder;
        if action == Action::Check && outcome.mute_started {
            let length_ms = outcome.muted_ms;
            let sender = plan.owner.within(Reach::SenderInSpace);
            let mute = encoder.mute(sender, MuteChange::Extend { length_ms });
            self.redis
                .journal
                .add(mute, about(sender, "", ""), length_ms);
        } else if action == Action::Check && !outcome.replayed && !outcome.blocks(plan) {
            // With the check's own token, in case that reaches Redis after all.
            let record = encoder.plan(plan, Action::Record { age_ms: 0 }, token);
            let longest = plan.claims.iter().map(|claim| claim.log.window_ms).max();
            let about = about(plan.owner, plan.subject, plan.id);
            self.redis.journal.add(record, about, longest.unwrap_or(0));
        }
        outcome
    }
}

/// Names a message in the journal or, with no subject and no id, a sender's mute.
fn about(
    Owner {
        namespace,
        place,
        nick,
    }: Owner<'_>,
    subject: &str,
    id: &str,
) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    hasher.hash_one([namespace, place.space, place.room, nick, subject, id])
}
