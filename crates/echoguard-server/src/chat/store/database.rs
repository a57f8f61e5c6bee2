//! SQLite for async callers: one thread reads, and one writes with a sync shared by many.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{anyhow, ensure};
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::{mpsc, oneshot};

/// Each leads to the next format.
const SCHEMAS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];
const FORMAT: i32 = SCHEMAS.len() as i32;
const MOST_IN_A_TRANSACTION: usize = 256;

/// Runs in a transaction, and returns what tells its caller once that has ended.
type Job = Box<dyn FnOnce(&Connection) -> rusqlite::Result<Reply> + Send>;
type Reply = Box<dyn FnOnce() + Send>;
type Queue = mpsc::Sender<(Job, oneshot::Sender<String>)>;

pub struct Database {
    reads: Queue,
    writes: Queue,
    path: PathBuf,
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
        // Deleted text is overwritten, not just unlinked.
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
        )?;
        if format < FORMAT {
            let steps = SCHEMAS[format.max(0) as usize..].concat();
            writer.execute_batch(&format!(
                "BEGIN; {steps} PRAGMA user_version = {FORMAT}; COMMIT"
            ))?;
            // Format 1 left deleted text in free pages.
            writer.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
        }
        Ok(Self {
            reads: start(Connection::open(path)?, TransactionBehavior::Deferred),
            // Only a transaction that asks for the write lock at its start waits for another
            // process.
            writes: start(writer, TransactionBehavior::Immediate),
            path: path.into(),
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

    /// Empties the write-ahead log, which would hold deleted text until it is overwritten.
    pub async fn scrub(&self) -> anyhow::Result<()> {
        let path = self.path.clone();
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        Ok(
            tokio::task::spawn_blocking(move || Connection::open(path)?.execute_batch(checkpoint))
                .await??,
        )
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

fn start(mut connection: Connection, behaviour: TransactionBehavior) -> Queue {
    let (queue, mut waiting): (Queue, _) = mpsc::channel(4096);
    connection.set_prepared_statement_cache_capacity(32);
    thread::spawn(move || {
        let mut batch = Vec::new();
        while waiting.blocking_recv_many(&mut batch, MOST_IN_A_TRANSACTION) > 0 {
            let (jobs, callers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            let replies = connection
                .transaction_with_behavior(behaviour)
                .and_then(|transaction| {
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
