//! One viewer's WebSocket: what they missed, from the store, and then the room's feed.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, sleep, timeout};

use super::feed::Backlog;
use super::store::Login;
use super::{Chat, Failure};

/// Pages cannot see pings, so an empty frame tells them, and proxies, that the line is alive.
const HEARTBEAT: Duration = Duration::from_secs(25);
const CATCH_UP_PAGE: u32 = 100;
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
/// Between two heartbeats. Answers to a viewer who pings and never reads would pile up.
const MAX_FRAMES_RECEIVED: u32 = 100;
/// What a viewer who reads nothing can make this node hold of the past.
const CATCH_UP_BYTES: usize = 16 * 1024;
const YOU: &str = r#"{"messages":[],"you":true}"#;
const RESET: &str = r#"{"messages":[],"reset":true}"#;

pub struct Viewer {
    pub chat: Arc<Chat>,
    pub room: String,
    pub login: Option<Login>,
    /// `None` for a viewer who has not joined.
    pub sender: Option<String>,
    pub notices: broadcast::Receiver<Arc<str>>,
    pub feed: watch::Receiver<Backlog>,
    /// The viewer has every event up to this one.
    pub cursor: u64,
    /// The room's last event when the viewer came.
    pub head: u64,
}

impl Viewer {
    pub async fn serve(mut self, mut socket: WebSocket) {
        let _task = self.chat.shutdown.tasks.token();
        self.chat.observer.metrics.viewers.inc();
        // Boxed, or every idle viewer would carry room for it.
        if Box::pin(self.catch_up(&mut socket)).await.is_some() {
            self.follow(&mut socket).await;
        }
        self.chat.observer.metrics.viewers.dec();
        let goodbye = CloseFrame {
            code: close_code::AGAIN,
            reason: "reconnect with ?after=SEQ".into(),
        };
        let _ = timeout(
            Duration::from_secs(1),
            socket.send(Message::Close(Some(goodbye))),
        )
        .await;
    }

    async fn catch_up(&mut self, socket: &mut WebSocket) -> Option<()> {
        if self.cursor > self.head || self.chat.has_dropped(self.cursor, self.head) {
            send(socket, RESET.into()).await?;
            self.cursor = self.head.saturating_sub(self.chat.settings.history.into());
        }
        let mut limit = CATCH_UP_PAGE;
        while self.cursor < self.feed.borrow().start {
            let turn = self.chat.turn_to_read(limit).await;
            let mut page = self
                .chat
                .store
                .events_after(&self.room, self.cursor, limit)
                .await
                .ok()?;
            page.keep_within(CATCH_UP_BYTES);
            limit = (2 * page.events.len() as u32).clamp(1, CATCH_UP_PAGE);
            let mut missed = Backlog::after(self.cursor);
            missed.extend(page);
            drop(turn);
            if missed.end <= self.cursor {
                return None;
            }
            while let Some(frame) = missed.frame(&mut self.cursor) {
                send(socket, frame).await?;
            }
            self.cursor = missed.end;
        }
        Some(())
    }

    /// A store that fails shuts nobody out.
    async fn may_still_read(&self) -> Option<()> {
        let admitted = Box::pin(self.chat.admit_reader(self.login.clone())).await;
        (!matches!(admitted, Err(Failure::Problem(_)))).then_some(())
    }

    async fn follow(&mut self, socket: &mut WebSocket) -> Option<()> {
        let (mut heartbeat, mut may_receive) =
            (std::pin::pin!(sleep(HEARTBEAT)), MAX_FRAMES_RECEIVED);
        loop {
            let (is_void, frame) = {
                let backlog = self.feed.borrow_and_update();
                if self.cursor < backlog.start {
                    return None;
                }
                (backlog.is_void, backlog.frame(&mut self.cursor))
            };
            if is_void {
                return send(socket, RESET.into()).await;
            }
            if let Some(frame) = frame {
                send(socket, frame).await?;
                if self.cursor < self.feed.borrow().end && !heartbeat.is_elapsed() {
                    continue;
                }
            }
            if heartbeat.is_elapsed() {
                heartbeat.as_mut().reset(Instant::now() + HEARTBEAT);
                may_receive = MAX_FRAMES_RECEIVED;
                self.may_still_read().await?;
                send(socket, r#"{"messages":[]}"#.into()).await?;
                continue;
            }
            tokio::select! {
                changed = self.feed.changed() => changed.ok()?,
                // Viewers have nothing to say here, but reading answers their pings.
                received = socket.recv() => {
                    received?.ok()?;
                    may_receive = may_receive.checked_sub(1)?;
                }
                () = &mut heartbeat => {}
                notice = self.notices.recv(), if self.sender.is_some() => {
                    // A viewer who has missed notices may have missed their own.
                    if notice.ok().is_none_or(|sender| Some(&*sender) == self.sender.as_deref()) {
                        send(socket, YOU.into()).await?;
                        self.may_still_read().await?;
                    }
                }
            }
        }
    }
}

async fn send(socket: &mut WebSocket, frame: String) -> Option<()> {
    timeout(SEND_TIMEOUT, socket.send(Message::text(frame)))
        .await
        .ok()?
        .ok()
}
