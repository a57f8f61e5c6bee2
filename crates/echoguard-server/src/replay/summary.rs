//! The answer to "what would this policy do?". Its texts are excerpts, safe to show.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use echoguard::text::{compared, similar, visible};
use echoguard::{Match, Policy, Rule};
use foldhash::HashMap;
use serde::Serialize;

use super::judge::Judged;
use super::log::{Entry, Log};
use super::read::Reading;
use crate::excerpt::reveal;

const TOP: usize = 10;
const EXAMPLES_OF_A_RULE: usize = 5;
const MINUTE: i64 = 60_000;

#[derive(Serialize)]
pub struct Summary {
    pub messages: usize,
    pub refused: u64,
    pub by_rule: BTreeMap<Rule, u64>,
    /// What rules on trial would have refused.
    pub shadow: BTreeMap<Rule, u64>,
    pub mutes_started: u64,
    pub senders_refused: usize,
    pub service_notices: u64,
    pub bad_rows: u64,
    pub columns: Vec<(&'static str, String)>,
    /// Unix milliseconds, like every time here.
    pub first: Option<i64>,
    pub last: Option<i64>,
    pub busiest_minute: Option<Minute>,
    pub top_senders: Vec<Top>,
    pub top_texts: Vec<Top>,
    pub examples: Vec<Example>,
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
}

#[derive(Serialize)]
pub struct Quote {
    pub line: u64,
    pub time: i64,
    pub nick: String,
    pub message: String,
}

#[derive(Serialize)]
pub struct Example {
    pub rule: Rule,
    pub shadow: bool,
    pub refused: Quote,
    pub earlier: Quote,
}

/// Counts by a 64-bit hash, and remembers where each was first seen.
#[derive(Default)]
struct Tally(HashMap<u64, (u32, u32)>);

impl Tally {
    fn add(&mut self, key: &str, index: usize) {
        self.0
            .entry(self.0.hasher().hash_one(key))
            .or_insert((0, index as u32))
            .0 += 1;
    }

    fn top(&self, log: &Log) -> Vec<Top> {
        let mut ranked: Vec<_> = self
            .0
            .values()
            .map(|&(count, index)| (Reverse(count), index))
            .collect();
        if ranked.len() > TOP {
            ranked.select_nth_unstable(TOP);
            ranked.truncate(TOP);
        }
        ranked.sort_unstable();
        ranked
            .into_iter()
            .map(|(Reverse(refused), index)| Top {
                refused,
                first: quote(&log.get(index as usize)),
            })
            .collect()
    }
}

impl Summary {
    pub fn new(reading: &Reading, policy: &Policy, judged: &Judged) -> Self {
        let log = &reading.log;
        let (mut by_rule, mut shadow) = (BTreeMap::new(), BTreeMap::new());
        let (mut senders, mut texts) = (Tally::default(), Tally::default());
        for (index, mark) in judged
            .marks
            .iter()
            .enumerate()
            .filter(|(_, mark)| mark.refused_by.is_some() || !mark.shadow.is_empty())
        {
            mark.shadow
                .iter()
                .for_each(|rule| *shadow.entry(rule).or_default() += 1);
            if let Some(rule) = mark.refused_by {
                *by_rule.entry(rule).or_default() += 1;
                let message = log.get(index).message;
                senders.add(message.nick, index);
                texts.add(
                    &compared(message.text, policy.in_room(message.room).repeat.matching),
                    index,
                );
            }
        }
        Self {
            messages: log.len(),
            refused: by_rule.values().sum(),
            by_rule,
            shadow,
            mutes_started: judged.mutes_started,
            senders_refused: senders.0.len(),
            service_notices: reading.service_notices,
            bad_rows: reading.bad_rows,
            columns: reading.columns.clone(),
            first: (log.len() > 0).then(|| log.time(0)),
            last: log.len().checked_sub(1).map(|last| log.time(last)),
            busiest_minute: busiest_minute(log, judged),
            top_senders: senders.top(log),
            top_texts: texts.top(log),
            examples: Rule::ALL
                .into_iter()
                .flat_map(|rule| examples(log, policy, judged, rule))
                .collect(),
        }
    }
}

fn quote(entry: &Entry<'_>) -> Quote {
    let message = match entry.message.text {
        "" if !entry.message.attachment.is_empty() => {
            format!("[attachment] {}", reveal(entry.message.attachment, 80))
        }
        text => reveal(text, 240),
    };
    Quote {
        line: entry.line,
        time: entry.time,
        nick: reveal(entry.shown_name(), 40),
        message,
    }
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
fn examples(log: &Log, policy: &Policy, judged: &Judged, rule: Rule) -> Vec<Example> {
    let of_rule = || {
        (0..log.len()).filter(|&index| {
            judged.marks[index].refused_by == Some(rule)
                || judged.marks[index].shadow.contains(rule)
        })
    };
    let picked = of_rule().step_by(of_rule().count().div_ceil(EXAMPLES_OF_A_RULE).max(1));
    let example = |index| {
        let (refused, earlier) = (log.get(index), cause(log, policy, judged, rule, index)?);
        Some(Example {
            rule,
            shadow: judged.marks[index].refused_by != Some(rule),
            refused: quote(&refused),
            earlier: quote(&earlier),
        })
    };
    // A repeat that looks like no repeat is the one that an operator will be asked about.
    let is_padded = |&index: &usize| {
        rule == Rule::Repeat && {
            let text = log.get(index).message.text;
            visible(text) != text
        }
    };
    let picked: BTreeSet<_> = picked.chain(of_rule().find(is_padded)).collect();
    picked.into_iter().filter_map(example).collect()
}

/// The latest earlier message that counted against this one.
fn cause<'a>(
    log: &'a Log,
    policy: &Policy,
    judged: &Judged,
    rule: Rule,
    index: usize,
) -> Option<Entry<'a>> {
    let later = log.get(index).message;
    let level = if rule == Rule::Raid {
        Match::Folded
    } else {
        policy.in_room(later.room).repeat.matching
    };
    let text = compared(later.text, level);
    let counts = |(before, entry): &(usize, Entry<'_>)| {
        let (earlier, mark) = (entry.message, judged.marks[*before]);
        let (same_sender, passed) = (earlier.nick == later.nick, mark.objection().is_none());
        let same_text = || {
            compared(earlier.text, level) == text
                && (!later.text.is_empty() || earlier.attachment == later.attachment)
        };
        earlier.room == later.room
            && match rule {
                Rule::Repeat => passed && same_sender && same_text(),
                Rule::Similar => passed && same_sender && similar(earlier.text, later.text),
                Rule::Raid => passed && !same_sender && same_text(),
                Rule::Slow => passed && same_sender,
                Rule::Mute => {
                    same_sender && matches!(mark.refused_by, Some(Rule::Repeat | Rule::Similar))
                }
            }
    };
    (0..index)
        .rev()
        .map(|before| (before, log.get(before)))
        .find(counts)
        .map(|(_, entry)| entry)
}
