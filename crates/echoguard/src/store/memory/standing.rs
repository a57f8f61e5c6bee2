//! A sender's strikes and holds.

use serde::{Deserialize, Serialize};

use super::records::Record;
use crate::plan::{Hold, Outcome, Sender};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Standing {
    pub held_until: u64,
    trial_until: u64,
    /// How many holds the sender has earned, and when that is forgotten.
    level: u8,
    level_until: u64,
    /// When each strike stops counting.
    strikes: Vec<u64>,
    /// Namespace, room and nickname, kept from the first hold on so that holds can be listed.
    who: Option<Box<[String; 3]>>,
}

impl Standing {
    /// Reports the hold that is running, if any.
    pub fn report(&self, hold: &Hold, now: u64, outcome: &mut Outcome) {
        outcome.held = self.held_until.saturating_sub(now);
        outcome.held_on_trial = hold.trial && self.trial_until > now;
    }

    /// Counts a strike, and starts the next hold if it is the last one needed.
    pub fn strike(&mut self, hold: &Hold, sender: &Sender<'_>, now: u64, outcome: &mut Outcome) {
        if self.level_until <= now {
            self.level = 0;
        }
        self.strikes.retain(|&end| end > now);
        self.strikes.push(now + hold.within_ms);
        let mut quiet_from = now;
        if self.strikes.len() >= hold.strikes.into() {
            quiet_from += hold.ladder_ms[usize::from(self.level).min(hold.ladder_ms.len() - 1)];
            self.level = self.level.saturating_add(1);
            self.strikes.clear();
            if hold.trial {
                self.trial_until = quiet_from;
            } else {
                self.hold_until(quiet_from, sender);
                outcome.hold_started = true;
            }
            self.report(hold, now, outcome);
        }
        if self.level > 0 {
            self.level_until = quiet_from + hold.quiet_ms;
        }
    }

    pub fn hold_until(&mut self, until: u64, sender: &Sender<'_>) {
        self.held_until = until;
        self.who = Some(Box::new(
            [sender.namespace, sender.room, sender.nick].map(str::to_owned),
        ));
    }

    pub fn nick_in(&self, namespace: &str, room: &str) -> Option<&str> {
        self.who
            .as_deref()
            .filter(|who| who[0] == namespace && who[1] == room)
            .map(|who| &*who[2])
    }
}

impl Record for Standing {
    fn end(&self) -> u64 {
        let last_strike = self.strikes.iter().copied().max().unwrap_or(0);
        self.held_until
            .max(self.trial_until)
            .max(self.level_until)
            .max(last_strike)
    }

    fn heap_bytes(&self) -> usize {
        let names = self
            .who
            .iter()
            .flat_map(|who| who.iter())
            .map(|name| size_of::<String>() + name.len());
        self.strikes.capacity() * size_of::<u64>() + names.sum::<usize>()
    }

    fn shift(&mut self, shift: impl Fn(u64) -> u64) {
        let times = [
            &mut self.held_until,
            &mut self.trial_until,
            &mut self.level_until,
        ];
        times
            .into_iter()
            .chain(&mut self.strikes)
            .for_each(|time| *time = shift(*time));
    }
}
