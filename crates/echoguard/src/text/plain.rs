//! A quick proof that a text is already in its `visible` form, as nearly all chat is.

use std::sync::LazyLock;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{
    DefaultIgnorableCodePoint, FullCompositionExclusion, GeneralCategory, GeneralCategoryGroup,
    WhiteSpace,
};
use icu_properties::{CodePointMapData, CodePointSetData};

use super::blocks;
use crate::words;

/// NFC might change it, or join it to the character before.
const COMPOSING: u8 = 1;
/// It is not drawn, or is a blank outside ASCII.
const UNDRAWN: u8 = 2;

/// Two bits for each code point of the two planes that hold nearly all text and every emoji.
static CLASSES: LazyLock<Box<[u8]>> = LazyLock::new(|| {
    let mut classes = vec![0; 0x2_0000 / 4].into_boxed_slice();
    let categories = CodePointMapData::<GeneralCategory>::new();
    let composing = (categories.iter_ranges_for_group(GeneralCategoryGroup::Mark))
        .chain(CodePointSetData::new::<FullCompositionExclusion>().iter_ranges())
        // Hangul jamo and Kirat Rai vowels join the letter before them without being marks.
        .chain([0x1160..=0x11ff, 0x16d67..=0x16d68]);
    let undrawn = (categories.iter_ranges_for_value(GeneralCategory::Control))
        .chain(CodePointSetData::new::<DefaultIgnorableCodePoint>().iter_ranges())
        .chain(CodePointSetData::new::<WhiteSpace>().iter_ranges())
        .chain([0x2800..=0x2800]);
    let composing = composing.flatten().map(|code| (code, COMPOSING));
    let undrawn = undrawn
        .flatten()
        .filter(|code| !matches!(code, 0x09..=0x0d | 0x20))
        .map(|code| (code, UNDRAWN));
    for (code, class) in composing.chain(undrawn) {
        if let Some(four) = classes.get_mut(code as usize / 4) {
            *four |= class << (code % 4 * 2);
        }
    }
    classes
});

/// Builds the table now, so that no check waits for it.
pub(crate) fn prepare() {
    LazyLock::force(&CLASSES);
}

#[inline(always)]
pub(super) fn is_plain(text: &str) -> bool {
    Scan::of(text).proves_plain(text)
}

#[inline(always)]
fn class_in(classes: &[u8], c: char) -> u8 {
    let four = classes.get(c as usize / 4);
    four.map_or(UNDRAWN, |four| four >> (c as u32 % 4 * 2) & 3)
}

/// Whether NFC leaves it alone, whatever stands before it.
pub(super) fn stands_alone(c: char) -> bool {
    class_in(&CLASSES, c) & COMPOSING == 0
}

/// Whether it is drawn, and is no mark or anything else that NFC might touch.
#[inline]
pub(super) fn is_settled(c: char) -> bool {
    class_in(&CLASSES, c) == 0
}

/// Whether only its ASCII blanks could keep it from being its own `visible` form.
pub(super) fn is_drawn_and_composed(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_control = |byte: u8| (byte < b'\t') | ((byte > b'\r') & (byte < b' ')) | (byte == 0x7f);
    if !blocks::any(bytes, |byte| is_control(byte) | (byte >= 0x80)) {
        return true;
    }
    !blocks::any(bytes, is_control) && has_settled_characters(text)
}

/// Whether its characters beyond ASCII are all drawn, and composed as NFC would have them.
fn has_settled_characters(text: &str) -> bool {
    let classes: &[u8] = &CLASSES;
    let mut found = 0;
    // The CPU cannot guess where ASCII ends, so a bit first marks each character beyond it.
    for (number, block) in text.as_bytes().chunks(64).enumerate() {
        let mut starts = character_starts(block);
        while starts != 0 {
            let place = number * 64 + starts.trailing_zeros() as usize;
            let c = text[place..].chars().next().unwrap_or_default();
            found |= class_in(classes, c);
            starts &= starts - 1;
        }
    }
    match found {
        0 => true,
        COMPOSING => ComposingNormalizerBorrowed::new_nfc().is_normalized(text),
        _ => false,
    }
}

/// A bit for each of up to 64 bytes: whether it starts a character beyond ASCII.
#[inline(always)]
fn character_starts(block: &[u8]) -> u64 {
    /// Multiplying by this gathers the top bits of a word's bytes in its last byte.
    const GATHER: u64 = 0x0002_0408_1020_4081;
    let (mut starts, mut place) = (0, 0);
    words::for_each(block, |word| {
        starts |= (word & word << 1 & TOPS).wrapping_mul(GATHER) >> 56 << place;
        place += 8;
    });
    starts
}

const ONES: u64 = u64::MAX / 255;
const TOPS: u64 = ONES << 7;

/// What the words of a text have shown so far. A non-zero field means that there are such bytes.
pub(crate) struct Scan {
    /// ASCII controls other than the line feed, or a space or line feed after a space.
    untidy: u64,
    /// The start of a character that is neither ASCII nor in U+4000 to U+9FFF. Those are Chinese
    /// characters, which no level changes.
    other: u64,
    /// Those among them that are not Latin or Cyrillic letters either, which `visible` keeps.
    unusual: u64,
    /// Those of the latest word.
    spaces: u64,
}

impl Scan {
    /// As if a space came first, so that a leading blank is untidy.
    pub const START: Self = Self {
        untidy: 0,
        other: 0,
        unusual: 0,
        spaces: TOPS,
    };

    #[inline(always)]
    pub(super) fn of(text: &str) -> Self {
        let mut scan = Self::START;
        words::for_each(text.as_bytes(), |word| scan.add(word));
        scan
    }

    /// Takes eight bytes at once; each test leaves its answer in the top bit of every byte.
    #[inline(always)]
    pub fn add(&mut self, word: u64) {
        let (ascii, low) = (!word & TOPS, word & !TOPS);
        let from = |least: u64| low + ONES * (0x80 - least);
        let controls = (!from(0x20) | from(0x7f)) & ascii;
        let spaces = from(0x20) & !from(0x21) & ascii;
        let after_space = spaces << 8 | self.spaces >> 56;
        self.untidy |= (spaces | controls) & after_space;
        if controls != 0 {
            let line_feeds = from(0x0a) & !from(0x0b);
            self.untidy |= controls & !line_feeds;
        }
        let starts_from = |first: u64, last: u64| from(first - 0x80) & !from(last + 1 - 0x80);
        let other = word & word << 1 & !starts_from(0xe4, 0xe9) & TOPS;
        self.other |= other;
        self.unusual |= other & !starts_from(0xc3, 0xcb) & !starts_from(0xd0, 0xd1);
        self.spaces = spaces;
    }

    pub(super) fn is_ascii_or_chinese(&self) -> bool {
        self.other == 0
    }

    /// Whether the text that was scanned is its own `visible` form.
    #[inline(always)]
    pub fn proves_plain(&self, text: &str) -> bool {
        let ends_in_blank = matches!(text.as_bytes(), [.., b' ' | b'\n']);
        self.untidy == 0 && !ends_in_blank && (self.unusual == 0 || has_settled_characters(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::visible::rewrite;

    #[test]
    fn no_plain_character_is_rewritten_or_joins_the_one_before_it() {
        let nfd = icu_normalizer::DecomposingNormalizerBorrowed::new_nfd();
        for c in ('\0'..='\u{2ffff}').chain('\u{e0000}'..='\u{e1fff}') {
            for alone in [format!("a{c}a"), format!("a{c}"), c.to_string()] {
                assert!(!is_plain(&alone) || rewrite(&alone) == alone, "{c:?}");
            }
            let parts = nfd.normalize(c.encode_utf8(&mut [0; 4])).into_owned();
            let joins_up = parts.chars().count() > 1 && rewrite(&parts) != parts;
            assert!(!joins_up || !is_plain(&parts), "the parts of {c:?}");
        }
    }

    #[test]
    fn untidy_bytes_are_found_at_every_position() {
        for length in 2..40 {
            assert!(is_plain(&"a".repeat(length)));
            for at in 1..length {
                let with = |piece| format!("{}{piece}{}", "a".repeat(at), "~".repeat(length - at));
                assert!(is_plain(&with(" ")) && is_plain(&with(" 青 é😀")));
                assert!(is_plain(&with("\n\n")));
                for piece in [
                    "  ", "   ", " \n", "\n  \n", "\r", "\x1f", "\x7f", "\0", "\t", "\u{a0}",
                    "\u{ad}",
                ] {
                    assert!(!is_plain(&with(piece)), "{piece:?} at {at} of {length}");
                }
            }
        }
    }
}
