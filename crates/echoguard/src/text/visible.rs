//! The `visible` level: text that looks identical compares equal.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{
    DefaultIgnorableCodePoint, EmojiModifier, ExtendedPictographic, GeneralCategory,
    GeneralCategoryGroup, IndicSyllabicCategory, JoiningType, Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};

use super::blanks;
use super::plain::{is_drawn_and_composed, is_plain, is_settled};

/// On longer text, a few passes that take sixteen bytes at once beat the one scan.
const SCANNED_BELOW: usize = 96;
const JOINER: char = '\u{200d}';
const NON_JOINER: char = '\u{200c}';
const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';

/// Drops what is not drawn, composes to NFC and tidies blanks. Plain text is returned as it is.
#[inline(always)]
pub fn visible(text: &str) -> Cow<'_, str> {
    let text = unpadded(text);
    if text.len() < SCANNED_BELOW && is_plain(text) {
        Cow::Borrowed(text)
    } else {
        tidy_or_rewrite(text)
    }
}

/// Without what chat clients and keyboards add at the end, which `visible` would drop too.
#[inline(always)]
pub(crate) fn unpadded(text: &str) -> &str {
    const PADDING: [char; 4] = [' ', '\u{34f}', '\u{fe0f}', '\u{e0000}'];
    // These are the last bytes of those characters. With `|`, there is only one branch to guess.
    let may_be_padded = match *text.as_bytes() {
        [.., before, last] => {
            let ends_with = |pair| [before, last] == pair;
            (last == b' ')
                | ends_with([0xcd, 0x8f])
                | ends_with([0xb8, 0x8f])
                | ends_with([0x80; 2])
        }
        _ => false,
    };
    if may_be_padded {
        text.trim_end_matches(PADDING)
    } else {
        text
    }
}

/// Most text that is not plain only has untidy blanks.
#[inline(never)]
fn tidy_or_rewrite(text: &str) -> Cow<'_, str> {
    if is_drawn_and_composed(text) {
        blanks::tidy(text)
    } else {
        Cow::Owned(rewrite(text))
    }
}

pub(super) fn rewrite(text: &str) -> String {
    let drawn = drop_undrawn(text);
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(&drawn);
    match blanks::tidy(&composed) {
        Cow::Borrowed(tidy) if tidy == drawn => drawn,
        tidy => tidy.into_owned(),
    }
}

/// It also makes every blank an ASCII one.
fn drop_undrawn(text: &str) -> String {
    let ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let mut drawn = String::with_capacity(text.len());
    // The last character that is not a mark: NFC reorders marks, so none of them may decide.
    let (mut joiner, mut base) = (None, ' ');
    let mut rest = text.chars();
    while let Some(c) = rest.next() {
        if joiner.is_none() && is_settled(c) && c != BLACK_FLAG {
            drawn.push(c);
            base = c;
            continue;
        }
        if c == JOINER || c == NON_JOINER {
            joiner = joiner.or(Some(c));
            continue;
        }
        if (c.is_control() && !c.is_whitespace()) || (!c.is_ascii() && ignorable.contains(c)) {
            continue;
        }
        drawn.extend(joiner.take().filter(|&joiner| joins(base, joiner, c)));
        drawn.push(blanks::to_ascii(c));
        base = if is_in(GeneralCategoryGroup::Mark, c) {
            base
        } else {
            c
        };
        if c == BLACK_FLAG {
            // The loop meets these tags again, and drops them like any others.
            drawn.push_str(flag_tags(rest.as_str()));
        }
    }
    drawn
}

/// Whether a joiner or non-joiner between two characters changes how they are drawn.
fn joins(before: char, joiner: char, after: char) -> bool {
    let pictograph = CodePointSetData::new::<ExtendedPictographic>();
    let skin_tone = CodePointSetData::new::<EmojiModifier>();
    let emoji =
        (pictograph.contains(before) || skin_tone.contains(before)) && pictograph.contains(after);
    (emoji && joiner == JOINER)
        || (is_shaped(before) && (is_shaped(after) || is_in(GeneralCategoryGroup::Mark, after)))
}

fn is_in(group: GeneralCategoryGroup, c: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}

/// A letter of a script whose shapes depend on their neighbours.
fn is_shaped(c: char) -> bool {
    is_in(GeneralCategoryGroup::Letter, c)
        && (CodePointMapData::<Script>::new().get(c) == Script::Arabic
            || CodePointMapData::<JoiningType>::new().get(c) == JoiningType::DualJoining
            || CodePointMapData::<IndicSyllabicCategory>::new().get(c)
                != IndicSyllabicCategory::Other)
}

/// The tags at the start of `rest`, if they spell a region such as `gbsct` and are closed.
fn flag_tags(rest: &str) -> &str {
    const TAG_BYTES: usize = CANCEL_TAG.len_utf8();
    let is_code = |c: &char| matches!(c, '\u{e0030}'..='\u{e0039}' | '\u{e0061}'..='\u{e007a}');
    let letters = rest.chars().take(7).take_while(is_code).count();
    let closed = letters >= 3 && rest[letters * TAG_BYTES..].starts_with(CANCEL_TAG);
    if closed {
        &rest[..(letters + 1) * TAG_BYTES]
    } else {
        ""
    }
}
