//! The one task that connects and reconnects on behalf of a link.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::cluster::Cluster;
use super::connection::Connection;
use super::watch::Watch;
use super::{FAILOVER_PATIENCE, Fault, Kind, Link, Shared, within};
use crate::Error;
use crate::store::redis::address::{Node, Topology};

/// Between attempts to connect, and between questions to the sentinels.
const ROUND: Duration = Duration::from_millis(200);
const ROUND_IN_FAILOVER: Duration = Duration::from_millis(5);
const CONNECT_TIMEOUT: Duration = Duration::from_millis(3500);

pub(super) struct Supervisor {
    link: Weak<Shared>,
    watch: Watch,
    logged: Option<Kind>,
}

impl Supervisor {
    pub async fn start(link: &Link) -> Result<(), Error> {
        let mut supervisor = Self {
            link: Arc::downgrade(&link.0),
            watch: Watch::new(),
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

        let alarm = link.0.alarm.clone();
        tokio::spawn(async move {
            loop {
                let is_alarmed = timeout(ROUND, alarm.notified()).await.is_ok();
                let Some(link) = supervisor.link.upgrade() else {
                    break;
                };
                supervisor.publish(&link);
                supervisor.round(&link, is_alarmed).await;
                supervisor.publish(&link);
                if is_alarmed {
                    // However many commands fail, rounds stay few.
                    sleep(ROUND / 2).await;
                }
            }
        });
        Ok(())
    }

    async fn round(&mut self, link: &Shared, is_alarmed: bool) {
        let (Ok(connection), generation) = link.connection() else {
            return self.reconnect(link).await;
        };
        if primary_has_moved(link).await {
            return self.reconnect(link).await;
        }
        let examined = if is_alarmed {
            self.watch.probe(link, &connection).await
        } else {
            self.watch.keep(link, &connection).await
        };
        if let Err(fault) = examined {
            link.drop_connection(&fault, generation);
            self.reconnect(link).await;
        }
    }

    async fn reconnect(&mut self, link: &Shared) {
        let opened = self.open_and_examine(link).await;
        let mut status = link.status.write();
        status.generation += 1;
        match opened {
            Ok((connection, primary)) => {
                status.connection = Ok(connection);
                status.primary = primary;
            }
            Err(fault) => status.connection = Err(link.scrub(fault)),
        }
    }

    async fn open_and_examine(
        &mut self,
        link: &Shared,
    ) -> Result<(Connection, Option<Node>), Fault> {
        // Once may be chance. A server that runs scripts and then twice hangs up on INFO is not.
        for _ in 0..2 {
            let (connection, primary) = within(CONNECT_TIMEOUT, open(link)).await?;
            self.watch.probe(link, &connection).await?;
            match self.watch.read_info(link, &connection).await {
                Ok(()) => return Ok((connection, primary)),
                Err(fault) if fault != Fault::closed() => return Err(fault),
                Err(_) => {}
            }
        }
        Err(Fault::permanent(
            "it hangs up on INFO, as twemproxy does; use redis+proxy://",
        ))
    }

    /// Updates the link's warnings, and logs what has changed.
    fn publish(&mut self, link: &Shared) {
        let warnings = self.watch.warnings(link);
        let mut status = link.status.write();
        let known = std::mem::replace(&mut status.warnings, warnings.clone());
        status.evicted_keys = self.watch.evicted_keys();
        let fault = status.connection.as_ref().err().cloned();
        drop(status);
        if link.is_sibling {
            return;
        }

        let redis = &link.dialer.address;
        for warning in warnings.iter().filter(|warning| !known.contains(warning)) {
            tracing::warn!(%redis, "{warning}");
        }
        // One outage has many causes in turn, and is logged once.
        let is_permanent = fault.as_ref().map(|fault| fault.kind == Kind::Permanent);
        let kind = is_permanent.map(|it| if it { Kind::Permanent } else { Kind::Away });
        if std::mem::replace(&mut self.logged, kind) == kind {
            return;
        }
        match fault {
            None => tracing::info!(%redis, "Redis is back"),
            Some(Fault {
                kind: Kind::Permanent,
                cause,
            }) => {
                tracing::error!(%redis, %cause, "Redis cannot be used");
            }
            Some(Fault { cause, .. }) => {
                tracing::warn!(%redis, %cause, "Redis is away; running degraded");
            }
        }
    }
}

/// While the link lives, the supervisor is dropped only with its runtime.
impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Some(link) = self.link.upgrade() {
            let mut status = link.status.write();
            status.connection = Err(Fault::runtime_ended());
            status.generation += 1;
        }
    }
}

/// Stays with a failover until it ends. Nodes that move over at different moments would each
/// miss the windows that the other starts in between.
async fn primary_has_moved(link: &Shared) -> bool {
    let Some(sentinels) = &link.sentinels else {
        return false;
    };
    let give_up = Instant::now() + FAILOVER_PATIENCE;
    while let Ok(view) = sentinels.ask().await {
        if Some(view.primary) != link.status.read().primary {
            return true;
        }
        let is_connected = link.status.read().connection.is_ok();
        if !view.is_failing_over || !is_connected || Instant::now() > give_up {
            break;
        }
        sleep(ROUND_IN_FAILOVER).await;
    }
    false
}

/// Under Sentinel, it also gives the server that it took for the primary.
async fn open(link: &Shared) -> Result<(Connection, Option<Node>), Fault> {
    let dialer = &link.dialer;
    let mut primary = None;
    let connection = match (&dialer.address.topology, &link.sentinels) {
        (Topology::Cluster(seeds), _) => {
            let cluster = Cluster::open(dialer.clone(), seeds).await?;
            return Ok((Connection::Cluster(Arc::new(cluster)), None));
        }
        (Topology::Unix(path), _) => dialer.unix(path).await?,
        (_, Some(sentinels)) => {
            let named = sentinels.ask().await.map(|view| view.primary);
            // Without sentinels there is no failover, so the last primary is still the one.
            let node = named.or_else(|fault| link.status.read().primary.clone().ok_or(fault))?;
            dialer.server(primary.insert(node)).await?
        }
        _ => dialer.server(&dialer.address.hosts()[0]).await?,
    };
    Ok((Connection::Single(connection), primary))
}
