//! Messages to send: the texts of a log, or generated ones, with a chosen share of repeats.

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

    /// Mostly short lines, a quarter of them Chinese.
    pub fn generated() -> Self {
        let mut rng = Rng::with_seed(1);
        let line = |number: u32| {
            let words = [1, 1, 2, 3, 4, 6, 9, 14][rng.usize(..8)];
            let message = match rng.u8(..4) {
                0 => (0..words * 2)
                    .map(|_| rng.char('\u{4e00}'..='\u{6200}'))
                    .collect(),
                _ => Vec::from_iter(
                    (0..words)
                        .map(|_| String::from_iter((0..rng.usize(2..8)).map(|_| rng.lowercase()))),
                )
                .join(" "),
            };
            Line {
                ts: 1.7e9 + f64::from(number) / 20.0,
                room: "lobby".into(),
                nick: format!("user{}", rng.u32(..3000)),
                message,
                ..Line::default()
            }
        };
        Self {
            name: "generated".into(),
            lines: (0..100_000).map(line).collect(),
        }
    }

    pub fn text(&self, number: u64) -> &str {
        &self.lines[number as usize % self.lines.len()].message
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
    ends: Vec<[usize; 3]>,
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
            let middle = chunk.text.len();
            chunk.text.push_str(self.corpus.text(number));
            chunk.ends.push([start, middle, chunk.text.len()]);
        }
        chunk
    }
}

impl Chunk {
    pub fn messages(&self) -> Vec<Message<'_>> {
        self.ends
            .iter()
            .map(|&[start, middle, end]| {
                Message::new(&self.text[start..middle], &self.text[middle..end])
            })
            .collect()
    }
}
