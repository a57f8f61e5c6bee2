//! Turns the rows of any format into the log's entries.

use std::borrow::Cow;

use anyhow::{bail, ensure};
use echoguard::Message;

use super::Reading;
use super::columns::{Columns, FIELDS, Field, LABELS, ROUNDED, Use, is_notice, is_rounded};
use super::time::Times;
use crate::excerpt::reveal;
use crate::replay::log::Entry;
use crate::replay::options::Format;

/// So many bad rows before any good one mean that the file is not understood at all.
const HOPELESS: u64 = 20;

/// For each field, the best value that a row has offered: its rank, its column and itself.
#[derive(Default)]
pub struct Row<'a>([Option<(usize, usize, Cow<'a, str>)>; FIELDS]);

impl<'a> Row<'a> {
    #[inline]
    pub fn offer(&mut self, (field, rank): Use, column: usize, value: Cow<'a, str>) {
        let best = &mut self.0[field as usize];
        if best.as_ref().is_none_or(|(best, ..)| rank < *best) {
            *best = Some((rank, column, value));
        }
    }

    #[inline]
    pub fn get(&self, field: Field) -> Option<&str> {
        self.0[field as usize].as_ref().map(|(.., value)| &**value)
    }

    #[inline]
    fn text(&self, field: Field) -> &str {
        self.get(field).unwrap_or_default()
    }

    /// Whether the field comes from the column that the native form has for it.
    fn is_native(&self, field: Field) -> bool {
        matches!(self.0[field as usize], Some((0, ..)))
    }
}

pub struct Collector<'a> {
    pub columns: Columns<'a>,
    /// Every column seen so far. A row refers to them by their places.
    pub names: Vec<String>,
    pub times: Times,
    reading: Reading,
    complain: &'a mut dyn FnMut(u64, &str),
    /// Complaints wait for the first good row, since a missing column explains them all.
    early: Vec<(u64, String)>,
}

impl<'a> Collector<'a> {
    pub fn new(format: &'a Format, complain: &'a mut dyn FnMut(u64, &str)) -> Self {
        let times = Times::new(format.time_format.clone());
        Self {
            columns: Columns(format),
            names: Vec::new(),
            times,
            reading: Reading::default(),
            complain,
            early: Vec::new(),
        }
    }

    pub fn add(&mut self, line: u64, row: &Row<'_>) -> anyhow::Result<()> {
        if is_notice(row.text(Field::Kind)) {
            self.reading.service_notices += 1;
            return Ok(());
        }
        self.try_add(line, row)
            .or_else(|problem| self.reject(line, &problem))
    }

    fn try_add(&mut self, line: u64, row: &Row<'_>) -> Result<(), String> {
        let is_native = self.columns.flag(Field::Time).is_none()
            && [Field::Time, Field::Nick, Field::Text]
                .iter()
                .all(|&field| row.is_native(field));
        // What exporters write for a sender whose id they were not told.
        let id = row.text(Field::SenderId);
        let is_unknown = matches!(
            id,
            "" | "0" | "-1" | "NULL" | "null" | "None" | "NaN" | "NA" | "\\N"
        );
        let by_id =
            !is_native && !is_unknown && (!is_rounded(id) || row.get(Field::Nick).is_none());
        // Elsewhere `id` may number the rows or the senders, so it takes a flag.
        let has_id = is_native || self.columns.flag(Field::Id).is_some();
        let (nick, name) = if by_id {
            (row.text(Field::SenderId), row.text(Field::Nick))
        } else {
            (row.text(Field::Nick), "")
        };
        let text = row
            .get(Field::Text)
            .or(row.get(Field::Attachment).map(|_| ""))
            .ok_or("it has no message")?;
        if nick.is_empty() {
            return Err("it has no sender".into());
        }
        for (label, value) in [("sender", nick), ("room", row.text(Field::Room))] {
            if is_rounded(value) {
                return Err(format!("the {label} `{}` {ROUNDED}", reveal(value, 20)));
            }
        }
        // A list of links can be long, and its opening is as unique as the whole.
        let attachment = row.text(Field::Attachment);
        let attachment = if is_native {
            attachment
        } else {
            &attachment[..attachment.floor_char_boundary(Message::MAX_FIELD)]
        };
        let message = Message::new(nick, text)
            .room(row.text(Field::Room))
            .attachment(attachment)
            .role(row.text(Field::Role));
        let message = message.id(if has_id { row.text(Field::Id) } else { "" });
        message.validate().map_err(|error| error.to_string())?;
        let time = self.times.read(
            row.text(Field::Time),
            row.text(Field::Date),
            self.reading.log.len(),
        )?;
        self.reading.log.push(&Entry {
            time,
            line,
            message,
            name,
        });

        if self.reading.log.len() == 1 {
            let column = |field| {
                row.0[if field == Field::Nick && by_id {
                    Field::SenderId
                } else {
                    field
                } as usize]
                    .as_ref()
            };
            let used = LABELS
                .into_iter()
                .filter(|&(field, _)| field != Field::Id || has_id);
            self.reading.columns = used
                .filter_map(|(field, label)| {
                    Some((label, reveal(&self.names[column(field)?.1], 60)))
                })
                .collect();
            self.early
                .drain(..)
                .for_each(|(line, problem)| (self.complain)(line, &problem));
        }
        Ok(())
    }

    pub fn reject(&mut self, line: u64, problem: &str) -> anyhow::Result<()> {
        self.reading.bad_rows += 1;
        if self.reading.log.len() > 0 {
            (self.complain)(line, problem);
            return Ok(());
        }
        self.early.push((line, problem.into()));
        if self.reading.bad_rows < HOPELESS {
            Ok(())
        } else {
            self.give_up()
        }
    }

    pub fn require_columns(&self) -> anyhow::Result<()> {
        if self.names.is_empty() {
            Ok(())
        } else {
            self.columns
                .require(&self.names.iter().map(|name| &**name).collect::<Vec<_>>())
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

    pub fn finish(mut self) -> anyhow::Result<Reading> {
        if !self.early.is_empty() {
            self.give_up()?;
        }
        if self.reading.log.len() > 0 {
            self.require_columns()?;
        }
        ensure!(
            u32::try_from(self.reading.log.len()).is_ok(),
            "it has over four billion messages"
        );
        self.times.settle(&mut self.reading.log)?;
        self.reading.log.sort();
        Ok(self.reading)
    }
}
