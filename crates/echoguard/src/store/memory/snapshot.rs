//! The store as bytes: a magic line, then frames for the version, a header and each shard.
//! A frame is its length, its CRC-32 and a `postcard` value.

use std::io::{self, Read, Write};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::digest::{SHARDS, SavedSecret, Secret};
use super::ids::Id;
use super::log::Log;
use super::records::{Record, Records};
use super::standing::Standing;
use super::table::{LONGEST_WINDOW, Window};
use super::visits::Visits;
use super::{MemoryStore, Settings, snapshot_v1};
use crate::{Cause, Error, Message};

const MAGIC: &[u8; 18] = b"echoguard windows\n";
const VERSION: u16 = 2;
/// Far beyond any real time, and low enough that sums of times cannot overflow.
const LATEST_TIME: u64 = 1 << 60;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub key: SavedSecret,
    /// One instant on two clocks. The wall clock measures the time that the store was away.
    pub store_time: u64,
    pub wall_time: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedWindow {
    pub key: [u8; 8],
    pub end: u64,
    /// With the window's length.
    pub id: Option<(String, u32)>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Image {
    pub windows: Vec<SavedWindow>,
    pub logs: Vec<(u64, Log)>,
    pub standings: Vec<(u64, Standing)>,
    pub visits: Vec<(u64, Visits)>,
}

impl MemoryStore {
    /// Holds each shard's lock only to copy it.
    pub fn save(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(MAGIC)?;
        write_frame(&mut out, &VERSION)?;
        let header = Header {
            key: self.secret.key(),
            store_time: self.now(),
            wall_time: self.clock.wall(),
        };
        write_frame(&mut out, &header)?;
        for (shard, now) in self.each_shard() {
            let table = shard.table.clone();
            let mut image = Image::default();
            if let Some(extras) = shard.extras() {
                image.logs.extend(extras.logs.live(now).cloned());
                image.standings.extend(extras.standings.live(now).cloned());
                image.visits.extend(extras.visits.live(now).cloned());
            }
            drop(shard);
            for (key, Window { end, id }) in table.open(now) {
                let key = key.to_le_bytes();
                let id = id.map(|id| (id.as_str().into(), id.window_ms));
                image.windows.push(SavedWindow { key, end, id });
            }
            write_frame(&mut out, &image)?;
        }
        out.flush()
    }

    pub fn restore(settings: Settings, mut input: impl Read) -> Result<Arc<Self>, Error> {
        if &read_array(&mut input)? != MAGIC {
            return Err(damaged("it does not start as a snapshot does"));
        }
        // In a frame of its own, so that a flipped bit is not taken for a newer release.
        let version = read_frame(&mut input)?;
        if !(1..=VERSION).contains(&version) {
            return Err(Error::SnapshotTooNew(version));
        }
        let header: Header = match version {
            1 => read_frame::<snapshot_v1::Header>(&mut input)?.into(),
            _ => read_frame(&mut input)?,
        };
        let store = Self::empty(settings, Secret::new(header.key))?;
        let now = store.now();
        let then = header
            .store_time
            .saturating_add(store.clock.wall().saturating_sub(header.wall_time));
        let shift = |time: u64| match time {
            0 => 0,
            _ => now
                .saturating_add(time)
                .saturating_sub(then)
                .min(LATEST_TIME),
        };

        for index in 0..SHARDS {
            let image: Image = match version {
                1 => read_frame::<snapshot_v1::Image>(&mut input)?.into(),
                _ => read_frame(&mut input)?,
            };
            let mut shard = store.lock(index);
            shard.advance(now);
            shard.table.rebuild(now, image.windows.len());
            for saved in image.windows.iter().filter(|saved| saved.end > then) {
                let window = Window {
                    end: shift(saved.end).min(now + LONGEST_WINDOW),
                    id: saved.id()?,
                };
                shard
                    .table
                    .claim(u64::from_le_bytes(saved.key), now, window);
            }
            if image.logs.len() + image.standings.len() + image.visits.len() > 0 {
                let extras = shard.extras_mut();
                load(&mut extras.logs, image.logs, now, shift);
                load(&mut extras.standings, image.standings, now, shift);
                load(&mut extras.visits, image.visits, now, shift);
            }
            store.cap.count(index, &shard);
        }
        store.keep_under_cap();
        Ok(store.start())
    }
}

impl SavedWindow {
    fn id(&self) -> Result<Option<Id<'_>>, Error> {
        match &self.id {
            Some((id, _)) if id.len() > Message::MAX_FIELD => Err(damaged("an id is too long")),
            Some((id, window_ms)) => Ok(Id::new(id, (*window_ms).into())),
            None => Ok(None),
        }
    }
}

fn load<R: Record>(
    records: &mut Records<R>,
    saved: Vec<(u64, R)>,
    now: u64,
    shift: impl Fn(u64) -> u64,
) {
    for (key, mut record) in saved {
        record.shift(&shift);
        records.update(key, now, |slot| *slot = record);
    }
}

fn write_frame(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    out.write_all(
        &u32::try_from(bytes.len())
            .map_err(io::Error::other)?
            .to_le_bytes(),
    )?;
    out.write_all(&crc32fast::hash(&bytes).to_le_bytes())?;
    out.write_all(&bytes)
}

fn read_frame<T: DeserializeOwned>(input: &mut impl Read) -> Result<T, Error> {
    let length = u32::from_le_bytes(read_array(input)?);
    let checksum = u32::from_le_bytes(read_array(input)?);
    // Grows with what is really there, whatever a damaged length claims.
    let mut bytes = Vec::new();
    input
        .take(length.into())
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if crc32fast::hash(&bytes) != checksum {
        return Err(damaged("a checksum does not match"));
    }
    postcard::from_bytes(&bytes).map_err(unreadable)
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    input
        .read_exact(&mut bytes)
        .map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => damaged("it is cut short"),
            _ => unreadable(error),
        })?;
    Ok(bytes)
}

fn damaged(cause: &str) -> Error {
    Error::SnapshotDamaged(cause.into())
}

fn unreadable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::SnapshotDamaged(Cause::with_source(error.to_string(), error))
}
