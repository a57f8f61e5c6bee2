//! The embedded guard beside `governor`.

use std::hash::Hasher;
use std::process::Command;
use std::time::{Duration, Instant};

use echoguard::{Guard, ManualClock, Message};
use governor::clock::{Clock, DefaultClock, FakeRelativeClock};
use governor::middleware::NoOpMiddleware;
use governor::state::keyed::DashMapStateStore;
use governor::{Quota, RateLimiter};
use siphasher::sip128::{Hasher128, SipHasher13};

use crate::process::{built, memory, numbers_from};
use crate::table::{Table, Target, medians};
use crate::traffic::{Corpus, Traffic};

const WINDOW: Duration = Duration::from_secs(120);
const CHUNK: usize = 1000;
pub const SIZES: [u64; 3] = [100_000, 1_000_000, 10_000_000];

pub trait Rival: Sync {
    fn allows(&self, message: &Message<'_>) -> bool;

    fn count_allowed(&self, messages: &[Message<'_>]) -> usize {
        messages
            .iter()
            .filter(|message| self.allows(message))
            .count()
    }
}

impl Rival for Guard {
    fn allows(&self, message: &Message<'_>) -> bool {
        self.check(message).unwrap().is_allowed()
    }
}

pub struct InBatches(pub Guard);

impl Rival for InBatches {
    fn allows(&self, message: &Message<'_>) -> bool {
        self.0.allows(message)
    }

    fn count_allowed(&self, messages: &[Message<'_>]) -> usize {
        messages
            .chunks(100)
            .flat_map(|batch| self.0.check_batch(batch).unwrap())
            .filter(|verdict| verdict.is_allowed())
            .count()
    }
}

pub struct Governor<C: Clock> {
    limiter: RateLimiter<u128, DashMapStateStore<u128>, C, NoOpMiddleware<C::Instant>>,
    hasher: SipHasher13,
}

pub fn governor<C: Clock>(clock: C) -> Governor<C> {
    let limiter = RateLimiter::dashmap_with_clock(Quota::with_period(WINDOW).unwrap(), clock);
    Governor {
        limiter,
        hasher: SipHasher13::new_with_keys(fastrand::u64(..), fastrand::u64(..)),
    }
}

impl<C: Clock + Sync> Rival for Governor<C> {
    fn allows(&self, message: &Message<'_>) -> bool {
        let mut hasher = self.hasher;
        if !message.space.is_empty() {
            hasher.write(message.space.as_bytes());
            hasher.write(message.room.as_bytes());
        }
        hasher.write(message.nick.as_bytes());
        hasher.write_u8(0xff);
        hasher.write(message.text.as_bytes());
        self.limiter
            .check_key(&hasher.finish128().as_u128())
            .is_ok()
    }
}

/// Nanoseconds for each message, not counting their making. Every verdict count is checked.
fn time(
    rival: &impl Rival,
    traffic: &mut Traffic<'_>,
    messages: u64,
    mut after_chunk: impl FnMut(u64),
) -> f64 {
    let mut spent = Duration::ZERO;
    for _ in 0..messages / CHUNK as u64 {
        let before = traffic.started;
        let chunk = traffic.next(CHUNK);
        let (messages, start) = (chunk.messages(), Instant::now());
        let allowed = rival.count_allowed(&messages) as u64;
        after_chunk(allowed);
        spent += start.elapsed();
        assert_eq!(allowed, traffic.started - before);
    }
    spent.as_nanos() as f64 / messages as f64
}

/// From empty up to `size` windows, with 10% repeats.
pub fn growing(rival: &impl Rival, corpus: &Corpus, size: u64, threads: u32) -> f64 {
    let lane = |lane| {
        time(
            rival,
            &mut Traffic::new(corpus, lane, size, 0.1),
            size * 10 / 9 / u64::from(threads),
            drop,
        )
    };
    let times: Vec<_> = std::thread::scope(|scope| {
        let lanes: Vec<_> = (0..threads)
            .map(|number| scope.spawn(move || lane(number)))
            .collect();
        lanes.into_iter().map(|lane| lane.join().unwrap()).collect()
    });
    times.into_iter().fold(0.0, f64::max) / f64::from(threads)
}

/// With `size` windows open, under 90% repeats.
fn flooded(rival: &impl Rival, corpus: &Corpus, size: u64) -> f64 {
    let mut traffic = Traffic::new(corpus, 0, size, 0.0);
    time(rival, &mut traffic, size, drop);
    traffic.repeats = 0.9;
    time(rival, &mut traffic, size.min(3_000_000), drop)
}

/// On a supplied clock, windows end as fast as they start. `sweep` runs once in a window.
fn steady(
    rival: &impl Rival,
    corpus: &Corpus,
    size: u64,
    advance: impl Fn(Duration),
    sweep: impl Fn(),
) -> f64 {
    let (mut traffic, mut started) = (Traffic::new(corpus, 0, size * 9 / 10, 0.1), 0);
    let mut pass_time = |allowed: u64| {
        advance(WINDOW.mul_f64(allowed as f64 / size as f64));
        started += allowed;
        if started >= size {
            started -= size;
            sweep();
        }
    };
    time(rival, &mut traffic, size * 12 / 10, &mut pass_time);
    time(rival, &mut traffic, size * 10 / 9, &mut pass_time)
}

/// In milliseconds.
fn slowest(rival: &impl Rival, corpus: &Corpus) -> f64 {
    let (mut traffic, mut worst) = (Traffic::new(corpus, 0, 1, 0.0), Duration::ZERO);
    while traffic.started < SIZES[2] {
        for message in traffic.next(CHUNK).messages() {
            let start = Instant::now();
            assert!(rival.allows(&message));
            worst = worst.max(start.elapsed());
        }
    }
    worst.as_secs_f64() * 1000.0
}

pub fn run(corpus: &Corpus, table: &mut Table) {
    let peer = || governor(DefaultClock::default());
    for size in SIZES {
        let (millions, rounds) = (size as f64 / 1e6, if size < SIZES[2] { 7 } else { 1 });
        let [ours, batched, theirs] = medians(rounds, || {
            [
                growing(&Guard::default(), corpus, size, 1),
                growing(&InBatches(Guard::default()), corpus, size, 1),
                growing(&peer(), corpus, size, 1),
            ]
        });
        table.faster(
            &format!("`check`, growing to {millions} M windows"),
            2.0,
            [ours, theirs],
            "ns",
        );
        let two = medians(rounds, || {
            [
                growing(&Guard::default(), corpus, size, 2),
                growing(&peer(), corpus, size, 2),
            ]
        });
        table.faster(
            &format!("`check`, growing to {millions} M, two threads"),
            2.0,
            two,
            "ns",
        );
        let flood = medians(rounds, || {
            [
                flooded(&Guard::default(), corpus, size),
                flooded(&peer(), corpus, size),
            ]
        });
        table.faster(
            &format!("`check`, {millions} M, 90% repeats"),
            2.0,
            flood,
            "ns",
        );
        let level = medians(rounds, || {
            let (our_clock, their_clock) = (ManualClock::default(), FakeRelativeClock::default());
            let (guard, peer) = (
                Guard::builder().clock(&our_clock).build().unwrap(),
                governor(their_clock.clone()),
            );
            let ours = steady(&guard, corpus, size, |by| our_clock.advance(by), || {});
            drop(guard);
            [
                ours,
                steady(
                    &peer,
                    corpus,
                    size,
                    |by| their_clock.advance(by),
                    || peer.limiter.retain_recent(),
                ),
            ]
        });
        table.faster(
            &format!("`check`, {millions} M, steady state"),
            2.0,
            level,
            "ns",
        );
        table.faster(
            &format!("`check_batch`, growing to {millions} M"),
            3.0,
            [batched, theirs],
            "ns",
        );
        let bytes = ["guard", "governor"].map(|of| {
            numbers_from::<1>(Command::new(built("echoguard-bench")).args([
                "memory",
                of,
                &size.to_string(),
            ]))[0]
        });
        table.share(
            &format!("Memory for each of {millions} M windows"),
            Target::AtMost(0.5),
            bytes,
            "B",
        );
    }
    let worst = medians(3, || {
        [slowest(&Guard::default(), corpus), slowest(&peer(), corpus)]
    });
    table.share(
        "Slowest `check` while growing to 10 M",
        Target::AtMost(1.0),
        worst,
        "ms",
    );
}

/// In a process of its own, so that what it takes from the system can be read.
pub fn print_memory(of: &str, windows: u64) {
    fn measure<R: Rival>(make: impl Fn() -> R, windows: u64) {
        let corpus = crate::kinds::mixed();
        // What a process pays once, such as code and tables, is no window's.
        growing(&make(), &corpus, 1000, 1);
        let (before, rival) = (memory(std::process::id(), "VmRSS"), make());
        growing(&rival, &corpus, windows, 1);
        println!(
            "{}",
            (memory(std::process::id(), "VmRSS") - before) / windows as f64
        );
    }
    if of == "guard" {
        measure(Guard::default, windows)
    } else {
        measure(|| governor(DefaultClock::default()), windows)
    }
}
