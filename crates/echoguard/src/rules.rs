//! The rules, written once: a message becomes a plan, and a store's outcome a verdict.

use std::borrow::Cow;
use std::time::Duration;

use arrayvec::ArrayVec;
use hashbrown::{HashMap, HashSet};

use crate::clock::millis;
use crate::plan::{Claim, Hold, Lone, Outcome, Plan, Scope, Sender};
use crate::policy::{self, Period};
use crate::text::{self, Folded};
use crate::{Error, Match, Message, Policy, Refusal, Rule, Verdict};

/// A policy compiled for one namespace.
pub(crate) struct Rulebook {
    pub policy: Policy,
    pub namespace: String,
    everywhere: RoomRules,
    rooms: HashMap<String, RoomRules>,
}

impl Rulebook {
    pub fn new(policy: Policy, namespace: &str) -> Result<Self, Error> {
        policy.validate()?;
        if namespace.len() > 32
            || !namespace
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b == b'-')
        {
            return Err(Error::invalid(
                "namespace",
                "takes up to 32 ASCII letters, digits and `-`",
            ));
        }
        text::prepare();
        Ok(Self {
            everywhere: RoomRules::new(&policy.rules),
            rooms: policy
                .rooms
                .iter()
                .map(|(room, rules)| (room.clone(), RoomRules::new(rules)))
                .collect(),
            namespace: namespace.to_owned(),
            policy,
        })
    }

    #[inline]
    fn in_room(&self, room: &str) -> &RoomRules {
        if self.rooms.is_empty() {
            &self.everywhere
        } else {
            self.rooms.get(room).unwrap_or(&self.everywhere)
        }
    }

    /// The message's plan in its short form, if it has one.
    #[inline(always)]
    pub fn lone<'a>(&'a self, message: &Message<'a>) -> Option<Lone<'a>> {
        let rules = self.in_room(message.room);
        if !rules.is_lone || !message.id.is_empty() || message.text.is_empty() {
            return None;
        }
        let sender = Sender {
            namespace: &self.namespace,
            room: message.room,
            nick: message.nick,
        };
        Some(Lone {
            sender,
            text: message.text,
            is_exact: rules.matching == Match::Exact,
            claim: &rules.repeat,
        })
    }

    /// The plan for a message that is within its limits.
    #[inline(always)]
    pub fn plan<'a>(&'a self, message: &Message<'a>) -> Plan<'a> {
        let rules = self.in_room(message.room);
        let mut plan = Plan {
            sender: Sender {
                namespace: &self.namespace,
                room: message.room,
                nick: message.nick,
            },
            id: message.id,
            subject: Cow::Borrowed(""),
            is_attachment: false,
            shared: None,
            sketch: None,
            claims: ArrayVec::new(),
            hold: None,
        };
        if rules
            .exempt
            .as_ref()
            .is_some_and(|exempt| exempt.covers_sender(message))
        {
            return plan;
        }
        if !message.text.is_empty() {
            rules.claim_text(message.text, &mut plan);
        } else if !message.attachment.is_empty() {
            plan.subject = Cow::Borrowed(message.attachment);
            plan.is_attachment = true;
            plan.claims.push(&rules.repeat);
        }
        if let Some(slow) = &rules.slow {
            plan.claims.push(slow);
        }
        plan.hold = rules.mute.as_ref();
        plan
    }

    pub fn has_mutes(&self, room: &str) -> Result<bool, Error> {
        Message::new("anyone", "").room(room).validate()?;
        Ok(self.in_room(room).mute.is_some())
    }

    /// Whom a mute by hand is for, if the room's rules have mutes.
    pub fn mutable<'a>(&'a self, nick: &'a str, room: &'a str) -> Result<Sender<'a>, Error> {
        Message::new(nick, "").room(room).validate()?;
        self.in_room(room).mute.as_ref().ok_or(Error::MutingOff)?;
        Ok(Sender {
            namespace: &self.namespace,
            room,
            nick,
        })
    }
}

pub(crate) fn mute_length(duration: Duration) -> Result<u64, Error> {
    if !Period::is_valid(duration) {
        return Err(Error::invalid(
            "seconds",
            "must be more than 0 and at most 315360000 (ten years)",
        ));
    }
    Ok(millis(duration))
}

#[inline]
pub(crate) fn verdict(plan: &Plan<'_>, outcome: &Outcome) -> Verdict {
    let mut verdict = Verdict {
        replayed: outcome.replayed,
        degraded: outcome.degraded,
        ..Verdict::default()
    };
    let mut longest = 0;
    for (claim, &wait) in plan.claims.iter().zip(&outcome.waits) {
        if wait > 0 && claim.trial {
            verdict.shadow.insert(rule_of(claim));
        } else if wait > longest {
            longest = wait;
            verdict.refusal = Some(Refusal {
                rule: rule_of(claim),
                retry_after_ms: wait,
            });
        }
    }
    if outcome.held > 0 {
        verdict.refusal = Some(Refusal {
            rule: Rule::Mute,
            retry_after_ms: longest.max(outcome.held),
        });
        verdict.muted_for = outcome
            .hold_started
            .then(|| outcome.held.div_ceil(1000) as u32);
    } else if outcome.held_on_trial {
        verdict.shadow.insert(Rule::Mute);
    }
    verdict
}

/// The verdict on a [`Lone`] plan.
#[inline(always)]
pub(crate) fn lone_verdict((wait, degraded): (u64, bool)) -> Verdict {
    let refusal = (wait > 0).then_some(Refusal {
        rule: Rule::Repeat,
        retry_after_ms: wait,
    });
    Verdict {
        refusal,
        degraded,
        ..Verdict::default()
    }
}

fn rule_of(claim: &Claim) -> Rule {
    match claim.scope {
        Scope::Subject => Rule::Repeat,
        Scope::Near => Rule::Similar,
        Scope::Crowd => Rule::Raid,
        Scope::Sender => Rule::Slow,
    }
}

struct RoomRules {
    /// The repeat rule alone, on one copy, with no folding.
    is_lone: bool,
    matching: Match,
    repeat: Claim,
    /// With the least length that each applies to.
    similar: Option<(Claim, usize)>,
    raid: Option<(Claim, usize)>,
    slow: Option<Claim>,
    mute: Option<Hold>,
    exempt: Option<Exemptions>,
}

impl RoomRules {
    fn new(rules: &policy::Rules) -> Self {
        let claim = |scope, window, limit: u32, trial| Claim {
            scope,
            window_ms: millis(window),
            limit: limit as u16,
            trial,
            // A crowd's words and a fast typist's are not the sender's own flood.
            strikes: matches!(scope, Scope::Subject | Scope::Near),
        };
        let policy::Rules {
            repeat,
            similar,
            raid,
            slow,
            mute,
            exempt,
        } = rules;
        let only_repeat = *rules
            == policy::Rules {
                repeat: repeat.clone(),
                ..policy::Rules::default()
            };
        Self {
            is_lone: only_repeat
                && repeat.copies == 1
                && !repeat.shadow
                && repeat.matching != Match::Folded,
            matching: repeat.matching,
            repeat: claim(Scope::Subject, repeat.window, repeat.copies, repeat.shadow),
            similar: similar.as_ref().map(|rule| {
                (
                    claim(Scope::Near, rule.window, rule.copies, rule.shadow),
                    rule.min_length as usize,
                )
            }),
            raid: raid.as_ref().map(|rule| {
                (
                    claim(Scope::Crowd, rule.window, rule.senders, rule.shadow),
                    rule.min_length as usize,
                )
            }),
            slow: slow
                .as_ref()
                .map(|rule| claim(Scope::Sender, rule.window, rule.messages, rule.shadow)),
            mute: mute.as_ref().map(|rule| Hold {
                strikes: rule.strikes as u16,
                within_ms: millis(rule.within),
                ladder_ms: rule.durations.iter().copied().map(millis).collect(),
                quiet_ms: millis(Duration::from_hours(24)),
                trial: rule.shadow,
            }),
            exempt: (*exempt != policy::Exempt::default())
                .then(|| Exemptions::new(exempt, repeat.matching)),
        }
    }

    fn claim_text<'a>(&'a self, text: &'a str, plan: &mut Plan<'a>) {
        let visible = text::visible(text);
        let similar = self.similar.as_ref();
        let raid = self.raid.as_ref().filter(|_| !plan.sender.room.is_empty());
        let needs_folding = self.matching == Match::Folded || similar.is_some() || raid.is_some();
        let letters = needs_folding.then(|| Folded::letters(&visible));
        // Before collapsing: a wall of one emote is long, and a tail changes little of it.
        let near = similar
            .zip(letters.as_ref())
            .and_then(|((claim, least), letters)| Some((claim, letters.sketch(&visible, *least)?)));
        let mut folded = letters.map(Folded::collapse);
        let length = folded.as_ref().map_or(0, |folded| folded.length);
        let opens_exempt = self
            .exempt
            .as_ref()
            .is_some_and(|exempt| exempt.covers_visible(&visible));

        plan.subject = match folded.take_if(|_| self.matching == Match::Folded) {
            Some(folded) => Cow::Owned(folded.text),
            None if self.matching == Match::Exact => Cow::Borrowed(text),
            None => visible,
        };
        plan.shared = folded.map(|folded| folded.text);
        if opens_exempt
            || self
                .exempt
                .as_ref()
                .is_some_and(|exempt| exempt.messages.contains(&*plan.subject))
        {
            return;
        }
        plan.claims.push(&self.repeat);
        if let Some((claim, sketch)) = near {
            plan.sketch = Some(sketch);
            plan.claims.push(claim);
        }
        if let Some((claim, _)) = raid.filter(|(_, least)| length >= *least) {
            plan.claims.push(claim);
        }
    }
}

struct Exemptions {
    roles: HashSet<String>,
    nicks: HashSet<String>,
    prefixes: Vec<String>,
    /// In the form that `repeat` compares.
    messages: HashSet<String>,
    shorter_than: usize,
}

impl Exemptions {
    fn new(exempt: &policy::Exempt, matching: Match) -> Self {
        Self {
            roles: exempt.roles.iter().cloned().collect(),
            nicks: exempt.nicks.iter().cloned().collect(),
            prefixes: exempt.prefixes.clone(),
            messages: exempt
                .messages
                .iter()
                .map(|text| text::compared(text, matching).into_owned())
                .collect(),
            shorter_than: exempt.shorter_than as usize,
        }
    }

    fn covers_sender(&self, message: &Message<'_>) -> bool {
        self.roles.contains(message.role) || self.nicks.contains(message.nick)
    }

    fn covers_visible(&self, visible: &str) -> bool {
        visible.chars().take(self.shorter_than).count() < self.shorter_than
            || self
                .prefixes
                .iter()
                .any(|prefix| visible.starts_with(prefix))
    }
}
