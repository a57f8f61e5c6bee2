//! What counts as the same text.

use echoguard::text::{compared, name_key, visible};
use echoguard::{Match, Message};
use echoguard_testkit::Disguise;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{embedded, seconds};

const ENGLAND: &str = "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}";
const SCOTLAND: &str = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";

#[track_caller]
fn assert_pairs(level: Match, same: bool, pairs: &[(&str, &str)]) {
    for (a, b) in pairs {
        assert_eq!(
            compared(a, level) == compared(b, level),
            same,
            "{a:?} and {b:?}"
        );
    }
}

#[test]
fn text_that_looks_identical_is_the_same() {
    let pairs = [
        ("gg", "gg \u{34f}"),
        ("gg", "gg \u{e0000}"),
        ("哈喽", "哈\u{ad}喽"),
        ("gg wp", " gg \u{2800}\u{a0}wp\u{3164}"),
        ("café", "cafe\u{301}"),
        ("café", "cafe\u{200b}\u{301}"),
        ("a\nb", "a \r\nb"),
        ("a\nb", "a\u{2028}b"),
        ("ab", "a\u{200d}b\0"),
        ("\u{200b}", " "),
        ("❤", "❤\u{fe0f}"),
        ("👍", "👍\u{200d}"),
        ("क\u{308}\u{94d}\u{200d}ष", "क\u{94d}\u{308}\u{200d}ष"),
    ];
    assert_pairs(Match::Visible, true, &pairs);
    assert_pairs(Match::Folded, true, &pairs);
    assert_pairs(Match::Exact, false, &pairs);
}

#[test]
fn what_is_drawn_differently_is_not() {
    assert_pairs(
        Match::Visible,
        false,
        &[
            ("gg", "GG"),
            ("a b", "a\nb"),
            ("if x:\n  y", "if x:\n    y"),
            ("👩\u{200d}🚀", "👩🚀"),
            (ENGLAND, SCOTLAND),
            ("می\u{200c}خواهم", "میخواهم"),
            ("क्\u{200d}ष", "क्ष"),
        ],
    );
}

#[test]
fn folding_sees_through_disguises() {
    assert_pairs(
        Match::Folded,
        true,
        &[
            ("gg", "ＧＧ"),
            ("gg", "𝐠𝐠"),
            ("gg", "g\u{336}g\u{336}"),
            ("free coins", "f r e e c o i n s"),
            ("paypal", "раураl"),
            ("nooo", "noooooo"),
            ("哈哈哈", "哈哈哈哈哈"),
            ("LUL", "LUL LUL LUL"),
            ("666", "66666"),
            ("привет", "ПРИВЕТ"),
            ("привет", "пpивeт"),
            ("straße", "STRASSE"),
            ("hello", "h\u{321}\u{322}\u{35c}e\u{301}\u{316}l\u{34d}lo"),
            ("free", "ꜰʀᴇᴇ"),
            ("ガ", "ｶﾞ"),
            ("our one hour", "ഠᥙr ഠᥒᥱ hο∪r"),
            ("give away", "ɡi⋁e ɑᴡaỿ"),
            ("red 4 blue", "\u{3}04red\u{3} 4 \u{3}12,1blue"),
        ],
    );
}

#[test]
fn folding_keeps_apart_what_readers_do() {
    assert_pairs(
        Match::Folded,
        false,
        &[
            ("año", "ano"),
            ("パン", "バン"),
            ("мой", "мои"),
            ("good", "god"),
            ("burn", "bum"),
            ("100", "1000"),
            ("10²", "102"),
            ("😀", "😁"),
            ("🇫🇷", "🇩🇪"),
            (ENGLAND, SCOTLAND),
            ("1212", "12"),
            ("6", "66"),
            ("66", "666"),
            ("room 666", "room 6666"),
            ("má", "mà"),
            ("ไม่", "ไม้"),
            ("कल", "कुल"),
            ("a = b", "a ≠ b"),
            ("0", "O"),
            ("what does 人 mean", "what does 入 mean"),
        ],
    );
}

#[test]
fn nicknames_that_pass_for_one_another_share_a_key() {
    for (a, b) in [
        ("Alice", "alice"),
        ("Alice", "AIice"),
        ("Alice", "Аlіce"),
        ("Alice", "Ali\u{200b}ce"),
        ("青南", "青 南"),
    ] {
        assert_eq!(name_key(a), name_key(b));
    }
    for (a, b) in [
        ("Lulu", "Lu"),
        ("Ana", "Anna"),
        ("青南", "青楠"),
        ("user1", "user2"),
    ] {
        assert_ne!(name_key(a), name_key(b));
    }
}

#[test]
fn the_presets_stop_disguised_floods() {
    let sentences = [
        "Get free followers at my channel right now",
        "does anyone want to buy a cheap account?",
        "I am giving away 500 coins, send me a private message to claim yours before Friday",
        "最便宜的游戏金币请加我的好友私聊详谈，今天下单还有额外的礼品赠送哦",
    ];
    let mut rng = fastrand::Rng::with_seed(4);
    for preset in ["community", "live"] {
        for (disguises, copies, least) in
            [(&Disguise::FOLDED[..], 2, 100), (&Disguise::SIMILAR, 3, 95)]
        {
            for disguise in disguises {
                let (guard, clock) = embedded(&format!("preset = '{preset}'"));
                let stopped = (0..100).filter(|number| {
                    (0..copies).any(|_| {
                        clock.advance(seconds(5));
                        let text = disguise.apply(sentences[number % sentences.len()], &mut rng);
                        !guard
                            .check(&Message::new(&number.to_string(), &text))
                            .unwrap()
                            .is_allowed()
                    })
                });
                let stopped = stopped.count();
                assert!(
                    stopped >= least,
                    "{preset} stops {stopped}% of {disguise:?}"
                );
            }
        }
    }
}

#[test]
fn a_link_or_a_mention_is_one_word() {
    let passes = |opening: &str, endings: [&str; 3]| {
        let (guard, _) = embedded("preset = 'community'");
        endings
            .iter()
            .all(|ending| guard.allows("ann", &format!("{opening}{ending}")))
    };
    let replies = [
        "which one do you mean?",
        "thanks, that has fixed it",
        "good night to you",
    ];
    for name in [
        "<@123456789012345678> ",
        "<:wave:123456789012345678>",
        "@a_dragonslayer_77 ",
        "a_dragonslayer_77: ",
        "a_dragonslayer_77, ",
    ] {
        assert!(
            passes(name, ["yes", "thanks!", "no idea"]) && passes(name, replies),
            "{name}"
        );
    }
    assert!(passes(
        "",
        [
            "<@123456789012345678> hi",
            "<@123456789012345679> hi",
            "<@123456789012345670> hi"
        ]
    ));
    assert!(passes(
        "https://example.org/wiki/",
        ["Paris", "Hedgehog", "Tea"]
    ));
    assert!(passes(
        "see https://example.org/project/issues/",
        ["101", "102", "103"]
    ));

    assert!(!passes(
        "https://example.org/free-coins ",
        ["xqzt", "mmwp", "71"]
    ));
    assert!(!passes(
        "Get free followers for your channel at https://example.org/?",
        ["a", "b", "c"]
    ));
    assert!(!passes(
        "get free followers at my channel ",
        ["@ann", "@bob", "<@123456789012345678>"]
    ));
}

#[test]
fn a_colour_code_is_dropped_when_composing_makes_up_for_its_byte() {
    // NFC turns this character of three bytes into one of four.
    let folded = compared("\u{3}8hi \u{fa6c}", Match::Folded);
    assert_eq!(folded, "hi\u{242ee}");
}

const AWKWARD: &str = "[ae1 \t\r\n\u{a0}\u{ad}\u{301}\u{316}\u{34f}\u{200c}\u{200d}\u{2800}\
    \u{fe0f}👩🚀🏴\u{e0067}\u{e007f}بक्ᄀ\u{1161}ＧЖ²]{0,12}";
const PADDING: &str = "[ \u{34f}\u{e0000}\u{ad}\u{2800}\u{3164}]{1,3}";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_visible_form_is_its_own(text in AWKWARD) {
        let once = visible(&text);
        prop_assert_eq!(visible(&once), &*once);
    }

    #[test]
    fn a_long_text_is_read_as_a_short_one(text in AWKWARD, lengths in (0..130usize, 0..70usize)) {
        let (before, after) = ("x".repeat(lengths.0), "x".repeat(lengths.1));
        let short = visible(&format!("-{text}-")).into_owned();
        let long = format!("{before}-{text}-{after}");
        prop_assert_eq!(visible(&long), format!("{before}{short}{after}"));
    }

    #[test]
    fn padding_changes_nothing(text in AWKWARD, pad in PADDING) {
        let padded = format!("{pad}{text}{pad}");
        for level in [Match::Visible, Match::Folded] {
            prop_assert_eq!(compared(&padded, level), compared(&text, level));
        }
    }
}
