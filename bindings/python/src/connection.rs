//! The runtime behind a guard on Redis, in one process.
//!
//! A blocking caller runs the runtime on its own thread, which saves two thread switches a check.
//! While nobody calls, a helper thread runs it, for reconnecting, write-back and asyncio's calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

/// How long the helper stays out of a blocking caller's way.
const STAND_BACK: Duration = Duration::from_millis(20);
/// How soon Ctrl-C ends a wait.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Connection {
    shared: Arc<Shared>,
    process: u32,
}

struct Shared {
    runtime: Runtime,
    caller_came: Notify,
    is_closed: AtomicBool,
}

impl Connection {
    pub fn start() -> PyResult<Self> {
        let shared = Arc::new(Shared {
            runtime: Builder::new_current_thread().enable_all().build()?,
            caller_came: Notify::new(),
            is_closed: AtomicBool::new(false),
        });
        let helper = shared.clone();
        let thread = std::thread::Builder::new().name("echoguard".into());
        thread.spawn(move || {
            while !helper.is_closed.load(Relaxed) {
                helper.runtime.block_on(helper.caller_came.notified());
                std::thread::sleep(STAND_BACK);
            }
        })?;
        let process = std::process::id();
        Ok(Self { shared, process })
    }

    /// After `fork` the helper is gone, and the sockets are the parent's.
    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Waits for `work` with the GIL released.
    pub fn wait<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Future<Output = T> + Send,
    ) -> PyResult<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.shared.caller_came.notify_one();
            let turn = async { tokio::time::timeout(SIGNAL_INTERVAL, &mut work).await };
            match py.detach(|| self.shared.runtime.block_on(turn)) {
                Ok(result) => return Ok(result),
                Err(_) => py.check_signals()?,
            }
        }
    }

    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.shared.runtime.spawn(work);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // The helper holds the runtime, and drops it. In a forked child there is no helper, so
        // the parent's sockets are left alone.
        if !self.is_inherited() {
            self.shared.is_closed.store(true, Relaxed);
            self.shared.caller_came.notify_one();
        }
    }
}
