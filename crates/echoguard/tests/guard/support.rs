//! Both guards behind one synchronous face, so that a test is written once.

use std::time::Duration;

use echoguard::{Error, Guard, ManualClock, Message, Muted, Policy, Verdict};

pub fn policy(toml: &str) -> Policy {
    Policy::from_toml(toml).unwrap()
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub enum AnyGuard {
    Embedded(Guard),
    #[cfg(feature = "redis")]
    Redis(echoguard::RedisGuard),
}

macro_rules! calls {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        impl AnyGuard {
            $(pub fn $name(&self, $($argument: $type),*) -> Result<$result, Error> {
                match self {
                    Self::Embedded(guard) => guard.$name($($argument),*),
                    #[cfg(feature = "redis")]
                    Self::Redis(guard) => on_redis::run(guard.$name($($argument),*)),
                }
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
    release(message: &Message<'_>) -> ();
    mute(nick: &str, room: &str, duration: Duration) -> ();
    unmute(nick: &str, room: &str) -> ();
    mutes(room: &str) -> Vec<Muted>;
}

impl AnyGuard {
    #[track_caller]
    pub fn allows(&self, nick: &str, text: &str) -> bool {
        self.check(&Message::new(nick, text)).unwrap().is_allowed()
    }

    pub fn in_namespace(&self, namespace: &str, policy: Policy) -> Self {
        match self {
            Self::Embedded(guard) => Self::Embedded(guard.in_namespace(namespace, policy).unwrap()),
            #[cfg(feature = "redis")]
            Self::Redis(guard) => Self::Redis(guard.in_namespace(namespace, policy).unwrap()),
        }
    }
}

/// Makes a guard with empty state under a policy, on a clock of its own.
pub type Start<'a> = &'a dyn Fn(&str) -> (AnyGuard, ManualClock);

pub fn embedded(toml: &str) -> (AnyGuard, ManualClock) {
    let clock = ManualClock::default();
    (
        AnyGuard::Embedded(
            Guard::builder()
                .policy(policy(toml))
                .clock(&clock)
                .build()
                .unwrap(),
        ),
        clock,
    )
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
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use echoguard::redis::Health;
    use echoguard::{RedisGuard, RedisGuardBuilder};
    use tokio::runtime::Runtime;

    use super::*;

    pub fn run<T>(work: impl Future<Output = T>) -> T {
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
        RUNTIME.block_on(work)
    }

    /// With a deadline that a busy test machine does not take for an outage.
    pub fn patient(url: &str) -> RedisGuardBuilder {
        RedisGuard::builder(url.parse().unwrap()).deadline(seconds(10))
    }

    pub fn connect(builder: RedisGuardBuilder) -> AnyGuard {
        AnyGuard::Redis(run(builder.connect()).unwrap())
    }

    pub fn with_clock(url: &str, toml: &str) -> (AnyGuard, ManualClock) {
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

    impl AnyGuard {
        pub fn health(&self) -> Health {
            let Self::Redis(guard) = self else {
                panic!("only a Redis guard has health")
            };
            guard.health()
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
