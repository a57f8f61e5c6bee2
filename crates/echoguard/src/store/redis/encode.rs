//! Plans and mutes as commands for the script, and its replies as outcomes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use redis::Value;

use super::keys::{Key, Keys, md5};
use super::link::Fault;
use super::op::{Op, PLAIN, names_in};
use crate::Earlier;
use crate::clock::millis;
use crate::plan::{
    Action, Claim, Count, Family, Full, Group, LogShape, Outcome, Owner, PlainClaim, Plan, Reach,
    Topic,
};
use crate::text::{fingerprint, visible};

/// Stands for `None` among the settings.
const NONE: u16 = u16::MAX;

/// Names one attempt at a command: by it, a command that is sent again knows its own write.
#[derive(Clone, Copy)]
pub(crate) struct Token(u64);

#[derive(Clone, Copy)]
pub(crate) enum MuteChange {
    Set {
        length_ms: u64,
    },
    /// As `Set`, unless the running mute is longer.
    Extend {
        length_ms: u64,
    },
    Clear,
}

pub(crate) struct Encoder {
    pub(super) keys: Keys,
    attempts: AtomicU64,
}

impl Encoder {
    pub(super) fn new(keys: Keys) -> Self {
        let seed = getrandom::u64().expect("the operating system has a source of randomness");
        Self {
            keys,
            attempts: AtomicU64::new(seed),
        }
    }

    /// 18 digits, which Redis stores as an integer.
    pub fn token(&self) -> Token {
        const LEAST: u64 = 10u64.pow(17);
        Token(LEAST + self.attempts.fetch_add(1, Relaxed) % (9 * LEAST))
    }

    pub fn plain(&self, claim: &PlainClaim<'_>, token: Token) -> Op {
        let topic = if claim.is_exact {
            md5(claim.text)
        } else {
            md5(&visible(claim.text))
        };
        let mut op = Op::new(self.keys.tag(&claim.owner), 128);
        op.add_key(
            &self.keys,
            Key {
                topic: &topic,
                ..Key::new(claim.owner, Family::TEXT.name)
            },
        );
        op.add_tag_and_token(PLAIN, token.0);
        op.put(itoa::Buffer::new().format(claim.window_ms).as_bytes());
        op.begin_details();
        op.finish()
    }

    pub fn plan(&self, plan: &Plan<'_>, action: Action, token: Token) -> Op {
        let tag = match action {
            Action::Check => "check",
            Action::Peek => "peek",
            Action::Record { .. } => "record",
            Action::Release => "release",
        };
        let subject = md5(plan.subject);
        let mut op = Op::new(self.keys.tag(&plan.owner), 320 + 160 * plan.claims.len());
        self.add_keys(&mut op, plan, subject);
        op.add_tag_and_token(tag, token.0);
        put_settings(&mut op, plan);
        op.begin_details();
        op.put_time(action.age_ms());
        put_message(&mut op, plan, subject);
        op.finish()
    }

    /// In the order in which `plan.lua` takes them.
    fn add_keys(&self, op: &mut Op, plan: &Plan<'_>, subject: [u8; 16]) {
        let sender = plan.owner.within(Reach::SenderInSpace);
        if plan.learns_regulars {
            op.add_key(&self.keys, Key::new(sender, "visits"));
        }
        for claim in &plan.claims {
            let topic: &[u8] = match claim.topic {
                Topic::Anything => &[],
                Topic::Subject => &subject,
                Topic::Text(text) => &md5(text),
                Topic::Fingerprint(fingerprint) => &fingerprint.to_be_bytes(),
            };
            let owner = plan.owner.within(claim.family.reach);
            let key = Key {
                topic,
                ..Key::new(owner, claim.family.name)
            };
            op.add_key(&self.keys, key);
            if claim.log.overflows() {
                op.add_key(
                    &self.keys,
                    Key {
                        is_overflow: true,
                        ..key
                    },
                );
            }
        }
        if let Some(muting) = &plan.muting {
            let standing = Key::new(sender, "standing");
            op.add_key(&self.keys, standing);
            op.add_key(&self.keys, Key::mutes(sender.namespace));
            if muting.strikes.overflows() {
                op.add_key(
                    &self.keys,
                    Key {
                        is_overflow: true,
                        ..standing
                    },
                );
            }
        }
    }

    pub fn mute(&self, sender: Owner<'_>, change: MuteChange) -> Op {
        let (tag, length_ms) = match change {
            MuteChange::Set { length_ms } => ("mute", length_ms),
            MuteChange::Extend { length_ms } => ("extend_mute", length_ms),
            MuteChange::Clear => ("unmute", 0),
        };
        let mut op = Op::new(self.keys.tag(&sender), 256);
        op.add_key(&self.keys, Key::new(sender, "standing"));
        op.add_key(&self.keys, Key::mutes(sender.namespace));
        op.add_key(&self.keys, Key::mutes_of_format_1(sender));
        op.add_tag_and_token(tag, self.token().0);
        op.begin_details();
        let age_ms = 0;
        op.put_time(age_ms);
        op.put_time(length_ms);
        put_who(&mut op, sender);
        op.put_number(sender.nick.len() as u16);
        op.put(sender.nick.as_bytes());
        op.finish()
    }
}

/// The sender as the list of mutes has them.
fn put_who(op: &mut Op, sender: Owner<'_>) {
    op.put_names(&[sender.place.space, sender.place.room, sender.nick]);
}

/// What `settings.lua` reads.
fn put_settings(op: &mut Op, plan: &Plan<'_>) {
    let ladder = plan.muting.map_or(&[][..], |muting| muting.ladder);
    op.put(&[
        plan.claims.len() as u8,
        ladder.len() as u8,
        plan.learns_regulars.into(),
    ]);
    for claim in &plan.claims {
        put_shape(op, &claim.log);
        op.put(&[claim.near_percent]);
        op.put_number(claim.limit);
        op.put_number(claim.regular_limit.unwrap_or(NONE));
        op.put_number(claim.weight);
        op.put_number(claim.strike_gap_ms.unwrap_or(NONE));
        op.put(&[claim.shadow.into(), claim.names_messages().into()]);
    }
    if let Some(muting) = &plan.muting {
        put_shape(op, &muting.strikes);
        op.put_number(muting.limit);
        op.put_number(muting.regular_limit);
        op.put_time(muting.quiet_ms);
        op.put(&[muting.shadow.into()]);
        for &length in ladder {
            op.put_time(millis(length));
        }
    }
}

fn put_shape(op: &mut Op, shape: &LogShape) {
    let count = match shape.count {
        Count::Copies => 0,
        Count::Messages => 1,
        Count::Alike => 2,
        Count::Crowd => 3,
    };
    op.put(&[count]);
    op.put_time(shape.window_ms);
    op.put_number(shape.keep);
    op.put_time(shape.id_memory_ms);
}

/// What `open_plan` reads.
fn put_message(op: &mut Op, plan: &Plan<'_>, subject: [u8; 16]) {
    let halves = |digest: [u8; 16]| {
        let whole = u128::from_be_bytes(digest);
        ((whole >> 64) as u64, whole as u64)
    };
    let (sender, nick) = halves(md5(plan.owner.nick));
    let room = match plan.room_of_id() {
        "" => 0,
        room => fingerprint("room", room),
    };
    let family = u64::from_ne_bytes([plan.subject_family.number; 8]);
    let mark = halves(subject).0 ^ nick ^ family ^ room;
    let id = if plan.id.is_empty() {
        0
    } else {
        halves(md5(plan.id)).0 ^ room
    };

    op.put(&[plan.sent_ms.is_some().into()]);
    op.put_time(plan.sent_ms.unwrap_or(0));
    op.put(&mark.to_be_bytes());
    op.put(&id.to_be_bytes());
    let label = [plan.id, plan.owner.place.room, plan.owner.nick];
    op.put_names(if plan.id.is_empty() { &[] } else { &label });
    put_who(op, plan.owner.within(Reach::SenderInSpace));
    for claim in &plan.claims {
        if matches!(claim.log.count, Count::Alike | Count::Crowd) {
            let group = match claim.group {
                Group::Subject => mark,
                Group::Text(text) => fingerprint("text", text),
                Group::Room => room,
                Group::Sender => sender,
            };
            put_traits(op, claim, group);
        }
    }
}

/// After their length: the group, the lengths of the sketch and the fingerprints, and those two.
fn put_traits(op: &mut Op, claim: &Claim<'_>, group: u64) {
    let likeness = claim.likeness.as_deref();
    let sketch = likeness
        .and_then(|it| it.sketch.as_ref())
        .map_or(&[][..], |it| it.bytes());
    let fingerprints = likeness.map_or(&[][..], |it| &it.fingerprints);
    let lengths = [sketch.len() as u8, size_of_val(fingerprints) as u8];
    op.put(&[(size_of_val(&group) + lengths.len()) as u8 + lengths[0] + lengths[1]]);
    op.put(&group.to_be_bytes());
    op.put(&lengths);
    op.put(sketch);
    for fingerprint in fingerprints {
        op.put(&fingerprint.to_be_bytes());
    }
}

/// A number is the first claim's wait, a list is as `plan.lua` says, and a string is an error.
pub(super) fn outcome(reply: Value) -> Result<Outcome, Fault> {
    let mut outcome = Outcome::default();
    match reply {
        Value::Int(0) => {}
        Value::Int(wait) => {
            outcome.full.push(Full {
                claim: 0,
                wait_ms: wait as u64,
                counted: Vec::new(),
            });
        }
        Value::Array(facts) => {
            let [Value::Int(flags), Value::Int(muted_ms), claims @ ..] = &facts[..] else {
                return Err(Fault::unexpected_reply());
            };
            outcome.replayed = flags & 1 != 0;
            outcome.mute_started = flags & 2 != 0;
            outcome.shadow_muted = flags & 4 != 0;
            outcome.muted_ms = *muted_ms as u64;
            let full: Option<_> = claims.iter().map(full_claim).collect();
            outcome.full = full.ok_or_else(Fault::unexpected_reply)?;
        }
        other => {
            return Err(Fault::from_reply(
                redis::from_redis_value(other).unwrap_or_default(),
            ));
        }
    }
    Ok(outcome)
}

fn full_claim(reply: &Value) -> Option<Full> {
    let [Value::Int(claim), Value::Int(wait), entries @ ..] = reply.as_sequence()? else {
        return None;
    };
    let mut counted = Vec::new();
    for entry in entries.chunks(2) {
        let [Value::Int(sent), Value::BulkString(label)] = entry else {
            return None;
        };
        let [id, room, nick] = names_in(label)?;
        counted.push((*sent as u64, Arc::new(Earlier { id, room, nick })));
    }
    Some(Full {
        claim: *claim as usize,
        wait_ms: *wait as u64,
        counted,
    })
}
