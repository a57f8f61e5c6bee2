//! Keeps the store as a whole under its memory cap.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::MemoryStore;
use super::digest::SHARDS;
use super::shard::Shard;

/// Once at the cap, the whole store is searched for something cheap to drop at most this often.
const SEARCH_EVERY_MS: u64 = 2000;

pub(super) struct Cap {
    max_bytes: usize,
    used_bytes: AtomicUsize,
    turn: Mutex<Turn>,
}

#[derive(Default)]
struct Turn {
    /// The shard that gave up memory last. They take turns, since keyed digests load them evenly.
    shard: usize,
    next_search: u64,
}

impl Cap {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            used_bytes: AtomicUsize::new(0),
            turn: Mutex::default(),
        }
    }

    /// Brings the total up to date with a shard that may have changed. Returns whether it grew.
    #[inline]
    pub fn count(&self, shard: &mut Shard) -> bool {
        let bytes = shard.bytes();
        let before = std::mem::replace(&mut shard.counted_bytes, bytes);
        if bytes != before {
            self.used_bytes
                .fetch_add(bytes.wrapping_sub(before), Relaxed);
        }
        bytes > before
    }

    fn is_exceeded(&self) -> bool {
        self.used_bytes.load(Relaxed) > self.max_bytes
    }
}

impl MemoryStore {
    /// Drops what has ended, then who is a regular, and only then open windows. The caller must
    /// hold no shard's lock.
    pub(super) fn keep_under_cap(&self) {
        if !self.cap.is_exceeded() {
            return;
        }
        let mut turn = self.cap.turn.lock();
        if self.now() >= turn.next_search && self.cap.is_exceeded() {
            self.sweep(1);
            turn.next_search = self.now() + SEARCH_EVERY_MS;
        }
        for drop_some in [forget_visits, evict_windows] {
            // A whole round in which no shard has anything to drop ends it.
            let mut fruitless = 0;
            while fruitless < SHARDS && self.cap.is_exceeded() {
                turn.shard = (turn.shard + 1) % SHARDS;
                let mut shard = self.lock(turn.shard);
                let now = shard.advance(self.now());
                fruitless = if drop_some(&mut shard, now) {
                    0
                } else {
                    fruitless + 1
                };
                self.cap.count(&mut shard);
            }
        }
    }
}

/// Forgets the half of a shard's senders who have been silent longest. Returns whether it had any.
fn forget_visits(shard: &mut Shard, now: u64) -> bool {
    if shard
        .extras()
        .is_none_or(|extras| extras.visits.bytes() == 0)
    {
        return false;
    }
    let visits = &mut shard.extras_mut().visits;
    let mut soonest = Soonest::of(visits.expiries(now).collect(), 2);
    visits.retain(|expiry| expiry > now && !soonest.takes(expiry));
    visits.shrink(1);
    true
}

/// Drops what has ended in a shard or, failing that, the eighth of its keys that end soonest.
/// Returns whether it had anything.
fn evict_windows(shard: &mut Shard, now: u64) -> bool {
    let before = shard.bytes();
    shard.sweep(now, 1);
    if shard.bytes() < before {
        return true;
    }
    let mut ends: Vec<u64> = shard.table.open(now).map(|(_, end)| end).collect();
    if let Some(extras) = shard.extras() {
        ends.extend(extras.logs.expiries(now));
        ends.extend(extras.standings.expiries(now));
    }
    if ends.is_empty() {
        return false;
    }
    let mut soonest = Soonest::of(ends, 8);
    shard.degraded_until = shard.degraded_until.max(soonest.last);
    shard.extras_mut().evicted += soonest.count as u64;
    shard.table.end_early(|end| end > now && soonest.takes(end));
    shard.table.rebuild(now, 0);
    shard
        .extras_mut()
        .retain_windows(1, |end| !soonest.takes(end));
    true
}

/// Picks a share of some keys by their ends, soonest first.
struct Soonest {
    count: usize,
    /// The latest end that it takes, and how many more keys with just that end.
    last: u64,
    ties: usize,
}

impl Soonest {
    fn of(mut ends: Vec<u64>, one_in: usize) -> Self {
        let count = ends.len().div_ceil(one_in);
        if count == 0 {
            return Self {
                count,
                last: 0,
                ties: 0,
            };
        }
        let (sooner, &mut last, _) = ends.select_nth_unstable(count - 1);
        let ties = 1 + sooner.iter().filter(|&&end| end == last).count();
        Self { count, last, ties }
    }

    fn takes(&mut self, end: u64) -> bool {
        if end == self.last && self.ties > 0 {
            self.ties -= 1;
            return true;
        }
        end < self.last
    }
}
