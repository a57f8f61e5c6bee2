//! The ways in which flooders vary a text.

use fastrand::Rng;

/// A way to make a copy of a text that is not the same bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disguise {
    Case,
    Width,
    Styled,
    Lookalikes,
    PiledMarks,
    Spacing,
    SelfRepetition,
    RandomHead,
    RandomTail,
    InsertedNumber,
    SwappedWord,
}

use Disguise::*;

const TWINS: [(char, &str); 20] = [
    ('a', "аα"),
    ('c', "сϲ"),
    ('e', "е"),
    ('i', "і"),
    ('j', "ј"),
    ('o', "оο"),
    ('p', "рρ"),
    ('s', "ѕ"),
    ('x', "х"),
    ('y', "у"),
    ('A', "АΑ"),
    ('B', "ВΒ"),
    ('C', "С"),
    ('E', "ЕΕ"),
    ('H', "НΗ"),
    ('K', "КΚ"),
    ('M', "МΜ"),
    ('O', "ОΟ"),
    ('P', "РΡ"),
    ('T', "ТΤ"),
];
/// Where `A` and `a` stand in the bold, bold italic, sans, monospace and circled alphabets.
const ALPHABETS: [(u32, u32); 5] = [
    (0x1d400, 0x1d41a),
    (0x1d468, 0x1d482),
    (0x1d5a0, 0x1d5ba),
    (0x1d670, 0x1d68a),
    (0x24b6, 0x24d0),
];

impl Disguise {
    /// Those that `folded` sees through, so that the second copy is refused.
    pub const FOLDED: [Self; 7] = [
        Case,
        Width,
        Styled,
        Lookalikes,
        PiledMarks,
        Spacing,
        SelfRepetition,
    ];
    /// Those that `similar` stops by the third copy.
    pub const SIMILAR: [Self; 4] = [RandomHead, RandomTail, InsertedNumber, SwappedWord];

    pub fn apply(self, text: &str, rng: &mut Rng) -> String {
        let shifted = |c: char, by: u32| char::from_u32(c as u32 + by).unwrap();
        let (upper, lower) = ALPHABETS[rng.usize(..ALPHABETS.len())];
        let mut each = |change: &dyn Fn(char, &mut Rng) -> String| {
            text.chars().map(|c| change(c, rng)).collect()
        };
        match self {
            Case => each(&|c, rng| {
                if rng.bool() {
                    c.to_uppercase().collect()
                } else {
                    c.to_lowercase().collect()
                }
            }),
            Width => each(&|c, rng| {
                if c.is_ascii_graphic() && rng.bool() {
                    shifted(c, 0xfee0)
                } else {
                    c
                }
                .into()
            }),
            Styled => each(&|c, _| match c {
                'A'..='Z' => shifted(c, upper - 65).into(),
                'a'..='z' => shifted(c, lower - 97).into(),
                _ => c.into(),
            }),
            Lookalikes => each(&|c, rng| {
                let twins = TWINS
                    .iter()
                    .find(|(letter, _)| *letter == c)
                    .filter(|_| rng.bool());
                twins
                    .and_then(|(_, twins)| rng.choice(twins.chars().collect::<Vec<_>>()))
                    .unwrap_or(c)
                    .into()
            }),
            PiledMarks => each(&|c, rng| {
                let marks = (0..rng.usize(..5)).map(|_| rng.char('\u{300}'..='\u{36f}'));
                [c].into_iter().chain(marks).collect()
            }),
            Spacing => each(&|c, rng| {
                if rng.u8(..4) == 0 {
                    format!("{c} ")
                } else {
                    c.into()
                }
            }),
            SelfRepetition => vec![text; rng.usize(2..5)].join(" "),
            RandomHead => format!("{} {text}", noise(rng)),
            RandomTail => format!("{text} {}", noise(rng)),
            InsertedNumber => {
                let mut words = words(text);
                words.insert(
                    rng.usize(..=words.len()),
                    format!("{} ", rng.u32(..100_000)),
                );
                words.concat()
            }
            SwappedWord => {
                let mut words = words(text);
                let place = rng.usize(..words.len());
                words[place] = match words[place].is_ascii() {
                    true => (0..rng.usize(3..9))
                        .map(|_| rng.lowercase())
                        .chain([' '])
                        .collect(),
                    false => (0..2).map(|_| rng.char('\u{4e00}'..='\u{9fa5}')).collect(),
                };
                words.concat()
            }
        }
    }
}

/// Half the time the longest that the rule is meant for.
fn noise(rng: &mut Rng) -> String {
    let length = if rng.bool() { 16 } else { rng.usize(3..16) };
    (0..length).map(|_| rng.alphabetic()).collect()
}

/// Words with their trailing space; in text without spaces, pairs of characters.
fn words(text: &str) -> Vec<String> {
    let pairs = |word: &str| {
        word.chars()
            .collect::<Vec<_>>()
            .chunks(2)
            .map(String::from_iter)
            .collect()
    };
    text.split_inclusive(' ')
        .flat_map(|word| {
            if word.is_ascii() {
                vec![word.to_owned()]
            } else {
                pairs(word)
            }
        })
        .collect()
}
