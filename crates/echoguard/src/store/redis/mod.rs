//! The Redis store: plans go to one Lua script, over a link that follows the topology.

pub(crate) mod address;
mod batcher;
mod encode;
mod guess;
pub(crate) mod health;
mod journal;
mod keys;
pub(crate) mod link;
mod op;
mod scripts;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::try_join_all;

use address::Address;
use batcher::Batcher;
pub(crate) use batcher::{Few, TURN};
use encode::Encoder;
pub(crate) use encode::{MuteChange, Token};
use journal::Journal;
use keys::{Key, Keys};
use link::{Link, OwnKeys};
pub(crate) use op::Op;

use super::Muted;
use crate::clock::Clock;
use crate::plan::{Outcome, Owner};
use crate::{Error, ManualClock, Place, Policy};

/// The most messages that may wait for Redis at once: a few seconds of its work under a preset.
const MAX_WAITING: usize = 100_000;

pub(crate) struct RedisStore {
    pub encoder: Encoder,
    pub link: Link,
    batcher: Batcher,
    pub journal: Arc<Journal>,
    waiting: AtomicUsize,
    clock: Option<ManualClock>,
}

/// A call's places among the messages that wait for Redis.
pub(crate) struct Admission<'a> {
    waiting: &'a AtomicUsize,
    messages: usize,
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        self.waiting.fetch_sub(self.messages, Relaxed);
    }
}

impl RedisStore {
    pub async fn open(
        address: Address,
        prefix: String,
        deadline: Duration,
        clock: Option<ManualClock>,
    ) -> Result<Self, Error> {
        let keys = Keys::new(prefix, address.is_sharded())?;
        let [probe, policy] =
            ["probe", "policy"].map(|it| keys.name(0, Key::new(Owner::default(), it)));
        let link = Link::open(address, deadline, OwnKeys { probe, policy }).await?;
        let journal = Arc::new(Journal::new(Clock::new(clock.clone())));
        Ok(Self {
            encoder: Encoder::new(keys),
            batcher: Batcher::start(link.clone(), journal.clone(), clock.clone()),
            link,
            journal,
            waiting: AtomicUsize::new(0),
            clock,
        })
    }

    /// Whether a key's expiry can stand for its window, as the plain rule's short path needs.
    pub fn is_on_server_clock(&self) -> bool {
        self.clock.is_none()
    }

    /// Has the link warn if other nodes announce another.
    pub fn announce_policy(&self, policy: &Policy) {
        self.link
            .announce_policy(crate::text::fingerprint("policy", &policy.to_toml()));
    }

    pub fn admit(&self, messages: usize) -> Result<Admission<'_>, Error> {
        let ahead = self.waiting.fetch_add(messages, Relaxed);
        let admission = Admission {
            waiting: &self.waiting,
            messages,
        };
        if ahead >= MAX_WAITING {
            Err(Error::Busy(ahead))
        } else {
            Ok(admission)
        }
    }

    /// One result for each of up to [`TURN`] commands, as if they were run one by one.
    pub async fn run(&self, ops: Few<Op>) -> impl Iterator<Item = Result<Outcome, Error>> + use<> {
        let replies = if ops.is_empty() {
            Few::new()
        } else {
            self.batcher.run(ops).await
        };
        replies.into_iter().map(|reply| reply.map_err(Error::from))
    }

    pub async fn run_one(&self, op: Op) -> Result<(), Error> {
        let _admission = self.admit(1)?;
        self.run([op].into())
            .await
            .try_for_each(|result| result.map(drop))
    }

    /// The running mutes of one whole space, or with `None` of all.
    pub async fn mutes(
        &self,
        namespace: &str,
        place: Option<Place<'_>>,
    ) -> Result<Vec<Muted>, Error> {
        let owner = Owner {
            namespace,
            place: place.unwrap_or_default(),
            nick: "",
        };
        let tags = self.encoder.keys.tags(owner.place);
        let lists = try_join_all(tags.map(|tag| self.mutes_under(tag, owner))).await?;
        let mut mutes = lists.concat();
        mutes.retain(|muted| place.is_none_or(|place| muted.place() == place));
        mutes.sort();
        Ok(mutes)
    }

    async fn mutes_under(&self, tag: u16, owner: Owner<'_>) -> Result<Vec<Muted>, Error> {
        type Lists = (Vec<(Vec<u8>, u64)>, Vec<(String, u64)>);
        let keys = [Key::mutes(owner.namespace), Key::mutes_of_format_1(owner)];
        let keys = keys.map(|key| self.encoder.keys.name(tag, key));
        let time = time_argument(self.clock.as_ref());
        let fill = |command: &mut redis::Cmd| {
            command
                .arg(keys.len())
                .arg(&keys[0])
                .arg(&keys[1])
                .arg(&time);
        };
        let (now, (listed, of_format_1)): (u64, Lists) =
            self.link.eval(&scripts::MUTES, fill).await?;
        let muted = |[space, room, nick]: [String; 3], end: u64| Muted {
            nick,
            space,
            room,
            remaining: Duration::from_millis(end - now),
        };
        let listed = listed
            .iter()
            .filter_map(|(who, end)| Some(muted(op::names_in(who)?, *end)));
        let in_room = |(nick, end)| muted([String::new(), owner.place.room.into(), nick], end);
        Ok(listed.chain(of_format_1.into_iter().map(in_room)).collect())
    }
}

/// The scripts' first argument: empty, unless a test supplies the time.
fn time_argument(clock: Option<&ManualClock>) -> String {
    clock
        .map(|clock| clock.now().to_string())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use echoguard_testkit::Redis;

    use super::*;
    use crate::plan::Action;
    use crate::rules::book::Rulebook;
    use crate::{Message, Verdict};

    #[tokio::test]
    #[ignore = "needs redis-server"]
    async fn a_command_sent_twice_gets_its_first_answer_twice() {
        let redis = Redis::start();
        let address = redis.url().parse().unwrap();
        let store = RedisStore::open(address, String::new(), Duration::from_secs(5), None);
        let store = store.await.unwrap();
        let strict = "preset = 'community'\n[mute]\nstrikes = 2";
        for (nick, policy, id, muted_for) in [
            ("a", "", "", None),
            ("b", "", "7", None),
            ("c", strict, "7", Some(120)),
        ] {
            let book = Rulebook::new(Policy::from_toml(policy).unwrap(), "").unwrap();
            let send_twice = async |id| {
                let message = Message::new(nick, "a message of more than twenty letters").id(id);
                let reading = book.read(&message, |_, _| false);
                let plan = book.plan(&reading);
                let token = store.encoder.token();
                let op = match book.plain_claim(&message).filter(|_| id.is_empty()) {
                    Some(claim) => store.encoder.plain(&claim, token),
                    None => store.encoder.plan(&plan, Action::Check, token),
                };
                let mut verdicts = Vec::new();
                for op in [op.clone(), op] {
                    let outcome = store.run([op].into()).await.next().unwrap().unwrap();
                    let verdict = Verdict::of(&plan, &outcome);
                    verdicts.push((verdict.is_allowed(), verdict.replayed, verdict.muted_for));
                }
                verdicts
            };
            assert_eq!(send_twice(id).await, [(true, false, None); 2]);
            assert_eq!(send_twice("").await, [(false, false, None); 2]);
            assert_eq!(send_twice("").await, [(false, false, muted_for); 2]);
        }
    }
}
