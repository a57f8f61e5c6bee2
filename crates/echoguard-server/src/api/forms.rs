//! The bodies of the API's requests and replies, other than the library's own.

use echoguard::{Message, Muted, Name, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::schemas::{MessageSchema, NickSchema, OptionalName, VerdictSchema};
use crate::observe::Flood;

#[derive(Deserialize, ToSchema)]
pub struct Batch<'a> {
    /// Up to 1,000 messages.
    #[schema(value_type = Vec<MessageSchema>, max_items = 1000)]
    #[serde(borrow, deserialize_with = "super::message_list::deserialize")]
    pub messages: Vec<Message<'a>>,
}

#[derive(Serialize, ToSchema)]
pub struct Verdicts {
    /// One for each message, in order.
    #[schema(value_type = Vec<VerdictSchema>)]
    pub verdicts: Vec<Verdict>,
}

#[derive(Deserialize, ToSchema)]
pub struct Mute {
    #[schema(value_type = NickSchema)]
    pub nick: Name,
    /// The mute holds in all of its rooms.
    #[serde(default)]
    #[schema(value_type = OptionalName)]
    pub space: Name,
    /// For messages with a room and no space.
    #[serde(default)]
    #[schema(value_type = OptionalName)]
    pub room: Name,
    /// How long the mute lasts.
    #[schema(minimum = 1, maximum = 315_360_000)]
    #[serde(deserialize_with = "whole_number")]
    pub seconds: u64,
}

#[derive(Deserialize, ToSchema)]
pub struct Unmute {
    #[schema(value_type = NickSchema)]
    pub nick: Name,
    #[serde(default)]
    #[schema(value_type = OptionalName)]
    pub space: Name,
    #[serde(default)]
    #[schema(value_type = OptionalName)]
    pub room: Name,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MutesQuery {
    /// Left out for messages without a space.
    #[serde(default)]
    #[param(max_length = 256)]
    pub space: String,
    /// Left out for messages without a room.
    #[serde(default)]
    #[param(max_length = 256)]
    pub room: String,
    /// List the mutes of every space and room.
    #[serde(default)]
    pub all: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Mutes {
    pub mutes: Vec<MutedSender>,
}

#[derive(Serialize, ToSchema)]
pub struct MutedSender {
    nick: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    space: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    room: String,
    /// What is left, rounded up.
    seconds: u64,
}

impl From<Muted> for MutedSender {
    fn from(muted: Muted) -> Self {
        Self {
            seconds: muted.seconds(),
            nick: muted.nick,
            space: muted.space,
            room: muted.room,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FloodsQuery {
    /// Only the floods that this sender had a part in.
    #[serde(default)]
    pub nick: String,
}

#[derive(Serialize, ToSchema)]
pub struct Floods {
    pub floods: Vec<Flood>,
}

/// JSON Schema counts `60.0` as an integer.
fn whole_number<'de, D: serde::Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    let number = f64::deserialize(from)?;
    if number >= 0.0 && number.fract() == 0.0 {
        Ok(number as u64)
    } else {
        Err(serde::de::Error::custom("expected a whole number"))
    }
}
