//! A message as the rules see it. What several rules ask of it is worked out once.

use std::cell::OnceCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::book::PlaceRules;
use crate::Message;
use crate::plan::Family;
use crate::text::{Forms, Likeness, MAX_REFERENCES, fingerprint};

pub(crate) struct Reading<'a> {
    pub(super) message: &'a Message<'a>,
    pub(super) place_rules: &'a PlaceRules,
    pub(super) text: Forms<'a>,
    /// The caller's word, or else what the store already knows.
    pub newcomer: Option<bool>,
    /// Sorted, since their order means nothing.
    attachments: Vec<&'a str>,
    is_exempt_text: bool,
    with_attachments: OnceCell<String>,
    sketch_alone: OnceCell<Arc<Likeness>>,
}

impl<'a> Reading<'a> {
    #[inline(always)]
    pub(super) fn new(message: &'a Message<'a>, place_rules: &'a PlaceRules) -> Self {
        let given = message.attachments.iter().filter(|name| !name.is_empty());
        let mut attachments: Vec<_> = given.map(|name| &**name).collect();
        attachments.sort_unstable();
        let exemptions = place_rules
            .exemptions
            .as_ref()
            .filter(|_| !message.text.is_empty());
        let mut reading = Self {
            is_exempt_text: false,
            message,
            place_rules,
            text: Forms::new(&message.text),
            newcomer: message.newcomer,
            attachments,
            with_attachments: OnceCell::new(),
            sketch_alone: OnceCell::new(),
        };
        reading.is_exempt_text = exemptions.is_some_and(|it| it.covers_text(&reading.text));
        reading
    }

    /// Whether the rules that compare messages apply to it.
    pub(super) fn is_compared(&self) -> bool {
        !self.is_exempt_text && (!self.message.text.is_empty() || self.has_attachments())
    }

    pub(super) fn is_from_regular(&self) -> bool {
        self.newcomer == Some(false)
    }

    pub(super) fn every_rule_strikes(&self) -> bool {
        let mute = self.place_rules.rules.mute.as_ref();
        mute.is_some_and(|mute| mute.every_rule)
    }

    pub(super) fn has_attachments(&self) -> bool {
        !self.attachments.is_empty()
    }

    /// The text at the policy's level of `match`.
    pub(super) fn compared_text(&self) -> &str {
        self.text.compared(self.place_rules.rules.repeat.matching)
    }

    /// The text and the attachments as one string, and the family of its key.
    pub(super) fn subject(&self) -> (&str, Family) {
        let text = self.compared_text();
        match self.attachments[..] {
            [] => (text, Family::TEXT),
            [only] if text.is_empty() => (only, Family::ATTACHMENT),
            _ => {
                // Each part follows its length, so that two parts cannot run together.
                let part = |part: &&str| format!("\0{}:{part}", part.len());
                let join = || self.attachments.iter().chain([&text]).map(part).collect();
                (self.with_attachments.get_or_init(join), Family::ATTACHMENT)
            }
        }
    }

    /// The fingerprints of its first few attachments.
    pub(super) fn attachments(&self) -> impl Iterator<Item = u64> {
        let few = self
            .attachments
            .chunk_by(|a, b| a == b)
            .take(MAX_REFERENCES);
        few.map(|copies| fingerprint("attachment", copies[0]))
    }

    pub(super) fn links_and_attachments(&self) -> impl Iterator<Item = u64> {
        let links = self.text.links().iter().copied();
        self.attachments().chain(links).take(MAX_REFERENCES)
    }

    /// What tells it for a variation of the same sender's other messages: its text, if that has
    /// `min_length` characters, and these references. `None` if there is nothing to tell by.
    pub(super) fn likeness(
        &self,
        min_length: u32,
        references: impl Iterator<Item = u64>,
    ) -> Option<Arc<Likeness>> {
        let mut likeness = Likeness::default();
        if self.text.says_as_much_as((min_length as usize).max(1)) {
            likeness = self.text.outline().likeness();
        }
        likeness.fingerprints.extend(references);
        let tells = likeness.sketch.is_some() || !likeness.fingerprints.is_empty();
        tells.then(|| Arc::new(likeness))
    }

    pub(super) fn sketch_alone(&self) -> Arc<Likeness> {
        let make = || {
            let sketch = Some(self.text.outline().sketch.clone());
            Arc::new(Likeness {
                sketch,
                fingerprints: SmallVec::new(),
            })
        };
        self.sketch_alone.get_or_init(make).clone()
    }
}
