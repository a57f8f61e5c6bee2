//! Guards for tests, with calls that block.

use std::sync::LazyLock;
use std::time::Duration;

use echoguard::{AnyGuard, Error, Guard, ManualClock, Message, Muted, Place, Policy, Verdict};
use serde_json::Value;
use tokio::runtime::Runtime;

/// The preset `community` as release 0.1 had it, under which the samples of format 1 were written.
pub const POLICY_OF_FORMAT_1: &str =
    "repeat.match = 'folded'\n[similar]\nmin_length = 24\n[raid]\n[slow]\nmessages = 10\n[mute]";

pub fn run<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

pub fn policy(toml: &str) -> Policy {
    Policy::from_toml(toml).unwrap()
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub struct Blocking(pub AnyGuard);

macro_rules! calls {
    ($($name:ident $(<$life:lifetime>)? ($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        impl Blocking {
            $(pub fn $name $(<$life>)? (&self, $($argument: $type),*) -> Result<$result, Error> {
                run(self.0.$name($($argument),*))
            })*
        }
    };
}

calls! {
    check(message: &Message<'_>) -> Verdict;
    check_batch(messages: &[Message<'_>]) -> Vec<Verdict>;
    peek(message: &Message<'_>) -> Verdict;
    remaining(message: &Message<'_>) -> Option<Duration>;
    record(message: &Message<'_>) -> ();
    record_past(message: &Message<'_>, age: Duration) -> ();
    all_mutes() -> Vec<Muted>;
    release(message: &Message<'_>) -> ();
    mute<'a>(nick: &str, place: impl Into<Place<'a>>, duration: Duration) -> ();
    unmute<'a>(nick: &str, place: impl Into<Place<'a>>) -> ();
    mutes<'a>(place: impl Into<Place<'a>>) -> Vec<Muted>;
}

impl Blocking {
    #[track_caller]
    pub fn allows(&self, nick: &str, text: &str) -> bool {
        self.check(&Message::new(nick, text)).unwrap().is_allowed()
    }

    pub fn in_namespace(&self, namespace: &str, policy: Policy) -> Self {
        Self(self.0.in_namespace(namespace, policy).unwrap())
    }
}

/// Makes a guard with empty state under a policy, on a clock of its own.
pub type Start<'a> = &'a dyn Fn(&str) -> (Blocking, ManualClock);

pub fn embedded(toml: &str) -> (Blocking, ManualClock) {
    let clock = ManualClock::default();
    let guard = Guard::builder()
        .policy(policy(toml))
        .clock(&clock)
        .build()
        .unwrap();
    (Blocking(guard.into()), clock)
}

/// Plays timelines, one a line. `null` expects a field to be absent, and `earlier` lists ids that
/// must be among those named.
pub fn play_cases(start: Start<'_>, cases: &str) {
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (guard, clock) = start(case["policy"].as_str().unwrap());
        for (number, step) in case["steps"].as_array().unwrap().iter().enumerate() {
            let mut message: Message = serde_json::from_value(step.clone()).unwrap();
            let millis = (message.ts.take().unwrap() * 1000.0).round();
            clock.set(Duration::from_millis(millis as u64));
            let verdict = guard.check(&message).unwrap();
            let written = serde_json::to_value(&verdict).unwrap();
            let is_named = |id: &Value| verdict.earlier.iter().any(|earlier| *id == earlier.id);
            for (key, expected) in step["expect"].as_object().unwrap() {
                let holds = match &**key {
                    "earlier" => expected.as_array().unwrap().iter().all(is_named),
                    _ => written[key] == *expected,
                };
                assert!(
                    holds,
                    "{}, step {number}: {key} is not {expected} in {written}",
                    case["name"]
                );
            }
        }
    }
}

/// Declares a module of tests that run each named function on every store.
macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $test() { super::$test(&crate::support::embedded) })*
        }
        #[cfg(feature = "redis")]
        mod redis {
            $(#[test] #[ignore = "needs redis-server"] fn $test() {
                let server = echoguard_testkit::Redis::start();
                super::$test(&|toml| crate::support::on_redis::with_clock(&server.url(), toml))
            })*
        }
        #[cfg(feature = "redis")]
        #[test]
        #[ignore = "needs redis-server"]
        fn all_on_a_cluster() {
            let cluster = echoguard_testkit::Cluster::start();
            $($test(&|toml| crate::support::on_redis::with_clock(&cluster.url(), toml));)*
        }
    };
}
pub(crate) use on_every_store;

#[cfg(feature = "redis")]
pub mod on_redis {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use echoguard::redis::Health;
    use echoguard::{RedisGuard, RedisGuardBuilder};

    use super::*;

    /// With a deadline that a busy test machine does not take for an outage.
    pub fn patient(url: &str) -> RedisGuardBuilder {
        RedisGuard::builder(url.parse().unwrap()).deadline(seconds(10))
    }

    pub fn connect(builder: RedisGuardBuilder) -> Blocking {
        Blocking(run(builder.connect()).unwrap().into())
    }

    pub fn with_clock(url: &str, toml: &str) -> (Blocking, ManualClock) {
        static GUARDS: AtomicU32 = AtomicU32::new(0);
        let (clock, prefix) = (
            ManualClock::default(),
            format!("t{}:", GUARDS.fetch_add(1, Relaxed)),
        );
        (
            connect(
                patient(url)
                    .policy(policy(toml))
                    .key_prefix(prefix)
                    .clock(&clock),
            ),
            clock,
        )
    }

    impl Blocking {
        pub fn health(&self) -> Health {
            self.0.health().expect("only a Redis guard has health")
        }

        pub fn warns_of(&self, text: &str) -> bool {
            self.health()
                .warnings
                .iter()
                .any(|warning| warning.contains(text))
        }

        /// Waits until verdicts come from Redis again.
        #[track_caller]
        pub fn wait_for_redis(&self) {
            echoguard_testkit::wait_until("Redis decides", || {
                let text = fastrand::u64(..).to_string();
                self.check(&Message::new(&text, &text))
                    .is_ok_and(|verdict| !verdict.degraded)
            });
        }
    }
}
