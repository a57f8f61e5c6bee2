//! Settles lone claims with one plain command, at half the cost of the same in a script.
//!
//! Recent traffic says which command is likely to do. A wrong guess changes nothing in Redis, and
//! the claim goes on to the script.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use redis::{Cmd, Value};

use crate::plan::Outcome;

#[derive(Clone, Copy)]
pub(super) enum Guess {
    Free,
    Taken,
}

impl Guess {
    pub fn command(self, [key, token, window]: [&[u8]; 3]) -> Cmd {
        let mut command = Cmd::with_capacity(6, key.len() + 48);
        match self {
            Self::Free => command
                .arg("SET")
                .arg(key)
                .arg(token)
                .arg("NX")
                .arg("PX")
                .arg(window),
            Self::Taken => command.arg("PTTL").arg(key),
        };
        command
    }

    /// The outcome, if the guess was right.
    pub fn outcome(reply: &Value) -> Option<Outcome> {
        match *reply {
            Value::Okay => Some(Outcome::default()),
            Value::Int(left @ 1..) => Some(Outcome {
                waits: [left as u64, 0, 0, 0],
                ..Outcome::default()
            }),
            _ => None,
        }
    }
}

/// A moving average of the percentage of plans whose first claim is full.
#[derive(Default)]
pub(super) struct Trend(AtomicUsize);

impl Trend {
    /// In between, wrong guesses cost more than right ones save.
    pub fn guess(&self) -> Option<Guess> {
        match self.0.load(Relaxed) {
            ..25 => Some(Guess::Free),
            70.. => Some(Guess::Taken),
            _ => None,
        }
    }

    pub fn add(&self, full: usize, plans: usize) {
        self.0
            .store((self.0.load(Relaxed) * 7 + full * 100 / plans) / 8, Relaxed);
    }
}
