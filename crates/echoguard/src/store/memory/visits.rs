//! When a sender first and last spoke in a space. `visits.lua` is its twin on Redis.

use serde::{Deserialize, Serialize};

use super::moment::Moment;
use super::records::Record;
use crate::plan::{FORGOTTEN_AFTER_MS, NEWCOMER_FOR_MS, VISIT_NOTED_EVERY_MS};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Visits {
    first: u64,
    last: u64,
    keep_until: u64,
}

impl Visits {
    /// The time until the sender is a regular, unless they have been forgotten.
    pub fn regular_in(&self, at: u64) -> Option<u64> {
        let is_remembered = self.keep_until > 0 && at < self.last + FORGOTTEN_AFTER_MS;
        is_remembered.then(|| (self.first + NEWCOMER_FOR_MS).saturating_sub(at))
    }

    /// What it becomes with one more accepted message, if that is worth writing down.
    pub fn with_visit(self, moment: Moment) -> Option<Self> {
        let Moment { now, at, .. } = moment;
        let keep_until = now + FORGOTTEN_AFTER_MS;
        if self.regular_in(at).is_none() {
            return Some(Self {
                first: at,
                last: at,
                keep_until,
            });
        }
        let is_news = at < self.first || at >= self.last + VISIT_NOTED_EVERY_MS;
        is_news.then(|| Self {
            first: self.first.min(at),
            last: self.last.max(at),
            keep_until,
        })
    }
}

impl Record for Visits {
    fn keep_until(&self) -> u64 {
        self.keep_until
    }

    fn heap_bytes(&self) -> usize {
        0
    }

    fn shift(&mut self, shift: impl Fn(u64) -> u64) {
        for time in [&mut self.first, &mut self.last, &mut self.keep_until] {
            *time = shift(*time);
        }
    }
}
