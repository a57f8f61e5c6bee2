//! The `folded` level: a repeat in disguise compares equal.

use super::{blocks, letters, masks};

/// Text with its letters folded and its white space dropped.
pub(crate) struct Folded {
    pub text: String,
    /// Characters, blanks included. What `min_length` measures.
    pub length: usize,
}

impl Folded {
    /// Folds the letters of text that is already in its `visible` form.
    pub fn letters(visible: &str) -> Self {
        let text = letters::fold(&masks::unmask(visible));
        if visible.is_ascii() {
            return Self {
                length: visible.len(),
                text,
            };
        }
        let blanks = visible.bytes().filter(|&byte| byte <= b' ').count();
        Self {
            length: text.chars().count() + blanks,
            text,
        }
    }

    /// Without stretched runs and self-repetition, which completes the `folded` form. `None` if
    /// it has neither.
    pub fn collapsed(&self) -> Option<Self> {
        let whole = self.text.len();
        if shortest_unit(self.text.as_bytes()) == whole && !has_runs(&self.text) {
            return None;
        }
        let mut text = self.text.clone();
        // Before runs, which could straddle two copies; and after, when the copies have evened out.
        keep_one_copy(&mut text);
        if shorten_runs(&mut text) {
            keep_one_copy(&mut text);
        }
        let length = self.length * text.len() / whole;
        Some(Self { text, length })
    }
}

/// `lullullul` becomes `lul`. Numbers stay whole, except a cheer such as `66666`.
fn keep_one_copy(text: &mut String) {
    let unit = shortest_unit(text.as_bytes());
    if unit == text.len() {
        return;
    }
    if !text[..unit].chars().all(char::is_numeric) {
        text.truncate(unit);
    } else if text[..unit].chars().count() == 1 {
        text.truncate(text.len().min(3 * unit));
    }
}

/// The length of the shortest prefix that makes up the whole when repeated.
fn shortest_unit(bytes: &[u8]) -> usize {
    let whole = bytes.len();
    let [first, _, ..] = *bytes else { return whole };
    // The second copy starts as the first does, by the middle at the latest.
    let starts = memchr::memchr_iter(first, &bytes[1..=whole / 2]).map(|at| at + 1);
    let mut candidates = starts
        .filter(|&unit| bytes[whole - unit] == first && (whole as u32).is_multiple_of(unit as u32));
    candidates
        .find(|&unit| bytes[unit..] == bytes[..whole - unit])
        .unwrap_or(whole)
}

/// Whether a character comes three times in a row.
fn has_runs(text: &str) -> bool {
    let bytes = text.as_bytes();
    if text.is_ascii() {
        return blocks::find(bytes, |[a, b, c]| (a == b) & (b == c)).is_some();
    }
    let mut last_two = ['\0'; 2];
    text.chars().any(|c| {
        let is_third = last_two == [c, c];
        last_two = [last_two[1], c];
        is_third
    })
}

/// `noooooo` becomes `noo`; doubles stay, since `good` is not `god`. Returns whether it changed.
fn shorten_runs(text: &mut String) -> bool {
    let before = text.len();
    let (mut last, mut run) = (' ', 0);
    text.retain(|c| {
        run = if c == last { run + 1 } else { 1 };
        last = c;
        let half_a_flag = ('\u{1f1e6}'..='\u{1f1ff}').contains(&c);
        // Part III is not part II, and in code `===` is not `==`.
        run <= 2 || (matches!(c, 'i' | '=') && run == 3) || c.is_numeric() || half_a_flag
    });
    text.len() < before
}
