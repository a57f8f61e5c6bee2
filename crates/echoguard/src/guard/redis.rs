use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::outage::{OnOutage, Stores};
use crate::clock::millis;
use crate::plan::{Action, Outcome, PlainClaim, PlainOutcome};
use crate::redis::{Address, Health, Link, State};
use crate::rules::book::Rulebook;
use crate::rules::mute;
use crate::rules::reading::Reading;
use crate::store::memory::{MemoryStore, Settings};
use crate::store::redis::{Few, MuteChange, Op, RedisStore, TURN, Token};
use crate::{Error, ManualClock, Message, Muted, Place, Policy, Stats, Verdict};

/// A guard whose state is in Redis, shared by any number of nodes.
///
/// Its calls mean what those of [`Guard`](crate::Guard) do. Concurrent calls share round trips,
/// so keep one guard and clone it. It needs the Tokio runtime that connected it to live on.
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

/// A message on its way to Redis.
enum Request<'a> {
    /// No rule applies, so Redis is not asked.
    Exempt,
    Plain(PlainClaim<'a>, Token),
    Planned(Box<Reading<'a>>, Token),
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

    /// How long Redis may take over a command before it counts as away; by default 250 ms.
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
        let notes = MemoryStore::new(self.settings)?;
        let redis = RedisStore::open(self.address, self.key_prefix, self.deadline, clock).await?;
        redis.announce_policy(&rules.policy);
        let stores = Arc::new(Stores {
            redis,
            notes,
            on_outage: self.on_outage,
        });
        Ok(RedisGuard { rules, stores })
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
        let rules = Arc::new(Rulebook::new(policy, namespace)?);
        if namespace.is_empty() {
            self.stores.redis.announce_policy(&rules.policy);
        }
        Ok(Self {
            rules,
            stores: self.stores.clone(),
        })
    }

    /// Decides whether a message may be sent and, if so, starts its window, in one atomic step.
    pub async fn check(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        self.decide_one(message, Action::Check).await
    }

    /// Checks messages as if they were sent one by one. If any is invalid, none is checked.
    pub async fn check_batch(&self, messages: &[Message<'_>]) -> Result<Vec<Verdict>, Error> {
        messages.iter().try_for_each(Message::validate)?;
        let _admission = self.stores.redis.admit(messages.len())?;
        let mut verdicts = Vec::with_capacity(messages.len());
        for turn in messages.chunks(TURN) {
            let mut ops = Few::new();
            let request = |message| self.request(message, Action::Check, &mut ops);
            let requests: Vec<_> = turn.iter().map(request).collect();
            let mut replies = self.stores.redis.run(ops).await;
            for (message, request) in turn.iter().zip(requests) {
                verdicts.push(self.verdict(message, request, Action::Check, &mut replies)?);
            }
        }
        Ok(verdicts)
    }

    /// The verdict that [`check`](Self::check) would give. Records nothing.
    pub async fn peek(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        self.decide_one(message, Action::Peek).await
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
        self.record_past(message, Duration::ZERO).await
    }

    /// Starts the window of a message that was accepted `age` ago. It fails in an outage.
    pub async fn record_past(&self, message: &Message<'_>, age: Duration) -> Result<(), Error> {
        self.write(
            message,
            Action::Record {
                age_ms: millis(age),
            },
        )
        .await
    }

    /// Takes back a message that was allowed but could not be delivered: with an id only that
    /// id's entries, without one the newest copy. Strikes stay. It fails in an outage.
    pub async fn release(&self, message: &Message<'_>) -> Result<(), Error> {
        self.write(message, Action::Release).await
    }

    /// Mutes a sender, as [`Guard::mute`](crate::Guard::mute) does. It fails in an outage.
    pub async fn mute<'a>(
        &self,
        nick: &str,
        place: impl Into<Place<'a>>,
        duration: Duration,
    ) -> Result<(), Error> {
        let Stores { redis, notes, .. } = &*self.stores;
        let sender = self.rules.sender_to_mute(nick, place.into())?;
        let length_ms = mute::length_by_hand(duration)?;
        redis
            .run_one(redis.encoder.mute(sender, MuteChange::Set { length_ms }))
            .await?;
        notes.mute(&sender, length_ms);
        Ok(())
    }

    /// Ends a sender's mute, and forgets their strikes and earlier mutes. It fails in an outage.
    pub async fn unmute<'a>(&self, nick: &str, place: impl Into<Place<'a>>) -> Result<(), Error> {
        let redis = &self.stores.redis;
        let sender = self.rules.sender_to_mute(nick, place.into())?;
        redis
            .run_one(redis.encoder.mute(sender, MuteChange::Clear))
            .await?;
        self.stores.note_unmute(sender);
        Ok(())
    }

    /// Who is muted in a place, by nickname.
    pub async fn mutes<'a>(&self, place: impl Into<Place<'a>>) -> Result<Vec<Muted>, Error> {
        let place = place.into();
        place.validate()?;
        if !self.rules.has_mutes(place) {
            return Ok(Vec::new());
        }
        self.stores
            .redis
            .mutes(&self.rules.namespace, Some(place.whole_space()))
            .await
    }

    /// Who is muted anywhere, by nickname.
    pub async fn all_mutes(&self) -> Result<Vec<Muted>, Error> {
        let mut mutes = self.stores.redis.mutes(&self.rules.namespace, None).await?;
        mutes.retain(|muted| self.rules.has_mutes(muted.place()));
        Ok(mutes)
    }

    /// Whether Redis answers, and what an operator should know about it.
    pub fn health(&self) -> Health {
        let mut health = self.link().health();
        if health.state == State::Up && !self.stores.redis.journal.is_empty() {
            let warning = "degraded: some windows begun without Redis are not written back yet";
            health.warnings.push(warning.into());
        }
        health
    }

    /// Counts the windows that this node has noted for an outage.
    pub fn stats(&self) -> Stats {
        self.stores.notes.stats()
    }

    /// Where its Redis is.
    pub fn address(&self) -> &Address {
        self.link().address()
    }

    #[doc(hidden)]
    pub fn link(&self) -> &Link {
        &self.stores.redis.link
    }

    async fn decide_one(&self, message: &Message<'_>, action: Action) -> Result<Verdict, Error> {
        message.validate()?;
        let _admission = self.stores.redis.admit(1)?;
        let mut ops = Few::new();
        let request = self.request(message, action, &mut ops);
        let mut replies = self.stores.redis.run(ops).await;
        self.verdict(message, request, action, &mut replies)
    }

    /// Who is a regular is for Redis to say, so that all nodes agree.
    fn read<'a>(&'a self, message: &'a Message<'a>) -> Reading<'a> {
        self.rules.read(message, |_, _| false)
    }

    /// Adds the message's command to `ops`, unless it is exempt.
    fn request<'a>(
        &'a self,
        message: &'a Message<'a>,
        action: Action,
        ops: &mut Few<Op>,
    ) -> Request<'a> {
        let redis = &self.stores.redis;
        let token = redis.encoder.token();
        if action == Action::Check
            && redis.is_on_server_clock()
            && let Some(claim) = self.rules.plain_claim(message)
            // A bare command cannot keep an id.
            && claim.id.is_empty()
        {
            ops.push(redis.encoder.plain(&claim, token));
            return Request::Plain(claim, token);
        }
        let reading = Box::new(self.read(message));
        let plan = self.rules.plan(&reading);
        if plan.is_empty() {
            return Request::Exempt;
        }
        ops.push(redis.encoder.plan(&plan, action, token));
        Request::Planned(reading, token)
    }

    /// Takes the request's reply from `replies`, if it has one.
    fn verdict<'a>(
        &'a self,
        message: &'a Message<'a>,
        request: Request<'a>,
        action: Action,
        replies: &mut impl Iterator<Item = Result<Outcome, Error>>,
    ) -> Result<Verdict, Error> {
        let mut next_reply = || replies.next().expect("each command has a reply");
        let (reading, token, reply) = match request {
            Request::Exempt => return Ok(Verdict::allowed()),
            Request::Planned(reading, token) => (reading, token, next_reply()),
            Request::Plain(claim, token) => {
                let reply = next_reply();
                if let Ok(outcome) = &reply {
                    let wait_ms = outcome.full.first().map_or(0, |full| full.wait_ms);
                    if wait_ms > 0 || self.stores.note_plain(&claim) {
                        let outcome = PlainOutcome {
                            wait_ms,
                            ..PlainOutcome::default()
                        };
                        return Ok(Verdict::of_plain_rule(message, outcome));
                    }
                }
                (Box::new(self.read(message)), token, reply)
            }
        };
        let plan = self.rules.plan(&reading);
        let outcome = self.stores.settle(&plan, action, token, reply)?;
        Ok(Verdict::of(&plan, &outcome))
    }

    async fn write(&self, message: &Message<'_>, action: Action) -> Result<(), Error> {
        message.validate()?;
        let Stores { redis, notes, .. } = &*self.stores;
        let mut ops = Few::new();
        let Request::Planned(reading, _) = self.request(message, action, &mut ops) else {
            return Ok(());
        };
        redis.run_one(ops.remove(0)).await?;
        let plan = self.rules.plan(&reading);
        match action {
            Action::Release => self.stores.note_release(&plan),
            _ => _ = notes.apply(&plan, action),
        }
        Ok(())
    }
}

impl fmt::Debug for RedisGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisGuard")
            .field("address", self.address())
            .finish_non_exhaustive()
    }
}
