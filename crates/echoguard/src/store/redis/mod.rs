//! The Redis store: plans go to one Lua script, over a link that follows the topology.

pub(crate) mod address;
mod batcher;
mod connect;
mod fault;
mod guess;
pub(crate) mod health;
mod keys;
pub(crate) mod link;
mod op;
mod supervisor;

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::try_join_all;

use address::Address;
use batcher::Batcher;
pub(crate) use batcher::Few;
use keys::Keys;
use link::{Link, Script};
use op::Encoder;

use super::Muted;
use crate::plan::{Action, Outcome, Plan, Sender};
use crate::{Error, ManualClock};

static HELD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("held.lua")));

pub(crate) struct Request<'a> {
    pub plan: &'a Plan<'a>,
    pub action: Action,
    /// What the node knows and Redis may not. A check with one records nothing but a strike.
    pub objection: Option<Outcome>,
}

pub(crate) struct RedisStore {
    encoder: Encoder,
    batcher: Batcher,
    clock: Option<ManualClock>,
}

impl RedisStore {
    pub async fn open(
        address: Address,
        prefix: String,
        deadline: Duration,
        clock: Option<ManualClock>,
    ) -> Result<Self, Error> {
        let keys = Keys::new(prefix, address.is_cluster())?;
        let mut probe_key = Vec::new();
        keys.write(
            &mut probe_key,
            0,
            &Sender {
                namespace: "",
                room: "",
                nick: "",
            },
            None,
            "probe",
        );
        let link = Link::open(address, deadline, probe_key, true).await?;
        Ok(Self {
            encoder: Encoder::new(keys, clock.is_none()),
            batcher: Batcher::start(link, clock.clone()),
            clock,
        })
    }

    pub fn link(&self) -> &Link {
        &self.batcher.link
    }

    /// One result for each request, as if they were applied one by one.
    pub async fn apply(&self, requests: &[Request<'_>]) -> Few<Result<Outcome, Error>> {
        if requests.is_empty() {
            return Few::new();
        }
        let ops = requests
            .iter()
            .map(|request| self.encoder.plan(request))
            .collect();
        self.batcher
            .run(ops)
            .await
            .into_iter()
            .map(|result| result.map_err(Error::from))
            .collect()
    }

    /// Holds a sender for a time, or with 0 clears all that is held against them.
    pub async fn hold(&self, sender: &Sender<'_>, length_ms: u64) -> Result<(), Error> {
        let results = self
            .batcher
            .run([self.encoder.hold(sender, length_ms)].into())
            .await;
        results
            .into_iter()
            .try_for_each(|result| result.map(drop).map_err(Error::from))
    }

    pub async fn held(&self, namespace: &str, room: &str) -> Result<Vec<Muted>, Error> {
        let (owner, now) = (
            Sender {
                namespace,
                room,
                nick: "",
            },
            &time_argument(self.clock.as_ref()),
        );
        let lists = self.encoder.keys.tags(&owner).map(|tag| async move {
            let mut key = Vec::new();
            self.encoder.keys.write(&mut key, tag, &owner, None, "held");
            self.link()
                .eval::<(u64, Vec<(String, u64)>)>(&HELD, |command| {
                    _ = command.arg(1).arg(&key).arg(now)
                })
                .await
        });
        let mut held = Vec::new();
        for (now, list) in try_join_all(lists).await? {
            held.extend(list.into_iter().map(|(nick, end)| Muted {
                nick,
                remaining: Duration::from_millis(end - now),
            }));
        }
        held.sort();
        Ok(held)
    }
}

/// The scripts' first argument: empty, unless the caller supplies the time.
fn time_argument(clock: Option<&ManualClock>) -> String {
    clock
        .map(|clock| clock.now().to_string())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use echoguard_testkit::Redis;

    use super::*;
    use crate::rules::{self, Rulebook};
    use crate::{Message, Policy};

    #[tokio::test]
    #[ignore = "needs redis-server"]
    async fn a_command_sent_twice_gets_its_first_answer_twice() {
        let redis = Redis::start();
        let address = redis.url().parse().unwrap();
        let store = RedisStore::open(address, String::new(), Duration::from_secs(5), None)
            .await
            .unwrap();
        let strict = "preset = 'community'\n[mute]\nstrikes = 2";
        for (nick, policy, id, muted_for) in [
            ("a", "", "", None),
            ("b", "", "7", None),
            ("c", strict, "7", Some(60)),
        ] {
            let book = Rulebook::new(Policy::from_toml(policy).unwrap(), "").unwrap();
            let send_twice = async |id| {
                let plan =
                    book.plan(&Message::new(nick, "a message of more than twenty letters").id(id));
                let op = store.encoder.plan(&Request {
                    plan: &plan,
                    action: Action::Check,
                    objection: None,
                });
                let mut verdicts = Vec::new();
                for op in [op.clone(), op] {
                    let outcome = store.batcher.run([op].into()).await.remove(0).unwrap();
                    let verdict = rules::verdict(&plan, &outcome);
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
