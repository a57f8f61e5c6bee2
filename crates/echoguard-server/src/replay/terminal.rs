//! The summary, for a terminal.

use std::io::{self, Write};
use std::path::Path;

use indicatif::HumanCount;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::summary::{Quote, Summary};

const TOP: usize = 5;
const EXAMPLES_OF_A_RULE: usize = 2;

pub fn print(out: &mut impl Write, summary: &Summary, report: Option<&Path>) -> io::Result<()> {
    let count = |number: u64| HumanCount(number).to_string();
    let share = |number: u64| {
        format!(
            "{:.2}%",
            100.0 * number as f64 / summary.messages.max(1) as f64
        )
    };
    writeln!(
        out,
        "{} messages, {} refused ({})",
        count(summary.messages as u64),
        count(summary.refused),
        share(summary.refused)
    )?;
    for (counts, note) in [
        (&summary.by_rule, ""),
        (&summary.shadow, "  on trial, not refused"),
    ] {
        for (rule, &number) in counts {
            writeln!(
                out,
                "  {rule:8} {:>10} {:>7}{note}",
                count(number),
                share(number)
            )?;
        }
    }
    writeln!(out)?;
    if let (Some(first), Some(last), Some(minute)) =
        (summary.first, summary.last, &summary.busiest_minute)
    {
        let columns: Vec<_> = summary
            .columns
            .iter()
            .map(|(field, column)| format!("{field} from `{column}`"))
            .collect();
        writeln!(out, "Read             {}", columns.join(", "))?;
        writeln!(out, "Period           {} to {}", clock(first), clock(last))?;
        writeln!(
            out,
            "Busiest minute   {}: {} messages, {} refused",
            clock(minute.time),
            count(minute.messages as u64),
            minute.refused
        )?;
    }
    let asides = [
        ("Mutes started", summary.mutes_started, ""),
        ("Service notices", summary.service_notices, " skipped"),
        ("Bad rows", summary.bad_rows, " left out"),
    ];
    for (label, number, note) in asides.into_iter().filter(|(_, number, _)| *number > 0) {
        writeln!(out, "{label:16} {}{note}", count(number))?;
    }
    if summary.refused > 0 {
        writeln!(
            out,
            "\nSenders refused most, of {}",
            count(summary.senders_refused as u64)
        )?;
        for top in summary.top_senders.iter().take(TOP) {
            writeln!(
                out,
                "  {:>7}  {}",
                count(top.refused.into()),
                top.first.nick
            )?;
        }
        writeln!(out, "\nTexts refused most")?;
        for top in summary.top_texts.iter().take(TOP) {
            writeln!(
                out,
                "  {:>7}  {}",
                count(top.refused.into()),
                clip(&top.first.message, 68)
            )?;
        }
    }
    for examples in summary.examples.chunk_by(|a, b| a.rule == b.rule) {
        writeln!(out, "\nExamples of {}", examples[0].rule)?;
        for example in examples.iter().take(EXAMPLES_OF_A_RULE) {
            let gap = (example.refused.time - example.earlier.time) as f64 / 1000.0;
            print_quote(out, "earlier", &example.earlier)?;
            print_quote(out, &format!("{gap:.0} s later"), &example.refused)?;
        }
    }
    report.map_or(Ok(()), |path| {
        writeln!(out, "\nThe report is in {}", path.display())
    })
}

fn print_quote(out: &mut impl Write, label: &str, quote: &Quote) -> io::Result<()> {
    writeln!(
        out,
        "  {label:>11}  line {:<7} {}",
        quote.line,
        clip(&format!("{}: {}", quote.nick, quote.message), 72)
    )
}

/// Keeps both ends, since a disguise is often in the tail.
fn clip(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let within = |mut left: isize| {
        move |c: &char| {
            left -= c.width().unwrap_or(0) as isize;
            left >= 0
        }
    };
    let tail: Vec<_> = text.chars().rev().take_while(within(20)).collect();
    text.chars()
        .take_while(within(columns as isize - 21))
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}

/// In UTC. A time in the first year of Unix time is an offset into a recording.
fn clock(millis: i64) -> String {
    match jiff::Timestamp::from_millisecond(millis) {
        Ok(time) if millis > 365 * 86_400_000 => time.strftime("%Y-%m-%d %H:%M:%S").to_string(),
        _ => format!(
            "{}:{:02}:{:02}",
            millis / 3_600_000,
            (millis / 60_000 % 60).abs(),
            (millis / 1000 % 60).abs()
        ),
    }
}
