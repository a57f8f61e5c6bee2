//! Sends each command to the Cluster node that has its key, and follows redirects.
//!
//! The `redis` crate's own Cluster client takes TLS settings only from the whole process, hides
//! why a node turns it down, and lets other commands come between `ASKING` and the one it is for.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use hashbrown::HashMap;
use parking_lot::RwLock;
use redis::aio::MultiplexedConnection;
use redis::{Arg, Cmd, ErrorKind, RedisResult, ServerErrorKind, Value, cmd};

use super::dial::Dialer;
use super::{Fault, Kind};
use crate::store::redis::address::Node;

const SLOTS: usize = 16_384;
const ATTEMPTS: usize = 6;
/// Most slots have few keys, and move within a few of these.
const SLOT_MOVE_PAUSE: Duration = Duration::from_millis(4);

pub(super) struct Cluster {
    dialer: Arc<Dialer>,
    map: RwLock<Map>,
}

struct Map {
    connections: HashMap<Node, MultiplexedConnection>,
    owners: Vec<Arc<Node>>,
}

impl Cluster {
    /// Connects to every primary that the first seed to answer names.
    pub async fn open(dialer: Arc<Dialer>, seeds: &[Node]) -> Result<Self, Fault> {
        let mut owners = Err(Fault::away("the address names no node"));
        for seed in seeds {
            owners = slot_owners(&dialer, seed).await;
            if !owners
                .as_ref()
                .is_err_and(|fault| fault.kind != Kind::Permanent)
            {
                break;
            }
        }
        let owners = owners?;
        let mut primaries: Vec<Node> = owners
            .chunk_by(Arc::ptr_eq)
            .map(|run| (*run[0]).clone())
            .collect();
        primaries.sort();
        primaries.dedup();
        let opened = try_join_all(primaries.iter().map(|node| dialer.server(node))).await?;
        let connections = primaries.into_iter().zip(opened).collect();
        Ok(Self {
            dialer,
            map: RwLock::new(Map {
                connections,
                owners,
            }),
        })
    }

    pub fn primaries(&self) -> Vec<MultiplexedConnection> {
        self.map.read().connections.values().cloned().collect()
    }

    pub async fn send(&self, command: &Cmd) -> Result<RedisResult<Value>, Fault> {
        let slot = slot_of(key_of(command));
        let owner = || self.map.read().owners[slot].clone();
        let mut node = owner();
        let mut is_asking = false;
        for _ in 0..ATTEMPTS {
            let mut connection = self.connection(&node).await?;
            let reply = if is_asking {
                send_asking(&mut connection, command).await
            } else {
                command.query_async(&mut connection).await
            };
            let Err(error) = &reply else { return Ok(reply) };
            is_asking = error.kind() == ErrorKind::Server(ServerErrorKind::Ask);
            if let Some((target, _)) = error.redirect_node() {
                node = Arc::new(redirect_target(target, &node)?);
                if !is_asking {
                    self.map.write().owners[slot] = node.clone();
                }
            } else if error.kind() == ErrorKind::Server(ServerErrorKind::TryAgain) {
                tokio::time::sleep(SLOT_MOVE_PAUSE).await;
                node = owner();
            } else {
                return Ok(reply);
            }
        }
        Err(Fault::new(Kind::SlotMoving, "a Cluster slot is moving"))
    }

    async fn connection(&self, node: &Node) -> Result<MultiplexedConnection, Fault> {
        if let Some(connection) = self.map.read().connections.get(node) {
            return Ok(connection.clone());
        }
        let opened = self.dialer.server(node).await?;
        Ok(self
            .map
            .write()
            .connections
            .entry(node.clone())
            .or_insert(opened)
            .clone())
    }
}

/// While a slot moves, its new node takes a command only right after `ASKING`.
async fn send_asking(connection: &mut MultiplexedConnection, command: &Cmd) -> RedisResult<Value> {
    let mut pair = redis::pipe();
    pair.cmd("ASKING").add_command(command.clone());
    let mut replies = connection.send_packed_commands(&pair, 0, 2).await?;
    replies.pop().unwrap_or_default().extract_error()
}

async fn slot_owners(dialer: &Dialer, seed: &Node) -> Result<Vec<Arc<Node>>, Fault> {
    let mut connection = dialer.server(seed).await?;
    let ranges: Vec<Vec<Value>> = cmd("CLUSTER")
        .arg("SLOTS")
        .query_async(&mut connection)
        .await?;
    let mut owners = vec![None; SLOTS];
    for range in &ranges {
        let [
            Value::Int(first),
            Value::Int(last),
            Value::Array(primary),
            ..,
        ] = &range[..]
        else {
            return Err(Fault::unexpected_reply());
        };
        let [host, Value::Int(port), ..] = &primary[..] else {
            return Err(Fault::unexpected_reply());
        };
        let host: String = redis::from_redis_value_ref(host).unwrap_or_default();
        let node = Arc::new(announced(&host, *port as u16, seed));
        let slots = owners.get_mut(*first as usize..=*last as usize);
        slots.ok_or_else(Fault::unexpected_reply)?.fill(Some(node));
    }
    let owners: Option<_> = owners.into_iter().collect();
    owners.ok_or_else(|| Fault::away("some of the Cluster's slots have no node"))
}

fn redirect_target(target: &str, asked: &Node) -> Result<Node, Fault> {
    let (host, port) = target.rsplit_once(':').unwrap_or_default();
    let port = port.parse().map_err(|_| Fault::unexpected_reply())?;
    Ok(announced(host, port, asked))
}

/// A node that gives no host is on the same one as the node that was asked.
fn announced(host: &str, port: u16, asked: &Node) -> Node {
    let host = if matches!(host, "" | "?") {
        &asked.0
    } else {
        host
    };
    (host.to_owned(), port)
}

/// The first key of the commands that are sent over a link.
fn key_of(command: &Cmd) -> &[u8] {
    let mut words = command.args_iter().filter_map(|word| match word {
        Arg::Simple(bytes) => Some(bytes),
        _ => None,
    });
    let key = match words.next() {
        Some(b"EVAL" | b"EVALSHA") => words.nth(2),
        Some(b"XREAD") => words.skip_while(|word| *word != b"STREAMS").nth(1),
        _ => words.next(),
    };
    key.unwrap_or_default()
}

/// Of a key with a hash tag, only the tag counts.
fn slot_of(key: &[u8]) -> usize {
    let tag = memchr::memchr(b'{', key).and_then(|open| {
        let rest = &key[open + 1..];
        Some(&rest[..memchr::memchr(b'}', rest)?])
    });
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hashed)) % SLOTS
}
