use std::sync::Arc;
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use redis::{Cmd, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind, Value};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::address::Address;
use super::connect::Connection;
use super::fault::{Fault, Kind};
use super::health::{Health, State};
use super::supervisor::Supervisor;
use crate::Error;

/// A Lua script, sent by its hash once a server knows it.
#[derive(Debug)]
pub struct Script {
    source: &'static str,
    hash: String,
}

impl Script {
    /// Hashes the source.
    pub fn new(source: &'static str) -> Self {
        Self {
            source,
            hash: redis::Script::new(source).get_hash().to_owned(),
        }
    }

    pub(super) async fn run(
        &self,
        connection: &mut Connection,
        fill: impl Fn(&mut Cmd),
    ) -> RedisResult<Value> {
        let command = |name, script: &str| {
            let mut command = redis::cmd(name);
            fill(command.arg(script));
            command
        };
        match connection.send(&command("EVALSHA", &self.hash)).await {
            // `EVAL` with the same keys reaches the same node, and fills its cache.
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                connection.send(&command("EVAL", self.source)).await
            }
            reply => reply,
        }
    }
}

/// A connection that follows failovers and mends itself. Every command has a deadline, and during
/// a known outage fails at once. Clones share the connection.
#[derive(Clone)]
pub struct Link(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub address: Address,
    pub deadline: Duration,
    /// A key that the guard's user may write, to try its permissions on.
    pub probe_key: Vec<u8>,
    /// A sibling would only say again what the first link says.
    pub logs: bool,
    /// Calls the supervisor ahead of its next round.
    pub alarm: Arc<Notify>,
    status: RwLock<Status>,
}

pub(super) struct Status {
    pub connection: Result<Connection, Fault>,
    /// Counts connections, so that a late failure of an old one does not drop its successor.
    pub generation: u64,
    pub warnings: Vec<String>,
    pub evicted_keys: u64,
}

impl Link {
    /// Fails only on a permanent fault; if Redis is away, the link starts in an outage.
    pub(crate) async fn open(
        address: Address,
        deadline: Duration,
        probe_key: Vec<u8>,
        logs: bool,
    ) -> Result<Self, Error> {
        let connection = Err(Fault::away("not connected yet"));
        let status = RwLock::new(Status {
            connection,
            generation: 0,
            warnings: Vec::new(),
            evicted_keys: 0,
        });
        let link = Self(Arc::new(Shared {
            address,
            deadline,
            probe_key,
            logs,
            alarm: Arc::default(),
            status,
        }));
        Supervisor::start(&link).await?;
        Ok(link)
    }

    /// A second connection to the same Redis, for commands that block or take longer.
    pub async fn sibling(&self, deadline: Duration) -> Result<Self, Error> {
        Self::open(
            self.0.address.clone(),
            deadline,
            self.0.probe_key.clone(),
            false,
        )
        .await
    }

    /// Where Redis is.
    pub fn address(&self) -> &Address {
        &self.0.address
    }

    /// The state of the link, without asking Redis.
    pub fn health(&self) -> Health {
        let status = self.0.status();
        let state = match &status.connection {
            Ok(_) => State::Up,
            Err(Fault {
                kind: Kind::Permanent,
                cause,
            }) => State::Broken(cause.clone()),
            Err(fault) => State::Away(fault.cause.clone()),
        };
        Health {
            state,
            warnings: status.warnings.clone(),
            evicted_keys: status.evicted_keys,
        }
    }

    /// Runs one command.
    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        let until = Instant::now() + self.0.deadline;
        convert(
            self.call(until, async |mut connection| connection.send(command).await)
                .await?
                .0,
        )
    }

    /// Runs a script. `fill` adds the number of keys, the keys and the arguments.
    pub async fn eval<T: FromRedisValue>(
        &self,
        script: &Script,
        fill: impl Fn(&mut Cmd),
    ) -> Result<T, Error> {
        convert(
            self.eval_until(Instant::now() + self.0.deadline, script, fill)
                .await?
                .0,
        )
    }

    /// Also returns the generation of the connection that answered.
    pub(super) async fn eval_until(
        &self,
        until: Instant,
        script: &Script,
        fill: impl Fn(&mut Cmd),
    ) -> Result<(Value, u64), Fault> {
        self.call(until, |mut connection| async move {
            script.run(&mut connection, fill).await
        })
        .await
    }

    pub(super) async fn call<T, F>(
        &self,
        until: Instant,
        send: impl FnOnce(Connection) -> F,
    ) -> Result<(T, u64), Fault>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let (connection, generation) = {
            let status = self.0.status();
            (status.connection.clone()?, status.generation)
        };
        let queued_too_long = || Fault {
            kind: Kind::Declined,
            cause: "commands wait too long for their turn".into(),
        };
        let sent = Instant::now();
        if sent >= until {
            return Err(queued_too_long());
        }
        let fault = match timeout_at(until, send(connection)).await {
            Ok(Ok(value)) => return Ok((value, generation)),
            Ok(Err(error)) => Fault::from_error(&error, self.0.address.is_cluster()),
            Err(_) if sent.elapsed() * 2 < self.0.deadline => queued_too_long(),
            Err(_) => Fault::away(format!("no reply within {:?}", self.0.deadline)),
        };
        Err(self.report(fault, generation))
    }

    /// Acts on a command's failure, and makes it fit to show.
    pub(super) fn report(&self, fault: Fault, generation: u64) -> Fault {
        let fault = Fault {
            cause: self.0.address.scrub(fault.cause),
            ..fault
        };
        if fault.kind == Kind::Away {
            self.0.drop_connection(&fault, generation);
        }
        self.0.alarm.notify_one();
        fault
    }

    /// The fault that every command would meet now, if there is one.
    pub(super) fn known_fault(&self) -> Option<Fault> {
        self.0.status().connection.as_ref().err().cloned()
    }
}

impl Shared {
    pub fn status(&self) -> RwLockReadGuard<'_, Status> {
        self.status.read()
    }

    pub fn status_mut(&self) -> RwLockWriteGuard<'_, Status> {
        self.status.write()
    }

    pub fn drop_connection(&self, fault: &Fault, generation: u64) {
        let mut status = self.status_mut();
        if status.generation == generation {
            status.connection = Err(fault.clone());
        }
    }
}

fn convert<T: FromRedisValue>(value: Value) -> Result<T, Error> {
    // The parser's own message would quote the reply, which may hold users' text.
    T::from_redis_value(value)
        .map_err(|_| Error::Misconfigured("a reply has an unexpected form".into()))
}
