//! Turns the rows of one file, in any format, into the log's entries.

use std::borrow::Cow;

use anyhow::{bail, ensure};
use echoguard::Message;
use foldhash::HashMap;

use super::columns::{Columns, Field, LABELS, Use};
use super::files::Source;
use super::format::Format;
use super::platforms::Platform;
use super::row::Row;
use super::spreadsheet::{ROUNDED, is_rounded};
use super::time::Times;
use crate::excerpt::reveal;
use crate::replay::log::{Entry, Log, Origin};

pub const NOT_UTF8: &str =
    "it is not UTF-8; name the file's encoding with --encoding, such as gbk or windows-1252";
/// So many bad rows before any good one mean that the file is not understood at all.
const HOPELESS: usize = 20;

/// All that has been read.
#[derive(Default)]
pub struct Reading {
    pub log: Log,
    pub files: Vec<String>,
    pub service_notices: u64,
    pub bad_rows: u64,
    pub bad_files: usize,
    /// Which column gave each field of the first message.
    pub columns: Vec<(&'static str, String)>,
    /// The names of senders' ids, where the rows do not give them.
    pub names: HashMap<String, String>,
    /// The id of the first room with each name.
    room_ids: HashMap<String, String>,
}

pub struct Collector<'a> {
    pub columns: Columns<'a>,
    /// Every column seen so far. A row refers to them by their places.
    pub names: Vec<String>,
    pub times: Times,
    pub platform: Platform,
    /// Whether entries get their place among the rows, besides their line.
    pub numbers_rows: bool,
    source: &'a Source,
    /// For rows that name none, unless the file has a column for that.
    room: Option<String>,
    reading: &'a mut Reading,
    /// The log's length before this file.
    first: usize,
    rows: u64,
    complain: &'a mut dyn FnMut(u64, &str),
    /// Complaints wait for the first good row, since a missing column explains them all.
    early: Vec<(u64, String)>,
}

impl<'a> Collector<'a> {
    pub fn new(
        source: &'a Source,
        format: &'a Format,
        reading: &'a mut Reading,
        complain: &'a mut dyn FnMut(u64, &str),
    ) -> Self {
        reading.files.push(source.name());
        Self {
            columns: Columns(format),
            names: Vec::new(),
            times: Times::new(format.time_format.clone()),
            platform: Platform::default(),
            numbers_rows: false,
            source,
            room: Some(source.room.clone()),
            first: reading.log.len(),
            reading,
            rows: 0,
            complain,
            early: Vec::new(),
        }
    }

    /// Returns what the column can give.
    pub fn add_column(&mut self, name: String) -> Vec<Use> {
        let uses = self.columns.uses(&name, self.names.len());
        if uses.iter().any(|&(field, _)| field == Field::Room) {
            self.room = None;
        }
        self.platform = Platform::by_column(&name).unwrap_or(self.platform);
        self.names.push(name);
        uses
    }

    /// Puts the next rows in the room that the export names. Two rooms of one name stay apart.
    pub fn enter_room(&mut self, name: Option<&str>, id: Option<&str>) {
        let Some(name) = name.or(id).filter(|_| self.room.is_some()) else {
            return;
        };
        let name = shorten(name, Message::MAX_FIELD / 2);
        let id = shorten(id.unwrap_or_default(), Message::MAX_FIELD / 4);
        let first_id = self
            .reading
            .room_ids
            .entry(name.into())
            .or_insert_with(|| id.into());
        self.room = Some(if first_id == id {
            name.into()
        } else {
            format!("{name} ({id})")
        });
    }

    pub fn skip_notice(&mut self) {
        self.reading.service_notices += 1;
    }

    pub fn add(&mut self, line: u64, row: &mut Row<'_>) -> anyhow::Result<()> {
        self.rows += 1;
        if self.platform.is_notice(row) {
            self.skip_notice();
            return Ok(());
        }
        self.try_add(line, row)
            .or_else(|problem| self.reject(line, &problem))
    }

    fn try_add(&mut self, line: u64, row: &mut Row<'_>) -> Result<(), String> {
        let is_native = self.columns.flag(Field::Time).is_none()
            && [Field::Time, Field::Nick, Field::Text]
                .iter()
                .all(|&field| row.is_native(field));
        // Elsewhere `id` may number the rows or the senders, so it takes a flag.
        let has_id = is_native || self.columns.flag(Field::Id).is_some();
        let sender = if is_native {
            Field::Nick
        } else {
            sender_field(row)
        };
        let (attachments, roles) = self.lists(row, is_native);
        let text = match (row.get(Field::Text), row.get(Field::Forwarded)) {
            (None | Some(""), Some(forwarded)) => forwarded,
            (Some(text), _) => text,
            _ if row.get(Field::Attachment).is_some() || !attachments.is_empty() => "",
            _ => return Err("it has no message".into()),
        };
        let nick = row.text(sender);
        if nick.is_empty() {
            return Err("it has no sender".into());
        }
        for (label, value) in [("sender", nick), ("room", row.text(Field::Room))] {
            if is_rounded(value) {
                return Err(format!("the {label} `{}` {ROUNDED}", reveal(value, 20)));
            }
        }
        let mut message = Message::new(nick, text);
        message.room = self.room.as_deref().unwrap_or(row.text(Field::Room)).into();
        message.space = row.get(Field::Space).unwrap_or(&self.source.space).into();
        message.id = if has_id { row.text(Field::Id) } else { "" }.into();
        message.newcomer = row.says(Field::Newcomer);
        message.attachments = attachments;
        message.roles = roles;
        message.validate().map_err(|error| error.to_string())?;

        let Reading {
            log, files, names, ..
        } = self.reading;
        let date = row.get(Field::Date).unwrap_or(&self.source.date);
        let time = self.times.read(row.text(Field::Time), date, log.len())?;
        let origin = Origin {
            file: files.len() - 1,
            line,
            row: if self.numbers_rows { self.rows } else { 0 },
        };
        let name = if sender == Field::SenderId {
            row.get(Field::Nick)
        } else {
            None
        };
        let name = name
            .or_else(|| names.get(nick).map(String::as_str))
            .unwrap_or_default();
        log.push(&Entry {
            time,
            origin,
            message,
            name,
        });
        if log.len() == self.first + 1 {
            self.note_first_row(row, sender, has_id);
        }
        Ok(())
    }

    /// The row's attachments and roles.
    fn lists<'r>(
        &self,
        row: &mut Row<'r>,
        is_native: bool,
    ) -> (Vec<Cow<'r, str>>, Vec<Cow<'r, str>>) {
        let mut attachments = std::mem::take(&mut row.attachments);
        let mut roles = std::mem::take(&mut row.roles);
        attachments.extend(
            self.platform
                .file_of(row, self.reading.log.len())
                .map(Cow::Owned),
        );
        for (flag, role) in [(Field::IsBot, "bot"), (Field::IsModerator, "moderator")] {
            if row.says(flag) == Some(true) {
                roles.push(role.into());
            }
        }
        if !is_native {
            attachments.truncate(Message::MAX_ATTACHMENTS);
            // A list of links can be long, and its opening is as unique as the whole.
            for name in attachments
                .iter_mut()
                .chain(&mut roles)
                .filter(|it| it.len() > Message::MAX_FIELD)
            {
                *name = shorten(name, Message::MAX_FIELD).to_owned().into();
            }
        }
        (attachments, roles)
    }

    fn note_first_row(&mut self, row: &Row<'_>, sender: Field, has_id: bool) {
        if self.reading.columns.is_empty() {
            for (field, label) in LABELS {
                let column = row.column(if field == Field::Nick { sender } else { field });
                if let Some(column) = column.filter(|_| field != Field::Id || has_id) {
                    self.reading
                        .columns
                        .push((label, reveal(&self.names[column], 60)));
                }
            }
        }
        for (line, problem) in self.early.drain(..) {
            self.reading.bad_rows += 1;
            (self.complain)(line, &problem);
        }
    }

    pub fn reject(&mut self, line: u64, problem: &str) -> anyhow::Result<()> {
        if self.reading.log.len() > self.first {
            self.reading.bad_rows += 1;
            (self.complain)(line, problem);
            return Ok(());
        }
        self.early.push((line, problem.into()));
        if self.early.len() < HOPELESS {
            Ok(())
        } else {
            self.give_up()
        }
    }

    pub fn require_columns(&self) -> anyhow::Result<()> {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        ensure!(
            !names
                .iter()
                .any(|name| name.starts_with("replayChatItemAction")),
            "it is yt-dlp's raw chat, which replay cannot read; save the chat with chat-downloader"
        );
        if names.is_empty() {
            Ok(())
        } else {
            self.columns.require(&names)
        }
    }

    fn give_up(&self) -> anyhow::Result<()> {
        self.require_columns()?;
        let (line, problem) = &self.early[0];
        bail!(
            "no row can be read, of the first {}; line {line}: {problem}",
            self.early.len()
        )
    }

    /// Returns how many messages the file had.
    pub fn finish(self) -> anyhow::Result<usize> {
        if !self.early.is_empty() {
            self.give_up()?;
        }
        let count = self.reading.log.len() - self.first;
        if count > 0 {
            self.require_columns()?;
        }
        let log = &mut self.reading.log;
        ensure!(
            u32::try_from(log.len()).is_ok(),
            "it has over four billion messages"
        );
        self.times.settle(log, self.first)?;
        log.sort_file(self.first);
        Ok(count)
    }
}

/// An id is stable where a name is not, so it is the sender unless it is missing or rounded.
fn sender_field(row: &Row<'_>) -> Field {
    let id = row.text(Field::SenderId);
    // What exporters write for a sender whose id they were not told.
    let is_unknown = matches!(
        id,
        "" | "0" | "-1" | "NULL" | "null" | "None" | "NaN" | "NA" | "\\N"
    );
    let is_usable = !is_unknown && (!is_rounded(id) || row.get(Field::Nick).is_none());
    if is_usable {
        Field::SenderId
    } else {
        Field::Nick
    }
}

fn shorten(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
