//! One lock's share of the state, and of the memory cap.

use super::log::{Entry, Log, Stamp};
use super::records::{Record, Records};
use super::standing::Standing;
use super::table::{LONGEST_WINDOW, Table};
use crate::plan::{Claim, Scope};
use crate::text::Sketch;

/// A key lives in `logs` if it has a record there, and otherwise in `table`.
#[derive(Default)]
pub(super) struct Shard {
    pub table: Table,
    /// The latest time that any caller has brought.
    latest: u64,
    /// Until then, a window that was dropped to stay under the cap would still be open.
    pub degraded_until: u64,
    pub writes: u32,
    /// Boxed, since the default policy never needs it.
    extras: Option<Box<Extras>>,
}

#[derive(Default)]
pub(super) struct Extras {
    pub logs: Records<Log>,
    pub standings: Records<Standing>,
    pub evicted: u64,
}

impl Shard {
    /// A caller who read the clock and then waited for the lock must not take time back.
    #[inline]
    pub fn advance(&mut self, now: u64) -> u64 {
        self.latest = self.latest.max(now);
        self.latest
    }

    #[inline]
    pub fn extras(&self) -> Option<&Extras> {
        self.extras.as_deref()
    }

    pub fn extras_mut(&mut self) -> &mut Extras {
        self.writes = self.writes.wrapping_add(1);
        self.extras.get_or_insert_default()
    }

    #[inline]
    pub fn log(&self, key: u64) -> Option<&Log> {
        self.extras()?.logs.get(key)
    }

    pub fn standing(&self, key: u64) -> Option<&Standing> {
        self.extras()?.standings.get(key)
    }

    pub fn wait(
        &self,
        key: u64,
        claim: &Claim,
        stamp: &Stamp,
        sketch: Option<&Sketch>,
        now: u64,
    ) -> u64 {
        match self.log(key) {
            Some(log) => log.wait(claim, stamp, sketch, now),
            None if claim.scope == Scope::Subject && claim.limit == 1 => {
                self.table.end(key).saturating_sub(now)
            }
            None => 0,
        }
    }

    /// Starts a plain window unless one is open. Returns what is left of that one, or 0.
    #[inline]
    pub fn claim_plain(&mut self, key: u64, now: u64, end: u64, budget: usize) -> u64 {
        if !self.table.fits(end) {
            self.grow(now, budget);
        }
        let wait = self.table.claim(key, now, end);
        self.writes = self.writes.wrapping_add(u32::from(wait == 0));
        wait
    }

    #[cold]
    fn grow(&mut self, now: u64, budget: usize) {
        self.table.rebuild(now, 1);
        self.keep_within(budget, now);
    }

    pub fn record(&mut self, key: u64, claim: &Claim, entry: Entry, now: u64, budget: usize) {
        let mut earlier = None;
        if claim.scope == Scope::Subject && self.log(key).is_none() {
            let plain = entry.stamp.id == 0 && entry.end - now <= LONGEST_WINDOW;
            if plain && self.claim_plain(key, now, entry.end, budget) == 0 {
                return;
            }
            let end = self.table.take(key);
            if plain && claim.keep() == 1 {
                self.claim_plain(key, now, entry.end.max(end), budget);
                return;
            }
            earlier = (end > now).then_some(Entry {
                end,
                stamp: Stamp {
                    id: 0,
                    ..entry.stamp
                },
                sketch: None,
            });
        }
        self.extras_mut().logs.update(key, now, |log| {
            if let Some(earlier) = earlier {
                log.add(claim, earlier, now);
            }
            log.add(claim, entry, now);
        });
        self.keep_within(budget, now);
    }

    pub fn release(&mut self, key: u64, claim: &Claim, stamp: &Stamp, now: u64) {
        if self.log(key).is_some() {
            self.extras_mut()
                .logs
                .update(key, now, |log| log.release(stamp, now));
        } else if claim.scope == Scope::Subject && stamp.id == 0 {
            self.table.take(key);
            self.writes = self.writes.wrapping_add(1);
        }
    }

    pub fn update_standing(
        &mut self,
        key: u64,
        now: u64,
        budget: usize,
        change: impl FnOnce(&mut Standing),
    ) {
        self.extras_mut().standings.update(key, now, change);
        self.keep_within(budget, now);
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
            + self
                .extras()
                .map_or(0, |extras| extras.logs.bytes() + extras.standings.bytes())
    }

    pub fn count(&self, now: u64) -> usize {
        let logs = self
            .extras()
            .into_iter()
            .flat_map(|extras| extras.logs.open(now));
        self.table.count(now) + logs.map(|(_, log)| log.count(now)).sum::<usize>()
    }

    /// Gives back the memory of what has ended.
    pub fn sweep(&mut self, now: u64) {
        if self.table.is_mostly_empty(now) {
            self.table.rebuild(now, 0);
        }
        self.retain_extras(2, |end| end > now);
    }

    fn retain_extras(&mut self, headroom: usize, mut keep: impl FnMut(u64) -> bool) {
        if let Some(extras) = &mut self.extras {
            extras.logs.retain(&mut keep);
            extras.logs.shrink(headroom);
            extras.standings.retain(keep);
            extras.standings.shrink(headroom);
        }
    }

    #[inline]
    pub fn keep_within(&mut self, budget: usize, now: u64) {
        if self.bytes() > budget {
            self.make_room(budget, now);
        }
    }

    #[cold]
    fn make_room(&mut self, budget: usize, now: u64) {
        self.retain_extras(1, |end| end > now);
        self.table.rebuild(now, 1);
        // Going some way under the budget keeps this from running on every write.
        while self.bytes() > budget - budget / 8 && self.evict_soonest(now) {}
    }

    /// Drops the eighth of the keys that end soonest. Returns whether there was any.
    fn evict_soonest(&mut self, now: u64) -> bool {
        let mut ends: Vec<u64> = self.table.open(now).map(|(_, end)| end).collect();
        if let Some(extras) = self.extras() {
            ends.extend(extras.logs.open(now).map(|(_, log)| log.end()));
            ends.extend(
                extras
                    .standings
                    .open(now)
                    .map(|(_, standing)| standing.end()),
            );
        }
        if ends.is_empty() {
            return false;
        }
        let count = ends.len().div_ceil(8);
        let (sooner, &mut last, _) = ends.select_nth_unstable(count - 1);
        let mut ties = 1 + sooner.iter().filter(|&&end| end == last).count();
        let mut doomed = |end| {
            let tied = end == last && ties > 0;
            ties -= usize::from(tied);
            end < last || tied
        };
        self.table.end_early(&mut doomed);
        self.table.rebuild(now, 1);
        self.retain_extras(1, |end| !doomed(end));
        self.degraded_until = self.degraded_until.max(last);
        self.extras_mut().evicted += count as u64;
        true
    }
}
