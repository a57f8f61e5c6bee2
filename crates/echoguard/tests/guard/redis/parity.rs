//! Generated sequences under generated policies get the same answers from both stores.

use std::time::Duration;

use echoguard::{Rule, Verdict};
use echoguard_testkit::{Cluster, Redis};
use fastrand::Rng;

use crate::generate::{any_message, any_policy};
use crate::support::{Blocking, embedded, on_redis, policy, seconds};

/// Makes one random call on both guards. Returns their verdicts, if it has any. Some messages are
/// late, if the time is known.
fn any_call(
    rng: &mut Rng,
    guards: [&Blocking; 2],
    mute: Duration,
    now: Option<f64>,
) -> [Vec<Verdict>; 2] {
    let mut messages = [(); 3].map(|()| any_message(rng));
    if rng.u8(..6) == 0 {
        messages[0].ts = now.map(|now| (now - f64::from(rng.u8(..40)) + 2.0).max(0.0));
    }
    let (message, call) = (&messages[0], rng.u8(..40));
    let [ours, theirs] = guards.map(|guard| match call {
        0..4 => guard.release(message).map(|()| vec![]),
        4 => guard.record(message).map(|()| vec![]),
        5 => guard.record_past(message, mute / 2).map(|()| vec![]),
        6 => guard
            .mute(&message.nick, message.place(), mute)
            .map(|()| vec![]),
        7 => guard
            .unmute(&message.nick, message.place())
            .map(|()| vec![]),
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
        let mut now = seconds(100);
        for step in 0..300 {
            if step == 200 {
                toml = any_policy(&mut rng, "s");
                [ours, theirs] = [ours, theirs].map(|guard| guard.in_namespace("", policy(&toml)));
            }
            let is_long_pause = rng.u8(..80) == 0;
            let pause = if is_long_pause {
                595_000
            } else {
                rng.choice([0, 0, 1, 250, 1000]).unwrap()
            };
            now += Duration::from_millis(pause);
            our_clock.set(now);
            their_clock.set(now);
            // A plain window keeps only its end, so under another length its start is unknown.
            // Redis on a test's clock does know it, and would judge a late message differently.
            let time = (step < 200).then_some(now.as_secs_f64());
            let [a, b] = any_call(&mut rng, [&ours, &theirs], seconds(2), time);
            assert_eq!(a, b, "seed {seed}, step {step}, under\n{toml}");
            rules_seen.extend(a.iter().filter_map(Verdict::rule));
            if step % 100 == 0 {
                assert_eq!(
                    ours.all_mutes(),
                    theirs.all_mutes(),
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
            let [a, b] =
                any_call(&mut rng, [&ours, &theirs], seconds(3600), None).map(|verdicts| {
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
