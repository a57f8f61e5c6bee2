//! Opens a connection to each topology.

use std::time::Duration;

use futures_util::future::join_all;
use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::SingleNodeRoutingInfo;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, ErrorKind,
    IntoConnectionInfo, RedisConnectionInfo, RedisError, RedisResult, TlsCertificates, Value,
};
use tokio::time::timeout;

use super::address::{Address, Login, Node, Topology};

/// Short enough that a frozen sentinel or seed node does not use up the five seconds of recovery.
const NODE_TIMEOUT: Duration = Duration::from_secs(1);
const REDIRECTS: usize = 4;

#[derive(Clone)]
pub(super) enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    pub async fn send(&mut self, command: &Cmd) -> RedisResult<Value> {
        match self {
            Self::Single(connection) => command.query_async(connection).await,
            Self::Cluster(connection) => send_to_cluster(connection, command).await,
        }
    }

    /// Sends commands on any keys together. On a Cluster, one that fails has the reply nil.
    pub async fn send_all(&mut self, commands: Vec<Cmd>) -> RedisResult<Vec<Value>> {
        match self {
            Self::Single(connection) => {
                let mut pipeline = redis::Pipeline::with_capacity(commands.len());
                commands
                    .into_iter()
                    .for_each(|command| _ = pipeline.add_command(command));
                connection
                    .send_packed_commands(&pipeline, 0, pipeline.len())
                    .await
            }
            // A Cluster's pipeline may touch one slot only.
            Self::Cluster(_) => {
                let send = |command| {
                    let mut connection = self.clone();
                    async move { connection.send(&command).await.unwrap_or(Value::Nil) }
                };
                Ok(join_all(commands.into_iter().map(send)).await)
            }
        }
    }
}

/// While a slot moves, its new node takes a command only right after `ASKING`. The crate sends the
/// two apart, so under load others come between them until it gives up. A pipeline keeps them together.
async fn send_to_cluster(connection: &mut ClusterConnection, command: &Cmd) -> RedisResult<Value> {
    let mut reply = command.query_async(connection).await;
    for _ in 0..REDIRECTS {
        let Some(node) = reply.as_ref().err().and_then(redirected_to) else {
            break;
        };
        let mut pair = redis::pipe();
        pair.cmd("ASKING").add_command(command.clone());
        let replies = connection.route_pipeline(pair, 1, 1, node).await;
        reply = replies.and_then(|mut replies| replies.pop().unwrap_or_default().extract_error());
    }
    reply
}

fn redirected_to(error: &RedisError) -> Option<SingleNodeRoutingInfo> {
    let (host, port) = error.redirect_node()?.0.rsplit_once(':')?;
    Some(SingleNodeRoutingInfo::ByAddress {
        host: host.into(),
        port: port.parse().ok()?,
    })
}

pub(super) struct Connector {
    address: Address,
    /// The sentinel to ask first, by its place in the list, and the open connection to it.
    sentinel: (usize, Option<Connection>),
    primary: Option<Node>,
}

impl Connector {
    pub fn new(address: Address) -> Self {
        if address.tls {
            // Fails only if the program has chosen a provider already, which then stands.
            let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        Self {
            address,
            sentinel: (0, None),
            primary: None,
        }
    }

    pub fn has_sentinels(&self) -> bool {
        matches!(self.address.topology, Topology::Sentinel { .. })
    }

    pub async fn open(&mut self) -> RedisResult<Connection> {
        let target = match &self.address.topology {
            Topology::Single(node) => self.tcp(node),
            Topology::Unix(path) => ConnectionAddr::Unix(path.clone()),
            Topology::Cluster(seeds) => return self.open_cluster(seeds).await,
            Topology::Sentinel { .. } => {
                let primary = self.ask_sentinels().await?;
                self.primary = Some(primary.clone());
                self.tcp(&primary)
            }
        };
        self.open_single(target, &self.address.login, self.address.db)
            .await
    }

    /// After a manual failover the old primary goes on acknowledging writes that it will lose, so
    /// no error would tell.
    pub async fn primary_has_moved(&mut self) -> bool {
        self.ask_sentinels()
            .await
            .is_ok_and(|primary| Some(primary) != self.primary)
    }

    async fn ask_sentinels(&mut self) -> RedisResult<Node> {
        let mut failure = (ErrorKind::Io, "no sentinel answers").into();
        let Topology::Sentinel {
            sentinels,
            name,
            login,
        } = &self.address.topology
        else {
            return Err(failure);
        };
        for _ in sentinels {
            let (index, open) = (self.sentinel.0, self.sentinel.1.take());
            let ask = async {
                let mut connection = match open {
                    Some(connection) => connection,
                    None => {
                        self.open_single(self.tcp(&sentinels[index]), login, 0)
                            .await?
                    }
                };
                let reply = connection
                    .send(
                        redis::cmd("SENTINEL")
                            .arg("GET-MASTER-ADDR-BY-NAME")
                            .arg(name),
                    )
                    .await?;
                let unknown = (
                    ErrorKind::InvalidClientConfig,
                    "the sentinels know no primary of that name",
                );
                Ok((
                    connection,
                    redis::from_redis_value::<Option<Node>>(reply)?.ok_or(unknown)?,
                ))
            };
            match timeout(NODE_TIMEOUT, ask).await {
                Ok(Ok((connection, primary))) => {
                    self.sentinel.1 = Some(connection);
                    return Ok(primary);
                }
                Ok(Err(error)) => failure = error,
                Err(_) => {}
            }
            self.sentinel.0 = (index + 1) % sentinels.len();
        }
        Err(failure)
    }

    fn tcp(&self, (host, port): &Node) -> ConnectionAddr {
        match self.address.tls {
            true => ConnectionAddr::TcpTls {
                host: host.clone(),
                port: *port,
                insecure: false,
                tls_params: None,
            },
            false => ConnectionAddr::Tcp(host.clone(), *port),
        }
    }

    fn certificates(&self) -> Option<TlsCertificates> {
        self.address.ca.clone().map(|pem| TlsCertificates {
            client_tls: None,
            root_cert: Some(pem),
        })
    }

    async fn open_single(
        &self,
        target: ConnectionAddr,
        login: &Login,
        db: i64,
    ) -> RedisResult<Connection> {
        let info = connection_info(target, login, db)?;
        let client = match self.certificates() {
            Some(certificates) => Client::build_with_tls(info, certificates)?,
            None => Client::open(info)?,
        };
        // The link sets each command's deadline.
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(NODE_TIMEOUT))
            .set_response_timeout(None);
        client
            .get_multiplexed_async_connection_with_config(&config)
            .await
            .map(Connection::Single)
    }

    async fn open_cluster(&self, seeds: &[Node]) -> RedisResult<Connection> {
        let seeds = seeds
            .iter()
            .map(|seed| connection_info(self.tcp(seed), &self.address.login, 0));
        let mut builder = ClusterClient::builder(seeds.collect::<RedisResult<Vec<_>>>()?)
            .tcp_settings(TcpSettings::default().set_nodelay(true))
            .connection_timeout(NODE_TIMEOUT)
            // Quick retries ride out a slot's migration within a verdict's deadline.
            .min_retry_wait(2)
            .max_retry_wait(10);
        if let Some(certificates) = self.certificates() {
            builder = builder.certs(certificates);
        }
        builder
            .build()?
            .get_async_connection()
            .await
            .map(Connection::Cluster)
    }
}

fn connection_info(target: ConnectionAddr, login: &Login, db: i64) -> RedisResult<ConnectionInfo> {
    let mut settings = RedisConnectionInfo::default().set_db(db);
    if let Some(user) = &login.user {
        settings = settings.set_username(user);
    }
    if let Some(password) = &login.password {
        settings = settings.set_password(password);
    }
    let info = target.into_connection_info()?;
    Ok(info
        .set_redis_settings(settings)
        .set_tcp_settings(TcpSettings::default().set_nodelay(true)))
}
