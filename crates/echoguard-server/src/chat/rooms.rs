//! Opening a room: how many one visitor may, and which makes way when the site is full.

use axum::http::StatusCode;
use echoguard::Message;

use super::store::{Event, IDLE_MS, Post};
use super::{Chat, Failure};
use crate::http::Problem;

/// The most rooms that a visitor opens in an hour.
pub const OPENINGS_AN_HOUR: u32 = 5;
/// A room is junk if one visitor has posted fewer messages than this in it, and nobody else any.
const JUNK_MESSAGES: u32 = 20;
/// Until a room has been quiet this long, others may still come.
const JUNK_AFTER_MS: i64 = 10 * 60_000;

impl Chat {
    /// Stores a post, and opens its room if need be. Returns its number.
    pub(super) async fn append(&self, post: &Post) -> Result<u64, Failure> {
        let settings = &self.settings;
        let append = |max_rooms| self.store.append(post.clone(), max_rooms, settings.history);
        let is_always_open = !settings.rooms.is_empty() || post.room == settings.home();
        if let Some(seq) = append(if is_always_open { u32::MAX } else { 0 }).await? {
            return Ok(seq);
        }
        let refusal = |code, detail| {
            Problem::new(StatusCode::FORBIDDEN, detail)
                .code(code)
                .into()
        };
        let opening = Message::new(&post.visitor.sender, "");
        if !self.openings.check(&opening).await?.is_allowed() {
            return Err(refusal(
                "opening_rooms",
                "a visitor may open five rooms an hour",
            ));
        }
        if let Some(seq) = append(settings.max_rooms).await? {
            return Ok(seq);
        }
        if let Some(room) = self.room_to_make_way().await? {
            self.delete_room(&room).await?;
        }
        let seq = append(settings.max_rooms).await?;
        seq.ok_or_else(|| refusal("too_many_rooms", "this site has reached its limit of rooms"))
    }

    /// The longest idle of the rooms that are junk or have been idle for 30 days.
    async fn room_to_make_way(&self) -> anyhow::Result<Option<String>> {
        let now = jiff::Timestamp::now().as_millisecond();
        let mut rooms = self.store.rooms().await?;
        rooms
            .retain(|(room, posted)| now - posted >= JUNK_AFTER_MS && room != self.settings.home());
        rooms.sort_by_key(|(_, posted)| *posted);
        for (room, posted) in rooms {
            if now - posted >= IDLE_MS || self.is_junk(&room).await? {
                return Ok(Some(room));
            }
        }
        Ok(None)
    }

    async fn is_junk(&self, room: &str) -> anyhow::Result<bool> {
        let page = self
            .store
            .events_before(room, u64::MAX, JUNK_MESSAGES)
            .await?;
        let posts = page.events.iter().filter_map(Event::message);
        let mut senders: Vec<_> = posts.map(|post| post.visitor().sender).collect();
        senders.dedup();
        Ok(page.head < JUNK_MESSAGES.into() && senders.len() <= 1)
    }

    pub(super) async fn delete_room(&self, room: &str) -> anyhow::Result<bool> {
        let was_there = self.store.delete_room(room).await?;
        self.feeds.wake(room);
        Ok(was_there)
    }
}
