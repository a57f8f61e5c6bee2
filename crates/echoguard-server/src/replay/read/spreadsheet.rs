//! What a spreadsheet does to long numbers.

pub const ROUNDED: &str = "has lost digits in a spreadsheet; \
    open the original with that column as text, and save it again";

/// Whether a spreadsheet has made a long number into one like `1.23457E+17`.
#[inline]
pub fn is_rounded(value: &str) -> bool {
    // An exponent has up to three digits.
    let end = value.as_bytes().last_chunk::<4>();
    if !end.is_some_and(|end| end.contains(&b'+')) {
        return false;
    }
    let is_short_number = |text: &str| {
        (1..12).contains(&text.len()) && text.bytes().all(|byte| b"0123456789.,-".contains(&byte))
    };
    let before_exponent = value
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .strip_suffix("E+");
    before_exponent.is_some_and(is_short_number)
}
