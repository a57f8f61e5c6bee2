//! Links, mentions and custom emotes, each of which a reader takes in as one word.
//!
//! Letter by letter, two links to one site are nearly equal, and so are two short replies behind
//! one long mention. So `similar` sees a stand-in for each, which is all equal or all different.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

/// Enough that one link with a random tail is still a flood.
const LINK_LETTERS: usize = 24;
const NAME_LETTERS: usize = 4;
/// The most that a name counts towards `min_length`.
const NAME_LENGTH: usize = 10;
const LONGEST_NAME: usize = 32;
const LONGEST_MARKUP: usize = 64;

/// `visible` text with a stand-in for each reference, if it has any.
pub(super) fn abridge(visible: &str) -> Option<String> {
    let (mut abridged, mut copied) = (String::new(), 0);
    // As on IRC: `ann: hello` or `ann, hello`.
    if let name @ 1.. = name_length(visible)
        && let [b':' | b',', b' ', ..] = visible.as_bytes()[name..]
    {
        push_stand_in(&mut abridged, &visible[..=name], NAME_LETTERS);
        copied = name + 1;
    }
    for at in memchr::memchr3_iter(b':', b'@', b'<', visible.as_bytes()) {
        if at < copied {
            continue;
        }
        let (before, rest) = (&visible[copied..at], &visible[at..]);
        let (start, end, letters) = if let Some(scheme) = link_scheme(before, rest) {
            (
                at - scheme,
                at + rest.find([' ', '\n']).unwrap_or(rest.len()),
                LINK_LETTERS,
            )
        } else if let Some(length) = markup(rest).or_else(|| mention(before, rest)) {
            (at, at + length, NAME_LETTERS)
        } else {
            continue;
        };
        abridged.push_str(&visible[copied..start]);
        push_stand_in(&mut abridged, &visible[start..end], letters);
        copied = end;
    }
    (copied > 0).then(|| abridged + &visible[copied..])
}

fn link_scheme(before: &str, rest: &str) -> Option<usize> {
    let scheme = ["https", "http"]
        .into_iter()
        .find(|scheme| before.ends_with(scheme))?;
    rest.starts_with("://").then_some(scheme.len())
}

/// Discord's and Slack's, such as `<@123>`, `<#123>` and `<:wave:123>`.
fn markup(rest: &str) -> Option<usize> {
    let [b'<', b'@' | b'#' | b':' | b'a', ..] = rest.as_bytes() else {
        return None;
    };
    let mut inside = rest
        .bytes()
        .take(LONGEST_MARKUP)
        .take_while(u8::is_ascii_graphic);
    inside.position(|byte| byte == b'>').map(|end| end + 1)
}

fn mention(before: &str, rest: &str) -> Option<usize> {
    let length = name_length(rest.strip_prefix('@')?);
    let is_address = before.ends_with(|c: char| c.is_ascii_alphanumeric());
    (length > 0 && !is_address).then_some(length + 1)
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
    text.extend(std::iter::repeat_n(
        ' ',
        reference.len().min(NAME_LENGTH).saturating_sub(letters),
    ));
}
