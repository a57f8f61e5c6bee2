use crate::Error;

/// A message to judge. An empty optional field counts as absent.
///
/// ```
/// let message = echoguard::Message::new("ann", "good luck").room("lobby").id("7");
/// assert_eq!(message.room, "lobby");
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message<'a> {
    /// The sender: a nickname or, better, a stable user id. Compared as given.
    pub nick: &'a str,
    /// The text. It is compared, never changed or stored.
    pub text: &'a str,
    /// All state is kept per room.
    pub room: &'a str,
    /// Marks a retry: the id and text of an accepted copy pass again, and start no window.
    pub id: &'a str,
    /// A content digest or unique id, compared when the text is empty.
    pub attachment: &'a str,
    /// The sender's role, for exemptions.
    pub role: &'a str,
}

impl<'a> Message<'a> {
    /// The longest text, in bytes.
    pub const MAX_TEXT: usize = 64 * 1024;
    /// The longest value of any other field, in bytes.
    pub const MAX_FIELD: usize = 256;

    /// A message with no room, id, attachment or role.
    #[inline]
    pub const fn new(nick: &'a str, text: &'a str) -> Self {
        Self {
            nick,
            text,
            room: "",
            id: "",
            attachment: "",
            role: "",
        }
    }

    /// Sets the room.
    #[inline]
    #[must_use]
    pub const fn room(self, room: &'a str) -> Self {
        Self { room, ..self }
    }

    /// Sets the id.
    #[inline]
    #[must_use]
    pub const fn id(self, id: &'a str) -> Self {
        Self { id, ..self }
    }

    /// Sets the attachment.
    #[inline]
    #[must_use]
    pub const fn attachment(self, attachment: &'a str) -> Self {
        Self { attachment, ..self }
    }

    /// Sets the role.
    #[inline]
    #[must_use]
    pub const fn role(self, role: &'a str) -> Self {
        Self { role, ..self }
    }

    /// Checks the limits, as every call of a guard does.
    #[inline]
    pub fn validate(&self) -> Result<(), Error> {
        let others = self.room.len() | self.id.len() | self.attachment.len() | self.role.len();
        let is_small = (self.nick.len().wrapping_sub(1) | others) < Self::MAX_FIELD
            && self.text.len() <= Self::MAX_TEXT;
        if is_small {
            Ok(())
        } else {
            self.validate_each_field()
        }
    }

    #[cold]
    fn validate_each_field(&self) -> Result<(), Error> {
        let fields = [
            ("nick", self.nick, Self::MAX_FIELD),
            ("message", self.text, Self::MAX_TEXT),
            ("room", self.room, Self::MAX_FIELD),
            ("id", self.id, Self::MAX_FIELD),
            ("attachment", self.attachment, Self::MAX_FIELD),
            ("role", self.role, Self::MAX_FIELD),
        ];
        for (field, value, limit) in fields {
            if value.len() > limit {
                return Err(Error::invalid(
                    field,
                    format!("is {} bytes long; the limit is {limit}", value.len()),
                ));
            }
        }
        if self.nick.is_empty() {
            return Err(Error::invalid("nick", "is empty; give 1 to 256 bytes"));
        }
        Ok(())
    }
}
