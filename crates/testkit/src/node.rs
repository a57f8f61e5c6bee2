use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};

use tempfile::TempDir;

use crate::signal;

/// A running `echoguard serve`, killed when dropped.
pub struct Node {
    /// The listeners, as `host:port`. The chat room's is empty under `--no-chat`.
    pub api: String,
    pub chat: String,
    pub process: Child,
    scratch: TempDir,
}

impl Node {
    /// `program` is the command that `serve` and the flags are added to. Unless they say otherwise,
    /// it gets free ports and a data folder of its own.
    pub fn start(mut program: Command, flags: &[&str]) -> Self {
        let scratch = TempDir::new().unwrap();
        program
            .arg("serve")
            .args(flags)
            .env("ECHOGUARD_DATA_DIR", scratch.path().join("data"));
        program
            .env("ECHOGUARD_LISTEN", "127.0.0.1:0")
            .env("ECHOGUARD_API_LISTEN", "127.0.0.1:0");
        let log = File::create(scratch.path().join("log")).unwrap();
        let mut process = program.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let banner = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let banner: Vec<_> = banner.take_while(|line| !line.contains("Store")).collect();
        let address = |label| {
            let line = banner.iter().find(|line| line.contains(label))?;
            Some(
                line.split_once("http://")?
                    .1
                    .trim_end_matches('/')
                    .to_owned(),
            )
        };
        let node = Self {
            api: address("API").unwrap_or_default(),
            chat: address("Chat room").unwrap_or_default(),
            process,
            scratch,
        };
        assert!(
            !node.api.is_empty(),
            "the program does not start: {}",
            node.log()
        );
        node
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.scratch.path().join("log")).unwrap()
    }

    /// Sends a signal, and waits for the end.
    pub fn stop(&mut self, signal_name: &str) -> ExitStatus {
        signal(&self.process, signal_name);
        self.process.wait().unwrap()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
