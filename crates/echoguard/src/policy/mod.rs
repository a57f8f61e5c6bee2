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
mod tables;
mod value;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use draft::Draft;
pub use preset::Preset;
pub use tables::{Exempt, Mute, Raid, Repeat, Rules, Similar, Slow};
pub(crate) use value::Period;
pub use value::{Match, parse_duration};

use crate::{Error, Message};

/// The rules in force. The default is the repeat rule alone.
///
/// It deserializes from the form of a policy file, and serializes to that form in full.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Draft")]
pub struct Policy {
    /// The rules wherever `rooms` has none.
    #[serde(flatten)]
    pub rules: Rules,
    /// The whole rules of particular rooms.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rooms: BTreeMap<String, Rules>,
}

impl Policy {
    /// Reads a policy file. An error gives the line, the key and the accepted form.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Draft::from_toml(text).map(Self::from)
    }

    /// The policy as a file that leaves nothing to a default.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a policy has only tables, strings, counts and booleans")
    }

    /// The rules in force in a room.
    pub fn in_room(&self, room: &str) -> &Rules {
        self.rooms.get(room).unwrap_or(&self.rules)
    }

    /// Checks the limits of every value, as building a guard does.
    pub fn validate(&self) -> Result<(), Error> {
        self.rules.validate().map_err(Error::Policy)?;
        for (room, rules) in &self.rooms {
            if !(1..=Message::MAX_FIELD).contains(&room.len()) {
                return Err(Error::Policy(format!(
                    "rooms.{room:?}: a room is 1 to 256 bytes long"
                )));
            }
            rules
                .validate()
                .map_err(|problem| Error::Policy(format!("rooms.{room}.{problem}")))?;
        }
        Ok(())
    }
}
