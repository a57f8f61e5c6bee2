//! Letters and symbols of any script that stand in for Latin letters inside Latin words.
//!
//! Cyrillic and Greek are left to `letters.rs`, since their own readers mix in Latin letters too.

use std::borrow::Cow;

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, Script};

/// A real text in another script has more than one letter in this many that looks like no Latin
/// one.
const LATIN_TO_EACH_TWINLESS: usize = 10;

/// `ഠᥙr` becomes `our`. Text stays as it is unless it is Latin, and has a masked word.
pub(super) fn unmask(visible: &str) -> Cow<'_, str> {
    let latin_in = |text: &str| text.bytes().filter(u8::is_ascii_alphabetic).count();
    if visible.is_ascii() || latin_in(visible) == 0 {
        return visible.into();
    }
    let twin_of = |c| latin_twin(c).filter(|_| is_foreign(c));
    let is_masked = |word: &str| latin_in(word) > 0 && word.chars().any(|c| twin_of(c).is_some());
    let has_twins = visible.chars().any(|c| twin_of(c).is_some());
    if !has_twins || !visible.split([' ', '\n']).any(is_masked) {
        return visible.into();
    }
    let is_twinless = |c: &char| latin_twin(*c).is_none() && is_foreign(*c);
    let most_twinless = latin_in(visible) / LATIN_TO_EACH_TWINLESS;
    if visible
        .chars()
        .filter(is_twinless)
        .nth(most_twinless)
        .is_some()
    {
        return visible.into();
    }
    visible.chars().map(|c| twin_of(c).unwrap_or(c)).collect()
}

/// Whether it could pass for a letter, and is none that Latin text has or that folding knows.
fn is_foreign(c: char) -> bool {
    // Below this lie the Latin alphabets of living languages, Greek and Cyrillic.
    if c < '\u{530}' {
        return false;
    }
    let category = CodePointMapData::<GeneralCategory>::new().get(c);
    if !c.is_alphanumeric() && category != GeneralCategory::MathSymbol {
        return false;
    }
    let script = CodePointMapData::<Script>::new().get(c);
    let nfkd = DecomposingNormalizerBorrowed::new_nfkd();
    !matches!(script, Script::Cyrillic | Script::Greek)
        && nfkd.is_normalized(c.encode_utf8(&mut [0; 4]))
}

fn latin_twin(c: char) -> Option<char> {
    /// A letter or 0 for each code point, from `build.rs`.
    static TWINS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/latin_twins"));
    // Chinese, Japanese and Korean put their own letters right beside Latin ones.
    if matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}') {
        return None;
    }
    let twin = *TWINS.get(c as usize)?;
    (twin != 0).then_some(twin.into())
}
