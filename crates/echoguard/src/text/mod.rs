//! What "the same" means.

mod blanks;
mod blocks;
mod colours;
mod fold;
mod forms;
mod letter_table;
mod letters;
mod masks;
mod outline;
mod plain;
mod references;
mod sketch;
mod visible;

use std::borrow::Cow;

pub(crate) use blanks::blank_lines;
pub(crate) use forms::Forms;
pub(crate) use plain::{Scan, prepare};
pub(crate) use references::{MAX_REFERENCES, fingerprint, mentions};
pub(crate) use sketch::{Likeness, Sketch};
pub(crate) use visible::unpadded;
pub use visible::visible;

use crate::Match;

/// The form in which `text` is compared at a level.
///
/// ```
/// use echoguard::{Match, text::compared};
/// assert_eq!(compared("gg  wp \u{34f}", Match::Visible), "gg wp");
/// assert_eq!(compared("ＬＵＬ LUL LUL", Match::Folded), "lul");
/// ```
pub fn compared(text: &str, level: Match) -> Cow<'_, str> {
    match level {
        Match::Exact => Cow::Borrowed(text),
        Match::Visible => visible(text),
        Match::Folded => Cow::Owned(Forms::new(text).folded().text.clone()),
    }
}

/// Whether the `similar` rule takes two texts for variations on one another.
pub fn similar(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| Forms::new(text).outline().likeness());
    a.is_like(&b, Sketch::NEAR_PERCENT)
}

/// The form under which nicknames that could be mistaken for one another are equal.
///
/// Unlike a message, a name is read letter by letter: `AIice` passes for `Alice`, while `Lulu`
/// and `Lu` are two people.
pub fn name_key(name: &str) -> String {
    let letters = letters::fold(&visible(name));
    unicode_security::skeleton(&letters)
        .flat_map(char::to_lowercase)
        .filter(|c| !matches!(c, '\u{200c}' | '\u{200d}'))
        .map(|c| if c == 'i' { 'l' } else { c })
        .collect()
}
