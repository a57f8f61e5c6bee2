//! Which of the senders refused most look like bots. A bot repeats itself because it is asked to.

use serde::Serialize;

use super::log::{Entry, Log};
use super::quote::toml_string;
use crate::excerpt::reveal;

/// A bot's answer comes this soon after a command, within so many messages.
const ANSWERS_WITHIN_MS: i64 = 3000;
const ANSWERS_WITHIN_MESSAGES: usize = 20;
const FEWEST_MESSAGES: usize = 10;

#[derive(Serialize)]
pub struct Bots {
    pub senders: Vec<Bot>,
    /// The lines of policy that would exempt them.
    pub exempt: String,
}

#[derive(Serialize)]
pub struct Bot {
    pub nick: String,
    pub why: &'static str,
}

/// `suspects` has one message of each sender to look at.
pub fn find(log: &Log, suspects: &[Entry<'_>]) -> Option<Bots> {
    let mut senders = Vec::new();
    let mut nicks = Vec::new();
    for (suspect, (messages, answers)) in suspects.iter().zip(count_answers(log, suspects)) {
        let why = if suspect.message.roles.iter().any(|role| role == "bot") {
            "the export marks it as a bot"
        } else if suspect.shown_name().to_lowercase().ends_with("bot") {
            "its name ends in \"bot\""
        } else if messages >= FEWEST_MESSAGES && answers * 2 > messages {
            "most of its messages follow someone's !command"
        } else {
            continue;
        };
        senders.push(Bot {
            nick: reveal(suspect.shown_name(), 40),
            why,
        });
        nicks.push(toml_string(&suspect.message.nick));
    }
    let exempt = format!("[exempt]\nnicks = [{}]", nicks.join(", "));
    (!senders.is_empty()).then_some(Bots { senders, exempt })
}

/// For each suspect, how many messages they sent, and how many came right after another's command.
fn count_answers(log: &Log, suspects: &[Entry<'_>]) -> Vec<(usize, usize)> {
    /// Enough to tell, and a bound on the time that it takes.
    const LOOKED_AT: usize = 500_000;
    let mut counts = vec![(0, 0); suspects.len()];
    let mut last_command = None;
    for index in 0..log.len().min(LOOKED_AT) {
        let Entry { time, message, .. } = log.get(index);
        if message.text.starts_with('!') {
            last_command = Some((index, time, message.nick));
        } else if let Some(place) = suspects
            .iter()
            .position(|it| it.message.nick == message.nick)
        {
            let is_answer = last_command.as_ref().is_some_and(|(asked, then, by)| {
                index - asked <= ANSWERS_WITHIN_MESSAGES
                    && time - then <= ANSWERS_WITHIN_MS
                    && *by != message.nick
            });
            counts[place].0 += 1;
            counts[place].1 += usize::from(is_answer);
        }
    }
    counts
}
