//! `echoguard replay` beside a loop that only parses and checks.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use echoguard::{Guard, ManualClock, Message};
use serde::{Deserialize, Serialize};

use crate::process::{built, memory};
use crate::table::{Table, Target, medians};
use crate::traffic::Corpus;

#[derive(Serialize, Deserialize)]
struct Row<'a> {
    ts: f64,
    #[serde(borrow)]
    room: Cow<'a, str>,
    #[serde(borrow)]
    nick: Cow<'a, str>,
    #[serde(borrow)]
    message: Cow<'a, str>,
}

/// The conversation again and again, a hundred messages to the second.
fn write(corpus: &Corpus, rows: usize, path: &Path, is_csv: bool) {
    let lines = corpus.lines.iter().cycle().take(rows).enumerate();
    let rows = lines.map(|(number, line)| Row {
        ts: (170_000_000_000 + number) as f64 / 100.0,
        room: (&line.room).into(),
        nick: (&line.nick).into(),
        message: (&line.message).into(),
    });
    if is_csv {
        let mut out = csv::Writer::from_path(path).unwrap();
        return rows.for_each(|row| out.serialize(row).unwrap());
    }
    let mut out = BufWriter::new(File::create(path).unwrap());
    rows.for_each(|row| writeln!(out, "{}", serde_json::to_string(&row).unwrap()).unwrap());
}

/// Seconds, and refusals.
fn bare_loop(path: &Path, is_csv: bool) -> (f64, u64) {
    let (start, clock, mut refused) = (Instant::now(), ManualClock::default(), 0);
    let guard = Guard::builder().clock(&clock).build().unwrap();
    let mut check = |row: Row<'_>| {
        clock.set(Duration::from_millis((row.ts * 1000.0).round() as u64));
        refused += u64::from(
            !guard
                .check(&Message::new(&row.nick, &row.message).room(&row.room))
                .unwrap()
                .is_allowed(),
        );
    };
    if is_csv {
        let (mut reader, mut record) = (
            csv::Reader::from_path(path).unwrap(),
            csv::StringRecord::new(),
        );
        while reader.read_record(&mut record).unwrap() {
            check(record.deserialize(None).unwrap());
        }
    } else {
        let (mut reader, mut line) = (
            BufReader::with_capacity(1 << 16, File::open(path).unwrap()),
            String::new(),
        );
        while reader.read_line(&mut line).unwrap() > 0 {
            check(serde_json::from_str(&line).unwrap());
            line.clear();
        }
    }
    (start.elapsed().as_secs_f64(), refused)
}

/// Seconds, refusals, and the peak of memory in bytes.
fn command(path: &Path, flags: &[&Path]) -> (f64, u64, f64) {
    let (start, mut peak) = (Instant::now(), 0.0);
    let mut child = Command::new(built("echoguard"))
        .args(["replay", "--json"])
        .arg(path)
        .args(flags)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while child.try_wait().unwrap().is_none() {
        peak = memory(child.id(), "VmHWM").max(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    let summary: serde_json::Value =
        serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    (
        start.elapsed().as_secs_f64(),
        summary["refused"].as_u64().unwrap(),
        peak,
    )
}

pub fn run(corpus: &Corpus, table: &mut Table) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("log");
    for (format, is_csv) in [("JSON Lines", false), ("CSV", true)] {
        for (millions, rounds) in [(1, 5), (10, 1)] {
            write(corpus, millions * 1_000_000, &path, is_csv);
            let times = medians(rounds, || {
                let (ours, theirs) = (command(&path, &[]), bare_loop(&path, is_csv));
                assert_eq!(ours.1, theirs.1);
                [ours.0, theirs.0]
            });
            table.share(
                &format!("`replay` : parse and check, {millions} M rows of {format}"),
                Target::AtMost(2.0),
                times,
                "s",
            );
        }
        let sizes = [
            command(&path, &["--html".as_ref(), &dir.path().join("report")]).2,
            path.metadata().unwrap().len() as f64,
        ];
        table.share(
            &format!("`replay --html` memory : the file, 10 M rows of {format}"),
            Target::AtMost(3.0),
            sizes.map(|bytes| bytes / 1e6),
            "MB",
        );
    }
}
