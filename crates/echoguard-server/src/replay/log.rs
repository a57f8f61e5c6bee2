//! A whole log in memory, packed so that it takes little more than its text.

use echoguard::Message;

/// The text, the sender, the name shown for them, the room, the id, the attachment and the role.
const FIELDS: usize = 7;
/// Numbers are packed six bits to a byte, which keeps the whole a valid string.
const MORE: u8 = 0x40;

pub struct Entry<'a> {
    /// Unix milliseconds.
    pub time: i64,
    pub line: u64,
    pub message: Message<'a>,
    /// The sender's name, where `message.nick` is an id.
    pub name: &'a str,
}

impl<'a> Entry<'a> {
    pub fn shown_name(&self) -> &'a str {
        if self.name.is_empty() {
            self.message.nick
        } else {
            self.name
        }
    }
}

#[derive(Default)]
pub struct Log {
    /// Each entry's time, and where it starts in `packed`.
    rows: Vec<(i64, usize)>,
    /// For each entry its line, then each field up to the last that is given, after its length.
    packed: String,
}

impl Log {
    pub fn push(
        &mut self,
        Entry {
            time,
            line,
            message,
            name,
        }: &Entry<'_>,
    ) {
        self.rows.push((*time, self.packed.len()));
        let fields: [&str; FIELDS] = [
            message.text,
            message.nick,
            name,
            message.room,
            message.id,
            message.attachment,
            message.role,
        ];
        let count = fields
            .iter()
            .rposition(|field| !field.is_empty())
            .map_or(0, |last| last + 1);
        self.push_number(line << 3 | count as u64);
        for field in &fields[..count] {
            self.push_number(field.len() as u64);
            self.packed.push_str(field);
        }
    }

    fn push_number(&mut self, mut number: u64) {
        while number >= MORE.into() {
            self.packed.push((number as u8 & (MORE - 1) | MORE).into());
            number >>= 6;
        }
        self.packed.push((number as u8).into());
    }

    #[inline]
    pub fn get(&self, index: usize) -> Entry<'_> {
        let (time, mut at) = self.rows[index];
        let heading = self.number(&mut at);
        let mut fields = [""; FIELDS];
        for field in &mut fields[..heading as usize & 7] {
            let length = self.number(&mut at) as usize;
            *field = &self.packed[at..at + length];
            at += length;
        }
        let [text, nick, name, room, id, attachment, role] = fields;
        Entry {
            time,
            line: heading >> 3,
            message: Message::new(nick, text)
                .room(room)
                .id(id)
                .attachment(attachment)
                .role(role),
            name,
        }
    }

    #[inline]
    fn number(&self, at: &mut usize) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.packed.as_bytes()[*at];
            *at += 1;
            number |= u64::from(byte & (MORE - 1)) << shift;
            if byte & MORE == 0 {
                return number;
            }
            shift += 6;
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn time(&self, index: usize) -> i64 {
        self.rows[index].0
    }

    pub fn shift_time(&mut self, index: usize, by: i64) {
        self.rows[index].0 += by;
    }

    /// Equal times keep the file's order, which in a newest-first file runs from the bottom up.
    pub fn sort(&mut self) {
        let (mut rises, mut falls) = (0, 0);
        for pair in self.rows.windows(2) {
            rises += usize::from(pair[0].0 < pair[1].0);
            falls += usize::from(pair[0].0 > pair[1].0);
        }
        if falls > rises * 9 {
            self.rows.sort_unstable_by_key(|&(time, at)| (time, !at));
        } else if falls > 0 {
            self.rows.sort_unstable();
        }
    }
}
