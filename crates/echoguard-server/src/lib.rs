//! The `echoguard` program. It has no stable Rust API: programs use the crate `echoguard`.

mod api;
mod chat;
mod cli;
mod console;
mod excerpt;
mod guard;
mod http;
mod observe;
mod policy;
#[doc(hidden)]
pub mod replay;
mod serve;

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
            eprintln!("error: {}", excerpt::harmless(&format!("{error:#}")));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
