//! The Python and Node packages beside what their users would otherwise write.

use std::io::Write;
use std::process::Command;

use echoguard_testkit::Redis;

use crate::log::Line;
use crate::process::{built, numbers_from, peer_script};
use crate::table::{Table, medians};
use crate::traffic::{Chunk, Corpus, Traffic};

/// The script, our way and theirs as it names them, the target, and how many messages to send.
const ROWS: [(&str, &str, &str, f64, usize); 6] = [
    ("packages.py", "Guard", "throttled-py", 8.0, 100_000),
    ("packages.py", "Guard", "limits", 15.0, 100_000),
    ("packages.py", "RedisGuard", "redis-py", 1.0, 20_000),
    (
        "packages.py",
        "AsyncRedisGuard",
        "redis.asyncio",
        4.0,
        30_000,
    ),
    ("packages.js", "Guard", "RateLimiterMemory", 2.0, 200_000),
    (
        "packages.js",
        "RedisGuard",
        "RateLimiterRedis",
        2.0,
        200_000,
    ),
];

/// Messages for every rival to send.
pub struct MessageFile {
    file: tempfile::NamedTempFile,
    chunk: Chunk,
    /// How many must be allowed.
    pub allowed: u64,
}

impl MessageFile {
    pub fn new(corpus: &Corpus, count: usize, repeats: f64) -> Self {
        let mut traffic = Traffic::new(corpus, 0, u64::MAX, repeats);
        let chunk = traffic.next(count);
        let mut lines = Vec::new();
        for message in chunk.messages() {
            serde_json::to_writer(&mut lines, &message).unwrap();
            lines.push(b'\n');
        }
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&lines).unwrap();
        Self {
            file,
            chunk,
            allowed: traffic.started,
        }
    }

    /// Each one's sender and text, which is all that the hand-written rivals know.
    pub fn lines(&self) -> Vec<Line> {
        let line = |message: &echoguard::Message<'_>| Line {
            nick: message.nick.to_string(),
            message: message.text.to_string(),
            ..Line::default()
        };
        self.chunk.messages().iter().map(line).collect()
    }
}

/// Runs a script's way of guarding over a file. Returns the seconds that it took.
pub fn seconds(script: &str, way: &str, redis: &Redis, file: &MessageFile) -> f64 {
    let mut command = if script.ends_with(".py") {
        Command::new(built("../bench-venv/bin/python"))
    } else {
        Command::new("node")
    };
    redis.run("FLUSHALL");
    command.arg(peer_script(script)).args([way, &redis.url()]);
    let [seconds, allowed] = numbers_from(command.arg(file.file.path()));
    assert_eq!(allowed as u64, file.allowed, "{way}");
    seconds
}

pub fn run(corpus: &Corpus, table: &mut Table) {
    let redis = Redis::start();
    for (script, ours, theirs, target, count) in ROWS {
        let file = MessageFile::new(corpus, count, 0.1);
        let micros = |way| seconds(script, way, &redis, &file) * 1e6 / count as f64;
        let language = if script.ends_with(".py") {
            "Python"
        } else {
            "Node"
        };
        let times = medians(3, || [ours, theirs].map(micros));
        table.faster(
            &format!("{language} `{ours}` : `{theirs}`"),
            target,
            times,
            "µs",
        );
    }
}
