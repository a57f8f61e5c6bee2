//! A node's own memory of what it accepted, which decides while Redis cannot.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::plan::{Action, Outcome, Plan};
use crate::store::memory::MemoryStore;

pub(super) struct Fallback {
    pub store: Arc<MemoryStore>,
    /// The end of the last window, and of the last hold, that Redis never heard of.
    windows_until: AtomicU64,
    holds_until: AtomicU64,
}

impl Fallback {
    pub fn new(store: Arc<MemoryStore>) -> Self {
        Self {
            store,
            windows_until: AtomicU64::new(0),
            holds_until: AtomicU64::new(0),
        }
    }

    /// Whether windows or holds begun in an outage are still running.
    pub fn has_unshared(&self) -> bool {
        self.store.now()
            < self
                .windows_until
                .load(Relaxed)
                .max(self.holds_until.load(Relaxed))
    }

    /// What this node knows against a plan, or of its retry, while Redis may not know it.
    pub fn objection(&self, plan: &Plan<'_>) -> Option<Outcome> {
        let known = self
            .has_unshared()
            .then(|| self.store.apply(plan, Action::Look))?;
        // Strikes, and the holds that they start, are for Redis to count.
        let held = if known.hold_started { 0 } else { known.held };
        let mut objection = Outcome {
            held,
            degraded: true,
            ..Outcome::default()
        };
        if self.store.now() < self.windows_until.load(Relaxed) {
            (objection.waits, objection.replayed) = (known.waits, known.replayed);
        }
        (objection.replayed || objection.blocks(plan)).then_some(objection)
    }

    /// Answers in place of Redis.
    pub fn decide(&self, plan: &Plan<'_>, action: Action) -> Outcome {
        let outcome = self.store.apply(plan, action);
        let now = self.store.now();
        if action == Action::Check && outcome.hold_started {
            self.holds_until.fetch_max(now + outcome.held, Relaxed);
        } else if action == Action::Check && !outcome.replayed && !outcome.blocks(plan) {
            let longest = plan.claims.iter().map(|claim| claim.window_ms).max();
            self.windows_until
                .fetch_max(now + longest.unwrap_or(0), Relaxed);
        }
        Outcome {
            degraded: true,
            ..outcome
        }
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

/// Redis's outcome with this node's objection: the longer of each wait.
pub(super) fn combine(shared: Outcome, objection: Outcome) -> Outcome {
    if shared.replayed {
        return shared;
    }
    if objection.replayed {
        return objection;
    }
    Outcome {
        waits: std::array::from_fn(|claim| shared.waits[claim].max(objection.waits[claim])),
        held: shared.held.max(objection.held),
        degraded: true,
        ..shared
    }
}
