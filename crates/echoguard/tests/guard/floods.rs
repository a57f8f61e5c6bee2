//! Floods across rooms and senders, newcomers, edits and late messages, on every store.

use std::time::Duration;

use echoguard::{Message, Place, Rule};
use fastrand::Rng;

use crate::generate::{any_message, any_policy};
use crate::support::{Start, embedded, on_every_store, play_cases, seconds};

on_every_store!(
    cases,
    every_rules_wait_is_exact,
    a_backlog_gets_the_verdicts_of_its_own_time,
    old_and_future_times,
    a_newcomer_waits_only_until_they_are_a_regular,
    an_edit_does_not_count_again_under_slow,
    earlier_names_each_match_once_and_oldest_first,
    a_mute_holds_in_its_whole_space,
    variations_across_senders_in_any_script,
);

const ADVERT: &str = "our service brings real viewers to your channel within the hour";

fn cases(start: Start<'_>) {
    play_cases(start, include_str!("floods.jsonl"));
}

fn every_rules_wait_is_exact(start: Start<'_>) {
    let mut rules_seen = std::collections::BTreeSet::new();
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let toml = any_policy(&mut rng, "s");
        let (guard, clock) = start(&toml);
        for step in 0..150 {
            clock.advance(Duration::from_millis(rng.u64(..400)));
            let message = any_message(&mut rng);
            let refusal = guard.check(&message).unwrap().refusal;
            let Some(refusal) = refusal.filter(|_| rng.u8(..4) == 0) else {
                continue;
            };
            rules_seen.insert(refusal.rule);
            clock.advance(refusal.wait() - Duration::from_millis(1));
            assert!(
                !guard.peek(&message).unwrap().is_allowed(),
                "{seed}, {step}: {toml}"
            );
            clock.advance(Duration::from_millis(1));
            assert!(
                guard.check(&message).unwrap().is_allowed(),
                "{seed}, {step}: {toml}"
            );
        }
    }
    assert!(rules_seen.into_iter().eq(Rule::ALL));
}

fn a_backlog_gets_the_verdicts_of_its_own_time(start: Start<'_>) {
    for seed in 100..130 {
        let mut rng = Rng::with_seed(seed);
        let toml = any_policy(&mut rng, "s");
        let (live, live_clock) = embedded(&toml);
        let (late, late_clock) = start(&toml);
        late_clock.set(seconds(3600));
        let mut sent = Duration::ZERO;
        for step in 0..200 {
            sent += Duration::from_millis(rng.choice([0, 1, 300, 2000, 25_000]).unwrap());
            live_clock.set(sent);
            late_clock.advance(Duration::from_millis(rng.u64(..3000)));
            let message = any_message(&mut rng);
            let verdict = late.check(&message.ts(sent.as_secs_f64()));
            assert_eq!(verdict, live.check(&message), "{seed}, {step}: {toml}");
        }
    }
}

fn old_and_future_times(start: Start<'_>) {
    let (guard, clock) = start("");
    clock.set(seconds(1_000_000));
    let hello = Message::new("ann", "hello");
    let wait = |message: Message<'_>| guard.check(&message).unwrap().retry_after();
    assert_eq!(
        [0.0, 100.0, 120.0].map(|ts| wait(hello.ts(ts))),
        [None, Some(20), None]
    );
    assert_eq!(
        [wait(hello.ts(9e9)), wait(hello.clone())],
        [None, Some(120)]
    );
    // Out of order, it is refused only if the two were within a window of one another.
    assert_eq!(
        [wait(hello.ts(999_880.0)), wait(hello.ts(999_999.0))],
        [None, Some(121)]
    );
}

fn a_newcomer_waits_only_until_they_are_a_regular(start: Start<'_>) {
    let (guard, clock) = start("[wave]\nsenders = 1\nwindow = '100d'");
    let say = |nick, text| {
        guard
            .check(&Message::new(nick, text).space("club"))
            .unwrap()
    };
    assert!(say("bot", ADVERT).is_allowed() && say("ann", "hi").is_allowed());
    clock.advance(seconds(100));
    assert_eq!(say("ann", ADVERT).retry_after(), Some(500));
    assert_eq!(
        say("stranger", ADVERT).retry_after(),
        Some(100 * 86_400 - 100)
    );
    clock.advance(seconds(500));
    assert!(say("ann", ADVERT).is_allowed());
    clock.advance(seconds(30 * 86_400));
    assert_eq!(say("ann", ADVERT).rule(), Some(Rule::Wave));
}

fn an_edit_does_not_count_again_under_slow(start: Start<'_>) {
    let (guard, clock) = start("[slow]\nmessages = 1");
    let passes = |id, text| {
        guard
            .check(&Message::new("ann", text).id(id))
            .unwrap()
            .is_allowed()
    };
    assert!(passes("1", "helo") && passes("1", "hello"));
    clock.advance(seconds(60));
    assert!(passes("2", "bye") && passes("1", "hello all") && !passes("3", "more"));
}

fn earlier_names_each_match_once_and_oldest_first(start: Start<'_>) {
    let (guard, clock) = start("[raid]\nsenders = 3\n[wave]\nsenders = 3");
    let send = |nick, room, id| {
        clock.advance(seconds(1));
        guard
            .check(&Message::new(nick, ADVERT).space("club").room(room).id(id))
            .unwrap()
    };
    for (nick, room, id) in [("a", "one", "7"), ("b", "two", ""), ("c", "three", "7")] {
        assert_eq!(send(nick, room, id).earlier, []);
    }
    let named = serde_json::to_string(&send("d", "one", "8").earlier).unwrap();
    assert_eq!(
        named,
        r#"[{"id":"7","room":"one","nick":"a"},{"id":"7","room":"three","nick":"c"}]"#
    );
}

fn a_mute_holds_in_its_whole_space(start: Start<'_>) {
    let (guard, _) = start("[mute]");
    guard
        .mute("ann", Place::new("club", "any"), seconds(60))
        .unwrap();
    guard.mute("bob", "club", seconds(60)).unwrap();
    let passes = |space, room| guard.peek(&Message::new("ann", "hi").space(space).room(room));
    let places = [("club", "a"), ("club", ""), ("other", "a"), ("", "club")];
    let allowed = places.map(|(space, room)| passes(space, room).unwrap().is_allowed());
    assert_eq!(allowed, [false, false, true, true]);
    assert_eq!(guard.mutes(Place::new("club", "")).unwrap().len(), 1);
    let all = guard.all_mutes().unwrap();
    let places: Vec<_> = all.iter().map(|muted| muted.place()).collect();
    assert_eq!(places, [Place::new("club", ""), Place::new("", "club")]);
}

fn variations_across_senders_in_any_script(start: Start<'_>) {
    let mut rng = Rng::with_seed(7);
    for text in [
        ADVERT,
        "Лучшие ставки на спорт только у нас, пиши в личные сообщения",
        "全网最便宜的游戏金币今天下单立刻到账欢迎大家来买加好友私聊还有礼品",
        "أرباح مضمونة كل يوم من التداول تواصل معنا الآن للتفاصيل",
    ] {
        let (guard, _) = start("[wave]");
        let mut stopped = 0;
        for space in 0..40 {
            let (space, mut last) = (space.to_string(), true);
            for nick in ["a", "b", "c"] {
                let tail: String = (0..8).map(|_| rng.alphanumeric()).collect();
                let varied = format!("{text} {tail}");
                last = guard
                    .check(&Message::new(nick, &varied).space(&space))
                    .unwrap()
                    .is_allowed();
            }
            stopped += u32::from(!last);
        }
        assert!(stopped >= 38, "{stopped} of 40 third copies of {text}");
    }
}
