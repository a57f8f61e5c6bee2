//! Where a guard's calls run: in this process, or on Redis, blocking or for asyncio.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use echoguard::{AnyGuard, RedisGuardBuilder};
use echoguard_bindings::{Call, Settings, from_json};
use pyo3::exceptions::{PyRuntimeWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::answers::{forward_log, raise, to_python};
use crate::connection::Connection;
use crate::mailbox::Mailbox;

/// How many times this process's line has forked. Asking for the process id would cost as much
/// as an embedded check.
static FORKS: AtomicU32 = AtomicU32::new(0);

#[pyfunction]
pub fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// A clock for tests, which moves only when told to.
#[pyclass(frozen, module = "echoguard")]
pub struct ManualClock(echoguard::ManualClock);

#[pymethods]
impl ManualClock {
    #[new]
    fn new() -> Self {
        Self(Default::default())
    }

    /// Moves to this many seconds after the clock's start.
    fn set(&self, seconds: f64) -> PyResult<()> {
        let wrong = |error| PyValueError::new_err(format!("`seconds`: {error}"));
        let elapsed = Duration::try_from_secs_f64(seconds).map_err(wrong)?;
        self.0.set(elapsed);
        Ok(())
    }
}

#[pyclass(frozen)]
pub struct Engine(Store);

enum Store {
    Embedded { guard: AnyGuard, forks: AtomicU32 },
    Redis(Box<Remote>),
}

struct Remote {
    /// With `namespace`, what a forked child needs to connect again.
    builder: RedisGuardBuilder,
    namespace: String,
    is_async: bool,
    connected: Mutex<Arc<Connected>>,
}

struct Connected {
    guard: AnyGuard,
    connection: Arc<Connection>,
}

fn connect(py: Python<'_>, builder: RedisGuardBuilder) -> PyResult<Connected> {
    forward_log(py)?;
    let connection = Arc::new(Connection::start()?);
    let guard = connection.wait(py, builder.connect())?;
    forward_log(py)?;
    let guard = guard.map_err(raise)?.into();
    Ok(Connected { guard, connection })
}

impl Remote {
    fn slot(&self) -> MutexGuard<'_, Arc<Connected>> {
        (self.connected.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    fn in_this_process(&self, py: Python<'_>) -> PyResult<Arc<Connected>> {
        let last = self.slot().clone();
        if !last.connection.is_inherited() {
            return Ok(last);
        }
        let mut fresh = connect(py, self.builder.clone())?;
        let policy = last.guard.policy().clone();
        fresh.guard = (fresh.guard.in_namespace(&self.namespace, policy)).map_err(raise)?;
        // Dropping it could wait for a lock that one of the parent's threads held.
        std::mem::forget(last);
        let fresh = Arc::new(fresh);
        *self.slot() = fresh.clone();
        Ok(fresh)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let last = self.slot();
        if last.connection.is_inherited() {
            std::mem::forget(last.clone());
        }
    }
}

#[pymethods]
impl Engine {
    #[staticmethod]
    fn embedded(
        settings: &str,
        clock: Option<&ManualClock>,
        snapshot: Option<&[u8]>,
    ) -> PyResult<Self> {
        let settings: Settings = from_json(settings).map_err(raise)?;
        let builder = settings.embedded(clock.map(|it| &it.0)).map_err(raise)?;
        let guard = match snapshot {
            Some(snapshot) => builder.restore(snapshot),
            None => builder.build(),
        };
        Ok(Self::of_embedded(guard.map_err(raise)?.into()))
    }

    #[staticmethod]
    fn on_redis(
        py: Python<'_>,
        url: &str,
        settings: &str,
        clock: Option<&ManualClock>,
        is_async: bool,
    ) -> PyResult<Self> {
        let settings: Settings = from_json(settings).map_err(raise)?;
        let builder = (settings.on_redis(url, clock.map(|it| &it.0))).map_err(raise)?;
        let connected = Mutex::new(Arc::new(connect(py, builder.clone())?));
        Ok(Self(Store::Redis(Box::new(Remote {
            builder,
            namespace: String::new(),
            is_async,
            connected,
        }))))
    }

    /// The same store under another policy, and in another namespace if one is given.
    fn derive(&self, py: Python<'_>, namespace: Option<&str>, settings: &str) -> PyResult<Self> {
        let settings: Settings = from_json(settings).map_err(raise)?;
        let guard = settings
            .derive(&self.guard(py)?, namespace)
            .map_err(raise)?;
        let Store::Redis(remote) = &self.0 else {
            return Ok(Self::of_embedded(guard));
        };
        let connection = remote.slot().connection.clone();
        Ok(Self(Store::Redis(Box::new(Remote {
            builder: remote.builder.clone(),
            namespace: namespace.unwrap_or(&remote.namespace).into(),
            is_async: remote.is_async,
            connected: Mutex::new(Arc::new(Connected { guard, connection })),
        }))))
    }

    fn policy(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.guard(py)?.policy().to_toml())
    }

    fn status(&self, py: Python<'_>) -> PyResult<String> {
        Ok(echoguard_bindings::status(&self.guard(py)?))
    }

    fn save(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let mut snapshot = Vec::new();
        if let Some(guard) = self.local(py)? {
            guard.save(&mut snapshot)?;
        }
        Ok(snapshot)
    }
}

impl Engine {
    fn of_embedded(guard: AnyGuard) -> Self {
        let forks = AtomicU32::new(FORKS.load(Relaxed));
        Self(Store::Embedded { guard, forks })
    }

    fn guard(&self, py: Python<'_>) -> PyResult<AnyGuard> {
        match &self.0 {
            Store::Embedded { guard, .. } => Ok(guard.clone()),
            Store::Redis(remote) => Ok(remote.in_this_process(py)?.guard.clone()),
        }
    }

    /// The embedded guard, if this is one. It warns once in each forked child.
    #[inline]
    pub fn local(&self, py: Python<'_>) -> PyResult<Option<&echoguard::Guard>> {
        let Store::Embedded {
            guard: AnyGuard::Embedded(guard),
            forks,
        } = &self.0
        else {
            return Ok(None);
        };
        if forks.load(Relaxed) != FORKS.load(Relaxed) {
            forks.store(FORKS.load(Relaxed), Relaxed);
            let text = c"this Guard was made before fork() and shares nothing with other \
                processes, so each lets its own copy through; use RedisGuard";
            PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), text, 1)?;
        }
        Ok(Some(guard))
    }

    /// The call's answer, or for asyncio a future of it.
    pub fn run(&self, py: Python<'_>, call: Call) -> PyResult<Py<PyAny>> {
        let remote = match &self.0 {
            Store::Redis(remote) => remote,
            Store::Embedded { guard, .. } => {
                self.local(py)?;
                return to_python(py, call.run_now(guard).map_err(raise)?);
            }
        };
        let connected = remote.in_this_process(py)?;
        if remote.is_async {
            return start(py, call, connected);
        }
        let answer = connected.connection.wait(py, call.run(&connected.guard))?;
        forward_log(py)?;
        to_python(py, answer.map_err(raise)?)
    }
}

fn start(py: Python<'_>, call: Call, connected: Arc<Connected>) -> PyResult<Py<PyAny>> {
    static RUNNING_LOOP: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let event_loop = (RUNNING_LOOP.import(py, "asyncio", "get_running_loop")?).call0()?;
    let mailbox = Mailbox::of(&event_loop)?;
    let future = event_loop.call_method0(pyo3::intern!(py, "create_future"))?;
    let waiting = future.clone().unbind();
    let connection = connected.connection.clone();
    connection.spawn(async move {
        let answer = call.run(&connected.guard).await;
        mailbox.post((waiting, answer));
    });
    Ok(future.unbind())
}
