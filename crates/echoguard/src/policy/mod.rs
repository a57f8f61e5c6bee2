//! Which rules apply, and how strictly.
//!
//! ```
//! use echoguard::{Guard, Policy, policy::Slow};
//!
//! let mut typed = Policy::default();
//! typed.rules.slow = Some(Slow { messages: 2, ..Slow::default() });
//! assert_eq!(typed, Policy::from_toml("[slow]\nmessages = 2")?);
//! let guard = Guard::new(typed)?;
//! # Ok::<(), echoguard::Error>(())
//! ```

mod draft;
mod preset;
pub(crate) mod table;
pub(crate) mod value;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

pub use draft::Draft;
use draft::RoomLayer;
pub(crate) use more::More;
pub use preset::Preset;
pub use value::{Match, parse_duration};

pub use crate::rules::Rules;
pub use crate::rules::tables::*;
use crate::{Error, Message, Place};

mod more {
    /// The type of a hidden field that stands for those of later releases. Callers cannot name it,
    /// so they end a literal with `..Default::default()`, which `#[non_exhaustive]` would forbid.
    #[derive(Debug, Clone, Copy, Default, PartialEq)]
    pub struct More;
}

/// The rules in force. The default is the repeat rule alone.
///
/// It deserializes from the form of a policy file, and serializes to that form in full.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Draft")]
pub struct Policy {
    /// The rules wherever `rooms` and `spaces` have none.
    #[serde(flatten)]
    pub rules: Rules,
    /// The whole rules of particular rooms, in any space that has none of its own for them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rooms: BTreeMap<String, Rules>,
    /// The rules of particular spaces.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub spaces: BTreeMap<String, Space>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _more: More,
}

/// The rules of one space.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Space {
    /// The rules of its rooms, unless `rooms` or the policy's `rooms` name them.
    #[serde(flatten)]
    pub rules: Rules,
    /// The whole rules of particular rooms.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rooms: BTreeMap<String, Rules>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _more: More,
}

impl Policy {
    /// Reads a policy file. An error gives the line, the key and the accepted form.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let policy = Self::from(Draft::from_toml(text)?);
        policy.validate()?;
        Ok(policy)
    }

    /// The policy as a file that leaves nothing to a default.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a policy has only tables, strings, counts and booleans")
    }

    /// The rules in force in a room, given by its name or as a [`Place`].
    pub fn in_room<'a>(&self, room: impl Into<Place<'a>>) -> &Rules {
        let Place { space, room } = room.into();
        let space = self.spaces.get(space);
        let own = space.and_then(|space| space.rooms.get(room));
        let elsewhere = space.map_or(&self.rules, |space| &space.rules);
        own.or(self.rooms.get(room)).unwrap_or(elsewhere)
    }

    /// The rules of every place that the policy names, and those of all others.
    pub fn all_rules_mut(&mut self) -> impl Iterator<Item = &mut Rules> {
        let spaces = self.spaces.values_mut();
        let in_spaces = spaces.flat_map(|it| it.rooms.values_mut().chain([&mut it.rules]));
        in_spaces
            .chain(self.rooms.values_mut())
            .chain([&mut self.rules])
    }

    /// Checks the limits of every value, as building a guard does.
    pub fn validate(&self) -> Result<(), Error> {
        let check = || {
            check_rules("", &self.rules, &self.rooms)?;
            for (name, space) in &self.spaces {
                check_name("spaces", name)?;
                check_rules(&format!("spaces.{name}."), &space.rules, &space.rooms)?;
            }
            Ok(())
        };
        check().map_err(|problem: String| Error::Policy(problem.into()))
    }
}

impl Serialize for Rules {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RoomLayer::in_full(self).serialize(serializer)
    }
}

fn check_rules(path: &str, rules: &Rules, rooms: &BTreeMap<String, Rules>) -> Result<(), String> {
    let checked = RoomLayer::in_full(rules).check();
    checked.map_err(|problem| format!("{path}{problem}"))?;
    for (name, rules) in rooms {
        check_name(&format!("{path}rooms"), name)?;
        check_rules(&format!("{path}rooms.{name}."), rules, &BTreeMap::new())?;
    }
    Ok(())
}

fn check_name(table: &str, name: &str) -> Result<(), String> {
    if !(1..=Message::MAX_FIELD).contains(&name.len()) {
        return Err(format!("{table}.{name:?}: a name is 1 to 256 bytes long"));
    }
    if name.contains(['*', '?']) {
        return Err(format!(
            "{table}.{name:?}: there are no wildcards; give each name in full, \
             or put the tables one level up to cover all"
        ));
    }
    Ok(())
}
