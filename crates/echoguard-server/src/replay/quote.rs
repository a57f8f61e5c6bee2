//! A message of the log, made fit to show.

use serde::Serialize;

use super::log::Entry;
use super::read::Reading;
use crate::excerpt::{harmless, reveal};

const EXCERPT_CHARS: usize = 240;

#[derive(Serialize)]
pub struct Quote {
    /// Only when there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u64,
    /// Only in a JSON document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<u64>,
    /// Unix milliseconds.
    pub time: i64,
    pub room: String,
    pub nick: String,
    /// Only when `nick` is a name that others may have too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender_id: Option<String>,
    pub message: String,
}

impl Quote {
    pub fn excerpt(reading: &Reading, index: usize) -> Self {
        Self::new(reading, &reading.log.get(index), EXCERPT_CHARS)
    }

    pub fn new(reading: &Reading, entry: &Entry<'_>, most_chars: usize) -> Self {
        let Entry {
            message, origin, ..
        } = entry;
        let mut text = reveal(&message.text, most_chars);
        if !message.attachments.is_empty() {
            let names = reveal(&message.attachments.join(", "), 80);
            text = format!("{text} [attachment] {names}").trim_start().into();
        }
        Self {
            file: (reading.files.len() > 1).then(|| harmless(&reading.files[origin.file])),
            line: origin.line,
            row: Some(origin.row).filter(|&row| row > 0),
            time: entry.time,
            room: reveal(&message.room, 60),
            nick: reveal(entry.shown_name(), 40),
            sender_id: (!entry.name.is_empty()).then(|| reveal(&message.nick, 40)),
            message: text,
        }
    }
}

/// The text as a string in a policy file, with nothing in it that is not seen.
pub fn toml_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if harmless(c.encode_utf8(&mut [0; 4])).starts_with(c) => quoted.push(c),
            _ => quoted.push_str(&format!("\\U{:08X}", u32::from(c))),
        }
    }
    quoted + "\""
}
