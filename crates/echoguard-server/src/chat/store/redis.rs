//! The chat room's keys. Each command has one key, so it works on a Cluster while a slot moves.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use echoguard::Error;
use echoguard::redis::{Link, Script};
use redis::{Cmd, FromRedisValue, ToRedisArgs, cmd};

use super::{Event, IDLE_MS, Login, Page, Post, Seat};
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
        if link.address().is_proxy() {
            let cause =
                "the chat room waits on streams, which proxies do not pass on; add --no-chat";
            return Err(Error::Misconfigured(cause.into()));
        }
        let (link, listening) = tokio::try_join!(link.sibling(DEADLINE), link.sibling(DEADLINE))?;
        let store = Self {
            link,
            listening,
            prefix: prefix.into(),
        };
        match store.step::<()>("probe", store.key("probe"), 0).await {
            Ok(()) | Err(Error::Unavailable(_)) => Ok(store),
            Err(error) => Err(error),
        }
    }

    /// It ends in the version of the layout, as none of the guard's keys does.
    fn key(&self, name: &str) -> String {
        format!("{}chat:{name}:v1", self.prefix)
    }

    fn seat_key(&self, seat: &str) -> String {
        self.key(&format!("seat:{seat}"))
    }

    fn in_room(&self, room: &str, name: &str) -> String {
        self.key(&format!("{{{}}}:{name}", digest(&[room])))
    }

    async fn step<T: FromRedisValue>(
        &self,
        name: &str,
        key: String,
        arguments: impl ToRedisArgs,
    ) -> Result<T> {
        let fill = |command: &mut Cmd| _ = command.arg((1, &key, name, &arguments));
        self.link.eval(&STEPS, fill).await
    }

    /// For a step whose write a visitor is told of. It may be run more than once.
    async fn lasting_step<T: FromRedisValue>(
        &self,
        name: &str,
        key: String,
        arguments: impl ToRedisArgs,
    ) -> Result<T> {
        let fill = |command: &mut Cmd| _ = command.arg((1, &key, name, &arguments));
        self.link.eval_lasting(&STEPS, fill).await
    }

    fn name_key(&self, sender: &str) -> String {
        self.key(&format!("name:{}", digest(&[sender])))
    }

    pub async fn take_seat(&self, name: String, seat: Seat, own_token: String) -> Result<bool> {
        let Seat {
            nick,
            token_hash,
            sender,
            code,
            ..
        } = seat;
        let sender = sender.unwrap_or_default();
        let arguments = (
            token_hash,
            &nick,
            &sender,
            code.unwrap_or_default(),
            own_token,
            IDLE_MS,
        );
        let is_taken = self
            .lasting_step("take_seat", self.seat_key(&name), arguments)
            .await?;
        if is_taken {
            // Visits do not renew it, so it gets the time of a long membership.
            let set = (self.name_key(&sender), nick, "PX", 12 * IDLE_MS);
            let _ = self.link.query::<()>(cmd("SET").arg(set)).await;
        }
        Ok(is_taken)
    }

    pub async fn visit(&self, login: Login) -> Result<Option<Seat>> {
        let fields = self.step(
            "visit",
            self.seat_key(&login.seat),
            (login.token_hash, IDLE_MS),
        );
        Ok(seat_from(fields.await?))
    }

    pub async fn seat(&self, name: String) -> Result<Option<Seat>> {
        Ok(seat_from(
            self.link
                .query(cmd("HGETALL").arg(self.seat_key(&name)))
                .await?,
        ))
    }

    pub async fn nick_of(&self, sender: String) -> Result<Option<String>> {
        self.link
            .query(cmd("GET").arg(self.name_key(&sender)))
            .await
    }

    pub async fn vacate_seat(&self, name: String, token_hash: Option<String>) -> Result<bool> {
        self.step("vacate_seat", self.seat_key(&name), token_hash)
            .await
    }

    pub async fn remove_seat(&self, login: Login) -> Result<()> {
        self.step("remove_seat", self.seat_key(&login.seat), login.token_hash)
            .await
    }

    pub async fn flag(&self, name: &str) -> Result<Option<String>> {
        self.link.query(cmd("GET").arg(self.key(name))).await
    }

    pub async fn set_flag(&self, name: &str, value: Option<String>) -> Result<()> {
        let command = if value.is_some() { "SET" } else { "DEL" };
        self.link
            .query(cmd(command).arg(self.key(name)).arg(value))
            .await
    }

    pub async fn rooms(&self) -> Result<Vec<(String, i64)>> {
        self.link
            .query(cmd("ZRANGE").arg((self.key("rooms"), 0, -1, "WITHSCORES")))
            .await
    }

    pub async fn delete_room(&self, room: &str) -> Result<bool> {
        let was_there = self
            .link
            .query(cmd("DEL").arg(self.in_room(room, "log")))
            .await?;
        self.link
            .query::<()>(cmd("ZREM").arg(self.key("rooms")).arg(room))
            .await?;
        self.announce("room", room).await;
        Ok(was_there)
    }

    pub async fn find_receipt(&self, room: &str, receipt: &str) -> Result<Option<u64>> {
        let noted: Option<u64> = self
            .link
            .query(cmd("GET").arg(self.in_room(room, receipt)))
            .await?;
        if noted.is_some() {
            return Ok(noted);
        }
        self.step("find_recent", self.in_room(room, "log"), receipt)
            .await
    }

    pub async fn append(&self, post: Post, max_rooms: u32, keep: u32) -> Result<Option<u64>> {
        let Post {
            room,
            visitor,
            text,
            receipt,
            known_for,
        } = post;
        let has_place: bool = self
            .lasting_step("place_room", self.key("rooms"), (&room, max_rooms))
            .await?;
        if !has_place {
            return Ok(None);
        }
        let event = (visitor.nick, text, &receipt, visitor.sender, keep);
        let seq = self
            .lasting_step("append", self.in_room(&room, "log"), event)
            .await?;
        // The post is stored. Until its receipt is, a retry finds it among the latest events.
        let mut note = cmd("SET");
        note.arg((
            self.in_room(&room, &receipt),
            seq,
            "PX",
            known_for.as_millis() as u64,
        ));
        let _ = tokio::join!(self.link.query::<()>(&note), self.announce("room", &room));
        Ok(Some(seq))
    }

    pub async fn delete(&self, room: &str, seqs: Vec<u64>) -> Result<usize> {
        let deleted = self.step("delete", self.in_room(room, "log"), seqs).await?;
        self.announce("room", room).await;
        Ok(deleted)
    }

    pub async fn events_after(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page(room, ("XRANGE", seq + 1, "+", limit)).await
    }

    pub async fn events_before(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page(room, ("XREVRANGE", seq.saturating_sub(1), "-", limit))
            .await
    }

    async fn page(&self, room: &str, range: (&str, u64, &str, u32)) -> Result<Page> {
        let (head, rows): (u64, Vec<_>) =
            self.step("page", self.in_room(room, "log"), range).await?;
        Ok(Page {
            head,
            events: rows.into_iter().map(Event::new).collect(),
        })
    }

    /// Tells the other nodes of a `room` or a `sender`. If news of a room is lost, their next poll
    /// finds the event.
    pub async fn announce(&self, kind: &str, name: &str) {
        let entry = (self.key("news"), "MAXLEN", "~", NEWS_KEPT, "*", kind, name);
        let _ = self.link.query::<()>(cmd("XADD").arg(entry)).await;
    }

    /// What was announced since `position`, or `None` when that is not known.
    pub async fn wait_for_news(
        &self,
        position: &mut Option<String>,
    ) -> Result<Option<Vec<(String, String)>>> {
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
            .query(cmd("XREAD").arg(("BLOCK", 1000, "STREAMS", &key, &last)))
            .await?;
        let news: Vec<News> = streams
            .into_iter()
            .flat_map(|(_, entries)| entries)
            .collect();
        *position = Some(news.last().map_or(last, |(id, _)| id.clone()));
        Ok((news.len() < NEWS_KEPT).then(|| news.into_iter().map(|(_, field)| field).collect()))
    }
}

fn seat_from(mut fields: HashMap<String, String>) -> Option<Seat> {
    Some(Seat {
        nick: fields.remove("nick")?,
        token_hash: fields.remove("token")?,
        sender: fields.remove("sender"),
        code: fields.remove("code"),
        is_vacant: fields.contains_key("vacant"),
    })
}
