use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::fallback::{Fallback, combine};
use crate::plan::{Action, Outcome, Plan, Sender};
use crate::redis::{Address, Health, Link, State};
use crate::rules::{self, Rulebook};
use crate::store::memory::{MemoryStore, Settings};
use crate::store::redis::{Few, RedisStore, Request};
use crate::{Error, ManualClock, Message, Muted, Policy, Stats, Verdict};

/// What a check does while Redis is away, frozen or full.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnOutage {
    /// Decides from what this node has accepted, and marks the verdict `degraded`.
    #[default]
    Fallback,
    /// Allows every message, marked `degraded`.
    Allow,
    /// Returns [`Error::Unavailable`].
    Fail,
}

/// A guard whose state is in Redis, shared by any number of nodes.
///
/// Its calls mean what those of [`Guard`](crate::Guard) do. Concurrent calls share round trips,
/// so keep one guard and clone it. It needs a Tokio runtime.
///
/// ```no_run
/// # async fn example() -> Result<(), echoguard::Error> {
/// use echoguard::{Message, RedisGuard};
///
/// let guard = RedisGuard::connect("redis://127.0.0.1").await?;
/// if let Some(seconds) = guard.check(&Message::new("ann", "hello")).await?.retry_after() {
///     println!("You just said that. Try again in {seconds} s.");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct RedisGuard {
    rules: Arc<Rulebook>,
    stores: Arc<Stores>,
}

struct Stores {
    redis: RedisStore,
    fallback: Fallback,
    on_outage: OnOutage,
}

/// Settings for a [`RedisGuard`].
#[derive(Debug, Clone)]
#[must_use]
pub struct RedisGuardBuilder {
    address: Address,
    policy: Policy,
    key_prefix: String,
    deadline: Duration,
    on_outage: OnOutage,
    settings: Settings,
}

impl RedisGuardBuilder {
    /// The rules; by default, the repeat rule alone.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// What every key starts with; by default `echoguard:`.
    pub fn key_prefix(self, prefix: impl Into<String>) -> Self {
        Self {
            key_prefix: prefix.into(),
            ..self
        }
    }

    /// How long a call waits for Redis; by default 250 ms.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// What a check does without Redis.
    pub fn on_outage(self, on_outage: OnOutage) -> Self {
        Self { on_outage, ..self }
    }

    /// Caps the memory of the fallback, by default at 512 MiB.
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.settings.max_bytes = bytes;
        self
    }

    /// For tests: takes the time from this clock instead of the Redis server's. Such keys are
    /// not the recipe's, and must not be shared with guards on another clock.
    pub fn clock(mut self, clock: &ManualClock) -> Self {
        self.settings.clock = Some(clock.clone());
        self
    }

    /// Connects. A wrong password or a missing permission is an error; if Redis is only away,
    /// the guard starts in an outage and keeps trying.
    pub async fn connect(self) -> Result<RedisGuard, Error> {
        let rules = Arc::new(Rulebook::new(self.policy, "")?);
        let clock = self.settings.clock.clone();
        let fallback = Fallback::new(MemoryStore::new(self.settings)?);
        let redis = RedisStore::open(self.address, self.key_prefix, self.deadline, clock).await?;
        Ok(RedisGuard {
            rules,
            stores: Arc::new(Stores {
                redis,
                fallback,
                on_outage: self.on_outage,
            }),
        })
    }
}

impl RedisGuard {
    /// Connects with the default settings. [`Address`] has the forms of `url`.
    pub async fn connect(url: &str) -> Result<Self, Error> {
        Self::builder(url.parse()?).connect().await
    }

    /// Starts a guard with a policy or other settings.
    pub fn builder(address: Address) -> RedisGuardBuilder {
        RedisGuardBuilder {
            address,
            policy: Policy::default(),
            key_prefix: "echoguard:".into(),
            deadline: Duration::from_millis(250),
            on_outage: OnOutage::default(),
            settings: Settings::default(),
        }
    }

    /// The policy in force.
    pub fn policy(&self) -> &Policy {
        &self.rules.policy
    }

    /// A guard on the same connection and state under another policy.
    pub fn with_policy(&self, policy: Policy) -> Result<Self, Error> {
        self.in_namespace(&self.rules.namespace, policy)
    }

    /// A guard on the same connection whose senders never meet those of another namespace.
    pub fn in_namespace(&self, namespace: &str, policy: Policy) -> Result<Self, Error> {
        Ok(Self {
            rules: Arc::new(Rulebook::new(policy, namespace)?),
            stores: self.stores.clone(),
        })
    }

    /// Decides whether a message may be sent and, if so, starts its window, in one atomic step.
    pub async fn check(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        Ok(self.decide(&[*message], Action::Check).await?[0])
    }

    /// Checks messages as if they were sent one by one. If any is invalid, none is checked.
    pub async fn check_batch(&self, messages: &[Message<'_>]) -> Result<Vec<Verdict>, Error> {
        self.decide(messages, Action::Check)
            .await
            .map(Few::into_vec)
    }

    /// The verdict that [`check`](Self::check) would give. Records nothing.
    pub async fn peek(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        Ok(self.decide(&[*message], Action::Look).await?[0])
    }

    /// How long the message must wait, or `None` when nothing blocks it. Records nothing.
    #[doc(alias = "get_nick_msg_expire_time")]
    pub async fn remaining(&self, message: &Message<'_>) -> Result<Option<Duration>, Error> {
        Ok(self
            .peek(message)
            .await?
            .refusal
            .map(|refusal| refusal.wait()))
    }

    /// Starts the message's window without asking. It fails in an outage.
    #[doc(alias = "set_nick_msg_expire_time")]
    pub async fn record(&self, message: &Message<'_>) -> Result<(), Error> {
        self.write(message, Action::Record(0)).await
    }

    /// Takes back a message that was allowed but could not be delivered: with an id only that
    /// id's entries, without one the newest copy. Strikes stay. It fails in an outage.
    pub async fn release(&self, message: &Message<'_>) -> Result<(), Error> {
        self.write(message, Action::Release).await
    }

    /// Mutes a sender in a room (`""` for messages without one), replacing any running mute.
    pub async fn mute(&self, nick: &str, room: &str, duration: Duration) -> Result<(), Error> {
        self.hold(
            &self.rules.mutable(nick, room)?,
            rules::mute_length(duration)?,
        )
        .await
    }

    /// Ends a sender's mute, and forgets their strikes and earlier mutes.
    pub async fn unmute(&self, nick: &str, room: &str) -> Result<(), Error> {
        self.hold(&self.rules.mutable(nick, room)?, 0).await
    }

    /// Who is muted in a room, by nickname.
    pub async fn mutes(&self, room: &str) -> Result<Vec<Muted>, Error> {
        if !self.rules.has_mutes(room)? {
            return Ok(Vec::new());
        }
        self.stores.redis.held(&self.rules.namespace, room).await
    }

    /// Whether Redis answers, and what an operator should know about it.
    pub fn health(&self) -> Health {
        let mut health = self.link().health();
        if health.state == State::Up && self.stores.fallback.has_unshared() {
            health
                .warnings
                .push("degraded: windows begun without Redis are open on this node only".into());
        }
        health
    }

    /// Counts the windows that this node has noted for an outage.
    pub fn stats(&self) -> Stats {
        self.stores.fallback.store.stats()
    }

    /// The connection, for keeping other data in the same Redis.
    pub fn link(&self) -> &Link {
        self.stores.redis.link()
    }

    async fn decide(
        &self,
        messages: &[Message<'_>],
        action: Action,
    ) -> Result<Few<Verdict>, Error> {
        messages.iter().try_for_each(Message::validate)?;
        let plans: Few<Plan<'_>> = messages
            .iter()
            .map(|message| self.rules.plan(message))
            .collect();
        let is_exempt = |plan: &Plan<'_>| plan.claims.is_empty() && plan.hold.is_none();
        let requests: Few<Request<'_>> = (plans.iter().filter(|plan| !is_exempt(plan)))
            .map(|plan| Request {
                plan,
                action,
                objection: self.stores.fallback.objection(plan),
            })
            .collect();
        let mut replies = requests
            .iter()
            .zip(self.stores.redis.apply(&requests).await);
        let verdicts = plans.iter().map(|plan| {
            if is_exempt(plan) {
                return Ok(Verdict::default());
            }
            let (request, reply) = replies.next().expect("one reply for each request");
            Ok(rules::verdict(plan, &self.stores.settle(request, reply)?))
        });
        verdicts.collect()
    }

    async fn write(&self, message: &Message<'_>, action: Action) -> Result<(), Error> {
        message.validate()?;
        let plan = self.rules.plan(message);
        let request = Request {
            plan: &plan,
            action,
            objection: None,
        };
        self.stores.redis.apply(&[request]).await.remove(0)?;
        self.stores.fallback.store.apply(&plan, action);
        Ok(())
    }

    async fn hold(&self, sender: &Sender<'_>, length_ms: u64) -> Result<(), Error> {
        self.stores.redis.hold(sender, length_ms).await?;
        self.stores.fallback.store.hold(sender, length_ms);
        Ok(())
    }
}

impl Stores {
    fn settle(
        &self,
        &Request {
            plan,
            action,
            objection,
        }: &Request<'_>,
        reply: Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        match (reply, self.on_outage) {
            (Ok(shared), OnOutage::Fallback) => {
                let outcome = objection.map_or(shared, |objection| combine(shared, objection));
                // Noting the node's own hold again would lengthen it by a round trip.
                if action == Action::Check && objection.is_none_or(|it| it.held == 0) {
                    self.fallback.note(plan, &outcome);
                }
                Ok(outcome)
            }
            (Err(Error::Unavailable(_)), OnOutage::Fallback) => {
                Ok(self.fallback.decide(plan, action))
            }
            (Err(Error::Unavailable(_)), OnOutage::Allow) => Ok(Outcome {
                degraded: true,
                ..Outcome::default()
            }),
            (reply, _) => reply,
        }
    }
}

impl fmt::Debug for RedisGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisGuard")
            .field("address", self.link().address())
            .finish_non_exhaustive()
    }
}
