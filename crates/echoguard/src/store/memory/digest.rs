//! Keyed digests, which stand in for names and texts everywhere in the embedded store.

use std::hash::Hasher;

use siphasher::sip128::{Hasher128, SipHasher13};

use crate::plan::{Plan, Sender};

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

pub(super) struct Secret(SipHasher13);

impl Secret {
    pub fn random() -> Self {
        let mut key = [0; 16];
        getrandom::fill(&mut key).expect("the operating system has a source of randomness");
        Self::from_key(&key)
    }

    pub fn from_key(key: &[u8; 16]) -> Self {
        Self(SipHasher13::new_with_key(key))
    }

    pub fn key(&self) -> [u8; 16] {
        self.0.key()
    }

    #[inline(always)]
    pub fn subject(&self, plan: &Plan<'_>) -> Digest {
        let domain = if plan.is_attachment { Domain::Attachment } else { Domain::Text };
        self.digest(domain, &plan.sender, &plan.subject)
    }

    pub fn sender(&self, sender: &Sender<'_>) -> Digest {
        self.digest(Domain::Sender, sender, "")
    }

    pub fn crowd(&self, plan: &Plan<'_>) -> Digest {
        self.digest(Domain::Crowd, &Sender { nick: "", ..plan.sender }, plan.shared_text())
    }

    /// 0 stands for no id.
    pub fn id(&self, id: &str) -> u64 {
        let nobody = Sender { namespace: "", room: "", nick: "" };
        if id.is_empty() { 0 } else { self.digest(Domain::Id, &nobody, id).key.max(1) }
    }

    #[inline(always)]
    fn digest(&self, domain: Domain, sender: &Sender<'_>, text: &str) -> Digest {
        let Sender { namespace, room, nick } = sender;
        let mut hasher = self.0;
        // The lengths come first, so that fields cannot run together.
        let lengths = namespace.len() << 18 | room.len() << 9 | nick.len();
        hasher.write_u32((domain as u32) << 24 | lengths as u32);
        for field in [namespace, room, nick, &text] {
            if !field.is_empty() {
                hasher.write(field.as_bytes());
            }
        }
        let hash = hasher.finish128();
        Digest { shard: hash.h2 as usize % SHARDS, key: hash.h1 }
    }
}
