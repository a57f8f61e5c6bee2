//! CSV and its kin.

use std::io::Read;

use csv::{ByteRecord, Position, ReaderBuilder, StringRecord, Terminator};

use super::NOT_UTF8;
use super::collector::{Collector, Row};
use super::columns::{Columns, Field, Use};

#[derive(Clone, Copy)]
pub struct Dialect {
    delimiter: u8,
    line_end: u8,
    /// Excel's `sep=;` stands before the headings.
    has_hint: bool,
}

impl Dialect {
    /// The delimiter is the one under which the most headings are known.
    pub fn of(first_line: &[u8], columns: &Columns<'_>) -> Self {
        let heading = first_line.split(|&byte| byte == b'\r').next().unwrap_or_default();
        let line_end = if heading.len() < first_line.len() { b'\r' } else { b'\n' };
        if let [b's', b'e', b'p', b'=', delimiter] = *heading {
            return Self { delimiter, line_end, has_hint: true };
        }
        let heading = String::from_utf8_lossy(heading);
        let merit = |&delimiter: &u8| {
            let names = || heading.split(char::from(delimiter)).map(|name| name.trim_matches('"'));
            (names().filter(|name| !columns.uses(name).is_empty()).count(), names().count())
        };
        Self {
            delimiter: b"|;\t,".iter().copied().max_by_key(merit).unwrap_or(b','),
            line_end,
            has_hint: false,
        }
    }
}

pub fn read(
    input: impl Read,
    dialect: Dialect,
    collector: &mut Collector<'_>,
) -> anyhow::Result<()> {
    // With one byte as the line end, and one after the last row, the reader's place gives exact lines.
    let line_end = [dialect.line_end];
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(dialect.delimiter)
        .terminator(Terminator::Any(dialect.line_end))
        .has_headers(false)
        .flexible(true);
    let mut reader = builder.buffer_capacity(1 << 16).from_reader(input.chain(&line_end[..]));
    let (mut bytes, mut uses, mut skip_hint) =
        (ByteRecord::new(), Vec::<(usize, Use)>::new(), dialect.has_hint);
    while reader.read_byte_record(&mut bytes)? {
        let breaks = memchr::memchr_iter(b'\n', bytes.as_slice()).count() as u64;
        let (earliest, end) = (bytes.position().map_or(1, Position::line), reader.position());
        let line = if dialect.line_end == b'\n' {
            earliest.max(end.line() - 1 - breaks)
        } else {
            end.record()
        };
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
        if record.as_slice().trim_ascii().is_empty() || std::mem::take(&mut skip_hint) {
            // Not a row.
        } else if collector.names.is_empty() {
            collector.names = cells().map(Into::into).collect();
            collector.require_columns()?;
            uses.extend(cells().enumerate().flat_map(|(place, name)| {
                collector.columns.uses(name).into_iter().map(move |it| (place, it))
            }));
        } else if record.len() > collector.names.len()
            && cells().skip(collector.names.len()).any(|cell| !cell.trim().is_empty())
        {
            let (found, expected) = (record.len(), collector.names.len());
            collector.reject(line, &format!("it has {found} columns, not {expected}; a text that holds the delimiter needs quotes"))?;
        } else if breaks > 0 && swallows_rows(&record, dialect, &uses, collector) {
            collector.reject(line, "a quote that is not closed swallows the rows after it")?;
        } else {
            let mut row = Row::default();
            for &(place, it) in &uses {
                cell(place).inspect(|&value| {
                    row.offer(
                        it,
                        place,
                        if it.0 == Field::Text { value } else { value.trim_ascii() }.into(),
                    )
                });
            }
            collector.add(line, &row)?;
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
    record.iter().flat_map(|cell| cell.lines().skip(1)).any(|line| {
        let cells: Vec<_> = line.split(char::from(dialect.delimiter)).collect();
        let is_time = |&(place, _): &(usize, Use)| {
            cells.get(place).is_some_and(|cell| collector.times.is_like_the_others(cell))
        };
        cells.len() >= 3 && time.is_some_and(is_time)
    })
}
