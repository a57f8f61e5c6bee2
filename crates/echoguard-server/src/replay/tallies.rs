//! Counts refusals by rule, by sender and by text, as the log is judged.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use echoguard::text::compared;
use echoguard::{Message, Policy, Rule, Verdict};
use foldhash::HashMap;

const TOP: usize = 10;

#[derive(Default)]
pub struct Tallies {
    pub by_rule: BTreeMap<Rule, u64>,
    /// What shadow rules would have refused.
    pub shadow: BTreeMap<Rule, u64>,
    /// These two count refusals. In a log with none, they count what shadow rules would refuse.
    pub senders: Tally,
    pub texts: Tally,
}

impl Tallies {
    #[inline]
    pub fn add(&mut self, index: usize, message: &Message<'_>, verdict: &Verdict, policy: &Policy) {
        if verdict.is_allowed() && verdict.shadow.is_empty() {
            return;
        }
        for rule in verdict.shadow.iter() {
            *self.shadow.entry(rule).or_default() += 1;
        }
        if let Some(rule) = verdict.rule() {
            if self.by_rule.is_empty() {
                self.senders = Tally::default();
                self.texts = Tally::default();
            }
            *self.by_rule.entry(rule).or_default() += 1;
        }
        let in_shadow = || verdict.shadow.iter().find(|_| self.by_rule.is_empty());
        let Some(rule) = verdict.rule().or_else(in_shadow) else {
            return;
        };
        self.senders.add(&message.nick, index);
        // Exempting a text does not free it of these two.
        if !matches!(rule, Rule::Slow | Rule::Mute) && !message.text.is_empty() {
            let level = policy.in_room(message.place()).repeat.matching;
            self.texts.add(&compared(&message.text, level), index);
        }
    }

    /// For each rule that refused or would have, how often.
    pub fn objections(&self) -> BTreeMap<Rule, u64> {
        let mut objections = self.by_rule.clone();
        for (&rule, count) in &self.shadow {
            *objections.entry(rule).or_default() += count;
        }
        objections
    }
}

/// Counts by a 64-bit hash, and remembers where each was first seen.
#[derive(Default)]
pub struct Tally(HashMap<u64, (u32, u32)>);

impl Tally {
    fn add(&mut self, key: &str, index: usize) {
        let hash = self.0.hasher().hash_one(key);
        let (count, _) = self.0.entry(hash).or_insert((0, index as u32));
        *count += 1;
    }

    pub fn distinct(&self) -> usize {
        self.0.len()
    }

    /// The count and the first index of those counted most.
    pub fn top(&self) -> Vec<(u32, usize)> {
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
        let unranked = |(Reverse(count), index)| (count, index as usize);
        ranked.into_iter().map(unranked).collect()
    }
}
