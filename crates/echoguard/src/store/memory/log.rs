//! The entries under a key that needs more than one plain window.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::records::Record;
use crate::plan::{Claim, Scope};
use crate::text::Sketch;

/// A message, as far as a log tells messages apart.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    /// The digest of its sender and subject.
    pub mark: u64,
    /// 0 when it has none.
    pub id: u64,
    pub sender: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub end: u64,
    pub stamp: Stamp,
    pub sketch: Option<Box<Sketch>>,
}

/// Entries in the order of their ends.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Log(SmallVec<[Entry; 1]>);

impl Log {
    fn newest_first(&self, now: u64) -> impl Iterator<Item = &Entry> {
        self.0.iter().rev().take_while(move |entry| entry.end > now)
    }

    pub fn has_id(&self, stamp: &Stamp, now: u64) -> bool {
        self.newest_first(now)
            .any(|entry| entry.stamp.id == stamp.id && entry.stamp.mark == stamp.mark)
    }

    /// The time until fewer than the claim's limit of entries count.
    pub fn wait(&self, claim: &Claim, stamp: &Stamp, sketch: Option<&Sketch>, now: u64) -> u64 {
        let limit = usize::from(claim.limit);
        if self.0.len() < limit || self.0[self.0.len() - limit].end <= now {
            return 0;
        }
        let mut senders = hashbrown::HashSet::new();
        let mut counted = self.newest_first(now).filter(|entry| match claim.scope {
            Scope::Subject | Scope::Sender => true,
            Scope::Near => entry
                .sketch
                .as_deref()
                .zip(sketch)
                .is_some_and(|(a, b)| a.is_near(b)),
            Scope::Crowd => {
                entry.stamp.sender != stamp.sender && senders.insert(entry.stamp.sender)
            }
        });
        counted.nth(limit - 1).map_or(0, |entry| entry.end - now)
    }

    pub fn add(&mut self, claim: &Claim, entry: Entry, now: u64) {
        let stamp = entry.stamp;
        if stamp.id != 0 {
            self.release(&stamp, now);
        }
        if claim.scope == Scope::Crowd {
            let own = |entry: &Entry| entry.stamp.sender == stamp.sender;
            if let Some(newest) = self.0.iter().rposition(own)
                && let Some(older) = self.0[..newest].iter().rposition(own)
            {
                self.0.remove(older);
            }
        }
        let ended = self.0.partition_point(|old| old.end <= now);
        self.0.drain(..ended);
        if self.0.len() >= claim.keep().into() {
            let surplus = self.0.len() - usize::from(claim.keep());
            self.0.drain(..surplus);
            if self.0[0].end > entry.end {
                return;
            }
            self.0.remove(0);
        }
        self.0
            .insert(self.0.partition_point(|old| old.end <= entry.end), entry);
    }

    /// Removes the message's newest entry: that of its id, if it has one.
    pub fn release(&mut self, stamp: &Stamp, now: u64) {
        let is_its = |entry: &Entry| {
            entry.end > now
                && entry.stamp.mark == stamp.mark
                && (stamp.id == 0 || entry.stamp.id == stamp.id)
        };
        if let Some(index) = self.0.iter().rposition(is_its) {
            self.0.remove(index);
        }
    }

    pub fn count(&self, now: u64) -> usize {
        self.newest_first(now).count()
    }
}

impl Record for Log {
    fn end(&self) -> u64 {
        self.0.last().map_or(0, |entry| entry.end)
    }

    fn heap_bytes(&self) -> usize {
        let entries = if self.0.spilled() {
            self.0.capacity() * size_of::<Entry>()
        } else {
            0
        };
        let sketched = self.0.first().is_some_and(|entry| entry.sketch.is_some());
        entries
            + if sketched {
                self.0.len() * size_of::<Sketch>()
            } else {
                0
            }
    }

    fn shift(&mut self, shift: impl Fn(u64) -> u64) {
        self.0
            .iter_mut()
            .for_each(|entry| entry.end = shift(entry.end));
    }
}
