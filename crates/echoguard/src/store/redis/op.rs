//! One plan as the keys and arguments of `apply.lua`, and its reply as an outcome.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrayvec::ArrayVec;
use redis::Value;

use super::Request;
use super::fault::Fault;
use super::keys::{Keys, md5};
use crate::plan::{Action, MAX_CLAIMS, Outcome, Plan, Scope, Sender};
use crate::text::Sketch;

#[derive(Clone)]
pub(crate) struct Op {
    pub(super) tag: u16,
    bytes: Vec<u8>,
    /// Where each key, and then each argument, ends.
    ends: ArrayVec<usize, { MAX_CLAIMS + 5 }>,
    key_count: usize,
}

impl Op {
    fn new(tag: u16, capacity: usize) -> Self {
        Self {
            tag,
            bytes: Vec::with_capacity(capacity),
            ends: ArrayVec::new(),
            key_count: 0,
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.parts().take(self.key_count)
    }

    pub(super) fn args(&self) -> impl Iterator<Item = &[u8]> {
        self.parts().skip(self.key_count)
    }

    /// The key, the token and the window of a lone claim.
    pub(super) fn as_lone(&self) -> Option<[&[u8]; 3]> {
        let [key, token, window] = self.ends[..] else {
            return None;
        };
        Some([
            &self.bytes[..key],
            &self.bytes[key..token],
            &self.bytes[token..window],
        ])
        .filter(|_| self.key_count == 1)
    }

    fn parts(&self) -> impl Iterator<Item = &[u8]> {
        self.ends.iter().scan(0, |start, &end| {
            Some(&self.bytes[std::mem::replace(start, end)..end])
        })
    }

    fn key(&mut self, keys: &Keys, owner: &Sender<'_>, text: Option<&[u8; 16]>, kind: &str) {
        keys.write(&mut self.bytes, self.tag, owner, text, kind);
        self.key_count += 1;
        self.end_part();
    }

    fn hold_keys(&mut self, keys: &Keys, sender: &Sender<'_>) {
        self.key(keys, sender, None, "standing");
        self.key(
            keys,
            &Sender {
                nick: "",
                ..*sender
            },
            None,
            "held",
        );
    }

    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// 48 bits, which Lua's numbers hold exactly.
    fn put_time(&mut self, millis: u64) -> &mut Self {
        self.put(&millis.min((1 << 48) - 1).to_be_bytes()[2..])
    }

    fn end_part(&mut self) {
        self.ends.push(self.bytes.len());
    }
}

pub(super) struct Encoder {
    pub keys: Keys,
    /// Whether Redis supplies the time, and a key's expiry can stand for its window.
    redis_time: bool,
    attempts: AtomicU64,
}

impl Encoder {
    pub fn new(keys: Keys, redis_time: bool) -> Self {
        let seed = getrandom::u64().expect("the operating system has a source of randomness");
        Self {
            keys,
            redis_time,
            attempts: AtomicU64::new(seed),
        }
    }

    /// 18 digits that no other attempt has: by them a re-sent command knows its own write, and
    /// Redis stores them as an integer.
    fn put_token(&self, op: &mut Op) {
        const LEAST: u64 = 10u64.pow(17);
        let token = LEAST + self.attempts.fetch_add(1, Relaxed) % (9 * LEAST);
        op.put(itoa::Buffer::new().format(token).as_bytes())
            .end_part();
    }

    pub fn plan(&self, request: &Request<'_>) -> Op {
        let (plan @ Plan { sender, .. }, (code, age)) = (request.plan, action_code(request));
        let lone = plan
            .lone_claim()
            .filter(|_| code == b'C' && self.redis_time);
        let mut op = Op::new(
            self.keys.tag(sender),
            if lone.is_some() { 128 } else { 640 },
        );
        let subject = md5(&plan.subject);
        for claim in &plan.claims {
            match claim.scope {
                Scope::Subject => op.key(
                    &self.keys,
                    sender,
                    Some(&subject),
                    if plan.is_attachment {
                        "attachment"
                    } else {
                        "text"
                    },
                ),
                Scope::Sender => op.key(&self.keys, sender, None, "sender"),
                Scope::Near => op.key(&self.keys, sender, None, "near"),
                Scope::Crowd => {
                    let text = plan.shared.as_deref().map_or(subject, md5);
                    op.key(
                        &self.keys,
                        &Sender {
                            nick: "",
                            ..*sender
                        },
                        Some(&text),
                        "crowd",
                    );
                }
            }
        }
        if plan.hold.is_some() {
            op.hold_keys(&self.keys, sender);
        }
        self.put_token(&mut op);
        if let Some(claim) = lone {
            op.put(itoa::Buffer::new().format(claim.window_ms).as_bytes())
                .end_part();
            return op;
        }
        put_shape(&mut op, plan, code, age);

        let nick = md5(sender.nick);
        let mark: [u8; 8] =
            std::array::from_fn(|i| subject[i] ^ nick[8 + i] ^ u8::from(plan.is_attachment));
        let id = if plan.id.is_empty() {
            [0; 16]
        } else {
            md5(plan.id)
        };
        op.put(&mark).put(&id[..8]).put(&nick[..8]);
        op.put(plan.sketch.as_ref().map_or(&[], Sketch::bytes))
            .put(sender.nick.as_bytes())
            .end_part();
        op
    }

    /// Holds a sender for a time, or with 0 clears all that is held against them.
    pub fn hold(&self, sender: &Sender<'_>, length_ms: u64) -> Op {
        let mut op = Op::new(self.keys.tag(sender), 256);
        op.hold_keys(&self.keys, sender);
        self.put_token(&mut op);
        put_heading(&mut op, b'H', length_ms, 0, 0).end_part();
        op.put(sender.nick.as_bytes()).end_part();
        op
    }
}

/// Longer than any window in digits, which is how the script tells the two apart.
fn put_heading(op: &mut Op, action: u8, time: u64, claims: usize, rungs: usize) -> &mut Op {
    let near = [Sketch::NEAR_PERCENT as u8, Sketch::NEAR_SLACK as u8];
    op.put(&[action])
        .put_time(time)
        .put(&[claims as u8, rungs as u8])
        .put(&near)
        .put(&[0; 5])
}

/// The script's letter for what to do, and the age of a record.
fn action_code(
    &Request {
        plan,
        action,
        objection,
    }: &Request<'_>,
) -> (u8, u64) {
    match (action, objection) {
        (Action::Check, None) => (b'C', 0),
        (Action::Check, Some(it)) if it.held == 0 && it.earns_strike(plan) => (b'S', 0),
        (Action::Check, Some(it)) if !it.replayed => (b'V', 0),
        (Action::Check | Action::Look, _) => (b'L', 0),
        (Action::Record(age), _) => (b'R', age),
        (Action::Release, _) => (b'X', 0),
    }
}

/// The part that messages under the same rules share; the script reads it once for a batch.
fn put_shape(op: &mut Op, plan: &Plan<'_>, code: u8, age: u64) {
    put_heading(
        op,
        code,
        age,
        plan.claims.len(),
        plan.hold.map_or(0, |hold| hold.ladder_ms.len()),
    );
    for claim in &plan.claims {
        op.put(&[claim.scope as u8, claim.trial.into(), claim.strikes.into()]);
        op.put(&claim.limit.to_be_bytes())
            .put(&claim.keep().to_be_bytes())
            .put_time(claim.window_ms);
    }
    if let Some(hold) = plan.hold {
        op.put(&[hold.trial.into()])
            .put(&hold.strikes.to_be_bytes())
            .put_time(hold.within_ms)
            .put_time(hold.quiet_ms);
        hold.ladder_ms
            .iter()
            .for_each(|&length| _ = op.put_time(length));
    }
    op.end_part();
}

/// A number is the first claim's wait; a list is flags, the hold, then each wait; a string is an error.
pub(super) fn outcome(reply: Value) -> Result<Outcome, Fault> {
    let mut outcome = Outcome::default();
    match reply {
        Value::Int(wait) => outcome.waits[0] = wait as u64,
        Value::Array(facts) => {
            let mut facts = facts.iter().map(|fact| {
                if let Value::Int(number) = fact {
                    *number as u64
                } else {
                    0
                }
            });
            let flags = facts.next().unwrap_or(0);
            [
                outcome.replayed,
                outcome.hold_started,
                outcome.held_on_trial,
            ] = [1, 2, 4].map(|flag| flags & flag != 0);
            outcome.held = facts.next().unwrap_or(0);
            outcome
                .waits
                .iter_mut()
                .zip(facts)
                .for_each(|(wait, fact)| *wait = fact);
        }
        other => {
            return Err(Fault::from_reply(
                redis::from_redis_value(other).unwrap_or_default(),
            ));
        }
    }
    Ok(outcome)
}
