use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crate::clock::millis;
use crate::plan::Action;
use crate::rules::{self, Rulebook};
use crate::store::memory::{MemoryStore, Prepared, Settings};
use crate::{Error, ManualClock, Message, Muted, Policy, Stats, Verdict};

/// A guard that keeps its state in this process.
///
/// It is synchronous and safe to share between threads; a clone shares the state. It holds keyed
/// digests, never text, and gives back the memory of ended windows on its own.
#[derive(Clone)]
pub struct Guard {
    rules: Arc<Rulebook>,
    store: Arc<MemoryStore>,
}

/// Settings for a [`Guard`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GuardBuilder {
    policy: Policy,
    settings: Settings,
}

impl GuardBuilder {
    /// The rules; by default, the repeat rule alone.
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Takes the time from this clock instead of the system's.
    pub fn clock(mut self, clock: &ManualClock) -> Self {
        self.settings.clock = Some(clock.clone());
        self
    }

    /// Caps the memory, by default at 512 MiB. At the cap, the windows nearest their end go first
    /// and verdicts say `degraded`.
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.settings.max_bytes = bytes;
        self
    }

    /// A guard with no windows.
    pub fn build(self) -> Result<Guard, Error> {
        let rules = Arc::new(Rulebook::new(self.policy, "")?);
        Ok(Guard {
            rules,
            store: MemoryStore::new(self.settings)?,
        })
    }

    /// A guard with the windows and mutes of a snapshot from [`Guard::save`], less the time since.
    pub fn restore(self, snapshot: impl io::Read) -> Result<Guard, Error> {
        let rules = Arc::new(Rulebook::new(self.policy, "")?);
        Ok(Guard {
            rules,
            store: MemoryStore::restore(self.settings, snapshot)?,
        })
    }
}

impl Default for Guard {
    fn default() -> Self {
        Self::builder()
            .build()
            .expect("the default settings are valid")
    }
}

impl Guard {
    /// A guard under a policy.
    pub fn new(policy: Policy) -> Result<Self, Error> {
        Self::builder().policy(policy).build()
    }

    /// Starts a guard with a clock, a memory cap or a snapshot.
    pub fn builder() -> GuardBuilder {
        GuardBuilder::default()
    }

    /// The policy in force.
    pub fn policy(&self) -> &Policy {
        &self.rules.policy
    }

    /// A guard on the same state under another policy. Open windows run to their end, unless
    /// `match` changes what they are compared by.
    pub fn with_policy(&self, policy: Policy) -> Result<Self, Error> {
        self.in_namespace(&self.rules.namespace, policy)
    }

    /// A guard on the same store whose senders never meet those of another namespace.
    pub fn in_namespace(&self, namespace: &str, policy: Policy) -> Result<Self, Error> {
        Ok(Self {
            rules: Arc::new(Rulebook::new(policy, namespace)?),
            store: self.store.clone(),
        })
    }

    /// Decides whether a message may be sent and, if so, starts its window, in one atomic step.
    pub fn check(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        message.validate()?;
        let claimed = self
            .prepare(message)
            .and_then(|prepared| self.store.try_claim(prepared, self.store.now()));
        Ok(claimed.map_or_else(|| self.decide(message, Action::Check), rules::lone_verdict))
    }

    /// Checks messages as if they were sent one by one, faster. If any is invalid, none is checked.
    pub fn check_batch(&self, messages: &[Message<'_>]) -> Result<Vec<Verdict>, Error> {
        /// Enough for the first one's memory to have arrived when the last is hashed.
        const AHEAD: usize = 16;

        messages.iter().try_for_each(Message::validate)?;
        let mut verdicts = Vec::with_capacity(messages.len());
        for group in messages.chunks(AHEAD) {
            let mut ahead = [None; AHEAD];
            for (prepared, message) in ahead.iter_mut().zip(group) {
                *prepared = self.prepare(message);
            }
            let now = self.store.now();
            verdicts.extend(ahead.iter().zip(group).map(|(prepared, message)| {
                let claimed = prepared.and_then(|prepared| self.store.try_claim(prepared, now));
                claimed.map_or_else(|| self.decide(message, Action::Check), rules::lone_verdict)
            }));
        }
        Ok(verdicts)
    }

    /// The verdict that [`check`](Self::check) would give. Records nothing.
    pub fn peek(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        self.apply(message, Action::Look)
    }

    /// How long the message must wait, or `None` when nothing blocks it. Records nothing.
    #[doc(alias = "get_nick_msg_expire_time")]
    pub fn remaining(&self, message: &Message<'_>) -> Result<Option<Duration>, Error> {
        Ok(self.peek(message)?.refusal.map(|refusal| refusal.wait()))
    }

    /// Starts the message's window without asking.
    #[doc(alias = "set_nick_msg_expire_time")]
    pub fn record(&self, message: &Message<'_>) -> Result<(), Error> {
        self.record_past(message, Duration::ZERO)
    }

    /// Starts the window of a message that was accepted `age` ago, such as one from stored history.
    pub fn record_past(&self, message: &Message<'_>, age: Duration) -> Result<(), Error> {
        self.apply(message, Action::Record(millis(age))).map(drop)
    }

    /// Takes back a message that was allowed but could not be delivered: with an id only that
    /// id's entries, without one the newest copy. Strikes stay.
    pub fn release(&self, message: &Message<'_>) -> Result<(), Error> {
        self.apply(message, Action::Release).map(drop)
    }

    /// Mutes a sender in a room (`""` for messages without one), replacing any running mute.
    pub fn mute(&self, nick: &str, room: &str, duration: Duration) -> Result<(), Error> {
        self.store.hold(
            &self.rules.mutable(nick, room)?,
            rules::mute_length(duration)?,
        );
        Ok(())
    }

    /// Ends a sender's mute, and forgets their strikes and earlier mutes.
    pub fn unmute(&self, nick: &str, room: &str) -> Result<(), Error> {
        self.store.hold(&self.rules.mutable(nick, room)?, 0);
        Ok(())
    }

    /// Who is muted in a room, by nickname.
    pub fn mutes(&self, room: &str) -> Result<Vec<Muted>, Error> {
        let enforced = self.rules.has_mutes(room)?;
        Ok(if enforced {
            self.store.held(&self.rules.namespace, room)
        } else {
            Vec::new()
        })
    }

    /// Counts what the store holds, in all namespaces. It reads the whole store.
    pub fn stats(&self) -> Stats {
        self.store.stats()
    }

    /// Writes a snapshot of all namespaces while checks go on. It has the digests' key, and the
    /// nicknames and rooms of mutes, but no message text.
    pub fn save(&self, out: impl io::Write) -> io::Result<()> {
        self.store.save(out)
    }

    #[inline(always)]
    fn prepare(&self, message: &Message<'_>) -> Option<Prepared> {
        Some(self.store.prepare(&self.rules.lone(message)?))
    }

    fn apply(&self, message: &Message<'_>, action: Action) -> Result<Verdict, Error> {
        message.validate().map(|()| self.decide(message, action))
    }

    #[inline(never)]
    fn decide(&self, message: &Message<'_>, action: Action) -> Verdict {
        let plan = self.rules.plan(message);
        rules::verdict(&plan, &self.store.apply(&plan, action))
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard")
            .field("policy", self.policy())
            .finish_non_exhaustive()
    }
}
