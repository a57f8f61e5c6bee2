//! A policy made ready for use: it finds the rules of a message's place, and makes its plan.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::Rules;
use super::exempt::{Exempt, Exemptions};
use super::mute::Mute;
use super::reading::Reading;
use crate::clock::millis;
use crate::plan::{Owner, PlainClaim, Plan, Reach};
use crate::{Error, Match, Message, Place, Policy, text};

/// On a text of fewer bytes, the rules for newcomers cost less than asking who sent it.
const WORTH_ASKING_FROM: usize = 20;

pub(crate) struct Rulebook {
    pub policy: Policy,
    pub namespace: String,
    everywhere: SpaceRules,
    spaces: HashMap<String, SpaceRules>,
}

struct SpaceRules {
    anywhere: PlaceRules,
    rooms: HashMap<String, PlaceRules>,
}

pub(super) struct PlaceRules {
    pub rules: Rules,
    pub exemptions: Option<Exemptions>,
    /// Some rule of the space favours regulars, so messages in any of its rooms must make them.
    learns_regulars: bool,
    /// The window, if the plain rule is all that there is.
    plain_window_ms: Option<u64>,
}

impl Rulebook {
    pub fn new(policy: Policy, namespace: &str) -> Result<Self, Error> {
        policy.validate()?;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        if namespace.len() > 32 || !namespace.bytes().all(is_allowed) {
            let problem = "takes up to 32 ASCII letters, digits and `-`";
            return Err(Error::invalid("namespace", problem));
        }
        text::prepare();
        let mut spaces = HashMap::new();
        for (name, space) in &policy.spaces {
            let mut rooms = policy.rooms.clone();
            rooms.extend(space.rooms.clone());
            spaces.insert(name.clone(), SpaceRules::new(&space.rules, &rooms));
        }
        Ok(Self {
            everywhere: SpaceRules::new(&policy.rules, &policy.rooms),
            spaces,
            namespace: namespace.to_owned(),
            policy,
        })
    }

    #[inline(always)]
    fn in_space(&self, space: &str) -> &SpaceRules {
        if self.spaces.is_empty() {
            return &self.everywhere;
        }
        self.spaces.get(space).unwrap_or(&self.everywhere)
    }

    #[inline(always)]
    fn at(&self, place: Place<'_>) -> &PlaceRules {
        let space = self.in_space(place.space);
        if space.rooms.is_empty() {
            return &space.anywhere;
        }
        space.rooms.get(place.room).unwrap_or(&space.anywhere)
    }

    #[inline(always)]
    pub fn owner<'a>(&'a self, nick: &'a str, place: Place<'a>) -> Owner<'a> {
        Owner {
            namespace: &self.namespace,
            place,
            nick,
        }
    }

    /// The message's one claim, if only the plain rule applies to it. This is the only test for
    /// that, though Redis sends a claim with an id the long way.
    #[inline(always)]
    pub fn plain_claim<'a>(&'a self, message: &'a Message<'a>) -> Option<PlainClaim<'a>> {
        let place_rules = self.at(message.place());
        let window_ms = place_rules.plain_window_ms?;
        if !message.attachments.is_empty() || message.ts.is_some() || message.text.is_empty() {
            return None;
        }
        Some(PlainClaim {
            owner: self.owner(&message.nick, message.place()),
            text: &message.text,
            is_exact: place_rules.rules.repeat.matching == Match::Exact,
            id: &message.id,
            window_ms,
        })
    }

    /// Reads a message that is within its limits. `is_regular` asks a store about the sender; a
    /// yes spares the work of the rules for newcomers, and a no leaves the question to the plan.
    #[inline(always)]
    pub fn read<'a>(
        &'a self,
        message: &'a Message<'a>,
        is_regular: impl FnOnce(Owner<'_>, Option<u64>) -> bool,
    ) -> Reading<'a> {
        let place_rules = self.at(message.place());
        let mut reading = Reading::new(message, place_rules);
        let is_worth_asking = message.text.len() >= WORTH_ASKING_FROM;
        if place_rules.learns_regulars && message.newcomer.is_none() && is_worth_asking {
            let owner = self.owner(&message.nick, message.place());
            if is_regular(owner.within(Reach::SenderInSpace), sent_ms(message)) {
                reading.newcomer = Some(false);
            }
        }
        reading
    }

    pub fn plan<'a>(&'a self, reading: &'a Reading<'a>) -> Plan<'a> {
        let Reading {
            message,
            place_rules,
            ..
        } = *reading;
        let (subject, subject_family) = reading.subject();
        let mut plan = Plan {
            owner: self.owner(&message.nick, message.place()),
            id: &message.id,
            sent_ms: sent_ms(message),
            subject,
            subject_family,
            claims: Vec::with_capacity(8),
            muting: None,
            learns_regulars: false,
        };
        let exemptions = place_rules.exemptions.as_ref();
        if exemptions.is_some_and(|exempt| exempt.covers_sender(message)) {
            return plan;
        }
        place_rules.rules.claim(reading, &mut plan);
        plan.muting = place_rules.rules.mute.as_ref().map(Mute::muting);
        plan.learns_regulars = place_rules.learns_regulars && message.newcomer.is_none();
        if reading.is_from_regular() {
            plan.claims.retain(|claim| claim.regular_limit.is_some());
            for claim in &mut plan.claims {
                claim.limit = claim.regular_limit.unwrap_or(claim.limit);
            }
            if let Some(muting) = &mut plan.muting {
                muting.limit = muting.regular_limit;
            }
        }
        plan
    }

    /// Whether a mute in this place would stop any message.
    pub fn has_mutes(&self, place: Place<'_>) -> bool {
        if place.space.is_empty() {
            return self.at(place).rules.mute.is_some();
        }
        let space = self.in_space(place.space);
        let mut places = space.rooms.values().chain([&space.anywhere]);
        places.any(|place| place.rules.mute.is_some())
    }

    /// Whom a mute by hand is for, if the place has mutes.
    pub fn sender_to_mute<'a>(
        &'a self,
        nick: &'a str,
        place: Place<'a>,
    ) -> Result<Owner<'a>, Error> {
        Message::new(nick, "").validate()?;
        place.validate()?;
        if !self.has_mutes(place) {
            return Err(Error::MutingOff);
        }
        Ok(self.owner(nick, place.whole_space()))
    }
}

fn sent_ms(message: &Message<'_>) -> Option<u64> {
    message.ts.map(|seconds| (seconds * 1000.0).round() as u64)
}

impl SpaceRules {
    fn new(anywhere: &Rules, rooms: &BTreeMap<String, Rules>) -> Self {
        let learns_regulars = rooms
            .values()
            .chain([anywhere])
            .any(Rules::favours_regulars);
        let room =
            |(name, rules): (&String, _)| (name.clone(), PlaceRules::new(rules, learns_regulars));
        Self {
            anywhere: PlaceRules::new(anywhere, learns_regulars),
            rooms: rooms.iter().map(room).collect(),
        }
    }
}

impl PlaceRules {
    fn new(rules: &Rules, learns_regulars: bool) -> Self {
        let repeat = &rules.repeat;
        let repeat_alone = Rules {
            repeat: repeat.clone(),
            ..Rules::default()
        };
        let is_plain = *rules == repeat_alone && repeat.is_plain() && !learns_regulars;
        let has_exemptions = rules.exempt != Exempt::default();
        Self {
            rules: rules.clone(),
            exemptions: has_exemptions.then(|| Exemptions::new(&rules.exempt, repeat.matching)),
            learns_regulars,
            plain_window_ms: is_plain.then(|| millis(repeat.window)),
        }
    }
}
