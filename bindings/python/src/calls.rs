//! The methods that every guard has.

use echoguard_bindings::Call;
use pyo3::prelude::*;

use crate::answers::{raise, verdict};
use crate::arguments::{self, Any, Fields, batch, length, owned, sender};
use crate::engine::Engine;

type Answered = PyResult<Py<PyAny>>;

#[pyclass(frozen, subclass)]
pub struct Calls {
    #[pyo3(get, name = "_engine")]
    engine: Py<Engine>,
}

impl Calls {
    fn run(&self, py: Python<'_>, call: Call) -> Answered {
        self.engine.get().run(py, call)
    }
}

#[pymethods]
impl Calls {
    #[new]
    fn new(engine: Py<Engine>) -> Self {
        Self { engine }
    }

    /// Decides whether a message may be sent and, if so, starts its window.
    #[pyo3(signature = (nick, message, **fields))]
    fn check(&self, nick: &Any<'_>, message: &Any<'_>, fields: Option<&Fields<'_>>) -> Answered {
        let py = nick.py();
        let message = arguments::message(nick, message, fields)?;
        match self.engine.get().local(py)? {
            Some(guard) => verdict(py, guard.check(&message).map_err(raise)?),
            None => self.run(py, Call::Check(message.into_owned())),
        }
    }

    /// Checks dictionaries of `nick`, `message` and other fields, in order.
    fn check_batch(&self, messages: &Any<'_>) -> Answered {
        self.run(messages.py(), Call::CheckBatch(batch(messages)?))
    }

    /// The verdict that `check` would give. Records nothing.
    #[pyo3(signature = (nick, message, **fields))]
    fn peek(&self, nick: &Any<'_>, message: &Any<'_>, fields: Option<&Fields<'_>>) -> Answered {
        self.run(nick.py(), Call::Peek(owned(nick, message, fields)?))
    }

    /// The seconds that the message must wait, or None. Records nothing.
    #[pyo3(signature = (nick, message, **fields))]
    fn remaining(
        &self,
        nick: &Any<'_>,
        message: &Any<'_>,
        fields: Option<&Fields<'_>>,
    ) -> Answered {
        self.run(nick.py(), Call::Remaining(owned(nick, message, fields)?))
    }

    /// Starts the message's window without asking.
    #[pyo3(signature = (nick, message, **fields))]
    fn record(&self, nick: &Any<'_>, message: &Any<'_>, fields: Option<&Fields<'_>>) -> Answered {
        self.run(nick.py(), Call::Record(owned(nick, message, fields)?))
    }

    /// Starts the window of a message that was accepted `age` ago.
    #[pyo3(signature = (nick, message, age, **fields))]
    fn record_past(
        &self,
        nick: &Any<'_>,
        message: &Any<'_>,
        age: &Any<'_>,
        fields: Option<&Fields<'_>>,
    ) -> Answered {
        let message = owned(nick, message, fields)?;
        self.run(nick.py(), Call::RecordPast(message, length("age", age)?))
    }

    /// Takes back a message that was allowed but could not be delivered.
    #[pyo3(signature = (nick, message, **fields))]
    fn release(&self, nick: &Any<'_>, message: &Any<'_>, fields: Option<&Fields<'_>>) -> Answered {
        self.run(nick.py(), Call::Release(owned(nick, message, fields)?))
    }

    /// Mutes a sender in a space, or in a room that has no space.
    #[pyo3(signature = (nick, duration, *, space = None, room = None))]
    fn mute(
        &self,
        nick: &Any<'_>,
        duration: &Any<'_>,
        space: Option<&Any<'_>>,
        room: Option<&Any<'_>>,
    ) -> Answered {
        let sender = sender(Some(nick), space, room)?;
        self.run(nick.py(), Call::Mute(sender, length("duration", duration)?))
    }

    /// Ends a sender's mute, and forgets their strikes.
    #[pyo3(signature = (nick, *, space = None, room = None))]
    fn unmute(&self, nick: &Any<'_>, space: Option<&Any<'_>>, room: Option<&Any<'_>>) -> Answered {
        self.run(nick.py(), Call::Unmute(sender(Some(nick), space, room)?))
    }

    /// Who is muted in a place.
    #[pyo3(signature = (*, space = None, room = None))]
    fn mutes(&self, py: Python<'_>, space: Option<&Any<'_>>, room: Option<&Any<'_>>) -> Answered {
        self.run(py, Call::Mutes(sender(None, space, room)?))
    }

    /// Who is muted anywhere.
    fn all_mutes(&self, py: Python<'_>) -> Answered {
        self.run(py, Call::AllMutes(()))
    }
}
