//! `mute`: a sender who keeps being refused may say nothing in the space for a time.

use std::time::Duration;

use crate::clock::millis;
use crate::plan::{Count, LogShape, Muting};
use crate::policy::table::table;
use crate::policy::value::{Ladder, Number, Period, Plain};
use crate::{Error, Preset};

const QUIET_DAY_MS: u64 = 24 * 3_600_000;

table! {
    /// Mutes, earned by refusals or given by hand.
    Mute, enabled {
        /// How many refusals earn a mute; 0 means by hand only.
        strikes as "strikes": u32, Number<0> = 5;
        /// How many it takes for a regular, if that is more.
        regular_strikes as "regular_strikes": u32, Number<0> = 0;
        /// How long a strike counts.
        within as "within": Duration, Period = Duration::from_secs(60);
        /// The length of each further mute. The ladder resets after a quiet day.
        durations as "durations": Vec<Duration>, Ladder =
            [60, 600, 3600].map(Duration::from_secs).into();
        /// Refusals by `raid` and `slow` are strikes too.
        every_rule as "every_rule": bool, Plain<bool> = false;
        /// Report earned mutes instead of enforcing them. Mutes by hand still hold.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

impl Mute {
    pub(super) fn in_preset(preset: Preset) -> Option<Self> {
        let mute = Self {
            regular_strikes: 7,
            every_rule: true,
            ..Self::default()
        };
        match preset {
            Preset::Default => None,
            // Long enough to outlast a script that works through a list of lines.
            Preset::Community => Some(Self {
                strikes: 4,
                durations: [120, 600, 3600].map(Duration::from_secs).into(),
                ..mute
            }),
            Preset::Live => Some(mute),
        }
    }

    pub(super) fn favours_regulars(&self) -> bool {
        self.strikes > 0 && self.regular_strikes > self.strikes
    }

    pub(super) fn muting(&self) -> Muting<'_> {
        let regular_limit = if self.favours_regulars() {
            self.regular_strikes
        } else {
            self.strikes
        };
        Muting {
            strikes: LogShape::new(Count::Copies, self.within, regular_limit),
            limit: self.strikes as u16,
            regular_limit: regular_limit as u16,
            ladder: &self.durations,
            quiet_ms: QUIET_DAY_MS,
            shadow: self.shadow,
        }
    }
}

/// The length of a mute by hand in milliseconds, if it is within the limits.
pub(crate) fn length_by_hand(duration: Duration) -> Result<u64, Error> {
    if !Period::is_valid(duration) {
        let problem = "must be more than 0 and at most 315360000 (ten years)";
        return Err(Error::invalid("seconds", problem));
    }
    Ok(millis(duration))
}
