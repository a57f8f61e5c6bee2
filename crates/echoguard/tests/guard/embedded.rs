//! What is particular to the embedded store: memory, threads and snapshots.

use std::collections::HashMap;
use std::time::Duration;

use echoguard::{Error, Guard, GuardBuilder, ManualClock, Message};
use echoguard_testkit::wait_until;

use crate::support::{POLICY_OF_FORMAT_1, policy, seconds};

fn on_clock() -> (GuardBuilder, ManualClock) {
    let clock = ManualClock::default();
    (Guard::builder().clock(&clock), clock)
}

/// How many of these numbered messages pass.
fn send(guard: &Guard, numbers: std::ops::Range<u32>) -> usize {
    numbers
        .filter(|number| {
            guard
                .check(&Message::new("ann", &number.to_string()))
                .unwrap()
                .is_allowed()
        })
        .count()
}

fn snapshot(guard: &Guard) -> Vec<u8> {
    let mut bytes = Vec::new();
    guard.save(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_check_of_ordinary_text_does_not_allocate() {
    let (builder, clock) = on_clock();
    let guard = builder.build().unwrap();
    let messages = ["hello there", "我在灌水！", "ça va? 😀", "こんにちは"]
        .map(|text| Message::new("ann", text).room("a"));
    let round = || {
        messages
            .iter()
            .filter(|message| guard.check(message).unwrap().is_allowed())
            .count()
    };
    assert_eq!(round(), 4);
    clock.advance(seconds(120));
    let allocations = allocation_counter::measure(|| assert_eq!([round(), round()], [4, 0]));
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn of_simultaneous_copies_one_passes() {
    for toml in ["", "[similar]\n[slow]\nmessages = 10000"] {
        let guard = on_clock().0.policy(policy(toml)).build().unwrap();
        let passed: usize = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..8)
                .map(|_| scope.spawn(|| send(&guard, 0..5000)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .sum()
        });
        assert_eq!(passed, 5000);
    }
}

#[test]
fn waits_stay_exact_through_a_year_of_uptime() {
    let (builder, clock) = on_clock();
    let guard = builder.build().unwrap();
    let mut rng = fastrand::Rng::with_seed(2);
    let hello = Message::new("ann", "hello");
    for _ in 0..4000 {
        // Some of these land on each multiple of a narrow time field.
        clock.advance(Duration::from_millis(
            rng.choice([1 << 16, 1 << 23, (1 << 24) - 119_999, 1 << 24])
                .unwrap(),
        ));
        assert!(guard.check(&hello).unwrap().is_allowed());
        clock.advance(Duration::from_millis(119_999));
        assert_eq!(guard.remaining(&hello), Ok(Some(Duration::from_millis(1))));
    }
}

#[test]
fn each_window_keeps_its_id_as_the_tables_grow_and_shrink() {
    let (builder, clock) = on_clock();
    let mut guard = builder.clone().build().unwrap();
    let mut rng = fastrand::Rng::with_seed(7);
    let mut ends_and_ids = HashMap::<String, (u64, String)>::new();
    for now in 0..400_000 {
        clock.set(Duration::from_millis(now));
        if now == 200_000 {
            guard = builder.clone().restore(&snapshot(&guard)[..]).unwrap();
        }
        let text = rng.u32(..80_000).to_string();
        let id = "é".repeat(rng.choice([0, 1, 2, 9, 128]).unwrap());
        let message = Message::new("ann", &text).room("hall").id(&id);
        let open = ends_and_ids.get(&text).filter(|(end, _)| *end > now);
        if rng.u8(..8) == 0 {
            guard.release(&message).unwrap();
            if open.is_some_and(|(_, first)| id.is_empty() || id == *first) {
                ends_and_ids.remove(&text);
            }
            continue;
        }
        let verdict = guard.check(&message).unwrap();
        match open {
            None => {
                assert!(verdict.is_allowed() && !verdict.replayed);
                ends_and_ids.insert(text, (now + 120_000, id));
            }
            Some((_, first)) if id == *first && !id.is_empty() => assert!(verdict.replayed),
            Some((end, first)) => {
                assert_eq!(verdict.refusal.unwrap().retry_after_ms, end - now);
                let named: String = verdict.earlier.into_iter().map(|it| it.id).collect();
                assert_eq!(named, *first);
            }
        }
    }
}

#[test]
fn long_texts_that_differ_anywhere_are_no_repeats() {
    let guard = on_clock().0.build().unwrap();
    let passes = |text: &str| {
        guard
            .check(&Message::new("ann", text))
            .unwrap()
            .is_allowed()
    };
    for length in 80..200 {
        assert!(passes(&"x".repeat(length)));
        for at in 0..length {
            let (before, after) = ("x".repeat(at), "x".repeat(length - at - 1));
            assert!(passes(&format!("{before}y{after}")));
            assert!(!passes(&format!("{before}y\u{ad}{after} ")));
        }
    }
}

#[test]
fn memory_comes_back_with_no_call() {
    for toml in [
        "",
        "[repeat]\ncopies = 2\n[slow]\nmessages = 10000\nwindow = '1ms'\nshadow = true",
    ] {
        let (builder, clock) = on_clock();
        let guard = builder.policy(policy(toml)).build().unwrap();
        assert_eq!(send(&guard, 0..100_000), 100_000);
        assert!(guard.stats().bytes > 1_000_000);
        clock.advance(seconds(120));
        wait_until("the memory is back", || guard.stats().bytes < 10_000);
    }
}

#[test]
fn at_the_cap_the_windows_nearest_their_end_go_first() {
    let (builder, clock) = on_clock();
    let guard = builder.max_memory(2 << 20).build().unwrap();
    for start in (0..400_000).step_by(10_000) {
        assert_eq!(send(&guard, start..start + 10_000), 10_000);
        clock.advance(seconds(1));
        assert!(guard.stats().bytes <= 2 << 20);
    }
    assert!(guard.stats().evicted > 0);
    assert_eq!(send(&guard, 370_000..400_000), 0);
    let oldest = guard.check(&Message::new("ann", "0")).unwrap();
    assert!(oldest.is_allowed() && oldest.degraded);
    clock.advance(seconds(120));
    assert!(!guard.check(&Message::new("ann", "0")).unwrap().degraded);
}

#[test]
fn a_snapshot_keeps_windows_and_mutes_but_no_text() {
    let (builder, clock) = on_clock();
    let builder = builder.policy(policy("[similar]\ncopies = 1\n[mute]"));
    let guard = builder.clone().build().unwrap();
    let secret = Message::new("ann", "a sentence that must stay off the disk").id("7");
    assert!(guard.check(&secret).unwrap().is_allowed());
    assert_eq!(send(&guard, 0..20_000), 20_000);
    guard.mute("bob", "", seconds(600)).unwrap();
    let bytes = snapshot(&guard);
    assert!(!bytes.windows(8).any(|window| window == b"sentence"));

    clock.advance(seconds(30));
    let guard = builder.restore(&bytes[..]).unwrap();
    assert!(guard.check(&secret).unwrap().replayed);
    assert_eq!(
        guard.remaining(&Message::new(
            "ann",
            "a sentence that must stay off the disc"
        )),
        Ok(Some(seconds(90)))
    );
    assert_eq!(
        guard.remaining(&Message::new("ann", "19999")),
        Ok(Some(seconds(90)))
    );
    assert_eq!(guard.mutes("").unwrap()[0].remaining, seconds(570));
    assert_eq!(guard.stats().windows, 20_002);
}

#[test]
fn a_snapshot_of_each_format_opens_and_is_saved_again() {
    let long_text = "a text that is long enough to be condensed before it is hashed, ".repeat(4);
    let long_text = long_text.trim();
    let samples: [&[u8]; 2] = [
        include_bytes!("windows-v1.snapshot"),
        include_bytes!("windows-v2.snapshot"),
    ];
    for sample in samples {
        let (builder, clock) = on_clock();
        clock.advance(seconds(20));
        let builder = builder.policy(policy(POLICY_OF_FORMAT_1));
        let opened = builder.clone().restore(sample).unwrap();
        let saved_again = builder.restore(&snapshot(&opened)[..]).unwrap();
        for guard in [opened, saved_again] {
            let peek = |message| guard.peek(&message).unwrap();
            let wait = |nick, text| peek(Message::new(nick, text)).retry_after();
            assert_eq!(wait("ann", "hello"), Some(100));
            assert_eq!(wait("bob", "anything"), Some(580));
            let variation = "visit my little shop for the best prices 3";
            assert_eq!(wait("cy", variation), Some(100));
            assert_eq!(wait("ann", "goodbye"), None);
            assert_eq!(wait("di", long_text), Some(100));
            assert!(peek(Message::new("di", long_text).id("7")).replayed);
            let raider = peek(Message::new("r9", long_text).room("hall"));
            assert_eq!(raider.retry_after(), Some(40));
        }
    }
}

#[test]
fn any_damage_to_a_snapshot_is_found() {
    let guard = Guard::default();
    send(&guard, 0..100);
    let (bytes, mut rng) = (snapshot(&guard), fastrand::Rng::with_seed(3));
    for place in (0..70).chain((0..100).map(|_| rng.usize(..bytes.len()))) {
        let mut altered = bytes.clone();
        altered[place] ^= 0x10;
        for damaged in [&altered[..], &bytes[..place]] {
            assert!(
                matches!(
                    Guard::builder().restore(damaged),
                    Err(Error::SnapshotDamaged(_))
                ),
                "at {place}"
            );
        }
    }
}

#[test]
fn a_long_log_evicts_nothing_while_the_store_has_room() {
    let slow = policy("[slow]\nwindow = '1h'\nmessages = 10000");
    let guard = on_clock()
        .0
        .policy(slow)
        .max_memory(4 << 20)
        .build()
        .unwrap();
    let others: Vec<_> = (0..2000).map(|number| format!("user{number}")).collect();
    let others_pass = || {
        let passes = |nick: &&String| guard.check(&Message::new(nick, "hi")).unwrap().is_allowed();
        others.iter().filter(passes).count()
    };
    assert_eq!(others_pass(), 2000);
    assert_eq!(send(&guard, 0..30_000), 10_000);
    assert_eq!((others_pass(), guard.stats().evicted), (0, 0));
}

#[test]
fn after_a_sweep_ids_take_no_more_than_their_own_bytes() {
    let (builder, clock) = on_clock();
    let guard = builder.build().unwrap();
    let id = "7".repeat(256);
    let check = |text: &str| guard.check(&Message::new("ann", text).id(&id)).unwrap();
    assert_eq!(send(&guard, 0..200_000), 200_000);
    clock.advance(seconds(60));
    for number in 0..600 {
        assert!(!check(&format!("with an id {number}")).replayed);
    }
    clock.advance(seconds(60));
    wait_until("the memory is back", || guard.stats().bytes < 500_000);
    assert!(check("with an id 0").replayed);
}

#[test]
fn at_the_cap_regulars_are_forgotten_before_any_window() {
    let (builder, clock) = on_clock();
    let guard = builder
        .policy(policy("[wave]"))
        .max_memory(3 << 20)
        .build()
        .unwrap();
    let passes = |number: u32| {
        guard
            .check(&Message::new(&number.to_string(), "hi"))
            .unwrap()
            .is_allowed()
    };
    for number in 0..100_000 {
        assert!(passes(number));
        clock.advance(Duration::from_millis(1));
    }
    let stats = guard.stats();
    assert!(stats.bytes <= 3 << 20 && stats.evicted == 0, "{stats:?}");
    assert!(!(0..100_000).any(passes));
}

#[test]
fn at_the_cap_texts_said_once_make_way_for_windows_regulars_and_waves() {
    let (builder, clock) = on_clock();
    let builder = builder.policy(policy("[wave]")).max_memory(4 << 20);
    let guard = builder.build().unwrap();
    let check = |nick: &str, text: &str| {
        let message = Message::new(nick, text).space("club");
        guard.check(&message).unwrap()
    };
    let advert = "the same long advert, from one account after another";
    assert!(check("old", "hi").is_allowed());
    assert!(check("one", advert).is_allowed() && check("two", advert).is_allowed());

    let mut rng = fastrand::Rng::with_seed(8);
    let mut text = || String::from_iter((0..60).map(|_| rng.lowercase()));
    let texts: Vec<_> = (0..30_000).map(|_| text()).collect();
    let from_newcomer = |number: usize| {
        let message = Message::new("new", &texts[number]).space("club");
        guard.check(&message.newcomer(true)).unwrap()
    };
    for number in 0..texts.len() {
        clock.advance(seconds(1));
        let verdict = from_newcomer(number);
        assert!(verdict.is_allowed() && !verdict.degraded);
        assert!(!from_newcomer(number.saturating_sub(119)).is_allowed());
    }
    let stats = guard.stats();
    assert!(stats.bytes <= 4 << 20 && stats.evicted > 0, "{stats:?}");
    assert!(!check("three", advert).is_allowed());
    assert!(check("old", advert).is_allowed());
}

#[test]
fn days_of_wave_stay_in_bounded_memory() {
    let (builder, clock) = on_clock();
    let guard = builder.policy(policy("[wave]")).build().unwrap();
    let mut rng = fastrand::Rng::with_seed(6);
    let bytes_after_each_day = [(); 6].map(|()| {
        for _ in 0..8640 {
            clock.advance(seconds(10));
            let text: String = (0..60).map(|_| rng.lowercase()).collect();
            let message = Message::new(&text[..8], &text).space("club").newcomer(true);
            assert!(guard.check(&message).unwrap().is_allowed());
        }
        guard.stats().bytes
    });
    // What has ended is swept as the tables fill, so up to a second day's worth lingers.
    let [first, .., last] = bytes_after_each_day;
    assert!(
        last < 3 * first && first < 8640 * 1500,
        "{bytes_after_each_day:?}"
    );
}

#[test]
fn a_snapshot_keeps_regulars_long_logs_and_labels() {
    let (builder, clock) = on_clock();
    let builder = builder.policy(policy(
        "[wave]\nsenders = 1\n[slow]\nmessages = 100\nwindow = '1h'",
    ));
    let guard = builder.clone().build().unwrap();
    let advert = |nick| {
        Message::new(nick, "the same long advert, from one account after another").space("club")
    };
    assert!(
        guard
            .check(&Message::new("old", "hi").space("club"))
            .unwrap()
            .is_allowed()
    );
    assert!(guard.check(&advert("new").id("7")).unwrap().is_allowed());
    assert_eq!(send(&guard, 0..100), 100);
    let bytes = snapshot(&guard);
    clock.advance(seconds(600));
    let guard = builder.restore(&bytes[..]).unwrap();
    assert!(guard.peek(&advert("old")).unwrap().is_allowed());
    assert_eq!(guard.peek(&advert("newer")).unwrap().earlier[0].id, "7");
    assert_eq!(
        guard.remaining(&Message::new("ann", "more")),
        Ok(Some(seconds(3000)))
    );
}
