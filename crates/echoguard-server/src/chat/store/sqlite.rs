use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params};

use super::database::Database;
use super::{Event, IDLE_MS, Login, Page, Post, Seat};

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

/// Adds a post or, with `None`, the deletion of one.
fn add_event(
    db: &Connection,
    room: &str,
    post: Option<&Post>,
    deletes: i64,
) -> rusqlite::Result<i64> {
    let seq = head(db, room)? + 1;
    let time = now();
    let sql =
        "INSERT INTO rooms VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET head = ?2, posted = ?3";
    run(db, sql, (room, seq, time))?;
    let [nick, text, receipt, sender] = post.map_or([""; 4], |post| {
        [
            &post.visitor.nick,
            &post.text,
            &post.receipt,
            &post.visitor.sender,
        ]
        .map(String::as_str)
    });
    let sql = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    run(
        db,
        sql,
        (room, seq, time, nick, text, receipt, deletes, sender),
    )?;
    Ok(seq)
}

/// A seat that has not gone idle, and when it was last visited.
fn seat(db: &Connection, name: &str) -> rusqlite::Result<Option<(Seat, i64)>> {
    let sql = "SELECT nick, token_hash, sender, code, is_vacant, seen FROM seats
               WHERE seat = ? AND seen >= ?";
    let read = |row: &rusqlite::Row<'_>| {
        let (nick, token_hash, sender, code, is_vacant, seen) = row.try_into()?;
        Ok((
            Seat {
                nick,
                token_hash,
                sender,
                code,
                is_vacant,
            },
            seen,
        ))
    };
    db.prepare_cached(sql)?
        .query_row((name, now() - IDLE_MS), read)
        .optional()
}

impl SqliteStore {
    pub fn open(path: &Path) -> Result<Self> {
        Database::open(path)
            .map(Self)
            .with_context(|| format!("cannot open the chat room's database {}", path.display()))
    }

    pub async fn take_seat(&self, name: String, seat: Seat, own_token: String) -> Result<bool> {
        let take = move |db: &Connection| {
            run(db, "DELETE FROM seats WHERE seen < ?", [now() - IDLE_MS])?;
            let sql = "DELETE FROM seats WHERE seat = ? AND (is_vacant OR token_hash IN (?, ?))";
            run(db, sql, (&name, own_token, &seat.token_hash))?;
            let row = (
                name,
                seat.nick,
                seat.token_hash,
                now(),
                seat.sender,
                seat.code,
            );
            run(
                db,
                "INSERT OR IGNORE INTO seats VALUES (?, ?, ?, ?, ?, ?, 0)",
                row,
            )
        };
        self.0.write(take).await
    }

    pub async fn visit(&self, login: Login) -> Result<Option<Seat>> {
        let name = login.seat.clone();
        let found = self.0.read(move |db| seat(db, &name)).await?;
        let is_held =
            |(seat, _): &(Seat, i64)| seat.token_hash == login.token_hash && !seat.is_vacant;
        let Some((seat, seen)) = found.filter(is_held) else {
            return Ok(None);
        };
        if seen < now() - VISIT_MS {
            let sql = "UPDATE seats SET seen = ? WHERE seat = ?";
            // On a full disk members can still read.
            let _ = self.0.write(|db| run(db, sql, (now(), login.seat))).await;
        }
        Ok(Some(seat))
    }

    pub async fn seat(&self, name: String) -> Result<Option<Seat>> {
        let found = self.0.read(move |db| seat(db, &name)).await?;
        Ok(found.map(|(seat, _)| seat))
    }

    pub async fn nick_of(&self, sender: String) -> Result<Option<String>> {
        let sql = "SELECT nick FROM seats WHERE sender = ? ORDER BY seen DESC";
        self.0.read(|db| value(db, sql, [sender])).await
    }

    pub async fn vacate_seat(&self, name: String, token_hash: Option<String>) -> Result<bool> {
        let sql = "UPDATE seats SET is_vacant = 1
                   WHERE seat = ? AND token_hash = ifnull(?, token_hash) AND NOT is_vacant";
        self.0.write(|db| run(db, sql, (name, token_hash))).await
    }

    pub async fn remove_seat(&self, login: Login) -> Result<()> {
        let sql = "DELETE FROM seats WHERE seat = ? AND token_hash = ?";
        self.0
            .write(|db| run(db, sql, (login.seat, login.token_hash)).map(drop))
            .await
    }

    pub async fn flag(&self, name: &'static str) -> Result<Option<String>> {
        self.0
            .read(move |db| value(db, "SELECT value FROM flags WHERE name = ?", [name]))
            .await
    }

    pub async fn set_flag(&self, name: &'static str, value: Option<String>) -> Result<()> {
        let set = move |db: &Connection| match value {
            Some(value) => run(
                db,
                "INSERT OR REPLACE INTO flags VALUES (?, ?)",
                (name, value),
            ),
            None => run(db, "DELETE FROM flags WHERE name = ?", [name]),
        };
        self.0.write(set).await.map(drop)
    }

    pub async fn rooms(&self) -> Result<Vec<(String, i64)>> {
        let list = |db: &Connection| {
            let mut query = db.prepare_cached("SELECT room, posted FROM rooms")?;
            query.query_map((), |row| row.try_into())?.collect()
        };
        self.0.read(list).await
    }

    pub async fn delete_room(&self, room: &str) -> Result<bool> {
        let room = room.to_owned();
        let was_there = self
            .0
            .write(|db| run(db, "DELETE FROM rooms WHERE room = ?", [room]))
            .await?;
        self.0.scrub().await?;
        Ok(was_there)
    }

    pub async fn find_receipt(&self, _room: &str, receipt: &str) -> Result<Option<u64>> {
        let receipt = receipt.to_owned();
        self.0.read(move |db| find_receipt(db, &receipt)).await
    }

    pub async fn append(&self, post: Post, max_rooms: u32, keep: u32) -> Result<Option<u64>> {
        let append = move |db: &Connection| {
            if let Some(earlier) = find_receipt(db, &post.receipt)? {
                return Ok(Some(earlier));
            }
            let is_new = head(db, &post.room)? == 0;
            if is_new && value(db, "SELECT count(*) FROM rooms", ())? >= Some(max_rooms) {
                return Ok(None);
            }
            let seq = add_event(db, &post.room, Some(&post), 0)?;
            let dropped = (&post.room, seq - i64::from(keep));
            run(
                db,
                "DELETE FROM events WHERE room = ? AND seq <= ?",
                dropped,
            )?;
            run(db, "DELETE FROM receipts WHERE until <= ?", [now()])?;
            let receipt = (
                &post.receipt,
                seq,
                now() + post.known_for.as_millis() as i64,
            );
            run(
                db,
                "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?)",
                receipt,
            )?;
            Ok(Some(seq as u64))
        };
        self.0.write(append).await
    }

    pub async fn delete(&self, room: &str, seqs: Vec<u64>) -> Result<usize> {
        let room = room.to_owned();
        let delete = move |db: &Connection| {
            let sql = "DELETE FROM events WHERE room = ? AND seq = ? AND deletes = 0";
            let mut deleted = 0;
            for seq in seqs.into_iter().map(u64::cast_signed) {
                if run(db, sql, (&room, seq))? {
                    add_event(db, &room, None, seq)?;
                    deleted += 1;
                }
            }
            Ok(deleted)
        };
        let deleted = self.0.write(delete).await?;
        self.0.scrub().await?;
        Ok(deleted)
    }

    pub async fn events_after(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page("seq > ? ORDER BY seq", room, seq, limit).await
    }

    pub async fn events_before(&self, room: &str, seq: u64, limit: u32) -> Result<Page> {
        self.page("seq < ? ORDER BY seq DESC", room, seq, limit)
            .await
    }

    async fn page(&self, range: &str, room: &str, seq: u64, limit: u32) -> Result<Page> {
        let room = room.to_owned();
        let seq = seq.try_into().unwrap_or(i64::MAX);
        let columns = "seq, time, nick, message, deletes, receipt, sender";
        let sql = format!("SELECT {columns} FROM events WHERE room = ? AND {range} LIMIT ?");
        let read = move |db: &Connection| {
            let mut query = db.prepare_cached(&sql)?;
            let events =
                query.query_map((&room, seq, limit), |row| Ok(Event::new(row.try_into()?)))?;
            Ok(Page {
                events: events.collect::<Result<_, _>>()?,
                head: head(db, &room)? as u64,
            })
        };
        self.0.read(read).await
    }
}
