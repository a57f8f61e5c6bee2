//! The thread that takes snapshots and tidies up, away from the requests.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::DataDir;
use crate::guard::AnyGuard;
use crate::observe::Observer;

const TICK: Duration = Duration::from_secs(1);
/// With a tick's delay, a change is saved within ten seconds.
const SNAPSHOT_EVERY: Duration = Duration::from_secs(9);

pub struct Upkeep {
    running: mpsc::Sender<()>,
    thread: JoinHandle<anyhow::Result<()>>,
}

impl Upkeep {
    pub fn start(guard: AnyGuard, data_dir: Option<DataDir>, observer: Arc<Observer>) -> Self {
        let (running, ended) = mpsc::channel();
        let mut saved = guard.stats();
        let thread = thread::spawn(move || {
            let save = || match (&guard, &data_dir) {
                (AnyGuard::Embedded(guard), Some(dir)) => dir.save(guard),
                _ => Ok(()),
            };
            let (mut evicted, mut due) = (saved.evicted, Instant::now() + SNAPSHOT_EVERY);
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                observer.refusals.forget_if_unwatched();
                if Instant::now() < due {
                    continue;
                }
                due = Instant::now() + SNAPSHOT_EVERY;
                let stats = guard.stats();
                let at_cap = std::mem::replace(&mut evicted, stats.evicted) != stats.evicted;
                observer.warnings.set(
                    "memory",
                    at_cap.then(|| {
                        "degraded: windows end early at the cap; raise --max-memory".into()
                    }),
                );
                if stats.revision != saved.revision {
                    let result = save()
                        .inspect(|()| saved = stats)
                        .inspect_err(|_| _ = observer.metrics.snapshot_failures.inc());
                    observer
                        .warnings
                        .set("snapshot", result.err().map(|error| format!("{error:#}")));
                }
                // An idle allocator would keep what a burst left behind.
                mimalloc::collect(true);
            }
            save()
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
