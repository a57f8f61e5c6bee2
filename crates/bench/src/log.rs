//! A chat log in the native form of `echoguard replay`.

use std::path::Path;
use std::time::Duration;

use echoguard::Message;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Line {
    pub ts: f64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub space: String,
    #[serde(default)]
    pub room: String,
    pub nick: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// A label, in the logs that have them.
    #[serde(default, skip_serializing)]
    pub spam: bool,
}

impl Line {
    pub fn time(&self) -> Duration {
        Duration::from_millis((self.ts * 1000.0).round() as u64)
    }

    pub fn message(&self) -> Message<'_> {
        let mut message = Message::new(&self.nick, &self.message);
        message.space = self.space.as_str().into();
        message.room = self.room.as_str().into();
        message.id = self.id.as_str().into();
        message
    }
}

pub fn read(path: &Path) -> Vec<Line> {
    let text =
        std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    text.lines()
        .map(|line| serde_json::from_str(line).expect("a line of native JSON Lines"))
        .collect()
}

pub fn name(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
