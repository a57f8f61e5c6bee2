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

#[derive(Default)]
pub(super) struct Guesser {
    repeats: AtomicU32,
}

/// A check's key, token and window.
type Claim<'a> = [&'a [u8]; 3];

impl Guesser {
    /// For each plain check, its wait in milliseconds, or `None` if it needs the script.
    pub async fn waits(&self, link: &Link, ops: Vec<&Op>) -> Result<Vec<Option<u64>>, Fault> {
        let claims: Vec<_> = ops.into_iter().filter_map(Op::as_plain).collect();
        // On a sharded Redis, one command cannot read the values of many keys.
        if link.address().is_sharded() {
            return as_new(link, &claims).await;
        }
        let expects_repeats = self.repeats.load(Relaxed) > WHOLE / 2;
        let mut waits = guess(link, &claims, expects_repeats).await?;
        let open: Vec<_> = (0..waits.len()).filter(|&it| waits[it].is_none()).collect();
        if !open.is_empty() {
            let rest: Vec<_> = open.iter().map(|&place| claims[place]).collect();
            // The first answers stand whatever happens now; the script will meet the same fault.
            let found = guess(link, &rest, !expects_repeats).await;
            for (place, wait) in open.into_iter().zip(found.unwrap_or_default()) {
                waits[place] = wait;
            }
        }
        self.learn(&waits);
        Ok(waits)
    }

    fn learn(&self, waits: &[Option<u64>]) {
        let mut repeats = self.repeats.load(Relaxed);
        for &wait in waits {
            repeats -= repeats / MEMORY;
            repeats += u32::from(wait != Some(0)) * WHOLE / MEMORY;
        }
        self.repeats.store(repeats, Relaxed);
    }
}

async fn guess(
    link: &Link,
    claims: &[Claim<'_>],
    are_repeats: bool,
) -> Result<Vec<Option<u64>>, Fault> {
    if are_repeats {
        as_repeats(link, claims).await
    } else {
        as_new(link, claims).await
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
