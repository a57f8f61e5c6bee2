use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crate::clock::millis;
use crate::plan::Action;
use crate::rules::book::Rulebook;
use crate::rules::mute;
use crate::store::memory::{MemoryStore, Prepared, Settings};
use crate::{Error, ManualClock, Message, Muted, Place, Policy, Stats, Verdict};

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

    /// Caps the memory, by default at 512 MiB. At the cap, it forgets regulars and texts that one
    /// newcomer said. Then the windows nearest their end go, and verdicts say `degraded`.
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
        if let Some(prepared) = self.prepare(message)
            && let Some(outcome) = self.store.check_plain(prepared, self.store.now())
        {
            return Ok(Verdict::of_plain_rule(message, outcome));
        }
        Ok(self.decide(message, Action::Check))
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
                let outcome = prepared.and_then(|it| self.store.check_plain(it, now));
                match outcome {
                    Some(outcome) => Verdict::of_plain_rule(message, outcome),
                    None => self.decide(message, Action::Check),
                }
            }));
        }
        Ok(verdicts)
    }

    /// The verdict that [`check`](Self::check) would give. Records nothing.
    pub fn peek(&self, message: &Message<'_>) -> Result<Verdict, Error> {
        self.apply(message, Action::Peek)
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
        self.apply(
            message,
            Action::Record {
                age_ms: millis(age),
            },
        )
        .map(drop)
    }

    /// Takes back a message that was allowed but could not be delivered: with an id only that
    /// id's entries, without one the newest copy. Strikes stay.
    pub fn release(&self, message: &Message<'_>) -> Result<(), Error> {
        self.apply(message, Action::Release).map(drop)
    }

    /// Mutes a sender, replacing any running mute. The place is a room's name (`""` for messages
    /// without one), or a [`Place`] with a space, in all of whose rooms the mute then holds.
    pub fn mute<'a>(
        &self,
        nick: &str,
        place: impl Into<Place<'a>>,
        duration: Duration,
    ) -> Result<(), Error> {
        let sender = self.rules.sender_to_mute(nick, place.into())?;
        self.store.mute(&sender, mute::length_by_hand(duration)?);
        Ok(())
    }

    /// Ends a sender's mute, and forgets their strikes and earlier mutes.
    pub fn unmute<'a>(&self, nick: &str, place: impl Into<Place<'a>>) -> Result<(), Error> {
        self.store
            .unmute(&self.rules.sender_to_mute(nick, place.into())?);
        Ok(())
    }

    /// Who is muted in a place, by nickname.
    pub fn mutes<'a>(&self, place: impl Into<Place<'a>>) -> Result<Vec<Muted>, Error> {
        let place = place.into();
        place.validate()?;
        let mut mutes = self.all_mutes()?;
        mutes.retain(|muted| muted.place() == place.whole_space());
        Ok(mutes)
    }

    /// Who is muted anywhere, by nickname.
    pub fn all_mutes(&self) -> Result<Vec<Muted>, Error> {
        let mut mutes = self.store.mutes(&self.rules.namespace);
        mutes.retain(|muted| self.rules.has_mutes(muted.place()));
        Ok(mutes)
    }

    /// Counts what the store holds, in all namespaces. It reads the whole store.
    pub fn stats(&self) -> Stats {
        self.store.stats()
    }

    /// Writes a snapshot of all namespaces while checks go on. It has the digests' key, and the
    /// nicknames, rooms and ids of mutes and of messages with an id, but no message text.
    pub fn save(&self, out: impl io::Write) -> io::Result<()> {
        self.store.save(out)
    }

    #[inline(always)]
    fn prepare<'a>(&'a self, message: &'a Message<'a>) -> Option<Prepared<'a>> {
        Some(self.store.prepare(&self.rules.plain_claim(message)?))
    }

    fn apply(&self, message: &Message<'_>, action: Action) -> Result<Verdict, Error> {
        message.validate()?;
        Ok(self.decide(message, action))
    }

    #[inline(never)]
    fn decide(&self, message: &Message<'_>, action: Action) -> Verdict {
        let age_ms = action.age_ms();
        let reading = self.rules.read(message, |sender, sent| {
            self.store.is_regular(sender, sent, age_ms)
        });
        let plan = self.rules.plan(&reading);
        Verdict::of(&plan, &self.store.apply(&plan, action))
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard")
            .field("policy", self.policy())
            .finish_non_exhaustive()
    }
}
