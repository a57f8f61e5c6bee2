//! From a file, as an exporter or a spreadsheet saved it, to a log in time order.

mod collector;
mod columns;
mod json;
mod table;
mod time;
mod written_time;

use std::io::{BufRead, BufReader, Cursor, Read};

use anyhow::ensure;
use encoding_rs_io::DecodeReaderBytesBuilder;

use collector::Collector;
pub use time::TimeFormat;

use super::log::Log;
use super::options::Format;

const NOT_UTF8: &str =
    "it is not UTF-8; name the file's encoding with --encoding, such as gbk or windows-1252";

/// How far into a file its format and its headings are looked for.
const OPENING_LINES: usize = 12;

#[derive(Default)]
pub struct Reading {
    pub log: Log,
    pub service_notices: u64,
    pub bad_rows: u64,
    /// Which column gave each field of the first message.
    pub columns: Vec<(&'static str, String)>,
}

/// `complain` hears of each bad row, with its line.
pub fn read(
    input: impl Read,
    format: &Format,
    complain: &mut dyn FnMut(u64, &str),
) -> anyhow::Result<Reading> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(format.encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true);
    let mut input = BufReader::with_capacity(1 << 16, decoder.build(input));

    let (mut opening, mut lines) = (Vec::new(), Vec::new());
    while lines.len() < OPENING_LINES {
        let start = opening.len();
        if input.read_until(b'\n', &mut opening)? == 0 {
            break;
        }
        lines.extend((!opening[start..].trim_ascii().is_empty()).then_some(start..opening.len()));
    }
    let lines: Vec<_> = lines
        .into_iter()
        .map(|line| opening[line].trim_ascii())
        .collect();
    let mut collector = Collector::new(format, complain);
    let Some(first) = lines.first() else {
        return collector.finish();
    };
    ensure!(
        !first.starts_with(b"PK\x03\x04"),
        "it is a workbook or a zip archive; save it as CSV, or unpack it"
    );
    ensure!(
        !first.starts_with(b"\x1f\x8b"),
        "it is compressed; pipe it in: gunzip -c FILE | echoguard replay -"
    );
    ensure!(
        !first.contains(&0),
        "it is not UTF-8 text; save it as UTF-8 or, for UTF-16 without a byte order mark, add --encoding utf-16le"
    );

    if json::is_lines(&lines) {
        json::read_lines(Cursor::new(opening).chain(input), &mut collector)?;
    } else if json::is_document(first) {
        input.read_to_end(&mut opening)?;
        json::read_document(&opening, &mut collector)?;
    } else {
        let dialect = table::Dialect::of(&opening, &collector.columns);
        table::read(
            opening[dialect.preamble_bytes..].chain(input),
            dialect,
            &mut collector,
        )?;
    }
    collector.finish()
}
