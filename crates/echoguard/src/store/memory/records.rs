//! A map from digests to records that end, which knows how much memory it takes.

use hashbrown::HashTable;

pub(super) trait Record: Default {
    /// The time from which the record says nothing.
    fn end(&self) -> u64;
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
    pub fn get(&self, key: u64) -> Option<&R> {
        if self.table.is_empty() {
            return None;
        }
        self.table
            .find(key, |(stored, _)| *stored == key)
            .map(|(_, record)| record)
    }

    /// Changes the key's record, which starts out as the default.
    pub fn update(&mut self, key: u64, now: u64, change: impl FnOnce(&mut R)) {
        if self.table.len() == self.table.capacity() {
            self.retain(|end| end > now);
            // Room for half as many again, so that sweeps stay rare.
            self.table.reserve(self.table.len() / 2, |(key, _)| *key);
        }
        let slot = self
            .table
            .entry(key, |(stored, _)| *stored == key, |(key, _)| *key);
        let (_, record) = slot.or_insert_with(|| (key, R::default())).into_mut();
        self.heap_bytes -= record.heap_bytes();
        change(record);
        self.heap_bytes += record.heap_bytes();
    }

    /// Keeps the records that `keep` picks by their end.
    pub fn retain(&mut self, mut keep: impl FnMut(u64) -> bool) {
        self.table.retain(|(_, record)| {
            let kept = keep(record.end());
            self.heap_bytes -= if kept { 0 } else { record.heap_bytes() };
            kept
        });
    }

    /// Gives back the memory beyond what `headroom` times the present records would need.
    pub fn shrink(&mut self, headroom: usize) {
        self.table
            .shrink_to(self.table.len() * headroom, |(key, _)| *key);
    }

    pub fn open(&self, now: u64) -> impl Iterator<Item = &(u64, R)> {
        self.table
            .iter()
            .filter(move |(_, record)| record.end() > now)
    }

    pub fn bytes(&self) -> usize {
        self.table.allocation_size() + self.heap_bytes
    }
}
