//! What may name a room or a visitor.

use echoguard::Message;
use echoguard::text::{name_key, visible};
use sha2::{Digest, Sha256};

use crate::http::Problem;

pub const ROOM_FORM: &str = "a room's name is 1 to 64 letters, digits, `-` or `_`";
const MAX_NICK_CHARS: usize = 32;

pub fn is_room(name: &str) -> bool {
    let fits = |c: char| {
        c.is_ascii_alphanumeric() || matches!(c, '-' | '_') || (!c.is_ascii() && !c.is_whitespace())
    };
    (1..=64).contains(&name.chars().count()) && name.chars().all(fits) && visible(name) == name
}

#[derive(Clone)]
pub struct Nickname {
    pub shown: String,
    /// The same for all nicknames that could be mistaken for this one.
    pub key: String,
}

impl Nickname {
    pub fn new(typed: &str) -> Result<Self, Problem> {
        let shown = visible(typed).into_owned();
        let fits = shown.chars().count() <= MAX_NICK_CHARS && !shown.contains('\n');
        match fits.then(|| name_key(&shown)) {
            Some(key) if (1..=Message::MAX_FIELD).contains(&key.len()) => Ok(Self { shown, key }),
            _ => Err(
                Problem::in_field("nick", "must be 1 to 32 visible characters on one line")
                    .code("bad_nick"),
            ),
        }
    }
}

/// 128 bits of SHA-256 in hex, of parts that cannot run together.
pub fn digest(parts: &[&str]) -> String {
    let add = |hasher: Sha256, part: &&str| {
        hasher
            .chain_update((part.len() as u64).to_le_bytes())
            .chain_update(part)
    };
    hex::encode(&parts.iter().fold(Sha256::new(), add).finalize()[..16])
}

/// 128 random bits in hex.
pub fn random() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system has a source of randomness");
    hex::encode(bytes)
}
