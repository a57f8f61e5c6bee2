//! The summary, for a terminal.

use std::io::{self, Write};
use std::path::Path;

use indicatif::HumanCount;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::change::Change;
use super::quote::Quote;
use super::summary::Summary;

const TOP: usize = 5;
const EXAMPLES_OF_A_RULE: usize = 2;

pub fn print(out: &mut impl Write, summary: &Summary, report: Option<&Path>) -> io::Result<()> {
    print_totals(out, summary)?;
    print_what_was_read(out, summary)?;
    if let Some(change) = &summary.against {
        print_change(out, change)?;
    }
    print_most_refused(out, summary)?;
    for examples in summary.examples.chunk_by(|a, b| a.rule == b.rule) {
        writeln!(out, "\nExamples of {}", examples[0].rule)?;
        for example in examples.iter().take(EXAMPLES_OF_A_RULE) {
            let gap = (example.refused.time - example.earlier.time) as f64 / 1000.0;
            print_quote(out, "earlier", &example.earlier)?;
            print_quote(out, &format!("{gap:.0} s later"), &example.refused)?;
        }
    }
    if let Some(path) = report {
        writeln!(out, "\nThe report is in {}", path.display())?;
    }
    Ok(())
}

fn count(number: impl TryInto<u64>) -> String {
    HumanCount(number.try_into().unwrap_or(u64::MAX)).to_string()
}

fn print_totals(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let Summary {
        messages, refused, ..
    } = *summary;
    let share = |number: u64| format!("{:.2}%", 100.0 * number as f64 / messages.max(1) as f64);
    writeln!(
        out,
        "{} messages, {} refused ({})",
        count(messages),
        count(refused),
        share(refused)
    )?;
    for (counts, note) in [
        (&summary.by_rule, ""),
        (&summary.shadow, "  in shadow, not refused"),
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
    if let Some(step) = summary.coarse_step_seconds {
        let steps = if step == 60 {
            "whole minutes".into()
        } else {
            format!("steps of {step} s")
        };
        writeln!(
            out,
            "\nThe times are in {steps}. Messages look closer together than they were,"
        )?;
        writeln!(
            out,
            "so short windows and `slow` refuse more here than they would live."
        )?;
    }
    Ok(())
}

fn print_what_was_read(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "\nPolicy           {}", summary.policy)?;
    if let (Some(first), Some(last), Some(minute)) =
        (summary.first, summary.last, &summary.busiest_minute)
    {
        let columns = summary
            .columns
            .iter()
            .map(|(field, column)| format!("{field} from `{column}`"));
        writeln!(
            out,
            "Read             {}",
            columns.collect::<Vec<_>>().join(", ")
        )?;
        writeln!(out, "Period           {} to {}", clock(first), clock(last))?;
        let busiest = format!(
            "{} messages, {} refused",
            count(minute.messages),
            minute.refused
        );
        writeln!(out, "Busiest minute   {}: {busiest}", clock(minute.time))?;
    }
    let several_files = if summary.files > 1 {
        summary.files as u64
    } else {
        0
    };
    let asides = [
        ("Files", several_files, ", as the rooms of one space"),
        ("Mutes started", summary.mutes_started, ""),
        ("Service notices", summary.service_notices, " skipped"),
        ("Bad rows", summary.bad_rows, " left out"),
        ("Bad files", summary.bad_files as u64, " left out"),
    ];
    for (label, number, note) in asides.into_iter().filter(|(_, number, _)| *number > 0) {
        writeln!(out, "{label:16} {}{note}", count(number))?;
    }
    Ok(())
}

fn print_change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    writeln!(
        out,
        "\nAgainst {}, which refuses {}",
        change.policy,
        count(change.refused)
    )?;
    for (label, number, examples) in [
        (
            "newly refused",
            change.newly_refused,
            &change.newly_refused_examples,
        ),
        (
            "newly allowed",
            change.newly_allowed,
            &change.newly_allowed_examples,
        ),
    ] {
        writeln!(out, "  {} {label}", count(number))?;
        examples
            .iter()
            .try_for_each(|quote| print_quote(out, "such as", quote))?;
    }
    Ok(())
}

fn print_most_refused(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let Summary {
        top_senders,
        top_texts,
        ..
    } = summary;
    if top_senders.is_empty() {
        return Ok(());
    }
    match summary.refused {
        0 => writeln!(out, "\nSenders whom shadow rules would refuse most")?,
        _ => writeln!(
            out,
            "\nSenders refused most, of {}",
            count(summary.senders_refused)
        )?,
    }
    for top in top_senders.iter().take(TOP) {
        let has_namesake = top_senders
            .iter()
            .filter(|it| it.first.nick == top.first.nick)
            .count()
            > 1;
        let id = top.first.sender_id.as_ref().filter(|_| has_namesake);
        let id = id.map_or(String::new(), |id| format!(" ({id})"));
        writeln!(out, "  {:>7}  {}{id}", count(top.refused), top.first.nick)?;
    }
    if let Some(bots) = &summary.likely_bots {
        writeln!(out, "\nLikely bots")?;
        for bot in &bots.senders {
            writeln!(out, "  {}: {}", bot.nick, bot.why)?;
        }
        writeln!(
            out,
            "These lines of policy would exempt them:\n{}",
            bots.exempt
        )?;
    }
    if !top_texts.is_empty() {
        writeln!(out, "\nTexts refused most, as `exempt.messages` takes them")?;
    }
    for top in top_texts.iter().take(TOP) {
        let text = top.exempt.as_deref().unwrap_or_default();
        writeln!(out, "  {:>7}  {}", count(top.refused), clip(text, 400))?;
    }
    Ok(())
}

fn print_quote(out: &mut impl Write, label: &str, quote: &Quote) -> io::Result<()> {
    let place = quote
        .row
        .map_or(format!("line {}", quote.line), |row| format!("row {row}"));
    let file = quote
        .file
        .as_ref()
        .map_or(String::new(), |file| format!("{file} "));
    let said = clip(&format!("{}: {}", quote.nick, quote.message), 72);
    writeln!(out, "  {label:>11}  {file}{place:<12} {said}")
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
