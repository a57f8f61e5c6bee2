//! A node's own memory of what it accepted, which decides while Redis cannot.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::plan::{Action, Outcome, Plan};
use crate::store::memory::MemoryStore;

pub(super) struct Fallback {
    pub store: Arc<MemoryStore>,
    /// The end of the last window that Redis never heard of.
    unshared_until: AtomicU64,
}

impl Fallback {
    pub fn new(store: Arc<MemoryStore>) -> Self {
        Self { store, unshared_until: AtomicU64::new(0) }
    }

    /// Whether windows begun in an outage are still open.
    pub fn has_unshared(&self) -> bool {
        self.store.now() < self.unshared_until.load(Relaxed)
    }

    /// Answers ahead of Redis, if this node knows a reason to that Redis may not.
    pub fn object(&self, plan: &Plan<'_>, action: Action) -> Option<Outcome> {
        let known = self.has_unshared().then(|| self.store.apply(plan, Action::Look))?;
        (known.replayed || known.blocks(plan)).then(|| self.decide(plan, action))
    }

    /// Answers in place of Redis.
    pub fn decide(&self, plan: &Plan<'_>, action: Action) -> Outcome {
        let outcome = self.store.apply(plan, action);
        let begun = match action {
            Action::Check if outcome.hold_started => Some(outcome.held),
            Action::Check if !outcome.replayed && !outcome.blocks(plan) => {
                plan.claims.iter().map(|claim| claim.window_ms).max()
            }
            _ => None,
        };
        if let Some(length) = begun {
            self.unshared_until.fetch_max(self.store.now() + length, Relaxed);
        }
        Outcome { degraded: true, ..outcome }
    }

    /// Keeps what Redis has decided for a check, for the day that it cannot.
    pub fn note(&self, plan: &Plan<'_>, outcome: &Outcome) {
        if outcome.replayed {
            return;
        }
        if plan.hold.is_some() {
            self.store.hold(&plan.sender, outcome.held);
        }
        if !outcome.blocks(plan) {
            self.store.apply(plan, Action::Record(0));
        }
    }
}
