//! `spread`: one sender's message, or its variations, in several rooms of a space.

use std::time::Duration;

use super::Claims;
use super::reading::Reading;
use super::similar::UNRELATED;
use crate::plan::{Claim, Count, Family, Group, LogShape, Plan, Reach};
use crate::policy::table::table;
use crate::policy::value::{Number, Period, Plain};
use crate::{Preset, Rule};

pub(super) const FAMILY: Family = Family {
    name: "rooms",
    number: 1,
    reach: Reach::SenderInSpace,
};
/// Stricter than within one room, since those who speak in many are mostly helpers.
const NEAR_PERCENT: u8 = 35;

table! {
    /// One sender's message, or its variations, in several rooms of a space.
    Spread, enabled {
        /// How long an accepted message counts.
        window as "window": Duration, Period = Duration::from_secs(60);
        /// In how many rooms it passes, up to 16.
        rooms as "rooms": u32, Number<1, 16> = 2;
        /// Texts of fewer characters are left alone. A link or an attachment always counts.
        min_length as "min_length": u32, Number<0> = 20;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

impl Claims for Spread {
    fn in_preset(preset: Preset) -> Option<Self> {
        (preset != Preset::Default).then(Self::default)
    }

    fn window(&self) -> Duration {
        self.window
    }

    fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
        if !reading.is_compared() || plan.owner.place.space.is_empty() {
            return;
        }
        let likeness = reading.likeness(self.min_length, reading.links_and_attachments());
        if likeness.is_none() {
            return;
        }
        let log = LogShape::new(Count::Alike, self.window, self.rooms + UNRELATED);
        plan.claims.push(Claim {
            group: Group::Room,
            likeness,
            near_percent: NEAR_PERCENT,
            shadow: self.shadow,
            ..Claim::new(Rule::Spread, FAMILY, log, self.rooms)
        });
    }
}
