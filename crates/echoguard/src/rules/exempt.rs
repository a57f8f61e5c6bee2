//! `exempt`: who and what the rules leave alone.

use hashbrown::HashSet;

use crate::policy::table::table;
use crate::policy::value::{Number, Texts};
use crate::text::{self, Forms};
use crate::{Match, Message};

table! {
    /// Who and what the rules leave alone. A space's or a room's lists add to those above it.
    Exempt {
        /// Roles that are free of every rule.
        roles as "roles": Vec<String>, Texts = Vec::new();
        /// Senders who are free of every rule.
        nicks as "nicks": Vec<String>, Texts = Vec::new();
        /// Texts that start with one of these are subject to `slow` and `mute` only.
        prefixes as "prefixes": Vec<String>, Texts = Vec::new();
        /// These texts are subject to `slow` and `mute` only.
        messages as "messages": Vec<String>, Texts = Vec::new();
        /// Texts of fewer characters are subject to `slow` and `mute` only.
        shorter_than as "shorter_than": u32, Number<0> = 0;
    }
}

impl Exempt {
    pub(super) fn extended_by(&self, patch: &Patch) -> Self {
        let mut own = self.clone();
        patch.apply(&mut own);
        Self {
            roles: union(&self.roles, own.roles),
            nicks: union(&self.nicks, own.nicks),
            prefixes: union(&self.prefixes, own.prefixes),
            messages: union(&self.messages, own.messages),
            ..own
        }
    }
}

fn union(above: &[String], own: Vec<String>) -> Vec<String> {
    let known: HashSet<_> = above.iter().collect();
    let added = own.into_iter().filter(|text| !known.contains(text));
    above.iter().cloned().chain(added).collect()
}

/// The table in a form that is quick to search.
pub(super) struct Exemptions {
    roles: HashSet<String>,
    nicks: HashSet<String>,
    prefixes: Vec<String>,
    /// In the form that `repeat` compares.
    messages: HashSet<String>,
    matching: Match,
    shorter_than: usize,
}

impl Exemptions {
    pub fn new(exempt: &Exempt, matching: Match) -> Self {
        let compared = |text: &String| text::compared(text, matching).into_owned();
        Self {
            roles: exempt.roles.iter().cloned().collect(),
            nicks: exempt.nicks.iter().cloned().collect(),
            prefixes: exempt.prefixes.clone(),
            messages: exempt.messages.iter().map(compared).collect(),
            matching,
            shorter_than: exempt.shorter_than as usize,
        }
    }

    pub fn covers_sender(&self, message: &Message<'_>) -> bool {
        let has_role = message
            .roles
            .iter()
            .any(|role| self.roles.contains(&**role));
        has_role || self.nicks.contains(&*message.nick)
    }

    pub fn covers_text(&self, text: &Forms<'_>) -> bool {
        let visible = text.visible();
        let is_short = visible.chars().take(self.shorter_than).count() < self.shorter_than;
        let has_prefix = self
            .prefixes
            .iter()
            .any(|prefix| visible.starts_with(prefix));
        is_short || has_prefix || self.messages.contains(text.compared(self.matching))
    }
}
