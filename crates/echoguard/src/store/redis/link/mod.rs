//! A connection to Redis that follows failovers and mends itself.

mod cluster;
mod connection;
mod dial;
mod fault;
mod sentinels;
mod supervisor;
mod tls;
mod watch;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::RwLock;
use redis::{Cmd, FromRedisValue, Value};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use connection::Connection;
pub use connection::Script;
use dial::Dialer;
pub(crate) use fault::{Fault, Kind};
use sentinels::Sentinels;
use supervisor::Supervisor;

use super::address::{Address, Node, Topology};
use super::health::{Health, State};
use crate::Error;

/// The longest that anything waits for a Sentinel failover to end.
const FAILOVER_PATIENCE: Duration = Duration::from_secs(8);

/// Every command has a deadline, and during a known outage fails at once. Clones share the
/// connection.
#[derive(Clone)]
pub struct Link(Arc<Shared>);

/// Keys under the guard's prefix that the link itself writes.
#[derive(Clone)]
pub(super) struct OwnKeys {
    /// To try the user's permissions on.
    pub probe: Vec<u8>,
    /// Where nodes tell one another of their policies.
    pub policy: Vec<u8>,
}

struct Shared {
    dialer: Arc<Dialer>,
    sentinels: Option<Sentinels>,
    deadline: Duration,
    keys: OwnKeys,
    /// A sibling does not watch Redis or log, since the first link does.
    is_sibling: bool,
    /// Calls the supervisor ahead of its next round.
    alarm: Arc<Notify>,
    /// Whether a command has been sent since the supervisor last looked.
    is_in_use: AtomicBool,
    /// The fingerprint of this node's policy.
    policy: AtomicU64,
    status: RwLock<Status>,
}

struct Status {
    connection: Result<Connection, Fault>,
    /// Counts connections, so that a late failure of an old one does not drop its successor.
    generation: u64,
    /// The server that the sentinels last named.
    primary: Option<Node>,
    warnings: Vec<String>,
    evicted_keys: u64,
}

impl Link {
    /// Fails only on a permanent fault; if Redis is away, the link starts in an outage.
    pub(super) async fn open(
        address: Address,
        deadline: Duration,
        keys: OwnKeys,
    ) -> Result<Self, Error> {
        Self::start(address, deadline, keys, false).await
    }

    /// A second connection to the same Redis, for commands that block or take longer.
    pub async fn sibling(&self, deadline: Duration) -> Result<Self, Error> {
        Self::start(self.address().clone(), deadline, self.0.keys.clone(), true).await
    }

    async fn start(
        address: Address,
        deadline: Duration,
        keys: OwnKeys,
        is_sibling: bool,
    ) -> Result<Self, Error> {
        let alarm = Arc::<Notify>::default();
        let dialer = Arc::new(Dialer::new(address, alarm.clone())?);
        let sentinels = match &dialer.address.topology {
            Topology::Sentinel {
                sentinels,
                name,
                login,
            } => Some(Sentinels::new(dialer.clone(), sentinels, name, login)),
            _ => None,
        };
        let status = Status {
            connection: Err(Fault::away("not connected yet")),
            generation: 0,
            primary: None,
            warnings: Vec::new(),
            evicted_keys: 0,
        };
        let link = Self(Arc::new(Shared {
            dialer,
            sentinels,
            deadline,
            keys,
            is_sibling,
            alarm,
            is_in_use: AtomicBool::new(false),
            policy: AtomicU64::new(0),
            status: RwLock::new(status),
        }));
        Supervisor::start(&link).await?;
        Ok(link)
    }

    /// Where Redis is.
    pub fn address(&self) -> &Address {
        &self.0.dialer.address
    }

    /// The state of the link, without asking Redis.
    pub fn health(&self) -> Health {
        let status = self.0.status.read();
        let state = match &status.connection {
            Ok(_) => State::Up,
            Err(Fault {
                kind: Kind::Permanent | Kind::RuntimeEnded,
                cause,
            }) => State::Broken(cause.to_string()),
            Err(fault) => State::Away(fault.cause.to_string()),
        };
        Health {
            state,
            warnings: status.warnings.clone(),
            evicted_keys: status.evicted_keys,
        }
    }

    pub(super) fn announce_policy(&self, fingerprint: u64) {
        self.0.policy.store(fingerprint, Relaxed);
        self.0.is_in_use.store(true, Relaxed);
    }

    /// Runs one command.
    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        let (reply, _) = self.call(|connection| connection.send(command)).await?;
        convert(reply)
    }

    /// Runs a script. `fill` adds the number of keys, the keys and the arguments.
    pub async fn eval<T: FromRedisValue>(
        &self,
        script: &Script,
        fill: impl Fn(&mut Cmd),
    ) -> Result<T, Error> {
        let (reply, _) = self.run_script(script, fill).await?;
        convert(reply)
    }

    /// Runs a script whose write must outlast a Sentinel failover by hand. It is run again until
    /// it has reached a primary that is not being replaced, so it must not mind that.
    pub async fn eval_lasting<T: FromRedisValue>(
        &self,
        script: &Script,
        fill: impl Fn(&mut Cmd),
    ) -> Result<T, Error> {
        let Some(sentinels) = &self.0.sentinels else {
            return self.eval(script, fill).await;
        };
        let give_up = Instant::now() + FAILOVER_PATIENCE;
        loop {
            let written_to = self.0.status.read().primary.clone();
            let (reply, _) = self.run_script(script, &fill).await?;
            // With no sentinel in reach, there is no news of a failover to wait for.
            let Ok(view) = sentinels.ask_connected().await else {
                return convert(reply);
            };
            if !view.is_failing_over && Some(view.primary) == written_to {
                return convert(reply);
            }
            if Instant::now() > give_up {
                return Err(Error::Unavailable("a failover is under way".into()));
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Also returns the generation of the connection that answered.
    pub(super) async fn run_script(
        &self,
        script: &Script,
        fill: impl Fn(&mut Cmd),
    ) -> Result<(Value, u64), Fault> {
        self.call(|connection| connection.run(script, fill)).await
    }

    pub(super) async fn send_all(&self, commands: Vec<Cmd>) -> Result<Vec<Value>, Fault> {
        let (replies, _) = self
            .call(|connection| connection.send_all(commands))
            .await?;
        Ok(replies)
    }

    async fn call<T, F>(&self, send: impl FnOnce(Connection) -> F) -> Result<(T, u64), Fault>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let (connection, generation) = self.0.connection();
        self.0.is_in_use.store(true, Relaxed);
        match within(self.0.deadline, send(connection?)).await {
            Ok(value) => Ok((value, generation)),
            Err(fault) => Err(self.report(fault, generation)),
        }
    }

    /// Acts on a command's failure, and makes it fit to show.
    pub(super) fn report(&self, fault: Fault, generation: u64) -> Fault {
        let fault = self.0.scrub(fault);
        if fault.kind == Kind::Away {
            self.0.drop_connection(&fault, generation);
        }
        if fault.kind != Kind::SlotMoving {
            self.0.alarm.notify_one();
        }
        fault
    }

    /// The fault that every command would meet now, if there is one.
    pub(super) fn known_fault(&self) -> Option<Fault> {
        self.0.status.read().connection.as_ref().err().cloned()
    }
}

impl Shared {
    /// With its generation.
    fn connection(&self) -> (Result<Connection, Fault>, u64) {
        let status = self.status.read();
        (status.connection.clone(), status.generation)
    }

    fn drop_connection(&self, fault: &Fault, generation: u64) {
        let mut status = self.status.write();
        if status.generation == generation {
            status.connection = Err(fault.clone());
        }
    }

    /// Takes the passwords out of a fault, since Redis quotes the arguments of some commands.
    fn scrub(&self, fault: Fault) -> Fault {
        let text = self.dialer.address.scrub(fault.cause.to_string());
        Fault {
            cause: fault.cause.reworded(text),
            ..fault
        }
    }
}

/// Waits for Redis in several steps. If this process is too busy to read the reply, that
/// lengthens one step, and Redis is not blamed for it.
async fn within<T>(
    deadline: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    const STEPS: u32 = 5;
    let mut work = pin!(work);
    for _ in 0..STEPS {
        if let Ok(result) = timeout(deadline / STEPS, &mut work).await {
            return result;
        }
    }
    Err(Fault::away(format!("no reply within {deadline:?}")))
}

fn convert<T: FromRedisValue>(value: Value) -> Result<T, Error> {
    // The parser's own message would quote the reply, which may hold users' text.
    T::from_redis_value(value).map_err(|_| Fault::unexpected_reply().into())
}
