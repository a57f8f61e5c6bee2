//! Excerpts of recent refusals, kept only while a console is open.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use echoguard::text::compared;
use echoguard::{Match, Message, Rule, Verdict};
use serde::Serialize;

use super::Source;
use crate::excerpt::reveal;

const MAX_ROWS: usize = 100;
const EXCERPT_CHARS: usize = 160;
/// A console asks every second; after this long without a question it counts as closed.
const CLOSED_AFTER: Duration = Duration::from_secs(5);

/// One flood: a sender's refusals by one rule, or a raid's.
#[derive(Clone, Serialize)]
pub struct Row {
    #[serde(skip)]
    key: u64,
    source: Source,
    rule: Rule,
    shadow: bool,
    count: u64,
    /// These are of the latest refusal.
    time: i64,
    room: String,
    nick: String,
    excerpt: String,
}

#[derive(Default)]
pub struct Refusals {
    watched: AtomicBool,
    hasher: RandomState,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_read: Option<Instant>,
    newest_first: VecDeque<Row>,
}

impl Refusals {
    pub fn note(&self, source: Source, message: &Message<'_>, verdict: &Verdict) {
        if !self.watched.load(Relaxed) {
            return;
        }
        let enforced = verdict.rule().map(|rule| (rule, false));
        for (rule, shadow) in enforced
            .into_iter()
            .chain(verdict.shadow.iter().map(|rule| (rule, true)))
        {
            let flooder = if rule == Rule::Raid {
                compared(message.text, Match::Folded)
            } else {
                message.nick.into()
            };
            let key = self
                .hasher
                .hash_one((source, rule, shadow, message.room, flooder));
            let [room, nick, excerpt] =
                [message.room, message.nick, message.text].map(|text| reveal(text, EXCERPT_CHARS));
            let time = jiff::Timestamp::now().as_millisecond();

            let rows = &mut self.lock().newest_first;
            let earlier = rows
                .iter()
                .position(|row| row.key == key)
                .and_then(|place| rows.remove(place));
            let count = earlier.map_or(1, |row| row.count + 1);
            rows.push_front(Row {
                key,
                source,
                rule,
                shadow,
                count,
                time,
                room,
                nick,
                excerpt,
            });
            rows.truncate(MAX_ROWS);
        }
    }

    /// Reading is what starts the collecting.
    pub fn read(&self) -> VecDeque<Row> {
        let mut state = self.lock();
        state.last_read = Some(Instant::now());
        self.watched.store(true, Relaxed);
        state.newest_first.clone()
    }

    pub fn forget_if_unwatched(&self) {
        let mut state = self.lock();
        if state
            .last_read
            .is_none_or(|read| read.elapsed() > CLOSED_AFTER)
        {
            self.watched.store(false, Relaxed);
            *state = State::default();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
