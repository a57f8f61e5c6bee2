//! Links, mentions and custom emotes, each of which a reader takes in as one word.
//!
//! Letter by letter, two links to one site are nearly equal, and so are two short replies behind
//! one long mention. So a sketch sees a stand-in for each, which is all equal or all different.

use std::hash::Hasher;
use std::ops::Range;

use arrayvec::ArrayVec;
use siphasher::sip::SipHasher13;

/// The most links and attachments of a message that are compared one by one.
pub(crate) const MAX_REFERENCES: usize = 4;
/// Enough that one link with a random tail is still a flood.
const LINK_LETTERS: usize = 24;
const NAME_LETTERS: usize = 4;
/// The most that a name counts towards `min_length`.
const NAME_LENGTH: usize = 10;
const LONGEST_NAME: usize = 32;
const LONGEST_MARKUP: usize = 64;
/// With no scheme and no path, only these endings tell a link from a file's name or from code.
const ENDINGS: [&str; 10] = [
    "com", "net", "org", "gg", "io", "ru", "cn", "xyz", "top", "shop",
];

#[derive(Default)]
pub(super) struct References {
    /// The text with a stand-in for each reference, if it has any.
    pub abridged: Option<String>,
    /// The fingerprints of its first few links.
    pub links: ArrayVec<u64, MAX_REFERENCES>,
    /// The text without its references, if it has a link.
    pub around_links: String,
}

impl References {
    pub fn find(visible: &str) -> Self {
        let mut found = Self::default();
        let mut copied = 0;
        each_reference(visible, |kind, range| {
            let before = &visible[copied..range.start];
            copied = range.end;
            let reference = &visible[range];
            let abridged = found.abridged.get_or_insert_default();
            abridged.push_str(before);
            found.around_links.push_str(before);
            let letters = if kind == Kind::Link {
                LINK_LETTERS
            } else {
                NAME_LETTERS
            };
            push_stand_in(abridged, reference, letters);
            if kind == Kind::Link && !found.links.is_full() {
                let link = link_fingerprint(reference);
                found
                    .links
                    .extend((!found.links.contains(&link)).then_some(link));
            }
        });
        if let Some(abridged) = &mut found.abridged {
            abridged.push_str(&visible[copied..]);
        }
        if found.links.is_empty() {
            found.around_links.clear();
        } else {
            found.around_links.push_str(&visible[copied..]);
        }
        found
    }
}

/// How many people or roles a text calls on, as in `@ann` or `<@123>`.
pub(crate) fn mentions(visible: &str) -> usize {
    let mut count = 0;
    if memchr::memchr(b'@', visible.as_bytes()).is_some() {
        each_reference(visible, |kind, _| {
            count += usize::from(kind == Kind::Mention)
        });
    }
    count
}

/// Stands for a part of a message in a store, so it is the same on every machine.
pub(crate) fn fingerprint(kind: &str, part: &str) -> u64 {
    let mut hasher = SipHasher13::new();
    hasher.write(kind.as_bytes());
    hasher.write_u8(0);
    hasher.write(part.as_bytes());
    hasher.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Link,
    Mention,
    /// A custom emote, a channel, or the name that opens a reply.
    Name,
}

/// Calls `each` with every reference, in order.
fn each_reference(text: &str, mut each: impl FnMut(Kind, Range<usize>)) {
    let mut done = 0;
    // As on IRC: `ann: hello` or `ann, hello`.
    if let name @ 1.. = name_length(text)
        && let [b':' | b',', b' ', ..] = text.as_bytes()[name..]
    {
        done = name + 1;
        each(Kind::Name, 0..done);
    }
    // Where the last run of a host name's characters ends. Its other dots need no second look.
    let mut host_end = 0;
    for at in memchr::memchr3_iter(b'.', b'@', b'<', text.as_bytes()) {
        if at < done.max(host_end) {
            continue;
        }
        let reference = if text.as_bytes()[at] == b'.' {
            let host = host_around(text, done, at);
            host_end = host.end;
            link_with_host(text, done, host).map(|range| (Kind::Link, range))
        } else {
            let name = markup(&text[at..]).or_else(|| mention(&text[done..at], &text[at..]));
            name.map(|(kind, length)| (kind, at..at + length))
        };
        if let Some((kind, range)) = reference {
            done = range.end;
            each(kind, range);
        }
    }
}

fn host_around(text: &str, earliest: usize, dot: usize) -> Range<usize> {
    let in_host = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.');
    let before = text[earliest..dot]
        .bytes()
        .rev()
        .take_while(in_host)
        .count();
    let after = text[dot..].bytes().take_while(in_host).count();
    dot - before..dot + after
}

/// The whole link, if these characters are the host of one.
fn link_with_host(text: &str, earliest: usize, host: Range<usize>) -> Option<Range<usize>> {
    let before = &text[earliest..host.start];
    let scheme = ["https://", "http://"].into_iter().find(|scheme| {
        let start = before.len().saturating_sub(scheme.len());
        before.as_bytes()[start..].eq_ignore_ascii_case(scheme.as_bytes())
    });
    if scheme.is_none() && !is_bare_link(before, &text[host.clone()], &text[host.end..]) {
        return None;
    }
    let end = host.end + path_length(&text[host.end..]);
    let start = host.start - scheme.map_or(0, str::len);
    let link = text[start..end].trim_end_matches(['.', ',', '!', '?', ':', ';', ')', '>', '"']);
    Some(start..start + link.len())
}

fn is_bare_link(before: &str, host: &str, after: &str) -> bool {
    let Some((name, ending)) = host.trim_end_matches('.').rsplit_once('.') else {
        return false;
    };
    let is_host = name.ends_with(|c: char| c.is_ascii_alphanumeric())
        && ending.len() >= 2
        && ending.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_in_path_or_address = before.ends_with(['/', '@', '_', '$']);
    let has_path = matches!(after.as_bytes(), [b'/', next, ..] if *next > b' ');
    let is_known = ENDINGS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(ending));
    is_host && !is_in_path_or_address && (has_path || is_known || name.starts_with("www."))
}

/// Chinese and Japanese go on after a link with no space. So letters beyond ASCII belong to the
/// link only where they start a part of it, as in `/wiki/東京`.
fn path_length(after_host: &str) -> usize {
    if !after_host.starts_with(['/', '?', '#', ':']) {
        return 0;
    }
    let mut last = '/';
    for (at, c) in after_host.char_indices() {
        let starts_or_continues_part = !last.is_ascii_alphanumeric() && c.is_alphanumeric();
        if !c.is_ascii_graphic() && !starts_or_continues_part {
            return at;
        }
        last = c;
    }
    after_host.len()
}

fn link_fingerprint(link: &str) -> u64 {
    let link = link.to_ascii_lowercase();
    let bare = link
        .strip_prefix("https://")
        .or(link.strip_prefix("http://"))
        .unwrap_or(&link);
    fingerprint(
        "link",
        bare.trim_start_matches("www.").trim_end_matches('/'),
    )
}

/// Discord's and Slack's, such as `<@123>`, `<#123>` and `<:wave:123>`. Gives its length.
fn markup(rest: &str) -> Option<(Kind, usize)> {
    let kind = match rest.as_bytes() {
        [b'<', b'@', ..] => Kind::Mention,
        [b'<', b'#' | b':' | b'a', ..] => Kind::Name,
        _ => return None,
    };
    let mut inside = rest
        .bytes()
        .take(LONGEST_MARKUP)
        .take_while(u8::is_ascii_graphic);
    inside
        .position(|byte| byte == b'>')
        .map(|end| (kind, end + 1))
}

fn mention(before: &str, rest: &str) -> Option<(Kind, usize)> {
    let length = name_length(rest.strip_prefix('@')?);
    let is_address = before.ends_with(|c: char| c.is_ascii_alphanumeric());
    (length > 0 && !is_address).then_some((Kind::Mention, length + 1))
}

fn name_length(text: &str) -> usize {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.|^`[]".contains(byte);
    text.bytes().take(LONGEST_NAME).take_while(in_name).count()
}

/// Sketches are stored, so a change to these letters is a change of format.
fn push_stand_in(text: &mut String, reference: &str, letters: usize) {
    let mut hasher = SipHasher13::new();
    hasher.write(reference.to_ascii_lowercase().as_bytes());
    let letters = letters.min(reference.len());
    for _ in 0..letters {
        hasher.write_u8(0);
        text.push(char::from(b'a' + (hasher.finish() % 26) as u8));
    }
    // Blanks count towards the length, and not towards the sketch.
    let blanks = reference.len().min(NAME_LENGTH).saturating_sub(letters);
    text.extend(std::iter::repeat_n(' ', blanks));
}
