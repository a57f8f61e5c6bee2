//! `wave`: one long text or its variations from newcomers, however slowly they come.

use std::time::Duration;

use super::reading::Reading;
use super::{Claims, crowd};
use crate::plan::{Claim, Family, Plan, Reach};
use crate::policy::table::table;
use crate::policy::value::{Number, Period, Plain};
use crate::{Preset, Rule};

pub(super) const FAMILY: Family = Family {
    name: "wave",
    number: 5,
    reach: Reach::Space,
};
/// The strictest of the rules: over a whole day, many strangers ask nearly the same question.
const NEAR_PERCENT: u8 = 55;

table! {
    /// One long text or its variations from newcomers to a space, however slowly.
    Wave, enabled {
        /// How long a newcomer's copy counts.
        window as "window": Duration, Period = Duration::from_secs(24 * 3600);
        /// How many different newcomers pass.
        senders as "senders": u32, Number<1> = 2;
        /// Texts of fewer characters are left alone, so that all may open with the same words.
        min_length as "min_length": u32, Number<0> = 30;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

impl Claims for Wave {
    fn in_preset(preset: Preset) -> Option<Self> {
        // On a stream, newcomers paste the same lines all day for fun.
        (preset == Preset::Community).then(Self::default)
    }

    fn window(&self) -> Duration {
        self.window
    }

    fn favours_regulars(&self) -> bool {
        true
    }

    fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
        if !crowd::applies(reading) || reading.is_from_regular() {
            return;
        }
        // ASCII art is mostly blanks, so those that `visible` drops make up much of the length.
        let least = self.min_length as usize;
        let least = least
            .saturating_sub(reading.text.extra_spaces())
            .max(least / 3)
            .max(1);
        if !reading.text.says_as_much_as(least) || reading.text.folded().length < least {
            return;
        }
        let claim = Claim {
            near_percent: NEAR_PERCENT,
            regular_limit: None,
            shadow: self.shadow,
            ..crowd::claim(Rule::Wave, FAMILY, self.window, self.senders)
        };
        crowd::claim_text(&claim, reading, plan);
    }
}
