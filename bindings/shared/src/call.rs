//! A guard's calls as values, which can wait in a queue or cross to another thread.

use echoguard::redis::State;
use echoguard::{AnyGuard, Error, Message, Muted, Name, Place, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Length;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Call {
    Check(Message<'static>),
    CheckBatch(Vec<Message<'static>>),
    Peek(Message<'static>),
    Remaining(Message<'static>),
    Record(Message<'static>),
    RecordPast(Message<'static>, Length),
    Release(Message<'static>),
    Mute(Sender, Length),
    Unmute(Sender),
    Mutes(Sender),
    AllMutes(()),
}

/// Someone in a place. A list of mutes needs only the place.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sender {
    pub nick: Name,
    pub space: Name,
    pub room: Name,
}

impl Sender {
    fn place(&self) -> Place<'_> {
        Place::new(&self.space.0, &self.room.0)
    }
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Answer {
    Verdict(Verdict),
    Verdicts(Vec<Verdict>),
    Seconds(Option<f64>),
    Mutes(Vec<Mute>),
    Done,
}

/// A running mute, with the seconds that are left.
#[derive(Debug, Serialize)]
pub struct Mute {
    pub nick: String,
    pub space: String,
    pub room: String,
    pub remaining: f64,
}

impl Call {
    pub async fn run(&self, guard: &AnyGuard) -> Result<Answer, Error> {
        let done = |()| Answer::Done;
        match self {
            Self::Check(message) => guard.check(message).await.map(Answer::Verdict),
            Self::CheckBatch(messages) => guard.check_batch(messages).await.map(Answer::Verdicts),
            Self::Peek(message) => guard.peek(message).await.map(Answer::Verdict),
            Self::Remaining(message) => {
                let wait = guard.remaining(message).await?;
                Ok(Answer::Seconds(wait.map(|wait| wait.as_secs_f64())))
            }
            Self::Record(message) => guard.record(message).await.map(done),
            Self::RecordPast(message, age) => guard.record_past(message, age.0).await.map(done),
            Self::Release(message) => guard.release(message).await.map(done),
            Self::Mute(who, length) => {
                let muting = guard.mute(&who.nick.0, who.place(), length.0);
                muting.await.map(done)
            }
            Self::Unmute(who) => guard.unmute(&who.nick.0, who.place()).await.map(done),
            Self::Mutes(who) => guard.mutes(who.place()).await.map(Answer::of_mutes),
            Self::AllMutes(()) => guard.all_mutes().await.map(Answer::of_mutes),
        }
    }

    /// Runs the call on the embedded store, which never waits.
    pub fn run_now(&self, guard: &AnyGuard) -> Result<Answer, Error> {
        let answer = futures_util::FutureExt::now_or_never(self.run(guard));
        answer.expect("only a guard on Redis waits")
    }
}

impl Answer {
    fn of_mutes(mutes: Vec<Muted>) -> Self {
        let mute = |muted: Muted| Mute {
            remaining: muted.remaining.as_secs_f64(),
            nick: muted.nick,
            space: muted.space,
            room: muted.room,
        };
        Self::Mutes(mutes.into_iter().map(mute).collect())
    }
}

/// A guard's counts and health, as JSON.
pub fn status(guard: &AnyGuard) -> String {
    let stats = guard.stats();
    let health: Option<Value> = guard.health().map(|health| {
        let problem = match health.state {
            State::Away(why) | State::Broken(why) => Some(why),
            _ => None,
        };
        json!({ "up": problem.is_none(), "problem": problem, "warnings": health.warnings })
    });
    let stats = json!({ "windows": stats.windows, "bytes": stats.bytes, "evicted": stats.evicted });
    json!({ "stats": stats, "health": health }).to_string()
}
