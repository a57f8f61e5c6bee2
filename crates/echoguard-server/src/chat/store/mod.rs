//! Nicknames, logins and history, in SQLite or in Redis.
//!
//! A room is a log of events numbered from 1. Deleting a message adds an event, so that viewers
//! who were away learn of it.

mod database;
mod redis;
mod sqlite;

use std::path::Path;
use std::time::Duration;

use echoguard::redis::Link;
use serde::Serialize;

use super::visitors::Visitor;

/// After this long without a visit a nickname is free, and a room may make way for a new one.
pub const IDLE_MS: i64 = 30 * 24 * 3600 * 1000;

/// A page of history ends with the message that takes it past this.
const PAGE_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub struct Login {
    pub seat: String,
    pub token_hash: String,
}

/// `sender` and `code` are `None` in a seat of format 1.
#[derive(Clone)]
pub struct Seat {
    pub nick: String,
    pub token_hash: String,
    pub sender: Option<String>,
    /// The digest of the join code that was given.
    pub code: Option<String>,
    /// Its holder has left, and anyone may take it.
    pub is_vacant: bool,
}

#[derive(Clone)]
pub struct Post {
    pub room: String,
    pub visitor: Visitor,
    pub text: String,
    /// The same for every retry of the post.
    pub receipt: String,
    pub known_for: Duration,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct ChatMessage {
    pub seq: u64,
    pub nick: String,
    pub message: String,
    /// Unix milliseconds.
    pub time: i64,
    #[serde(skip)]
    pub receipt: String,
    #[serde(skip)]
    sender: Option<String>,
}

impl ChatMessage {
    pub fn visitor(&self) -> Visitor {
        Visitor::new(self.nick.clone(), self.sender.clone())
    }

    /// About what it takes as JSON, in which a control character is six bytes.
    fn encoded_bytes(&self) -> usize {
        let controls = self.message.bytes().filter(|&byte| byte < b' ').count();
        64 + self.nick.len() + self.message.len() + 5 * controls
    }
}

#[derive(Clone, PartialEq)]
pub enum Event {
    Message(ChatMessage),
    Deletion { seq: u64, of: u64 },
}

/// An event as both stores keep it, in the order that `Event::new` names.
type Columns = (i64, i64, String, String, i64, String, Option<String>);

impl Event {
    fn new((seq, time, nick, message, deletes, receipt, sender): Columns) -> Self {
        let seq = seq as u64;
        if deletes != 0 {
            return Self::Deletion {
                seq,
                of: deletes as u64,
            };
        }
        Self::Message(ChatMessage {
            seq,
            nick,
            message,
            time,
            receipt,
            sender,
        })
    }

    pub fn message(&self) -> Option<&ChatMessage> {
        match self {
            Self::Message(message) => Some(message),
            Self::Deletion { .. } => None,
        }
    }

    pub fn seq(&self) -> u64 {
        match self {
            Self::Message(ChatMessage { seq, .. }) | Self::Deletion { seq, .. } => *seq,
        }
    }
}

pub struct Page {
    /// The room's last event, at the moment that these were read.
    pub head: u64,
    pub events: Vec<Event>,
}

impl Page {
    /// Ends the page with the message that takes it past a size. Returns whether any was dropped.
    pub fn keep_within(&mut self, most_bytes: usize) -> bool {
        let mut bytes = 0;
        let last = self.events.iter().position(|event| {
            bytes += event.message().map_or(0, ChatMessage::encoded_bytes);
            bytes > most_bytes
        });
        let before = self.events.len();
        self.events.truncate(last.map_or(before, |last| last + 1));
        self.events.len() < before
    }
}

#[derive(Serialize)]
pub struct History {
    /// Oldest first.
    pub messages: Vec<ChatMessage>,
    /// Where a live connection should take over.
    last: u64,
    /// What to ask for next, if there may be older messages.
    before: Option<u64>,
}

pub enum Store {
    Sqlite(sqlite::SqliteStore),
    Redis(redis::RedisStore),
}

macro_rules! on_either {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $($(#[$doc])* pub async fn $name(&self, $($argument: $type),*) -> anyhow::Result<$result> {
            match self {
                Self::Sqlite(store) => store.$name($($argument),*).await,
                Self::Redis(store) => Ok(Box::pin(store.$name($($argument),*)).await?),
            }
        })*
    };
}

impl Store {
    pub fn in_folder(folder: &Path) -> anyhow::Result<Self> {
        sqlite::SqliteStore::open(&folder.join("chat.sqlite")).map(Self::Sqlite)
    }

    pub async fn on_redis(link: &Link, prefix: &str) -> anyhow::Result<Self> {
        Ok(Self::Redis(redis::RedisStore::open(link, prefix).await?))
    }

    on_either! {
        /// Takes a seat that is free, vacant, or held under its own or under `own_token`.
        take_seat(name: String, seat: Seat, own_token: String) -> bool;
        /// The seat that the login holds, if it still does. A visit keeps it from going idle.
        visit(login: Login) -> Option<Seat>;
        seat(name: String) -> Option<Seat>;
        /// The latest nickname of a sender.
        nick_of(sender: String) -> Option<String>;
        /// With a token's hash, only if the seat is held under that. Returns whether it was held.
        vacate_seat(name: String, token_hash: Option<String>) -> bool;
        remove_seat(login: Login) -> ();
        flag(name: &'static str) -> Option<String>;
        set_flag(name: &'static str, value: Option<String>) -> ();
        /// Each with the time of its last post.
        rooms() -> Vec<(String, i64)>;
        delete_room(room: &str) -> bool;
        find_receipt(room: &str, receipt: &str) -> Option<u64>;
        /// Stores a post once, however often it is given. `None` if it would open a room too many.
        append(post: Post, max_rooms: u32, keep: u32) -> Option<u64>;
        /// Returns how many of these messages were there.
        delete(room: &str, seqs: Vec<u64>) -> usize;
        /// Oldest first.
        events_after(room: &str, seq: u64, limit: u32) -> Page;
        /// Newest first.
        events_before(room: &str, seq: u64, limit: u32) -> Page;
    }

    pub async fn head(&self, room: &str) -> anyhow::Result<u64> {
        Ok(self.events_before(room, 0, 1).await?.head)
    }

    pub async fn history(
        &self,
        room: &str,
        before: Option<u64>,
        limit: u32,
    ) -> anyhow::Result<History> {
        let mut page = self
            .events_before(room, before.unwrap_or(u64::MAX), limit)
            .await?;
        let is_full = page.events.len() == limit as usize;
        let may_have_more = page.keep_within(PAGE_BYTES) || is_full;
        let oldest = page.events.last().map(Event::seq);
        Ok(History {
            messages: page
                .events
                .iter()
                .rev()
                .filter_map(Event::message)
                .cloned()
                .collect(),
            last: page.head,
            before: oldest.filter(|&seq| seq > 1 && may_have_more),
        })
    }
}
