//! One lock's share of the state.

use super::log::Log;
use super::records::{Record, Records};
use super::standing::Standing;
use super::table::{Table, Window};
use super::visits::Visits;

/// A key lives in `logs` if it has a record there, and otherwise in `table`.
#[derive(Default)]
pub(super) struct Shard {
    pub table: Table,
    /// The latest time that any caller has brought.
    latest: u64,
    /// Boxed, since the plain rule never needs it.
    extras: Option<Box<Extras>>,
}

#[derive(Default)]
pub(super) struct Extras {
    pub logs: Records<Log>,
    pub standings: Records<Standing>,
    pub visits: Records<Visits>,
    pub evicted: u64,
    /// Until then, a window that was dropped to stay under the cap would still be open.
    pub degraded_until: u64,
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
        self.table.note_write();
        self.extras.get_or_insert_default()
    }

    #[inline]
    pub fn is_degraded(&self, now: u64) -> bool {
        self.extras().is_some_and(|it| it.degraded_until > now)
    }

    #[inline]
    pub fn has_log(&self, key: u64, now: u64) -> bool {
        self.log(key, now).is_some()
    }

    #[inline]
    pub fn log(&self, key: u64, now: u64) -> Option<&Log> {
        self.extras()?.logs.get(key, now)
    }

    pub fn standing(&self, key: u64, now: u64) -> Option<&Standing> {
        self.extras()?.standings.get(key, now)
    }

    pub fn visits(&self, key: u64, now: u64) -> Visits {
        let found = self.extras().and_then(|extras| extras.visits.get(key, now));
        found.copied().unwrap_or_default()
    }

    /// Starts a window unless one is open. Returns what is left of that one, or 0.
    #[inline(always)]
    pub fn claim_window(&mut self, key: u64, now: u64, window: Window<'_>) -> u64 {
        if !self.table.fits(window.end) {
            self.table.rebuild(now, 1);
        }
        self.table.claim(key, now, window)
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
            extras.visits.retain(|visits| visits.keep_until() > now);
            extras.visits.shrink(headroom);
        }
    }
}

impl Extras {
    pub fn retain_windows(&mut self, headroom: usize, mut keep: impl FnMut(u64) -> bool) {
        self.logs.retain(|log| keep(log.keep_until));
        self.logs.shrink(headroom);
        self.standings.retain(|standing| keep(standing.keep_until));
        self.standings.shrink(headroom);
    }
}
