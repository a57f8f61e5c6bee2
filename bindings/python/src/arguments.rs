//! Python's values as the library's.

use std::borrow::Cow;

use echoguard::{Message, Name};
use echoguard_bindings::{Length, Sender, from_json};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyInt, PyString};

use crate::answers::raise;

pub type Any<'py> = Bound<'py, PyAny>;
pub type Fields<'py> = Bound<'py, PyDict>;

fn wrong_type(field: &str, expected: &str, found: &Any<'_>) -> PyErr {
    match found.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("`{field}` must be {expected}, not {found}")),
        Err(error) => error,
    }
}

/// A lone surrogate becomes one U+FFFD, as it does through the API and in Node.
fn text<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    if let Ok(text) = string.to_str() {
        return Ok(text.into());
    }
    let units = string.call_method1("encode", ("utf-16", "surrogatepass"))?;
    let mended = units.call_method1("decode", ("utf-16", "replace"))?;
    Ok(mended.extract::<String>()?.into())
}

fn name<'a>(field: &str, value: &'a Any<'_>) -> PyResult<Cow<'a, str>> {
    if let Ok(string) = value.cast::<PyString>() {
        text(string)
    } else if value.is_instance_of::<PyInt>() && !value.is_instance_of::<PyBool>() {
        Ok(value.extract::<i128>()?.to_string().into())
    } else if value.is_none() {
        Ok("".into())
    } else {
        Err(wrong_type(field, "str or int", value))
    }
}

fn owned_name(field: &str, value: &Any<'_>) -> PyResult<Cow<'static, str>> {
    Ok(name(field, value)?.into_owned().into())
}

fn names(field: &str, value: &Any<'_>) -> PyResult<Vec<Cow<'static, str>>> {
    let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
    let is_list = !is_text && value.hasattr("__iter__")?;
    let mut names = Vec::new();
    if is_list {
        for item in value.try_iter()? {
            names.push(owned_name(field, &item?)?);
        }
    } else {
        names.push(owned_name(field, value)?);
    }
    names.retain(|name| !name.is_empty());
    Ok(names)
}

/// A message that borrows its nickname and text from Python.
pub fn message<'a>(
    nick: &'a Any<'_>,
    body: &'a Any<'_>,
    fields: Option<&Fields<'_>>,
) -> PyResult<Message<'a>> {
    let not_text = |_| wrong_type("message", "str", body);
    let mut message = Message::new("", "");
    message.nick = name("nick", nick)?;
    message.text = text(body.cast().map_err(not_text)?)?;
    for (key, value) in fields.into_iter().flatten() {
        set_field(&mut message, key.cast::<PyString>()?.to_str()?, &value)?;
    }
    Ok(message)
}

fn set_field(message: &mut Message<'_>, field: &str, value: &Any<'_>) -> PyResult<()> {
    match field {
        "space" => message.space = owned_name(field, value)?,
        "room" => message.room = owned_name(field, value)?,
        "id" => message.id = owned_name(field, value)?,
        "attachment" => message.attachments = names(field, value)?,
        "role" => message.roles = names(field, value)?,
        "ts" => {
            let wrong = |_| wrong_type(field, "a number of Unix seconds", value);
            message.ts = value.extract().map_err(wrong)?;
        }
        "newcomer" => {
            let wrong = |_| wrong_type(field, "bool", value);
            message.newcomer = value.extract().map_err(wrong)?;
        }
        _ => {
            let problem = format!("a message has no field `{field}`");
            return Err(PyTypeError::new_err(problem));
        }
    }
    Ok(())
}

/// A message that can outlive the call.
pub fn owned(
    nick: &Any<'_>,
    body: &Any<'_>,
    fields: Option<&Fields<'_>>,
) -> PyResult<Message<'static>> {
    Ok(message(nick, body, fields)?.into_owned())
}

/// Messages given as dictionaries.
pub fn batch(items: &Any<'_>) -> PyResult<Vec<Message<'static>>> {
    let mut messages = Vec::new();
    for item in items.try_iter()? {
        let item = item?;
        let wrong = |_| wrong_type("messages", "an iterable of dict", &item);
        let fields = item.cast::<PyDict>().map_err(wrong)?.copy()?;
        let take = |key| fields.call_method1("pop", (key, item.py().None()));
        messages.push(owned(&take("nick")?, &take("message")?, Some(&fields))?);
    }
    Ok(messages)
}

pub fn sender(
    nick: Option<&Any<'_>>,
    space: Option<&Any<'_>>,
    room: Option<&Any<'_>>,
) -> PyResult<Sender> {
    let given = |field, value: Option<&Any<'_>>| -> PyResult<Name> {
        let name = value.map(|value| name(field, value)).transpose()?;
        Ok(Name(name.unwrap_or_default().into_owned()))
    };
    Ok(Sender {
        nick: given("nick", nick)?,
        space: given("space", space)?,
        room: given("room", room)?,
    })
}

pub fn length(field: &str, value: &Any<'_>) -> PyResult<Length> {
    let settings = value.py().import("echoguard._settings")?;
    let json: String = settings.call_method1("to_json", (value,))?.extract()?;
    from_json(&json).map_err(|mut failure| {
        failure.text = failure.text.replacen("`.`", &format!("`{field}`"), 1);
        raise(failure)
    })
}
