//! White space as a reader sees it: line breaks and indentation count, and other runs are one
//! space.

use std::borrow::Cow;

use super::blocks;

/// The ASCII blank that another one stands for. Other characters stay as they are.
pub(super) fn to_ascii(c: char) -> char {
    match c {
        '\0'..='\x7f' => c,
        // Not a line feed, which would pair with a carriage return before it.
        '\u{85}' | '\u{2028}' | '\u{2029}' => '\x0b',
        _ if c.is_whitespace() || c == '\u{2800}' => ' ',
        _ => c,
    }
}

fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n'..=b'\r')
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ')
}

/// Tidies text whose blanks are all ASCII. It copies nothing until a run of them must change.
pub(super) fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches(|c| u8::try_from(c).is_ok_and(|byte| is_blank(&byte)));
    let bytes = text.as_bytes();
    let mut tidy = String::new();
    let (mut copied, mut seen) = (0, 0);
    while let Some(found) = first_untidy(&bytes[seen..]) {
        let at = seen + found;
        let start = at
            - bytes[..at]
                .iter()
                .rev()
                .take_while(|it| is_blank(it))
                .count();
        seen = at + 1 + bytes[at + 1..].iter().take_while(|it| is_blank(it)).count();
        let run = &text[start..seen];
        if is_line_start(run) {
            continue;
        }
        tidy.reserve(text.len() - tidy.len());
        tidy.push_str(&text[copied..start]);
        push_tidied(&mut tidy, run);
        copied = seen;
    }
    if copied == 0 {
        return text.into();
    }
    tidy.push_str(&text[copied..]);
    tidy.into()
}

/// The place of the first blank that may have to change. The text starts with no blank.
fn first_untidy(bytes: &[u8]) -> Option<usize> {
    let is_untidy = |[before, byte, after]: [u8; 3]| {
        let is_unusual = (byte == b'\t') | ((byte > b'\n') & (byte <= b'\r'));
        let is_doubled = (before > b' ') & (after == b' ');
        is_unusual | ((byte == b' ') & (is_doubled | (after == b'\n')))
    };
    blocks::find(bytes, is_untidy).map(|before| before + 1)
}

/// Whether a run is line feeds and then indentation, which is tidy already.
fn is_line_start(run: &str) -> bool {
    let indentation = run.trim_start_matches('\n');
    indentation.len() < run.len() && !indentation.as_bytes().iter().any(is_break)
}

fn push_tidied(tidy: &mut String, run: &str) {
    let bytes = run.as_bytes();
    let Some(last_break) = bytes.iter().rposition(is_break) else {
        return tidy.push(' ');
    };
    let breaks = bytes.iter().filter(|it| is_break(it)).count();
    let pairs = bytes.windows(2).filter(|pair| pair == b"\r\n").count();
    tidy.extend(std::iter::repeat_n('\n', breaks - pairs));
    tidy.push_str(&run[last_break + 1..]);
}

/// How many blank lines of `visible` text follow another blank line. One alone ends a paragraph.
pub(crate) fn blank_lines(visible: &str) -> usize {
    let bytes = visible.as_bytes();
    let breaks = memchr::memchr_iter(b'\n', bytes);
    breaks.filter(|&at| bytes[..at].ends_with(b"\n\n")).count()
}
