//! The keys of one plan, and the locks of their shards.

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::MemoryStore;
use super::digest::{Digest, Secret};
use super::log::Stamp;
use super::shard::Shard;
use crate::plan::{Group, Plan, Reach, Topic};
use crate::text::fingerprint;

/// As many claims, and shards, as most plans have at most.
const USUAL: usize = 16;

#[derive(Default)]
pub(super) struct Keys {
    /// For each claim, its key and the message as its log knows it.
    pub claims: SmallVec<[(Digest, Stamp); USUAL]>,
    pub id: u64,
    /// The key of the sender's standing and visits, if the plan needs either.
    pub sender: Option<Digest>,
}

impl Keys {
    pub fn find(&mut self, store: &MemoryStore, plan: &Plan<'_>) {
        let secret = &store.secret;
        let subject = secret.text(plan.subject_family, &plan.owner, plan.subject);
        store.prefetch(subject);
        let mut digests = Digests::new(secret, plan);
        self.id = secret.id(plan.id, plan.room_of_id());
        for claim in &plan.claims {
            let family = claim.family;
            let key = match claim.topic {
                Topic::Subject => subject,
                Topic::Anything => digests.owner(family.reach).in_family(family),
                Topic::Text(text) => digests.topic(family.reach, text).in_family(family),
                Topic::Fingerprint(fingerprint) => {
                    let owner = digests.owner(family.reach);
                    owner.with_fingerprint(fingerprint).in_family(family)
                }
            };
            store.prefetch_lock(key);
            let group = match claim.group {
                Group::Subject => subject.key,
                Group::Text(text) => fingerprint("text", text),
                Group::Room => fingerprint("room", plan.owner.place.room),
                Group::Sender => digests.owner(Reach::SenderInSpace).key,
            };
            let stamp = Stamp {
                mark: subject.key,
                id: self.id,
                group,
            };
            self.claims.push((key, stamp));
        }
        if plan.muting.is_some() || plan.learns_regulars {
            self.sender = Some(digests.owner(Reach::SenderInSpace));
        }
    }
}

/// Works out once what several claims ask for.
struct Digests<'a> {
    secret: &'a Secret,
    plan: &'a Plan<'a>,
    sender_in_room: Option<Digest>,
    sender_in_space: Option<Digest>,
    space: Option<Digest>,
    last_topic: Option<(Reach, &'a str, Digest)>,
}

impl<'a> Digests<'a> {
    fn new(secret: &'a Secret, plan: &'a Plan<'a>) -> Self {
        Self {
            secret,
            plan,
            sender_in_room: None,
            sender_in_space: None,
            space: None,
            last_topic: None,
        }
    }

    #[inline]
    fn owner(&mut self, reach: Reach) -> Digest {
        let owner = self.plan.owner;
        let known = match reach {
            Reach::SenderInRoom => &mut self.sender_in_room,
            // A room without a space is its own.
            Reach::SenderInSpace if owner.place.space.is_empty() => &mut self.sender_in_room,
            Reach::SenderInSpace => &mut self.sender_in_space,
            Reach::Space => &mut self.space,
        };
        *known.get_or_insert_with(|| self.secret.owner(&owner.within(reach)))
    }

    fn topic(&mut self, reach: Reach, text: &'a str) -> Digest {
        if let Some((last_reach, last_text, digest)) = self.last_topic
            && (last_reach, last_text) == (reach, text)
        {
            return digest;
        }
        let digest = self.secret.topic(&self.plan.owner.within(reach), text);
        self.last_topic = Some((reach, text, digest));
        digest
    }
}

/// The shards of one plan, all held.
#[derive(Default)]
pub(super) struct Locked<'s> {
    pub shards: SmallVec<[(usize, MutexGuard<'s, Shard>); USUAL]>,
}

impl<'s> Locked<'s> {
    /// Returns one time for them all.
    pub fn lock(&mut self, store: &'s MemoryStore, keys: &Keys) -> u64 {
        let least_from = |first: usize| {
            let all = keys.claims.iter().map(|(key, _)| key).chain(&keys.sender);
            all.map(|key| key.shard)
                .filter(|&index| index >= first)
                .min()
        };
        let mut now = store.now();
        // Always in rising order, so that two plans cannot wait for each other.
        let mut first = 0;
        while let Some(index) = least_from(first) {
            let mut shard = store.lock(index);
            now = shard.advance(now);
            self.shards.push((index, shard));
            first = index + 1;
        }
        for (_, shard) in &mut self.shards {
            shard.advance(now);
        }
        now
    }

    #[inline]
    pub fn shard(&mut self, key: Digest) -> &mut Shard {
        let mut shards = self.shards.iter_mut();
        let found = shards.find(|(index, _)| *index == key.shard);
        &mut found.expect("each of the plan's shards is locked").1
    }
}
