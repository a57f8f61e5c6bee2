//! The `visible` level: text that looks identical compares equal.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::props::{
    DefaultIgnorableCodePoint, EmojiModifier, ExtendedPictographic, GeneralCategory,
    GeneralCategoryGroup, IndicSyllabicCategory, JoiningType, Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};

use super::plain::is_plain;

const JOINER: char = '\u{200d}';
const NON_JOINER: char = '\u{200c}';
const BLACK_FLAG: char = '\u{1f3f4}';
const CANCEL_TAG: char = '\u{e007f}';

/// Drops what is not drawn, composes to NFC and tidies blanks. Plain text is returned as it is.
#[inline(always)]
pub fn visible(text: &str) -> Cow<'_, str> {
    if is_plain(text) {
        Cow::Borrowed(text)
    } else {
        unpad_or_rewrite(text)
    }
}

/// Most text that is not plain only has a chat client's padding at its end.
#[inline(never)]
fn unpad_or_rewrite(text: &str) -> Cow<'_, str> {
    let unpadded = text.trim_end_matches([' ', '\u{34f}', '\u{fe0f}', '\u{e0000}']);
    if unpadded.len() < text.len() && is_plain(unpadded) {
        Cow::Borrowed(unpadded)
    } else {
        Cow::Owned(rewrite(text))
    }
}

pub(super) fn rewrite(text: &str) -> String {
    tidy_blanks(&ComposingNormalizerBorrowed::new_nfc().normalize(&drop_undrawn(text)))
}

fn drop_undrawn(text: &str) -> String {
    let ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let mut drawn = String::with_capacity(text.len());
    // The last character that is not a mark: NFC reorders marks, so none of them may decide.
    let (mut joiner, mut base) = (None, ' ');
    let mut rest = text.chars();
    while let Some(c) = rest.next() {
        if c == JOINER || c == NON_JOINER {
            joiner = joiner.or(Some(c));
            continue;
        }
        if (c.is_control() && !c.is_whitespace()) || (!c.is_ascii() && ignorable.contains(c)) {
            continue;
        }
        drawn.extend(joiner.take().filter(|&joiner| joins(base, joiner, c)));
        drawn.push(c);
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

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{2800}'
}

fn tidy_blanks(text: &str) -> String {
    let is_break = |c| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut tidy = String::with_capacity(text.len());
    let lines = text
        .trim_matches(is_blank)
        .split("\r\n")
        .flat_map(|part| part.split(is_break));
    for (number, line) in lines.enumerate() {
        if number > 0 {
            tidy.push('\n');
        }
        let line = line.trim_end_matches(is_blank);
        let indentation = line.chars().take_while(|&c| is_blank(c));
        tidy.extend(indentation.map(|c| if c == '\t' { c } else { ' ' }));
        for (index, word) in line
            .split(is_blank)
            .filter(|word| !word.is_empty())
            .enumerate()
        {
            if index > 0 {
                tidy.push(' ');
            }
            tidy.push_str(word);
        }
    }
    tidy
}

/// How many blank lines of `visible` text follow another blank line. One alone ends a paragraph.
pub(crate) fn blank_lines(visible: &str) -> usize {
    let bytes = visible.as_bytes();
    let breaks = memchr::memchr_iter(b'\n', bytes);
    breaks.filter(|&at| bytes[..at].ends_with(b"\n\n")).count()
}
