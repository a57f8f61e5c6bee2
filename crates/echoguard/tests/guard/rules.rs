//! What the rules promise, on every store.

use std::time::Duration;

use echoguard::{Error, Message, Rule};

use crate::support::{Start, on_every_store, play_cases, policy, seconds};

on_every_store!(
    timelines,
    the_promised_wait_is_exact,
    remaining_looks_and_record_starts,
    release_takes_back_all_that_was_recorded,
    release_with_an_id_leaves_other_copies,
    a_refusal_starts_no_window,
    a_batch_is_judged_in_order,
    mutes_by_hand,
    the_mute_ladder_resets_after_a_quiet_day,
    fields_cannot_run_together,
    a_new_policy_keeps_open_windows,
    limits_name_their_field,
    a_message_from_history_has_what_is_left_of_its_window,
);

const LONG: &str = "come and see the best prices at my little shop";

fn timelines(start: Start<'_>) {
    play_cases(start, include_str!("timelines.jsonl"));
}

fn the_promised_wait_is_exact(start: Start<'_>) {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..25 {
        let (window, copies) = (rng.u64(2..10u64.pow(rng.clone().u32(2..9))), rng.u32(1..4));
        let slow = format!("[slow]\nwindow = '{}ms'\nmessages = 3", rng.u64(2..=window));
        let (guard, clock) = start(&format!(
            "[repeat]\nwindow = '{window}ms'\ncopies = {copies}\n{}",
            if rng.bool() { &slow } else { "" }
        ));
        let mut refusals = 0;
        while refusals < 5 {
            clock.advance(Duration::from_millis(rng.u64(..=window / 8)));
            let message = Message::new("ann", ["a", "b"][rng.usize(..2)]);
            let Some(refusal) = guard.check(&message).unwrap().refusal else {
                continue;
            };
            assert!(refusal.retry_after() * 1000 >= refusal.retry_after_ms);
            clock.advance(refusal.wait() - Duration::from_millis(1));
            assert_eq!(
                guard
                    .check(&message)
                    .unwrap()
                    .refusal
                    .unwrap()
                    .retry_after_ms,
                1
            );
            clock.advance(Duration::from_millis(1));
            assert!(guard.check(&message).unwrap().is_allowed());
            refusals += 1;
        }
    }
}

fn remaining_looks_and_record_starts(start: Start<'_>) {
    let (guard, clock) = start("");
    let hello = Message::new("ann", "hello");
    assert_eq!(
        [guard.remaining(&hello), guard.remaining(&hello)],
        [Ok(None), Ok(None)]
    );
    guard.record(&hello).unwrap();
    clock.advance(seconds(50));
    assert_eq!(guard.remaining(&hello), Ok(Some(seconds(70))));
    guard.record(&hello).unwrap();
    assert_eq!(guard.peek(&hello).unwrap().retry_after(), Some(120));
}

fn release_takes_back_all_that_was_recorded(start: Start<'_>) {
    let (guard, _) = start("[similar]\ncopies = 1\n[raid]\nsenders = 1\n[slow]\nmessages = 1");
    for id in ["", "7"] {
        let room = format!("room{id}");
        let sent = Message::new("ann", LONG).room(&room);
        let variation = format!("{LONG} now");
        let others = [
            sent.clone(),
            Message::new("ann", &variation).room(&room),
            Message::new("bob", LONG).room(&room),
        ];
        let blocked = || {
            others
                .each_ref()
                .map(|message| guard.peek(message).unwrap().rule())
        };
        assert!(guard.check(&sent.id(id)).unwrap().is_allowed());
        assert_eq!(
            blocked(),
            [Rule::Repeat, Rule::Similar, Rule::Raid].map(Some)
        );
        guard.release(&sent.id(id)).unwrap();
        assert_eq!(blocked(), [None; 3]);
    }
}

fn release_with_an_id_leaves_other_copies(start: Start<'_>) {
    let (guard, clock) = start("[repeat]\ncopies = 2");
    let hello = Message::new("ann", "hello");
    for id in ["1", "2"] {
        assert!(guard.check(&hello.id(id)).unwrap().is_allowed());
        clock.advance(seconds(10));
    }
    guard.release(&hello.id("3")).unwrap();
    assert_eq!(guard.remaining(&hello), Ok(Some(seconds(100))));
    guard.release(&hello.id("1")).unwrap();
    assert!(guard.check(&hello).unwrap().is_allowed());
    assert_eq!(guard.remaining(&hello), Ok(Some(seconds(110))));
    guard.release(&hello).unwrap();
    assert!(guard.check(&hello.id("2")).unwrap().replayed);
}

fn a_refusal_starts_no_window(start: Start<'_>) {
    let (guard, clock) = start("[slow]\nmessages = 1");
    assert!(guard.allows("ann", "one") && !guard.allows("ann", "two"));
    clock.advance(seconds(10));
    assert!(!guard.allows("ann", "one") && guard.allows("ann", "two"));
}

fn a_batch_is_judged_in_order(start: Start<'_>) {
    let (guard, _) = start("");
    let texts: Vec<_> = (0..1000).map(|number| (number % 300).to_string()).collect();
    let messages: Vec<_> = texts.iter().map(|text| Message::new(text, text)).collect();
    assert!(
        guard
            .check_batch(&[messages[0].clone(), Message::new("", "x")])
            .is_err()
    );
    let allowed: Vec<_> = guard
        .check_batch(&messages)
        .unwrap()
        .iter()
        .map(|verdict| verdict.is_allowed())
        .collect();
    assert_eq!(
        allowed,
        (0..1000).map(|number| number < 300).collect::<Vec<_>>()
    );
}

fn mutes_by_hand(start: Start<'_>) {
    assert_eq!(
        start("").0.mute("ann", "", seconds(1)),
        Err(Error::MutingOff)
    );
    let (guard, clock) = start("[mute]\nstrikes = 0");
    let listed = |room| {
        guard
            .mutes(room)
            .unwrap()
            .into_iter()
            .map(|it| (it.nick, it.remaining))
            .collect::<Vec<_>>()
    };
    for (nick, room, length) in [("bob", "", 30), ("ann", "", 600), ("cy", "dice", 60)] {
        guard.mute(nick, room, seconds(length)).unwrap();
    }
    clock.advance(seconds(10));
    assert_eq!(
        listed(""),
        [("ann".into(), seconds(590)), ("bob".into(), seconds(20))]
    );
    assert_eq!(listed("dice"), [("cy".into(), seconds(50))]);
    let verdict = guard.check(&Message::new("ann", "hello")).unwrap();
    assert_eq!(
        (verdict.rule(), verdict.retry_after(), verdict.muted_for),
        (Some(Rule::Mute), Some(590), None)
    );
    assert!(guard.allows("cy", "hello"));
    guard.unmute("ann", "").unwrap();
    clock.advance(seconds(20));
    assert!(listed("").is_empty() && guard.allows("ann", "hello") && guard.allows("bob", "hello"));
}

fn the_mute_ladder_resets_after_a_quiet_day(start: Start<'_>) {
    let (guard, clock) = start("[mute]\nstrikes = 1");
    let earned = [0, 3600, 3600, 7200, 86_400 + 3600].map(|pause| {
        clock.advance(seconds(pause));
        assert!(guard.allows("ann", "spam"));
        guard
            .check(&Message::new("ann", "spam"))
            .unwrap()
            .muted_for
            .unwrap()
    });
    assert_eq!(earned, [60, 600, 3600, 3600, 60]);
}

fn fields_cannot_run_together(start: Start<'_>) {
    const RULES: &str = "[slow]\nmessages = 1\n[mute]";
    let (guard, _) = start(RULES);
    let md5_of_x = "9dd4e461268c8034f5c8564e155c67a6";
    let tricky = [
        "a",
        "ab",
        "a:b",
        "b",
        ":",
        "a::0:sender",
        "a:b:1:text",
        "}{",
        "{1}a",
        md5_of_x,
        &format!("a{md5_of_x}"),
    ];
    for guard in [guard.in_namespace("chat", policy(RULES)), guard] {
        for nick in tricky {
            for room in tricky.into_iter().chain([""]) {
                assert!(
                    guard
                        .check(&Message::new(nick, "x").room(room))
                        .unwrap()
                        .is_allowed(),
                    "{nick} in {room}"
                );
            }
        }
    }
}

fn a_new_policy_keeps_open_windows(start: Start<'_>) {
    let (guard, clock) = start("");
    assert!(guard.allows("ann", "hello"));
    clock.advance(seconds(20));
    let stricter = guard.in_namespace("", policy("[repeat]\nwindow = '1d'\n[slow]"));
    assert_eq!(
        stricter.remaining(&Message::new("ann", "hello")),
        Ok(Some(seconds(100)))
    );
    let looser = guard.in_namespace("", policy("[repeat]\ncopies = 2"));
    assert!(looser.allows("ann", "hello") && !looser.allows("ann", "hello"));
    assert_eq!(
        guard.remaining(&Message::new("ann", "hello")),
        Ok(Some(seconds(120)))
    );
}

fn limits_name_their_field(start: Start<'_>) {
    let (guard, _) = start("preset = 'community'");
    let (text, field) = ("é".repeat(32 * 1024) + "x", "x".repeat(257));
    let fine = Message::new(&field[1..], &text[2..]);
    assert!(
        guard
            .check(&fine.room(&field[1..]).id(&field[1..]))
            .unwrap()
            .is_allowed()
    );
    for (name, message) in [
        ("nick", Message::new("", "x")),
        ("nick", Message::new(&field, "x")),
        ("message", Message::new("ann", &text)),
        ("room", fine.room(&field)),
        ("id", fine.id(&field)),
        ("space", fine.space(&field)),
        ("ts", fine.ts(f64::NAN)),
        (
            "attachment",
            (0..17).fold(fine.clone(), |it, _| it.attachment("a")),
        ),
        ("attachment", fine.attachment(&field)),
        ("role", fine.role(&field)),
    ] {
        assert!(
            matches!(guard.check(&message), Err(Error::Invalid { field, .. }) if field == name)
        );
    }
}

fn a_message_from_history_has_what_is_left_of_its_window(start: Start<'_>) {
    let (guard, _) = start("");
    let [recent, old] = ["recent", "old"].map(|text| Message::new("ann", text));
    guard.record_past(&recent, seconds(45)).unwrap();
    guard.record_past(&recent, seconds(100)).unwrap();
    guard.record_past(&old, seconds(120)).unwrap();
    assert_eq!(guard.remaining(&recent), Ok(Some(seconds(75))));
    assert_eq!(guard.remaining(&old), Ok(None));
}
