//! The Redis guard beside a script for each message, `rate-limiter-flexible` and a bare `SET`.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use echoguard::{ManualClock, Preset, RedisGuard};
use echoguard_testkit::Redis;
use md5::{Digest, Md5};
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, IntoConnectionInfo, Script};

use crate::log::Line;
use crate::packages::{self, MessageFile};
use crate::process::one_thread;
use crate::table::{Table, Target, medians};
use crate::traffic::Corpus;

const CALLERS: usize = 256;
const MESSAGES: usize = 400_000;
const PER_MESSAGE: &str = "
    local left = redis.call('PTTL', KEYS[1])
    if left > 0 then return left end
    redis.call('SET', KEYS[1], 1, 'PX', ARGV[1])
    return 0";

struct Run {
    thousands_a_second: f64,
    redis_micros: f64,
    allowed: usize,
}

fn redis_seconds(redis: &Redis) -> f64 {
    let info: String = redis.ask("INFO cpu");
    let field = |name| {
        info.lines()
            .find_map(|line| line.strip_prefix(name)?.parse::<f64>().ok())
            .unwrap()
    };
    field("used_cpu_sys:") + field("used_cpu_user:")
}

/// Each caller is a task of its own, on one thread, and Redis has the other core.
async fn drive(
    redis: &Redis,
    lines: &Rc<[Line]>,
    allows: impl AsyncFn(&Line) -> bool + 'static,
) -> Run {
    redis.run("FLUSHALL");
    let (shared, tasks) = (
        Rc::new((allows, Cell::new(0), Cell::new(0))),
        tokio::task::LocalSet::new(),
    );
    for _ in 0..CALLERS {
        let (shared, lines) = (shared.clone(), lines.clone());
        tasks.spawn_local(async move {
            let (allows, next, allowed) = &*shared;
            while let Some(line) = lines.get(next.replace(next.get() + 1)) {
                let passes = allows(line).await;
                allowed.set(allowed.get() + usize::from(passes));
            }
        });
    }
    let (cpu, start) = (redis_seconds(redis), Instant::now());
    tasks.await;
    let count = lines.len() as f64;
    let thousands_a_second = count / start.elapsed().as_secs_f64() / 1000.0;
    Run {
        thousands_a_second,
        redis_micros: (redis_seconds(redis) - cpu) * 1e6 / count,
        allowed: shared.2.get(),
    }
}

/// With a clock, the lines are sent at their own times.
async fn guard(
    redis: &Redis,
    lines: &Rc<[Line]>,
    preset: Preset,
    clock: Option<ManualClock>,
) -> Run {
    let mut builder = RedisGuard::builder(redis.url().parse().unwrap())
        .policy(preset.into())
        .deadline(Duration::from_secs(5));
    if let Some(clock) = &clock {
        builder = builder.clock(clock);
    }
    let guard = builder.connect().await.unwrap();
    drive(redis, lines, async move |line| {
        if let Some(clock) = &clock {
            clock.set(line.time());
        }
        let verdict = guard.check(&line.message()).await.unwrap();
        assert!(!verdict.degraded);
        verdict.is_allowed()
    })
    .await
}

/// With a script for each message, or else with a `SET` that gives no wait.
async fn by_hand(redis: &Redis, lines: &Rc<[Line]>, script: Option<Script>) -> Run {
    let info = redis
        .url()
        .into_connection_info()
        .unwrap()
        .set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let config = AsyncConnectionConfig::new().set_response_timeout(None);
    let connection = redis::Client::open(info)
        .unwrap()
        .get_multiplexed_async_connection_with_config(&config)
        .await
        .unwrap();
    drive(redis, lines, async move |line| {
        let (key, connection) = (
            format!(
                "echoguard:{}{}",
                line.nick,
                hex::encode(Md5::digest(&line.message))
            ),
            &mut connection.clone(),
        );
        match &script {
            Some(script) => {
                script
                    .key(key)
                    .arg(120_000)
                    .invoke_async::<u64>(connection)
                    .await
                    .unwrap()
                    == 0
            }
            None => redis::cmd("SET")
                .arg((key, 1, "NX", "PX", 120_000))
                .query_async(connection)
                .await
                .unwrap(),
        }
    })
    .await
}

pub fn run(corpus: &Corpus, table: &mut Table) {
    let (redis, runtime) = (Redis::start(), one_thread());
    for percent in [10, 90] {
        let file = MessageFile::new(corpus, MESSAGES, f64::from(percent) / 100.0);
        let lines: Rc<[Line]> = file.lines().into();

        let [ours, script, bare, flexible] = medians(3, || {
            let runs = runtime.block_on(async {
                [
                    guard(&redis, &lines, Preset::Default, None).await,
                    by_hand(&redis, &lines, Some(Script::new(PER_MESSAGE))).await,
                    by_hand(&redis, &lines, None).await,
                ]
            });
            let seconds = packages::seconds("packages.js", "RateLimiterRedis", &redis, &file);
            assert!(runs.iter().all(|run| run.allowed as u64 == file.allowed));
            let [ours, script, bare] = runs.map(|run| run.thousands_a_second);
            [ours, script, bare, MESSAGES as f64 / seconds / 1000.0]
        });
        for (peer, least, theirs) in [
            ("a script per message", 1.3, script),
            ("`rate-limiter-flexible`", 5.0, flexible),
            ("bare `SET NX PX`", 0.9, bare),
        ] {
            table.share(
                &format!("Redis guard : {peer}, {percent}% repeats"),
                Target::AtLeast(least),
                [ours, theirs],
                "k/s",
            );
        }
    }

    // On Redis's clock hours of talk pass in a second, so senders take a new name every two
    // minutes of it.
    let rename = |line: &Line| Line {
        nick: format!("{}_{}", line.nick, (line.ts / 120.0) as u64),
        ..line.clone()
    };
    let renamed: Rc<[Line]> = corpus.lines.iter().map(rename).collect();
    let talk: Rc<[Line]> = corpus.lines.clone().into();
    let cpu = |lines, preset, clock| {
        runtime
            .block_on(guard(&redis, lines, preset, clock))
            .redis_micros
    };
    let [as_sent, all_new, default] = medians(3, || {
        [
            cpu(&talk, Preset::Community, Some(ManualClock::default())),
            cpu(&renamed, Preset::Community, None),
            cpu(&renamed, Preset::Default, None),
        ]
    });
    for (senders, community) in [("as in the log", as_sent), ("all new", all_new)] {
        table.share(
            &format!("Redis CPU, `community` : the default policy, senders {senders}"),
            Target::AtMost(5.0),
            [community, default],
            "µs",
        );
    }
}
