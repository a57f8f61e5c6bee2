//! This node's latest floods and mutes, and their lines in the log.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use echoguard::{Message, Rule, Verdict};
use foldhash::fast::RandomState;

use super::flood::{Flood, Source};
use crate::excerpt::reveal;

/// A flood can be in any slot of one group, and pushes out the least notable of that group.
const GROUPS: usize = 256;
const SLOTS_IN_A_GROUP: usize = 8;
/// The most floods in one answer.
const LISTED: usize = 500;
/// Each doubling of its refusals makes a flood as notable as being this much more recent.
const WORTH_OF_DOUBLING_MS: i64 = 10 * 60_000;
/// After a pause this long, further refusals are another flood.
const ENDS_AFTER_MS: i64 = 10 * 60_000;
/// A flood is logged once it has paused this long, and at most once a minute while it goes on.
const LOGGED_AFTER_MS: i64 = 3000;
const LOGGED_AGAIN_AFTER_MS: i64 = 60_000;
/// Of floods, and again of mutes.
const LINES_A_SECOND: usize = 20;
const EXCERPT_CHARS: usize = 160;
/// Excerpts are collected and kept until this long after a console last asked.
const CONSOLE_CLOSED_AFTER_MS: i64 = 10 * 60_000;

pub struct Floods(Mutex<State>);

struct State {
    hasher: RandomState,
    /// Each slot's key, and how notable its flood is.
    slots: Vec<(u64, i64)>,
    floods: Vec<Flood>,
    console_open_until: i64,
    mutes_logged: usize,
    lines_left_out: u64,
}

impl Default for Floods {
    fn default() -> Self {
        Self(Mutex::new(State {
            hasher: RandomState::default(),
            slots: vec![(0, 0); GROUPS * SLOTS_IN_A_GROUP],
            floods: vec![Flood::blank(); GROUPS * SLOTS_IN_A_GROUP],
            console_open_until: 0,
            mutes_logged: 0,
            lines_left_out: 0,
        }))
    }
}

/// The floods, locked for taking notes.
pub struct Notebook<'a> {
    state: MutexGuard<'a, State>,
    now: i64,
}

impl Floods {
    pub fn notebook(&self) -> Notebook<'_> {
        let state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Notebook {
            state,
            now: jiff::Timestamp::now().as_millisecond(),
        }
    }

    /// The most notable floods with a sender that `is_wanted` picks, latest first.
    pub fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Flood> {
        let state = self.notebook().state;
        let has_sender = |flood: &&Flood| flood.nicks.iter().any(|nick| is_wanted(nick));
        let mut found: Vec<_> = state.floods.iter().filter(has_sender).collect();
        found.sort_by_key(|flood| Reverse(notability(flood)));
        found.truncate(LISTED);
        found.sort_by_key(|flood| Reverse(flood.last));
        found.into_iter().cloned().collect()
    }

    pub fn collect_excerpts(&self) {
        let Notebook { mut state, now } = self.notebook();
        state.console_open_until = now + CONSOLE_CLOSED_AFTER_MS;
    }

    /// Logs the floods that are due, and forgets excerpts. It is called every second.
    pub fn tend(&self) {
        self.log(|flood, now| {
            let has_paused = now - flood.last >= LOGGED_AFTER_MS;
            let is_long = now - flood.first >= LOGGED_AGAIN_AFTER_MS;
            (has_paused || is_long) && now - flood.logged.1 >= LOGGED_AGAIN_AFTER_MS
        });
        let Notebook { mut state, now } = self.notebook();
        state.mutes_logged = 0;
        if now > state.console_open_until {
            state
                .floods
                .iter_mut()
                .for_each(|flood| flood.excerpt = String::new());
        }
    }

    pub fn log_the_rest(&self) {
        self.log(|_, _| true);
    }

    fn log(&self, is_due: impl Fn(&Flood, i64) -> bool) {
        let Notebook { mut state, now } = self.notebook();
        let mut left_out = std::mem::take(&mut state.lines_left_out);
        let has_news = |flood: &&mut Flood| flood.refused > flood.logged.0 && is_due(flood, now);
        let mut due: Vec<_> = state.floods.iter_mut().filter(has_news).collect();
        due.sort_by_key(|flood| Reverse(flood.refused));
        left_out += due.len().saturating_sub(LINES_A_SECOND) as u64;
        due.iter_mut()
            .for_each(|flood| flood.logged = (flood.refused, now));
        let lines: Vec<_> = due
            .iter()
            .take(LINES_A_SECOND)
            .map(|flood| (*flood).clone())
            .collect();
        drop(state);
        lines.iter().for_each(Flood::log);
        if left_out > 0 {
            tracing::info!(left_out, "too many floods and mutes to log each");
        }
    }
}

fn notability(flood: &Flood) -> i64 {
    flood.last + i64::from(flood.refused.max(1).ilog2()) * WORTH_OF_DOUBLING_MS
}

impl Notebook<'_> {
    pub fn note(&mut self, source: Source, message: &Message<'_>, verdict: &Verdict) {
        if let Some(rule) = verdict.rule() {
            self.note_rule(source, rule, false, message);
        }
        if !verdict.shadow.is_empty() {
            for rule in verdict.shadow.iter() {
                self.note_rule(source, rule, true, message);
            }
        }
        if let Some(seconds) = verdict.muted_for {
            self.note_mute(source, message, seconds.into(), "strikes");
        }
    }

    pub fn note_mute(&mut self, source: Source, message: &Message<'_>, seconds: u64, by: &str) {
        if self.state.mutes_logged == LINES_A_SECOND {
            self.state.lines_left_out += 1;
            return;
        }
        self.state.mutes_logged += 1;
        let Message {
            nick, space, room, ..
        } = message;
        let source = source.name();
        tracing::info!(
            source,
            nick = &**nick,
            space = &**space,
            room = &**room,
            seconds,
            by,
            "mute"
        );
    }

    fn note_rule(&mut self, source: Source, rule: Rule, shadow: bool, message: &Message<'_>) {
        let state = &mut *self.state;
        let sender = if rule.spans_senders() {
            ""
        } else {
            &message.nick
        };
        let place = message.place().whole_space();
        let key = state
            .hasher
            .hash_one((source, rule, shadow, place.space, place.room, sender));
        let first = key as usize % GROUPS * SLOTS_IN_A_GROUP;
        let group = first..first + SLOTS_IN_A_GROUP;
        let is_going_on = |&slot: &usize| {
            state.slots[slot].0 == key && self.now - state.floods[slot].last < ENDS_AFTER_MS
        };
        let slot = group.clone().find(is_going_on).unwrap_or_else(|| {
            let slot = group
                .min_by_key(|&slot| state.slots[slot].1)
                .unwrap_or(first);
            let flood = &mut state.floods[slot];
            state.lines_left_out += u64::from(flood.refused > flood.logged.0);
            flood.restart(source, rule, shadow, message, self.now);
            slot
        });
        let flood = &mut state.floods[slot];
        flood.add(message, self.now);
        if self.now < state.console_open_until {
            flood.excerpt = reveal(&message.text, EXCERPT_CHARS);
        }
        state.slots[slot] = (key, notability(flood));
    }
}

#[cfg(test)]
mod tests {
    use echoguard::Guard;

    use super::*;

    #[test]
    fn a_big_flood_outlasts_any_number_of_small_ones() {
        let (floods, guard) = (Floods::default(), Guard::default());
        let send = |nick: &str, copies| {
            let message = Message::new(nick, "hello");
            for _ in 0..copies {
                floods
                    .notebook()
                    .note(Source::Api, &message, &guard.check(&message).unwrap());
            }
        };
        send("big", 50);
        (0..20_000).for_each(|number| send(&number.to_string(), 2));
        assert!(
            floods
                .find(|_| true)
                .iter()
                .any(|flood| flood.nicks == ["big"] && flood.refused == 49)
        );
    }
}
