//! `similar`: one sender's variations on a message in one room.

use std::time::Duration;

use super::Claims;
use super::reading::Reading;
use crate::plan::{Claim, Count, Family, Group, LogShape, Plan, Reach};
use crate::policy::table::table;
use crate::policy::value::{Number, Period, Plain};
use crate::text::Sketch;
use crate::{Preset, Rule};

pub(super) const FAMILY: Family = Family {
    name: "near",
    number: 255,
    reach: Reach::SenderInRoom,
};
/// Room in the log for the unrelated messages between two variations.
pub(super) const UNRELATED: u32 = 14;

table! {
    /// One sender's variations on a message: random tails, new links, new captions.
    Similar, enabled {
        /// How long an accepted message counts.
        window as "window": Duration, Period = Duration::from_secs(120);
        /// How many variations pass, up to 16. With 2, one correction always does.
        copies as "copies": u32, Number<1, 16> = 2;
        /// How many pass from a regular, if that is more.
        regular_copies as "regular_copies": u32, Number<1, 16> = 1;
        /// Texts of fewer characters are left alone.
        min_length as "min_length": u32, Number<0> = 20;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

impl Claims for Similar {
    fn in_preset(preset: Preset) -> Option<Self> {
        let seconds = match preset {
            Preset::Default => return None,
            Preset::Community => 90,
            Preset::Live => 30,
        };
        Some(Self {
            window: Duration::from_secs(seconds),
            // Regulars paste output and try lines of code on a bot.
            regular_copies: 6,
            // Shorter lines are often little but the name of the person spoken to.
            min_length: 24,
            ..Self::default()
        })
    }

    fn window(&self) -> Duration {
        self.window
    }

    fn favours_regulars(&self) -> bool {
        self.regular_copies > self.copies
    }

    fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
        if !reading.is_compared() {
            return;
        }
        let Some(likeness) = reading.likeness(self.min_length, reading.attachments()) else {
            return;
        };
        // Exact copies are one group, which leaves them to `repeat`. So is one long caption,
        // whatever photo is under it.
        let is_caption = likeness.sketch.is_some() && reading.has_attachments();
        let group = if is_caption {
            Group::Text(reading.compared_text())
        } else {
            Group::Subject
        };
        let regular_copies = self.copies.max(self.regular_copies);
        let log = LogShape::new(Count::Alike, self.window, regular_copies + UNRELATED);
        plan.claims.push(Claim {
            group,
            likeness: Some(likeness),
            near_percent: Sketch::NEAR_PERCENT,
            regular_limit: Some(regular_copies as u16),
            shadow: self.shadow,
            ..Claim::new(Rule::Similar, FAMILY, log, self.copies)
        });
    }
}
