//! A guard's settings, named after the flags of `echoguard serve`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use echoguard::policy::{Draft, parse_duration};
use echoguard::redis::Address;
use echoguard::{AnyGuard, RedisGuard, RedisGuardBuilder};
use echoguard::{Guard, GuardBuilder, ManualClock, Match, Policy, Preset};
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::Value;

use crate::failure::from_value;
use crate::{Failure, Kind};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// A file's path, or its tables.
    policy: Option<Value>,
    preset: Option<Preset>,
    window: Option<Length>,
    #[serde(rename = "match")]
    matching: Option<Match>,
    #[serde(alias = "maxMemory")]
    max_memory: Option<usize>,
    #[serde(alias = "keyPrefix")]
    key_prefix: Option<String>,
    #[serde(alias = "onOutage")]
    on_outage: Option<String>,
    #[serde(alias = "redisDeadline")]
    redis_deadline: Option<Length>,
    #[serde(alias = "redisCa")]
    redis_ca: Option<PathBuf>,
    #[serde(alias = "redisCert")]
    redis_cert: Option<PathBuf>,
    #[serde(alias = "redisKey")]
    redis_key: Option<PathBuf>,
}

/// A number of seconds, or a text such as `2m`.
#[derive(Debug, Clone, Copy)]
pub struct Length(pub Duration);

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let length = match Value::deserialize(from)? {
            Value::String(text) => parse_duration(&text).map_err(D::Error::custom),
            other => {
                let seconds = f64::deserialize(other).map_err(D::Error::custom)?;
                Duration::try_from_secs_f64(seconds).map_err(D::Error::custom)
            }
        };
        length.map(Self)
    }
}

impl Settings {
    fn policy(&self) -> Result<Policy, Failure> {
        let mut draft = match &self.policy {
            None => Draft::default(),
            Some(Value::String(path)) => Draft::from_file(path)?,
            Some(tables) => from_value(tables.clone())?,
        };
        if let Some(preset) = self.preset {
            draft.set_preset(preset);
        }
        if let Some(Length(window)) = self.window {
            draft.set_window(window);
        }
        if let Some(matching) = self.matching {
            draft.set_match(matching);
        }
        Ok(draft.into())
    }

    /// `guard`'s store under this policy, and in another namespace if one is given.
    pub fn derive(&self, guard: &AnyGuard, namespace: Option<&str>) -> Result<AnyGuard, Failure> {
        Ok(match namespace {
            Some(namespace) => guard.in_namespace(namespace, self.policy()?)?,
            None => guard.with_policy(self.policy()?)?,
        })
    }

    pub fn embedded(&self, clock: Option<&ManualClock>) -> Result<GuardBuilder, Failure> {
        let mut builder = Guard::builder().policy(self.policy()?);
        if let Some(bytes) = self.max_memory {
            builder = builder.max_memory(bytes);
        }
        if let Some(clock) = clock {
            builder = builder.clock(clock);
        }
        Ok(builder)
    }

    pub fn on_redis(
        &self,
        url: &str,
        clock: Option<&ManualClock>,
    ) -> Result<RedisGuardBuilder, Failure> {
        let mut builder = RedisGuard::builder(self.address(url)?).policy(self.policy()?);
        if let Some(prefix) = &self.key_prefix {
            builder = builder.key_prefix(prefix);
        }
        if let Some(name) = &self.on_outage {
            let wrong = |error| Failure::new(Kind::Value, "on_outage", error);
            builder = builder.on_outage(name.parse().map_err(wrong)?);
        }
        if let Some(Length(deadline)) = self.redis_deadline {
            builder = builder.deadline(deadline);
        }
        if let Some(bytes) = self.max_memory {
            builder = builder.max_memory(bytes);
        }
        if let Some(clock) = clock {
            builder = builder.clock(clock);
        }
        Ok(builder)
    }

    fn address(&self, url: &str) -> Result<Address, Failure> {
        let wrong = |error| Failure::new(Kind::Value, "url", error);
        let mut address: Address = url.parse().map_err(wrong)?;
        if let Some(path) = &self.redis_ca {
            address = address.with_ca(read("redis_ca", path)?);
        }
        match (&self.redis_cert, &self.redis_key) {
            (None, None) => Ok(address),
            (Some(certificate), Some(key)) => {
                let certificate = read("redis_cert", certificate)?;
                Ok(address.with_client_certificate(certificate, read("redis_key", key)?))
            }
            _ => Err(Failure::new(
                Kind::Value,
                "redis_cert",
                "goes with `redis_key`; give both or neither",
            )),
        }
    }
}

fn read(setting: &str, path: &Path) -> Result<Vec<u8>, Failure> {
    std::fs::read(path)
        .map_err(|error| Failure::new(Kind::Value, setting, format!("{}: {error}", path.display())))
}
