//! The embedded store: digests under a random key, in shards with a lock each.

mod apply;
mod cap;
mod digest;
mod ids;
mod janitor;
mod keys;
mod log;
mod moment;
mod overflow;
mod plain;
mod prefetch;
mod records;
mod shard;
mod snapshot;
mod snapshot_v1;
mod standing;
mod table;
mod visits;
mod windows;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use cap::Cap;
use digest::{Digest, SHARDS, Secret};
use moment::Moment;
pub(crate) use plain::Prepared;
use prefetch::Hint;
use shard::Shard;
use standing::Standing;

use super::Muted;
use crate::Error;
use crate::clock::{Clock, ManualClock};
use crate::plan::Owner;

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

const _: () = assert!(
    size_of::<Slot>() == 64,
    "a shard and its lock are one cache line"
);

pub(crate) struct MemoryStore {
    shards: Box<[Slot; SHARDS]>,
    hints: [Hint; SHARDS],
    secret: Secret,
    clock: Clock,
    cap: Cap,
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
            cap: Cap::new(settings.max_bytes),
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
        self.prefetch_lock(digest);
        self.hints[digest.shard].prefetch(digest.key);
    }

    #[inline]
    fn prefetch_lock(&self, digest: Digest) {
        prefetch::prefetch(std::ptr::from_ref(&self.shards[digest.shard]).addr());
    }

    /// Each shard in turn, locked, with its present time.
    fn each_shard(&self) -> impl Iterator<Item = (MutexGuard<'_, Shard>, u64)> {
        (0..SHARDS).map(|index| {
            let mut shard = self.lock(index);
            let now = shard.advance(self.now());
            (shard, now)
        })
    }

    /// Whether the sender is a regular of their space, as of a Unix time or else of so long ago.
    pub fn is_regular(&self, sender: Owner<'_>, sent_ms: Option<u64>, age_ms: u64) -> bool {
        let digest = self.secret.owner(&sender);
        let sent = sent_ms.map(|sent| self.clock.reading_at(sent));
        let moment = Moment::new(self.now(), sent, age_ms);
        let visits = self.lock(digest.shard).visits(digest.key, moment.now);
        visits.regular_in(moment.at) == Some(0)
    }

    /// Mutes a sender from now on, in place of any running mute.
    pub fn mute(&self, sender: &Owner<'_>, length_ms: u64) {
        let digest = self.secret.owner(sender);
        let mut shard = self.lock(digest.shard);
        let now = shard.advance(self.now());
        let standings = &mut shard.extras_mut().standings;
        standings.update(digest.key, now, |it| it.mute(sender, now, now + length_ms));
        self.cap.count(digest.shard, &shard);
        drop(shard);
        self.keep_under_cap();
    }

    /// Ends a sender's mute, and forgets their strikes and earlier mutes.
    pub fn unmute(&self, sender: &Owner<'_>) {
        let digest = self.secret.owner(sender);
        let mut shard = self.lock(digest.shard);
        let now = shard.advance(self.now());
        if shard.standing(digest.key, now).is_some() {
            let standings = &mut shard.extras_mut().standings;
            standings.update(digest.key, now, |it| *it = Standing::default());
            self.cap.count(digest.shard, &shard);
        }
    }

    /// Every running mute of a namespace.
    pub fn mutes(&self, namespace: &str) -> Vec<Muted> {
        let mut mutes = Vec::new();
        for (shard, now) in self.each_shard() {
            let Some(extras) = shard.extras() else {
                continue;
            };
            for (_, standing) in extras.standings.live(now) {
                let who = standing
                    .who
                    .as_ref()
                    .filter(|who| who.namespace == namespace);
                if let Some(who) = who.filter(|_| standing.muted_until > now) {
                    mutes.push(Muted {
                        nick: who.nick.clone(),
                        space: who.space.clone(),
                        room: who.room.clone(),
                        remaining: Duration::from_millis(standing.muted_until - now),
                    });
                }
            }
        }
        mutes.sort();
        mutes
    }

    pub fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        for (shard, now) in self.each_shard() {
            stats.windows += shard.count(now) as u64;
            stats.bytes += shard.bytes() as u64;
            stats.evicted += shard.extras().map_or(0, |extras| extras.evicted);
            stats.revision += u64::from(shard.table.writes);
        }
        stats
    }

    fn sweep(&self, headroom: usize) {
        for (index, (mut shard, now)) in self.each_shard().enumerate() {
            shard.sweep(now, headroom);
            self.cap.count(index, &shard);
        }
    }
}
