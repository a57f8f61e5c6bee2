//! Two nodes under load, while their Redis is frozen, killed and failed over.

use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use echoguard_testkit::{Node, Sentinels, wait_until};
use serde_json::{Value, json};

use crate::client::Connection;
use crate::process::{built, memory, one_thread};

const CALLERS: usize = 32;
/// Short, so that memory can level off within a round.
const WINDOW: &str = "10s";

#[derive(Default)]
struct Counts {
    firsts: u64,
    firsts_refused: u64,
    /// Repeats that passed at the node that took the first copy, and at the other.
    repeats_passed: [u64; 2],
    slowest: Duration,
    /// Of a first copy. Repeats stay degraded until the windows of the outage have ended.
    last_degraded: Option<Instant>,
}

/// Sends each message three times: twice to one node, then to the other.
async fn caller(number: usize, nodes: &[Node; 2], counts: &Mutex<Counts>, done: &AtomicBool) {
    let mut connections = [
        Connection::open(&nodes[number % 2].api).await,
        Connection::open(&nodes[1 - number % 2].api).await,
    ];
    for sequence in (0u64..).take_while(|_| !done.load(Relaxed)) {
        let message = json!({"nick": number, "message": format!("message {sequence}")});
        for (copy, node) in [0, 0, 1].into_iter().enumerate() {
            let start = Instant::now();
            let reply = tokio::time::timeout(
                Duration::from_secs(5),
                connections[node].post("/v1/check", "", &message),
            )
            .await;
            let verdict: Value =
                serde_json::from_slice(&reply.expect("no request hangs").body).unwrap();
            let (mut counts, allowed) = (counts.lock().unwrap(), verdict["allowed"] == true);
            counts.slowest = counts.slowest.max(start.elapsed());
            counts.last_degraded = (copy == 0 && verdict["degraded"] == true)
                .then(Instant::now)
                .or(counts.last_degraded);
            counts.firsts += u64::from(copy == 0);
            counts.firsts_refused += u64::from(copy == 0 && !allowed);
            counts.repeats_passed[node] += u64::from(copy > 0 && allowed);
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Returns once Redis could be used again.
type Fault = fn(&mut Sentinels);

const FAULTS: [(&str, Fault); 4] = [
    ("none", |_| {}),
    ("frozen for 1 s", |group| {
        let primary = &group.servers[group.primary()];
        primary.freeze();
        sleep(Duration::from_secs(1));
        primary.thaw();
    }),
    ("failed over by hand", |group| group.fail_over()),
    ("killed", |group| {
        let old = group.primary();
        group.servers[old].kill();
        wait_until("the sentinels fail over", || group.primary() != old);
        group.servers[old].restart();
    }),
];

pub fn run(rounds: u32) {
    let mut group = Sentinels::start();
    let nodes = [(); 2].map(|()| {
        Node::start(
            Command::new(built("echoguard")),
            &["--no-chat", "--window", WINDOW, "--redis", &group.url()],
        )
    });
    let (counts, done) = (Mutex::<Counts>::default(), AtomicBool::new(false));
    println!(
        "| Fault | Messages | Firsts refused | Repeats passed: same node | other node \
        | Slowest | Recovery | Memory |\n|---|{}",
        "--:|".repeat(7)
    );
    let mut refused = 0;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            one_thread().block_on(futures_util::future::join_all(
                (0..CALLERS).map(|number| caller(number, &nodes, &counts, &done)),
            ))
        });
        let faults = scope.spawn(|| {
            for (name, fault) in (0..rounds).flat_map(|_| FAULTS) {
                fault(&mut group);
                let mended = Instant::now();
                sleep(Duration::from_secs(8));
                wait_until("the replica follows", || {
                    group.servers[1 - group.primary()]
                        .says("INFO replication", "master_link_status:up")
                });
                let Counts {
                    firsts,
                    firsts_refused,
                    repeats_passed: [same, other],
                    slowest,
                    last_degraded,
                } = std::mem::take(&mut *counts.lock().unwrap());
                let recovery = last_degraded
                    .map_or(0, |last| last.saturating_duration_since(mended).as_millis());
                let megabytes = nodes
                    .iter()
                    .map(|node| memory(node.process.id(), "VmRSS"))
                    .fold(0.0, f64::max)
                    / 1e6;
                println!(
                    "| {name} | {firsts} | {firsts_refused} | {same} | {other} \
                    | {} ms | {recovery} ms | {megabytes:.0} MB |",
                    slowest.as_millis()
                );
                refused += firsts_refused;
            }
        });
        let outcome = faults.join();
        done.store(true, Relaxed);
        outcome.unwrap();
    });
    assert_eq!(refused, 0, "first messages were refused");
}
