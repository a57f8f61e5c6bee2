//! The entries under a key that needs more than one plain window. `log.lua` is its twin on Redis.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::moment::Moment;
use super::overflow::Overflow;
use super::records::Record;
use crate::Earlier;
use crate::plan::{Count, ENTRIES_PER_SENDER, FULL_ENTRIES, LogShape};
use crate::text::Likeness;

/// A message, as far as a log tells messages apart.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Stamp {
    /// The digest of its sender and subject.
    pub mark: u64,
    /// 0 when it has none.
    pub id: u64,
    pub group: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    /// When the message was sent, and when its window ends.
    pub sent: u64,
    pub end: u64,
    pub stamp: Stamp,
    pub likeness: Option<Arc<Likeness>>,
    pub label: Option<Arc<Earlier>>,
    /// What the two take. Kept here, so that weighing a log reads no other memory.
    heap_bytes: u16,
    /// It is in a crowd's log, where it takes more than one sender to refuse anyone.
    is_harmless_alone: bool,
}

impl Entry {
    pub fn new(
        Range { start: sent, end }: Range<u64>,
        stamp: Stamp,
        likeness: Option<Arc<Likeness>>,
        label: Option<Arc<Earlier>>,
    ) -> Self {
        // Entries share both, so this errs on the safe side.
        let likeness_bytes = likeness.as_ref().map_or(0, |_| size_of::<Likeness>());
        let names = |label: &Earlier| label.id.len() + label.room.len() + label.nick.len();
        let label_bytes = label
            .as_deref()
            .map_or(0, |label| size_of::<Earlier>() + names(label));
        let heap_bytes = (likeness_bytes + label_bytes) as u16;
        Self {
            sent,
            end,
            stamp,
            likeness,
            label,
            heap_bytes,
            is_harmless_alone: false,
        }
    }
}

/// What a message asks of a log.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub shape: &'a LogShape,
    pub stamp: Stamp,
    pub likeness: Option<&'a Likeness>,
    pub near_percent: u8,
    pub moment: Moment,
}

impl Query<'_> {
    fn is_like(&self, entry: &Entry) -> Option<bool> {
        Some(
            self.likeness?
                .is_like(entry.likeness.as_deref()?, self.near_percent),
        )
    }

    /// Whether the entry is of this message, in this or an earlier version.
    fn is_own(&self, entry: &Entry) -> bool {
        // Only a crowd has other senders, who may use the same ids.
        let is_same_sender =
            self.shape.count != Count::Crowd || entry.stamp.group == self.stamp.group;
        self.stamp.id != 0 && entry.stamp.id == self.stamp.id && is_same_sender
    }

    fn identity(&self, stamp: &Stamp) -> u64 {
        if self.shape.count == Count::Crowd {
            stamp.group
        } else {
            stamp.id
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Log {
    /// The newest entries, in the order of their ends.
    pub entries: SmallVec<[Entry; 1]>,
    pub overflow: Option<Box<Overflow>>,
    pub keep_until: u64,
}

impl Log {
    fn overflow(&self, query: &Query<'_>) -> Option<&Overflow> {
        self.overflow.as_deref().filter(|_| query.shape.overflows())
    }

    fn overflow_mut(&mut self, query: &Query<'_>) -> Option<&mut Overflow> {
        self.overflow
            .as_deref_mut()
            .filter(|_| query.shape.overflows())
    }

    fn has_id_in_overflow(&self, query: &Query<'_>) -> bool {
        let end = self
            .overflow(query)
            .and_then(|overflow| overflow.end_of(query.stamp.id));
        end.is_some_and(|end| end > query.moment.at)
    }

    /// Whether an open entry has the message's id and subject.
    pub fn has_copy(&self, query: &Query<'_>) -> bool {
        let is_copy = |entry: &Entry| {
            query.is_own(entry)
                && entry.stamp.mark == query.stamp.mark
                && entry.end > query.moment.at
        };
        self.entries.iter().any(is_copy) || self.has_id_in_overflow(query)
    }

    /// Whether it remembers the message's id, with any subject.
    pub fn has_id(&self, query: &Query<'_>) -> bool {
        let is_remembered = |entry: &Entry| entry.end + query.shape.id_memory_ms > query.moment.at;
        let is_known = self
            .entries
            .iter()
            .any(|entry| query.is_own(entry) && is_remembered(entry));
        is_known || self.has_id_in_overflow(query)
    }

    /// Whether the message is neither counted nor recorded here.
    pub fn ignores(&self, query: &Query<'_>) -> bool {
        match query.shape.count {
            Count::Messages => query.stamp.id != 0 && self.has_id(query),
            Count::Crowd => {
                let newest = self
                    .entries
                    .last()
                    .filter(|entry| entry.end > query.moment.at);
                newest.and_then(|entry| query.is_like(entry)) == Some(false)
            }
            Count::Copies | Count::Alike => false,
        }
    }

    /// The entries that count against the message, newest first. Some may share a group.
    pub fn counting(&self, query: &Query<'_>) -> impl Iterator<Item = &Entry> {
        let horizon = query.moment.horizon(query.shape.window_ms);
        let open = self
            .entries
            .iter()
            .rev()
            .take_while(|entry| entry.end > query.moment.at);
        open.filter(move |entry| {
            let is_other_group = entry.stamp.group != query.stamp.group;
            let counts = match query.shape.count {
                Count::Copies | Count::Messages => true,
                Count::Crowd => is_other_group,
                Count::Alike => {
                    is_other_group && !query.is_own(entry) && query.is_like(entry) == Some(true)
                }
            };
            counts && entry.sent < horizon
        })
    }

    /// The time until fewer than `limit` entries count.
    pub fn wait(&self, query: &Query<'_>, limit: usize) -> u64 {
        if self.entries.len() < limit && self.overflow.is_none() {
            return 0;
        }
        let by_group = matches!(query.shape.count, Count::Alike | Count::Crowd);
        let mut groups = SmallVec::<[u64; FULL_ENTRIES]>::new();
        let mut missing = limit;
        for entry in self.counting(query) {
            if by_group {
                // Only a log of format 1 has more, until its next write.
                let recent = &groups[groups.len().saturating_sub(FULL_ENTRIES)..];
                if recent.contains(&entry.stamp.group) {
                    continue;
                }
                groups.push(entry.stamp.group);
            }
            missing -= 1;
            if missing == 0 {
                return entry.end - query.moment.at;
            }
        }
        let Some(overflow) = self.overflow(query) else {
            return 0;
        };
        let window_ms = query.shape.window_ms;
        let horizon = query.moment.horizon(window_ms).saturating_add(window_ms);
        let except = if by_group { query.stamp.group } else { 0 };
        let end = overflow.nth_newest(missing, horizon, except);
        end.map_or(0, |end| end.saturating_sub(query.moment.at))
    }

    pub fn add(&mut self, query: &Query<'_>, mut entry: Entry) {
        let Query { shape, moment, .. } = query;
        entry.is_harmless_alone = shape.count == Count::Crowd && shape.keep > ENTRIES_PER_SENDER;
        let known_until = |entry: &Entry| match entry.stamp.id {
            0 => entry.end,
            _ => entry.end + shape.id_memory_ms,
        };
        self.keep_until = self.keep_until.max(moment.keep_until(known_until(&entry)));
        self.entries
            .retain(|old| known_until(old) > moment.at && !query.is_own(old));
        if shape.count == Count::Crowd {
            self.keep_one_of_group(entry.stamp.group);
        }
        if let Some(overflow) = self.overflow_mut(query) {
            overflow.remove(query.identity(&entry.stamp));
        }
        let place = self.entries.partition_point(|old| old.end <= entry.end);
        self.entries.insert(place, entry);
        self.move_out_oldest(query);
    }

    fn keep_one_of_group(&mut self, group: u64) {
        let is_member = |entry: &Entry| entry.stamp.group == group;
        if let Some(newest) = self.entries.iter().rposition(is_member)
            && let Some(older) = self.entries[..newest].iter().rposition(is_member)
        {
            self.entries.remove(older);
        }
    }

    fn move_out_oldest(&mut self, query: &Query<'_>) {
        let keep = usize::from(query.shape.keep);
        let surplus = self.entries.len().saturating_sub(keep.min(FULL_ENTRIES));
        if surplus == 0 {
            return;
        }
        if query.shape.overflows() {
            let overflow = self.overflow.get_or_insert_default();
            let (oldest, staying) = self.entries.split_at(surplus);
            for entry in oldest {
                let is_same_sender = |other: &Entry| other.stamp.group == entry.stamp.group;
                if query.shape.count != Count::Crowd || !staying.iter().any(is_same_sender) {
                    overflow.insert(entry.end, query.identity(&entry.stamp));
                }
            }
            overflow.trim(query.moment.at, keep);
        }
        self.entries.drain(..surplus);
    }

    /// Removes the message's newest entry: that of its id, if it has one.
    pub fn release(&mut self, query: &Query<'_>) {
        let Stamp { mark, id, .. } = query.stamp;
        let is_its = |entry: &Entry| {
            entry.end > query.moment.at
                && entry.stamp.mark == mark
                && (id == 0 || entry.stamp.id == id)
        };
        if let Some(index) = self.entries.iter().rposition(is_its) {
            self.entries.remove(index);
        } else if let Some(overflow) = self.overflow_mut(query) {
            match query.shape.count {
                Count::Copies if id == 0 => overflow.remove_newest(),
                Count::Copies | Count::Messages => overflow.remove(id),
                Count::Alike | Count::Crowd => {}
            }
        }
        if self.entries.is_empty() && self.overflow.is_none() {
            self.keep_until = 0;
        }
    }

    /// When its one entry was sent, if forgetting that would end no one's wait.
    pub fn lone_since(&self) -> Option<u64> {
        match &self.entries[..] {
            [only] if only.is_harmless_alone && self.overflow.is_none() => Some(only.sent),
            _ => None,
        }
    }

    pub fn count(&self, now: u64) -> usize {
        let older = self
            .overflow
            .as_ref()
            .map_or(0, |overflow| overflow.count(now));
        older + self.entries.iter().filter(|entry| entry.end > now).count()
    }
}

impl Record for Log {
    fn keep_until(&self) -> u64 {
        self.keep_until
    }

    fn heap_bytes(&self) -> usize {
        let capacity = if self.entries.spilled() {
            self.entries.capacity()
        } else {
            0
        };
        let parts: usize = self
            .entries
            .iter()
            .map(|entry| usize::from(entry.heap_bytes))
            .sum();
        let overflow = self
            .overflow
            .as_ref()
            .map_or(0, |overflow| overflow.bytes());
        capacity * size_of::<Entry>() + parts + overflow
    }

    fn shift(&mut self, shift: impl Fn(u64) -> u64) {
        self.keep_until = shift(self.keep_until);
        for entry in &mut self.entries {
            entry.sent = shift(entry.sent);
            entry.end = shift(entry.end);
        }
        if let Some(overflow) = &mut self.overflow {
            overflow.shift(shift);
        }
    }
}
