//! A message, and where it is sent.

mod name;
mod written;

use std::borrow::Cow;

pub use name::Name;

use crate::Error;

/// A message to judge. An empty optional field counts as absent.
///
/// With serde it has the form of the HTTP API's JSON.
///
/// ```
/// let message = echoguard::Message::new("ann", "good luck").room("lobby").id("7");
/// assert_eq!(message.room, "lobby");
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Message<'a> {
    /// The sender: a nickname or, better, a stable user id. Compared as given.
    pub nick: Cow<'a, str>,
    /// The text. It is compared, never changed or stored.
    pub text: Cow<'a, str>,
    /// The server, site or network that the room belongs to. Without it, a room is its own space.
    pub space: Cow<'a, str>,
    /// The room or channel.
    pub room: Cow<'a, str>,
    /// The platform's id for the message. A known id with the same text is a retry, and with
    /// another text an edit.
    pub id: Cow<'a, str>,
    /// A content digest or unique id for each attachment, in any order.
    pub attachments: Vec<Cow<'a, str>>,
    /// The sender's roles. Any of them can exempt.
    pub roles: Vec<Cow<'a, str>>,
    /// When it was sent, in Unix seconds. It is judged as of then; by default, as of now.
    pub ts: Option<f64>,
    /// Whether the sender is new to the space. By default the guard learns that.
    pub newcomer: Option<bool>,
}

impl<'a> Message<'a> {
    /// The longest text, in bytes.
    pub const MAX_TEXT: usize = 64 * 1024;
    /// The longest value of any other field, in bytes.
    pub const MAX_FIELD: usize = 256;
    /// The most attachments.
    pub const MAX_ATTACHMENTS: usize = 16;
    /// The most roles.
    pub const MAX_ROLES: usize = 1000;

    /// A message with a sender and a text. Each setter gives a copy with one more field.
    #[inline]
    pub const fn new(nick: &'a str, text: &'a str) -> Self {
        Self {
            nick: Cow::Borrowed(nick),
            text: Cow::Borrowed(text),
            space: Cow::Borrowed(""),
            room: Cow::Borrowed(""),
            id: Cow::Borrowed(""),
            attachments: Vec::new(),
            roles: Vec::new(),
            ts: None,
            newcomer: None,
        }
    }

    /// Sets the space.
    #[inline(always)]
    #[must_use]
    pub fn space(&self, space: &'a str) -> Self {
        self.with(|copy| copy.space = space.into())
    }

    /// Sets the room.
    #[inline(always)]
    #[must_use]
    pub fn room(&self, room: &'a str) -> Self {
        self.with(|copy| copy.room = room.into())
    }

    /// Sets the id.
    #[inline(always)]
    #[must_use]
    pub fn id(&self, id: &'a str) -> Self {
        self.with(|copy| copy.id = id.into())
    }

    /// Adds an attachment.
    #[must_use]
    pub fn attachment(&self, attachment: &'a str) -> Self {
        self.with(|copy| copy.attachments.push(attachment.into()))
    }

    /// Adds a role.
    #[must_use]
    pub fn role(&self, role: &'a str) -> Self {
        self.with(|copy| copy.roles.push(role.into()))
    }

    /// Sets when it was sent, in Unix seconds.
    #[inline(always)]
    #[must_use]
    pub fn ts(&self, ts: f64) -> Self {
        self.with(|copy| copy.ts = Some(ts))
    }

    /// Says whether the sender is new to the space.
    #[inline(always)]
    #[must_use]
    pub fn newcomer(&self, newcomer: bool) -> Self {
        self.with(|copy| copy.newcomer = Some(newcomer))
    }

    /// The message with its own copy of every field, for another thread or a queue.
    pub fn into_owned(self) -> Message<'static> {
        let own = |field: Cow<'_, str>| Cow::Owned(field.into_owned());
        Message {
            nick: own(self.nick),
            text: own(self.text),
            space: own(self.space),
            room: own(self.room),
            id: own(self.id),
            attachments: self.attachments.into_iter().map(own).collect(),
            roles: self.roles.into_iter().map(own).collect(),
            ts: self.ts,
            newcomer: self.newcomer,
        }
    }

    #[inline(always)]
    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        // Field by field, so that the compiler sees through a chain of setters.
        let list = |list: &Vec<Cow<'a, str>>| {
            if list.is_empty() {
                Vec::new()
            } else {
                list.clone()
            }
        };
        let mut copy = Self {
            nick: self.nick.clone(),
            text: self.text.clone(),
            space: self.space.clone(),
            room: self.room.clone(),
            id: self.id.clone(),
            attachments: list(&self.attachments),
            roles: list(&self.roles),
            ts: self.ts,
            newcomer: self.newcomer,
        };
        change(&mut copy);
        copy
    }

    /// Its space and room.
    #[inline]
    pub fn place(&self) -> Place<'_> {
        Place::new(&self.space, &self.room)
    }

    /// Checks the limits, as every call of a guard does.
    #[inline]
    pub fn validate(&self) -> Result<(), Error> {
        let names = self.nick.len() + self.space.len() + self.room.len() + self.id.len();
        let is_small = names <= Self::MAX_FIELD && self.text.len() <= Self::MAX_TEXT;
        let is_bare = self.attachments.is_empty() && self.roles.is_empty() && self.ts.is_none();
        if is_small && is_bare && !self.nick.is_empty() {
            return Ok(());
        }
        self.validate_each_field()
    }

    fn validate_each_field(&self) -> Result<(), Error> {
        check_length("nick", &self.nick, Self::MAX_FIELD)?;
        check_length("message", &self.text, Self::MAX_TEXT)?;
        self.place().validate()?;
        check_length("id", &self.id, Self::MAX_FIELD)?;
        check_list("attachment", &self.attachments, Self::MAX_ATTACHMENTS)?;
        check_list("role", &self.roles, Self::MAX_ROLES)?;
        if self.nick.is_empty() {
            return Err(Error::invalid("nick", "is empty; give 1 to 256 bytes"));
        }
        if self.ts.is_some_and(|ts| !ts.is_finite() || ts < 0.0) {
            return Err(Error::invalid(
                "ts",
                "must be a time in Unix seconds, from 0",
            ));
        }
        Ok(())
    }
}

/// A room, a space, or a room in a space. A string converts to a room with no space.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place<'a> {
    /// Empty for messages without one.
    pub space: &'a str,
    /// Empty for messages without one.
    pub room: &'a str,
}

impl<'a> Place<'a> {
    /// Either may be empty.
    #[inline]
    pub const fn new(space: &'a str, room: &'a str) -> Self {
        Self { space, room }
    }

    /// The whole of the space that this place is in. A room without one is its own space.
    pub fn whole_space(self) -> Self {
        if self.space.is_empty() {
            self
        } else {
            Self::new(self.space, "")
        }
    }

    pub(crate) fn validate(self) -> Result<(), Error> {
        check_length("space", self.space, Message::MAX_FIELD)?;
        check_length("room", self.room, Message::MAX_FIELD)
    }
}

impl<'a, Room: AsRef<str> + ?Sized> From<&'a Room> for Place<'a> {
    fn from(room: &'a Room) -> Self {
        Self::new("", room.as_ref())
    }
}

fn check_length(field: &'static str, value: &str, limit: usize) -> Result<(), Error> {
    if value.len() <= limit {
        return Ok(());
    }
    let problem = format!("is {} bytes long; the limit is {limit}", value.len());
    Err(Error::invalid(field, problem))
}

fn check_list(field: &'static str, values: &[Cow<'_, str>], limit: usize) -> Result<(), Error> {
    if values.len() > limit {
        let problem = format!("has {} values; the limit is {limit}", values.len());
        return Err(Error::invalid(field, problem));
    }
    values
        .iter()
        .try_for_each(|value| check_length(field, value, Message::MAX_FIELD))
}
