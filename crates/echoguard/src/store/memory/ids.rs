//! The ids of a compact table's windows, for the messages that came with one.
//!
//! They lie one after another in the order of arrival, so adding one touches no distant memory.
//! Those of one bucket form a chain, which only a repeat has to follow.

use super::prefetch::{LINE, prefetch};

/// An item is the id's length less one, the table's seven bytes of its key, a link to the next
/// older item of its bucket, the window's length and the id. It starts at a multiple of `STEP`.
const KEY_AT: usize = 1;
const LINK_AT: usize = 8;
const WINDOW_AT: usize = 11;
const ID_AT: usize = 15;
const STEP: usize = 4;
/// Links reach no further.
const MAX_BYTES: usize = ((1 << 24) - 1) * STEP;
/// In place of the key of an item that no longer counts.
const FORGOTTEN: u64 = 0;

/// Where an item starts, in steps and counted from 1; 0 is none. A bucket has three spare bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Link([u8; 3]);

impl Link {
    #[inline]
    fn to(start: usize) -> Self {
        let [low, middle, high, ..] = (start / STEP + 1).to_le_bytes();
        Self([low, middle, high])
    }

    #[inline]
    fn start(self) -> Option<usize> {
        let [low, middle, high] = self.0;
        let steps = u32::from_le_bytes([low, middle, high, 0]).checked_sub(1)?;
        Some(steps as usize * STEP)
    }
}

/// What is kept of a message with an id.
#[derive(Clone, Copy)]
pub(super) struct Id<'a> {
    /// 1 to 256 bytes.
    pub bytes: &'a [u8],
    /// It tells when the message was sent, even after the policy has changed.
    pub window_ms: u32,
}

impl<'a> Id<'a> {
    #[inline]
    pub fn new(id: &'a str, window_ms: u64) -> Option<Self> {
        (!id.is_empty()).then_some(Self {
            bytes: id.as_bytes(),
            window_ms: window_ms as u32,
        })
    }

    pub fn as_str(self) -> &'a str {
        str::from_utf8(self.bytes).expect("it was made from a string")
    }
}

#[derive(Clone, Default)]
pub(super) struct Ids(Vec<u8>);

impl Ids {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        self.0.shrink_to(bytes);
    }

    /// Starts fetching the memory that the next id goes to.
    #[inline]
    pub fn prefetch(&self) {
        let end = self.0.as_ptr_range().end.addr();
        prefetch(end);
        prefetch(end + LINE);
    }

    /// The key's lowest byte is 0.
    #[inline]
    pub fn add(&mut self, chain: &mut Link, key: u64, id: Id<'_>) {
        let start = self.0.len();
        let head = key | (id.bytes.len() - 1) as u64;
        self.0.extend_from_slice(&head.to_le_bytes());
        self.0.extend_from_slice(&chain.0);
        self.0.extend_from_slice(&id.window_ms.to_le_bytes());
        self.0.extend_from_slice(id.bytes);
        self.0.resize(start + item_bytes(id), 0);
        *chain = Link::to(start);
    }

    pub fn get(&self, chain: Link, key: u64) -> Option<Id<'_>> {
        self.find(chain, key).map(|start| self.item(start).1)
    }

    pub fn forget(&mut self, chain: Link, key: u64) {
        if let Some(start) = self.find(chain, key) {
            self.0[start + KEY_AT..start + LINK_AT].fill(0);
        }
    }

    /// Each key with its id.
    pub fn all(&self) -> impl Iterator<Item = (u64, Id<'_>)> {
        let mut start = 0;
        let items = std::iter::from_fn(move || {
            let (key, id) = (start < self.0.len()).then(|| self.item(start))?;
            start += item_bytes(id);
            Some((key, id))
        });
        items.filter(|&(key, _)| key != FORGOTTEN)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_BYTES
    }

    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.capacity()
    }

    fn find(&self, mut chain: Link, key: u64) -> Option<usize> {
        loop {
            let start = chain.start()?;
            if self.item(start).0 == key {
                return Some(start);
            }
            chain = Link(self.array(start + LINK_AT));
        }
    }

    #[inline]
    fn item(&self, start: usize) -> (u64, Id<'_>) {
        let head = u64::from_le_bytes(self.array(start));
        let length = usize::from(head as u8) + 1;
        let id = Id {
            bytes: &self.0[start + ID_AT..][..length],
            window_ms: u32::from_le_bytes(self.array(start + WINDOW_AT)),
        };
        (head & !0xff, id)
    }

    #[inline]
    fn array<const N: usize>(&self, start: usize) -> [u8; N] {
        *self.0[start..].first_chunk().expect("an item is whole")
    }
}

#[inline]
fn item_bytes(id: Id<'_>) -> usize {
    (ID_AT + id.bytes.len()).next_multiple_of(STEP)
}
