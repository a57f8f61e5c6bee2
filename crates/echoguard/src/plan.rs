//! What the rules ask of a store, and the facts that it answers with.
//!
//! A store keeps a *log* under each key, with an *entry* for each accepted message. A rule makes
//! *claims*: each asks for a place in one log, and is *full* when too many entries count against
//! the message. A *plan* is all the claims of one message, decided in one atomic step.

use std::sync::Arc;
use std::time::Duration;

use crate::clock::millis;
use crate::text::Likeness;
use crate::{Earlier, Place, Rule};

/// The most earlier messages that a verdict names.
pub(crate) const MAX_EARLIER: usize = 32;
/// A log keeps this many of its newest entries in full. Of older ones it keeps only an end and an
/// identity, in an *overflow* that is never scanned, so that a large count costs no more.
pub(crate) const FULL_ENTRIES: usize = MAX_EARLIER;
/// A crowd's log keeps so many of a sender, so that releasing the newer uncovers the older.
pub(crate) const ENTRIES_PER_SENDER: u16 = 2;

/// A sender is a newcomer for this long after their first accepted message.
pub(crate) const NEWCOMER_FOR_MS: u64 = 10 * 60_000;
/// A regular becomes a newcomer again after a silence this long.
pub(crate) const FORGOTTEN_AFTER_MS: u64 = 30 * 24 * 3_600_000;
/// A regular's last visit is written down at most this often.
pub(crate) const VISIT_NOTED_EVERY_MS: u64 = 60_000;
/// A late message's entries are kept as much longer as it is late, up to this.
pub(crate) const LONGEST_BACKLOG_MS: u64 = 3_600_000;

/// Whose state a key holds. An empty part is no part of the key.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Owner<'a> {
    pub namespace: &'a str,
    pub place: Place<'a>,
    pub nick: &'a str,
}

impl Owner<'_> {
    /// The part of a message's owner that a key of this reach has.
    pub fn within(self, reach: Reach) -> Self {
        let place = self.place.whole_space();
        match reach {
            Reach::SenderInRoom => self,
            Reach::SenderInSpace => Self { place, ..self },
            Reach::Space => Self {
                place,
                nick: "",
                ..self
            },
        }
    }
}

/// Whose messages share a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    SenderInRoom,
    SenderInSpace,
    Space,
}

/// A kind of key. Both its names are stored, so neither may change or be used twice.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Family {
    /// Its name on Redis.
    #[cfg_attr(not(feature = "redis"), expect(dead_code))]
    pub name: &'static str,
    /// Its name in the embedded store.
    pub number: u8,
    pub reach: Reach,
}

impl Family {
    /// A sender's copies of one text. With no room or space, this is the recipe's key.
    pub const TEXT: Self = Self {
        name: "text",
        number: 0,
        reach: Reach::SenderInRoom,
    };
    /// A sender's copies of one message with attachments.
    pub const ATTACHMENT: Self = Self {
        name: "attachment",
        number: 1,
        ..Self::TEXT
    };
}

/// What a key is about, besides its owner.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Topic<'a> {
    Anything,
    /// The plan's subject.
    Subject,
    Text(&'a str),
    Fingerprint(u64),
}

/// Which of a log's open entries count against a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    /// All of them.
    Copies,
    /// All of them, but a message whose id is already there takes no second place.
    Messages,
    /// Those with a likeness like the claim's, once for each group other than the claim's own.
    Alike,
    /// One for each group other than the claim's own. If the newest entry has a likeness unlike
    /// the claim's, the key belongs to another text, and the claim leaves it alone.
    Crowd,
}

/// What entries must have in common to count as one.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Group<'a> {
    Subject,
    Text(&'a str),
    Room,
    Sender,
}

/// How a log is kept and counted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LogShape {
    pub count: Count,
    pub window_ms: u64,
    /// The most entries that it keeps; those that end first make way.
    pub keep: u16,
    /// How long an entry with an id stays after its end, so that an edit is still known for one.
    pub id_memory_ms: u64,
}

impl LogShape {
    pub fn new(count: Count, window: Duration, keep: u32) -> Self {
        Self {
            count,
            window_ms: millis(window),
            keep: keep as u16,
            id_memory_ms: 0,
        }
    }

    pub fn overflows(&self) -> bool {
        usize::from(self.keep) > FULL_ENTRIES
    }
}

/// A request for a place in a log.
#[derive(Debug, Clone)]
pub(crate) struct Claim<'a> {
    pub rule: Rule,
    pub family: Family,
    pub topic: Topic<'a>,
    pub log: LogShape,
    pub group: Group<'a>,
    pub likeness: Option<Arc<Likeness>>,
    /// The share of two sketches that must be equal, in percent.
    pub near_percent: u8,
    /// How many places there are for a newcomer.
    pub limit: u16,
    /// How many there are for a regular. With `None`, regulars are neither counted nor refused.
    pub regular_limit: Option<u16>,
    /// How many places the message takes.
    pub weight: u16,
    /// When full, it is reported and left as it is, and the plan goes ahead.
    pub shadow: bool,
    /// When full, it earns a strike, unless the last one is more recent than this.
    pub strike_gap_ms: Option<u16>,
}

impl Claim<'_> {
    /// A claim of one place, with one limit for everyone, whose every refusal is a strike.
    pub fn new(rule: Rule, family: Family, log: LogShape, limit: u32) -> Self {
        Self {
            rule,
            family,
            topic: Topic::Anything,
            log,
            group: Group::Subject,
            likeness: None,
            near_percent: 0,
            limit: limit as u16,
            regular_limit: Some(limit as u16),
            weight: 1,
            shadow: false,
            strike_gap_ms: Some(0),
        }
    }

    /// Whether its entries name their messages, for a verdict's `earlier`.
    pub fn names_messages(&self) -> bool {
        self.log.count != Count::Messages
    }
}

/// How strikes lead to mutes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Muting<'a> {
    pub strikes: LogShape,
    /// How many strikes start a mute for a newcomer, and for a regular. 0 is never.
    pub limit: u16,
    pub regular_limit: u16,
    /// The length of each further mute. Never empty.
    pub ladder: &'a [Duration],
    /// The ladder starts over after this long without a strike or a mute.
    pub quiet_ms: u64,
    /// Earned mutes are reported, and block nothing.
    pub shadow: bool,
}

/// One message's claims.
pub(crate) struct Plan<'a> {
    pub owner: Owner<'a>,
    pub id: &'a str,
    /// When the message was sent, in Unix milliseconds, if the caller says.
    pub sent_ms: Option<u64>,
    /// The message as `repeat` compares it, and the family of its key.
    pub subject: &'a str,
    pub subject_family: Family,
    /// A retry is looked for in the first one's log.
    pub claims: Vec<Claim<'a>>,
    pub muting: Option<Muting<'a>>,
    /// Whether the store must remember the sender, to tell newcomers from regulars. If not, each
    /// claim's `limit` holds.
    pub learns_regulars: bool,
}

impl Plan<'_> {
    /// Whether there is nothing to ask of a store, as for an exempt sender.
    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.muting.is_none() && !self.learns_regulars
    }

    /// The room within which the id is unique. Without a space, no key spans two rooms.
    pub fn room_of_id(&self) -> &str {
        let Place { space, room } = self.owner.place;
        if space.is_empty() { "" } else { room }
    }

    /// The sender's message with this id in this room, as a verdict's `earlier` would name it.
    pub fn label(&self, id: &str) -> Option<Earlier> {
        (!id.is_empty()).then(|| Earlier {
            id: id.into(),
            room: self.owner.place.room.into(),
            nick: self.owner.nick.into(),
        })
    }
}

/// The whole plan of a message under the plain rule: one key, which is free or not. Stores have
/// a short path for it.
#[derive(Clone, Copy)]
pub(crate) struct PlainClaim<'a> {
    pub owner: Owner<'a>,
    /// As it was sent. Unless `is_exact`, the subject is its `visible` form.
    pub text: &'a str,
    pub is_exact: bool,
    pub id: &'a str,
    pub window_ms: u64,
}

/// What a plain claim found.
#[derive(Default)]
pub(crate) struct PlainOutcome {
    /// What is left of the key's window, or 0 if it was free.
    pub wait_ms: u64,
    /// The id of the message that started that window.
    pub earlier_id: Option<String>,
    pub degraded: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// Decide; record on a pass, and strike on a refusal.
    Check,
    /// Decide as `Check` would, and change nothing.
    Peek,
    /// Record without deciding, as if it had been done this long ago.
    Record { age_ms: u64 },
    /// Take back what the message recorded.
    Release,
}

impl Action {
    pub fn age_ms(self) -> u64 {
        if let Self::Record { age_ms } = self {
            age_ms
        } else {
            0
        }
    }
}

/// What a store found. Waits run from the time of the message.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outcome {
    /// In the order of the plan's claims.
    pub full: Vec<Full>,
    /// What is left of the sender's mute, or 0.
    pub muted_ms: u64,
    /// A shadow mute would block the message.
    pub shadow_muted: bool,
    /// This message started the mute.
    pub mute_started: bool,
    /// An open entry has the plan's id and subject.
    pub replayed: bool,
    pub degraded: bool,
}

/// A claim that has no free place.
#[derive(Debug, Clone)]
pub(crate) struct Full {
    /// Its place in the plan.
    pub claim: usize,
    pub wait_ms: u64,
    /// The entries that counted and name their message, each with when it was sent. Oldest first.
    pub counted: Vec<(u64, Arc<Earlier>)>,
}

impl Outcome {
    /// Whether the message is stopped.
    pub fn blocks(&self, plan: &Plan<'_>) -> bool {
        self.muted_ms > 0 || self.full.iter().any(|full| !plan.claims[full.claim].shadow)
    }
}
