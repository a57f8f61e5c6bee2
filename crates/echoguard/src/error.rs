use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// Why no verdict was reached. A refused message is not an error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A field of a message, or an argument, is outside its limits.
    #[error("`{field}` {problem}")]
    Invalid {
        /// The field's name in the HTTP API.
        field: &'static str,
        /// What is wrong, and what is accepted.
        problem: String,
    },
    /// The policy cannot be used.
    #[error("{0}")]
    Policy(#[source] Cause),
    /// A mute was asked for under a policy that has none.
    #[error("muting is off: add a [mute] table to the policy (strikes = 0 for by hand only)")]
    MutingOff,
    /// Redis is away, frozen or full. Trying again later may work.
    #[error("Redis is unavailable: {0}")]
    Unavailable(#[source] Cause),
    /// Redis cannot be used until an operator acts: a bad address, password or permission.
    #[error("Redis cannot be used: {0}")]
    Misconfigured(#[source] Cause),
    /// So many messages already wait for Redis. Nothing was checked; try again shortly.
    #[error("the guard is busy: {0} messages already wait for Redis")]
    Busy(usize),
    /// The Tokio runtime that connected the guard has ended, and the connection with it.
    #[error("the Tokio runtime that connected this guard has ended; connect on one that lives on")]
    RuntimeEnded,
    /// A snapshot is cut short or altered.
    #[error("the snapshot is damaged: {0}")]
    SnapshotDamaged(#[source] Cause),
    /// A snapshot has a format version that this release does not know.
    #[error("the snapshot has format version {0}, from a newer release of echoguard")]
    SnapshotTooNew(u16),
}

impl Error {
    #[cold]
    pub(crate) fn invalid(field: &'static str, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self::Invalid { field, problem }
    }
}

/// What lies behind an [`Error`]. It reads as a `str`, and its `source` is the error of the
/// parser or the system, if there was one.
#[derive(Debug, Clone)]
pub struct Cause {
    text: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Cause {
    pub(crate) fn with_source(
        text: impl fmt::Display,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        Self {
            text: text.to_string(),
            source: Some(Arc::new(source)),
        }
    }

    /// The same cause in other words.
    #[cfg(feature = "redis")]
    pub(crate) fn reworded(&self, text: String) -> Self {
        Self {
            text,
            source: self.source.clone(),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Cause {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl From<String> for Cause {
    fn from(text: String) -> Self {
        Self { text, source: None }
    }
}

impl From<&str> for Cause {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Deref for Cause {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Cause {}
