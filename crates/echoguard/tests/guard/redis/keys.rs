//! The keys in Redis, and living beside the hand-written recipe.

use echoguard::{Message, Rule};
use echoguard_testkit::{Redis, wait_until};

use crate::support::on_redis::{connect, patient};
use crate::support::{Blocking, POLICY_OF_FORMAT_1, policy};

const KEY: &str = "ann5d41402abc4b2a76b9719d911017c592";
const HELLO: Message<'static> = Message::new("ann", "hello");

fn as_the_recipe(redis: &Redis) -> Blocking {
    connect(
        patient(&redis.url())
            .key_prefix("")
            .policy(policy("repeat.match = 'exact'")),
    )
}

#[test]
#[ignore = "needs redis-server"]
fn the_key_is_prefix_nickname_and_md5() {
    let redis = Redis::start();
    assert!(connect(patient(&redis.url())).allows("ann", "hello \u{34f}"));
    assert_eq!(
        redis.ask::<Vec<String>>("KEYS *ann*"),
        [format!("echoguard:{KEY}")]
    );
    assert!((110..=120).contains(&redis.ask::<i64>(&format!("TTL echoguard:{KEY}"))));
}

#[test]
#[ignore = "needs redis-server"]
fn each_side_honours_the_others_keys() {
    let redis = Redis::start();
    let guard = as_the_recipe(&redis);
    redis.run(&format!("SET {KEY} 1 EX 50"));
    for message in [HELLO, HELLO.id("7")] {
        assert!((40..=50).contains(&guard.check(&message).unwrap().retry_after().unwrap()));
    }
    for message in [HELLO, HELLO.id("7")] {
        guard.release(&HELLO).unwrap();
        assert_eq!(redis.ask::<i64>(&format!("TTL {KEY}")), -2);
        assert!(guard.check(&message).unwrap().is_allowed());
        assert!((110..=120).contains(&redis.ask::<i64>(&format!("TTL {KEY}"))));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_key_without_an_expiry_is_a_window_that_has_just_begun() {
    let redis = Redis::start();
    let guard = as_the_recipe(&redis);
    redis.run(&format!("SET {KEY} 1"));
    assert_eq!(guard.peek(&HELLO).unwrap().retry_after(), Some(120));
    assert_eq!(redis.ask::<i64>(&format!("TTL {KEY}")), -1);
    for write in [format!("SET {KEY} 1"), format!("HSET {KEY} a b")] {
        redis.run("FLUSHALL");
        redis.run(&write);
        assert_eq!(guard.check(&HELLO).unwrap().retry_after(), Some(120));
        assert!(redis.ask::<i64>(&format!("TTL {KEY}")) > 0);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn on_the_servers_clock_a_wait_is_never_zero_and_always_enough() {
    let redis = Redis::start();
    let guard = connect(patient(&redis.url()).policy(policy("repeat.window = '5ms'")));
    let mut refusals = 0;
    wait_until("there have been 50 refusals", || {
        for _ in 0..10 {
            if let Some(refusal) = guard.check(&HELLO).unwrap().refusal {
                assert!((1..=5).contains(&refusal.retry_after_ms));
                std::thread::sleep(refusal.wait());
                assert!(guard.check(&HELLO).unwrap().is_allowed());
                refusals += 1;
            }
        }
        refusals >= 50
    });
}

#[test]
#[ignore = "needs redis-server"]
fn values_of_format_1_are_read() {
    let redis = Redis::start();
    for line in include_str!("values-v1.txt").lines() {
        let (key, hex) = line.split_once(' ').unwrap();
        let unhex = "return(redis.call('SET',KEYS[1],(ARGV[1]:gsub('..',\
            function(h)return(string.char(tonumber(h,16)))end))))";
        redis.run(&format!("EVAL {unhex} 1 {key} {hex}"));
    }
    let clock = echoguard::ManualClock::default();
    let guard = connect(
        patient(&redis.url())
            .policy(policy(POLICY_OF_FORMAT_1))
            .clock(&clock),
    );
    let rule = |nick, text| guard.peek(&Message::new(nick, text)).unwrap().rule();
    assert_eq!(rule("ann", "hello"), Some(Rule::Repeat));
    assert_eq!(rule("bob", "anything"), Some(Rule::Mute));
    assert_eq!(
        rule("cy", "visit my little shop for the best prices 3"),
        Some(Rule::Similar)
    );
    assert_eq!(rule("ann", "goodbye"), None);
}

#[test]
#[ignore = "needs redis-server"]
fn under_a_flood_verdicts_stay_right() {
    let redis = Redis::start();
    let guard = as_the_recipe(&redis);
    assert!(guard.allows("ann", "hello"));
    (0..50).for_each(|_| assert!(!guard.allows("ann", "hello")));
    redis.run(&format!("SET {KEY} 1 EX 50"));
    assert!((40..=50).contains(&guard.check(&HELLO).unwrap().retry_after().unwrap()));
    assert!(guard.allows("ann", "new") && !guard.allows("ann", "new"));
    redis.run(&format!("PERSIST {KEY}"));
    assert_eq!(guard.check(&HELLO).unwrap().retry_after(), Some(120));
    assert!((110..=120).contains(&redis.ask::<i64>(&format!("TTL {KEY}"))));
}

/// Redis's own clock cannot be set, so each check is held between two readings of it. Nearly
/// always they are one millisecond, which leaves one right answer.
#[test]
#[ignore = "needs redis-server"]
fn a_plain_window_ends_at_its_very_millisecond() {
    let redis = Redis::start();
    let guard = as_the_recipe(&redis);
    let mut connection = redis.connection().unwrap();
    let mut now = || {
        let (seconds, micros): (u64, u64) = redis::cmd("TIME").query(&mut connection).unwrap();
        seconds * 1000 + micros / 1000
    };
    let (mut last_refused, mut first_allowed) = (false, false);
    wait_until(
        "checks have met the last millisecond and the one after it",
        || {
            let end = now() + 10;
            redis.run(&format!("SET {KEY} 1 PXAT {end}"));
            loop {
                let (before, verdict, after) = (now(), guard.check(&HELLO).unwrap(), now());
                let wait = verdict.refusal.map_or(0, |refusal| refusal.retry_after_ms);
                assert!((end.saturating_sub(after)..=end.saturating_sub(before)).contains(&wait));
                last_refused |= before == after && after == end - 1;
                first_allowed |= before == after && after == end;
                if verdict.is_allowed() {
                    let left: u64 = redis.ask(&format!("PTTL {KEY}"));
                    assert!((before + 120_000 - now()..=120_000).contains(&left));
                    return last_refused && first_allowed;
                }
            }
        },
    );
}

#[test]
#[ignore = "needs redis-server"]
fn in_a_flood_of_repeats_a_new_message_and_an_ended_log_still_pass() {
    let redis = Redis::start();
    let guard = connect(patient(&redis.url()));
    let wait = |message: Message<'_>| guard.check(&message).unwrap().retry_after();
    // Sent ten minutes ago, its window has ended, but its key is kept for the rest of a backlog.
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    assert_eq!(wait(Message::new("bob", "late").ts(now - 600.0)), None);
    assert_eq!(wait(Message::new("ann", "hello")), None);
    for _ in 0..300 {
        assert!(matches!(
            wait(Message::new("ann", "hello")),
            Some(100..=120)
        ));
    }
    assert_eq!(wait(Message::new("bob", "late")), None);
    assert_eq!(wait(Message::new("ann", "new")), None);
    assert!(wait(Message::new("ann", "new")).is_some());
}
