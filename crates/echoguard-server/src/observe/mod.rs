//! What an operator sees of this node: metrics, health and the latest floods.

mod flood;
mod floods;
mod metrics;
mod status;

use echoguard::{Message, Verdict};
pub use flood::{Flood, Source};
use floods::Floods;
pub use metrics::Metrics;
pub use status::{Status, StoreState, Warnings};

#[derive(Default)]
pub struct Observer {
    pub metrics: Metrics,
    pub floods: Floods,
    pub warnings: Warnings,
}

impl Observer {
    #[inline]
    pub fn saw<'a>(
        &self,
        source: Source,
        judged: impl IntoIterator<Item = (&'a Message<'a>, &'a Verdict)>,
    ) {
        // Opened at the first refusal, so that a batch takes the lock and the time once.
        let mut notebook = None;
        for (message, verdict) in judged {
            self.metrics.count(verdict);
            if !verdict.is_allowed() || !verdict.shadow.is_empty() {
                let notebook = notebook.get_or_insert_with(|| self.floods.notebook());
                notebook.note(source, message, verdict);
            }
        }
    }

    pub fn saw_mute_by_hand(&self, source: Source, sender: &Message<'_>, seconds: u64) {
        self.metrics.mutes_by_hand.inc();
        self.floods
            .notebook()
            .note_mute(source, sender, seconds, "hand");
    }
}
