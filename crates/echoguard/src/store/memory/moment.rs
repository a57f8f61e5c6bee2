//! The two times of a call: when the message was sent, and when it arrived.

use crate::plan::LONGEST_BACKLOG_MS;

#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// Keys are dropped by this time.
    pub now: u64,
    /// Entries end, and waits run, by this one. It is never later than `now`.
    pub at: u64,
    /// How late a message is that gave its own time.
    lateness: u64,
}

impl Moment {
    pub fn new(now: u64, sent: Option<u64>, age_ms: u64) -> Self {
        let arrived = now.saturating_sub(age_ms);
        let at = sent.map_or(arrived, |sent| sent.min(arrived));
        Self {
            now,
            at,
            lateness: arrived - at,
        }
    }

    /// Messages sent from then on are a whole window later than this one, and do not count.
    pub fn horizon(&self, window_ms: u64) -> u64 {
        if self.lateness == 0 {
            u64::MAX
        } else {
            self.at + window_ms
        }
    }

    /// Until when to keep something that ends at `end`. The rest of a backlog is still to come.
    pub fn keep_until(&self, end: u64) -> u64 {
        end + self.lateness + self.lateness.min(LONGEST_BACKLOG_MS)
    }
}
