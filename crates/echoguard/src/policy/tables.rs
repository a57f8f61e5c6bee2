//! The tables of a policy. Each is declared once, and gets a typed form and a written one.

use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use super::value::{Count, Ladder, Match, Period, Plain, Texts, Written, checked};

macro_rules! table {
    (
        $(#[$doc:meta])* $name:ident, $patch:ident $(, $switch:ident)? {
            $($(#[$field_doc:meta])* $field:ident as $key:literal: $typed:ty, $written:ty = $default:expr;)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $typed,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        /// The table as a file gives it: only the keys that it changes.
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub(super) struct $patch {
            $(#[serde(skip_serializing_if = "Option::is_none")] $switch: Option<bool>,)?
            $(
                #[serde(rename = $key, default, deserialize_with = "checked")]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<$written>,
            )*
        }

        impl $patch {
            fn full(table: &$name) -> Self {
                Self { $($switch: None,)? $($field: Some(Written::write(&table.$field)),)* }
            }

            fn apply(&self, table: &mut $name) {
                $(if let Some(value) = &self.$field {
                    table.$field = value.read();
                })*
            }

            fn check(&self, table: &str) -> Result<(), String> {
                $(if let Some(Err(problem)) = self.$field.as_ref().map(Written::check) {
                    return Err(format!("{table}.{}: {problem}", $key));
                })*
                Ok(())
            }

            $(
                fn full_or_off(table: Option<&$name>) -> Self {
                    table.map_or(Self { $switch: Some(false), ..Self::default() }, Self::full)
                }

                fn switch(&self, table: &mut Option<$name>) {
                    match self.$switch {
                        Some(false) => *table = None,
                        _ => self.apply(table.get_or_insert_default()),
                    }
                }
            )?
        }
    };
}

table! {
    /// The same text from the same sender. Always on.
    Repeat, RepeatPatch {
        /// How long an accepted copy counts.
        window as "window": Duration, Period = Duration::from_secs(120);
        /// How many copies pass in any window.
        copies as "copies": u32, Count<1> = 1;
        /// What counts as the same text; `match` in a file.
        matching as "match": Match, Plain<Match> = Match::Visible;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

table! {
    /// One sender's variations on a text: random tails, inserted numbers.
    Similar, SimilarPatch, enabled {
        /// How long an accepted message counts.
        window as "window": Duration, Period = Duration::from_secs(120);
        /// How many variations pass. With 2, one correction always does.
        copies as "copies": u32, Count<1> = 2;
        /// Texts of fewer characters are left alone.
        min_length as "min_length": u32, Count<0> = 20;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

table! {
    /// One text, once folded, from many senders in a room.
    Raid, RaidPatch, enabled {
        /// How long a sender's copy counts.
        window as "window": Duration, Period = Duration::from_secs(60);
        /// How many different senders pass.
        senders as "senders": u32, Count<1> = 5;
        /// Texts of fewer characters are left alone, so that everyone may say "gg".
        min_length as "min_length": u32, Count<0> = 20;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

table! {
    /// Any messages from one sender.
    Slow, SlowPatch, enabled {
        /// How long an accepted message counts.
        window as "window": Duration, Period = Duration::from_secs(10);
        /// How many messages pass in any window.
        messages as "messages": u32, Count<1> = 5;
        /// Report instead of refusing.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

table! {
    /// Mutes, earned by refusals or given by hand.
    Mute, MutePatch, enabled {
        /// How many refusals by `repeat` or `similar` earn a mute; 0 means by hand only.
        strikes as "strikes": u32, Count<0> = 5;
        /// How long a strike counts.
        within as "within": Duration, Period = Duration::from_secs(60);
        /// The length of each further mute. The ladder resets after a quiet day.
        durations as "durations": Vec<Duration>, Ladder = [1, 10, 60].map(Duration::from_mins).into();
        /// Report earned mutes instead of enforcing them. Mutes by hand still hold.
        shadow as "shadow": bool, Plain<bool> = false;
    }
}

table! {
    /// Who and what the rules leave alone.
    Exempt, ExemptPatch {
        /// Roles that are free of every rule.
        roles as "roles": Vec<String>, Texts = Vec::new();
        /// Senders who are free of every rule.
        nicks as "nicks": Vec<String>, Texts = Vec::new();
        /// Texts that start with one of these are subject to `slow` and `mute` only.
        prefixes as "prefixes": Vec<String>, Texts = Vec::new();
        /// These texts are subject to `slow` and `mute` only.
        messages as "messages": Vec<String>, Texts = Vec::new();
        /// Texts of fewer characters are subject to `slow` and `mute` only.
        shorter_than as "shorter_than": u32, Count<0> = 0;
    }
}

/// The rules of one room, or of all. A rule that is `None` is off.
#[derive(Debug, Clone, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Rules {
    pub repeat: Repeat,
    pub similar: Option<Similar>,
    pub raid: Option<Raid>,
    pub slow: Option<Slow>,
    pub mute: Option<Mute>,
    pub exempt: Exempt,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct RulesPatch {
    pub repeat: RepeatPatch,
    pub similar: Option<SimilarPatch>,
    pub raid: Option<RaidPatch>,
    pub slow: Option<SlowPatch>,
    pub mute: Option<MutePatch>,
    pub exempt: ExemptPatch,
}

impl RulesPatch {
    fn full(rules: &Rules) -> Self {
        Self {
            repeat: RepeatPatch::full(&rules.repeat),
            similar: Some(SimilarPatch::full_or_off(rules.similar.as_ref())),
            raid: Some(RaidPatch::full_or_off(rules.raid.as_ref())),
            slow: Some(SlowPatch::full_or_off(rules.slow.as_ref())),
            mute: Some(MutePatch::full_or_off(rules.mute.as_ref())),
            exempt: ExemptPatch::full(&rules.exempt),
        }
    }

    pub fn over(&self, mut rules: Rules) -> Rules {
        self.repeat.apply(&mut rules.repeat);
        self.similar
            .iter()
            .for_each(|patch| patch.switch(&mut rules.similar));
        self.raid
            .iter()
            .for_each(|patch| patch.switch(&mut rules.raid));
        self.slow
            .iter()
            .for_each(|patch| patch.switch(&mut rules.slow));
        self.mute
            .iter()
            .for_each(|patch| patch.switch(&mut rules.mute));
        self.exempt.apply(&mut rules.exempt);
        rules
    }
}

impl Rules {
    pub(super) fn validate(&self) -> Result<(), String> {
        let full = RulesPatch::full(self);
        full.repeat.check("repeat")?;
        full.similar.unwrap_or_default().check("similar")?;
        full.raid.unwrap_or_default().check("raid")?;
        full.slow.unwrap_or_default().check("slow")?;
        full.mute.unwrap_or_default().check("mute")?;
        full.exempt.check("exempt")
    }
}

impl Serialize for Rules {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RulesPatch::full(self).serialize(serializer)
    }
}
