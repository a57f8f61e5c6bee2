//! `repeat`: the same message from the same sender in the same room.

use std::time::Duration;

use super::reading::Reading;
use crate::plan::{Claim, Count, LogShape, Plan, Topic};
use crate::policy::table::table;
use crate::policy::value::{Number, Period, Plain};
use crate::{Match, Preset, Rule};

/// A reply of fewer characters is short.
const SHORT_REPLY: usize = 24;

table! {
    /// The same message from the same sender. Always on.
    Repeat {
        /// How long an accepted copy counts.
        window as "window": Duration, Period = Duration::from_secs(120);
        /// How many copies pass in any window.
        copies as "copies": u32, Number<1> = 1;
        /// How many pass of a text under 24 characters with no link or attachment, if that is more.
        short_copies as "short_copies": u32, Number<1> = 1;
        /// How many pass from a regular, if that is more.
        regular_copies as "regular_copies": u32, Number<1> = 1;
        /// What counts as the same text; `match` in a file.
        matching as "match": Match, Plain<Match> = Match::Visible;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

impl Repeat {
    pub(super) fn in_preset(preset: Preset) -> Self {
        let folded = Self {
            matching: Match::Folded,
            short_copies: 3,
            ..Self::default()
        };
        match preset {
            Preset::Default => Self::default(),
            Preset::Community => folded,
            // Most innocent repeats come 30 s or more after the first copy.
            Preset::Live => Self {
                window: Duration::from_secs(20),
                regular_copies: 2,
                ..folded
            },
        }
    }

    pub(super) fn favours_regulars(&self) -> bool {
        self.regular_copies > self.copies
    }

    /// Whether it only asks if the text's key is free, and needs no folding to name that key.
    pub(super) fn is_plain(&self) -> bool {
        self.most_copies() == 1 && !self.shadow && self.matching != Match::Folded
    }

    fn most_copies(&self) -> u32 {
        self.copies.max(self.short_copies).max(self.regular_copies)
    }

    pub(super) fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
        if !reading.is_compared() {
            return;
        }
        let mut copies = self.copies;
        if self.short_copies > copies && is_short_reply(reading) {
            copies = self.short_copies;
        }
        let log = LogShape::new(Count::Copies, self.window, self.most_copies());
        plan.claims.push(Claim {
            topic: Topic::Subject,
            regular_limit: Some(copies.max(self.regular_copies) as u16),
            shadow: self.shadow,
            ..Claim::new(Rule::Repeat, plan.subject_family, log, copies)
        });
    }
}

fn is_short_reply(reading: &Reading<'_>) -> bool {
    reading.text.length() < SHORT_REPLY && reading.links_and_attachments().next().is_none()
}
