//! The latest events of each watched room, read from the store and encoded once for all viewers.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::Chat;
use super::store::{Event, Page, Store};

/// A viewer who falls further behind than this is cut off.
const BACKLOG_BYTES: usize = 1 << 20;
/// A connection keeps a buffer as large as its largest frame.
const FRAME_BYTES: usize = 6 * 1024;
const PAGE: u32 = 500;
/// Finds a post whose node died before it told the others.
const POLL: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(250);

struct Encoded {
    seq: u64,
    is_deletion: bool,
    json: String,
}

/// A run of a room's events with none missing: those after `start`, up to `end`.
#[derive(Default)]
pub struct Backlog {
    pub start: u64,
    pub end: u64,
    /// The store has lost events that viewers have seen.
    pub is_void: bool,
    events: VecDeque<Encoded>,
    bytes: usize,
}

impl Backlog {
    pub fn after(seq: u64) -> Self {
        Self {
            start: seq,
            end: seq,
            ..Self::default()
        }
    }

    pub fn extend(&mut self, page: Page) {
        self.end = page.events.last().map_or(page.head, Event::seq);
        for event in page.events {
            let (is_deletion, json) = match &event {
                Event::Message(message) => (
                    false,
                    serde_json::to_string(message).expect("a message is strings and numbers"),
                ),
                Event::Deletion { of, .. } => {
                    let place = self.events.binary_search_by_key(of, |event| event.seq).ok();
                    self.bytes -= place
                        .and_then(|place| self.events.remove(place))
                        .map_or(0, |event| event.json.len());
                    (true, of.to_string())
                }
            };
            self.bytes += json.len();
            self.events.push_back(Encoded {
                seq: event.seq(),
                is_deletion,
                json,
            });
        }
    }

    fn trim(&mut self) {
        while self.bytes > BACKLOG_BYTES
            && let Some(oldest) = self.events.pop_front()
        {
            self.bytes -= oldest.json.len();
            self.start = oldest.seq;
        }
    }

    /// The next frame for a viewer who has all up to `cursor`, which it moves on. One who is
    /// behind gets several messages at once, so load makes frames fuller, not more.
    pub fn frame(&self, cursor: &mut u64) -> Option<String> {
        let first = self.events.partition_point(|event| event.seq <= *cursor);
        let (mut count, mut bytes) = (0, 0);
        for event in self.events.range(first..) {
            if count > 0
                && (bytes + event.json.len() > FRAME_BYTES
                    || event.is_deletion != self.events[first].is_deletion)
            {
                break;
            }
            (count, bytes) = (count + 1, bytes + event.json.len() + 1);
        }
        let opening = if self.events.get(first)?.is_deletion {
            r#"{"messages":[],"deleted":["#
        } else {
            r#"{"messages":["#
        };
        let mut frame = String::with_capacity(opening.len() + bytes + 1);
        frame.push_str(opening);
        for event in self.events.range(first..first + count) {
            frame.push_str(&event.json);
            frame.push(',');
            *cursor = event.seq;
        }
        frame.pop();
        frame.push_str("]}");
        Some(frame)
    }
}

struct Feed {
    backlog: watch::Sender<Backlog>,
    news: Notify,
}

#[derive(Default)]
pub struct Feeds {
    by_room: Mutex<HashMap<String, Arc<Feed>>>,
    opened: Notify,
}

impl Feeds {
    /// Says that the store has something new for a room.
    pub fn wake(&self, room: &str) {
        self.lock().get(room).inspect(|feed| feed.news.notify_one());
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Feed>>> {
        self.by_room.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Chat {
    /// Follows a room from `head`, its last event, or from where its feed has got to.
    pub(super) fn subscribe(self: &Arc<Self>, room: &str, head: u64) -> watch::Receiver<Backlog> {
        let mut feeds = self.feeds.lock();
        let feed = feeds.entry(room.into()).or_insert_with(|| {
            let feed = Arc::new(Feed {
                backlog: watch::Sender::new(Backlog::after(head)),
                news: Notify::new(),
            });
            self.feeds.opened.notify_one();
            tokio::spawn(pump(self.clone(), room.into(), feed.clone()));
            feed
        });
        feed.backlog.subscribe()
    }

    /// Whether events after `seq` have left the history.
    pub(super) fn has_dropped(&self, seq: u64, head: u64) -> bool {
        seq < head.saturating_sub(self.settings.history.into())
    }
}

/// Fills a feed while it has viewers. Dropping the feed ends their connections.
async fn pump(chat: Arc<Chat>, room: String, feed: Arc<Feed>) {
    let mut latest: Option<Event> = None;
    loop {
        let end = feed.backlog.borrow().end;
        // The last event is read again: a store that lost it may have given its number to another.
        let mut page = chat
            .store
            .events_after(&room, end.saturating_sub(1), PAGE)
            .await;
        let is_void = page.as_mut().is_ok_and(|page| {
            let known = std::mem::replace(&mut latest, page.events.last().cloned());
            let again = page
                .events
                .extract_if(.., |event| event.seq() == end)
                .next();
            let is_replaced = known
                .zip(again)
                .is_some_and(|(known, again)| known != again);
            is_replaced || page.head < end || chat.has_dropped(end, page.head)
        });
        {
            let mut feeds = chat.feeds.lock();
            if is_void || feed.backlog.is_closed() || chat.shutdown.begun.is_cancelled() {
                feed.backlog
                    .send_modify(|backlog| backlog.is_void = is_void);
                feeds.remove(&room);
                return;
            }
        }
        let pause = match page {
            Ok(page) => {
                let head = page.head;
                if head > end {
                    feed.backlog.send_modify(|backlog| {
                        backlog.trim();
                        backlog.extend(page);
                    });
                }
                if feed.backlog.borrow().end < head {
                    continue;
                }
                // Anyone can watch any number of rooms that do not exist.
                if head == 0 { POLL * 12 } else { POLL }
            }
            Err(_) => RETRY,
        };
        tokio::select! {
            _ = timeout(pause, feed.news.notified()) => {}
            () = feed.backlog.closed() => {}
            () = chat.shutdown.begun.cancelled() => {}
        }
    }
}

pub async fn follow_other_nodes(chat: Arc<Chat>) {
    let Store::Redis(store) = &chat.store else {
        return;
    };
    let mut position = None;
    loop {
        // With no viewers there is nobody to tell, and an idle node should cost Redis nothing.
        while chat.feeds.lock().is_empty() {
            position = None;
            chat.feeds.opened.notified().await;
        }
        match store.wait_for_news(&mut position).await {
            Ok(Some(news)) => {
                for (kind, name) in news {
                    match &*kind {
                        "sender" => _ = chat.notices.send(name.into()),
                        _ => chat.feeds.wake(&name),
                    }
                }
            }
            Ok(None) => chat
                .feeds
                .lock()
                .values()
                .for_each(|feed| feed.news.notify_one()),
            Err(_) => sleep(RETRY).await,
        }
    }
}
