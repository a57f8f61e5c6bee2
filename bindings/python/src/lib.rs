//! The native half of the Python package. `echoguard/__init__.py` is the other.

mod answers;
mod arguments;
mod calls;
mod connection;
mod engine;
mod mailbox;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::answers::{Earlier, Muted, Unavailable, Verdict};
    #[pymodule_export]
    use crate::calls::Calls;
    #[pymodule_export]
    use crate::engine::{Engine, ManualClock, note_fork};
}
