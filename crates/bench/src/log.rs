//! A chat log in the native form of `echoguard replay`.

use std::path::Path;

use echoguard::Message;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    pub ts: f64,
    #[serde(default)]
    pub room: String,
    pub nick: String,
    pub message: String,
}

impl Line {
    pub fn message(&self) -> Message<'_> {
        Message::new(&self.nick, &self.message).room(&self.room)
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
