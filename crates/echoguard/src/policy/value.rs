//! The kinds of value in a policy: how each is written, and its limits.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::de::{self, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

/// What counts as the same text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Match {
    /// The same bytes.
    Exact,
    /// Text that looks identical.
    #[default]
    Visible,
    /// Also a repeat in disguise.
    Folded,
}

impl FromStr for Match {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        variant_named(name)
    }
}

pub(crate) fn variant_named<'de, T: Deserialize<'de>>(name: &'de str) -> Result<T, Error> {
    T::deserialize(name.into_deserializer())
        .map_err(|error: de::value::Error| Error::Policy(error.to_string().into()))
}

const DURATION_FORM: &str = r#"a duration from 1ms to 3650d, such as "120s", "2m" or "1h30m""#;

/// Reads a duration as policies write it, such as `120s`, `2m` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, Error> {
    let span = text.trim().parse::<Span>().ok();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
        .and_then(|signed| Duration::try_from(signed).ok())
        .filter(|&duration| Period(duration).check().is_ok())
        .ok_or_else(|| Error::Policy(format!("expected {DURATION_FORM}, found {text:?}").into()))
}

/// How a typed field is written in a file.
pub(crate) trait Written: Serialize + Sized {
    type Typed;

    fn write(typed: &Self::Typed) -> Self;
    fn read(&self) -> Self::Typed;
    fn check(&self) -> Result<(), String> {
        Ok(())
    }
}

/// Deserializes a field that is present, so that a value past its limits is reported at its line.
pub(crate) fn checked<'de, D, W>(deserializer: D) -> Result<Option<W>, D::Error>
where
    D: Deserializer<'de>,
    W: Written + Deserialize<'de>,
{
    let written = W::deserialize(deserializer)?;
    written.check().map_err(de::Error::custom)?;
    Ok(Some(written))
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Plain<T>(pub T);

impl<T: Clone + Serialize> Written for Plain<T> {
    type Typed = T;

    fn write(typed: &T) -> Self {
        Self(typed.clone())
    }

    fn read(&self) -> T {
        self.0.clone()
    }
}

/// A whole number within limits. The top bounds what a store keeps under one key.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub(crate) struct Number<const LEAST: i64, const MOST: i64 = 10_000>(i64);

impl<const LEAST: i64, const MOST: i64> Number<LEAST, MOST> {
    fn form() -> String {
        format!("a whole number from {LEAST} to {MOST}")
    }
}

impl<const LEAST: i64, const MOST: i64> Written for Number<LEAST, MOST> {
    type Typed = u32;

    fn write(typed: &u32) -> Self {
        Self((*typed).into())
    }

    fn read(&self) -> u32 {
        self.0 as u32
    }

    fn check(&self) -> Result<(), String> {
        let within = (LEAST..=MOST).contains(&self.0);
        within
            .then_some(())
            .ok_or_else(|| format!("expected {}, found {}", Self::form(), self.0))
    }
}

impl<'de, const LEAST: i64, const MOST: i64> Deserialize<'de> for Number<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_i64(Self(LEAST))
    }
}

impl<const LEAST: i64, const MOST: i64> Visitor<'_> for Number<LEAST, MOST> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Self::form())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number.try_into().unwrap_or(i64::MAX)))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Period(pub Duration);

impl Period {
    pub(crate) fn is_valid(duration: Duration) -> bool {
        (Duration::from_millis(1)..=Duration::from_secs(3650 * 86_400)).contains(&duration)
    }
}

impl Written for Period {
    type Typed = Duration;

    fn write(typed: &Duration) -> Self {
        Self(*typed)
    }

    fn read(&self) -> Duration {
        self.0
    }

    fn check(&self) -> Result<(), String> {
        let found = self.0;
        Self::is_valid(found)
            .then_some(())
            .ok_or_else(|| format!("expected {DURATION_FORM}, found {found:?}"))
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.subsec_nanos() == 0 && self.0.as_secs() <= 120 {
            return serializer.collect_str(&format_args!("{}s", self.0.as_secs()));
        }
        let signed = SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX);
        serializer.collect_str(&format_args!("{signed:#}"))
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Self(Duration::ZERO))
    }
}

impl Visitor<'_> for Period {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(DURATION_FORM)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        parse_duration(text).map(Self).map_err(E::custom)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Ladder(Vec<Period>);

impl Written for Ladder {
    type Typed = Vec<Duration>;

    fn write(typed: &Vec<Duration>) -> Self {
        Self(typed.iter().copied().map(Period).collect())
    }

    fn read(&self) -> Vec<Duration> {
        self.0.iter().map(Period::read).collect()
    }

    fn check(&self) -> Result<(), String> {
        if !(1..=32).contains(&self.0.len()) {
            return Err(r#"expected 1 to 32 durations, such as ["1m", "10m"]"#.into());
        }
        self.0.iter().try_for_each(Period::check)
    }
}

/// A list of names or texts. An empty one would match everything or nothing, by mistake.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Texts(Vec<String>);

impl Written for Texts {
    type Typed = Vec<String>;

    fn write(typed: &Vec<String>) -> Self {
        Self(typed.clone())
    }

    fn read(&self) -> Vec<String> {
        self.0.clone()
    }

    fn check(&self) -> Result<(), String> {
        let all_given = self.0.iter().all(|text| !text.is_empty());
        all_given
            .then_some(())
            .ok_or_else(|| "expected a list of strings that are not empty".into())
    }
}
