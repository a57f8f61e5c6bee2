//! Redis away, frozen, full or forgetful.

use echoguard::redis::State;
use echoguard::{Error, Message, OnOutage, RedisGuardBuilder};
use echoguard_testkit::{Proxy, Redis, wait_until};

use crate::support::on_redis::{connect, patient};
use crate::support::{Blocking, policy, seconds};

fn hasty(url: &str) -> RedisGuardBuilder {
    patient(url).deadline(seconds(1))
}

/// Whether the message is allowed, and whether the verdict is degraded.
fn send(guard: &Blocking, text: &str) -> (bool, bool) {
    let verdict = guard.check(&Message::new("ann", text)).unwrap();
    (verdict.is_allowed(), verdict.degraded)
}

#[test]
#[ignore = "needs redis-server"]
fn a_flushed_script_is_sent_again() {
    let redis = Redis::start();
    // The plain rule alone would need no script.
    let guard = connect(patient(&redis.url()).policy(crate::support::policy("[slow]")));
    assert_eq!(
        [send(&guard, "one"), send(&guard, "one")],
        [(true, false), (false, false)]
    );
    assert!(redis.says("INFO memory", "number_of_cached_scripts:2"));
    redis.run("SCRIPT FLUSH");
    assert_eq!(
        [send(&guard, "one"), send(&guard, "two")],
        [(false, false), (true, false)]
    );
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
        .for_each(Blocking::wait_for_redis);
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
    assert_eq!(
        [send(&other, "new"), send(&one, "new")],
        [(false, false); 2]
    );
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
    let url = format!("redis://guard:secret@127.0.0.1:{}", redis.port);
    let guard = connect(patient(&url).policy(policy("[mute]")));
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
            let _ = guard.mute("bob", "", seconds(1));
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
