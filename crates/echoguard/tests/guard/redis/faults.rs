//! Redis away, frozen, full or forgetful.

use echoguard::redis::State;
use echoguard::{Error, ManualClock, Message, OnOutage, RedisGuardBuilder};
use echoguard_testkit::{Proxy, Redis, wait_until};

use crate::support::on_redis::{connect, patient};
use crate::support::{AnyGuard, policy, seconds};

fn hasty(url: &str) -> RedisGuardBuilder {
    patient(url).deadline(seconds(1))
}

/// Whether the message is allowed, and whether the verdict is degraded.
fn send(guard: &AnyGuard, text: &str) -> (bool, bool) {
    let verdict = guard.check(&Message::new("ann", text)).unwrap();
    (verdict.is_allowed(), verdict.degraded)
}

#[test]
#[ignore = "needs redis-server"]
fn a_flushed_script_is_sent_again() {
    let redis = Redis::start();
    let guard = connect(patient(&redis.url()));
    assert_eq!(send(&guard, "one"), (true, false));
    redis.run("SCRIPT FLUSH");
    assert_eq!(
        [send(&guard, "one"), send(&guard, "two")],
        [(false, false), (true, false)]
    );
}

#[test]
#[ignore = "needs redis-server"]
fn neither_end_of_an_outage_reopens_a_window() {
    let mut redis = Redis::start();
    let clock = ManualClock::default();
    let guard = connect(
        hasty(&redis.url())
            .clock(&clock)
            .policy(policy("[mute]\nstrikes = 0")),
    );
    assert_eq!(send(&guard, "before"), (true, false));
    guard.mute("bob", "", seconds(600)).unwrap();

    redis.kill();
    assert_eq!(
        [send(&guard, "before"), send(&guard, "during")],
        [(false, true), (true, true)]
    );
    assert!(!guard.allows("bob", "hello"));
    let hello = Message::new("ann", "hello");
    for write in [
        guard.record(&hello),
        guard.release(&hello),
        guard.mute("cy", "", seconds(1)),
        guard.unmute("bob", ""),
    ] {
        assert!(matches!(write, Err(Error::Unavailable(_))));
    }

    redis.restart();
    guard.wait_for_redis();
    assert_eq!(
        [send(&guard, "during"), send(&guard, "after")],
        [(false, true), (true, false)]
    );
    assert!(guard.warns_of("degraded"));
    clock.advance(seconds(120));
    assert!(!guard.warns_of("degraded"));
}

#[test]
#[ignore = "needs redis-server"]
fn after_an_outage_strikes_and_mutes_are_shared_again() {
    let mut redis = Redis::start();
    let clock = ManualClock::default();
    let [one, other] = [(); 2].map(|()| {
        connect(
            hasty(&redis.url())
                .clock(&clock)
                .policy(policy("[mute]\nstrikes = 2")),
        )
    });
    redis.kill();
    assert_eq!(send(&one, "during"), (true, true));
    let flood = [(); 3].map(|()| one.check(&Message::new("bob", "flood")).unwrap().muted_for);
    assert_eq!(flood, [None, None, Some(60)]);
    redis.restart();
    [&one, &other]
        .into_iter()
        .for_each(AnyGuard::wait_for_redis);
    assert!(!one.allows("bob", "still muted") && other.allows("bob", "still muted"));

    assert!(!one.allows("ann", "during") && one.allows("ann", "something new"));
    assert_eq!(
        one.check(&Message::new("ann", "during")).unwrap().muted_for,
        Some(60)
    );
    assert_eq!(other.mutes("").unwrap()[0].nick, "ann");
    other.mute("ann", "", seconds(3600)).unwrap();
    assert_eq!(
        one.check(&Message::new("ann", "during"))
            .unwrap()
            .retry_after(),
        Some(3600)
    );

    clock.advance(seconds(120));
    other.unmute("ann", "").unwrap();
    assert_eq!(send(&one, "during"), (true, false));
}

#[test]
#[ignore = "needs redis-server"]
fn outside_an_outage_redis_alone_decides() {
    let redis = Redis::start();
    let [one, other] = [(); 2].map(|()| connect(patient(&redis.url())));
    assert!(one.allows("ann", "hello"));
    other.release(&Message::new("ann", "hello")).unwrap();
    assert_eq!(send(&one, "hello"), (true, false));
}

#[test]
#[ignore = "needs redis-server"]
fn a_frozen_redis_is_an_outage_under_each_setting() {
    let redis = Redis::start();
    let [fallback, allow, fail] = [OnOutage::Fallback, OnOutage::Allow, OnOutage::Fail]
        .map(|choice| connect(hasty(&redis.url()).on_outage(choice)));
    redis.freeze();
    assert_eq!(
        [send(&fallback, "a"), send(&fallback, "a")],
        [(true, true), (false, true)]
    );
    assert_eq!([send(&allow, "b"), send(&allow, "b")], [(true, true); 2]);
    assert!(matches!(
        fail.check(&Message::new("ann", "c")),
        Err(Error::Unavailable(_))
    ));
    assert!(matches!(fallback.health().state, State::Away(_)));
    redis.thaw();
    [fallback, allow, fail]
        .iter()
        .for_each(AnyGuard::wait_for_redis);
}

#[test]
#[ignore = "needs redis-server"]
fn a_silently_dead_connection_is_replaced() {
    let redis = Redis::start();
    let proxy = Proxy::to(redis.port);
    let guard = connect(hasty(&proxy.url()));
    proxy.lose_replies();
    assert_eq!(send(&guard, "its reply is lost"), (true, true));
    guard.wait_for_redis();
    let opened = proxy.connections();
    proxy.lose_replies();
    wait_until("an idle guard reconnects too", || {
        proxy.connections() > opened
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_guard_starts_without_redis() {
    let mut redis = Redis::start();
    redis.kill();
    let guard = connect(hasty(&redis.url()));
    assert_eq!(
        [send(&guard, "a"), send(&guard, "a")],
        [(true, true), (false, true)]
    );
    redis.restart();
    guard.wait_for_redis();
}

#[test]
#[ignore = "needs redis-server"]
fn a_full_redis_still_refuses_what_it_knows() {
    let redis = Redis::start();
    let [one, other] = [(); 2].map(|()| connect(patient(&redis.url())));
    let striking = connect(patient(&redis.url()).policy(policy("[mute]")));
    assert!(one.allows("ann", "known"));
    redis.run("CONFIG SET maxmemory 1");
    assert_eq!(
        [send(&other, "known"), send(&striking, "known")],
        [(false, false); 2]
    );
    assert_eq!(
        [send(&other, "new"), send(&other, "new")],
        [(true, true), (false, true)]
    );
    wait_until("the operator is told", || one.warns_of("takes no writes"));
    redis.run("CONFIG SET maxmemory 0");
    other.wait_for_redis();
}

#[test]
#[ignore = "needs redis-server"]
fn evictions_are_foreseen_and_reported() {
    let redis = Redis::with("maxmemory 100mb\nmaxmemory-policy volatile-lru");
    let guard = connect(patient(&redis.url()));
    assert!(guard.warns_of("volatile-lru") && guard.allows("ann", "hello"));
    redis.run("CONFIG SET maxmemory 1");
    wait_until("evictions are reported", || {
        guard.health().evicted_keys > 0 && guard.warns_of("has evicted")
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_permanent_fault_is_never_a_quiet_fallback() {
    let redis = Redis::with("user guard on >secret ~* +@all");
    let guard = connect(patient(&format!(
        "redis://guard:secret@127.0.0.1:{}",
        redis.port
    )));
    for (fault, mend) in [
        ("-evalsha", "+evalsha"),
        ("-set", "+set"),
        ("-zadd", "+zadd"),
        ("resetpass", ">secret"),
    ] {
        redis.run(&format!("ACL SETUSER guard {fault}"));
        if fault == "resetpass" {
            redis.run("CLIENT KILL USER guard");
        }
        wait_until("the link is broken", || {
            matches!(guard.health().state, State::Broken(_))
        });
        assert!(matches!(
            guard.check(&Message::new("ann", fault)),
            Err(Error::Misconfigured(_))
        ));
        redis.run(&format!("ACL SETUSER guard {mend}"));
        guard.wait_for_redis();
    }
}
