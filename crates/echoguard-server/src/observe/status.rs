use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use echoguard::redis::{Health, State};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StoreState {
    Up,
    /// Redis is away or frozen.
    Away,
    /// Redis turns this node down until an operator acts.
    Broken,
}

impl StoreState {
    pub fn of(health: Option<&Health>) -> Self {
        match health.map(|health| &health.state) {
            None | Some(State::Up) => Self::Up,
            Some(State::Away(_)) => Self::Away,
            Some(_) => Self::Broken,
        }
    }
}

/// The state of this node's store.
#[derive(Serialize, ToSchema)]
pub struct Status {
    /// `embedded` or `redis`.
    store: &'static str,
    pub state: StoreState,
    /// What an operator should know.
    warnings: Vec<String>,
}

/// The faults of this node that are still so, by topic.
#[derive(Default)]
pub struct Warnings(Mutex<BTreeMap<&'static str, (String, Option<Instant>)>>);

/// How long a passing fault is shown after it was last seen.
const BRIEFLY: Duration = Duration::from_secs(3);

impl Warnings {
    /// Raises or clears a warning, and logs it when it is new.
    pub fn set(&self, topic: &'static str, warning: Option<String>) {
        self.set_until(topic, warning, None);
    }

    /// The same, for a fault whose end nothing would tell.
    pub fn set_briefly(&self, topic: &'static str, warning: Option<String>) {
        self.set_until(topic, warning, Some(Instant::now() + BRIEFLY));
    }

    fn set_until(&self, topic: &'static str, warning: Option<String>, until: Option<Instant>) {
        let mut warnings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = warnings.remove(topic);
        if let Some(warning) = warning {
            if known.is_none_or(|(known, _)| known != warning) {
                tracing::warn!("{warning}");
            }
            warnings.insert(topic, (warning, until));
        }
    }

    pub fn status(&self, health: Option<Health>) -> Status {
        let (store, state) = (
            if health.is_some() {
                "redis"
            } else {
                "embedded"
            },
            StoreState::of(health.as_ref()),
        );
        let mut warnings: Vec<_> = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .values()
            .filter(|(_, until)| until.is_none_or(|until| until > Instant::now()))
            .map(|(warning, _)| warning.clone())
            .collect();
        if let Some(health) = health {
            match health.state {
                State::Away(cause) => warnings.push(format!("degraded: Redis is away: {cause}")),
                State::Broken(cause) => warnings.push(format!("Redis cannot be used: {cause}")),
                _ => {}
            }
            warnings.extend(health.warnings);
        }
        Status {
            store,
            state,
            warnings,
        }
    }
}
