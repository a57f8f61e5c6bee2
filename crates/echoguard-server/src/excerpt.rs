//! Users' text, made fit to show to an operator.

use std::fmt::Write;

use echoguard::text::visible;

/// The text's opening, with what would not be seen spelt out: `⟨U+034F⟩`, `↵`, and `␣` for a
/// space that is doubled or at an end.
pub fn reveal(text: &str, most_chars: usize) -> String {
    let mut shown = String::new();
    let mut chars = text.chars().peekable();
    let mut last = ' ';
    for _ in 0..most_chars {
        let Some(c) = chars.next() else { return shown };
        let part_of_an_emoji =
            matches!(c, '\u{200d}' | '\u{fe0f}') && ('\u{2190}'..'\u{20000}').contains(&last);
        match c {
            ' ' if last == ' ' || chars.peek().is_none() => shown.push('␣'),
            '\n' => shown.push('↵'),
            _ if part_of_an_emoji => shown.push(c),
            _ => push_harmless(&mut shown, c),
        }
        last = c;
    }
    shown.extend(chars.next().map(|_| '…'));
    shown
}

/// The whole text on one line, with nothing in it that a terminal would act on.
pub fn harmless(text: &str) -> String {
    let mut shown = String::new();
    text.chars().for_each(|c| push_harmless(&mut shown, c));
    shown
}

fn push_harmless(shown: &mut String, c: char) {
    if c == ' ' || !visible(c.encode_utf8(&mut [0; 4])).is_empty() {
        shown.push(c);
    } else {
        let _ = write!(shown, "⟨U+{:04X}⟩", u32::from(c));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_drawn_is_spelt_out() {
        assert_eq!(reveal("gg  wp \u{34f}", 80), "gg ␣wp ⟨U+034F⟩");
        assert_eq!(
            reveal("\x1b[2J\u{9b}\u{202e}a\nb ", 80),
            "⟨U+001B⟩[2J⟨U+009B⟩⟨U+202E⟩a↵b␣"
        );
        assert_eq!(reveal("👩\u{200d}🚀 青南", 80), "👩\u{200d}🚀 青南");
        assert_eq!([reveal("abc", 3), reveal("abcd", 3)], ["abc", "abc…"]);
    }
}
