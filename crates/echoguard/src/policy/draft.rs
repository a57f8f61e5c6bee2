use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::value::{Period, Plain};
use super::{Match, Policy, Preset, Rules, Space};
use crate::rules::Layer;
use crate::{Cause, Error};

pub(super) type RoomLayer = Layer<Misplaced, Misplaced>;
type Rooms = BTreeMap<String, RoomLayer>;
type SpaceLayer = Layer<Rooms, Misplaced>;

/// `rooms` or `spaces` in a layer that cannot have them.
#[derive(Debug, Clone, Default)]
pub(super) struct Misplaced;

impl<'de> Deserialize<'de> for Misplaced {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom(
            "expected [rooms.NAME], [spaces.NAME] or [spaces.NAME.rooms.NAME]",
        ))
    }
}

/// A policy file before its layers are merged: the preset, the tables, a space's, and a room's.
///
/// A program that has flags for a few keys sets them here, so that spaces and rooms inherit them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Draft(Layer<Rooms, BTreeMap<String, SpaceLayer>>);

impl Draft {
    /// Reads a policy file. An error gives the line, the key and the accepted form.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        toml::from_str(text).map_err(|error| {
            let description = describe(&error, text);
            Error::Policy(Cause::with_source(description, error))
        })
    }

    /// Reads a policy file in UTF-8, or in UTF-16 with a byte order mark.
    #[cfg(feature = "policy-files")]
    pub fn from_file(path: impl AsRef<std::path::Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let in_file = |problem: &dyn std::fmt::Display| format!("{}: {problem}", path.display());
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        decoder.utf8_passthru(true).strip_bom(true);
        let text = std::fs::File::open(path)
            .and_then(|file| std::io::read_to_string(decoder.build(file)))
            .map_err(|error| Error::Policy(Cause::with_source(in_file(&error), error)))?;
        Self::from_toml(&text).map_err(|error| Error::Policy(in_file(&error).into()))
    }

    /// Replaces the preset.
    pub fn set_preset(&mut self, preset: Preset) {
        self.0.preset = Some(preset);
    }

    /// Replaces `repeat.window`.
    pub fn set_window(&mut self, window: Duration) {
        self.0.repeat.window = Some(Period(window));
    }

    /// Replaces `repeat.match`.
    pub fn set_match(&mut self, matching: Match) {
        self.0.repeat.matching = Some(Plain(matching));
    }
}

/// One line that quotes the line at fault, and so names its key.
fn describe(error: &toml::de::Error, text: &str) -> String {
    let problem = error.message().replace('\n', "; ");
    let problem = problem.replace("unknown field", "unknown key");
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
        return problem;
    };
    let index = before.matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default();
    let quoted: String = line.trim().chars().take(80).collect();
    format!("line {}, at `{quoted}`: {problem}", index + 1)
}

impl From<Draft> for Policy {
    fn from(Draft(top): Draft) -> Self {
        let rules = top.over(&Rules::default());
        let mut spaces = BTreeMap::new();
        for (name, layer) in &top.spaces {
            let rules = layer.over(&rules);
            let rooms = merge_rooms(&rules, &[&top.rooms, &layer.rooms]);
            spaces.insert(
                name.clone(),
                Space {
                    rules,
                    rooms,
                    ..Space::default()
                },
            );
        }
        let rooms = merge_rooms(&rules, &[&top.rooms]);
        Self {
            rules,
            rooms,
            spaces,
            ..Self::default()
        }
    }
}

/// The whole rules of each room that any of these tables name. A later table overrides.
fn merge_rooms(above: &Rules, tables: &[&Rooms]) -> BTreeMap<String, Rules> {
    let mut rooms = BTreeMap::new();
    for (name, layer) in tables.iter().copied().flatten() {
        let rules = layer.over(rooms.get(name).unwrap_or(above));
        rooms.insert(name.clone(), rules);
    }
    rooms
}
