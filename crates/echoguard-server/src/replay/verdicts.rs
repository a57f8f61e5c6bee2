//! The lines of `--verdicts`.

use std::io::{self, Write};

use echoguard::{Message, Verdict};
use serde::Serialize;

use super::log::Entry;
use super::read::Reading;

#[derive(Serialize)]
struct Line<'a> {
    /// Only when there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<u64>,
    #[serde(flatten)]
    verdict: &'a Verdict,
    #[serde(flatten)]
    message: Option<Message<'a>>,
    /// The sender's name, beside a message whose `nick` is an id.
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
}

pub fn write(
    out: &mut impl Write,
    reading: &Reading,
    entry: &Entry<'_>,
    verdict: &Verdict,
    with_message: bool,
) -> io::Result<()> {
    let line = Line {
        file: (reading.files.len() > 1).then(|| &*reading.files[entry.origin.file]),
        line: entry.origin.line,
        row: Some(entry.origin.row).filter(|&row| row > 0),
        verdict,
        message: with_message.then(|| entry.message.ts(entry.time as f64 / 1000.0)),
        name: if with_message { entry.name } else { "" },
    };
    serde_json::to_writer(&mut *out, &line)?;
    out.write_all(b"\n")
}
