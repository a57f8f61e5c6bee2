//! The names of the guard's keys. `docs/redis.md` has the layout.
//!
//! The recipe's key ends in 32 hex digits. Every other key ends in `:room:length:family`, which
//! never does and can be read back from the right, so no two of them meet.

use std::ops::Range;

use md5::{Digest as _, Md5};

use crate::plan::{Family, Owner};
use crate::{Error, Place};

/// Hash tags are numbers, never users' text. Few enough that listing mutes can visit them all.
const TAGS: u16 = 1024;

pub(super) fn md5(text: &str) -> [u8; 16] {
    Md5::digest(text).into()
}

/// One key, before it is spelt.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub owner: Owner<'a>,
    /// A digest or a fingerprint, or empty.
    pub topic: &'a [u8],
    pub family: &'a str,
    /// It is the overflow of the log that the rest names.
    pub is_overflow: bool,
}

impl<'a> Key<'a> {
    pub fn new(owner: Owner<'a>, family: &'a str) -> Self {
        Self {
            owner,
            topic: &[],
            family,
            is_overflow: false,
        }
    }

    /// The list of a namespace's mutes.
    pub fn mutes(namespace: &'a str) -> Self {
        Self::new(
            Owner {
                namespace,
                ..Owner::default()
            },
            "mutes",
        )
    }

    /// Where format 1 listed a room's mutes.
    pub fn mutes_of_format_1(owner: Owner<'a>) -> Self {
        Self::new(Owner { nick: "", ..owner }, "held")
    }
}

pub(super) struct Keys {
    prefix: String,
    is_sharded: bool,
}

impl Keys {
    pub fn new(prefix: String, is_sharded: bool) -> Result<Self, Error> {
        if is_sharded && prefix.contains(['{', '}']) {
            let problem = "may not contain braces on a sharded Redis, where they pick the shard";
            return Err(Error::invalid("key_prefix", problem));
        }
        Ok(Self { prefix, is_sharded })
    }

    /// The hash tag of the space, or else of the room, or else of the sender.
    pub fn tag(&self, owner: &Owner<'_>) -> u16 {
        if !self.is_sharded {
            return 0;
        }
        let names = [owner.place.space, owner.place.room, owner.nick];
        let digest = md5(names
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or_default());
        u16::from_be_bytes([digest[0], digest[1]]) % TAGS
    }

    /// Every tag that the senders of a place can have.
    pub fn tags(&self, place: Place<'_>) -> Range<u16> {
        if self.is_sharded && place == Place::default() {
            return 0..TAGS;
        }
        let tag = self.tag(&Owner {
            place,
            ..Owner::default()
        });
        tag..tag + 1
    }

    pub fn name(&self, tag: u16, key: Key<'_>) -> Vec<u8> {
        let mut name = Vec::new();
        self.write(&mut name, tag, key);
        name
    }

    pub fn write(&self, out: &mut Vec<u8>, tag: u16, key: Key<'_>) {
        let Owner {
            namespace,
            place,
            nick,
        } = key.owner;
        let mut number = itoa::Buffer::new();
        out.extend_from_slice(self.prefix.as_bytes());
        if self.is_sharded {
            extend(out, &["{", number.format(tag), "}"]);
        }
        out.extend_from_slice(nick.as_bytes());
        let hex = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
        out.extend(
            key.topic
                .iter()
                .flat_map(|byte| [hex(byte >> 4), hex(byte & 15)]),
        );
        let is_bare = place == Place::default() && namespace.is_empty() && !key.is_overflow;
        if is_bare && key.family == Family::TEXT.name {
            return;
        }
        extend(
            out,
            &[":", place.room, ":", number.format(place.room.len()), ":"],
        );
        if !place.space.is_empty() {
            extend(
                out,
                &[
                    place.space,
                    ":",
                    number.format(place.space.len()),
                    ":space-",
                ],
            );
        }
        out.extend_from_slice(key.family.as_bytes());
        if key.is_overflow {
            out.extend_from_slice(b"-overflow");
        }
        if !namespace.is_empty() {
            extend(out, &[".", namespace, "."]);
        }
    }
}

fn extend(out: &mut Vec<u8>, parts: &[&str]) {
    for part in parts {
        out.extend_from_slice(part.as_bytes());
    }
}
