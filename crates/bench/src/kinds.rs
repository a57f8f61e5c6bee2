//! Generated conversations, one for each kind of text.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::log::Line;
use crate::traffic::Corpus;

const LINES: u32 = 100_000;

pub fn all() -> Vec<Corpus> {
    let mut from_bots = conversation("ids and spaces", english);
    for (number, line) in from_bots.lines.iter_mut().enumerate() {
        line.id = (1_300_000_000_000_000_000 + number).to_string();
        line.space = "613425648685547541".into();
        line.room = (613_425_648_685_547_600 + number % 8).to_string();
    }
    vec![
        conversation("English", english),
        conversation("Chinese", chinese),
        conversation("Japanese", japanese),
        conversation("Cyrillic", |rng| sentence(rng, |rng| rng.char('а'..='я'))),
        conversation("Arabic", |rng| sentence(rng, |rng| rng.char('ا'..='غ'))),
        conversation("accented Latin", |rng| sentence(rng, accented)),
        conversation("emoji", emoji),
        conversation("long, with code", long),
        from_bots,
    ]
}

/// Mostly short lines, a quarter of them Chinese.
pub fn mixed() -> Corpus {
    conversation("generated", |rng| match rng.u8(..4) {
        0 => chinese(rng),
        _ => english(rng),
    })
}

fn conversation(name: &str, text: fn(&mut Rng) -> String) -> Corpus {
    let mut rng = Rng::with_seed(1);
    let line = |number: u32| Line {
        ts: 1.7e9 + f64::from(number) / 20.0,
        room: "lobby".into(),
        nick: format!("user{}", rng.u32(..3000)),
        message: text(&mut rng),
        ..Line::default()
    };
    Corpus {
        name: name.into(),
        lines: (0..LINES).map(line).collect(),
    }
}

fn word_count(rng: &mut Rng) -> usize {
    [1, 1, 2, 3, 4, 6, 9, 14][rng.usize(..8)]
}

fn run_of(rng: &mut Rng, length: usize, letters: RangeInclusive<char>) -> String {
    (0..length).map(|_| rng.char(letters.clone())).collect()
}

fn sentence(rng: &mut Rng, letter: fn(&mut Rng) -> char) -> String {
    let mut words = Vec::new();
    for _ in 0..word_count(rng) {
        words.push(String::from_iter((0..rng.usize(2..8)).map(|_| letter(rng))));
    }
    words.join(" ")
}

fn english(rng: &mut Rng) -> String {
    sentence(rng, Rng::lowercase)
}

fn chinese(rng: &mut Rng) -> String {
    let length = word_count(rng) * 2;
    run_of(rng, length, '\u{4e00}'..='\u{6200}')
}

fn japanese(rng: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..word_count(rng) {
        text += &run_of(rng, 1, '\u{4e00}'..='\u{6200}');
        text += &run_of(rng, 2, 'ぁ'..='ん');
    }
    text + ["", "！", "。", "ｗ"][rng.usize(..4)]
}

fn accented(rng: &mut Rng) -> char {
    match rng.u8(..8) {
        0 => rng.char('à'..='ö'),
        _ => rng.lowercase(),
    }
}

fn emoji(rng: &mut Rng) -> String {
    let faces = rng.usize(1..4);
    let heart = ["", "", "", "❤\u{fe0f}"][rng.usize(..4)];
    format!(
        "{} {}{heart}",
        english(rng),
        run_of(rng, faces, '😀'..='🙏')
    )
}

/// About 250 bytes, with line breaks, indented lines and now and then a doubled space.
fn long(rng: &mut Rng) -> String {
    let mut text = english(rng);
    for _ in 0..rng.usize(2..14) {
        text += [". ", ". ", ", ", ", ", ", ", "\n", "\n\n", "\n    "][rng.usize(..8)];
        text += &english(rng);
    }
    match rng.u8(..10) {
        0 => text.replacen(' ', "  ", 1),
        _ => text,
    }
}
