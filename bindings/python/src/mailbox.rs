//! Carries answers from the runtime's thread to an asyncio loop, many to one wake-up.

use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};

use echoguard::Error;
use echoguard_bindings::Answer;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::answers::{forward_log, raise, to_python};
use crate::arguments::Any;

/// An asyncio future, and what it is waiting for.
type Letter = (Py<PyAny>, Result<Answer, Error>);

#[pyclass(frozen)]
#[derive(Clone)]
pub struct Mailbox(Arc<Inside>);

struct Inside {
    letters: Mutex<Vec<Letter>>,
    /// A byte written here makes `ear` readable, which wakes the loop.
    bell: UnixStream,
    ear: UnixStream,
}

impl Mailbox {
    /// The loop's one mailbox, which ends with it.
    pub fn of(event_loop: &Any<'_>) -> PyResult<Self> {
        static BY_LOOP: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = event_loop.py();
        let by_loop = BY_LOOP.get_or_try_init(py, || {
            let made = py.import("weakref")?.call_method0("WeakKeyDictionary");
            made.map(Bound::unbind)
        })?;
        if let Ok(known) = by_loop.bind(py).get_item(event_loop) {
            return Ok(known.cast::<Self>()?.get().clone());
        }
        let (bell, ear) = UnixStream::pair()?;
        ear.set_nonblocking(true)?;
        let letters = Mutex::default();
        let mailbox = Self(Arc::new(Inside { letters, bell, ear }));
        event_loop.call_method1("add_reader", (mailbox.0.ear.as_raw_fd(), mailbox.clone()))?;
        by_loop.bind(py).set_item(event_loop, mailbox.clone())?;
        Ok(mailbox)
    }

    pub fn post(&self, letter: Letter) {
        let mut letters = (self.0.letters.lock()).unwrap_or_else(PoisonError::into_inner);
        letters.push(letter);
        if letters.len() == 1 {
            // It cannot fail: this mailbox holds both ends, and one byte at most is unread.
            (&self.0.bell).write_all(&[0]).ok();
        }
    }
}

#[pymethods]
impl Mailbox {
    /// The loop calls this when the bell has rung.
    fn __call__(&self, py: Python<'_>) -> PyResult<()> {
        (&self.0.ear).read_exact(&mut [0])?;
        let letters = {
            let letters = self.0.letters.lock();
            std::mem::take(&mut *letters.unwrap_or_else(PoisonError::into_inner))
        };
        for (future, answer) in letters {
            let future = future.into_bound(py);
            let is_cancelled = future.call_method0(pyo3::intern!(py, "done"))?;
            if is_cancelled.is_truthy()? {
                continue;
            }
            match answer.map_err(raise).and_then(|it| to_python(py, it)) {
                Ok(value) => future.call_method1(pyo3::intern!(py, "set_result"), (value,))?,
                Err(error) => future.call_method1("set_exception", (error.into_value(py),))?,
            };
        }
        forward_log(py)
    }
}
