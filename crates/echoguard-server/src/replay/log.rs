//! A whole log in memory, packed so that it takes little more than its text.

use std::borrow::Cow;

use echoguard::Message;

/// The text, the sender, the name shown for them, the room, the space, the id and `Entry::extras`.
const FIELDS: usize = 7;
/// Numbers are packed six bits to a byte, which keeps the whole a valid string.
const MORE: u8 = 0x40;

/// Where a message stands in the input.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// The file's place among those read.
    pub file: usize,
    pub line: u64,
    /// In a JSON document, which may be all one line, its place among the messages, from 1.
    pub row: u64,
}

pub struct Entry<'a> {
    /// Unix milliseconds.
    pub time: i64,
    pub origin: Origin,
    pub message: Message<'a>,
    /// The sender's name, where `message.nick` is an id.
    pub name: &'a str,
}

impl Entry<'_> {
    pub fn shown_name(&self) -> &str {
        if self.name.is_empty() {
            &self.message.nick
        } else {
            self.name
        }
    }
}

#[derive(Default)]
pub struct Log {
    /// Each entry's time, and where it starts in `packed`.
    rows: Vec<(i64, usize)>,
    /// For each entry its origin and its count of fields, then each field after its length.
    packed: String,
}

impl Log {
    #[inline]
    pub fn push(
        &mut self,
        Entry {
            time,
            origin,
            message,
            name,
        }: &Entry<'_>,
    ) {
        self.rows.push((*time, self.packed.len()));
        let extras = pack_extras(message);
        let Message {
            text,
            nick,
            room,
            space,
            id,
            ..
        } = message;
        let fields: [&str; FIELDS] = [text, nick, name, room, space, id, &extras];
        let count = fields
            .iter()
            .rposition(|field| !field.is_empty())
            .map_or(0, |last| last + 1);
        push_number(&mut self.packed, (origin.file << 3 | count) as u64);
        push_number(&mut self.packed, origin.line);
        push_number(&mut self.packed, origin.row);
        for field in &fields[..count] {
            push_text(&mut self.packed, field);
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Entry<'_> {
        let (time, start) = self.rows[index];
        let mut packed = Unpacker(&self.packed[start..]);
        let heading = packed.number() as usize;
        let origin = Origin {
            file: heading >> 3,
            line: packed.number(),
            row: packed.number(),
        };
        let mut fields = [""; FIELDS];
        for field in &mut fields[..heading & 7] {
            *field = packed.text();
        }
        let [text, nick, name, room, space, id, extras] = fields;
        let mut message = Message::new(nick, text);
        message.room = room.into();
        message.space = space.into();
        message.id = id.into();
        if !extras.is_empty() {
            unpack_extras(Unpacker(extras), &mut message);
        }
        Entry {
            time,
            origin,
            message,
            name,
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn time(&self, index: usize) -> i64 {
        self.rows[index].0
    }

    /// Drops the entries from `first` on.
    pub fn truncate(&mut self, first: usize) {
        self.rows.truncate(first);
    }

    pub fn shift_time(&mut self, index: usize, by: i64) {
        self.rows[index].0 += by;
    }

    /// Sorts the entries from `first` on, which are one file's. Equal times keep the file's order,
    /// which in a newest-first file runs from the bottom up.
    pub fn sort_file(&mut self, first: usize) {
        let rows = &mut self.rows[first..];
        let (mut rises, mut falls) = (0, 0);
        for pair in rows.windows(2) {
            rises += usize::from(pair[0].0 < pair[1].0);
            falls += usize::from(pair[0].0 > pair[1].0);
        }
        if falls > rises * 9 {
            rows.sort_unstable_by_key(|&(time, start)| (time, !start));
        } else if falls > 0 {
            rows.sort_unstable();
        }
    }

    /// Merges the files, each of which is sorted.
    pub fn merge_files(&mut self) {
        if !self.rows.is_sorted_by_key(|&(time, _)| time) {
            self.rows.sort_by_key(|&(time, _)| time);
        }
    }
}

/// What few messages have: whether the sender is a newcomer, attachments and roles.
#[inline]
fn pack_extras(message: &Message<'_>) -> String {
    let mut packed = String::new();
    if message.newcomer.is_none() && message.attachments.is_empty() && message.roles.is_empty() {
        return packed;
    }
    push_number(
        &mut packed,
        message
            .newcomer
            .map_or(0, |newcomer| 1 + u64::from(newcomer)),
    );
    for list in [&message.attachments, &message.roles] {
        push_number(&mut packed, list.len() as u64);
        list.iter().for_each(|text| push_text(&mut packed, text));
    }
    packed
}

fn unpack_extras<'a>(mut packed: Unpacker<'a>, message: &mut Message<'a>) {
    message.newcomer = packed.number().checked_sub(1).map(|newcomer| newcomer == 1);
    for list in [&mut message.attachments, &mut message.roles] {
        *list = (0..packed.number())
            .map(|_| Cow::Borrowed(packed.text()))
            .collect();
    }
}

#[inline]
fn push_number(packed: &mut String, mut number: u64) {
    while number >= MORE.into() {
        packed.push((number as u8 & (MORE - 1) | MORE).into());
        number >>= 6;
    }
    packed.push((number as u8).into());
}

#[inline]
fn push_text(packed: &mut String, text: &str) {
    push_number(packed, text.len() as u64);
    packed.push_str(text);
}

struct Unpacker<'a>(&'a str);

impl<'a> Unpacker<'a> {
    #[inline]
    fn number(&mut self) -> u64 {
        let mut number = 0;
        for (place, byte) in self.0.bytes().enumerate() {
            number |= u64::from(byte & (MORE - 1)) << (6 * place);
            if byte & MORE == 0 {
                self.0 = &self.0[place + 1..];
                break;
            }
        }
        number
    }

    #[inline]
    fn text(&mut self) -> &'a str {
        let length = self.number() as usize;
        let (text, rest) = self.0.split_at(length);
        self.0 = rest;
        text
    }
}
