//! What nodes decide without Redis, and what becomes of it.

use echoguard::redis::State;
use echoguard::{Error, Message, Preset, RedisGuard, Rule};
use echoguard_testkit::{Proxy, Redis, wait_until};

use crate::support::on_redis::{connect, patient};
use crate::support::{Blocking, policy, run, seconds};

const HELLO: Message<'static> = Message::new("ann", "hello");

fn two_nodes(url: &str, toml: &str) -> [Blocking; 2] {
    [(); 2].map(|()| connect(patient(url).deadline(seconds(1)).policy(policy(toml))))
}

#[test]
#[ignore = "needs redis-server"]
fn what_was_decided_in_an_outage_is_written_back() {
    for toml in ["", "[mute]\nstrikes = 1"] {
        let mut redis = Redis::start();
        let [one, other] = two_nodes(&redis.url(), toml);
        assert!(one.allows("cy", "before"));
        redis.kill();
        assert!(!one.allows("cy", "before") && one.allows("ann", "hello"));
        assert!(one.allows("bob", "flood") && !one.allows("bob", "flood"));
        assert!(matches!(one.record(&HELLO), Err(Error::Unavailable(_))));

        redis.restart();
        other.wait_for_redis();
        let rule = |nick, text| other.peek(&Message::new(nick, text)).unwrap().rule();
        wait_until("the window is shared", || rule("ann", "hello").is_some());
        if !toml.is_empty() {
            wait_until("the mute is shared", || {
                rule("bob", "new") == Some(Rule::Mute)
            });
        }
        assert!(other.remaining(&HELLO).unwrap().unwrap() < seconds(120));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn after_an_outage_every_node_gives_the_same_verdict() {
    let redis = Redis::start();
    let [one, other] = two_nodes(
        &redis.url(),
        "[mute]\nstrikes = 0\n[slow]\nmessages = 2\nwindow = '1h'",
    );
    other.mute("ann", "", seconds(86_400)).unwrap();
    assert!(!one.allows("ann", "hello") && one.allows("bob", "taken back"));
    other.unmute("ann", "").unwrap();
    other.release(&Message::new("bob", "taken back")).unwrap();

    redis.freeze();
    assert!(one.check(&Message::new("cy", "first")).unwrap().degraded);
    redis.thaw();
    one.wait_for_redis();
    assert!(one.allows("ann", "hello") && one.allows("bob", "taken back"));
    // The check that timed out and its write-back are one entry.
    assert!(other.allows("cy", "second") && !other.allows("cy", "third"));
}

#[test]
#[ignore = "needs redis-server"]
fn busy_is_not_away_and_past_the_bound_is_refused_at_once() {
    let redis = Redis::start();
    let builder = patient(&redis.url()).deadline(seconds(1));
    let guard = run(builder.policy(Preset::Community.into()).connect()).unwrap();
    let names: Vec<_> = (0..102_000).map(|number| format!("user{number}")).collect();
    let messages: Vec<_> = names
        .iter()
        .map(|name| Message::new(name, "hello"))
        .collect();
    let batches = messages.chunks(1000).map(|batch| guard.check_batch(batch));
    let (taken, busy): (Vec<_>, Vec<_>) = run(futures_util::future::join_all(batches))
        .into_iter()
        .partition(Result::is_ok);
    assert_eq!(busy, [Err(Error::Busy(100_000)), Err(Error::Busy(100_000))]);
    assert!(
        taken
            .into_iter()
            .flatten()
            .flatten()
            .all(|it| it.is_allowed() && !it.degraded)
    );
}

#[test]
#[ignore = "needs redis-server"]
fn an_unknown_error_is_an_outage() {
    let redis = Redis::start();
    let proxy = Proxy::to(redis.port);
    let guard = connect(patient(&proxy.url()));
    for error in ["upstream failure", "ERR max requests limit exceeded"] {
        proxy.answer_with(Some(error));
        let send = || {
            guard
                .check(&Message::new("ann", error))
                .map(|it| (it.is_allowed(), it.degraded))
        };
        assert_eq!([send(), send()], [Ok((true, true)), Ok((false, true))]);
        wait_until("health tells", || {
            matches!(guard.health().state, State::Away(_))
        });
        proxy.answer_with(None);
        guard.wait_for_redis();
        assert_eq!(send(), Ok((false, false)));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_guard_whose_runtime_has_ended_says_so() {
    let redis = Redis::start();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let guard = runtime.block_on(RedisGuard::connect(&redis.url())).unwrap();
    drop(runtime);
    assert_eq!(run(guard.check(&HELLO)), Err(Error::RuntimeEnded));
    assert!(matches!(guard.health().state, State::Broken(_)));
}

#[test]
#[ignore = "needs redis-server"]
fn nodes_warn_when_their_policies_differ() {
    let redis = Redis::start();
    let nodes = ["", "repeat.match = 'exact'"]
        .map(|toml| connect(patient(&redis.url()).policy(policy(toml))));
    let alike = [(); 2].map(|()| connect(patient(&redis.url()).key_prefix("other:")));
    wait_until("both warn", || {
        nodes.iter().all(|node| node.warns_of("different policy"))
    });
    assert!(alike.iter().all(|node| !node.warns_of("different policy")));
}
