//! The compact table of plain windows: a digest and an end, six to a cache line.

use super::ids::{Id, Ids, Link};
use super::prefetch::{Location, home};

const SLOTS: usize = 6;
/// An end is kept in 24 bits, as milliseconds after the table's base.
const HORIZON: u64 = 1 << 24;
/// The longest window that fits, a little over two hours. It leaves as long between rebuilds.
pub(super) const LONGEST_WINDOW: u64 = HORIZON / 2;
/// Probes lengthen quickly past this share of the slots, in percent.
const MAX_LOAD: usize = 85;
/// Smaller tables would spend their time growing.
const MIN_BUCKETS: usize = 8;
/// The bits of a key that the table keeps.
const KEY_BITS: u64 = !0xff;

/// One accepted message under a key.
#[derive(Clone, Copy, Default)]
pub(super) struct Window<'a> {
    pub end: u64,
    pub id: Option<Id<'a>>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    /// The top 56 bits of a key, then the top 8 bits of its end.
    keys: [u64; SLOTS],
    ends: [u16; SLOTS],
    len: u8,
    newest_id: Link,
}

impl Bucket {
    #[inline]
    fn end(&self, slot: usize) -> u64 {
        (self.keys[slot] & 0xff) << 16 | u64::from(self.ends[slot])
    }

    #[inline]
    fn put(&mut self, slot: usize, key: u64, end: u64) {
        self.keys[slot] = key & KEY_BITS | end >> 16;
        self.ends[slot] = end as u16;
    }

    #[inline]
    fn find(&self, key: u64) -> Option<usize> {
        // No early exit: where the key lies is not predictable.
        let mut found = 0u32;
        for (slot, &stored) in self.keys.iter().enumerate() {
            found |= u32::from(stored ^ key <= 0xff) << slot;
        }
        let slot = found.trailing_zeros() as usize;
        (slot < usize::from(self.len)).then_some(slot)
    }
}

/// Linear probing over buckets. A slot is never freed on its own: a rebuild drops the ended ones
/// and sizes the table for the rest, so one mechanism grows, cleans and shrinks it.
#[derive(Clone, Default)]
pub(super) struct Table {
    buckets: Box<[Bucket]>,
    /// New keys and ids that fit before the next rebuild.
    room: u32,
    /// Counts the changes to its shard, and wraps.
    pub writes: u32,
    base: u64,
    ids: Option<Box<Ids>>,
}

impl Table {
    /// The bucket that has the key, with its slot, or else the one that would take it.
    #[inline]
    fn probe(&self, key: u64) -> (usize, Option<usize>) {
        let mut index = home(key, self.buckets.len());
        loop {
            let bucket = &self.buckets[index];
            let slot = bucket.find(key);
            if slot.is_some() || usize::from(bucket.len) < SLOTS {
                return (index, slot);
            }
            index = self.after(index);
        }
    }

    #[inline]
    fn after(&self, index: usize) -> usize {
        if index + 1 == self.buckets.len() {
            0
        } else {
            index + 1
        }
    }

    /// The bucket and the slot of a key that is there.
    #[inline]
    fn find(&self, key: u64) -> Option<(usize, usize)> {
        if self.buckets.is_empty() {
            return None;
        }
        let (index, slot) = self.probe(key);
        Some((index, slot?))
    }

    #[inline]
    pub fn location(&self) -> Location {
        Location::of(&self.buckets)
    }

    /// The key's window, if it is open at `now`.
    #[inline]
    pub fn window(&self, key: u64, now: u64) -> Option<Window<'_>> {
        let (index, slot) = self.find(key)?;
        let bucket = &self.buckets[index];
        let end = self.base + bucket.end(slot);
        (end > now).then(|| Window {
            end,
            id: self.id(bucket, key),
        })
    }

    fn id(&self, bucket: &Bucket, key: u64) -> Option<Id<'_>> {
        self.ids.as_ref()?.get(bucket.newest_id, key & KEY_BITS)
    }

    /// The id of the key's open window, if it has one.
    #[inline]
    pub fn copy_of_id(&self, key: u64, now: u64) -> Option<String> {
        // A table with no ids is spared the second probe.
        self.ids.as_ref()?;
        Some(self.window(key, now)?.id?.as_str().into())
    }

    /// Whether such a window can be kept here at all.
    #[inline]
    pub fn can_hold(&self, window: Window<'_>, now: u64) -> bool {
        let has_room_for_ids = self.ids.as_ref().is_none_or(|ids| !ids.is_full());
        window.end - now <= LONGEST_WINDOW && has_room_for_ids
    }

    /// Whether one more window that lasts until `end` fits without a rebuild.
    #[inline]
    pub fn fits(&self, end: u64) -> bool {
        self.room > 0 && end - self.base < HORIZON
    }

    /// Starts a window that [`fits`](Self::fits), unless the key has one that is open at `now`.
    /// Returns what is left of that one, or 0.
    #[inline(always)]
    pub fn claim(&mut self, key: u64, now: u64, window: Window<'_>) -> u64 {
        if let Some(ids) = &self.ids {
            ids.prefetch();
        }
        let (index, slot) = self.probe(key);
        let bucket = &mut self.buckets[index];
        let slot = match slot {
            Some(slot) => {
                let left = (self.base + bucket.end(slot)).saturating_sub(now);
                if left > 0 {
                    return left;
                }
                if let Some(ids) = &mut self.ids {
                    ids.forget(bucket.newest_id, key & KEY_BITS);
                }
                self.room -= u32::from(window.id.is_some());
                slot
            }
            None => {
                self.room -= 1;
                bucket.len += 1;
                usize::from(bucket.len) - 1
            }
        };
        bucket.put(slot, key, window.end - self.base);
        if let Some(id) = window.id {
            let ids = self.ids.get_or_insert_default();
            ids.add(&mut bucket.newest_id, key & KEY_BITS, id);
        }
        self.note_write();
        0
    }

    /// Ends the key's window.
    pub fn remove(&mut self, key: u64) {
        if let Some((index, slot)) = self.find(key) {
            self.buckets[index].put(slot, key, 0);
            self.note_write();
        }
    }

    #[inline]
    pub fn note_write(&mut self) {
        self.writes = self.writes.wrapping_add(1);
    }

    /// The windows that are open at `now`, with their keys.
    pub fn open(&self, now: u64) -> impl Iterator<Item = (u64, Window<'_>)> {
        let slots = self.buckets.iter().flat_map(|bucket| {
            let used = 0..usize::from(bucket.len);
            used.map(move |slot| (bucket, slot))
        });
        slots.filter_map(move |(bucket, slot)| {
            let key = bucket.keys[slot] & KEY_BITS;
            let end = self.base + bucket.end(slot);
            let id = || self.id(bucket, key);
            (end > now).then(|| (key, Window { end, id: id() }))
        })
    }

    pub fn count(&self, now: u64) -> usize {
        let elapsed = now.saturating_sub(self.base);
        let open = |bucket: &Bucket| {
            (0..SLOTS)
                .filter(|&slot| bucket.end(slot) > elapsed)
                .count()
        };
        self.buckets.iter().map(open).sum()
    }

    /// Ends the windows that `doomed` picks by their end.
    pub fn end_early(&mut self, mut doomed: impl FnMut(u64) -> bool) {
        for bucket in &mut self.buckets {
            for slot in 0..bucket.len.into() {
                if doomed(self.base + bucket.end(slot)) {
                    bucket.put(slot, bucket.keys[slot], 0);
                }
            }
        }
    }

    /// Keeps the open windows, in a table with room for `extra` more and then some.
    pub fn rebuild(&mut self, now: u64, extra: usize) {
        let open = self.count(now);
        // Shards fill in step. Uneven sizes keep them from all being at their emptiest at once.
        let jitter = self
            .buckets
            .first()
            .map_or(0, |bucket| (bucket.keys[0] >> 8) as usize % 16);
        let buckets = ((open + extra) * 100).div_ceil(SLOTS * (54 + jitter));
        let buckets = if buckets == 0 {
            0
        } else {
            buckets.max(MIN_BUCKETS)
        };
        let mut new = Self {
            buckets: vec![Bucket::default(); buckets].into(),
            room: (buckets * SLOTS * MAX_LOAD / 100 - open) as u32,
            writes: self.writes,
            base: now,
            ids: None,
        };
        let elapsed = now - self.base;
        for bucket in &self.buckets {
            for slot in 0..SLOTS {
                if bucket.end(slot) > elapsed {
                    new.push(bucket.keys[slot], bucket.end(slot) - elapsed);
                }
            }
        }
        if let Some(ids) = &self.ids {
            // Only a table that is being written to gets spare memory, so a sweep never adds any.
            let coming = if extra > 0 { new.room as usize } else { 0 };
            // A tenth more than the coming keys' ids would take, and at most as much again.
            let spare_percent = (110 * coming / open.max(1)).min(100);
            new.take_ids(ids, spare_percent);
        }
        *self = new;
    }

    /// Copies the ids of the keys that this table has.
    fn take_ids(&mut self, old_ids: &Ids, spare_percent: usize) {
        let with_room = |ids: &Ids| ids.used_bytes() * (100 + spare_percent) / 100;
        let mut ids = Ids::with_capacity(with_room(old_ids));
        for (key, id) in old_ids.all() {
            if let Some((index, _)) = self.find(key) {
                ids.add(&mut self.buckets[index].newest_id, key, id);
            }
        }
        ids.shrink_to(with_room(&ids));
        self.ids = (ids.used_bytes() > 0).then(|| Box::new(ids));
    }

    #[inline]
    fn push(&mut self, key: u64, end: u64) {
        let mut index = home(key, self.buckets.len());
        while usize::from(self.buckets[index].len) >= SLOTS {
            index = self.after(index);
        }
        let bucket = &mut self.buckets[index];
        bucket.put(bucket.len.into(), key, end);
        bucket.len += 1;
    }

    pub fn is_mostly_empty(&self, now: u64) -> bool {
        self.count(now) * 3 < self.buckets.len() * SLOTS
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buckets) + self.ids.as_ref().map_or(0, |ids| ids.bytes())
    }
}
