//! What start-up brings back from history, and carries over from format 1.

use std::sync::Arc;
use std::time::Duration;

use echoguard::policy::Mute;
use echoguard::{AnyGuard, Policy};

use super::post::guarded;
use super::store::Event;
use super::{Chat, site};

/// A flag with the digest of the join code that seats of format 1 are taken to have given. It is
/// set when the upgrade is done.
pub const CODE_OF_FORMAT_1: &str = "code-of-format-1";
/// History restores no window that began longer ago, unless it is `repeat`'s.
const LOOK_BACK: Duration = Duration::from_hours(1);
const PAGE: u32 = 500;

impl Chat {
    /// If Redis is away at start-up, this goes on until it is back.
    pub(super) async fn restore(self: &Arc<Self>) -> anyhow::Result<()> {
        let is_on_redis = self.messages.load().health().is_some();
        let restored = self.try_restore(is_on_redis).await;
        if restored.is_ok() || !is_on_redis {
            return restored;
        }
        let chat = self.clone();
        tokio::spawn(async move {
            while chat.try_restore(true).await.is_err() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        Ok(())
    }

    async fn try_restore(&self, is_on_redis: bool) -> anyhow::Result<()> {
        let is_upgraded = self.store.flag(CODE_OF_FORMAT_1).await?.is_some();
        if is_upgraded && is_on_redis {
            return Ok(());
        }
        // In format 1 the site was no space, so its windows and mutes had other keys. And history
        // is on disk at once, where the snapshot is only every few seconds.
        let guard = self.messages.load_full();
        for (room, _) in self.store.rooms().await? {
            self.restore_windows(&guard, &room).await?;
            if !is_upgraded {
                spread_mutes_over_the_site(&guard, &room).await?;
            }
        }
        if !is_upgraded {
            self.snapshots.save()?;
            self.store
                .set_flag(CODE_OF_FORMAT_1, Some(self.code_digest()))
                .await?;
        }
        Ok(())
    }

    async fn restore_windows(&self, guard: &AnyGuard, room: &str) -> anyhow::Result<()> {
        let rules = guard.policy().in_room(site(room));
        let look_back = rules
            .longest_window()
            .min(LOOK_BACK)
            .max(rules.repeat.window);
        let now = jiff::Timestamp::now().as_millisecond();
        let mut before = u64::MAX;
        loop {
            let page = self.store.events_before(room, before, PAGE).await?;
            let Some(oldest) = page.events.last() else {
                return Ok(());
            };
            before = oldest.seq();
            for post in page.events.iter().filter_map(Event::message) {
                let age = Duration::from_millis((now - post.time).try_into().unwrap_or(0));
                if age >= look_back {
                    return Ok(());
                }
                let sender = post.visitor().sender;
                let message = guarded(&sender, &post.message, room, &post.receipt);
                guard.record_past(&message, age).await?;
            }
        }
    }
}

async fn spread_mutes_over_the_site(guard: &AnyGuard, room: &str) -> anyhow::Result<()> {
    let mut with_mutes = Policy::default();
    with_mutes.rules.mute = Some(Mute::default());
    let guard = guard.with_policy(with_mutes)?;
    for muted in guard.mutes(room).await? {
        let running = guard.mutes(site("")).await?;
        let is_longer = |other: &echoguard::Muted| {
            other.nick == muted.nick && other.remaining > muted.remaining
        };
        if !running.iter().any(is_longer) {
            guard.mute(&muted.nick, site(""), muted.remaining).await?;
        }
        guard.unmute(&muted.nick, room).await?;
    }
    Ok(())
}
