//! Undoes the disguises of single letters: case, width, style, look-alikes and piled-up marks.

use std::sync::LazyLock;

use hashbrown::HashMap;
use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, Script};

use super::{Scan, letter_table};

/// Folds `visible` text letter by letter, and drops its white space.
pub(super) fn fold(visible: &str) -> String {
    if Scan::of(visible).is_ascii_or_chinese() {
        return fold_ascii(visible);
    }
    letter_table::fold(visible).unwrap_or_else(|| fold_in_context(visible))
}

/// The way that holds for any text.
pub(super) fn fold_in_context(visible: &str) -> String {
    let letters = unstyle(visible);
    fold_unstyled(
        &letters,
        Alphabets::of(&letters).is_native(),
        is_piled(visible),
    )
}

pub(super) fn fold_unstyled(letters: &str, native: bool, piled: bool) -> String {
    let mut folded = String::with_capacity(letters.len());
    let mut last = ' ';
    for c in letters.chars() {
        if c.is_ascii() || is_ideograph(c) {
            folded.extend((c > ' ').then(|| c.to_ascii_lowercase()));
        } else if c == 'ß' || c == 'ẞ' {
            folded.push_str("ss");
        } else if CodePointMapData::<GeneralCategory>::new().get(c)
            == GeneralCategory::NonspacingMark
            || is_accent(c)
        {
            let decoration = c == last || is_stroke(c, last) || (piled && is_accent(c));
            folded.extend((!decoration).then_some(c));
        } else {
            folded.push(to_latin(c, native));
        }
        last = c;
    }
    ComposingNormalizerBorrowed::new_nfc()
        .normalize(&folded)
        .into_owned()
}

/// Without a branch on each byte, since where the spaces fall cannot be guessed.
fn fold_ascii(text: &str) -> String {
    let (mut folded, mut kept) = (text.as_bytes().to_vec(), 0);
    for byte in text.bytes() {
        folded[kept] = byte.to_ascii_lowercase();
        kept += usize::from(byte > b' ');
    }
    folded.truncate(kept);
    String::from_utf8(folded).expect("only ASCII bytes have changed")
}

fn is_ideograph(c: char) -> bool {
    ('\u{4e00}'..='\u{9fff}').contains(&c)
}

/// Marks that belong to no one script, which is what piled-up text is made of.
pub(super) fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{483}'..='\u{489}' | '\u{1ab0}'..='\u{1aff}'
        | '\u{1dc0}'..='\u{1dff}' | '\u{20d0}'..='\u{20e2}' | '\u{20e4}'..='\u{20ff}'
        | '\u{fe20}'..='\u{fe2f}')
}

/// Marks that strike through, underline or enclose a letter, and the dot that `İ` leaves.
fn is_stroke(c: char, base: char) -> bool {
    match c {
        // On a symbol it negates: `≠` is not `=`.
        '\u{338}' => !matches!(base, '<'..='>' | '\u{2190}'..='\u{22ff}'),
        '\u{307}' => matches!(base, 'I' | 'i'),
        _ => matches!(c, '\u{305}' | '\u{332}'..='\u{337}' | '\u{33f}' | '\u{35f}' | '\u{488}'
            | '\u{489}' | '\u{20d2}' | '\u{20d3}' | '\u{20dd}'..='\u{20e0}'
            | '\u{20e4}'..='\u{20e6}'),
    }
}

/// Whether accents are used as no language uses them. NFC has already joined the ordinary ones
/// to their letters, and leaves only the odd tone or stress mark, as in Yoruba or Russian.
fn is_piled(visible: &str) -> bool {
    let (mut bases, mut loose, mut exotic, mut stack) = (0, 0, 0, 0);
    for c in visible.chars() {
        if !is_accent(c) {
            bases += 1;
            stack = 0;
        } else if !is_stroke(c, ' ') {
            loose += 1;
            stack += 1;
            exotic += usize::from(!matches!(c, '\u{300}'..='\u{304}' | '\u{30c}'));
            if stack >= 3 || exotic >= 2 {
                return true;
            }
        }
    }
    loose >= 6 && loose * 3 >= bases
}

/// Turns styled letters into plain ones, with accents split off.
pub(super) fn unstyle(text: &str) -> String {
    // Raised and lowered digits and fractions are numbers of their own: `10²` is not `102`.
    let keeps_form =
        |c| matches!(c, '²' | '³' | '¹' | '¼'..='¾' | '⁰' | '⁴'..='⁹' | '₀'..='₉' | '⅐'..='⅟');
    let nfkd = DecomposingNormalizerBorrowed::new_nfkd();
    let mut plain = String::with_capacity(text.len());
    for piece in text.split_inclusive(keeps_form) {
        let letters = piece.strip_suffix(keeps_form).unwrap_or(piece);
        // NFKD would turn the lunate sigma into one that no longer passes for a c.
        let chars = letters
            .chars()
            .map(|c| if matches!(c, 'ϲ' | 'Ϲ') { 'c' } else { c });
        plain.extend(nfkd.normalize_iter(chars).map(unstyle_beyond_nfkd));
        plain.push_str(&piece[letters.len()..]);
    }
    plain
}

/// The styled alphabets that have no compatibility decomposition.
fn unstyle_beyond_nfkd(c: char) -> char {
    const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ";
    let nth = |first: u8, index: u32| char::from(first + index as u8);
    match c {
        '🅐'..='🅩' => nth(b'a', c as u32 - '🅐' as u32),
        '🅰'..='🆉' => nth(b'a', c as u32 - '🅰' as u32),
        '❶'..='❾' => nth(b'1', c as u32 - '❶' as u32),
        '➊'..='➒' => nth(b'1', c as u32 - '➊' as u32),
        '⓿' => '0',
        'ɑ' => 'a',
        'ɡ' => 'g',
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '\u{262}'..='\u{29f}' | '\u{1d00}'..='\u{1d22}' | '\u{a730}'..='\u{a7af}' => SMALL_CAPITALS
            .chars()
            .position(|capital| capital == c)
            .map_or(c, |index| nth(b'a', index as u32)),
        _ => c,
    }
}

/// The Latin letter that a letter of another alphabet passes for.
#[derive(Clone, Copy)]
struct Lookalike {
    /// Among Latin letters only the shape counts: `Ν` is an N, and `ν` a v.
    borrowed: Option<char>,
    /// In its own language both cases must agree, and two letters must not become one.
    native: Option<char>,
}

static LOOKALIKES: LazyLock<HashMap<char, Lookalike>> = LazyLock::new(|| {
    let scripts = [
        Script::Cyrillic,
        Script::Greek,
        Script::Armenian,
        Script::Cherokee,
        Script::Coptic,
        Script::Lisu,
    ];
    let cases = CaseMapper::new();
    let letters = scripts
        .into_iter()
        .flat_map(|script| CodePointMapData::<Script>::new().iter_ranges_for_value(script))
        .flatten()
        .filter_map(char::from_u32)
        .filter(|c| c.is_alphabetic());
    letters
        .map(|c| {
            let upper = cases.simple_uppercase(c);
            let lower = cases.simple_lowercase(upper);
            let either = shape(upper).or(shape(lower));
            let second_of_a_pair = "ьүһσγ".contains(lower) || !('\u{370}'..='\u{52f}').contains(&c);
            (
                c,
                Lookalike {
                    borrowed: shape(c).or(either),
                    native: either.filter(|_| !second_of_a_pair),
                },
            )
        })
        .collect()
});

/// The ASCII letter that UTS 39 gives as a character's look, with the few that it leaves out.
fn shape(c: char) -> Option<char> {
    match c {
        'п' | 'η' => return Some('n'),
        'ω' => return Some('w'),
        _ => {}
    }
    let skeleton: String = unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).collect();
    match skeleton.as_bytes() {
        // The standard merges I with l.
        b"l" if c.is_uppercase() && c != 'Ӏ' => Some('i'),
        _ if c == 'ӏ' => Some('l'),
        [letter] if letter.is_ascii_alphabetic() => Some(letter.to_ascii_lowercase().into()),
        _ => None,
    }
}

/// Counts of a text's letters.
#[derive(Clone, Copy, Default)]
pub(super) struct Alphabets {
    pub latin: u32,
    /// Those of the alphabets that have look-alikes.
    pub lookalikes: u32,
    /// Those among them that pass for no Latin letter.
    pub twinless: u32,
}

impl Alphabets {
    pub fn of(letters: &str) -> Self {
        let foreign = letters.chars().filter(|c| !c.is_ascii());
        let lookalikes = foreign.filter_map(|c| LOOKALIKES.get(&c));
        Self {
            latin: letters.bytes().filter(u8::is_ascii_alphabetic).count() as u32,
            lookalikes: lookalikes.clone().count() as u32,
            twinless: lookalikes.filter(|it| it.borrowed.is_none()).count() as u32,
        }
    }

    /// Whether the text is really written in another alphabet, rather than borrowing from it.
    pub fn is_native(self) -> bool {
        self.latin == 0 || self.twinless * 20 > self.latin
    }
}

fn to_latin(c: char, native: bool) -> char {
    LOOKALIKES
        .get(&c)
        .and_then(|letter| {
            if native {
                letter.native
            } else {
                letter.borrowed
            }
        })
        .unwrap_or_else(|| CaseMapper::new().simple_fold(c))
}
