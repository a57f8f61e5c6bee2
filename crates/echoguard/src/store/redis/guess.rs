//! Answers checks under the plain rule with bare commands, at half the script's cost or less.
//!
//! `SET NX` answers a new message and `PTTL` a repeat. The likelier goes first, and a wrong guess
//! changes nothing. With `SET NX` always first, a flood of 90% repeats is checked far slower.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use redis::{Cmd, Value};

use super::link::{Fault, Link};
use super::op::Op;

/// The share of repeats is counted in parts of this.
const WHOLE: u32 = 1 << 16;
/// About how many checks it is taken over.
const MEMORY: u32 = 64;

#[derive(Clone, Copy)]
pub(super) enum Guess {
    New,
    Repeat,
}

#[derive(Default)]
pub(super) struct Guesser {
    repeats: AtomicU32,
}

/// A check's key, token and window.
type Claim<'a> = [&'a [u8]; 3];

impl Guesser {
    /// The guesses to try, in order.
    pub fn guesses(&self, link: &Link) -> &'static [Guess] {
        // On a sharded Redis, one command cannot read the values of many keys.
        if link.address().is_sharded() {
            &[Guess::New]
        } else if self.repeats.load(Relaxed) > WHOLE / 2 {
            &[Guess::Repeat, Guess::New]
        } else {
            &[Guess::New, Guess::Repeat]
        }
    }

    /// For each plain check, its wait in milliseconds, or `None` if the guess is wrong.
    pub async fn waits(
        &self,
        link: &Link,
        guess: Guess,
        ops: Vec<&Op>,
    ) -> Result<Vec<Option<u64>>, Fault> {
        let claims: Vec<_> = ops.into_iter().filter_map(Op::as_plain).collect();
        let waits = match guess {
            Guess::New => as_new(link, &claims).await?,
            Guess::Repeat => as_repeats(link, &claims).await?,
        };
        let mut repeats = self.repeats.load(Relaxed);
        for &wait in waits.iter().flatten() {
            repeats -= repeats / MEMORY;
            repeats += u32::from(wait > 0) * WHOLE / MEMORY;
        }
        self.repeats.store(repeats, Relaxed);
        Ok(waits)
    }
}

async fn as_new(link: &Link, claims: &[Claim<'_>]) -> Result<Vec<Option<u64>>, Fault> {
    let set_if_free = |&[key, token, window]: &Claim<'_>| {
        let mut command = Cmd::with_capacity(6, key.len() + 48);
        command.arg("SET").arg(key).arg(token);
        command.arg("NX").arg("PX").arg(window);
        command
    };
    let commands = claims.iter().map(set_if_free).collect();
    let replies = link.send_all(commands).await?;
    let wait = |reply: &Value| (*reply == Value::Okay).then_some(0);
    Ok(replies.iter().map(wait).collect())
}

async fn as_repeats(link: &Link, claims: &[Claim<'_>]) -> Result<Vec<Option<u64>>, Fault> {
    let mut commands = Vec::with_capacity(claims.len() + 1);
    let mut read_values = redis::cmd("MGET");
    for &[key, ..] in claims {
        let mut command = Cmd::with_capacity(2, key.len() + 4);
        command.arg("PTTL").arg(key);
        commands.push(command);
        read_values.arg(key);
    }
    commands.push(read_values);
    let mut replies = link.send_all(commands).await?;
    let Some(Value::Array(values)) = replies.pop() else {
        return Ok(vec![None; claims.len()]);
    };
    let wait = |((left, value), &[_, token, _]): (_, &Claim<'_>)| {
        let (Value::Int(left @ 1..), Value::BulkString(value)) = (left, value) else {
            return None;
        };
        // A longer value is a log, whose key can outlast its window.
        let is_window_of_another = value.len() <= token.len() && value != token;
        is_window_of_another.then_some(left as u64)
    };
    Ok(replies
        .into_iter()
        .zip(values)
        .zip(claims)
        .map(wait)
        .collect())
}
