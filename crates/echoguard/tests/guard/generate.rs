//! Random policies and messages, from few enough parts that they meet often.

use std::fmt::Write;

use echoguard::Message;
use fastrand::Rng;

const TEXTS: [&str; 11] = [
    "",
    "gg",
    "GG \u{34f}",
    "!roll",
    "discord.gg/abc",
    "@a @b @c @d @e @f hello",
    "visit my little shop for the best prices",
    "visit my little shop for the best prices 77",
    "visit my little shop for the best prices at shop.example/a",
    "xq visit my little shop for the lowest prices",
    "an unrelated question about the weather today",
];

/// `unit` is that of every duration.
pub fn any_policy(rng: &mut Rng, unit: &str) -> String {
    let mut toml = String::new();
    for place in ["", "rooms.b.", "spaces.s."] {
        let level = rng.choice(["exact", "visible", "folded"]).unwrap();
        let [short, regular] = [(); 2].map(|()| rng.u8(1..4));
        let (length, yes_or_no) = (rng.u8(..25), rng.bool());
        let for_regulars = format!("regular_copies = {regular}");
        let ladder = format!("durations = ['3{unit}', '9{unit}']");
        for (table, window, count, more) in [
            (
                "repeat",
                "window",
                "copies",
                format!("match = '{level}'\nshort_copies = {short}\n{for_regulars}"),
            ),
            ("similar", "window", "copies", for_regulars.clone()),
            ("spread", "window", "rooms", String::new()),
            (
                "raid",
                "window",
                "senders",
                format!("min_length = {length}\nnewcomers = {yes_or_no}"),
            ),
            ("wave", "window", "senders", String::new()),
            ("slow", "window", "messages", String::new()),
            (
                "mute",
                "within",
                "strikes",
                format!("{ladder}\nevery_rule = {yes_or_no}\nregular_strikes = {regular}"),
            ),
        ] {
            if rng.u8(..if place.is_empty() { 2 } else { 6 }) > 0 {
                continue;
            }
            // Some windows outlast a newcomer's first ten minutes.
            let length = if unit == "s" && rng.u8(..4) == 0 {
                900
            } else {
                rng.u16(2..30)
            };
            let (limit, shadow) = (rng.u8(1..4), rng.u8(..5) == 0);
            writeln!(toml, "[{place}{table}]\n{window} = '{length}{unit}'").unwrap();
            writeln!(toml, "{count} = {limit}\nshadow = {shadow}\n{more}").unwrap();
        }
    }
    if rng.u8(..3) == 0 {
        toml += "[exempt]\nroles = ['mod']\nprefixes = ['!']";
    }
    toml
}

pub fn any_message(rng: &mut Rng) -> Message<'static> {
    let newcomer = rng
        .choice([None, None, None, None, Some(true), Some(false)])
        .unwrap();
    let mut any = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let mut message = Message::new(any(&["ann", "ann", "ann", "bob", "cy", "di"]), any(&TEXTS))
        .space(any(&["", "s", "s"]))
        .room(any(&["", "a", "a", "b"]))
        .id(any(&["", "", "", "1", "2", "3"]))
        .attachment(any(&["", "", "", "gg"]))
        .attachment(any(&["", "", "", "", "", "p"]))
        .role(any(&["", "", "", "", "", "mod"]));
    message.newcomer = newcomer;
    message
}
