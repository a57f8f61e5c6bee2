use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params};

use super::database::Database;
use super::{Event, IDLE_MS, Login, Page, Post};

/// A visit is written down only when the last note of one is this old.
const VISIT_MS: i64 = 3600 * 1000;

pub struct SqliteStore(Database);

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn run(db: &Connection, sql: &str, params: impl Params) -> rusqlite::Result<bool> {
    Ok(db.prepare_cached(sql)?.execute(params)? > 0)
}

fn value<T: FromSql>(
    db: &Connection,
    sql: &str,
    params: impl Params,
) -> rusqlite::Result<Option<T>> {
    db.prepare_cached(sql)?
        .query_row(params, |row| row.get(0))
        .optional()
}

fn head(db: &Connection, room: &str) -> rusqlite::Result<i64> {
    Ok(value(db, "SELECT head FROM rooms WHERE room = ?", [room])?.unwrap_or(0))
}

fn find_receipt(db: &Connection, receipt: &str) -> rusqlite::Result<Option<u64>> {
    let seq = value(
        db,
        "SELECT seq FROM receipts WHERE receipt = ? AND until > ?",
        (receipt, now()),
    )?;
    Ok(seq.map(i64::cast_unsigned))
}

fn add_event(
    db: &Connection,
    room: &str,
    [nick, message, receipt]: [&str; 3],
    deletes: i64,
) -> rusqlite::Result<i64> {
    let (seq, time) = (head(db, room)? + 1, now());
    run(
        db,
        "INSERT INTO rooms VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET head = ?2, posted = ?3",
        (room, seq, time),
    )?;
    run(
        db,
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
        (room, seq, time, nick, message, receipt, deletes),
    )?;
    Ok(seq)
}

fn has_place_for(db: &Connection, room: &str, max_rooms: u32) -> rusqlite::Result<bool> {
    let drop_idlest = "DELETE FROM rooms WHERE room = (SELECT room FROM rooms WHERE posted < ? ORDER BY posted LIMIT 1)";
    Ok(head(db, room)? > 0
        || value(db, "SELECT count(*) FROM rooms", ())? < Some(max_rooms)
        || run(db, drop_idlest, [now() - IDLE_MS])?)
}

impl SqliteStore {
    pub fn open(path: &Path) -> Result<Self> {
        Database::open(path)
            .map(Self)
            .with_context(|| format!("cannot open the chat room's database {}", path.display()))
    }

    pub async fn take_seat(&self, login: Login, nick: String, own_token: String) -> Result<bool> {
        self.0
            .write(move |db| {
                run(db, "DELETE FROM seats WHERE seen < ?", [now() - IDLE_MS])?;
                run(
                    db,
                    "DELETE FROM seats WHERE seat = ? AND token_hash = ?",
                    (&login.seat, own_token),
                )?;
                run(
                    db,
                    "INSERT OR IGNORE INTO seats VALUES (?, ?, ?, ?)",
                    (login.seat, nick, login.token_hash, now()),
                )
            })
            .await
    }

    pub async fn visit(&self, login: Login) -> Result<Option<String>> {
        let seat = login.seat.clone();
        let found: Option<(String, i64)> = self
            .0
            .read(move |db| {
                let mut query = db.prepare_cached(
                    "SELECT nick, seen FROM seats WHERE seat = ? AND token_hash = ? AND seen >= ?",
                )?;
                query
                    .query_row((login.seat, login.token_hash, now() - IDLE_MS), |row| {
                        row.try_into()
                    })
                    .optional()
            })
            .await?;
        if found
            .as_ref()
            .is_some_and(|(_, seen)| *seen < now() - VISIT_MS)
        {
            // On a full disk members can still read.
            let _ = self
                .0
                .write(|db| {
                    run(
                        db,
                        "UPDATE seats SET seen = ? WHERE seat = ?",
                        (now(), seat),
                    )
                })
                .await;
        }
        Ok(found.map(|(nick, _)| nick))
    }

    pub async fn holder(&self, seat: String) -> Result<Option<String>> {
        self.0
            .read(|db| value(db, "SELECT nick FROM seats WHERE seat = ?", [seat]))
            .await
    }

    pub async fn free_seat(&self, seat: String, token_hash: Option<String>) -> Result<bool> {
        self.0
            .write(|db| {
                run(
                    db,
                    "DELETE FROM seats WHERE seat = ? AND token_hash = ifnull(?, token_hash)",
                    (seat, token_hash),
                )
            })
            .await
    }

    pub async fn joining_is_closed(&self) -> Result<bool> {
        Ok(self
            .0
            .read(|db| value::<bool>(db, "SELECT 1 FROM flags WHERE name = 'closed'", ()))
            .await?
            .is_some())
    }

    pub async fn close_joining(&self, closed: bool) -> Result<()> {
        let change = if closed {
            "INSERT OR IGNORE INTO flags VALUES ('closed')"
        } else {
            "DELETE FROM flags WHERE name = 'closed'"
        };
        self.0.write(|db| run(db, change, ()).map(drop)).await
    }

    pub async fn rooms(&self) -> Result<Vec<String>> {
        self.0
            .read(|db| {
                db.prepare_cached("SELECT room FROM rooms")?
                    .query_map((), |row| row.get(0))?
                    .collect()
            })
            .await
    }

    pub async fn find_receipt(&self, _room: &str, receipt: &str) -> Result<Option<u64>> {
        let receipt = receipt.to_owned();
        self.0.read(move |db| find_receipt(db, &receipt)).await
    }

    pub async fn append(&self, post: Post, max_rooms: u32, keep: u32) -> Result<Option<u64>> {
        self.0
            .write(move |db| {
                let earlier = find_receipt(db, &post.receipt)?;
                if earlier.is_some() || !has_place_for(db, &post.room, max_rooms)? {
                    return Ok(earlier);
                }
                let seq = add_event(db, &post.room, [&post.nick, &post.text, &post.receipt], 0)?;
                run(
                    db,
                    "DELETE FROM events WHERE room = ? AND seq <= ?",
                    (&post.room, seq - i64::from(keep)),
                )?;
                run(db, "DELETE FROM receipts WHERE until <= ?", [now()])?;
                run(
                    db,
                    "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?)",
                    (
                        &post.receipt,
                        seq,
                        now() + post.known_for.as_millis() as i64,
                    ),
                )?;
                Ok(Some(seq as u64))
            })
            .await
    }

    pub async fn delete(&self, room: &str, seq: u64) -> Result<bool> {
        let (room, seq) = (room.to_owned(), seq.cast_signed());
        self.0
            .write(move |db| {
                let found = run(
                    db,
                    "DELETE FROM events WHERE room = ? AND seq = ? AND deletes = 0",
                    (&room, seq),
                )?;
                Ok(found && add_event(db, &room, [""; 3], seq)? > 0)
            })
            .await
    }

    pub async fn events_after(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page("SELECT seq, time, nick, message, deletes FROM events WHERE room = ? AND seq > ? ORDER BY seq LIMIT ?", room, seq, limit).await
    }

    pub async fn events_before(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page("SELECT seq, time, nick, message, deletes FROM events WHERE room = ? AND seq < ? ORDER BY seq DESC LIMIT ?", room, seq, limit).await
    }

    async fn page(&self, sql: &'static str, room: &str, seq: u64, limit: u32) -> Result<Page> {
        let room = room.to_owned();
        self.0
            .read(move |db| {
                let mut query = db.prepare_cached(sql)?;
                let events = query.query_map((&room, seq.cast_signed(), limit), |row| {
                    let (seq, time, nick, message, deletes): (i64, _, _, _, i64) =
                        row.try_into()?;
                    Ok(Event::new(seq as u64, time, nick, message, deletes as u64))
                })?;
                Ok(Page {
                    events: events.collect::<Result<_, _>>()?,
                    head: head(db, &room)? as u64,
                })
            })
            .await
    }

    /// The posts of the last while, oldest first, each with its age.
    pub async fn posts_within(&self, age: Duration) -> Result<Vec<(Post, Duration)>> {
        let since = now() - age.as_millis() as i64;
        self.0.read(move |db| {
            let sql = "SELECT room, nick, message, receipt, time FROM rooms JOIN events USING (room) \
                       WHERE posted > ?1 AND time > ?1 AND deletes = 0 ORDER BY room, seq";
            db.prepare(sql)?.query_map([since], |row| {
                let (room, nick, text, receipt, time): (_, _, _, _, i64) = row.try_into()?;
                let age = Duration::from_millis((now() - time).try_into().unwrap_or(0));
                Ok((Post { room, nick, text, receipt, known_for: Duration::ZERO }, age))
            })?.collect()
        }).await
    }
}
