//! The library's answers and failures as Python's.

use echoguard::Rule;
use echoguard_bindings::{Answer, Failure, Kind, Mute, log};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyConnectionError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pyo3::create_exception!(
    echoguard,
    Unavailable,
    PyConnectionError,
    "Redis is away, busy or turns the guard down, and the call cannot do without it."
);

pub fn raise(failure: impl Into<Failure>) -> PyErr {
    let Failure { kind, text } = failure.into();
    match kind {
        Kind::Type => PyTypeError::new_err(text),
        Kind::Value => PyValueError::new_err(text),
        Kind::Unavailable => Unavailable::new_err(text),
    }
}

pub fn to_python(py: Python<'_>, answer: Answer) -> PyResult<Py<PyAny>> {
    match answer {
        Answer::Verdict(it) => verdict(py, it),
        Answer::Verdicts(all) => {
            let all = all.into_iter().map(|it| verdict(py, it));
            all.collect::<PyResult<Vec<_>>>()?.into_py_any(py)
        }
        Answer::Seconds(seconds) => seconds.into_py_any(py),
        Answer::Mutes(mutes) => Vec::from_iter(mutes.into_iter().map(Muted::from)).into_py_any(py),
        Answer::Done => Ok(py.None()),
    }
}

pub fn verdict(py: Python<'_>, verdict: echoguard::Verdict) -> PyResult<Py<PyAny>> {
    // Most verdicts are this one, and a verdict never changes.
    static ALLOWED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if verdict != echoguard::Verdict::allowed() {
        return Verdict(verdict).into_py_any(py);
    }
    let allowed = ALLOWED.get_or_try_init(py, || Verdict(verdict).into_py_any(py))?;
    Ok(allowed.clone_ref(py))
}

/// Hands what the library has logged to the logger `echoguard`.
pub fn forward_log(py: Python<'_>) -> PyResult<()> {
    for line in log::take() {
        let logging = py.import("logging")?;
        let logger = logging.call_method1("getLogger", ("echoguard",))?;
        let level = if line.is_warning { "warning" } else { "info" };
        logger.call_method1(level, ("%s", line.text))?;
    }
    Ok(())
}

/// The guard's answer. Test `allowed`: the verdict itself is neither true nor false.
#[pyclass(frozen, eq, module = "echoguard")]
#[derive(PartialEq)]
pub struct Verdict(echoguard::Verdict);

#[pymethods]
impl Verdict {
    /// Whether to deliver the message.
    #[getter]
    fn allowed(&self) -> bool {
        self.0.is_allowed()
    }

    /// The rule that refused it.
    #[getter]
    fn rule(&self) -> Option<&'static str> {
        self.0.rule().map(Rule::name)
    }

    /// The wait in whole seconds, rounded up.
    #[getter]
    fn retry_after(&self) -> Option<u64> {
        self.0.retry_after()
    }

    /// The wait in milliseconds.
    #[getter]
    fn retry_after_ms(&self) -> Option<u64> {
        self.0.refusal.map(|refusal| refusal.retry_after_ms)
    }

    /// This id was allowed before.
    #[getter]
    fn replayed(&self) -> bool {
        self.0.replayed
    }

    /// It was decided without Redis.
    #[getter]
    fn degraded(&self) -> bool {
        self.0.degraded
    }

    /// The rules in shadow that would have refused it.
    #[getter]
    fn shadow(&self) -> Vec<&'static str> {
        self.0.shadow.iter().map(Rule::name).collect()
    }

    /// The seconds of the mute that this refusal started.
    #[getter]
    fn muted_for(&self) -> Option<u32> {
        self.0.muted_for
    }

    /// The copies that got through, oldest first.
    #[getter]
    fn earlier(&self) -> Vec<Earlier> {
        let copy = |it: &echoguard::Earlier| Earlier {
            id: it.id.clone(),
            room: it.room.clone(),
            nick: it.nick.clone(),
        };
        self.0.earlier.iter().map(copy).collect()
    }

    fn __bool__(&self) -> PyResult<bool> {
        let advice = "a verdict is neither true nor false; test `verdict.allowed`";
        Err(PyTypeError::new_err(advice))
    }

    fn __repr__(&self) -> String {
        match self.0.refusal {
            None => "<Verdict allowed>".into(),
            Some(it) => format!(
                "<Verdict refused by {} for {} s>",
                it.rule,
                it.retry_after()
            ),
        }
    }
}

/// A message that a refusal repeats.
#[pyclass(frozen, get_all, module = "echoguard")]
pub struct Earlier {
    id: String,
    room: String,
    nick: String,
}

/// A running mute. `remaining` is in seconds.
#[pyclass(frozen, get_all, module = "echoguard")]
pub struct Muted {
    nick: String,
    space: String,
    room: String,
    remaining: f64,
}

impl From<Mute> for Muted {
    fn from(mute: Mute) -> Self {
        Self {
            nick: mute.nick,
            space: mute.space,
            room: mute.room,
            remaining: mute.remaining,
        }
    }
}
