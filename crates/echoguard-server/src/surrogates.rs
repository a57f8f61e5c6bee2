//! JSON from a site that has cut a text in the middle of an emoji.

use std::borrow::Cow;

const ESCAPE: usize = r"\ud83d".len();

/// Replaces each escaped lone surrogate with U+FFFD. The length stays the same.
pub fn mend(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    let mut escape_end = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < escape_end {
            continue;
        }
        escape_end = at + 2;
        match (code_unit(json, at), code_unit(json, at + ESCAPE)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => escape_end = at + 2 * ESCAPE,
            (Some(0xd800..0xe000), _) => mended.to_mut().replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

fn code_unit(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE)?.strip_prefix(r"\u")?;
    u16::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lone_surrogates_change() {
        let json = r#""\ud83d \ude00 \ud83d\ude00 \\ud83d \ud83d\ud83d\uDE00\uD83D""#;
        let text: String = serde_json::from_str(&super::mend(json)).unwrap();
        assert_eq!(text, "\u{fffd} \u{fffd} 😀 \\ud83d \u{fffd}😀\u{fffd}");
    }
}
