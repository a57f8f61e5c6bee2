//! What the presets refuse of real chat, and of floods made from its sentences.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use echoguard::{Guard, ManualClock, Message, Policy, Preset, Rule, Verdict};
use echoguard_testkit::Disguise;

use crate::log::{self, Line};

const PRESETS: [Preset; 3] = [Preset::Default, Preset::Community, Preset::Live];
const SENTENCES: usize = 2000;

fn guard(preset: Preset) -> (Guard, ManualClock) {
    let clock = ManualClock::default();
    (
        Guard::builder()
            .policy(Policy::from(preset))
            .clock(&clock)
            .build()
            .unwrap(),
        clock,
    )
}

pub fn run(paths: &[PathBuf]) {
    let logs: Vec<_> = paths
        .iter()
        .map(|path| (log::name(path), log::read(path)))
        .collect();
    print_shares(&logs);
    print_spam(&logs);
    print_disguises(&logs);
}

type Log = (String, Vec<Line>);

fn verdicts(lines: &[Line], preset: Preset) -> Vec<Verdict> {
    let (guard, clock) = guard(preset);
    let check = |line: &Line| {
        clock.set(line.time());
        guard.check(&line.message()).unwrap()
    };
    lines.iter().map(check).collect()
}

fn print_shares(logs: &[Log]) {
    let rules = Rule::ALL.map(Rule::name).join(" | ");
    println!("| Log | Preset | Refused | {rules} |");
    println!("|---|---|{}", "--:|".repeat(Rule::ALL.len() + 1));
    for (name, lines) in logs {
        for preset in PRESETS {
            let mut counts = [0; Rule::ALL.len()];
            for rule in verdicts(lines, preset).iter().filter_map(Verdict::rule) {
                counts[rule as usize] += 1;
            }
            let share = |count| format!("{:.2}%", 100.0 * count as f64 / lines.len() as f64);
            let total = share(counts.iter().sum::<usize>());
            println!(
                "| {name} | {preset:?} | {total} | {} |",
                counts.map(share).join(" | ")
            );
        }
    }
}

/// For the logs in which spam is labelled.
fn print_spam(logs: &[Log]) {
    println!("\n| Log | Preset | Spam stopped | Honest lines refused | Honest senders muted |");
    println!("|---|---|--:|--:|--:|");
    for (name, lines) in logs
        .iter()
        .filter(|(_, lines)| lines.iter().any(|line| line.spam))
    {
        for preset in PRESETS {
            let verdicts = verdicts(lines, preset);
            let (spam, honest): (Vec<_>, Vec<_>) =
                lines.iter().zip(&verdicts).partition(|(line, _)| line.spam);
            let refused = |judged: &[(&Line, &Verdict)]| {
                judged.iter().filter(|(_, it)| !it.is_allowed()).count()
            };
            let muted = honest
                .iter()
                .filter(|(_, verdict)| verdict.muted_for.is_some());
            let muted: BTreeSet<_> = muted.map(|(line, _)| &line.nick).collect();
            println!(
                "| {name} | {preset:?} | {:.1}% ({} of {}) | {} of {} | {} |",
                100.0 * refused(&spam) as f64 / spam.len() as f64,
                refused(&spam),
                spam.len(),
                refused(&honest),
                honest.len(),
                muted.len(),
            );
        }
    }
}

fn print_disguises(logs: &[Log]) {
    let disguises = Disguise::FOLDED
        .map(|it| (it, 2))
        .into_iter()
        .chain(Disguise::SIMILAR.map(|it| (it, 3)));
    let names: Vec<_> = disguises
        .clone()
        .map(|(disguise, _)| format!("{disguise:?}"))
        .collect();
    println!(
        "\n| Log | Preset | Sentences | {} |\n|---|---|{}",
        names.join(" | "),
        "--:|".repeat(names.len() + 1)
    );
    for (name, lines) in logs {
        let sentences = sentences(lines);
        for preset in [Preset::Community, Preset::Live] {
            let shares = disguises.clone().map(|(disguise, copies)| {
                format!("{:.1}%", stopped(&sentences, preset, disguise, copies))
            });
            println!(
                "| {name} | {preset:?} | {} | {} |",
                sentences.len(),
                shares.collect::<Vec<_>>().join(" | ")
            );
        }
    }
}

fn sentences(lines: &[Line]) -> Vec<&str> {
    let long: BTreeSet<_> = lines
        .iter()
        .map(|line| &*line.message)
        .filter(|text| is_sentence(text))
        .collect();
    let mut sentences = Vec::from_iter(long);
    fastrand::Rng::with_seed(1).shuffle(&mut sentences);
    sentences.truncate(SENTENCES);
    sentences
}

/// The percentage of floods, 5 s between copies, that meet a refusal by this copy. Half of them
/// start with the plain sentence.
fn stopped(sentences: &[&str], preset: Preset, disguise: Disguise, copies: usize) -> f64 {
    let ((guard, clock), mut rng) = (guard(preset), fastrand::Rng::with_seed(2));
    let stopped = sentences.iter().enumerate().filter(|&(number, &sentence)| {
        (0..copies).any(|copy| {
            clock.advance(Duration::from_secs(5));
            let text = if copy == 0 && number % 2 == 0 {
                sentence.into()
            } else {
                disguise.apply(sentence, &mut rng)
            };
            !guard
                .check(&Message::new(&number.to_string(), &text))
                .unwrap()
                .is_allowed()
        })
    });
    100.0 * stopped.count() as f64 / sentences.len() as f64
}

/// Long enough, and not one long word such as a link, which a swap would replace whole.
fn is_sentence(text: &str) -> bool {
    text.chars().count() >= 30 && (!text.is_ascii() || text.split_whitespace().count() >= 4)
}
