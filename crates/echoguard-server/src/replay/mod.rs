//! `echoguard replay`: what a policy would have done to a chat log.

mod bots;
mod causes;
mod change;
mod charts;
mod judge;
mod log;
mod options;
mod quote;
mod read;
mod report;
mod review;
mod summary;
mod tallies;
mod terminal;
mod verdicts;

use std::io::{self, BufWriter, Write};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use change::Change;
pub use options::Options;
pub use read::count_messages;
use summary::Summary;
use tallies::Tallies;

use crate::excerpt::harmless;
use crate::policy::Flags;

pub fn run(options: &Options) -> anyhow::Result<()> {
    let policy = options.policy.load()?;
    let against = options.against.as_deref().map(Flags::named);
    let other_policy = against
        .as_ref()
        .map(Flags::load)
        .transpose()
        .context("--against")?;
    if let Some(out) = options
        .html
        .as_ref()
        .and_then(|out| out.canonicalize().ok())
    {
        let is_log = options
            .files
            .iter()
            .any(|file| file.canonicalize().is_ok_and(|it| it == out));
        ensure!(
            !is_log,
            "--html names the log itself; choose another file for the report"
        );
    }
    let reading_bar = |bytes| progress("Reading", bytes, bytes > 20_000_000);
    let complain = |problem: &str| _ = writeln!(io::stderr(), "{}", harmless(problem));
    let reading = read::read(&options.files, &options.format, reading_bar, complain)?;
    let log = &reading.log;

    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let bar = progress(
        "Judging",
        log.len() as u64,
        log.len() > 300_000 && !options.verdicts,
    );
    let mut tallies = Tallies::default();
    let judged = judge::judge(log, &policy, |index, entry, verdict| {
        if index % (1 << 14) == 0 {
            bar.set_position(index as u64);
        }
        tallies.add(index, &entry.message, verdict, &policy);
        if options.verdicts {
            verdicts::write(&mut out, &reading, entry, verdict, options.with_message)?;
        }
        Ok(())
    })?;
    drop(bar);

    let mut summary = Summary::new(
        &reading,
        &policy,
        options.policy.describe(),
        &judged,
        tallies,
    )?;
    let other = other_policy
        .map(|policy| judge::judge_quietly(log, &policy))
        .transpose()?;
    if let Some((flags, other)) = against.zip(other.as_ref()) {
        summary.against = Some(Change::new(&reading, flags.describe(), other, &judged));
    }
    if let Some(path) = &options.html {
        let charts = charts::Charts::new(log, &options.policy, &policy, &judged)?;
        let review = review::Review::new(&reading, &policy, &judged, other.as_ref())?;
        let page = report::page(&options.files, &summary, &charts, &review, &policy);
        std::fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if options.json {
        writeln!(out, "{}", serde_json::to_string(&summary)?)?;
    } else if !options.verdicts {
        terminal::print(&mut out, &summary, options.html.as_deref())?;
    }
    out.flush()?;
    for (count, what) in [
        (reading.bad_rows, "rows"),
        (reading.bad_files as u64, "files"),
    ] {
        ensure!(
            count == 0,
            "{count} of the {what} could not be read, and the figures leave them out"
        );
    }
    Ok(())
}

/// Drawn on a terminal only.
fn progress(label: &'static str, total: u64, is_long: bool) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%");
    let bar = if is_long {
        ProgressBar::new(total)
    } else {
        ProgressBar::hidden()
    };
    let bar = bar.with_style(style.expect("the template is valid"));
    bar.with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
