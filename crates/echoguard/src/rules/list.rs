//! Makes everything that has a part for each rule from the one list of them.

macro_rules! rules {
    ($(#[doc = $meaning:literal] $name:ident in $table:ident,)*) => {
        /// Each rule's table, for the public module `policy`.
        pub(crate) mod tables {
            pub use super::{exempt::Exempt, mute::Mute, repeat::Repeat};
            $(pub use super::$table::$name;)*
        }

        /// A rule of a policy.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Rule {
            /// The same message from the same sender.
            Repeat,
            $(#[doc = $meaning] $name,)*
            /// The sender is muted.
            Mute,
        }

        impl Rule {
            /// Every rule, in the order of their discriminants. Later releases may have more.
            pub const ALL: [Self; 2 + [$(Self::$name),*].len()] =
                [Self::Repeat, $(Self::$name,)* Self::Mute];

            /// The name used in policies and verdicts.
            pub const fn name(self) -> &'static str {
                match self {
                    Self::Repeat => "repeat",
                    $(Self::$name => stringify!($table),)*
                    Self::Mute => "mute",
                }
            }

            /// What it stops, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self {
                    Self::Repeat => "The same message from the same sender.",
                    $(Self::$name => $meaning.trim_start(),)*
                    Self::Mute => "Any message from a sender who is muted.",
                }
            }

            /// Whether it refuses a sender for what other senders have said.
            pub const fn spans_senders(self) -> bool {
                match self {
                    $(Self::$name => matches!($table::FAMILY.reach, crate::plan::Reach::Space),)*
                    Self::Repeat | Self::Mute => false,
                }
            }
        }

        impl std::fmt::Display for Rule {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        /// The rules of one place, or of all. A rule that is `None` is off.
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct Rules {
            /// The same message from the same sender. Always on.
            pub repeat: repeat::Repeat,
            $(#[doc = $meaning] pub $table: Option<$table::$name>,)*
            /// Mutes, earned by refusals or given by hand.
            pub mute: Option<mute::Mute>,
            /// Who and what the rules leave alone.
            pub exempt: exempt::Exempt,
            #[doc(hidden)]
            pub _more: crate::policy::More,
        }

        impl Rules {
            pub(crate) fn of_preset(preset: Preset) -> Self {
                Self {
                    repeat: repeat::Repeat::in_preset(preset),
                    $($table: Claims::in_preset(preset),)*
                    mute: mute::Mute::in_preset(preset),
                    ..Self::default()
                }
            }

            /// The longest time for which an accepted message counts under any rule.
            pub fn longest_window(&self) -> Duration {
                let windows = [$(self.$table.as_ref().map(Claims::window)),*];
                windows.into_iter().flatten().fold(self.repeat.window, Duration::max)
            }

            /// Makes every shadow rule refuse.
            pub fn enforce_shadow_rules(&mut self) {
                self.repeat.shadow = false;
                $(if let Some(rule) = &mut self.$table {
                    rule.shadow = false;
                })*
                if let Some(mute) = &mut self.mute {
                    mute.shadow = false;
                }
            }

            fn favours_regulars(&self) -> bool {
                let each = [$(self.$table.as_ref().is_some_and(Claims::favours_regulars)),*];
                let by_mute = self.mute.as_ref().is_some_and(mute::Mute::favours_regulars);
                self.repeat.favours_regulars() || by_mute || each.contains(&true)
            }

            fn claim<'a>(&self, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
                self.repeat.claim(reading, plan);
                $(if let Some(rule) = &self.$table {
                    rule.claim(reading, plan);
                })*
            }
        }

        /// One layer of a policy file: the top, a space or a room. It has only what it changes.
        ///
        /// `Rooms` and `Spaces` are the layers that it may hold. They are fields here because
        /// serde can neither refuse unknown keys nor give their lines through `flatten`.
        #[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub(crate) struct Layer<Rooms: Default, Spaces: Default> {
            #[serde(skip_serializing)]
            pub preset: Option<Preset>,
            pub repeat: repeat::Patch,
            $($table: Option<$table::Patch>,)*
            mute: Option<mute::Patch>,
            exempt: exempt::Patch,
            #[serde(skip_serializing)]
            pub rooms: Rooms,
            #[serde(skip_serializing)]
            pub spaces: Spaces,
        }

        impl<Rooms: Default, Spaces: Default> Layer<Rooms, Spaces> {
            /// The layer that leaves nothing of these rules to the one above.
            pub fn in_full(rules: &Rules) -> Self {
                Self {
                    repeat: repeat::Patch::in_full(&rules.repeat),
                    $($table: Some($table::Patch::in_full_or_off(rules.$table.as_ref())),)*
                    mute: Some(mute::Patch::in_full_or_off(rules.mute.as_ref())),
                    exempt: exempt::Patch::in_full(&rules.exempt),
                    ..Self::default()
                }
            }

            /// The rules that result from laying it over others.
            pub fn over(&self, above: &Rules) -> Rules {
                let mut rules = self.preset.map_or_else(|| above.clone(), Rules::of_preset);
                self.repeat.apply(&mut rules.repeat);
                $(if let Some(patch) = &self.$table {
                    patch.switch(&mut rules.$table);
                })*
                if let Some(patch) = &self.mute {
                    patch.switch(&mut rules.mute);
                }
                rules.exempt = above.exempt.extended_by(&self.exempt);
                rules
            }

            /// Checks the limits of each value.
            pub fn check(&self) -> Result<(), String> {
                self.repeat.check("repeat")?;
                $(if let Some(patch) = &self.$table {
                    patch.check(stringify!($table))?;
                })*
                if let Some(patch) = &self.mute {
                    patch.check("mute")?;
                }
                self.exempt.check("exempt")
            }
        }
    };
}
pub(super) use rules;
