//! The names of the guard's keys. `docs/redis.md` has the layout.
//!
//! The recipe's key ends in 32 hex digits. Every other key ends in `:room:length:kind`, which
//! never does and can be read back from the right, so no two of them meet.

use md5::{Digest as _, Md5};

use crate::Error;
use crate::plan::Sender;

pub(super) type Digest = [u8; 16];

/// Hash tags are numbers, never users' text. Few enough that listing mutes can visit them all.
pub(super) const TAGS: u16 = 1024;

pub(super) fn md5(text: &str) -> Digest {
    Md5::digest(text).into()
}

pub(super) struct Keys {
    prefix: String,
    cluster: bool,
}

impl Keys {
    pub fn new(prefix: String, cluster: bool) -> Result<Self, Error> {
        if cluster && prefix.contains(['{', '}']) {
            return Err(Error::invalid(
                "key_prefix",
                "may not contain braces on a Cluster, where they pick the shard",
            ));
        }
        Ok(Self { prefix, cluster })
    }

    /// The hash tag of the room, or of the sender when there is none. Only a Cluster has tags.
    pub fn tag(&self, sender: &Sender<'_>) -> u16 {
        if !self.cluster {
            return 0;
        }
        let digest = md5(if sender.room.is_empty() {
            sender.nick
        } else {
            sender.room
        });
        u16::from_be_bytes([digest[0], digest[1]]) % TAGS
    }

    /// Every tag that a room's senders can have.
    pub fn tags(&self, room: &Sender<'_>) -> std::ops::Range<u16> {
        if self.cluster && room.room.is_empty() {
            0..TAGS
        } else {
            self.tag(room)..self.tag(room) + 1
        }
    }

    pub fn write(
        &self,
        out: &mut Vec<u8>,
        tag: u16,
        owner: &Sender<'_>,
        text: Option<&Digest>,
        kind: &str,
    ) {
        let mut number = itoa::Buffer::new();
        out.extend_from_slice(self.prefix.as_bytes());
        if self.cluster {
            extend(out, &["{", number.format(tag), "}"]);
        }
        out.extend_from_slice(owner.nick.as_bytes());
        if let Some(digest) = text {
            let hex = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
            out.extend_from_slice(
                digest
                    .map(|byte| [hex(byte >> 4), hex(byte & 15)])
                    .as_flattened(),
            );
        }
        if kind == "text" && owner.room.is_empty() && owner.namespace.is_empty() {
            return;
        }
        extend(
            out,
            &[
                ":",
                owner.room,
                ":",
                number.format(owner.room.len()),
                ":",
                kind,
            ],
        );
        if !owner.namespace.is_empty() {
            extend(out, &[".", owner.namespace, "."]);
        }
    }
}

fn extend(out: &mut Vec<u8>, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| out.extend_from_slice(part.as_bytes()));
}
