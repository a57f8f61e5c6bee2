//! A message in the form of the HTTP API's JSON.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Message;
use super::name::{list, one};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Message", rename = "Message")]
#[serde(expecting = "an object with `nick` and `message`")]
struct Written<'a> {
    #[serde(borrow, deserialize_with = "one")]
    nick: Cow<'a, str>,
    #[serde(borrow, rename = "message")]
    text: Cow<'a, str>,
    #[serde(default, deserialize_with = "one")]
    #[serde(skip_serializing_if = "str::is_empty")]
    space: Cow<'a, str>,
    #[serde(default, deserialize_with = "one")]
    #[serde(skip_serializing_if = "str::is_empty")]
    room: Cow<'a, str>,
    #[serde(default, deserialize_with = "one")]
    #[serde(skip_serializing_if = "str::is_empty")]
    id: Cow<'a, str>,
    #[serde(rename = "attachment", default, deserialize_with = "list")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<Cow<'a, str>>,
    #[serde(rename = "role", default, deserialize_with = "list")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    roles: Vec<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ts: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    newcomer: Option<bool>,
}

impl<'a> Message<'a> {
    /// Deserializes a message that borrows from the input where it can, which saves the copies
    /// that [`Deserialize`] makes.
    #[inline]
    pub fn deserialize_borrowed<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        Written::deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for Message<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Message::deserialize_borrowed(deserializer)?.into_owned())
    }
}

impl Serialize for Message<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Written::serialize(self, serializer)
    }
}
