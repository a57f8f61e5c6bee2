//! The `echoguard` program. It has no stable Rust API: programs use the crate `echoguard`.

mod api;
mod chat;
mod cli;
mod console;
mod data_dir;
mod excerpt;
mod http;
mod observe;
mod policy;
#[doc(hidden)]
pub mod replay;
mod serve;
mod snapshots;
mod surrogates;

use std::io::{self, Write};
use std::process::ExitCode;

use cli::Command;

#[doc(hidden)]
pub fn main() -> ExitCode {
    let result = match Command::from_arguments() {
        Command::Serve(options) => serve::run(*options),
        Command::Replay(options) => replay::run(&options),
        Command::Policy(flags) => flags
            .load()
            .and_then(|policy| Ok(io::stdout().write_all(policy.to_toml().as_bytes())?)),
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            let line = excerpt::harmless(&describe(&error));
            // If standard error is closed, the exit status is all that can be told.
            let _ = writeln!(io::stderr(), "error: {line}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// An error with its causes, on one line. The library's errors say all that their sources do.
fn describe(error: &anyhow::Error) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        parts.push(cause.to_string());
        if cause.is::<echoguard::Error>() {
            break;
        }
    }
    parts.join(": ")
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
