//! Keyed digests, which stand in for names and texts everywhere in the embedded store.
//!
//! Snapshots hold them, so a change to what is hashed is a change of format.

use std::hash::Hasher;

use polymur_hash::PolymurHash;
use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher13};

use crate::plan::{Family, Owner};
use crate::{Place, words};

/// Enough that rebuilding one takes well under a millisecond at ten million windows.
pub(super) const SHARDS: usize = 1024;

/// From so many bytes, PolymurHash condenses a text for SipHash, in a third of the time. Two
/// texts of n bytes with one owner then collide with a proven chance of at most n in 2^60.
pub(super) const LONG_TEXT: usize = 96;

/// Hashed along with the rest, to keep kinds of digest apart. `repeat` has 0 and 1.
const OWNER: u8 = 2;
const TOPIC: Family = Family {
    number: 3,
    ..Family::TEXT
};
const ID: u8 = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub shard: usize,
    pub key: u64,
}

impl Digest {
    /// A family's key for this owner or topic. It stays in the same shard, which saves a lock.
    pub fn in_family(self, family: Family) -> Self {
        let key = self.key ^ u64::from_ne_bytes([family.number; 8]);
        Self { key, ..self }
    }

    /// The digest of a fingerprint that this owner has. It is a hash already, so it only needs
    /// stirring into the owner's secret bits, by steps that never make two values one.
    pub fn with_fingerprint(self, fingerprint: u64) -> Self {
        let stir = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let key = stir(stir(fingerprint ^ self.key) ^ self.key.rotate_left(32));
        Self {
            shard: (stir(key) >> 32) as usize % SHARDS,
            key: key ^ key >> 32,
        }
    }
}

pub(super) struct Secret {
    key: SavedSecret,
    siphash: SipHasher13,
    long_texts: Option<PolymurHash>,
}

/// A secret as a snapshot has it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct SavedSecret {
    pub siphash: [u8; 16],
    /// Without it, as in a store from a snapshot of format 1, SipHash reads long texts too.
    pub polymur: Option<[u8; 16]>,
}

impl Secret {
    pub fn random() -> Self {
        let mut keys = [[0; 16]; 2];
        getrandom::fill(keys.as_flattened_mut())
            .expect("the operating system has a source of randomness");
        Self::new(SavedSecret {
            siphash: keys[0],
            polymur: Some(keys[1]),
        })
    }

    pub fn new(key: SavedSecret) -> Self {
        let long_texts = key.polymur.map(u128::from_le_bytes).map(PolymurHash::new);
        Self {
            key,
            siphash: SipHasher13::new_with_key(&key.siphash),
            long_texts,
        }
    }

    pub fn key(&self) -> SavedSecret {
        self.key
    }

    pub fn owner(&self, owner: &Owner<'_>) -> Digest {
        self.digest(OWNER, owner, &[])
    }

    pub fn text(&self, family: Family, owner: &Owner<'_>, text: &str) -> Digest {
        match &self.long_texts {
            Some(polymur) if text.len() >= LONG_TEXT => {
                let condensed = polymur.hash(text).to_le_bytes();
                self.watched(family.number, owner, &condensed, text.len(), drop)
            }
            _ => self.digest(family.number, owner, text.as_bytes()),
        }
    }

    /// The same for a text that is not long, and `watch` sees each word of the text on the way.
    #[inline(always)]
    pub fn watched_text(&self, owner: &Owner<'_>, text: &str, watch: impl FnMut(u64)) -> Digest {
        self.watched(
            Family::TEXT.number,
            owner,
            text.as_bytes(),
            text.len(),
            watch,
        )
    }

    /// For a text that is not the subject. Every family's key for it comes from this one. That of
    /// family 3 is the plain digest, as in format 1, since `in_family` twice changes nothing.
    pub fn topic(&self, owner: &Owner<'_>, text: &str) -> Digest {
        self.text(TOPIC, owner, text).in_family(TOPIC)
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
        self.watched(number, owner, topic, topic.len(), drop)
    }

    #[inline(always)]
    fn watched(
        &self,
        number: u8,
        owner: &Owner<'_>,
        topic: &[u8],
        topic_length: usize,
        mut watch: impl FnMut(u64),
    ) -> Digest {
        let Owner {
            namespace,
            place: Place { space, room },
            nick,
        } = owner;
        let mut hasher = self.siphash;
        words::for_each(
            topic,
            #[inline(always)]
            |word| {
                hasher.write_u64(word);
                watch(word);
            },
        );
        words::for_each(nick.as_bytes(), |word| hasher.write_u64(word));
        words::for_each(room.as_bytes(), |word| hasher.write_u64(word));
        words::for_each(namespace.as_bytes(), |word| hasher.write_u64(word));
        if !space.is_empty() {
            words::for_each(space.as_bytes(), |word| hasher.write_u64(word));
            hasher.write_u64(space.len() as u64);
        }
        // The lengths keep fields from running together or into their padding. At under eight
        // bytes they share SipHash's closing round.
        hasher.write_u32((topic_length << 9 | nick.len()) as u32);
        hasher.write_u16((namespace.len() << 9 | room.len()) as u16);
        hasher.write_u8(number);
        let hash = hasher.finish128();
        Digest {
            shard: hash.h2 as usize % SHARDS,
            key: hash.h1,
        }
    }
}
