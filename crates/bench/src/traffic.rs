//! Messages to send: the texts of a log, or generated ones, with a chosen share of repeats.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use echoguard::Message;
use fastrand::Rng;

use crate::log::{self, Line};

pub struct Corpus {
    pub name: String,
    /// A conversation, with its own senders, rooms and times.
    pub lines: Vec<Line>,
}

impl Corpus {
    pub fn read(path: &Path) -> Self {
        Self {
            name: log::name(path),
            lines: log::read(path)
                .into_iter()
                .filter(|line| !line.message.is_empty())
                .collect(),
        }
    }

    fn line(&self, number: u64) -> &Line {
        &self.lines[number as usize % self.lines.len()]
    }

    pub fn text(&self, number: u64) -> &str {
        &self.line(number).message
    }
}

/// An endless run of messages. Each new one has a sender of its own; a repeat is one of the
/// latest `live`, at random.
#[derive(Clone)]
pub struct Traffic<'a> {
    corpus: &'a Corpus,
    rng: Rng,
    lane: u32,
    live: u64,
    pub repeats: f64,
    pub started: u64,
}

/// Messages side by side in memory, as a server has them just after reading.
#[derive(Default)]
pub struct Chunk {
    text: String,
    /// Where each message's nickname, text, space, room and id start, and where it ends.
    bounds: Vec<[usize; 6]>,
}

impl<'a> Traffic<'a> {
    /// Lanes have no sender in common.
    pub fn new(corpus: &'a Corpus, lane: u32, live: u64, repeats: f64) -> Self {
        Self {
            corpus,
            rng: Rng::with_seed(lane.into()),
            lane,
            live,
            repeats,
            started: 0,
        }
    }

    pub fn next(&mut self, count: usize) -> Chunk {
        let mut chunk = Chunk::default();
        for _ in 0..count {
            let number = if self.started > 0 && self.rng.f64() < self.repeats {
                self.rng
                    .u64(self.started.saturating_sub(self.live)..self.started)
            } else {
                self.started += 1;
                self.started - 1
            };
            let start = chunk.text.len();
            write!(chunk.text, "u{}_{number}", self.lane).unwrap();
            let mut bounds = [start; 6];
            for (field, value) in self.fields(number).iter().enumerate() {
                bounds[field + 1] = chunk.text.len();
                chunk.text.push_str(value);
            }
            bounds[5] = chunk.text.len();
            chunk.bounds.push(bounds);
        }
        chunk
    }

    /// Only a log with spaces is sent as bots send, with a room and a new id for each message.
    fn fields(&mut self, number: u64) -> [Cow<'a, str>; 4] {
        let line = self.corpus.line(number);
        let text = line.message.as_str();
        if line.space.is_empty() {
            return [text, "", "", ""].map(Cow::from);
        }
        let id = self.rng.u64(1 << 60..).to_string();
        [
            text.into(),
            (&line.space).into(),
            (&line.room).into(),
            id.into(),
        ]
    }
}

impl Chunk {
    pub fn messages(&self) -> Vec<Message<'_>> {
        let message = |bounds: &[usize; 6]| {
            let field = |number: usize| &self.text[bounds[number]..bounds[number + 1]];
            let message = Message::new(field(0), field(1));
            message.space(field(2)).room(field(3)).id(field(4))
        };
        self.bounds.iter().map(message).collect()
    }
}
