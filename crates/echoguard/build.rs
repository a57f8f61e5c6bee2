//! Writes the table of the Latin letters that other characters pass for.
//!
//! The standard's list of confusables lacks whole scripts that spammers use, so this asks
//! `decancer`, whose list was gathered from chat. That crate must not be linked in: it adds an
//! `AddAssign` to `String`, after which `text += &other` no longer compiles in our users' code.

use std::path::Path;

use decancer::{Options, Translation};

fn main() -> std::io::Result<()> {
    let twin = |code| match decancer::cure_char(char::from_u32(code)?, Options::default()) {
        Translation::Character(twin) if twin.is_ascii_alphabetic() => Some(twin as u8),
        _ => None,
    };
    let table: Vec<u8> = (0..0x2_0000).map(|code| twin(code).unwrap_or(0)).collect();
    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets it");
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(Path::new(&folder).join("latin_twins"), table)
}
