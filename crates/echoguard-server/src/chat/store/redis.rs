//! The chat room's keys. No script spans two slots, so they work on a Cluster as they are.

use std::sync::LazyLock;
use std::time::Duration;

use echoguard::Error;
use echoguard::redis::{Link, Script};
use redis::{FromRedisValue, ToRedisArgs, cmd};

use super::{Event, IDLE_MS, Login, Page, Post};
use crate::chat::names::digest;

static STEPS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("chat.lua")));

/// Longer than a verdict's, since a post has no fallback.
const DEADLINE: Duration = Duration::from_secs(2);
const NEWS_KEPT: usize = 1000;

type Result<T> = std::result::Result<T, Error>;
/// A stream entry's id, and its one field with its value.
type News = (String, (String, String));

pub struct RedisStore {
    link: Link,
    /// A blocking read holds up its connection.
    listening: Link,
    prefix: String,
}

impl RedisStore {
    pub async fn open(link: &Link, prefix: &str) -> Result<Self> {
        let (link, listening) = tokio::try_join!(link.sibling(DEADLINE), link.sibling(DEADLINE))?;
        let store = Self {
            link,
            listening,
            prefix: prefix.into(),
        };
        match store.step::<()>("probe", &[store.key("probe")], 0).await {
            Ok(()) | Err(Error::Unavailable(_)) => Ok(store),
            Err(error) => Err(error),
        }
    }

    /// It ends in the format's version, as none of the guard's keys does.
    fn key(&self, name: &str) -> String {
        format!("{}chat:{name}:v1", self.prefix)
    }

    fn seat(&self, seat: &str) -> String {
        self.key(&format!("seat:{seat}"))
    }

    fn in_room(&self, room: &str, name: &str) -> String {
        self.key(&format!("{{{}}}:{name}", digest(&[room])))
    }

    async fn step<T: FromRedisValue>(
        &self,
        name: &str,
        keys: &[String],
        arguments: impl ToRedisArgs,
    ) -> Result<T> {
        self.link
            .eval(&STEPS, |command| {
                _ = command.arg(keys.len()).arg(keys).arg(name).arg(&arguments)
            })
            .await
    }

    pub async fn take_seat(&self, login: Login, nick: String, own_token: String) -> Result<bool> {
        self.step(
            "take_seat",
            &[self.seat(&login.seat)],
            (login.token_hash, nick, own_token, IDLE_MS),
        )
        .await
    }

    pub async fn visit(&self, login: Login) -> Result<Option<String>> {
        self.step(
            "visit",
            &[self.seat(&login.seat)],
            (login.token_hash, IDLE_MS),
        )
        .await
    }

    pub async fn holder(&self, seat: String) -> Result<Option<String>> {
        self.link
            .query(cmd("HGET").arg(self.seat(&seat)).arg("nick"))
            .await
    }

    pub async fn free_seat(&self, seat: String, token_hash: Option<String>) -> Result<bool> {
        self.step("free_seat", &[self.seat(&seat)], token_hash)
            .await
    }

    pub async fn joining_is_closed(&self) -> Result<bool> {
        self.link.query(cmd("EXISTS").arg(self.key("closed"))).await
    }

    pub async fn close_joining(&self, closed: bool) -> Result<()> {
        self.link
            .query(
                cmd(if closed { "SET" } else { "DEL" })
                    .arg(self.key("closed"))
                    .arg(closed.then_some(1)),
            )
            .await
    }

    pub async fn rooms(&self) -> Result<Vec<String>> {
        self.link
            .query(cmd("ZRANGE").arg(self.key("rooms")).arg(0).arg(-1))
            .await
    }

    pub async fn find_receipt(&self, room: &str, receipt: &str) -> Result<Option<u64>> {
        self.link
            .query(cmd("GET").arg(self.in_room(room, receipt)))
            .await
    }

    pub async fn append(&self, post: Post, max_rooms: u32, keep: u32) -> Result<Option<u64>> {
        let (has_place, idlest): (bool, Option<String>) = self
            .step(
                "place_room",
                &[self.key("rooms")],
                (&post.room, max_rooms, IDLE_MS),
            )
            .await?;
        if !has_place {
            return Ok(None);
        }
        if let Some(room) = idlest {
            self.link
                .query::<()>(cmd("DEL").arg(self.in_room(&room, "log")))
                .await?;
        }
        let keys = [
            self.in_room(&post.room, "log"),
            self.in_room(&post.room, &post.receipt),
        ];
        let seq = self
            .step(
                "append",
                &keys,
                (
                    post.nick,
                    post.text,
                    keep,
                    post.known_for.as_millis() as u64,
                ),
            )
            .await?;
        self.announce(&post.room).await;
        Ok(Some(seq))
    }

    pub async fn delete(&self, room: &str, seq: u64) -> Result<bool> {
        let found = self
            .step("delete", &[self.in_room(room, "log")], seq)
            .await?;
        self.announce(room).await;
        Ok(found)
    }

    pub async fn events_after(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page(room, ("XRANGE", seq + 1, "+", limit)).await
    }

    pub async fn events_before(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page(room, ("XREVRANGE", seq.saturating_sub(1), "-", limit))
            .await
    }

    async fn page(&self, room: &str, range: (&str, u64, &str, u32)) -> Result<Page> {
        let (head, rows): (u64, Vec<_>) = self
            .step("page", &[self.in_room(room, "log")], range)
            .await?;
        let event =
            |(seq, time, nick, message, deletes)| Event::new(seq, time, nick, message, deletes);
        Ok(Page {
            head,
            events: rows.into_iter().map(event).collect(),
        })
    }

    /// Tells the other nodes to read a room. If this is lost, their next poll finds the event.
    async fn announce(&self, room: &str) {
        let _ = self
            .link
            .query::<()>(
                cmd("XADD")
                    .arg(self.key("news"))
                    .arg(("MAXLEN", "~", NEWS_KEPT, "*", "room", room)),
            )
            .await;
    }

    /// The rooms announced since `position`, or `None` when that is not known and any may have news.
    pub async fn wait_for_news(
        &self,
        position: &mut Option<String>,
    ) -> Result<Option<Vec<String>>> {
        let key = self.key("news");
        let Some(last) = position.take() else {
            let newest: Vec<News> = self
                .listening
                .query(cmd("XREVRANGE").arg((&key, "+", "-", "COUNT", 1)))
                .await?;
            *position = Some(newest.into_iter().next().map_or("0".into(), |(id, _)| id));
            return Ok(None);
        };
        let streams: Vec<(String, Vec<News>)> = self
            .listening
            .query(cmd("XREAD").arg(("BLOCK", 500, "STREAMS", &key, &last)))
            .await?;
        let news: Vec<News> = streams
            .into_iter()
            .flat_map(|(_, entries)| entries)
            .collect();
        *position = Some(news.last().map_or(last, |(id, _)| id.clone()));
        Ok((news.len() < NEWS_KEPT).then(|| news.into_iter().map(|(_, (_, room))| room).collect()))
    }
}
