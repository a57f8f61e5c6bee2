//! Keyed digests, which stand in for names and texts everywhere in the embedded store.
//!
//! Snapshots hold them, so a change to what is hashed is a change of format.

use std::hash::Hasher;

use siphasher::sip128::{Hasher128, SipHasher13};

use crate::plan::{Family, Owner};
use crate::{Place, words};

/// Enough that rebuilding one takes well under a millisecond at ten million windows.
pub(super) const SHARDS: usize = 1024;

/// Numbers that no family with a topic may have.
const OWNER: u8 = 2;
const ID: u8 = 4;
/// Added to a number, it keeps a fingerprint apart from a text with the same bytes.
const FINGERPRINT: u8 = 128;

#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub shard: usize,
    pub key: u64,
}

impl Digest {
    /// The key of a family with no topic, from its owner's. They share a shard, and so a lock.
    pub fn in_family(self, family: Family) -> Self {
        let key = self.key ^ u64::from_ne_bytes([family.number; 8]);
        Self { key, ..self }
    }
}

pub(super) struct Secret(pub [u8; 16]);

impl Secret {
    pub fn random() -> Self {
        let mut key = [0; 16];
        getrandom::fill(&mut key).expect("the operating system has a source of randomness");
        Self(key)
    }

    pub fn owner(&self, owner: &Owner<'_>) -> Digest {
        self.digest(OWNER, owner, &[])
    }

    pub fn text(&self, family: Family, owner: &Owner<'_>, text: &str) -> Digest {
        self.digest(family.number, owner, text.as_bytes())
    }

    /// The same, and `watch` sees each word of the text on the way.
    #[inline(always)]
    pub fn watched_text(&self, owner: &Owner<'_>, text: &str, watch: impl FnMut(u64)) -> Digest {
        self.watched(Family::TEXT.number, owner, text.as_bytes(), watch)
    }

    pub fn fingerprint(&self, family: Family, owner: &Owner<'_>, fingerprint: u64) -> Digest {
        self.digest(
            family.number ^ FINGERPRINT,
            owner,
            &fingerprint.to_le_bytes(),
        )
    }

    /// 0 stands for no id.
    pub fn id(&self, id: &str, room: &str) -> u64 {
        if id.is_empty() {
            return 0;
        }
        let owner = Owner {
            place: room.into(),
            ..Owner::default()
        };
        self.digest(ID, &owner, id.as_bytes()).key.max(1)
    }

    fn digest(&self, number: u8, owner: &Owner<'_>, topic: &[u8]) -> Digest {
        self.watched(number, owner, topic, drop)
    }

    #[inline(always)]
    fn watched(
        &self,
        number: u8,
        owner: &Owner<'_>,
        topic: &[u8],
        mut watch: impl FnMut(u64),
    ) -> Digest {
        let Owner {
            namespace,
            place: Place { space, room },
            nick,
        } = owner;
        let mut hasher = SipHasher13::new_with_key(&self.0);
        words::for_each(topic, |word| {
            hasher.write_u64(word);
            watch(word);
        });
        words::for_each(nick.as_bytes(), |word| hasher.write_u64(word));
        words::for_each(room.as_bytes(), |word| hasher.write_u64(word));
        words::for_each(namespace.as_bytes(), |word| hasher.write_u64(word));
        if !space.is_empty() {
            words::for_each(space.as_bytes(), |word| hasher.write_u64(word));
            hasher.write_u64(space.len() as u64);
        }
        // The lengths keep fields from running together or into their padding. At under eight
        // bytes they share SipHash's closing round.
        hasher.write_u32((topic.len() << 9 | nick.len()) as u32);
        hasher.write_u16((namespace.len() << 9 | room.len()) as u16);
        hasher.write_u8(number);
        let hash = hasher.finish128();
        Digest {
            shard: hash.h2 as usize % SHARDS,
            key: hash.h1,
        }
    }
}
