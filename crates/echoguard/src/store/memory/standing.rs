//! A sender's *standing*: their strikes and mutes. `standing.lua` is its twin on Redis.

use serde::{Deserialize, Serialize};

use super::log::{Entry, Log, Query, Stamp};
use super::moment::Moment;
use super::records::Record;
use crate::clock::millis;
use crate::plan::{Muting, Outcome, Owner};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Standing {
    pub muted_from: u64,
    pub muted_until: u64,
    pub shadow_until: u64,
    /// How many mutes the sender has earned, and when that is forgotten.
    pub level: u8,
    pub level_until: u64,
    pub strikes: Log,
    /// The id of the message that earned the last mute, whose strike is spent.
    pub last_id: u64,
    /// Kept from the first mute on, so that mutes can be listed.
    pub who: Option<Box<Who>>,
    pub keep_until: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Who {
    pub namespace: String,
    pub space: String,
    pub room: String,
    pub nick: String,
}

/// A refusal that may earn a strike.
pub(super) struct Strike<'a> {
    pub muting: &'a Muting<'a>,
    /// How many strikes mute this sender.
    pub limit: u16,
    pub id: u64,
    /// It earns none if the last strike is more recent than this.
    pub gap_ms: u64,
    pub moment: Moment,
}

impl Strike<'_> {
    fn query(&self) -> Query<'_> {
        Query {
            shape: &self.muting.strikes,
            stamp: Stamp {
                id: self.id,
                ..Stamp::default()
            },
            likeness: None,
            near_percent: 0,
            moment: self.moment,
        }
    }
}

impl Standing {
    /// Reports the mute that is running, if any.
    pub fn report(&self, muting: &Muting<'_>, at: u64, outcome: &mut Outcome) {
        if at >= self.muted_from {
            outcome.muted_ms = self.muted_until.saturating_sub(at);
            outcome.shadow_muted = muting.shadow && self.shadow_until > at;
        }
    }

    pub fn takes(&self, strike: &Strike<'_>) -> bool {
        let Strike {
            muting,
            id,
            gap_ms,
            moment,
            ..
        } = *strike;
        let is_muted =
            self.muted_until > moment.at || (muting.shadow && self.shadow_until > moment.at);
        let is_same_message =
            id != 0 && (id == self.last_id || self.strikes.has_id(&strike.query()));
        let own_end = moment.at + muting.strikes.window_ms;
        let last = self.strikes.entries.last();
        let is_same_burst = last.is_some_and(|last| last.end.abs_diff(own_end) < gap_ms);
        !is_muted && !is_same_message && !is_same_burst
    }

    /// The length of the mute that a strike would start, if it is the last one needed.
    pub fn mute_earned_by(&self, strike: &Strike<'_>) -> Option<u64> {
        let ladder = strike.muting.ladder;
        let others = usize::from(strike.limit) - 1;
        let is_last = others == 0 || self.strikes.wait(&strike.query(), others) > 0;
        let step = usize::from(self.level_at(strike.moment.at)).min(ladder.len() - 1);
        is_last.then(|| millis(ladder[step]))
    }

    fn level_at(&self, at: u64) -> u8 {
        if self.level_until > at { self.level } else { 0 }
    }

    pub fn add_strike(&mut self, strike: &Strike<'_>, sender: &Owner<'_>) {
        let Strike { muting, moment, .. } = *strike;
        let earned = self.mute_earned_by(strike);
        self.level = self.level_at(moment.at);
        let quiet_from = moment.at + earned.unwrap_or(0);
        if earned.is_some() {
            self.level = self.level.saturating_add(1);
            self.strikes = Log::default();
            self.last_id = strike.id;
            self.muted_from = moment.at;
            if muting.shadow {
                self.shadow_until = quiet_from;
            } else {
                self.mute(sender, moment.at, quiet_from);
            }
        } else {
            let query = strike.query();
            let end = moment.at + muting.strikes.window_ms;
            self.strikes
                .add(&query, Entry::new(moment.at..end, query.stamp, None, None));
        }
        if self.level > 0 {
            self.level_until = quiet_from + muting.quiet_ms;
        }
        let needed_until = moment
            .keep_until(self.level_until)
            .max(self.strikes.keep_until);
        self.keep_until = self.keep_until.max(needed_until);
    }

    pub fn mute(&mut self, sender: &Owner<'_>, from: u64, until: u64) {
        // A mute that replaces a running one leaves no gap for a late message.
        if self.muted_until <= from {
            self.muted_from = from;
        }
        self.muted_until = until;
        self.keep_until = self.keep_until.max(until);
        self.who = Some(Box::new(Who {
            namespace: sender.namespace.into(),
            space: sender.place.space.into(),
            room: sender.place.room.into(),
            nick: sender.nick.into(),
        }));
    }
}

impl Record for Standing {
    fn keep_until(&self) -> u64 {
        self.keep_until
    }

    fn heap_bytes(&self) -> usize {
        let names =
            |who: &Who| who.namespace.len() + who.space.len() + who.room.len() + who.nick.len();
        let who = self
            .who
            .as_deref()
            .map_or(0, |who| size_of::<Who>() + names(who));
        self.strikes.heap_bytes() + who
    }

    fn shift(&mut self, shift: impl Fn(u64) -> u64) {
        for time in [
            &mut self.muted_from,
            &mut self.muted_until,
            &mut self.shadow_until,
            &mut self.level_until,
            &mut self.keep_until,
        ] {
            *time = shift(*time);
        }
        self.strikes.shift(shift);
    }
}
