//! One flood: a sender's refusals by one rule or, under a rule that spans senders, everyone's.

use echoguard::{Message, Rule};
use serde::Serialize;
use utoipa::ToSchema;

const MAX_NICKS: usize = 200;
const NICKS_LOGGED: usize = 20;

/// The way by which a message came.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Api,
    Chat,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Chat => "chat",
        }
    }
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Flood {
    pub source: Source,
    #[schema(value_type = String)]
    pub rule: Rule,
    /// The rule is a shadow rule, and refused nothing.
    pub shadow: bool,
    pub space: String,
    /// The room of the latest refusal.
    pub room: String,
    /// The first 200 senders.
    pub nicks: Vec<String>,
    pub refused: u64,
    /// The times of the first and the latest refusal, in Unix milliseconds.
    pub first: i64,
    pub last: i64,
    /// The opening of the latest message, while a console is open. Only the console gets it.
    #[serde(skip)]
    pub excerpt: String,
    /// How many refusals the log has been told of, and when.
    #[serde(skip)]
    pub logged: (u64, i64),
}

impl Flood {
    pub fn blank() -> Self {
        Self {
            source: Source::Api,
            rule: Rule::Repeat,
            shadow: false,
            space: String::new(),
            room: String::new(),
            nicks: Vec::new(),
            refused: 0,
            first: 0,
            last: 0,
            excerpt: String::new(),
            logged: (0, 0),
        }
    }

    /// Becomes another flood. It keeps its strings' memory, since most floods are one refusal.
    pub fn restart(
        &mut self,
        source: Source,
        rule: Rule,
        shadow: bool,
        message: &Message<'_>,
        now: i64,
    ) {
        self.source = source;
        self.rule = rule;
        self.shadow = shadow;
        (*message.space).clone_into(&mut self.space);
        self.nicks.resize(1, String::new());
        (*message.nick).clone_into(&mut self.nicks[0]);
        self.refused = 0;
        self.first = now;
        self.excerpt.clear();
        self.logged = (0, 0);
    }

    pub fn add(&mut self, message: &Message<'_>, now: i64) {
        self.refused += 1;
        self.last = now;
        (*message.room).clone_into(&mut self.room);
        let has_room = self.rule.spans_senders() && self.nicks.len() < MAX_NICKS;
        if has_room && !self.nicks.iter().any(|nick| *nick == message.nick) {
            self.nicks.push(message.nick.to_string());
        }
    }

    pub fn log(&self) {
        tracing::info!(
            source = self.source.name(),
            rule = self.rule.name(),
            shadow = self.shadow,
            nick = self.nicks[..self.nicks.len().min(NICKS_LOGGED)].join(", "),
            senders = self.nicks.len(),
            space = self.space,
            room = self.room,
            refused = self.refused,
            "flood"
        );
    }
}
