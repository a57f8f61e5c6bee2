//! What the host can see and do. All of it is in the store, so it holds on every node.

use std::time::Duration;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::names::Nickname;
use super::store::ChatMessage;
use super::visitors::seat_of;
use super::{Chat, Failure};
use crate::http::Problem;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// In every room.
    Mute {
        nick: String,
        seconds: u64,
    },
    /// Ends the host's mute, and one earned in `room`. `key` is as the list of mutes gives it.
    Unmute {
        key: String,
        room: String,
    },
    Delete {
        room: String,
        seq: u64,
    },
    Free {
        nick: String,
    },
    Joining {
        open: bool,
    },
}

#[derive(Serialize)]
pub struct Overview {
    room: String,
    rooms: Vec<String>,
    joining_is_open: bool,
    messages: Vec<ChatMessage>,
    mutes: Vec<MutedVisitor>,
}

#[derive(Serialize)]
struct MutedVisitor {
    nick: String,
    key: String,
    seconds: u64,
    everywhere: bool,
}

impl Chat {
    pub async fn overview(&self, room: Option<String>) -> Result<Overview, Failure> {
        let room = room.unwrap_or_else(|| self.settings.home().into());
        let by_hand = self
            .visitors
            .mutes("")
            .await?
            .into_iter()
            .map(|muted| (muted, true));
        let earned = self
            .messages
            .load_full()
            .mutes(&room)
            .await?
            .into_iter()
            .map(|muted| (muted, false));
        let mut mutes = Vec::new();
        for (muted, everywhere) in by_hand.chain(earned) {
            let nick = self
                .store
                .holder(seat_of(&muted.nick))
                .await?
                .unwrap_or_else(|| muted.nick.clone());
            mutes.push(MutedVisitor {
                nick,
                seconds: muted.seconds(),
                key: muted.nick,
                everywhere,
            });
        }
        let mut rooms = [
            self.store.rooms().await?,
            self.settings.rooms.clone(),
            vec![room.clone(), self.settings.home().into()],
        ]
        .concat();
        rooms.sort();
        rooms.dedup();
        let messages = self.store.history(&room, None, 50).await?.messages;
        Ok(Overview {
            joining_is_open: !self.store.joining_is_closed().await?,
            room,
            rooms,
            messages,
            mutes,
        })
    }

    pub async fn act(&self, action: Action) -> Result<(), Failure> {
        let missing = |detail| Problem::new(StatusCode::NOT_FOUND, detail).into();
        match action {
            Action::Mute { nick, seconds } => {
                self.visitors
                    .mute(&Nickname::new(&nick)?.key, "", Duration::from_secs(seconds))
                    .await?
            }
            Action::Unmute { key, room } => {
                self.visitors.unmute(&key, "").await?;
                let guard = self.messages.load_full();
                if guard.policy().in_room(&room).mute.is_some() {
                    guard.unmute(&key, &room).await?;
                }
            }
            Action::Delete { room, seq } if self.store.delete(&room, seq).await? => {
                self.feeds.wake(&room)
            }
            Action::Delete { .. } => return Err(missing("that room has no such message")),
            Action::Free { nick }
                if self
                    .store
                    .free_seat(seat_of(&Nickname::new(&nick)?.key), None)
                    .await? => {}
            Action::Free { .. } => return Err(missing("that nickname is not in use")),
            Action::Joining { open } => self.store.close_joining(!open).await?,
        }
        Ok(())
    }
}
