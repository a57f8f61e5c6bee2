//! Fetches a key's bucket while its shard's lock is still being taken.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(super) const LINE: usize = 64;
const COUNT_BITS: u32 = 22;

/// The bucket at which a key's probe starts.
#[inline]
pub(super) fn home(key: u64, buckets: usize) -> usize {
    (((key >> 32) * buckets as u64) >> 32) as usize
}

/// A table's address and its number of buckets, in one word.
pub(super) struct Location(u64);

impl Location {
    #[inline]
    pub fn of<Bucket>(buckets: &[Bucket]) -> Self {
        Self(((buckets.as_ptr().addr() / LINE) as u64) << COUNT_BITS | buckets.len() as u64)
    }
}

/// Where a table was last seen. It is read without the lock; if it is stale or garbled, a
/// prefetch is wasted and nothing more.
#[derive(Default)]
pub(super) struct Hint(AtomicU64);

impl Hint {
    #[inline]
    pub fn update(&self, Location(now): Location) {
        if self.0.load(Relaxed) != now {
            self.0.store(now, Relaxed);
        }
    }

    #[inline]
    pub fn prefetch(&self, key: u64) {
        let hint = self.0.load(Relaxed);
        let line = (hint >> COUNT_BITS) as usize + home(key, (hint % (1 << COUNT_BITS)) as usize);
        // A probe often runs on into the next bucket.
        prefetch(line.wrapping_mul(LINE));
        prefetch((line + 1).wrapping_mul(LINE));
    }
}

#[inline]
pub(super) fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: a prefetch is a hint that never faults, and x86-64 always has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
