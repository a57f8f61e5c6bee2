//! The policy that the command line names.

use std::path::PathBuf;
use std::time::Duration;

use echoguard::policy::{Draft, parse_duration};
use echoguard::{Match, Policy, Preset};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Policy")]
pub struct Flags {
    /// A policy file; the flags below override it
    #[arg(long, env = "ECHOGUARD_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,
    /// default, community or live
    #[arg(long, env = "ECHOGUARD_PRESET", value_name = "NAME")]
    preset: Option<Preset>,
    /// How long a repeat is refused [default: 120s]
    #[arg(long, env = "ECHOGUARD_WINDOW", value_name = "DURATION", value_parser = parse_duration)]
    window: Option<Duration>,
    /// What counts as the same text: exact, visible or folded [default: visible]
    #[arg(long = "match", env = "ECHOGUARD_MATCH", value_name = "LEVEL")]
    matching: Option<Match>,
}

impl Flags {
    /// For a word that names a preset or else a file.
    pub fn named(name: &str) -> Self {
        match name.parse() {
            Ok(preset) => Self {
                preset: Some(preset),
                ..Self::default()
            },
            Err(_) => Self {
                policy: Some(name.into()),
                ..Self::default()
            },
        }
    }

    pub fn with_window(&self, window: Duration) -> Self {
        Self {
            window: Some(window),
            ..self.clone()
        }
    }

    /// The policy as a person would name it.
    pub fn describe(&self) -> String {
        let lower = |value: &dyn std::fmt::Debug| format!("{value:?}").to_lowercase();
        let parts = [
            self.policy.as_ref().map(|path| path.display().to_string()),
            self.preset
                .map(|preset| format!("the preset {}", lower(&preset))),
            self.window.map(|window| format!("a window of {window:?}")),
            self.matching
                .map(|matching| format!("match {}", lower(&matching))),
        ];
        let given: Vec<_> = parts.into_iter().flatten().collect();
        if given.is_empty() {
            "the default policy".into()
        } else {
            given.join(" with ")
        }
    }

    pub fn load(&self) -> anyhow::Result<Policy> {
        let mut draft = match &self.policy {
            Some(path) => Draft::from_file(path)?,
            None => Draft::default(),
        };
        self.preset.inspect(|&preset| draft.set_preset(preset));
        self.window.inspect(|&window| draft.set_window(window));
        self.matching.inspect(|&matching| draft.set_match(matching));
        let policy = Policy::from(draft);
        policy.validate()?;
        Ok(policy)
    }
}
