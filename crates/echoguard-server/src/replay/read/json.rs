//! JSON Lines, and documents that hold a list of messages.

use std::borrow::Cow;
use std::fmt;
use std::io::BufRead;

use anyhow::{anyhow, bail};
use bstr::io::BufReadExt;
use foldhash::HashMap;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::collector::{Collector, NOT_UTF8};
use super::columns::{Field, Use};
use super::platforms;
use super::row::Row;
use crate::surrogates;

/// The keys under which exporters keep their messages.
const LISTS: [&str; 9] = [
    "messages", "comments", "chat", "chats", "data", "items", "records", "rows", "list",
];
const MAX_DEPTH: usize = 4;
const MAX_COLUMNS: usize = 2000;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Calls a function with each key of an object and its value, still as JSON.
struct Entries<F>(F);

impl<'de, F: FnMut(&str, &'de str)> Visitor<'de> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0(&key, value.get());
        }
        Ok(())
    }
}

fn each_entry<'a>(object: &'a str, each: impl FnMut(&str, &'a str)) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(object);
    parser.deserialize_map(Entries(each))?;
    parser.end()
}

/// An object that holds messages, or more such objects, and is no message itself.
#[derive(Default)]
struct Wrapping<'a> {
    /// Each list or object under one of the usual keys, and whether its items may be wrappings.
    contents: Vec<(&'a str, bool)>,
    /// The name and the id of the room that it stands for.
    room: [Option<Cow<'a, str>>; 2],
    is_discord: bool,
}

fn wrapping(object: &str) -> serde_json::Result<Option<Wrapping<'_>>> {
    let mut wrapping = Wrapping::default();
    let mut has_text = false;
    let mut channel = None;
    each_entry(object, |key, value| {
        has_text |= matches!(key, "message" | "text" | "content" | "msg") && value.starts_with('"');
        let holds_chats = matches!(key, "chats" | "left_chats" | "list");
        let is_first_list =
            LISTS.contains(&key) && value.starts_with('[') && wrapping.contents.is_empty();
        if is_first_list || (holds_chats && value.starts_with('{')) {
            wrapping.contents.push((value, holds_chats));
        }
        match key {
            "guild" => wrapping.is_discord = true,
            "channel" => channel = Some(value),
            _ => wrapping.note_room(key, value),
        }
    })?;
    if let Some(channel) = channel {
        let _ = each_entry(channel, |key, value| wrapping.note_room(key, value));
    }
    Ok((!has_text && !wrapping.contents.is_empty()).then_some(wrapping))
}

impl<'a> Wrapping<'a> {
    fn note_room(&mut self, key: &str, value: &'a str) {
        let place = ["name", "id"].iter().position(|part| *part == key);
        if let Some(place) = place.filter(|_| !value.starts_with(['{', '[', 'n'])) {
            self.room[place] = scalar(value).ok();
        }
    }
}

pub fn is_lines(opening: &[&[u8]]) -> bool {
    let is_message = |line: &&[u8]| matches!(wrapping(&String::from_utf8_lossy(line)), Ok(None));
    !opening[0].ends_with(b"[") && opening.iter().take(2).any(is_message)
}

pub fn is_document(first_line: &[u8]) -> bool {
    // A line that opens with `[12:58]` is not JSON.
    matches!(first_line, [b'{' | b'[', ..]) && !matches!(first_line, [b'[', b'0'..=b'9', ..])
}

pub fn read_lines(mut input: impl BufRead, collector: &mut Collector<'_>) -> anyhow::Result<()> {
    let mut objects = Objects::default();
    let mut line = 0;
    let mut outcome = Ok(());
    input.for_byte_line(|bytes| {
        line += 1;
        let text = str::from_utf8(bytes).map(str::trim_ascii);
        outcome = match text.map(|text| text.trim_start_matches('\u{feff}')) {
            Ok("") => Ok(()),
            Ok(object) => objects.add(line, object, collector),
            Err(_) => collector.reject(line, NOT_UTF8),
        };
        Ok(outcome.is_ok())
    })?;
    outcome
}

pub fn read_document(bytes: &[u8], collector: &mut Collector<'_>) -> anyhow::Result<()> {
    let text = str::from_utf8(bytes).map_err(|error| {
        anyhow!(
            "line {}: {NOT_UTF8}",
            1 + lines_in(&bytes[..error.valid_up_to()])
        )
    })?;
    let mut document = Document {
        text,
        objects: Objects::default(),
        line: 1,
        counted: 0,
    };
    collector.numbers_rows = true;
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        match value {
            Ok(value) => document.walk(value.get(), true, 0, collector)?,
            Err(error) => bail!("it is not valid JSON: {error}"),
        }
    }
    Ok(())
}

struct Document<'a> {
    text: &'a str,
    objects: Objects,
    /// The line of the byte up to which lines have been counted.
    line: u64,
    counted: usize,
}

impl Document<'_> {
    /// Takes a message, a list, or if `may_wrap` a wrapping.
    fn walk(
        &mut self,
        value: &str,
        may_wrap: bool,
        depth: usize,
        collector: &mut Collector<'_>,
    ) -> anyhow::Result<()> {
        let may_open = depth < 2 * MAX_DEPTH;
        if may_open && value.starts_with('[') {
            for item in serde_json::from_str::<Vec<&RawValue>>(value)? {
                self.walk(item.get(), may_wrap && depth > 0, depth + 1, collector)?;
            }
            return Ok(());
        }
        if may_open
            && may_wrap
            && let Ok(Some(wrapping)) = wrapping(value)
        {
            if wrapping.is_discord {
                collector.platform = platforms::Platform::Discord;
            }
            let [name, id] = wrapping.room;
            collector.enter_room(name.as_deref(), id.as_deref());
            for (content, may_wrap) in wrapping.contents {
                self.walk(content, may_wrap, depth + 1, collector)?;
            }
            return Ok(());
        }
        let start = value.as_ptr().addr() - self.text.as_ptr().addr();
        self.line += lines_in(&self.text.as_bytes()[self.counted..start]);
        self.counted = start;
        self.objects.add(self.line, value, collector)
    }
}

fn lines_in(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// Reads objects as rows whose columns are dotted paths.
#[derive(Default)]
struct Objects {
    /// Each path's place among the collector's names, and each place's uses.
    places: HashMap<String, usize>,
    uses: Vec<Vec<Use>>,
    /// Rows mostly have the same keys in the same order, so this place is tried first.
    expected: usize,
    path: String,
}

impl Objects {
    fn add(
        &mut self,
        line: u64,
        object: &str,
        collector: &mut Collector<'_>,
    ) -> anyhow::Result<()> {
        let mut row = Row::default();
        self.expected = 0;
        match self.fill(&mut row, object, 1, collector) {
            Ok(()) => collector.add(line, &mut row),
            Err(_) if !object.starts_with('{') => collector.reject(line, "it is not a JSON object"),
            Err(error) => collector.reject(
                line,
                &format!(
                    "it is not valid JSON: {}",
                    error
                        .to_string()
                        .split(" at line")
                        .next()
                        .unwrap_or_default()
                ),
            ),
        }
    }

    fn fill<'a>(
        &mut self,
        row: &mut Row<'a>,
        object: &'a str,
        depth: usize,
        collector: &mut Collector<'_>,
    ) -> serde_json::Result<()> {
        let (parent, mut result) = (self.path.len(), Ok(()));
        each_entry(object, |key, value| {
            self.path.push_str(key);
            let outcome = match value.as_bytes()[0] {
                b'{' if depth == MAX_DEPTH => Ok(()),
                b'{' => {
                    self.path.push('.');
                    self.fill(row, value, depth + 1, collector)
                }
                _ => self.offer(row, value, collector),
            };
            if outcome.is_err() {
                result = outcome;
            }
            self.path.truncate(parent);
        })?;
        result
    }

    fn place(&mut self, collector: &mut Collector<'_>) -> Option<usize> {
        if !self.places.contains_key(&self.path) {
            let uses = collector.columns.uses(&self.path, self.uses.len());
            // Keys that are data, such as ids, would fill the memory.
            if uses.is_empty() && self.uses.len() >= MAX_COLUMNS {
                return None;
            }
            self.places.insert(self.path.clone(), self.uses.len());
            self.uses.push(collector.add_column(self.path.clone()));
        }
        self.places.get(&self.path).copied()
    }

    fn offer<'a>(
        &mut self,
        row: &mut Row<'a>,
        value: &'a str,
        collector: &mut Collector<'_>,
    ) -> serde_json::Result<()> {
        let is_expected = collector.names.get(self.expected) == Some(&self.path);
        let Some(column) = (if is_expected {
            Some(self.expected)
        } else {
            self.place(collector)
        }) else {
            return Ok(());
        };
        self.expected = column + 1;
        for &it in &self.uses[column] {
            match value.as_bytes()[0] {
                b'[' if it.0 == Field::Text => row.offer(it, column, joined(value)?.into()),
                // Exporters write `null` for a message with no text.
                b'n' if it.0 == Field::Text => row.offer((it.0, usize::MAX), column, "".into()),
                b'[' if Row::is_list(it.0) => {
                    for item in serde_json::from_str::<Vec<serde_json::Value>>(value)? {
                        let name = platforms::name_of_item(it.0, &item);
                        name.into_iter()
                            .for_each(|name| row.offer(it, column, name.into()));
                    }
                }
                b'[' | b'n' => {}
                _ => row.offer(it, column, scalar(value)?),
            }
        }
        Ok(())
    }
}

/// A number stays as it was written.
#[inline]
fn scalar(value: &str) -> serde_json::Result<Cow<'_, str>> {
    match value
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(text) if memchr::memchr(b'\\', text.as_bytes()).is_some() => {
            serde_json::from_str::<String>(&surrogates::mend(value)).map(Into::into)
        }
        text => Ok(text.unwrap_or(value).into()),
    }
}

/// Text with styled parts is a list of strings and of objects that have a `text`.
fn joined(list: &str) -> serde_json::Result<String> {
    let parts: Vec<serde_json::Value> = serde_json::from_str(&surrogates::mend(list))?;
    Ok(parts
        .iter()
        .map(|part| part.get("text").unwrap_or(part))
        .map(|part| part.as_str().map_or_else(|| part.to_string(), Into::into))
        .collect())
}
