//! The embedded store: digests under a random key, in shards with a lock each.

mod apply;
mod digest;
mod janitor;
mod log;
mod prefetch;
mod records;
mod shard;
mod snapshot;
mod standing;
mod table;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub(crate) use apply::Prepared;
use digest::{Digest, SHARDS, Secret};
use prefetch::Hint;
use shard::Shard;
use standing::Standing;

use super::Muted;
use crate::Error;
use crate::clock::{Clock, ManualClock};
use crate::plan::Sender;

/// How much the embedded store holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Open windows, under all rules.
    pub windows: u64,
    /// The memory that counts towards the cap.
    pub bytes: u64,
    /// Keys dropped before their end to stay under the cap.
    pub evicted: u64,
    /// A number that changes whenever the state does: when to take a new snapshot.
    pub revision: u64,
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub clock: Option<ManualClock>,
    pub max_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        // At most 43 million windows, which keeps a digest collision under 1 in 10^12 checks.
        Self {
            clock: None,
            max_bytes: 512 << 20,
        }
    }
}

#[derive(Default)]
#[repr(align(64))]
struct Slot(Mutex<Shard>);

pub(crate) struct MemoryStore {
    shards: Box<[Slot; SHARDS]>,
    hints: [Hint; SHARDS],
    secret: Secret,
    clock: Clock,
    /// Each shard's share of the cap. Keyed digests load the shards evenly.
    budget: usize,
}

impl MemoryStore {
    pub fn new(settings: Settings) -> Result<Arc<Self>, Error> {
        Self::empty(settings, Secret::random()).map(Self::start)
    }

    fn empty(settings: Settings, secret: Secret) -> Result<Self, Error> {
        if settings.max_bytes < 1_000_000 {
            return Err(Error::invalid("max_memory", "must be at least 1 MB"));
        }
        let shards: Box<[Slot]> = (0..SHARDS).map(|_| Slot::default()).collect();
        Ok(Self {
            shards: shards
                .try_into()
                .unwrap_or_else(|_| unreachable!("there are SHARDS of them")),
            hints: std::array::from_fn(|_| Hint::default()),
            secret,
            clock: Clock::new(settings.clock),
            budget: settings.max_bytes / SHARDS,
        })
    }

    fn start(self) -> Arc<Self> {
        let store = Arc::new(self);
        janitor::watch(&store);
        store
    }

    #[inline]
    pub fn now(&self) -> u64 {
        self.clock.now()
    }

    #[inline]
    fn lock(&self, shard: usize) -> MutexGuard<'_, Shard> {
        self.shards[shard].0.lock()
    }

    /// Starts fetching a key's lock and its bucket.
    #[inline]
    fn prefetch(&self, digest: Digest) {
        prefetch::prefetch(std::ptr::from_ref(&self.shards[digest.shard]).addr());
        self.hints[digest.shard].prefetch(digest.key);
    }

    /// Each shard in turn, locked, with its present time.
    fn each_shard(&self) -> impl Iterator<Item = (MutexGuard<'_, Shard>, u64)> {
        (0..SHARDS).map(|index| {
            let mut shard = self.lock(index);
            let now = shard.advance(self.now());
            (shard, now)
        })
    }

    /// Holds a sender for a time, or with 0 clears all that is held against them.
    pub fn hold(&self, sender: &Sender<'_>, length_ms: u64) {
        let digest = self.secret.sender(sender);
        let mut shard = self.lock(digest.shard);
        if length_ms == 0 && shard.standing(digest.key).is_none() {
            return;
        }
        let now = shard.advance(self.now());
        shard.update_standing(digest.key, now, self.budget, |standing| match length_ms {
            0 => *standing = Standing::default(),
            _ => standing.hold_until(now + length_ms, sender),
        });
    }

    pub fn held(&self, namespace: &str, room: &str) -> Vec<Muted> {
        let mut held = Vec::new();
        for (shard, now) in self.each_shard() {
            let standings = shard
                .extras()
                .into_iter()
                .flat_map(|extras| extras.standings.open(now));
            held.extend(
                standings
                    .filter(|(_, standing)| standing.held_until > now)
                    .filter_map(|(_, standing)| {
                        let remaining = Duration::from_millis(standing.held_until - now);
                        Some(Muted {
                            nick: standing.nick_in(namespace, room)?.to_owned(),
                            remaining,
                        })
                    }),
            );
        }
        held.sort();
        held
    }

    pub fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        for (shard, now) in self.each_shard() {
            stats.windows += shard.count(now) as u64;
            stats.bytes += shard.bytes() as u64;
            stats.evicted += shard.extras().map_or(0, |extras| extras.evicted);
            stats.revision += u64::from(shard.writes);
        }
        stats
    }

    fn sweep(&self) {
        self.each_shard()
            .for_each(|(mut shard, now)| shard.sweep(now));
    }
}
