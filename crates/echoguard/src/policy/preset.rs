use std::str::FromStr;

use serde::Deserialize;

use super::value::variant_named;
use super::{Policy, Rules};
use crate::Error;

/// A starting point for a policy. Each rule's file has its settings under each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// The repeat rule alone.
    #[default]
    Default,
    /// Forums, Discord and support chat.
    Community,
    /// Streams, where short reactions repeat innocently and a crowd says one word together.
    Live,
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
            rules: Rules::of_preset(preset),
            ..Self::default()
        }
    }
}
