//! Tells an outage from a fault that only an operator can mend.

use redis::{ErrorKind, RedisError, ServerErrorKind};

use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The connection is of no use; a new one may be.
    Away,
    /// Redis answers, but turns this command down for now.
    Declined,
    Permanent,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Fault {
    pub kind: Kind,
    pub cause: String,
}

/// Matched in the text, since scripts on Redis 6.2 and the Cluster client both hide the code.
/// The first match wins: a login can fail because Redis is still loading.
const SIGNS: &[(&str, Kind)] = &[
    ("used memory > 'maxmemory'", Kind::Declined),
    ("misconf", Kind::Declined),
    ("noreplicas", Kind::Declined),
    ("tryagain", Kind::Declined),
    ("loading the dataset", Kind::Away),
    ("busy running", Kind::Away),
    ("read only replica", Kind::Away),
    ("masterdown", Kind::Away),
    ("clusterdown", Kind::Away),
    ("unblocked", Kind::Away),
    ("max number of clients", Kind::Away),
    ("authenticat", Kind::Permanent),
    ("wrongpass", Kind::Permanent),
    ("noperm", Kind::Permanent),
    ("certificate", Kind::Permanent),
    ("cluster support disabled", Kind::Permanent),
];

impl Fault {
    pub fn away(cause: impl Into<String>) -> Self {
        Self {
            kind: Kind::Away,
            cause: cause.into(),
        }
    }

    /// An error that a script caught and returned.
    pub fn from_reply(cause: String) -> Self {
        Self {
            kind: kind_by_sign(&cause).unwrap_or(Kind::Permanent),
            cause,
        }
    }

    pub fn from_error(error: &RedisError, is_cluster: bool) -> Self {
        if error.redirect_node().is_some()
            || error.kind() == ErrorKind::Server(ServerErrorKind::CrossSlot)
        {
            let cause = "the server is part of a Cluster; use redis+cluster://";
            return if is_cluster {
                Self::away(error.to_string())
            } else {
                Self {
                    kind: Kind::Permanent,
                    cause: cause.into(),
                }
            };
        }
        let cause = error.to_string();
        let kind = kind_by_sign(&cause).unwrap_or(match error.kind() {
            ErrorKind::Server(_) | ErrorKind::Extension | ErrorKind::InvalidClientConfig => {
                Kind::Permanent
            }
            _ => Kind::Away,
        });
        Self { kind, cause }
    }
}

fn kind_by_sign(cause: &str) -> Option<Kind> {
    let cause = cause.to_ascii_lowercase();
    SIGNS
        .iter()
        .find(|(sign, _)| cause.contains(sign))
        .map(|&(_, kind)| kind)
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault.kind {
            Kind::Away | Kind::Declined => Self::Unavailable(fault.cause),
            Kind::Permanent => Self::Misconfigured(fault.cause),
        }
    }
}
