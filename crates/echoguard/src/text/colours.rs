//! IRC's colour codes. Their control byte is not drawn, but their digits would pass for text.

const COLOUR: char = '\u{3}';

/// The text without its colour codes, if it has any.
pub(super) fn strip(text: &str) -> Option<String> {
    let (first, rest) = text.split_once(COLOUR)?;
    let pieces = rest.split(COLOUR).map(after_code);
    Some([first].into_iter().chain(pieces).collect())
}

/// A code is a colour and perhaps, after a comma, a background.
fn after_code(piece: &str) -> &str {
    let Some(rest) = after_colour(piece) else {
        return piece;
    };
    rest.strip_prefix(',')
        .and_then(after_colour)
        .unwrap_or(rest)
}

fn after_colour(text: &str) -> Option<&str> {
    let digits = text.bytes().take(2).take_while(u8::is_ascii_digit).count();
    (digits > 0).then(|| &text[digits..])
}
