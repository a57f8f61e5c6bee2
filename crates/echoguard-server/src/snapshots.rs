//! Saves the embedded guard in the data folder. On Redis there is nothing to save.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};

use axum::http::StatusCode;
use echoguard::Guard;

use crate::data_dir::DataDir;
use crate::http::Problem;
use crate::observe::Observer;

pub struct Snapshots {
    embedded: Option<(Guard, DataDir)>,
    observer: Arc<Observer>,
    /// Counts requests for a snapshot.
    requests: AtomicU64,
    /// How many of them the last snapshot met. Its lock is held while one is written.
    met: Mutex<u64>,
}

impl Snapshots {
    pub fn new(embedded: Option<(Guard, DataDir)>, observer: Arc<Observer>) -> Arc<Self> {
        Arc::new(Self {
            embedded,
            observer,
            requests: AtomicU64::new(0),
            met: Mutex::new(0),
        })
    }

    /// Returns once the present state is on disk. Callers who wait together share one snapshot.
    pub fn save(&self) -> anyhow::Result<()> {
        let Some((guard, data_dir)) = &self.embedded else {
            return Ok(());
        };
        let own_request = self.requests.fetch_add(1, SeqCst) + 1;
        let mut met = self.met.lock().unwrap_or_else(PoisonError::into_inner);
        if *met >= own_request {
            return Ok(());
        }
        let requests = self.requests.load(SeqCst);
        let saved = data_dir.save(guard);
        match saved {
            Ok(()) => *met = requests,
            Err(_) => _ = self.observer.metrics.snapshot_failures.inc(),
        }
        let warning = saved.as_ref().err().map(|error| format!("{error:#}"));
        self.observer.warnings.set("snapshot", warning);
        saved
    }

    /// For a change by hand, which is on disk before it is acknowledged.
    pub async fn save_soon(self: &Arc<Self>) -> Result<(), Problem> {
        let this = self.clone();
        let saved = tokio::task::spawn_blocking(move || this.save()).await;
        saved
            .unwrap_or_else(|panic| Err(panic.into()))
            .map_err(|error| {
                let detail = format!("the change holds, but a crash would undo it: {error:#}");
                Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail).code("not_saved")
            })
    }
}
