//! What this node decided while Redis could not, kept until it is written back.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::op::Op;
use crate::clock::Clock;

/// As much as Redis takes in a few seconds. Past it, the oldest are never written back.
const MAX_BYTES: usize = 64 << 20;

pub(crate) struct Decision {
    pub op: Op,
    /// Names the message or the mute that it is about.
    about: u64,
    made: u64,
    /// When the last window that it started ends.
    matters_until: u64,
}

pub(crate) struct Journal {
    clock: Clock,
    state: Mutex<State>,
    pub written_to: Notify,
}

#[derive(Default)]
struct State {
    oldest_first: VecDeque<Decision>,
    bytes: usize,
}

impl State {
    fn pop(&mut self) -> Option<Decision> {
        let decision = self.oldest_first.pop_front()?;
        self.bytes -= decision.op.bytes();
        Some(decision)
    }
}

impl Journal {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            state: Mutex::default(),
            written_to: Notify::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().oldest_first.is_empty()
    }

    pub fn add(&self, op: Op, about: u64, matters_for_ms: u64) {
        let made = self.clock.now();
        self.put_back(Decision {
            op,
            about,
            made,
            matters_until: made + matters_for_ms,
        });
        self.written_to.notify_one();
    }

    /// Drops the latest decision about something that has been taken back since.
    pub fn cancel(&self, about: u64) {
        let mut state = self.state.lock();
        let place = state.oldest_first.iter().rposition(|it| it.about == about);
        if let Some(decision) = place.and_then(|place| state.oldest_first.remove(place)) {
            state.bytes -= decision.op.bytes();
        }
    }

    pub fn put_back(&self, decision: Decision) {
        let now = self.clock.now();
        let mut state = self.state.lock();
        state.bytes += decision.op.bytes();
        state.oldest_first.push_back(decision);
        while let Some(oldest) = state.oldest_first.front()
            && (oldest.matters_until <= now || state.bytes > MAX_BYTES)
        {
            state.pop();
        }
    }

    /// The oldest few, each told its age.
    pub fn take(&self, count: usize) -> Vec<Decision> {
        let now = self.clock.now();
        let mut state = self.state.lock();
        let mut taken: Vec<_> = std::iter::from_fn(|| state.pop()).take(count).collect();
        for decision in &mut taken {
            decision.op.set_age(now - decision.made);
        }
        taken
    }
}
