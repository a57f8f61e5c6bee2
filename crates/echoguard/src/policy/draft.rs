use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::tables::{
    ExemptPatch, MutePatch, RaidPatch, RepeatPatch, RulesPatch, SimilarPatch, SlowPatch,
};
use super::value::{Period, Plain};
use super::{Match, Policy, Preset};
use crate::Error;

/// A policy file before its layers are merged: the preset, then the tables, then each room's.
///
/// A program that has flags for a few keys sets them here, so that rooms inherit them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Draft {
    preset: Preset,
    // Spelt out because serde can neither refuse unknown keys nor give lines through `flatten`.
    repeat: RepeatPatch,
    similar: Option<SimilarPatch>,
    raid: Option<RaidPatch>,
    slow: Option<SlowPatch>,
    mute: Option<MutePatch>,
    exempt: ExemptPatch,
    rooms: BTreeMap<String, RulesPatch>,
}

impl Draft {
    /// Reads a policy file. An error gives the line, the key and the accepted form.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        toml::from_str(text).map_err(|error| Error::Policy(describe(error, text)))
    }

    /// Replaces the preset.
    pub fn set_preset(&mut self, preset: Preset) {
        self.preset = preset;
    }

    /// Replaces `repeat.window`.
    pub fn set_window(&mut self, window: Duration) {
        self.repeat.window = Some(Period(window));
    }

    /// Replaces `repeat.match`.
    pub fn set_match(&mut self, matching: Match) {
        self.repeat.matching = Some(Plain(matching));
    }
}

/// One line that quotes the line at fault, and so names its key.
fn describe(error: toml::de::Error, text: &str) -> String {
    let problem = error
        .message()
        .replace('\n', "; ")
        .replace("unknown field", "unknown key");
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
        return problem;
    };
    let index = before.matches('\n').count();
    let line: String = text
        .lines()
        .nth(index)
        .unwrap_or_default()
        .trim()
        .chars()
        .take(80)
        .collect();
    format!("line {}, at `{line}`: {problem}", index + 1)
}

impl From<Draft> for Policy {
    fn from(draft: Draft) -> Self {
        let Draft {
            preset,
            repeat,
            similar,
            raid,
            slow,
            mute,
            exempt,
            rooms,
        } = draft;
        let rules = RulesPatch {
            repeat,
            similar,
            raid,
            slow,
            mute,
            exempt,
        }
        .over(preset.rules());
        let rooms = rooms
            .into_iter()
            .map(|(room, patch)| (room, patch.over(rules.clone())))
            .collect();
        Self { rules, rooms }
    }
}
