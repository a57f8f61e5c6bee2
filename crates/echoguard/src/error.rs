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
    Policy(String),
    /// A mute was asked for under a policy that has none.
    #[error("muting is off: add a [mute] table to the policy (strikes = 0 for by hand only)")]
    MutingOff,
    /// Redis is away, frozen or full. Trying again later may work.
    #[error("Redis is unavailable: {0}")]
    Unavailable(String),
    /// Redis cannot be used until an operator acts: a bad address, password or permission.
    #[error("Redis cannot be used: {0}")]
    Misconfigured(String),
    /// A snapshot is cut short or altered.
    #[error("the snapshot is damaged: {0}")]
    SnapshotDamaged(String),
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
