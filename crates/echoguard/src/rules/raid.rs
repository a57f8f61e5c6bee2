//! `raid`: one text, its variations, one link or one attachment from many senders at once.

use std::time::Duration;

use super::reading::Reading;
use super::{Claims, crowd};
use crate::plan::{Claim, Family, Plan, Reach, Topic};
use crate::policy::table::table;
use crate::policy::value::{Number, Period, Plain};
use crate::{Preset, Rule};

pub(super) const FAMILY: Family = Family {
    name: "crowd",
    number: 3,
    reach: Reach::Space,
};
const NEAR_PERCENT: u8 = 40;
/// A short phrase counts once it is repeated to this many times `min_length`.
const WALL: usize = 3;

table! {
    /// One text or its variations, one link or one attachment, from many senders in a space.
    Raid, enabled {
        /// How long a sender's copy counts.
        window as "window": Duration, Period = Duration::from_secs(60);
        /// How many different senders pass.
        senders as "senders": u32, Number<1> = 5;
        /// Texts of fewer characters are left alone, so that everyone may say "gg".
        min_length as "min_length": u32, Number<0> = 20;
        /// Only newcomers count and are refused, so that regulars may cheer together.
        newcomers as "newcomers": bool, Plain<bool> = false;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

impl Claims for Raid {
    fn in_preset(preset: Preset) -> Option<Self> {
        let raid = Self {
            newcomers: true,
            ..Self::default()
        };
        match preset {
            Preset::Default => None,
            Preset::Community => Some(raid),
            Preset::Live => Some(Self {
                window: Duration::from_secs(30),
                senders: 20,
                min_length: 30,
                ..raid
            }),
        }
    }

    fn window(&self) -> Duration {
        self.window
    }

    fn favours_regulars(&self) -> bool {
        self.newcomers
    }

    fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
        if !crowd::applies(reading) || (self.newcomers && reading.is_from_regular()) {
            return;
        }
        let claim = Claim {
            near_percent: NEAR_PERCENT,
            regular_limit: (!self.newcomers).then_some(self.senders as u16),
            shadow: self.shadow,
            // Unless only newcomers count, a crowd's words are often not the sender's own flood.
            strike_gap_ms: reading.every_rule_strikes().then_some(0),
            ..crowd::claim(Rule::Raid, FAMILY, self.window, self.senders)
        };
        let least = (self.min_length as usize).max(1);
        let length = reading.text.length();
        let mut opening = None;
        if length >= least && (length >= least * WALL || reading.text.folded().length >= least) {
            crowd::claim_text(&claim, reading, plan);
            opening = reading.text.outline().opening;
        }
        for fingerprint in reading.links_and_attachments().chain(opening) {
            plan.claims.push(Claim {
                topic: Topic::Fingerprint(fingerprint),
                ..claim.clone()
            });
        }
    }
}
