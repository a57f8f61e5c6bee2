//! One lock's share of the state.

use std::borrow::Cow;

use super::log::{Entry, Log, Query};
use super::records::Records;
use super::standing::Standing;
use super::table::{LONGEST_WINDOW, Table};
use super::visits::Visits;
use crate::plan::Count;

/// A key lives in `logs` if it has a record there, and otherwise in `table`.
#[derive(Default)]
pub(super) struct Shard {
    pub table: Table,
    /// The latest time that any caller has brought.
    latest: u64,
    /// Until then, a window that was dropped to stay under the cap would still be open.
    pub degraded_until: u64,
    pub writes: u32,
    /// Boxed, since the plain rule never needs it.
    extras: Option<Box<Extras>>,
    /// Its size when the store's total was last brought up to date.
    pub counted_bytes: usize,
}

#[derive(Default)]
pub(super) struct Extras {
    pub logs: Records<Log>,
    pub standings: Records<Standing>,
    pub visits: Records<Visits>,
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
    pub fn has_log(&self, key: u64, now: u64) -> bool {
        self.stored_log(key, now).is_some()
    }

    #[inline]
    pub fn stored_log(&self, key: u64, now: u64) -> Option<&Log> {
        self.extras()?.logs.get(key, now)
    }

    pub fn standing(&self, key: u64, now: u64) -> Option<&Standing> {
        self.extras()?.standings.get(key, now)
    }

    pub fn visits(&self, key: u64, now: u64) -> Visits {
        let found = self.extras().and_then(|extras| extras.visits.get(key, now));
        found.copied().unwrap_or_default()
    }

    /// The key's log, or its plain window in that form.
    #[inline]
    pub fn log(&self, key: u64, query: &Query<'_>) -> Option<Cow<'_, Log>> {
        if let Some(log) = self.stored_log(key, query.moment.now) {
            return Some(Cow::Borrowed(log));
        }
        let end = if query.shape.count == Count::Copies {
            self.table.end(key)
        } else {
            0
        };
        (end > query.moment.now).then(|| Cow::Owned(Log::of_window(end, query)))
    }

    /// Starts a plain window unless one is open. Returns what is left of that one, or 0.
    #[inline]
    pub fn claim_plain(&mut self, key: u64, now: u64, end: u64) -> u64 {
        if !self.table.fits(end) {
            self.table.rebuild(now, 1);
        }
        let wait = self.table.claim(key, now, end);
        self.writes = self.writes.wrapping_add(u32::from(wait == 0));
        wait
    }

    pub fn record(&mut self, key: u64, query: &Query<'_>, entry: Entry) {
        let now = query.moment.now;
        let mut window = None;
        if query.shape.count == Count::Copies && !self.has_log(key, now) {
            let is_plain = entry.stamp.id == 0
                && query.moment.keep_until(entry.end) == entry.end
                && entry.end - now <= LONGEST_WINDOW;
            if is_plain && self.claim_plain(key, now, entry.end) == 0 {
                return;
            }
            let end = self.table.take(key);
            if is_plain && query.shape.keep == 1 {
                self.claim_plain(key, now, entry.end.max(end));
                return;
            }
            window = (end > now).then(|| Log::of_window(end, query));
        }
        self.extras_mut().logs.update(key, now, |log| {
            if let Some(window) = window {
                *log = window;
            }
            log.add(query, entry);
        });
    }

    pub fn release(&mut self, key: u64, query: &Query<'_>) {
        let now = query.moment.now;
        if self.has_log(key, now) {
            self.extras_mut()
                .logs
                .update(key, now, |log| log.release(query));
        } else if query.shape.count == Count::Copies && query.stamp.id == 0 {
            self.table.take(key);
            self.writes = self.writes.wrapping_add(1);
        }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        let extras = |it: &Extras| it.logs.bytes() + it.standings.bytes() + it.visits.bytes();
        self.table.bytes() + self.extras().map_or(0, extras)
    }

    pub fn count(&self, now: u64) -> usize {
        let logs = self
            .extras()
            .into_iter()
            .flat_map(|extras| extras.logs.live(now));
        self.table.count(now) + logs.map(|(_, log)| log.count(now)).sum::<usize>()
    }

    /// Gives back the memory of what has ended, keeping room for `headroom` times what is left.
    pub fn sweep(&mut self, now: u64, headroom: usize) {
        if self.table.is_mostly_empty(now) {
            self.table.rebuild(now, 0);
        }
        if let Some(extras) = &mut self.extras {
            extras.retain_windows(headroom, |keep_until| keep_until > now);
            extras.visits.retain(|keep_until| keep_until > now);
            extras.visits.shrink(headroom);
        }
    }
}

impl Extras {
    pub fn retain_windows(&mut self, headroom: usize, mut keep: impl FnMut(u64) -> bool) {
        self.logs.retain(&mut keep);
        self.logs.shrink(headroom);
        self.standings.retain(keep);
        self.standings.shrink(headroom);
    }
}
