//! Generated sequences under generated policies get the same answers from both stores.

use std::fmt::Write;
use std::time::Duration;

use echoguard::{Message, Rule, Verdict};
use echoguard_testkit::{Cluster, Redis};
use fastrand::Rng;

use crate::support::{AnyGuard, embedded, on_redis, policy, seconds};

const TEXTS: [&str; 8] = [
    "",
    "gg",
    "GG \u{34f}",
    "!roll",
    "visit my little shop for the best prices",
    "visit my little shop for the best prices 77",
    "xq visit my little shop for the lowest prices",
    "an unrelated question about the weather today",
];

/// `unit` is that of every duration.
fn any_policy(rng: &mut Rng, unit: &str) -> String {
    let mut toml = String::new();
    for room in ["", "rooms.b."] {
        for (table, window, count, more) in [
            (
                "repeat",
                "window",
                "copies",
                format!(
                    "match = '{}'",
                    ["exact", "visible", "folded"][rng.usize(..3)]
                ),
            ),
            ("similar", "window", "copies", String::new()),
            (
                "raid",
                "window",
                "senders",
                format!("min_length = {}", rng.u8(..25)),
            ),
            ("slow", "window", "messages", String::new()),
            (
                "mute",
                "within",
                "strikes",
                format!("durations = ['3{unit}', '9{unit}']"),
            ),
        ] {
            if rng.u8(..if room.is_empty() { 2 } else { 5 }) == 0 {
                let (length, limit, shadow) = (rng.u8(2..30), rng.u8(1..4), rng.u8(..5) == 0);
                writeln!(toml, "[{room}{table}]\n{window} = '{length}{unit}'\n{count} = {limit}\nshadow = {shadow}\n{more}").unwrap();
            }
        }
    }
    toml + if rng.u8(..3) == 0 {
        "[exempt]\nroles = ['mod']\nprefixes = ['!']"
    } else {
        ""
    }
}

fn any_message(rng: &mut Rng) -> Message<'static> {
    let mut any = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let message = Message::new(any(&["ann", "ann", "ann", "bob", "cy", "di"]), any(&TEXTS))
        .room(any(&["", "a", "a", "b"]));
    message
        .id(any(&["", "", "", "1", "2"]))
        .attachment(any(&["", "gg"]))
        .role(any(&["", "", "", "mod"]))
}

/// Makes one random call on both guards. Returns their verdicts, if it has any.
fn any_call(rng: &mut Rng, guards: [&AnyGuard; 2], mute: Duration) -> [Vec<Verdict>; 2] {
    let (messages, call) = ([(); 3].map(|()| any_message(rng)), rng.u8(..40));
    let message @ Message { nick, room, .. } = &messages[0];
    let [ours, theirs] = guards.map(|guard| match call {
        0..4 => guard.release(message).map(|()| vec![]),
        4..6 => guard.record(message).map(|()| vec![]),
        6 => guard.mute(nick, room, mute).map(|()| vec![]),
        7 => guard.unmute(nick, room).map(|()| vec![]),
        8..12 => guard.peek(message).map(|verdict| vec![verdict]),
        12..16 => guard.check_batch(&messages),
        _ => guard.check(message).map(|verdict| vec![verdict]),
    });
    assert_eq!(ours.as_ref().err(), theirs.as_ref().err());
    [ours, theirs].map(Result::unwrap_or_default)
}

fn compare_on_a_clock(url: &str, seeds: std::ops::Range<u64>) {
    let mut rules_seen = std::collections::BTreeSet::new();
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let mut toml = any_policy(&mut rng, "s");
        let ((mut ours, our_clock), (mut theirs, their_clock)) =
            (embedded(&toml), on_redis::with_clock(url, &toml));
        for step in 0..300 {
            if step == 200 {
                toml = any_policy(&mut rng, "s");
                [ours, theirs] = [ours, theirs].map(|guard| guard.in_namespace("", policy(&toml)));
            }
            let pause = Duration::from_millis(rng.choice([0, 0, 1, 250, 1000]).unwrap());
            [&our_clock, &their_clock]
                .iter()
                .for_each(|clock| clock.advance(pause));
            let [a, b] = any_call(&mut rng, [&ours, &theirs], seconds(2));
            assert_eq!(a, b, "seed {seed}, step {step}, under\n{toml}");
            rules_seen.extend(a.iter().filter_map(Verdict::rule));
            if step % 20 == 0 {
                assert_eq!(
                    ours.mutes("a"),
                    theirs.mutes("a"),
                    "seed {seed}, step {step}"
                );
            }
        }
    }
    assert!(rules_seen.into_iter().eq(Rule::ALL));
}

#[test]
#[ignore = "needs redis-server"]
fn on_one_server() {
    compare_on_a_clock(&Redis::start().url(), 0..120);
}

#[test]
#[ignore = "needs redis-server"]
fn on_a_cluster() {
    compare_on_a_clock(&Cluster::start().url(), 1000..1030);
}

/// On Redis's own clock plain windows take their compact form. No window ends during this test.
#[test]
#[ignore = "needs redis-server"]
fn on_the_servers_clock() {
    let redis = Redis::start();
    for seed in 2000..2080 {
        let mut rng = Rng::with_seed(seed);
        let toml = format!(
            "repeat.window = '1h'\n{}",
            if seed % 2 == 0 {
                ""
            } else {
                "repeat.copies = 2"
            }
        );
        let toml = if seed % 4 < 2 {
            toml
        } else {
            any_policy(&mut rng, "h")
        };
        let (ours, _) = embedded(&toml);
        let theirs = on_redis::connect(
            on_redis::patient(&redis.url())
                .policy(policy(&toml))
                .key_prefix(format!("{seed}:")),
        );
        for step in 0..150 {
            let [a, b] = any_call(&mut rng, [&ours, &theirs], seconds(3600)).map(|verdicts| {
                let minutes =
                    |verdict: &Verdict| verdict.retry_after().map(|wait| wait.div_ceil(60));
                verdicts
                    .iter()
                    .map(|it| (minutes(it), it.replayed, it.shadow, it.muted_for))
                    .collect::<Vec<_>>()
            });
            assert_eq!(a, b, "seed {seed}, step {step}, under\n{toml}");
        }
    }
    for key in redis.ask::<Vec<String>>("KEYS *") {
        assert_ne!(
            redis.ask::<i64>(&format!("PTTL {key}")),
            -1,
            "{key} never expires"
        );
    }
}
