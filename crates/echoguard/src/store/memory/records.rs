//! A map from digests to records that expire, which knows how much memory it takes.

use hashbrown::HashTable;

pub(super) trait Record: Default {
    /// From then on, it is as if the record were not there.
    fn keep_until(&self) -> u64;
    fn heap_bytes(&self) -> usize;
    /// Moves every time in it to another clock.
    fn shift(&mut self, shift: impl Fn(u64) -> u64);
}

/// Keys are keyed digests already, so they serve as their own hashes.
#[derive(Default)]
pub(super) struct Records<R> {
    table: HashTable<(u64, R)>,
    heap_bytes: usize,
}

impl<R: Record> Records<R> {
    #[inline]
    pub fn get(&self, key: u64, now: u64) -> Option<&R> {
        if self.table.is_empty() {
            return None;
        }
        let (_, record) = self.table.find(key, |(stored, _)| *stored == key)?;
        (record.keep_until() > now).then_some(record)
    }

    /// Changes the key's record, which starts out as the default.
    pub fn update(&mut self, key: u64, now: u64, change: impl FnOnce(&mut R)) {
        if self.table.len() == self.table.capacity() {
            self.retain(|record| record.keep_until() > now);
            // Room for half as many again, so that sweeps stay rare.
            self.table.reserve(self.table.len() / 2, |(key, _)| *key);
        }
        let slot = self
            .table
            .entry(key, |(stored, _)| *stored == key, |(key, _)| *key);
        let (_, record) = slot.or_insert_with(|| (key, R::default())).into_mut();
        self.heap_bytes -= record.heap_bytes();
        if record.keep_until() <= now {
            *record = R::default();
        }
        change(record);
        self.heap_bytes += record.heap_bytes();
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&R) -> bool) {
        self.table.retain(|(_, record)| {
            let kept = keep(record);
            if !kept {
                self.heap_bytes -= record.heap_bytes();
            }
            kept
        });
    }

    /// Gives back the memory beyond what `headroom` times the present records would need.
    pub fn shrink(&mut self, headroom: usize) {
        self.table
            .shrink_to(self.table.len() * headroom, |(key, _)| *key);
    }

    pub fn live(&self, now: u64) -> impl Iterator<Item = &(u64, R)> {
        self.table
            .iter()
            .filter(move |(_, record)| record.keep_until() > now)
    }

    pub fn expiries(&self, now: u64) -> impl Iterator<Item = u64> {
        self.live(now).map(|(_, record)| record.keep_until())
    }

    pub fn bytes(&self) -> usize {
        self.table.allocation_size() + self.heap_bytes
    }
}
