use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

use super::value::variant_named;
use super::{Match, Mute, Policy, Raid, Repeat, Rules, Similar, Slow};
use crate::Error;

/// A starting point for a policy. `docs/rules.md` has what each refuses of real chat.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// The repeat rule alone.
    #[default]
    Default,
    /// Forums, Discord and support chat.
    Community,
    /// Streams, where short reactions repeat innocently and a crowd says one word together.
    Live,
}

impl Preset {
    pub(super) fn rules(self) -> Rules {
        let seconds = Duration::from_secs;
        let folded = Repeat {
            matching: Match::Folded,
            ..Repeat::default()
        };
        // Shorter lines are often little but the name of the person spoken to.
        let similar = Similar {
            min_length: 24,
            ..Similar::default()
        };
        match self {
            Self::Default => Rules::default(),
            Self::Community => Rules {
                repeat: folded,
                similar: Some(Similar {
                    window: seconds(90),
                    ..similar
                }),
                raid: Some(Raid::default()),
                // People paste, or think aloud, in bursts of short lines.
                slow: Some(Slow {
                    messages: 10,
                    ..Slow::default()
                }),
                mute: Some(Mute::default()),
                ..Rules::default()
            },
            Self::Live => Rules {
                // Most innocent repeats come 30 s or more after the first copy.
                repeat: Repeat {
                    window: seconds(20),
                    ..folded
                },
                similar: Some(Similar {
                    window: seconds(30),
                    ..similar
                }),
                raid: Some(Raid {
                    window: seconds(30),
                    senders: 20,
                    min_length: 30,
                    ..Raid::default()
                }),
                slow: Some(Slow {
                    messages: 10,
                    ..Slow::default()
                }),
                mute: Some(Mute::default()),
                ..Rules::default()
            },
        }
    }
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        variant_named(name)
    }
}

impl From<Preset> for Policy {
    fn from(preset: Preset) -> Self {
        Self {
            rules: preset.rules(),
            ..Self::default()
        }
    }
}
