//! The bodies of the API's requests and replies.

use std::borrow::Cow;

use echoguard::{Message, Muted, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::openapi::{TextOrInteger, VerdictSchema};
use crate::http::body::Name;

#[derive(Deserialize, ToSchema)]
#[serde(expecting = "an object with `nick` and `message`")]
#[schema(as = Message, examples(json!({"nick": "ann", "message": "hello"})))]
pub struct MessageForm<'a> {
    /// The sender: a nickname or, better, a stable user id. 1 to 256 bytes, compared as given.
    #[serde(borrow)]
    #[schema(value_type = TextOrInteger)]
    nick: Name<'a>,
    /// The text, up to 64 KiB.
    #[serde(borrow)]
    message: Cow<'a, str>,
    /// All state is kept per room.
    #[serde(borrow, default)]
    #[schema(value_type = TextOrInteger)]
    room: Name<'a>,
    /// Marks a retry: the id and text of an accepted copy pass again.
    #[serde(borrow, default)]
    #[schema(value_type = TextOrInteger)]
    id: Name<'a>,
    /// A content digest or unique id, compared when `message` is empty.
    #[serde(borrow, default)]
    #[schema(value_type = TextOrInteger)]
    attachment: Name<'a>,
    /// The sender's role, for exemptions.
    #[serde(borrow, default)]
    #[schema(value_type = TextOrInteger)]
    role: Name<'a>,
}

impl MessageForm<'_> {
    #[inline]
    pub fn message(&self) -> Message<'_> {
        let message = Message::new(&self.nick.0, &self.message)
            .room(&self.room.0)
            .id(&self.id.0);
        message.attachment(&self.attachment.0).role(&self.role.0)
    }
}

#[derive(Deserialize, ToSchema)]
pub struct Batch<'a> {
    /// Up to 1,000 messages.
    #[serde(borrow)]
    pub messages: Vec<MessageForm<'a>>,
}

#[derive(Serialize, ToSchema)]
pub struct Verdicts {
    /// One for each message, in order.
    #[schema(value_type = Vec<VerdictSchema>)]
    pub verdicts: Vec<Verdict>,
}

#[derive(Deserialize, ToSchema)]
pub struct Mute<'a> {
    #[serde(borrow)]
    #[schema(value_type = TextOrInteger)]
    pub nick: Name<'a>,
    /// Left out for messages without a room.
    #[serde(borrow, default)]
    #[schema(value_type = TextOrInteger)]
    pub room: Name<'a>,
    /// How long the mute lasts. Required to mute, and ignored to unmute.
    pub seconds: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RoomQuery {
    /// Left out for messages without a room.
    pub room: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Mutes {
    pub mutes: Vec<MutedSender>,
}

#[derive(Serialize, ToSchema)]
pub struct MutedSender {
    nick: String,
    /// What is left, rounded up.
    seconds: u64,
}

impl From<Muted> for MutedSender {
    fn from(muted: Muted) -> Self {
        Self {
            seconds: muted.seconds(),
            nick: muted.nick,
        }
    }
}
