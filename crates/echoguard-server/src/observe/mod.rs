//! What an operator sees of this node: metrics, health and recent refusals.

mod metrics;
mod refusals;
mod status;

use echoguard::{Message, Verdict};
pub use metrics::Metrics;
pub use refusals::Refusals;
use serde::Serialize;
pub use status::{Status, StoreState, Warnings};

/// The way by which a message came.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Api,
    Chat,
}

#[derive(Default)]
pub struct Observer {
    pub metrics: Metrics,
    pub refusals: Refusals,
    pub warnings: Warnings,
}

impl Observer {
    #[inline]
    pub fn saw(&self, source: Source, message: &Message<'_>, verdict: &Verdict) {
        self.metrics.count(verdict);
        if !verdict.is_allowed() || !verdict.shadow.is_empty() {
            self.refusals.note(source, message, verdict);
        }
    }
}
