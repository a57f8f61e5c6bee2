//! The commands. Each keeps its flags beside its code.

use clap::Parser;
use clap::error::ErrorKind;

use crate::{excerpt, policy, replay, serve};

/// A flood guard for chat: no nickname sends the same message twice within a window.
#[derive(Parser)]
#[command(name = "echoguard", version)]
pub enum Command {
    /// Run the HTTP API, its console and the chat room
    Serve(Box<serve::Options>),
    /// Show what a policy would have refused in a chat log
    Replay(Box<replay::Options>),
    /// Check a policy and print it in full
    Policy(policy::Flags),
}

impl Command {
    /// Exits on a mistake, with one line that says what it is.
    pub fn from_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            if !error.use_stderr()
                || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            {
                error.exit();
            }
            let text = error.to_string();
            let lines = text
                .lines()
                .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
            // A stray argument may be an address with a password in it.
            let words = lines
                .flat_map(str::split_whitespace)
                .map(|word| if word.contains('@') { "'***'" } else { word });
            eprintln!(
                "{} (see --help)",
                excerpt::harmless(&words.collect::<Vec<_>>().join(" "))
            );
            std::process::exit(error.exit_code())
        })
    }
}
