//! Names and ids as platforms write them in JSON: strings, integers, or lists of either.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// A name or an id that deserializes from a string or an integer. `null` is empty.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Name(pub String);

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        one(deserializer).map(|name| Self(name.into_owned()))
    }
}

#[inline]
pub(super) fn one<'de, D: Deserializer<'de>>(from: D) -> Result<Cow<'de, str>, D::Error> {
    from.deserialize_any(One)
}

pub(super) fn list<'de, 'a, D: Deserializer<'de>>(from: D) -> Result<Vec<Cow<'a, str>>, D::Error> {
    let names = from.deserialize_any(OneOrList)?;
    let given = names.into_iter().filter(|name| !name.is_empty());
    Ok(given.map(Cow::Owned).collect())
}

/// A visitor's methods for one name. `$wrap` makes the visitor's value of it.
macro_rules! visit_one_name {
    ($wrap:expr) => {
        fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
            Ok($wrap(text.to_owned()))
        }

        fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
            Ok($wrap(number.to_string()))
        }

        fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
            Ok($wrap(number.to_string()))
        }

        /// JSON does not tell `7.0` from `7`. A larger float may be an id that was rounded.
        fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
            if number.fract() == 0.0 && number.abs() < 2f64.powi(53) {
                self.visit_i64(number as i64)
            } else {
                Err(E::invalid_type(Unexpected::Float(number), &self))
            }
        }

        fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
            Ok(Default::default())
        }
    };
}

struct One;

impl<'de> Visitor<'de> for One {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or an integer")
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Cow::Borrowed(text))
    }

    visit_one_name!(Cow::Owned);
}

struct OneOrList;

impl<'de> Visitor<'de> for OneOrList {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, an integer, or a list of them")
    }

    visit_one_name!(|name| vec![name]);

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut names = Vec::new();
        while let Some(Name(name)) = list.next_element()? {
            names.push(name);
        }
        Ok(names)
    }
}
