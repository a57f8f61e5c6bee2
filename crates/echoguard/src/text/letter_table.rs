//! Remembers what `letters.rs` makes of each character whose neighbours do not matter.
//!
//! Most chat in any script has only such characters, and folds at one lookup for each.

use std::sync::OnceLock;

use super::letters::{Alphabets, fold_unstyled, is_accent, unstyle};
use super::plain::stands_alone;

/// Characters are worked out a block at a time, when one of them is first met.
const BLOCK: usize = 64;
/// The two planes that hold nearly all text and every emoji.
const BLOCKS: usize = 0x2_0000 / BLOCK;

type Block = Box<[Option<Letter>; BLOCK]>;
static TABLE: [OnceLock<Block>; BLOCKS] = [const { OnceLock::new() }; BLOCKS];

#[derive(Clone, Copy)]
struct Letter {
    alphabets: Alphabets,
    native: Utf8,
    borrowed: Utf8,
}

/// Up to four bytes. Copying all four is faster than asking how many there are.
#[derive(Clone, Copy)]
struct Utf8 {
    bytes: [u8; 4],
    length: u8,
}

impl Utf8 {
    fn new(text: &str) -> Option<Self> {
        let mut bytes = [0; 4];
        bytes
            .get_mut(..text.len())?
            .copy_from_slice(text.as_bytes());
        let length = text.len() as u8;
        Some(Self { bytes, length })
    }
}

impl Letter {
    fn of(c: char) -> Option<Self> {
        let letters = unstyle(c.encode_utf8(&mut [0; 4]));
        // `˘` is a space and a loose accent, which joins the letter before once the space is gone.
        let first = letters.trim_start().chars().next();
        if is_accent(c) || !stands_alone(c) || !first.is_none_or(stands_alone) {
            return None;
        }
        Some(Self {
            alphabets: Alphabets::of(&letters),
            native: Utf8::new(&fold_unstyled(&letters, true, false))?,
            borrowed: Utf8::new(&fold_unstyled(&letters, false, false))?,
        })
    }
}

#[inline]
fn letter(c: char) -> Option<&'static Letter> {
    let (number, place) = (c as usize / BLOCK, c as usize % BLOCK);
    let in_block = |place| Letter::of(char::from_u32((number * BLOCK + place) as u32)?);
    let block = TABLE.get(number)?;
    block.get_or_init(|| Box::new(std::array::from_fn(in_block)))[place].as_ref()
}

/// `None` if a character depends on its neighbours, as a loose accent does.
pub(super) fn fold(visible: &str) -> Option<String> {
    let (native, alphabets) = fold_as(visible, |letter| letter.native)?;
    if alphabets.is_native() || alphabets.lookalikes == 0 {
        return Some(native);
    }
    Some(fold_as(visible, |letter| letter.borrowed)?.0)
}

fn fold_as(visible: &str, form: impl Fn(&Letter) -> Utf8) -> Option<(String, Alphabets)> {
    let mut folded = Vec::with_capacity(visible.len() + 4);
    let mut alphabets = Alphabets::default();
    for c in visible.chars() {
        let letter = letter(c)?;
        alphabets.latin += letter.alphabets.latin;
        alphabets.twinless += letter.alphabets.twinless;
        alphabets.lookalikes += letter.alphabets.lookalikes;
        let Utf8 { bytes, length } = form(letter);
        let end = folded.len() + usize::from(length);
        folded.extend_from_slice(&bytes);
        folded.truncate(end);
    }
    Some((String::from_utf8(folded).ok()?, alphabets))
}

#[cfg(test)]
mod tests {
    use super::super::{letters::fold_in_context, visible};
    use super::*;

    #[test]
    fn the_table_agrees_with_the_long_way_among_any_neighbours() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut agreed = 0;
        for c in ' '..'\u{20000}' {
            let mut neighbour = || match rng.u8(..3) {
                0 => rng.char(' '..'\u{600}'),
                1 => rng
                    .choice("eи=ㄱ가かｶ ".chars().collect::<Vec<_>>())
                    .unwrap(),
                _ => c,
            };
            let text = String::from_iter([neighbour(), c, neighbour()]);
            let text = visible(&text);
            if let Some(folded) = fold(&text) {
                assert_eq!(folded, fold_in_context(&text), "{text:?}");
                agreed += 1;
            }
        }
        assert!(agreed > 100_000);
    }
}
