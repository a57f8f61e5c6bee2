//! Lets a plan treat a key in the compact table as the log of one entry that it stands for.

use std::borrow::Cow;
use std::sync::Arc;

use super::digest::Secret;
use super::ids::Id;
use super::log::{Entry, Log, Query, Stamp};
use super::shard::Shard;
use super::table::Window;
use crate::plan::{Count, Plan};

/// The table keeps no names. Its keys are one sender's in one room, so the plan has them.
#[derive(Clone, Copy)]
pub(super) struct Windows<'a> {
    pub plan: &'a Plan<'a>,
    pub secret: &'a Secret,
}

impl Windows<'_> {
    /// The key's log, wherever it lives.
    #[inline]
    pub fn log<'s>(self, shard: &'s Shard, key: u64, query: &Query<'_>) -> Option<Cow<'s, Log>> {
        if let Some(log) = shard.log(key, query.moment.now) {
            return Some(Cow::Borrowed(log));
        }
        if query.shape.count != Count::Copies {
            return None;
        }
        let window = shard.table.window(key, query.moment.now)?;
        Some(Cow::Owned(self.as_log(window, query)))
    }

    /// Records the message in the table, if that can hold all there is under the key. If not,
    /// the key's window becomes a log. Returns whether the message is recorded.
    pub fn record(self, shard: &mut Shard, key: u64, query: &Query<'_>, end: u64) -> bool {
        let now = query.moment.now;
        if query.shape.count != Count::Copies || shard.has_log(key, now) {
            return false;
        }
        let new = Window {
            end,
            id: Id::new(self.plan.id, query.shape.window_ms),
        };
        let fits = query.moment.keep_until(end) == end && shard.table.can_hold(new, now);
        if fits && shard.claim_window(key, now, new) == 0 {
            return true;
        }
        let Some(old) = shard.table.window(key, now) else {
            return false;
        };
        if fits && query.shape.keep == 1 && old.end <= end {
            shard.table.remove(key);
            shard.claim_window(key, now, new);
            return true;
        }
        let log = self.as_log(old, query);
        shard.table.remove(key);
        shard.extras_mut().logs.update(key, now, |it| *it = log);
        false
    }

    /// Takes back the message, wherever its key lives.
    pub fn release(self, shard: &mut Shard, key: u64, query: &Query<'_>) {
        let (id, now) = (self.plan.id, query.moment.now);
        let is_its = |window: Window<'_>| id.is_empty() || window.id.map(Id::as_str) == Some(id);
        if shard.has_log(key, now) {
            let logs = &mut shard.extras_mut().logs;
            logs.update(key, now, |log| log.release(query));
        } else if query.shape.count == Count::Copies
            && shard.table.window(key, now).is_some_and(is_its)
        {
            shard.table.remove(key);
        }
    }

    fn as_log(self, Window { end, id }: Window<'_>, query: &Query<'_>) -> Log {
        let window_ms = id.map_or(query.shape.window_ms, |id| id.window_ms.into());
        let sent = end.saturating_sub(window_ms);
        let id = id.map_or("", Id::as_str);
        let stamp = Stamp {
            id: self.secret.id(id, self.plan.room_of_id()),
            ..query.stamp
        };
        let label = self.plan.label(id).map(Arc::new);
        Log {
            entries: [Entry::new(sent..end, stamp, None, label)].into(),
            overflow: None,
            keep_until: end,
        }
    }
}
