//! Reads a snapshot in format 1.

use std::sync::Arc;

use serde::Deserialize;

use super::digest::SavedSecret;
use super::log::{self, Log, Stamp};
use super::snapshot;
use super::standing::{self, Who};
use crate::text::{Likeness, Sketch};

#[derive(Deserialize)]
pub(super) struct Header {
    key: [u8; 16],
    store_time: u64,
    wall_time: u64,
}

#[derive(Deserialize)]
pub(super) struct Image {
    windows: Vec<([u8; 8], u64)>,
    logs: Vec<(u64, Vec<Entry>)>,
    standings: Vec<(u64, Standing)>,
}

#[derive(Deserialize)]
struct Entry {
    end: u64,
    mark: u64,
    id: u64,
    sender: u64,
    sketch: Option<Sketch>,
}

#[derive(Deserialize)]
struct Standing {
    muted_until: u64,
    shadow_until: u64,
    level: u8,
    level_until: u64,
    strike_ends: Vec<u64>,
    namespace_room_and_nick: Option<[String; 3]>,
}

impl From<Header> for snapshot::Header {
    fn from(old: Header) -> Self {
        let key = SavedSecret {
            siphash: old.key,
            polymur: None,
        };
        Self {
            key,
            store_time: old.store_time,
            wall_time: old.wall_time,
        }
    }
}

impl From<Image> for snapshot::Image {
    fn from(old: Image) -> Self {
        let window = |(key, end)| snapshot::SavedWindow { key, end, id: None };
        let log =
            |(key, entries): (u64, Vec<Entry>)| (key, log_of(entries.into_iter().map(Into::into)));
        Self {
            windows: old.windows.into_iter().map(window).collect(),
            logs: old.logs.into_iter().map(log).collect(),
            standings: old
                .standings
                .into_iter()
                .map(|(key, it)| (key, it.into()))
                .collect(),
            visits: Vec::new(),
        }
    }
}

fn log_of(entries: impl Iterator<Item = log::Entry>) -> Log {
    let mut log = Log {
        entries: entries.collect(),
        ..Log::default()
    };
    log.entries.sort_by_key(|entry| entry.end);
    log.keep_until = log.entries.last().map_or(0, |entry| entry.end);
    log
}

impl From<Entry> for log::Entry {
    fn from(old: Entry) -> Self {
        // Entries with a sketch are one sender's, and count by their text.
        let group = if old.sketch.is_some() {
            old.mark
        } else {
            old.sender
        };
        let stamp = Stamp {
            mark: old.mark,
            id: old.id,
            group,
        };
        let likeness = |sketch| {
            Arc::new(Likeness {
                sketch: Some(sketch),
                ..Likeness::default()
            })
        };
        Self::new(0..old.end, stamp, old.sketch.map(likeness), None)
    }
}

impl From<Standing> for standing::Standing {
    fn from(old: Standing) -> Self {
        let strike = |end| log::Entry::new(0..end, Stamp::default(), None, None);
        let strikes = log_of(old.strike_ends.into_iter().map(strike));
        let ends = [old.muted_until, old.shadow_until, old.level_until];
        let who = |[namespace, room, nick]: [String; 3]| {
            Box::new(Who {
                namespace,
                space: String::new(),
                room,
                nick,
            })
        };
        Self {
            muted_until: old.muted_until,
            shadow_until: old.shadow_until,
            level: old.level,
            level_until: old.level_until,
            keep_until: ends.into_iter().fold(strikes.keep_until, u64::max),
            strikes,
            who: old.namespace_room_and_nick.map(who),
            ..Self::default()
        }
    }
}
