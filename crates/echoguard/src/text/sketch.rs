//! A fixed-size summary by which a store can tell that two texts are near, without holding them.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

const BINS: usize = 64;
/// Within this many characters a trigram counts each time it occurs. Otherwise a random tail would
/// outweigh a text that says one word again and again.
const OPENING: usize = 48;

/// One-permutation MinHash of a text's trigrams: each bin has a byte of the least hash that fell
/// into it, or 0. The share of equal bins estimates the share of common trigrams.
///
/// Sketches are stored, so a change to the hash is a change of format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sketch([[u8; BINS / 2]; 2]);

impl Sketch {
    /// The share of used bins, in percent, that must be equal in one sender's short texts. A
    /// different word swapped in each of two five-word sentences leaves about 30.
    pub const NEAR_PERCENT: u8 = 26;
    /// The same disguise changes less of a longer text, so the share required rises with the
    /// bins in use: to this many points below their number.
    pub const NEAR_SLACK: u32 = 14;

    pub fn new(folded: &str) -> Self {
        let mut least = [u32::MAX; BINS];
        let mut seen = [0u8; 1024];
        let mut trigram = 0u64;
        for (place, c) in folded.chars().enumerate() {
            trigram = (trigram << 21 | u64::from(c)) & (u64::MAX >> 1);
            let wide = u128::from(trigram ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
            let mut hash = wide as u64 ^ (wide >> 64) as u64;
            if place < OPENING {
                let times = &mut seen[(hash >> 32) as usize % seen.len()];
                hash = hash.wrapping_add((*times).into());
                *times += 1;
            }
            let hash = hash.wrapping_mul(0xd6e8_feb8_6659_fd93);
            let bin = &mut least[(hash >> 58) as usize];
            *bin = (*bin).min((hash >> 26) as u32);
        }
        let mut sketch = Self([[0; BINS / 2]; 2]);
        for (bin, hash) in sketch.0.as_flattened_mut().iter_mut().zip(least) {
            *bin = if hash == u32::MAX {
                0
            } else {
                (hash as u8).max(1)
            };
        }
        sketch
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }

    /// Whether at least this share of the used bins, in percent, is equal.
    pub fn is_near(&self, other: &Self, percent: u8) -> bool {
        let (mut used, mut equal) = (0u8, 0u8);
        for (&a, &b) in self.bytes().iter().zip(other.bytes()) {
            used += u8::from(a | b != 0);
            equal += u8::from((a == b) & (a != 0));
        }
        let (used, equal) = (u32::from(used), u32::from(equal));
        equal * 100 >= used * u32::from(percent).max(used.saturating_sub(Self::NEAR_SLACK))
    }
}

/// What a store keeps of a message to know its variations by.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Likeness {
    pub sketch: Option<Sketch>,
    /// Of parts that are the same or different as a whole, such as a link. One in common is enough.
    pub fingerprints: SmallVec<[u64; 2]>,
}

impl Likeness {
    pub fn is_like(&self, other: &Self, near_percent: u8) -> bool {
        let is_shared = |fingerprint| other.fingerprints.contains(fingerprint);
        let sketches = self.sketch.as_ref().zip(other.sketch.as_ref());
        self.fingerprints.iter().any(is_shared)
            || sketches.is_some_and(|(ours, theirs)| ours.is_near(theirs, near_percent))
    }
}
