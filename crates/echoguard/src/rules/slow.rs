//! `slow`: too many messages of any kind from one sender in one room.

use std::time::Duration;

use super::Claims;
use super::reading::Reading;
use crate::plan::{Claim, Count, FULL_ENTRIES, Family, LogShape, Plan, Reach};
use crate::policy::table::table;
use crate::policy::value::{Number, Period, Plain};
use crate::text::{blank_lines, mentions};
use crate::{Preset, Rule};

pub(super) const FAMILY: Family = Family {
    name: "sender",
    number: 0,
    reach: Reach::SenderInRoom,
};
/// A wall counts as one more message for each so many mentions, and for each so many blank lines.
const MENTIONS_TO_A_MESSAGE: usize = 3;
const BLANK_LINES_TO_A_MESSAGE: usize = 4;
/// How long after its window an edit is still known for one.
const EDITS_KNOWN_FOR_MS: u64 = 15 * 60_000;
/// The lines of one paste arrive together, and earn one strike between them.
const BURST_MS: u16 = 2000;

table! {
    /// Any messages from one sender. A wall of mentions or blank lines counts as many.
    Slow, enabled {
        /// How long an accepted message counts.
        window as "window": Duration, Period = Duration::from_secs(10);
        /// How many messages pass in any window.
        messages as "messages": u32, Number<1> = 5;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

impl Claims for Slow {
    fn in_preset(preset: Preset) -> Option<Self> {
        // People paste, or think aloud, in bursts of short lines.
        (preset != Preset::Default).then(|| Self {
            messages: 10,
            ..Self::default()
        })
    }

    fn window(&self) -> Duration {
        self.window
    }

    fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
        let mut log = LogShape::new(Count::Messages, self.window, self.messages);
        log.keep = log.keep.max(FULL_ENTRIES as u16);
        log.id_memory_ms = EDITS_KNOWN_FOR_MS;
        let text = reading.text.visible();
        let extra =
            mentions(text) / MENTIONS_TO_A_MESSAGE + blank_lines(text) / BLANK_LINES_TO_A_MESSAGE;
        plan.claims.push(Claim {
            weight: (1 + extra).min(self.messages as usize) as u16,
            shadow: self.shadow,
            strike_gap_ms: reading.every_rule_strikes().then_some(BURST_MS),
            ..Claim::new(Rule::Slow, FAMILY, log, self.messages)
        });
    }
}
