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

/// After this long without a visit a nickname is free, and a room may make way for a new one.
const IDLE_MS: i64 = 30 * 24 * 3600 * 1000;

/// A page of history ends with the message that takes it past this.
const PAGE_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub struct Login {
    pub seat: String,
    pub token_hash: String,
}

#[derive(Clone)]
pub struct Post {
    pub room: String,
    pub nick: String,
    pub text: String,
    /// The same for every retry of the post.
    pub receipt: String,
    pub known_for: Duration,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct ChatMessage {
    seq: u64,
    nick: String,
    message: String,
    /// Unix milliseconds.
    time: i64,
}

#[derive(Clone, PartialEq)]
pub enum Event {
    Message(ChatMessage),
    Deletion { seq: u64, of: u64 },
}

impl Event {
    /// From the columns that both stores keep.
    fn new(seq: u64, time: i64, nick: String, message: String, deletes: u64) -> Self {
        if deletes == 0 {
            Self::Message(ChatMessage {
                seq,
                nick,
                message,
                time,
            })
        } else {
            Self::Deletion { seq, of: deletes }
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
        /// Takes a seat that is free, or is held under `own_token`.
        take_seat(login: Login, nick: String, own_token: String) -> bool;
        /// The login's nickname, if it is still good. A visit keeps it from going idle.
        visit(login: Login) -> Option<String>;
        holder(seat: String) -> Option<String>;
        /// Frees a seat; with a token's hash, only if it is held under that.
        free_seat(seat: String, token_hash: Option<String>) -> bool;
        joining_is_closed() -> bool;
        close_joining(closed: bool) -> ();
        rooms() -> Vec<String>;
        find_receipt(room: &str, receipt: &str) -> Option<u64>;
        /// Stores a post once, however often it is given. `None` if it would start a room too many.
        append(post: Post, max_rooms: u32, keep: u32) -> Option<u64>;
        delete(room: &str, seq: u64) -> bool;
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
        let Page { head, mut events } = self
            .events_before(room, before.unwrap_or(u64::MAX).min(i64::MAX as u64), limit)
            .await?;
        let mut bytes = 0;
        let heavy = events.iter().position(|event| {
            bytes += if let Event::Message(it) = event {
                it.message.len()
            } else {
                0
            };
            bytes > PAGE_BYTES
        });
        let limit = heavy.map_or(limit as usize, |place| place + 1);
        events.truncate(limit);
        let before = events
            .last()
            .map(Event::seq)
            .filter(|&seq| seq > 1 && events.len() == limit);
        let messages = events.into_iter().rev().filter_map(|event| match event {
            Event::Message(message) => Some(message),
            Event::Deletion { .. } => None,
        });
        Ok(History {
            messages: messages.collect(),
            last: head,
            before,
        })
    }
}
