//! What the host can see and do. All of it is in the store, so it holds on every node.

use std::time::Duration;

use axum::http::StatusCode;
use echoguard::{Message, Verdict};
use serde::{Deserialize, Serialize};

use super::names::Nickname;
use super::post::guarded;
use super::store::{ChatMessage, Event};
use super::visitors::{Visitor, seat_of};
use super::{Chat, Failure, SPACE, site};
use crate::http::Problem;
use crate::observe::Source;

const MESSAGES_LISTED: usize = 50;
const PAGE: u32 = 200;

/// A visitor: by the `sender` that a list gives, or else by the nickname that the host typed.
#[derive(Deserialize)]
pub struct Target {
    nick: String,
    sender: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// In every room.
    Mute {
        #[serde(flatten)]
        target: Target,
        seconds: u64,
    },
    /// Ends the host's mute, and one that was earned. `key` is as the list of mutes gives it.
    Unmute {
        key: String,
    },
    Delete {
        room: String,
        seq: u64,
    },
    /// Deletes all of a visitor's messages, in every room.
    Clear(Target),
    DeleteRoom {
        room: String,
    },
    Free {
        nick: String,
    },
    Joining {
        open: bool,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    room: Option<String>,
    /// Only this visitor's messages.
    nick: String,
    before: Option<u64>,
}

#[derive(Serialize)]
pub struct Overview {
    room: String,
    rooms: Vec<String>,
    joining_is_open: bool,
    /// Oldest first.
    messages: Vec<ListedMessage>,
    /// What to ask for next, if there are older messages.
    before: Option<u64>,
    mutes: Vec<MutedVisitor>,
}

#[derive(Serialize)]
struct ListedMessage {
    #[serde(flatten)]
    message: ChatMessage,
    sender: String,
}

#[derive(Serialize)]
struct MutedVisitor {
    /// `None` if they have not been here for long.
    nick: Option<String>,
    key: String,
    seconds: u64,
    by_host: bool,
}

fn missing(detail: &str) -> Failure {
    Problem::new(StatusCode::NOT_FOUND, detail).into()
}

impl Chat {
    pub async fn overview(&self, view: View) -> Result<Overview, Failure> {
        let room = view.room.unwrap_or_else(|| self.settings.home().into());
        let stored = self.store.rooms().await?.into_iter().map(|(room, _)| room);
        let mut rooms: Vec<_> = stored.chain(self.settings.rooms.iter().cloned()).collect();
        rooms.extend([room.clone(), self.settings.home().into()]);
        rooms.sort();
        rooms.dedup();

        let target = (!view.nick.is_empty()).then_some(Target {
            nick: view.nick,
            sender: None,
        });
        let mut found = self
            .find(&room, target.as_ref(), view.before, MESSAGES_LISTED + 1)
            .await?;
        let has_older = found.len() > MESSAGES_LISTED;
        found.truncate(MESSAGES_LISTED);
        let listed = |message: ChatMessage| ListedMessage {
            sender: message.visitor().sender,
            message,
        };
        Ok(Overview {
            joining_is_open: !self.joining_is_closed().await?,
            before: found.last().map(|oldest| oldest.seq).filter(|_| has_older),
            messages: found.into_iter().rev().map(listed).collect(),
            mutes: self.muted_visitors().await?,
            room,
            rooms,
        })
    }

    /// A room's latest messages, newest first. A target's are those under their nickname, and
    /// those that they sent under another.
    async fn find(
        &self,
        room: &str,
        target: Option<&Target>,
        before: Option<u64>,
        most: usize,
    ) -> Result<Vec<ChatMessage>, Failure> {
        let mut sender = target.and_then(|target| target.sender.clone());
        let mut key = None;
        if let Some(Target { nick, sender: None }) = target {
            sender = self.holder(nick).await?.map(|visitor| visitor.sender);
            key = Some(Nickname::new(nick)?.key);
        }
        let is_wanted = |post: &&ChatMessage| {
            let has_nick = |key| Nickname::new(&post.nick).is_ok_and(|nick| nick.key == key);
            target.is_none()
                || Some(post.visitor().sender) == sender
                || key.as_deref().is_some_and(has_nick)
        };
        let mut found = Vec::new();
        let mut before = before.unwrap_or(u64::MAX);
        while found.len() < most {
            let page = self.store.events_before(room, before, PAGE).await?;
            let Some(oldest) = page.events.last() else {
                break;
            };
            before = oldest.seq();
            found.extend(
                page.events
                    .iter()
                    .filter_map(Event::message)
                    .filter(is_wanted)
                    .cloned(),
            );
        }
        found.truncate(most);
        Ok(found)
    }

    async fn muted_visitors(&self) -> Result<Vec<MutedVisitor>, Failure> {
        let by_host = self.visitors.mutes("").await?;
        let earned = self.messages.load_full().mutes(site("")).await?;
        let by_host = by_host.into_iter().map(|muted| (muted, true));
        let mut mutes = Vec::new();
        for (muted, by_host) in by_host.chain(earned.into_iter().map(|muted| (muted, false))) {
            let mut nick = self.store.nick_of(muted.nick.clone()).await?;
            if nick.is_none() {
                let seat_of_format_1 = self.store.seat(seat_of(&muted.nick)).await?;
                nick = seat_of_format_1.map(|seat| seat.nick);
            }
            mutes.push(MutedVisitor {
                nick,
                seconds: muted.seconds(),
                key: muted.nick,
                by_host,
            });
        }
        Ok(mutes)
    }

    /// Who holds a nickname, or was the last to before leaving.
    async fn holder(&self, nick: &str) -> Result<Option<Visitor>, Failure> {
        let seat = self.store.seat(seat_of(&Nickname::new(nick)?.key)).await?;
        Ok(seat.map(Visitor::from))
    }

    /// The verdict that a visitor would get in a room now, if the nickname is a visitor's.
    pub async fn try_as(&self, nick: &str, text: &str, room: &str) -> Option<Verdict> {
        let visitor = self.holder(nick).await.ok()??;
        let room = if room.is_empty() {
            self.settings.home()
        } else {
            room
        };
        self.peek(&guarded(&visitor.sender, text, room, ""))
            .await
            .ok()
    }

    /// For `Clear`, it returns how many messages it deleted.
    pub async fn act(&self, action: Action) -> Result<Option<usize>, Failure> {
        match action {
            Action::Mute { target, seconds } => self.mute(target, seconds).await?,
            Action::Unmute { key } => self.unmute(&key).await?,
            Action::Delete { room, seq } => {
                if self.delete(&room, vec![seq]).await? == 0 {
                    return Err(missing("that message is not there any more"));
                }
            }
            Action::Clear(target) => return self.clear(&target).await.map(Some),
            Action::DeleteRoom { room } => {
                if !self.delete_room(&room).await? {
                    return Err(missing("that room has no messages"));
                }
            }
            Action::Free { nick } => {
                let holder = self.holder(&nick).await?;
                let is_freed = self
                    .store
                    .vacate_seat(seat_of(&Nickname::new(&nick)?.key), None)
                    .await?;
                let holder = holder.filter(|_| is_freed);
                self.tell(
                    &holder
                        .ok_or_else(|| missing("nobody has that nickname"))?
                        .sender,
                )
                .await;
            }
            Action::Joining { open } => {
                self.store
                    .set_flag("closed", (!open).then(|| "1".into()))
                    .await?;
            }
        }
        Ok(None)
    }

    async fn mute(&self, Target { nick, mut sender }: Target, seconds: u64) -> Result<(), Failure> {
        if sender.is_none() {
            sender = self.holder(&nick).await?.map(|visitor| visitor.sender);
        }
        let sender = sender.ok_or_else(|| missing("nobody has that nickname"))?;
        self.visitors
            .mute(&sender, "", Duration::from_secs(seconds))
            .await?;
        self.observer.saw_mute_by_hand(
            Source::Chat,
            &Message::new(&nick, "").space(SPACE),
            seconds,
        );
        self.tell(&sender).await;
        Ok(self.snapshots.save_soon().await?)
    }

    async fn unmute(&self, sender: &str) -> Result<(), Failure> {
        self.visitors.unmute(sender, "").await?;
        match self.messages.load_full().unmute(sender, site("")).await {
            Ok(()) | Err(echoguard::Error::MutingOff) => {}
            Err(error) => return Err(error.into()),
        }
        self.tell(sender).await;
        Ok(self.snapshots.save_soon().await?)
    }

    async fn clear(&self, target: &Target) -> Result<usize, Failure> {
        let mut deleted = 0;
        for (room, _) in self.store.rooms().await? {
            let found = self.find(&room, Some(target), None, usize::MAX).await?;
            for some in found.chunks(PAGE as usize) {
                deleted += self
                    .delete(&room, some.iter().map(|post| post.seq).collect())
                    .await?;
            }
        }
        Ok(deleted)
    }

    async fn delete(&self, room: &str, seqs: Vec<u64>) -> anyhow::Result<usize> {
        let deleted = self.store.delete(room, seqs).await?;
        self.feeds.wake(room);
        Ok(deleted)
    }
}
