//! From files, as an exporter or a spreadsheet saved them, to one log in time order.

mod collector;
mod columns;
mod file;
mod files;
mod format;
mod json;
mod lines;
mod midnight;
mod platforms;
mod row;
mod spreadsheet;
mod table;
mod time;
mod written_time;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use indicatif::ProgressBar;

use collector::Collector;
pub use collector::Reading;
use files::{Source, Sources};
pub use format::Format;

/// `complain` hears of each bad row, and of each file in a folder that is left out.
pub fn read(
    paths: &[PathBuf],
    format: &Format,
    progress: impl FnOnce(u64) -> ProgressBar,
    complain: impl Fn(&str),
) -> anyhow::Result<Reading> {
    let Sources { files, names } = Sources::find(paths)?;
    let sizes = files
        .iter()
        .filter_map(|source| source.path.metadata().ok());
    let bar = progress(sizes.map(|file| file.len()).sum());
    let mut reading = Reading::default();
    reading.names = names;
    let mut left_out = 0;
    for source in &files {
        let name = source.name();
        let first = reading.log.len();
        let mut about_row = |line, problem: &str| {
            bar.suspend(|| complain(&format!("{name}: line {line}: {problem}")))
        };
        let collector = Collector::new(source, format, &mut reading, &mut about_row);
        let read = open(source).and_then(|input| file::read(bar.wrap_read(input), collector));
        match read.context(name.clone()) {
            Err(error) if source.is_found => {
                bar.suspend(|| complain(&format!("{error:#}")));
                reading.log.truncate(first);
                left_out += 1;
            }
            read => read?,
        }
    }
    ensure!(left_out < files.len(), "none of the files can be read");
    reading.bad_files = left_out;
    reading.log.merge_files();
    Ok(reading)
}

/// Reads a log as the command does without flags, and returns how many messages it has.
pub fn count_messages(log: &[u8]) -> anyhow::Result<usize> {
    let mut reading = Reading::default();
    let (source, format) = (Source::default(), Format::default());
    file::read(
        log,
        Collector::new(&source, &format, &mut reading, &mut |_, _| {}),
    )?;
    Ok(reading.log.len())
}

fn open(source: &Source) -> anyhow::Result<Box<dyn Read>> {
    Ok(if source.is_stdin() {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(&source.path)?)
    })
}
