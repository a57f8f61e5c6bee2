//! SQLite for async callers: one thread reads, and one writes with a sync shared by many.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;

use anyhow::{anyhow, ensure};
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

const FORMAT: i32 = 1;
const MOST_IN_A_TRANSACTION: usize = 256;

/// Runs in a transaction, and returns what tells its caller once that has ended.
type Job = Box<dyn FnOnce(&Connection) -> rusqlite::Result<Reply> + Send>;
type Reply = Box<dyn FnOnce() + Send>;
type Queue = mpsc::Sender<(Job, oneshot::Sender<String>)>;

pub struct Database {
    reads: Queue,
    writes: Queue,
}

impl Database {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        // SQLite gives its other files the mode of this one.
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)?;
        let writer = Connection::open(path)?;
        let format: i32 = writer.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(
            format <= FORMAT,
            "it has format version {format}, from a newer release of echoguard"
        );
        writer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST")?;
        if format == 0 {
            writer.execute_batch(&format!(
                "BEGIN; {} PRAGMA user_version = {FORMAT}; COMMIT",
                include_str!("schema.sql")
            ))?;
        }
        Ok(Self {
            reads: start(Connection::open(path)?),
            writes: start(writer),
        })
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        submit(&self.reads, work).await
    }

    /// Returns once the change is on disk.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        submit(&self.writes, work).await
    }
}

async fn submit<T: Send + 'static>(
    queue: &Queue,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let ((done, value), (failed, cause)) = (oneshot::channel(), oneshot::channel());
    let job: Job = Box::new(|connection| {
        work(connection).map(|value| Box::new(|| _ = done.send(value)) as Reply)
    });
    let _ = queue.send((job, failed)).await;
    match value.await {
        Ok(value) => Ok(value),
        Err(_) => Err(anyhow!(cause.await?)),
    }
}

fn start(mut connection: Connection) -> Queue {
    let (queue, mut waiting): (Queue, _) = mpsc::channel(4096);
    connection.set_prepared_statement_cache_capacity(32);
    thread::spawn(move || {
        let mut batch = Vec::new();
        while waiting.blocking_recv_many(&mut batch, MOST_IN_A_TRANSACTION) > 0 {
            let (jobs, callers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            let replies = connection.transaction().and_then(|transaction| {
                let replies: Vec<_> = jobs
                    .into_iter()
                    .map(|job| job(&transaction))
                    .collect::<Result<_, _>>()?;
                transaction.commit().map(|()| replies)
            });
            match replies {
                Ok(replies) => replies.into_iter().for_each(|reply| reply()),
                Err(error) => callers
                    .into_iter()
                    .for_each(|caller| _ = caller.send(error.to_string())),
            }
        }
    });
    queue
}
