//! Keeps the store as a whole under its memory cap.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::MemoryStore;
use super::digest::SHARDS;
use super::records::Record;
use super::shard::Shard;

/// Keyed digests load the shards evenly, so what this many lack is rare in all.
const SAMPLE: usize = 8;
/// Before open windows go, the whole store is searched for what has ended, at most this often.
const SEARCH_EVERY_MS: u64 = 2000;

pub(super) struct Cap {
    max_bytes: usize,
    used_bytes: AtomicUsize,
    /// Each shard's part of that. It is changed only under the shard's lock.
    counted_bytes: Box<[AtomicUsize]>,
    turn: Mutex<Turn>,
}

#[derive(Default)]
struct Turn {
    /// The shard that gave up memory last. They take turns.
    shard: usize,
    next_search: u64,
}

impl Cap {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            used_bytes: AtomicUsize::new(0),
            counted_bytes: (0..SHARDS).map(|_| AtomicUsize::new(0)).collect(),
            turn: Mutex::default(),
        }
    }

    /// Brings the total up to date with a shard that may have changed. Returns whether it grew.
    #[inline]
    pub fn count(&self, index: usize, shard: &Shard) -> bool {
        let bytes = shard.bytes();
        let before = self.counted_bytes[index].load(Relaxed);
        if bytes != before {
            self.counted_bytes[index].store(bytes, Relaxed);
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
    /// Drops what has ended, then a surplus of lone texts, then who is a regular, and only then
    /// other lone texts and open windows. The caller must hold no shard's lock.
    pub(super) fn keep_under_cap(&self) {
        if !self.cap.is_exceeded() {
            return;
        }
        let mut turn = self.cap.turn.lock();
        self.make_room(&mut turn, sweep, SAMPLE);
        self.make_room(&mut turn, forget_surplus_texts, SAMPLE);
        self.make_room(&mut turn, forget_visits, SHARDS);
        // The sample may have missed a few large logs that have ended.
        if self.cap.is_exceeded() && self.now() >= turn.next_search {
            self.sweep(1);
            turn.next_search = self.now() + SEARCH_EVERY_MS;
        }
        self.make_room(&mut turn, evict_windows, SHARDS);
    }

    /// Goes from shard to shard until the store fits, or until `drop_some` has said of `patience`
    /// shards in a row that they have nothing to drop.
    fn make_room(&self, turn: &mut Turn, drop_some: fn(&mut Shard, u64) -> bool, patience: usize) {
        let mut fruitless = 0;
        while fruitless < patience && self.cap.is_exceeded() {
            turn.shard = (turn.shard + 1) % SHARDS;
            let mut shard = self.lock(turn.shard);
            let now = shard.advance(self.now());
            fruitless += 1;
            if drop_some(&mut shard, now) {
                fruitless = 0;
            }
            self.cap.count(turn.shard, &shard);
        }
    }
}

/// Drops what has ended. Returns whether that was a sixteenth of the shard or more.
fn sweep(shard: &mut Shard, now: u64) -> bool {
    let before = shard.bytes();
    shard.sweep(now, 1);
    shard.bytes() < before - before / 16
}

/// When each text was sent that only one sender in a crowd has said, as most never are again.
fn lone_texts(shard: &Shard, now: u64) -> Vec<u64> {
    let logs = shard.extras().into_iter().flat_map(|it| it.logs.live(now));
    logs.filter_map(|(_, log)| log.lone_since()).collect()
}

/// Forgets the oldest quarter of a shard's lone texts. Returns whether it had any.
fn forget_lone_texts(shard: &mut Shard, now: u64) -> bool {
    let mut oldest = Soonest::of(lone_texts(shard, now), 4);
    if oldest.count == 0 {
        return false;
    }
    let extras = shard.extras_mut();
    extras.evicted += oldest.count as u64;
    let logs = &mut extras.logs;
    logs.retain(|log| log.keep_until > now && !log.lone_since().is_some_and(|it| oldest.takes(it)));
    logs.shrink(1);
    true
}

/// The same, while they outnumber the senders that it knows. Forgetting those instead would turn
/// regulars into newcomers, whose texts take still more.
fn forget_surplus_texts(shard: &mut Shard, now: u64) -> bool {
    let senders = shard.extras().map_or(0, |it| it.visits.live(now).count());
    lone_texts(shard, now).len() > senders && forget_lone_texts(shard, now)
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
    visits.retain(|it| it.keep_until() > now && !soonest.takes(it.keep_until()));
    visits.shrink(1);
    true
}

/// Drops what has ended in a shard, or else lone texts, or else the eighth of its keys that end
/// soonest. Returns whether it had anything.
fn evict_windows(shard: &mut Shard, now: u64) -> bool {
    let before = shard.bytes();
    shard.sweep(now, 1);
    if shard.bytes() < before || forget_lone_texts(shard, now) {
        return true;
    }
    let mut ends: Vec<u64> = shard
        .table
        .open(now)
        .map(|(_, window)| window.end)
        .collect();
    if let Some(extras) = shard.extras() {
        ends.extend(extras.logs.expiries(now));
        ends.extend(extras.standings.expiries(now));
    }
    if ends.is_empty() {
        return false;
    }
    let mut soonest = Soonest::of(ends, 8);
    let extras = shard.extras_mut();
    extras.degraded_until = extras.degraded_until.max(soonest.last);
    extras.evicted += soonest.count as u64;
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
