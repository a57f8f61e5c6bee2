//! One server or a Cluster, behind the same calls.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use redis::aio::MultiplexedConnection;
use redis::{Cmd, ErrorKind, RedisResult, ServerErrorKind, Value};

use super::Fault;
use super::cluster::Cluster;

/// A Lua script, sent by its hash once a server knows it.
#[derive(Debug)]
pub struct Script {
    source: String,
    hash: String,
}

impl Script {
    /// Hashes the source.
    pub fn new(source: impl Into<String>) -> Self {
        let source = source.into();
        Self {
            hash: redis::Script::new(&source).get_hash().to_owned(),
            source,
        }
    }
}

#[derive(Clone)]
pub(super) enum Connection {
    Single(MultiplexedConnection),
    Cluster(Arc<Cluster>),
}

impl Connection {
    /// The inner result is the server's answer, which may be an error.
    async fn ask(&mut self, command: &Cmd) -> Result<RedisResult<Value>, Fault> {
        match self {
            Self::Single(connection) => Ok(command.query_async(connection).await),
            Self::Cluster(cluster) => cluster.send(command).await,
        }
    }

    pub async fn send(mut self, command: &Cmd) -> Result<Value, Fault> {
        Ok(self.ask(command).await??)
    }

    /// Sends commands on any keys together. One that fails has an error or nil as its reply.
    pub async fn send_all(self, commands: Vec<Cmd>) -> Result<Vec<Value>, Fault> {
        let Self::Single(mut connection) = self else {
            let replies = join_all(commands.iter().map(|it| self.clone().send(it))).await;
            return Ok(replies.into_iter().map(Result::unwrap_or_default).collect());
        };
        let mut pipeline = redis::Pipeline::with_capacity(commands.len());
        for command in commands {
            pipeline.add_command(command);
        }
        Ok(connection
            .send_packed_commands(&pipeline, 0, pipeline.len())
            .await?)
    }

    /// Sends a command with no key to each primary.
    pub async fn send_to_each(self, command: &Cmd) -> Result<Vec<Value>, Fault> {
        let primaries = match self {
            Self::Single(connection) => vec![connection],
            Self::Cluster(cluster) => cluster.primaries(),
        };
        try_join_all(
            primaries
                .into_iter()
                .map(|it| Self::Single(it).send(command)),
        )
        .await
    }

    /// `fill` adds the number of keys, the keys and the arguments.
    pub async fn run(mut self, script: &Script, fill: impl Fn(&mut Cmd)) -> Result<Value, Fault> {
        let command = |name, script: &str| {
            let mut command = redis::cmd(name);
            fill(command.arg(script));
            command
        };
        match self.ask(&command("EVALSHA", &script.hash)).await? {
            // `EVAL` with the same keys reaches the same node, and fills its cache.
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                self.send(&command("EVAL", &script.source)).await
            }
            reply => Ok(reply?),
        }
    }
}
