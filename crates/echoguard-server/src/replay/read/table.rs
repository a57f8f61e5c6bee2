//! CSV and its kin.

use std::io::Read;

use csv::{ByteRecord, Position, ReaderBuilder, StringRecord, Terminator};

use super::collector::{Collector, NOT_UTF8};
use super::columns::{Columns, Field, Use};
use super::row::Row;

#[derive(Clone, Copy)]
pub struct Dialect {
    delimiter: u8,
    pub line_end: u8,
    /// What stands above the headings, such as a title or Excel's `sep=;`.
    pub preamble_bytes: usize,
    preamble_lines: u64,
    /// Whether the columns that are needed were found.
    pub has_headings: bool,
}

impl Dialect {
    /// The headings are the first line that has every column needed, under some delimiter.
    pub fn of(opening: &[u8], columns: &Columns<'_>) -> Self {
        let first_end = opening
            .iter()
            .position(|byte| b"\r\n".contains(byte))
            .unwrap_or(opening.len());
        let line_end = if matches!(opening[first_end..], [b'\r', next, ..] if next != b'\n') {
            b'\r'
        } else {
            b'\n'
        };
        let (mut best, mut preamble_bytes) = (None, 0);
        for (line, preamble_lines) in opening.split_inclusive(|&byte| byte == line_end).zip(0..) {
            let text = String::from_utf8_lossy(line);
            for delimiter in *b",\t;|" {
                let names: Vec<_> = text
                    .split(char::from(delimiter))
                    .map(|name| name.trim().trim_matches('"'))
                    .collect();
                let dialect = Self {
                    delimiter,
                    line_end,
                    preamble_bytes,
                    preamble_lines,
                    has_headings: columns.require(&names).is_ok(),
                };
                if dialect.has_headings {
                    return dialect;
                }
                // Failing that, the error should list the likeliest headings.
                let merit = (
                    names
                        .iter()
                        .zip(0..)
                        .filter(|(name, place)| !columns.uses(name, *place).is_empty())
                        .count(),
                    if preamble_lines == 0 { names.len() } else { 0 },
                );
                best = best
                    .filter(|(most, _)| *most >= merit)
                    .or(Some((merit, dialect)));
            }
            preamble_bytes += line.len();
        }
        best.expect("the opening has a line").1
    }

    /// Whether the opening's first lines have one number of cells, and enough for a message.
    pub fn fits(&self, opening: &[u8]) -> bool {
        let mut builder = ReaderBuilder::new();
        builder
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true);
        let rows = builder
            .from_reader(&opening[self.preamble_bytes..])
            .into_byte_records();
        let widths: Vec<_> = rows.flatten().take(3).map(|row| row.len()).collect();
        widths.iter().all(|&width| width >= 2 && width == widths[0])
    }
}

pub fn read(
    input: impl Read,
    dialect: Dialect,
    collector: &mut Collector<'_>,
) -> anyhow::Result<()> {
    // With one byte as the line end, and one after the last row, the reader's place gives exact
    // lines.
    let line_end = [dialect.line_end];
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(dialect.delimiter)
        .terminator(Terminator::Any(dialect.line_end))
        .quoting(!collector.columns.0.no_quotes)
        .has_headers(false)
        .flexible(true);
    let mut reader = builder
        .buffer_capacity(1 << 16)
        .from_reader(input.chain(&line_end[..]));
    let (mut bytes, mut uses) = (ByteRecord::new(), Vec::<(usize, Use)>::new());
    while reader.read_byte_record(&mut bytes)? {
        let (earliest, end) = (
            bytes.position().map_or(1, Position::line),
            reader.position(),
        );
        let is_one_line = dialect.line_end == b'\n' && end.line() == earliest + 1;
        let breaks = if is_one_line {
            0
        } else {
            memchr::memchr_iter(b'\n', bytes.as_slice()).count() as u64
        };
        let line = if dialect.line_end == b'\n' {
            earliest.max(end.line() - 1 - breaks)
        } else {
            end.record()
        };
        let line = line + dialect.preamble_lines;
        let record = match StringRecord::from_byte_record(bytes) {
            Ok(record) => record,
            Err(error) => {
                collector.reject(line, NOT_UTF8)?;
                // Without headings nothing can be read.
                anyhow::ensure!(!collector.names.is_empty(), "line {line}: {NOT_UTF8}");
                bytes = error.into_byte_record();
                continue;
            }
        };
        let cell = |place| {
            record.get(place).map(|cell: &str| {
                if place + 1 == record.len() {
                    cell.strip_suffix('\r').unwrap_or(cell)
                } else {
                    cell
                }
            })
        };
        let cells = || (0..record.len()).filter_map(cell);
        let mut is_row = !record.as_slice().trim_ascii().is_empty();
        if is_row && collector.names.is_empty() {
            // With numbered columns there may be no headings. Then the first line has a time.
            is_row =
                collector.columns.are_numbered() && cells().any(|it| collector.times.is_time(it));
            for (cell, place) in cells().zip(0..) {
                let name = if is_row {
                    (place + 1).to_string()
                } else {
                    cell.into()
                };
                uses.extend(collector.add_column(name).into_iter().map(|it| (place, it)));
            }
            collector.require_columns()?;
        }
        if !is_row {
            // A blank line, or the headings.
        } else if record.len() > collector.names.len()
            && cells()
                .skip(collector.names.len())
                .any(|cell| !cell.trim().is_empty())
        {
            let (found, expected) = (record.len(), collector.names.len());
            let problem = format!(
                "it has {found} columns, not {expected}; \
                 a text that holds the delimiter needs quotes"
            );
            collector.reject(line, &problem)?;
        } else if breaks > 0 && swallows_rows(&record, dialect, &uses, collector) {
            let problem = format!(
                "a quote that is not closed swallows up to {breaks} more lines; \
                 if this file never quotes its cells, add --no-quotes"
            );
            collector.reject(line, &problem)?;
        } else {
            let mut row = Row::default();
            for &(place, it) in &uses {
                let is_text = it.0 == Field::Text;
                if let Some(value) = cell(place) {
                    let value = if is_text { value } else { value.trim_ascii() };
                    row.offer(it, place, value.into());
                }
            }
            collector.add(line, &mut row)?;
        }
        bytes = record.into_byte_record();
    }
    Ok(())
}

/// Whether a cell holds a line that is a row in its own right, which the reader does not mind.
fn swallows_rows(
    record: &StringRecord,
    dialect: Dialect,
    uses: &[(usize, Use)],
    collector: &Collector<'_>,
) -> bool {
    let time = uses
        .iter()
        .filter(|(_, (field, _))| *field == Field::Time)
        .min_by_key(|(_, (_, rank))| *rank);
    record
        .iter()
        .flat_map(|cell| cell.lines().skip(1))
        .any(|line| {
            let cells: Vec<_> = line.split(char::from(dialect.delimiter)).collect();
            let is_time = |&(place, _): &(usize, Use)| {
                let own = record.get(place).unwrap_or_default();
                cells
                    .get(place)
                    .is_some_and(|cell| collector.times.is_like_the_others(cell, own))
            };
            cells.len() >= 3 && time.is_some_and(is_time)
        })
}
