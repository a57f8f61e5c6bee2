//! What rules ask of a store, and the facts that it answers with. No rule is named here.

use std::borrow::Cow;

use arrayvec::ArrayVec;

use crate::text::Sketch;

pub(crate) const MAX_CLAIMS: usize = 4;

/// What a claim's key is made of, besides the room. The stores know them by their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The sender and the plan's subject. Every entry counts.
    Subject,
    /// The sender. Every entry counts.
    Sender,
    /// The sender. Entries count if their sketch is near the plan's.
    Near,
    /// The plan's shared text. Each other sender counts once.
    Crowd,
}

/// A request for one of a limited number of places under a key.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub scope: Scope,
    pub window_ms: u64,
    /// The claim is full when this many live entries count.
    pub limit: u16,
    /// When full, it is reported and left as it is, and the plan goes ahead.
    pub trial: bool,
    /// When full, it earns a strike.
    pub strikes: bool,
}

impl Claim {
    /// The most entries that a key keeps; those that end first make way.
    pub fn keep(&self) -> u16 {
        match self.scope {
            Scope::Subject | Scope::Sender => self.limit,
            // Room for the unrelated messages between two variations.
            Scope::Near => self.limit + 14,
            // Two for each sender, so that releasing the newer uncovers the older.
            Scope::Crowd => self.limit * 2,
        }
    }
}

/// A sender's state that blocks every plan for a time, and the strikes that lead to it.
#[derive(Debug, Clone)]
pub(crate) struct Hold {
    /// How many live strikes start a hold; 0 for never.
    pub strikes: u16,
    pub within_ms: u64,
    /// The length of each further hold. Never empty.
    pub ladder_ms: Vec<u64>,
    /// The ladder starts over after this long without a strike or a hold.
    pub quiet_ms: u64,
    /// Earned holds are reported, and block nothing.
    pub trial: bool,
}

/// Whose state a call is about.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sender<'a> {
    pub namespace: &'a str,
    pub room: &'a str,
    pub nick: &'a str,
}

/// One message's claims, to be decided in one atomic step.
pub(crate) struct Plan<'a> {
    pub sender: Sender<'a>,
    pub id: &'a str,
    /// The compared text, or the attachment.
    pub subject: Cow<'a, str>,
    pub is_attachment: bool,
    /// The key of a `Crowd` claim, where it is not the subject.
    pub shared: Option<String>,
    /// Present with a `Near` claim.
    pub sketch: Option<Sketch>,
    /// At most one for each scope.
    pub claims: ArrayVec<&'a Claim, MAX_CLAIMS>,
    pub hold: Option<&'a Hold>,
}

impl Plan<'_> {
    pub fn shared_text(&self) -> &str {
        self.shared.as_deref().unwrap_or(&self.subject)
    }

    /// The claim of a plan that only asks whether one key is free, as the default policy's does.
    #[cfg(feature = "redis")]
    pub fn lone_claim(&self) -> Option<&Claim> {
        match self.claims[..] {
            [
                claim @ Claim {
                    scope: Scope::Subject,
                    limit: 1,
                    ..
                },
            ] => (self.id.is_empty() && self.hold.is_none()).then_some(claim),
            _ => None,
        }
    }
}

/// A plan that only asks whether one text's key is free, in a form that fits in registers.
pub(crate) struct Lone<'a> {
    pub sender: Sender<'a>,
    /// As it was sent. Unless `is_exact`, the subject is its `visible` form.
    pub text: &'a str,
    pub is_exact: bool,
    pub claim: &'a Claim,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// Decide; record on a pass, and strike on a refusal.
    Check,
    /// Decide as `Check` would, and change nothing.
    Look,
    /// Record without deciding, as if it had been done this many milliseconds ago.
    Record(u64),
    /// Take back what the message recorded.
    Release,
}

/// What a store found. Times are milliseconds from now, and 0 means none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Outcome {
    /// For each claim of the plan, the time until it has a free place.
    pub waits: [u64; MAX_CLAIMS],
    /// What is left of a hold that blocks.
    pub held: u64,
    /// A hold on trial would block.
    pub held_on_trial: bool,
    /// This message started the hold.
    pub hold_started: bool,
    /// A live entry has the plan's id and subject.
    pub replayed: bool,
    pub degraded: bool,
}

impl Outcome {
    /// Whether the message is stopped.
    pub fn blocks(&self, plan: &Plan<'_>) -> bool {
        self.held > 0 || self.full(plan).any(|claim| !claim.trial)
    }

    /// Whether a claim that earns strikes stops it.
    pub fn earns_strike(&self, plan: &Plan<'_>) -> bool {
        self.full(plan).any(|claim| claim.strikes && !claim.trial)
    }

    /// The claims that have no free place.
    fn full<'p>(&self, plan: &'p Plan<'_>) -> impl Iterator<Item = &'p Claim> {
        plan.claims
            .iter()
            .zip(self.waits)
            .filter(|(_, wait)| *wait > 0)
            .map(|(claim, _)| *claim)
    }
}
