//! Reads a batch's messages without copying their texts.

use std::fmt;

use echoguard::Message;
use serde::Deserializer;
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};

const USUAL_LENGTH: usize = 128;

pub fn deserialize<'de, D: Deserializer<'de>>(list: D) -> Result<Vec<Message<'de>>, D::Error> {
    list.deserialize_seq(List)
}

struct List;

impl<'de> Visitor<'de> for List {
    type Value = Vec<Message<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut messages = Vec::with_capacity(USUAL_LENGTH);
        while list.next_element_seed(Append(&mut messages))?.is_some() {}
        Ok(messages)
    }
}

/// Takes an object only. On its own, serde would also take a list of values for a message.
struct Append<'list, 'de>(&'list mut Vec<Message<'de>>);

impl<'de> DeserializeSeed<'de> for Append<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, item: D) -> Result<(), D::Error> {
        item.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Append<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<(), A::Error> {
        let fields = MapAccessDeserializer::new(fields);
        self.0.push(Message::deserialize_borrowed(fields)?);
        Ok(())
    }
}
