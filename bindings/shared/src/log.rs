//! Keeps the library's log lines until a package hands them to its language.
//!
//! They are written on threads that must not call an interpreter, which may be shutting down.

use std::io;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{LazyLock, Mutex, PoisonError};

const MOST_KEPT: usize = 100;

pub struct Line {
    pub is_warning: bool,
    pub text: String,
}

static LINES: LazyLock<Mutex<Receiver<Line>>> = LazyLock::new(|| {
    let (sender, receiver) = sync_channel(MOST_KEPT);
    let subscriber = tracing_subscriber::fmt()
        .without_time()
        .with_target(false)
        .with_writer(move || Queue(sender.clone()));
    // It is global to this package's own copy of `tracing`, which nothing else sets.
    subscriber.init();
    Mutex::new(receiver)
});

/// The lines written since the last call. The first call starts keeping them.
pub fn take() -> Vec<Line> {
    let lines = LINES.lock().unwrap_or_else(PoisonError::into_inner);
    lines.try_iter().collect()
}

struct Queue(SyncSender<Line>);

impl io::Write for Queue {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes);
        let (level, text) = line.trim().split_once(' ').unwrap_or_default();
        let line = Line {
            is_warning: level != "INFO",
            text: text.into(),
        };
        // With nobody reading, later lines are dropped.
        self.0.try_send(line).ok();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
