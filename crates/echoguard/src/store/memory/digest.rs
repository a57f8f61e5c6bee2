//! Keyed digests, which stand in for names and texts everywhere in the embedded store.
//!
//! Snapshots hold them, so a change to what is hashed is a change of format.

use std::hash::Hasher;

use siphasher::sip128::{Hasher128, SipHasher13};

use crate::plan::{Plan, Sender};
use crate::words;

/// Enough that rebuilding one takes well under a millisecond at ten million windows.
pub(super) const SHARDS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub shard: usize,
    pub key: u64,
}

#[derive(Clone, Copy)]
enum Domain {
    Text,
    Attachment,
    Sender,
    Crowd,
    Id,
}

pub(super) struct Secret([u8; 16]);

impl Secret {
    pub fn random() -> Self {
        let mut key = [0; 16];
        getrandom::fill(&mut key).expect("the operating system has a source of randomness");
        Self::from_key(&key)
    }

    pub fn from_key(key: &[u8; 16]) -> Self {
        Self(*key)
    }

    pub fn key(&self) -> [u8; 16] {
        self.0
    }

    /// `watch` sees each word of the text on the way.
    #[inline(always)]
    pub fn text(&self, sender: &Sender<'_>, text: &str, watch: impl FnMut(u64)) -> Digest {
        self.watched(Domain::Text, sender, text, watch)
    }

    pub fn subject(&self, plan: &Plan<'_>) -> Digest {
        let domain = if plan.is_attachment {
            Domain::Attachment
        } else {
            Domain::Text
        };
        self.digest(domain, &plan.sender, &plan.subject)
    }

    pub fn sender(&self, sender: &Sender<'_>) -> Digest {
        self.digest(Domain::Sender, sender, "")
    }

    pub fn crowd(&self, plan: &Plan<'_>) -> Digest {
        self.digest(
            Domain::Crowd,
            &Sender {
                nick: "",
                ..plan.sender
            },
            plan.shared_text(),
        )
    }

    /// 0 stands for no id.
    pub fn id(&self, id: &str) -> u64 {
        let nobody = Sender {
            namespace: "",
            room: "",
            nick: "",
        };
        if id.is_empty() {
            0
        } else {
            self.digest(Domain::Id, &nobody, id).key.max(1)
        }
    }

    fn digest(&self, domain: Domain, sender: &Sender<'_>, text: &str) -> Digest {
        self.watched(domain, sender, text, drop)
    }

    #[inline(always)]
    fn watched(
        &self,
        domain: Domain,
        sender: &Sender<'_>,
        text: &str,
        mut watch: impl FnMut(u64),
    ) -> Digest {
        let Sender {
            namespace,
            room,
            nick,
        } = sender;
        let mut hasher = SipHasher13::new_with_key(&self.0);
        words::for_each(text.as_bytes(), |word| {
            hasher.write_u64(word);
            watch(word);
        });
        words::for_each(nick.as_bytes(), |word| hasher.write_u64(word));
        words::for_each(room.as_bytes(), |word| hasher.write_u64(word));
        words::for_each(namespace.as_bytes(), |word| hasher.write_u64(word));
        // The lengths keep fields from running together or into their padding. At under eight
        // bytes they share SipHash's closing round.
        hasher.write_u32((text.len() << 9 | nick.len()) as u32);
        hasher.write_u16((namespace.len() << 9 | room.len()) as u16);
        hasher.write_u8(domain as u8);
        let hash = hasher.finish128();
        Digest {
            shard: hash.h2 as usize % SHARDS,
            key: hash.h1,
        }
    }
}
