//! The thread that takes snapshots, logs floods and tidies up, away from the requests.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use echoguard::AnyGuard;

use crate::observe::Observer;
use crate::snapshots::Snapshots;

const TICK: Duration = Duration::from_secs(1);
/// With a tick's delay, a change is saved within ten seconds.
const SNAPSHOT_EVERY: Duration = Duration::from_secs(9);

pub struct Upkeep {
    running: mpsc::Sender<()>,
    thread: JoinHandle<anyhow::Result<()>>,
}

impl Upkeep {
    pub fn start(guard: AnyGuard, snapshots: Arc<Snapshots>, observer: Arc<Observer>) -> Self {
        let (running, ended) = mpsc::channel();
        let mut last = guard.stats();
        let thread = thread::spawn(move || {
            let mut due = Instant::now() + SNAPSHOT_EVERY;
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                observer.floods.tend();
                if Instant::now() < due {
                    continue;
                }
                due = Instant::now() + SNAPSHOT_EVERY;
                let stats = guard.stats();
                let warning = "degraded: windows end early at the cap; raise --max-memory";
                let is_at_cap = stats.evicted != last.evicted;
                observer
                    .warnings
                    .set("memory", is_at_cap.then(|| warning.into()));
                last.evicted = stats.evicted;
                if stats.revision != last.revision && snapshots.save().is_ok() {
                    last = stats;
                }
                // An idle allocator would keep what a burst left behind.
                mimalloc::collect(true);
            }
            observer.floods.log_the_rest();
            snapshots.save()
        });
        Self { running, thread }
    }

    /// Takes the last snapshot.
    pub fn finish(self) -> anyhow::Result<()> {
        drop(self.running);
        self.thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
