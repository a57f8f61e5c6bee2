//! A message's way from a visitor, past the guard, into a room.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use echoguard::policy::Rules;
use echoguard::text::{name_key, visible};
use echoguard::{Message, Rule, Verdict};
use serde::Serialize;

use super::names::{digest, random};
use super::store::{Post, Store};
use super::{Chat, Failure};
use crate::guard::AnyGuard;
use crate::http::Problem;
use crate::observe::Source;

/// How long a retry is known for one, unless the policy's windows are longer.
const RETRIES_KNOWN_FOR: Duration = Duration::from_hours(1);

#[derive(Serialize)]
pub struct Posted {
    seq: u64,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Chat {
    pub(super) async fn post(
        self: Arc<Self>,
        room: String,
        nick: String,
        text: String,
        id: String,
    ) -> Result<Posted, Failure> {
        let limit = self.settings.max_length;
        if text.chars().count() > limit as usize {
            return Err(Problem::in_field(
                "message",
                &format!("is over the limit of {limit} characters"),
            )
            .code("too_long")
            .into());
        }
        if visible(&text).is_empty() {
            return Err(Problem::in_field("message", "is blank")
                .code("blank")
                .into());
        }
        Message::new(&nick, "").id(&id).validate()?;
        let (key, guard) = (name_key(&nick), self.messages.load_full());
        // The guard's id too, so that a visitor's own cannot pass a second post as a retry.
        let receipt = if id.is_empty() {
            random()
        } else {
            digest(&[&room, &key, &id, &text])
        };
        if !id.is_empty()
            && let Some(seq) = self.store.find_receipt(&room, &receipt).await?
        {
            let mut verdict = Verdict::default();
            verdict.replayed = true;
            return Ok(Posted { seq, verdict });
        }
        let known_for = RETRIES_KNOWN_FOR.max(longest_window(guard.policy().in_room(&room)));
        let post = Post {
            room,
            nick,
            text,
            receipt,
            known_for,
        };

        let (message, start) = (guarded(&post, &key), Instant::now());
        let verdict = match self.judge(&guard, &message).await {
            Ok(verdict) => verdict,
            // A check whose reply is lost may have been recorded.
            Err(error) => return Err(self.fail(post, key, error.into()).await),
        };
        self.observer
            .metrics
            .latency
            .observe(start.elapsed().as_secs_f64());
        self.observer.saw(
            Source::Chat,
            &Message::new(&post.nick, &post.text).room(&post.room),
            &verdict,
        );
        if !verdict.is_allowed() {
            return Err(Failure::Refused(verdict));
        }
        let always_open = !self.settings.rooms.is_empty() || post.room == self.settings.home();
        let max_rooms = if always_open {
            u32::MAX
        } else {
            self.settings.max_rooms
        };
        let failure = match self
            .store
            .append(post.clone(), max_rooms, self.settings.history)
            .await
        {
            Ok(Some(seq)) => {
                self.feeds.wake(&post.room);
                return Ok(Posted { seq, verdict });
            }
            Ok(None) => Problem::new(
                StatusCode::FORBIDDEN,
                "this site has reached its limit of rooms",
            )
            .code("too_many_rooms")
            .into(),
            Err(error) => error.into(),
        };
        Err(self.fail(post, key, failure).await)
    }

    async fn fail(self: Arc<Self>, post: Post, key: String, failure: Failure) -> Failure {
        if self.take_back(&post, &key).await.is_err() {
            tokio::spawn(self.take_back_later(post, key));
        }
        failure
    }

    /// The room's policy and the site's own limit, as one verdict. A refusal by either starts
    /// no window under the other.
    async fn judge(
        &self,
        guard: &AnyGuard,
        message: &Message<'_>,
    ) -> Result<Verdict, echoguard::Error> {
        let anywhere = Message::new(message.nick, "").id(message.id);
        let mut site = self.visitors.peek(&anywhere).await?;
        if site.is_allowed() {
            let verdict = guard.check(message).await?;
            if !verdict.is_allowed() {
                return Ok(verdict);
            }
            site = self.visitors.check(&anywhere).await?;
            if site.is_allowed() {
                return Ok(verdict);
            }
            if !verdict.replayed {
                guard.release(message).await?;
            }
        }
        let room = guard.peek(message).await?;
        let is_longer = room.muted_for.is_none() && room.retry_after() > site.retry_after();
        Ok(if is_longer && site.rule() != Some(Rule::Mute) {
            room
        } else {
            site
        })
    }

    /// Ends the windows of a post, unless it turns out to be stored after all.
    async fn take_back(&self, post: &Post, key: &str) -> anyhow::Result<()> {
        if self
            .store
            .find_receipt(&post.room, &post.receipt)
            .await?
            .is_none()
        {
            self.messages
                .load_full()
                .release(&guarded(post, key))
                .await?;
            self.visitors
                .release(&Message::new(key, "").id(&post.receipt))
                .await?;
        }
        Ok(())
    }

    async fn take_back_later(self: Arc<Self>, post: Post, key: String) {
        let until =
            Instant::now() + longest_window(self.messages.load().policy().in_room(&post.room));
        while Instant::now() < until && self.take_back(&post, &key).await.is_err() {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    /// History is on disk at once, and the snapshot only every few seconds.
    pub(super) async fn restore_windows(&self) -> anyhow::Result<()> {
        let guard = self.messages.load_full();
        let (AnyGuard::Embedded(guard), Store::Sqlite(store)) = (&*guard, &self.store) else {
            return Ok(());
        };
        let policy = guard.policy();
        let longest = policy
            .rooms
            .values()
            .chain([&policy.rules])
            .map(longest_window)
            .max()
            .unwrap_or_default();
        for (post, age) in store.posts_within(longest).await? {
            guard.record_past(&guarded(&post, &name_key(&post.nick)), age)?;
        }
        Ok(())
    }
}

fn guarded<'a>(post: &'a Post, key: &'a str) -> Message<'a> {
    Message::new(key, &post.text)
        .room(&post.room)
        .id(&post.receipt)
}

fn longest_window(rules: &Rules) -> Duration {
    let others = [
        rules.similar.as_ref().map(|it| it.window),
        rules.raid.as_ref().map(|it| it.window),
        rules.slow.as_ref().map(|it| it.window),
    ];
    others
        .into_iter()
        .flatten()
        .fold(rules.repeat.window, Duration::max)
}
