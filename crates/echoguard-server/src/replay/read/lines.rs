//! Logs that are lines of text. Every client writes a time, a sender and a message, in that order:
//!
//! ```text
//! [12:58:00] <ann> hello
//! 2026-01-17 12:58:00 <TAB> ann <TAB> hello
//! 17/01/2026, 12:58 - Ann Lee: hello
//! ```

use std::io::BufRead;

use super::collector::{Collector, NOT_UTF8};
use super::columns::Field;
use super::row::Row;

const LONGEST_TIME: usize = 40;
const LONGEST_NICK: usize = 80;
/// What IRC clients put before an operator's or a voiced user's nickname.
const MODES: [char; 6] = ['@', '+', '%', '&', '~', ' '];

/// How the sender is set off. A file keeps to one way, and its other lines are notices.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Angles,
    Tab,
    Colon,
}

struct Post {
    line: u64,
    time: String,
    nick: String,
    text: String,
}

/// Whether most of these lines, or the first, start with a time.
pub fn is_text(opening: &[&[u8]]) -> bool {
    let has_time = |line: &&&[u8]| split_time(&String::from_utf8_lossy(line)).is_some();
    has_time(&&opening[0]) || opening.iter().filter(has_time).count() * 2 >= opening.len()
}

pub fn read(
    input: impl BufRead,
    line_end: u8,
    collector: &mut Collector<'_>,
) -> anyhow::Result<()> {
    for name in ["time", "nick", "message"] {
        collector.add_column(name.into());
    }
    let mut style = None;
    let mut open: Option<Post> = None;
    for (bytes, line) in input.split(line_end).zip(1..) {
        let Ok(text) = String::from_utf8(bytes?) else {
            collector.reject(line, NOT_UTF8)?;
            continue;
        };
        let text = text.strip_suffix('\r').unwrap_or(&text);
        let Some((time, rest)) = split_time(text) else {
            // Only IRC has no messages of several lines, and it has the other two styles.
            if let Some(post) = open.as_mut().filter(|_| style == Some(Style::Colon)) {
                post.text.extend(["\n", text]);
            }
            continue;
        };
        add(open.take(), collector)?;
        match split_sender(rest) {
            // A notice with a colon in it may come before the first line with angles.
            Some((its_style, nick, text))
                if its_style != Style::Colon || style.is_none_or(|it| it == Style::Colon) =>
            {
                style = Some(its_style);
                open = Some(Post {
                    line,
                    time: with_seconds(time),
                    nick: nick.into(),
                    text: text.into(),
                });
            }
            _ => collector.skip_notice(),
        }
    }
    add(open, collector)
}

fn add(post: Option<Post>, collector: &mut Collector<'_>) -> anyhow::Result<()> {
    let Some(post) = post else { return Ok(()) };
    let mut row = Row::default();
    let text = post.text.trim_end_matches('\n');
    let cells = [
        (Field::Time, &*post.time),
        (Field::Nick, &post.nick),
        (Field::Text, text),
    ];
    for (column, (field, value)) in cells.into_iter().enumerate() {
        row.offer((field, 1), column, value.into());
    }
    collector.add(post.line, &mut row)
}

/// In a chat client's log, `12:58` is hours and minutes.
fn with_seconds(time: &str) -> String {
    let is_bare = time.len() <= "12:58".len();
    if is_bare {
        format!("{time}:00")
    } else {
        time.into()
    }
}

/// The time that a line starts with, and the rest.
fn split_time(line: &str) -> Option<(&str, &str)> {
    // WhatsApp starts some lines with a mark of direction.
    let line = line.trim_start_matches(['\u{200e}', '\u{feff}']);
    let (time, rest) = match line.as_bytes().first()? {
        b'[' => line[1..].split_once(']')?,
        b'(' => line[1..].split_once(')')?,
        b'0'..=b'9' => {
            let clock = line.find(':').filter(|&colon| colon < LONGEST_TIME)?;
            let end = clock + line[clock..].find([' ', '\t', '\u{202f}'])?;
            let rest = line[end..].trim_start_matches([' ', '\u{202f}']);
            let is_half = |half| {
                rest.get(..3)
                    .is_some_and(|it| it.eq_ignore_ascii_case(half))
            };
            let has_half = is_half("am ") || is_half("pm ");
            line.split_at(if has_half {
                line.len() - rest.len() + 2
            } else {
                end
            })
        }
        _ => return None,
    };
    let is_clock = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']);
    let is_time = time.len() <= LONGEST_TIME && time.as_bytes().windows(4).any(is_clock);
    let rest = rest.trim_start_matches(' ');
    is_time.then(|| (time, rest.strip_prefix("- ").unwrap_or(rest)))
}

fn split_sender(rest: &str) -> Option<(Style, &str, &str)> {
    let after_tab = rest.strip_prefix('\t');
    let (style, (nick, text)) = match (rest.trim_start_matches('\t').strip_prefix('<'), after_tab) {
        (Some(rest), _) if !rest.starts_with("--") => (Style::Angles, rest.split_once('>')?),
        (_, Some(rest)) => (Style::Tab, rest.split_once('\t')?),
        _ => (Style::Colon, rest.split_once(": ")?),
    };
    let is_notice = nick.trim_start().starts_with(['*', '-', '<', '=']);
    let (nick, text) = match style {
        Style::Colon => (nick, text),
        Style::Tab => (nick.trim_start_matches(MODES), text),
        Style::Angles => (
            nick.trim_start_matches(MODES),
            text.strip_prefix([' ', '\t']).unwrap_or(text),
        ),
    };
    (!is_notice && (1..=LONGEST_NICK).contains(&nick.len())).then_some((style, nick, text))
}
