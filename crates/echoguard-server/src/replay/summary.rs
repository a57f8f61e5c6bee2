//! The answer to "what would this policy do?". Its texts are excerpts, safe to show.

use std::collections::{BTreeMap, BTreeSet};

use echoguard::text::visible;
use echoguard::{Match, Policy, Rule};
use serde::Serialize;

use super::bots::{self, Bots};
use super::causes::causes;
use super::change::Change;
use super::judge::Judged;
use super::log::Log;
use super::quote::{Quote, toml_string};
use super::read::Reading;
use super::tallies::Tallies;
use crate::excerpt::harmless;

const EXAMPLES_OF_A_RULE: usize = 5;
const MINUTE: i64 = 60_000;

#[derive(Serialize)]
pub struct Summary {
    pub policy: String,
    pub messages: usize,
    pub refused: u64,
    pub by_rule: BTreeMap<Rule, u64>,
    /// What shadow rules would have refused.
    pub shadow: BTreeMap<Rule, u64>,
    pub mutes_started: u64,
    pub senders_refused: usize,
    pub files: usize,
    pub service_notices: u64,
    pub bad_rows: u64,
    pub bad_files: usize,
    /// The times are in steps so long that bursts look simultaneous, and refusals are overstated.
    pub coarse_step_seconds: Option<u64>,
    pub columns: Vec<(&'static str, String)>,
    /// Unix milliseconds, like every time here.
    pub first: Option<i64>,
    pub last: Option<i64>,
    pub busiest_minute: Option<Minute>,
    pub top_senders: Vec<Top>,
    pub top_texts: Vec<Top>,
    pub examples: Vec<Example>,
    pub likely_bots: Option<Bots>,
    pub against: Option<Change>,
}

#[derive(Serialize)]
pub struct Minute {
    pub time: i64,
    pub messages: usize,
    pub refused: usize,
}

/// A sender or a text, with the first message that was refused.
#[derive(Serialize)]
pub struct Top {
    pub refused: u32,
    #[serde(flatten)]
    pub first: Quote,
    /// For a text, what to put in `exempt.messages`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exempt: Option<String>,
}

#[derive(Serialize)]
pub struct Example {
    pub rule: Rule,
    pub shadow: bool,
    pub refused: Quote,
    pub earlier: Quote,
}

impl Summary {
    pub fn new(
        reading: &Reading,
        policy: &Policy,
        name: String,
        judged: &Judged,
        tallies: Tallies,
    ) -> anyhow::Result<Self> {
        let log = &reading.log;
        let objections = tallies.objections();
        let Tallies {
            by_rule,
            shadow,
            senders,
            texts,
        } = tallies;
        let has_refusals = !by_rule.is_empty();
        let top_senders = senders.top();
        let suspects: Vec<_> = top_senders
            .iter()
            .map(|&(_, index)| log.get(index))
            .collect();
        let top_sender = |(refused, index)| Top {
            refused,
            first: Quote::excerpt(reading, index),
            exempt: None,
        };
        Ok(Self {
            policy: harmless(&name),
            messages: log.len(),
            refused: by_rule.values().sum(),
            by_rule,
            shadow,
            mutes_started: judged.mutes_started,
            senders_refused: if has_refusals { senders.distinct() } else { 0 },
            files: reading.files.len() - reading.bad_files,
            service_notices: reading.service_notices,
            bad_rows: reading.bad_rows,
            bad_files: reading.bad_files,
            columns: reading.columns.clone(),
            coarse_step_seconds: coarse_step_seconds(log),
            first: (log.len() > 0).then(|| log.time(0)),
            last: log.len().checked_sub(1).map(|last| log.time(last)),
            busiest_minute: busiest_minute(log, judged),
            likely_bots: bots::find(log, &suspects),
            top_senders: top_senders.into_iter().map(top_sender).collect(),
            top_texts: texts
                .top()
                .into_iter()
                .map(|top| top_text(reading, policy, top))
                .collect(),
            examples: examples(reading, policy, judged, objections)?,
            against: None,
        })
    }
}

/// Names a group of texts by one with no padding, and gives the string that would exempt them all.
fn top_text(reading: &Reading, policy: &Policy, (refused, index): (u32, usize)) -> Top {
    let mut entry = reading.log.get(index);
    if policy.in_room(entry.message.place()).repeat.matching != Match::Exact {
        let shown = visible(&entry.message.text).into_owned();
        if !shown.is_empty() {
            entry.message.text = shown.into();
        }
    }
    entry.message.attachments.clear();
    let exempt = Some(toml_string(&entry.message.text));
    Top {
        refused,
        first: Quote::new(reading, &entry, usize::MAX),
        exempt,
    }
}

/// The longest step of time that all messages are whole steps apart by, if it is a minute or more.
fn coarse_step_seconds(log: &Log) -> Option<u64> {
    let mut step = 0;
    for index in 1..log.len() {
        let mut gap = log.time(index).abs_diff(log.time(index - 1));
        while gap > 0 {
            (step, gap) = (gap, step % gap);
        }
        if step != 0 && step < MINUTE as u64 {
            return None;
        }
    }
    // A few messages can be whole minutes apart by chance.
    (step != 0 && log.len() >= 4).then_some(step / 1000)
}

fn busiest_minute(log: &Log, judged: &Judged) -> Option<Minute> {
    let (mut busiest, mut start) = (0..0, 0);
    while start < log.len() {
        let ends = (log.time(start).div_euclid(MINUTE) + 1) * MINUTE;
        let end = (start..log.len())
            .find(|&index| log.time(index) >= ends)
            .unwrap_or(log.len());
        busiest = if end - start > busiest.len() {
            start..end
        } else {
            busiest
        };
        start = end;
    }
    (!busiest.is_empty()).then(|| Minute {
        time: log.time(busiest.start).div_euclid(MINUTE) * MINUTE,
        messages: busiest.len(),
        refused: judged.marks[busiest]
            .iter()
            .filter(|mark| mark.refused_by.is_some())
            .count(),
    })
}

/// Spread evenly over the rule's refusals, so that they are a fair sample and not the worst.
fn sample(log: &Log, judged: &Judged, rule: Rule, count: usize) -> BTreeSet<usize> {
    let of_rule = || {
        (0..log.len()).filter(|&index| {
            judged.marks[index].refused_by == Some(rule)
                || judged.marks[index].shadow.contains(rule)
        })
    };
    let picked = of_rule().step_by(count.div_ceil(EXAMPLES_OF_A_RULE));
    // A repeat that looks like no repeat is the one that an operator will be asked about.
    let is_padded = |&index: &usize| {
        rule == Rule::Repeat && {
            let text = log.get(index).message.text;
            visible(&text) != text
        }
    };
    picked.chain(of_rule().find(is_padded)).collect()
}

/// `counts` has each rule that refused, or would have, and how often.
fn examples(
    reading: &Reading,
    policy: &Policy,
    judged: &Judged,
    counts: BTreeMap<Rule, u64>,
) -> anyhow::Result<Vec<Example>> {
    let log = &reading.log;
    let of_rule = |(rule, count)| {
        sample(log, judged, rule, count as usize)
            .into_iter()
            .map(move |index| (index, rule))
    };
    let picked: BTreeSet<_> = counts.into_iter().flat_map(of_rule).collect();
    let indexes: Vec<_> = picked.iter().map(|&(index, _)| index).collect();
    let mut examples = Vec::new();
    for ((index, rule), matched) in picked
        .into_iter()
        .zip(causes(log, policy, judged, &indexes)?)
    {
        let refused = log.get(index);
        // A rule that compares nothing is shown with the sender's message before.
        let is_own = |&before: &usize| log.get(before).message.nick == refused.message.nick;
        let earlier = matched
            .last()
            .copied()
            .or_else(|| (0..index).rev().find(is_own));
        examples.extend(earlier.map(|earlier| Example {
            rule,
            shadow: judged.marks[index].refused_by != Some(rule),
            refused: Quote::excerpt(reading, index),
            earlier: Quote::excerpt(reading, earlier),
        }));
    }
    examples.sort_by_key(|example| example.rule);
    Ok(examples)
}
