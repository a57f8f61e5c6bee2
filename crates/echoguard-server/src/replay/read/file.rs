//! Tells a file's format from its opening, and hands it to the reader for that.

use std::io::{BufRead, BufReader, Cursor, Read};

use anyhow::{bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::collector::Collector;
use super::{json, lines, table};

/// How far into a file its format and its headings are looked for.
const OPENING_LINES: usize = 12;
const UNREADABLE: &str = "it is in no form that replay reads: CSV with headings, JSON, \
    or lines such as `[12:58:00] <ann> hello`";

pub fn read(input: impl Read, mut collector: Collector<'_>) -> anyhow::Result<()> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(collector.columns.0.encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true);
    let mut input = BufReader::with_capacity(1 << 16, decoder.build(input));

    let mut opening = Vec::new();
    let mut ranges = Vec::new();
    while ranges.len() < OPENING_LINES {
        let start = opening.len();
        if input.read_until(b'\n', &mut opening)? == 0 {
            break;
        }
        if !opening[start..].trim_ascii().is_empty() {
            ranges.push(start..opening.len());
        }
    }
    let first_lines: Vec<_> = ranges
        .into_iter()
        .map(|line| opening[line].trim_ascii())
        .collect();
    let Some(first) = first_lines.first() else {
        return Ok(());
    };
    refuse_other_formats(first)?;

    let mut is_text = false;
    if json::is_lines(&first_lines) {
        json::read_lines(Cursor::new(opening).chain(input), &mut collector)?;
    } else if json::is_document(first) && !lines::is_text(&first_lines[..1]) {
        input.read_to_end(&mut opening)?;
        json::read_document(&opening, &mut collector)?;
    } else {
        let dialect = table::Dialect::of(&opening, &collector.columns);
        is_text = !dialect.has_headings && lines::is_text(&first_lines);
        if is_text {
            let input = Cursor::new(&opening).chain(input);
            lines::read(input, dialect.line_end, &mut collector)?;
        } else {
            ensure!(dialect.has_headings || dialect.fits(&opening), UNREADABLE);
            table::read(
                opening[dialect.preamble_bytes..].chain(input),
                dialect,
                &mut collector,
            )?;
        }
    }
    let messages = collector.finish()?;
    ensure!(
        messages > 0 || !is_text,
        "no line has a sender and a message, as in `[12:58:00] <ann> hello`; \
         for a table with no headings, give its columns by number"
    );
    Ok(())
}

fn refuse_other_formats(first_line: &[u8]) -> anyhow::Result<()> {
    match first_line {
        [b'P', b'K', 3, 4, ..] => {
            bail!("it is a workbook or a zip archive; save it as CSV, or unpack it")
        }
        [0x1f, 0x8b, ..] => {
            bail!("it is compressed; pipe it in: gunzip -c FILE | echoguard replay -")
        }
        [b'<', b'?' | b'!' | b'h' | b'H', ..] => {
            bail!("it is XML or HTML, which replay cannot read; export the chat as JSON or CSV")
        }
        _ if first_line.contains(&0) => bail!(
            "it is not UTF-8 text; save it as UTF-8 or, for UTF-16 without a byte order mark, \
             add --encoding utf-16le"
        ),
        _ => Ok(()),
    }
}
