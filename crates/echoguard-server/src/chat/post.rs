//! A message's way from a visitor, past the guard, into a room.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use echoguard::text::visible;
use echoguard::{Error, Message, Name, Rule, Verdict};
use serde::{Deserialize, Serialize};

use super::names::{digest, random};
use super::store::Post;
use super::visitors::Visitor;
use super::{Chat, Failure, SPACE, site};
use crate::http::Problem;
use crate::observe::Source;

/// How long a retry is known for one, unless `repeat`'s window is longer.
const RETRIES_KNOWN_FOR: Duration = Duration::from_hours(1);

#[derive(Deserialize)]
pub struct PostForm {
    message: String,
    #[serde(default)]
    id: Name,
    /// The nickname that the page shows. Another tab may have changed the cookie since.
    #[serde(rename = "as")]
    shown_nick: Option<String>,
}

#[derive(Serialize)]
pub struct Posted {
    seq: u64,
    #[serde(flatten)]
    verdict: Verdict,
}

/// A post as the guard sees it.
pub fn guarded<'a>(sender: &'a str, text: &'a str, room: &'a str, receipt: &'a str) -> Message<'a> {
    Message::new(sender, text)
        .space(SPACE)
        .room(room)
        .id(receipt)
}

impl Post {
    fn guarded(&self) -> Message<'_> {
        guarded(&self.visitor.sender, &self.text, &self.room, &self.receipt)
    }
}

/// The same message as the site's own limit sees it, in no room and with no text.
fn anywhere<'a>(message: &'a Message<'_>) -> Message<'a> {
    Message::new(&message.nick, "").id(&message.id)
}

impl Chat {
    pub(super) async fn post(
        self: Arc<Self>,
        room: String,
        visitor: Visitor,
        form: PostForm,
    ) -> Result<Posted, Failure> {
        self.validate(&visitor, &form)?;
        let PostForm {
            message: text,
            id: Name(id),
            ..
        } = form;
        // The receipt is the guard's id too, so a visitor's own id makes no post a retry or an
        // edit.
        let mut receipt = random();
        if !id.is_empty() {
            receipt = digest(&[&room, &visitor.sender, &id, &text]);
            if let Some(seq) = self.store.find_receipt(&room, &receipt).await? {
                let mut verdict = Verdict::allowed();
                verdict.replayed = true;
                return Ok(Posted { seq, verdict });
            }
        }
        let window = self
            .messages
            .load()
            .policy()
            .in_room(site(&room))
            .repeat
            .window;
        let post = Post {
            room,
            visitor,
            text,
            receipt,
            known_for: RETRIES_KNOWN_FOR.max(window),
        };

        let start = Instant::now();
        let mut verdict = match self.judge(&post.guarded()).await {
            Ok(verdict) => verdict,
            // A check whose reply is lost may have been recorded.
            Err(error) => return Err(self.fail(post, error.into()).await),
        };
        self.observer
            .metrics
            .latency
            .observe(start.elapsed().as_secs_f64());
        let by_nick = guarded(&post.visitor.nick, &post.text, &post.room, "");
        self.observer.saw(Source::Chat, [(&by_nick, &verdict)]);
        if verdict.muted_for.is_some() {
            self.tell(&post.visitor.sender).await;
        }
        if !verdict.is_allowed() {
            // They name other visitors' senders, which are not for visitors to know.
            verdict.earlier.clear();
            return Err(Failure::Refused(verdict));
        }
        match self.append(&post).await {
            Ok(seq) => {
                self.feeds.wake(&post.room);
                Ok(Posted { seq, verdict })
            }
            Err(failure) => Err(self.fail(post, failure).await),
        }
    }

    fn validate(&self, visitor: &Visitor, form: &PostForm) -> Result<(), Failure> {
        if form
            .shown_nick
            .as_ref()
            .is_some_and(|shown| *shown != visitor.nick)
        {
            let detail = "this browser has joined under another nickname since";
            return Err(Problem::new(StatusCode::CONFLICT, detail)
                .code("other_nick")
                .into());
        }
        let limit = self.settings.max_length;
        if form.message.chars().count() > limit as usize {
            let problem = format!("is over the limit of {limit} characters");
            return Err(Problem::in_field("message", &problem)
                .code("too_long")
                .into());
        }
        if visible(&form.message).is_empty() {
            return Err(Problem::in_field("message", "is blank")
                .code("blank")
                .into());
        }
        Ok(Message::new(&visitor.sender, "")
            .id(&form.id.0)
            .validate()?)
    }

    /// The room's policy and the site's own limit, as one verdict. A refusal by either starts
    /// no window under the other.
    async fn judge(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        let guard = self.messages.load_full();
        let mut by_site = self.visitors.peek(&anywhere(message)).await?;
        if by_site.is_allowed() {
            let verdict = guard.check(message).await?;
            if !verdict.is_allowed() {
                return Ok(verdict);
            }
            by_site = self.visitors.check(&anywhere(message)).await?;
            if by_site.is_allowed() {
                return Ok(verdict);
            }
            if !verdict.replayed {
                guard.release(message).await?;
            }
        }
        Ok(stricter(by_site, guard.peek(message).await?))
    }

    /// The verdict that a post would get. Records nothing.
    pub(super) async fn peek(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        let by_site = self.visitors.peek(&anywhere(message)).await?;
        let by_room = self.messages.load_full().peek(message).await?;
        Ok(if by_site.is_allowed() {
            by_room
        } else {
            stricter(by_site, by_room)
        })
    }

    async fn fail(self: Arc<Self>, post: Post, failure: Failure) -> Failure {
        if self.take_back(&post).await.is_err() {
            tokio::spawn(self.take_back_later(post));
        }
        failure
    }

    /// Ends the windows of a post, unless it turns out to be stored after all.
    async fn take_back(&self, post: &Post) -> anyhow::Result<()> {
        if self
            .store
            .find_receipt(&post.room, &post.receipt)
            .await?
            .is_none()
        {
            let message = post.guarded();
            self.messages.load_full().release(&message).await?;
            self.visitors.release(&anywhere(&message)).await?;
        }
        Ok(())
    }

    async fn take_back_later(self: Arc<Self>, post: Post) {
        let until = Instant::now() + post.known_for;
        while Instant::now() < until && self.take_back(&post).await.is_err() {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}

/// The verdict to give when the site's limit refuses. The room's is only a peek, so a mute that
/// it would have started does not count.
fn stricter(by_site: Verdict, by_room: Verdict) -> Verdict {
    let is_longer = by_room.muted_for.is_none() && by_room.retry_after() > by_site.retry_after();
    let is_muted = |verdict: &Verdict| verdict.rule() == Some(Rule::Mute);
    if is_longer && (is_muted(&by_room) || !is_muted(&by_site)) {
        by_room
    } else {
        by_site
    }
}
