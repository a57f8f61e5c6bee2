//! The compact table of plain windows: a digest and an end, six to a cache line.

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

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    /// The top 56 bits of a key, then the top 8 bits of its end.
    keys: [u64; SLOTS],
    ends: [u16; SLOTS],
    len: u8,
}

impl Bucket {
    #[inline]
    fn end(&self, slot: usize) -> u64 {
        (self.keys[slot] & 0xff) << 16 | u64::from(self.ends[slot])
    }

    #[inline]
    fn put(&mut self, slot: usize, key: u64, end: u64) {
        self.keys[slot] = key & !0xff | end >> 16;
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
    /// New keys that fit before the next rebuild.
    room: usize,
    base: u64,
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
            index = if index + 1 == self.buckets.len() {
                0
            } else {
                index + 1
            };
        }
    }

    #[inline]
    pub fn location(&self) -> Location {
        Location::of(&self.buckets)
    }

    /// When the key's window ends; a time in the past if it has none.
    pub fn end(&self, key: u64) -> u64 {
        if self.buckets.is_empty() {
            return 0;
        }
        let (index, slot) = self.probe(key);
        slot.map_or(0, |slot| self.base + self.buckets[index].end(slot))
    }

    /// Whether one more window that lasts until `end` fits without a rebuild.
    #[inline]
    pub fn fits(&self, end: u64) -> bool {
        self.room > 0 && end - self.base < HORIZON
    }

    /// Starts a window that [`fits`](Self::fits), unless the key has one that is open at `now`.
    /// Returns what is left of that one, or 0.
    #[inline]
    pub fn claim(&mut self, key: u64, now: u64, end: u64) -> u64 {
        let (index, slot) = self.probe(key);
        let bucket = &mut self.buckets[index];
        let slot = match slot {
            Some(slot) => match (self.base + bucket.end(slot)).saturating_sub(now) {
                0 => slot,
                left => return left,
            },
            None => {
                self.room -= 1;
                bucket.len += 1;
                usize::from(bucket.len) - 1
            }
        };
        bucket.put(slot, key, end - self.base);
        0
    }

    /// Ends the key's window, and returns when it would have ended.
    pub fn take(&mut self, key: u64) -> u64 {
        if self.buckets.is_empty() {
            return 0;
        }
        let (index, Some(slot)) = self.probe(key) else {
            return 0;
        };
        let end = self.base + self.buckets[index].end(slot);
        self.buckets[index].put(slot, key, 0);
        end
    }

    /// The keys and ends of the windows that are open at `now`.
    pub fn open(&self, now: u64) -> impl Iterator<Item = (u64, u64)> {
        self.buckets
            .iter()
            .flat_map(|bucket| {
                (0..bucket.len.into()).map(|slot| (bucket.keys[slot] & !0xff, bucket.end(slot)))
            })
            .map(|(key, end)| (key, self.base + end))
            .filter(move |&(_, end)| end > now)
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
            room: buckets * SLOTS * MAX_LOAD / 100 - open,
            base: now,
        };
        let elapsed = now - self.base;
        for bucket in &self.buckets {
            for slot in 0..SLOTS {
                if bucket.end(slot) > elapsed {
                    new.push(bucket.keys[slot], bucket.end(slot) - elapsed);
                }
            }
        }
        *self = new;
    }

    #[inline]
    fn push(&mut self, key: u64, end: u64) {
        let mut index = home(key, self.buckets.len());
        while usize::from(self.buckets[index].len) >= SLOTS {
            index = if index + 1 == self.buckets.len() {
                0
            } else {
                index + 1
            };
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
        size_of_val(&*self.buckets)
    }
}
