//! `echoguard replay`: what a policy would have done to a chat log.

mod charts;
mod judge;
mod log;
mod options;
mod read;
mod report;
mod summary;
mod terminal;

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use options::Options;
use summary::Summary;

use crate::excerpt::harmless;

/// Reads a log as the command does without flags, and returns how many messages it has.
pub fn count_messages(log: &[u8]) -> anyhow::Result<usize> {
    Ok(
        read::read(log, &options::Format::default(), &mut |_, _| {})?
            .log
            .len(),
    )
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let policy = options.policy.load()?;
    let is_stdin = options.file.as_os_str() == "-";
    let name = if is_stdin {
        "standard input".into()
    } else {
        options.file.display().to_string()
    };
    if let Some(out) = options
        .html
        .as_ref()
        .and_then(|out| out.canonicalize().ok())
    {
        ensure!(
            options.file.canonicalize().ok() != Some(out),
            "--html names the log itself; choose another file for the report"
        );
    }
    let (input, size): (Box<dyn Read>, _) = match is_stdin {
        true => (Box::new(io::stdin()), 0),
        false => File::open(&options.file)
            .and_then(|file| Ok((file.metadata()?.len(), file)))
            .map(|(size, file)| (Box::new(file) as _, size))
            .context(name.clone())?,
    };
    let bar = progress("Reading", size, size > 20_000_000);
    let mut complain = |line, problem: &str| {
        bar.suspend(|| {
            _ = writeln!(
                io::stderr(),
                "{}",
                harmless(&format!("{name}: line {line}: {problem}"))
            )
        })
    };
    let reading =
        read::read(bar.wrap_read(input), &options.format, &mut complain).context(name.clone())?;
    drop(bar);

    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let bar = progress(
        "Judging",
        reading.log.len() as u64,
        reading.log.len() > 300_000 && !options.verdicts,
    );
    let judged = judge::judge(
        &reading.log,
        &policy,
        &bar,
        options.verdicts.then_some(&mut out),
    )?;
    drop(bar);

    let summary = Summary::new(&reading, &policy, &judged);
    if let Some(path) = &options.html {
        let title = options
            .file
            .file_name()
            .filter(|_| !is_stdin)
            .map_or(name.clone(), |name| name.display().to_string());
        let page = report::page(
            &title,
            &summary,
            &charts::Charts::new(&reading.log, &policy, &judged),
            &policy,
        );
        std::fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if options.json {
        writeln!(out, "{}", serde_json::to_string(&summary)?)?;
    } else if !options.verdicts {
        terminal::print(&mut out, &summary, options.html.as_deref())?;
    }
    out.flush()?;
    ensure!(
        reading.bad_rows == 0,
        "{} of the rows in {name} could not be read, and the figures leave them out",
        reading.bad_rows
    );
    Ok(())
}

/// Drawn on a terminal only.
fn progress(label: &'static str, total: u64, is_long: bool) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {percent}%").expect("the template is valid");
    let bar = if is_long {
        ProgressBar::new(total)
    } else {
        ProgressBar::hidden()
    };
    bar.with_style(style)
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
