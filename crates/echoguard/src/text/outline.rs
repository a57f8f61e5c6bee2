//! What stays the same when a flooder varies a text. All of it is stored, so a change to how it
//! is hashed is a change of format.

use std::borrow::Cow;

use arrayvec::ArrayVec;

use super::fold::Folded;
use super::{Likeness, Sketch, fingerprint};

/// Two texts that share so many letters at one end are one text, however long the rest is.
const END_LETTERS: usize = 40;
/// The fewest letters that make the words around a link a line of their own.
const AROUND_LINKS: usize = 16;
/// With so many letters, a text is known by them and not by the symbols around them.
const UNDECORATED: usize = 20;
pub(super) const ANCHORS: usize = 3;
/// About two words, in any script.
const ANCHOR_BYTES: usize = 12;

pub(crate) struct Outline {
    pub sketch: Sketch,
    /// Fingerprints, each only of a part that is long enough to mean something.
    pub opening: Option<u64>,
    closing: Option<u64>,
    around_links: Option<u64>,
}

impl Outline {
    /// `letters` are folded, and `around_links` is the visible text without its links.
    pub(super) fn new(letters: &str, around_links: &str) -> Self {
        let letters = undecorated(letters);
        let (opening, closing) = ends(&letters).unzip();
        Self {
            sketch: Sketch::new(&letters),
            opening: opening
                .filter(is_prose)
                .map(|text| fingerprint("opening", text)),
            closing: closing
                .filter(is_prose)
                .map(|text| fingerprint("closing", text)),
            around_links: fingerprint_around_links(around_links),
        }
    }

    pub fn likeness(&self) -> Likeness {
        let parts = [self.opening, self.closing, self.around_links];
        Likeness {
            sketch: Some(self.sketch.clone()),
            fingerprints: parts.into_iter().flatten().collect(),
        }
    }
}

/// The opening and the closing of a text that is longer than they are.
fn ends(letters: &str) -> Option<(&str, &str)> {
    if letters.len() <= END_LETTERS {
        return None;
    }
    let opening_end = place_of_cut(letters.bytes())?;
    let closing_start = letters.len() - 1 - place_of_cut(letters.bytes().rev())?;
    Some((&letters[..opening_end], &letters[closing_start..]))
}

/// The place, among these bytes, of the first byte of the character after `END_LETTERS` others.
fn place_of_cut(mut bytes: impl Iterator<Item = u8>) -> Option<usize> {
    let mut characters = 0;
    bytes.position(|byte| {
        let starts_character = !matches!(byte, 0x80..=0xbf);
        characters += usize::from(starts_character);
        characters > END_LETTERS
    })
}

fn fingerprint_around_links(visible: &str) -> Option<u64> {
    if visible.len() < AROUND_LINKS {
        return None;
    }
    let letters = Folded::letters(visible).text;
    (letters.len() >= AROUND_LINKS).then(|| fingerprint("around links", &letters))
}

/// Lines of code and of logs often share a long end, but it is full of digits and punctuation.
fn is_prose(part: &&str) -> bool {
    let others = part
        .bytes()
        .filter(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
    others.count() * 8 <= END_LETTERS
}

/// Without banners of blocks, stars and emoji, unless they are most of what there is to compare.
fn undecorated(letters: &str) -> Cow<'_, str> {
    let is_decoration = |c: char| matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}');
    let may_have_some = memchr::memchr2(0xe2, 0xf0, letters.as_bytes()).is_some();
    if !may_have_some || !letters.contains(is_decoration) {
        return letters.into();
    }
    let kept = letters.replace(is_decoration, "");
    if kept.chars().count() >= UNDECORATED {
        kept.into()
    } else {
        letters.into()
    }
}

/// The least few hashes of a text's short runs of letters. Which runs those are does not depend
/// on where they stand, so variations on a text nearly always have one in common.
pub(super) fn anchors(letters: &str) -> ArrayVec<u64, ANCHORS> {
    let mut least = [u64::MAX; ANCHORS];
    for run in undecorated(letters).as_bytes().windows(ANCHOR_BYTES) {
        let hash = hash_run(run);
        if hash < least[ANCHORS - 1] && !least.contains(&hash) {
            least[ANCHORS - 1] = hash;
            least.sort_unstable();
        }
    }
    least.into_iter().filter(|&hash| hash != u64::MAX).collect()
}

fn hash_run(run: &[u8]) -> u64 {
    let word = |bytes: Option<&[u8; 8]>| u64::from_le_bytes(*bytes.expect("a run is longer"));
    let first = word(run.first_chunk()) ^ 0x243f_6a88_85a3_08d3;
    let last = word(run.last_chunk()) ^ 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(first) * u128::from(last);
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
}
