//! The one task that connects, reconnects and watches on behalf of a link.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redis::{RedisResult, Value};
use tokio::time::{Instant, sleep, timeout};

use super::connect::{Connection, Connector};
use super::fault::{Fault, Kind};
use super::health::Evictions;
use super::link::{Link, Script, Shared};
use crate::Error;

static PROBE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("probe.lua")));

/// Between attempts to connect, and between questions to the sentinels.
const ROUND: Duration = Duration::from_millis(200);
const PROBE_EVERY: Duration = Duration::from_secs(1);
const INFO_EVERY: Duration = Duration::from_secs(3);
const CONNECT_TIMEOUT: Duration = Duration::from_millis(3500);

pub(super) struct Supervisor {
    connector: Connector,
    next_probe: Instant,
    next_info: Instant,
    /// Why Redis takes no writes, if it answers but does not.
    declined: Option<String>,
    evictions: Result<Evictions, String>,
    logged: Option<Fault>,
}

impl Supervisor {
    pub async fn start(link: &Link) -> Result<(), Error> {
        let mut supervisor = Self {
            connector: Connector::new(link.address().clone()),
            next_probe: Instant::now(),
            next_info: Instant::now(),
            declined: None,
            evictions: Ok(Evictions::default()),
            logged: None,
        };
        supervisor.reconnect(&link.0).await;
        if let Some(fault) = link
            .known_fault()
            .filter(|fault| fault.kind == Kind::Permanent)
        {
            return Err(fault.into());
        }
        supervisor.publish(&link.0);

        let (weak, alarm) = (Arc::downgrade(&link.0), link.0.alarm.clone());
        tokio::spawn(async move {
            loop {
                let alarmed = timeout(ROUND, alarm.notified()).await.is_ok();
                let Some(link) = weak.upgrade() else { break };
                supervisor.round(&link, alarmed).await;
                if alarmed {
                    // However many commands fail, rounds stay few.
                    sleep(ROUND / 4).await;
                }
            }
        });
        Ok(())
    }

    async fn round(&mut self, link: &Shared, alarmed: bool) {
        self.publish(link);
        let (connection, generation) = {
            let status = link.status();
            (status.connection.clone(), status.generation)
        };
        match connection {
            Err(_) => self.reconnect(link).await,
            Ok(_) if self.connector.has_sentinels() && self.connector.primary_has_moved().await => {
                link.drop_connection(&Fault::away("the sentinels name a new primary"), generation);
                self.reconnect(link).await;
            }
            Ok(mut connection) if alarmed || Instant::now() >= self.next_probe => {
                if let Err(fault) = self.examine(link, &mut connection).await {
                    link.drop_connection(&fault, generation);
                    link.alarm.notify_one();
                }
            }
            Ok(_) => {}
        }
        self.publish(link);
    }

    async fn reconnect(&mut self, link: &Shared) {
        self.next_info = Instant::now();
        let connection = match attempt(link, CONNECT_TIMEOUT, self.connector.open()).await {
            Ok(mut connection) => self
                .examine(link, &mut connection)
                .await
                .map(|()| connection),
            Err(fault) => Err(fault),
        };
        let mut status = link.status_mut();
        status.connection = connection;
        status.generation += 1;
    }

    /// Finds a dead connection while no message is about, and anything an operator should know.
    async fn examine(&mut self, link: &Shared, connection: &mut Connection) -> Result<(), Fault> {
        let patience = link.deadline.max(PROBE_EVERY);
        self.next_probe = Instant::now() + PROBE_EVERY;
        // Two slots, unless tags join them: a Cluster that is taken for one server turns that down.
        let keys = [link.probe_key.clone(), [&link.probe_key[..], b"2"].concat()];
        let probe = PROBE.run(connection, |command| {
            _ = command.arg(2).arg(&keys[0]).arg(&keys[1])
        });
        self.declined = match attempt(link, patience, probe).await {
            Ok(_) => None,
            Err(Fault {
                kind: Kind::Declined,
                cause,
            }) => Some(cause),
            Err(fault) => return Err(fault),
        };
        let mut ask =
            async |name| match attempt(link, patience, connection.send(&redis::cmd(name))).await {
                Err(fault) if fault.kind == Kind::Away => Err(fault),
                reply => Ok::<Result<Value, _>, _>(reply.map_err(|fault| fault.cause)),
            };
        if link.address.is_cluster() {
            // Goes to every primary. Being denied it is still an answer.
            let _ = ask("PING").await?;
        }
        if Instant::now() >= self.next_info {
            self.next_info = Instant::now() + INFO_EVERY;
            self.evictions = ask("INFO").await?.map(|info| {
                let mut evictions = Evictions::default();
                evictions.add(&info);
                evictions
            });
        }
        Ok(())
    }

    /// Updates the link's warnings, and logs what has changed.
    fn publish(&mut self, link: &Shared) {
        let mut warnings: Vec<String> = match &self.evictions {
            Ok(evictions) => evictions.warnings().collect(),
            Err(cause) => vec![format!(
                "cannot tell whether Redis may evict open windows: INFO is denied ({cause})"
            )],
        };
        warnings.extend(
            self.declined
                .iter()
                .map(|cause| format!("Redis takes no writes, so verdicts are degraded: {cause}")),
        );

        let mut status = link.status_mut();
        let known = std::mem::replace(&mut status.warnings, warnings.clone());
        status.evicted_keys = self
            .evictions
            .as_ref()
            .map_or(0, |evictions| evictions.count);
        let fault = status.connection.as_ref().err().cloned();
        drop(status);
        if !link.logs {
            return;
        }

        let redis = &link.address;
        for warning in warnings.iter().filter(|warning| !known.contains(warning)) {
            tracing::warn!(%redis, "{warning}");
        }
        if fault.as_ref().map(|fault| fault.kind) != self.logged.as_ref().map(|fault| fault.kind) {
            match &fault {
                None => tracing::info!(%redis, "Redis is back"),
                Some(Fault {
                    kind: Kind::Permanent,
                    cause,
                }) => {
                    tracing::error!(%redis, %cause, "Redis cannot be used")
                }
                Some(Fault { cause, .. }) => {
                    tracing::warn!(%redis, %cause, "Redis is away; running degraded")
                }
            }
            self.logged = fault;
        }
    }
}

async fn attempt<T>(
    link: &Shared,
    patience: Duration,
    work: impl Future<Output = RedisResult<T>>,
) -> Result<T, Fault> {
    let result = timeout(patience, work)
        .await
        .map_err(|_| Fault::away(format!("no reply within {patience:?}")))?;
    result.map_err(|error| {
        let fault = Fault::from_error(&error, link.address.is_cluster());
        Fault {
            cause: link.address.scrub(fault.cause),
            ..fault
        }
    })
}
