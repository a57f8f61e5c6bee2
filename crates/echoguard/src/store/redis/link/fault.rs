//! Tells an outage from a fault that only an operator can mend.

use std::io;

use redis::{ErrorKind, RedisError, ServerErrorKind};

use crate::{Cause, Error};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The connection is of no use; a new one may be.
    Away,
    /// Redis answers, but takes no writes for now.
    ReadOnly,
    /// A Cluster slot is moving, and takes no command with several keys.
    SlotMoving,
    /// An error that is not known here, as proxies and quotas send. It is taken for an outage.
    Unknown,
    Permanent,
    RuntimeEnded,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    pub kind: Kind,
    pub cause: Cause,
}

/// Matched in the text, since scripts on Redis 6.2 hide an error's code. The first match wins: a
/// login can fail because Redis is still loading.
const SIGNS: &[(&str, Kind)] = &[
    ("used memory > 'maxmemory'", Kind::ReadOnly),
    ("misconf", Kind::ReadOnly),
    ("noreplicas", Kind::ReadOnly),
    ("tryagain", Kind::SlotMoving),
    ("loading the dataset", Kind::Away),
    ("busy running", Kind::Away),
    ("read only replica", Kind::Away),
    ("masterdown", Kind::Away),
    ("clusterdown", Kind::Away),
    ("unblocked", Kind::Away),
    ("max number of clients", Kind::Away),
    ("protected mode", Kind::Permanent),
    ("authenticat", Kind::Permanent),
    ("without any password", Kind::Permanent),
    ("wrongpass", Kind::Permanent),
    ("invalid password", Kind::Permanent),
    ("noperm", Kind::Permanent),
    ("no permissions", Kind::Permanent),
    ("the user executing the script", Kind::Permanent),
    ("certificate", Kind::Permanent),
    ("unknownca", Kind::Permanent),
    ("handshakefailure", Kind::Permanent),
    ("received corrupt message", Kind::Permanent),
    ("cluster support disabled", Kind::Permanent),
    ("not allowed in cluster mode", Kind::Permanent),
    ("db index", Kind::Permanent),
    ("unknown command", Kind::Permanent),
];

impl Fault {
    pub fn new(kind: Kind, cause: impl Into<Cause>) -> Self {
        Self {
            kind,
            cause: cause.into(),
        }
    }

    pub fn away(cause: impl Into<Cause>) -> Self {
        Self::new(Kind::Away, cause)
    }

    pub fn permanent(cause: impl Into<Cause>) -> Self {
        Self::new(Kind::Permanent, cause)
    }

    pub fn closed() -> Self {
        Self::away("the connection is closed")
    }

    pub fn unexpected_reply() -> Self {
        Self::new(Kind::Unknown, "a reply has an unexpected form")
    }

    pub fn runtime_ended() -> Self {
        Self::new(Kind::RuntimeEnded, Error::RuntimeEnded.to_string())
    }

    /// An error that Redis, or a script, answered with.
    pub fn from_reply(text: String) -> Self {
        Self::new(kind_by_sign(&text).unwrap_or(Kind::Unknown), text)
    }

    /// The same, with where it happened in front.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        let text = format!("{place}: {}", self.cause);
        Self {
            cause: self.cause.reworded(text),
            ..self
        }
    }
}

fn kind_by_sign(text: &str) -> Option<Kind> {
    let text = text.to_ascii_lowercase();
    let found = SIGNS.iter().find(|(sign, _)| text.contains(sign));
    found.map(|&(_, kind)| kind)
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let text = error.to_string();
        let kind = kind_by_sign(&text).unwrap_or(Kind::Away);
        Self::new(kind, Cause::with_source(text, error))
    }
}

impl From<RedisError> for Fault {
    fn from(error: RedisError) -> Self {
        // A Cluster's own connection follows redirects, so these come from one taken for a server.
        let is_cross_slot = error.kind() == ErrorKind::Server(ServerErrorKind::CrossSlot);
        if is_cross_slot || error.redirect_node().is_some() {
            return Self::permanent(
                "the server is sharded; use redis+cluster://, or redis+proxy:// for a proxy",
            );
        }
        match error.kind() {
            ErrorKind::Server(_) | ErrorKind::Extension => Self::from_reply(error.to_string()),
            _ if error.is_connection_dropped() => Self::closed(),
            _ => Self::away(error.to_string()),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault.kind {
            Kind::Permanent => Self::Misconfigured(fault.cause),
            Kind::RuntimeEnded => Self::RuntimeEnded,
            _ => Self::Unavailable(fault.cause),
        }
    }
}
