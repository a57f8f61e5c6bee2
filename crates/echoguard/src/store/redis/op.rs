//! One command for the script: its keys and its four arguments, in one buffer.

use smallvec::SmallVec;

use super::keys::{Key, Keys};

/// The tag, the token, the settings and the details.
const ARGUMENTS: usize = 4;
const TIME_BYTES: usize = 6;
pub(super) const PLAIN: &str = "plain";

#[derive(Clone)]
pub(crate) struct Op {
    pub(super) hash_tag: u16,
    bytes: Vec<u8>,
    /// Where each key, and then each argument, ends.
    ends: SmallVec<[u32; 6]>,
}

impl Op {
    pub(super) fn new(hash_tag: u16, capacity: usize) -> Self {
        Self {
            hash_tag,
            bytes: Vec::with_capacity(capacity),
            ends: SmallVec::new(),
        }
    }

    pub(super) fn key_count(&self) -> usize {
        self.ends.len() - ARGUMENTS
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.key_count()).map(|index| self.part(index))
    }

    pub(super) fn arguments(&self) -> [&[u8]; ARGUMENTS] {
        std::array::from_fn(|index| self.part(self.key_count() + index))
    }

    /// The key, the token and the window of a check under the plain rule.
    pub(super) fn as_plain(&self) -> Option<[&[u8]; 3]> {
        let [tag, token, window, _] = self.arguments();
        (tag == PLAIN.as_bytes()).then(|| [self.part(0), token, window])
    }

    /// Says how long ago the command should have been run. The age follows the count of keys.
    pub(super) fn set_age(&mut self, age_ms: u64) {
        let details = self.ends[self.ends.len() - 2] as usize;
        self.bytes[details + 1..][..TIME_BYTES].copy_from_slice(&time_bytes(age_ms));
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes.capacity()
    }

    fn part(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[index] as usize]
    }

    pub(super) fn add_key(&mut self, keys: &Keys, key: Key<'_>) {
        keys.write(&mut self.bytes, self.hash_tag, key);
        self.end_part();
    }

    /// Follows the keys. The settings are next.
    pub(super) fn add_tag_and_token(&mut self, tag: &str, token: u64) {
        self.put(tag.as_bytes());
        self.end_part();
        self.put(itoa::Buffer::new().format(token).as_bytes());
        self.end_part();
    }

    /// Ends the settings, and starts the details with the count of keys.
    pub(super) fn begin_details(&mut self) {
        self.end_part();
        let keys = self.ends.len() - (ARGUMENTS - 1);
        self.put(&[keys as u8]);
    }

    pub(super) fn finish(mut self) -> Self {
        self.end_part();
        self
    }

    pub(super) fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn put_number(&mut self, number: u16) {
        self.put(&number.to_be_bytes());
    }

    pub(super) fn put_time(&mut self, millis: u64) {
        self.put(&time_bytes(millis));
    }

    /// Names, each after its length, as one field that [`names_in`] reads back.
    pub(super) fn put_names(&mut self, names: &[&str]) {
        let length: usize = names.iter().map(|name| 2 + name.len()).sum();
        self.put_number(length as u16);
        for name in names {
            self.put_number(name.len() as u16);
            self.put(name.as_bytes());
        }
    }

    fn end_part(&mut self) {
        self.ends.push(self.bytes.len() as u32);
    }
}

/// 48 bits, which Lua's numbers hold exactly.
fn time_bytes(millis: u64) -> [u8; TIME_BYTES] {
    let [_, _, bytes @ ..] = millis.min((1 << 48) - 1).to_be_bytes();
    bytes
}

pub(super) fn names_in(mut field: &[u8]) -> Option<[String; 3]> {
    let mut next = || {
        let (length, rest) = field.split_first_chunk()?;
        let (name, rest) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
        field = rest;
        Some(String::from_utf8_lossy(name).into_owned())
    };
    Some([next()?, next()?, next()?])
}
