//! Gathers the plans of concurrent callers into few script calls.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::future::{FutureExt, join_all};
use futures_util::stream::{FuturesUnordered, StreamExt};
use redis::Value;
use smallvec::SmallVec;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::fault::{Fault, Kind};
use super::link::{Link, Script};
use super::op::{self, Op};
use crate::clock::ManualClock;
use crate::plan::Outcome;

static APPLY: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("apply.lua")));

/// Small enough that Redis works on one batch while this side prepares the next.
const BATCH: usize = 64;
/// More wait in the queue, where running out of time is not taken for a dead connection.
const PLANS_IN_FLIGHT: usize = 8 * BATCH;
const BATCHES_IN_FLIGHT: usize = 8;
const QUEUE: usize = 65_536;
/// With more refusals than this, trying `SET NX` first costs more than it saves.
const MOSTLY_FREE_PERCENT: usize = 25;

pub(crate) type Few<T> = SmallVec<[T; 1]>;
type Results = Few<Result<Outcome, Fault>>;

/// One caller's plans. They stay together and in order.
struct Job {
    ops: Few<Op>,
    until: Instant,
    reply: oneshot::Sender<Results>,
}

pub(super) struct Batcher {
    queue: mpsc::Sender<Job>,
    pub link: Link,
}

impl Batcher {
    pub fn start(link: Link, clock: Option<ManualClock>) -> Self {
        let (queue, jobs) = mpsc::channel(QUEUE);
        tokio::spawn(dispatch(link.clone(), clock, jobs));
        Self { queue, link }
    }

    pub async fn run(&self, ops: Few<Op>) -> Results {
        let count = ops.len();
        let fault = match self.link.known_fault() {
            Some(fault) => fault,
            None => {
                let (reply, results) = oneshot::channel();
                // A job that finds the queue full is dropped, and its reply with it.
                let _ = self.queue.try_send(Job {
                    ops,
                    until: Instant::now() + self.link.0.deadline,
                    reply,
                });
                match results.await {
                    Ok(results) => return results,
                    Err(_) => Fault {
                        kind: Kind::Declined,
                        cause: "the queue of commands is full".into(),
                    },
                }
            }
        };
        std::iter::repeat_n(Err(fault), count).collect()
    }
}

async fn dispatch(link: Link, clock: Option<ManualClock>, mut queue: mpsc::Receiver<Job>) {
    let refused_percent = AtomicUsize::new(0);
    let (mut in_flight, mut plans) = (FuturesUnordered::new(), 0);
    loop {
        tokio::select! {
            biased;
            Some(answered) = in_flight.next() => plans -= answered,
            first = queue.recv(), if in_flight.len() < BATCHES_IN_FLIGHT && plans < PLANS_IN_FLIGHT => {
                let Some(first) = first else { return };
                let mut ops = first.ops.len();
                let mut jobs = vec![first];
                while ops < BATCH && let Ok(job) = queue.try_recv() {
                    ops += job.ops.len();
                    jobs.push(job);
                }
                plans += ops;
                in_flight.push(send(&link, clock.as_ref(), &refused_percent, jobs).map(move |()| ops));
            }
        }
    }
}

async fn send(
    link: &Link,
    clock: Option<&ManualClock>,
    refused_percent: &AtomicUsize,
    mut jobs: Vec<Job>,
) {
    let (until, now) = (jobs[0].until, super::time_argument(clock));
    let count = jobs.len();
    if refused_percent.load(Relaxed) < MOSTLY_FREE_PERCENT {
        jobs = settle_free_keys(link, until, jobs).await;
    }
    let mut ops: Vec<(usize, &Op)> = jobs.iter().flat_map(|job| &job.ops).enumerate().collect();
    // A script may touch one slot only. The sort is stable, so a sender's plans keep their order.
    ops.sort_by_key(|(_, op)| op.tag);
    let calls = ops.chunk_by(|a, b| a.1.tag == b.1.tag).map(|group| call(link, until, &now, group));
    let mut results: Vec<_> = join_all(calls).await.into_iter().flatten().collect();
    results.sort_unstable_by_key(|(place, _)| *place);

    let refused = results
        .iter()
        .filter(|(_, result)| result.as_ref().is_ok_and(|outcome| outcome.waits[0] > 0))
        .count();
    refused_percent
        .store((refused_percent.load(Relaxed) * 7 + refused.min(count) * 100 / count) / 8, Relaxed);

    let mut results = results.into_iter().map(|(_, result)| result);
    for job in jobs {
        let _ = job.reply.send(results.by_ref().take(job.ops.len()).collect());
    }
}

/// A lone claim on a free key is all done by `SET NX`, at half the cost of the same in a script.
/// Answers those, and returns the rest. A key that is not free has not been touched.
async fn settle_free_keys(link: &Link, until: Instant, jobs: Vec<Job>) -> Vec<Job> {
    let (lone, mut rest): (Vec<_>, Vec<_>) =
        jobs.into_iter().partition(|job| job.ops.len() == 1 && job.ops[0].as_lone().is_some());
    if lone.is_empty() {
        return rest;
    }
    let claims: Vec<_> = lone.iter().filter_map(|job| job.ops[0].as_lone()).collect();
    let replies = link
        .call(until, |mut connection| async move { connection.set_if_free(claims).await })
        .await;
    for (place, job) in lone.into_iter().enumerate() {
        match &replies {
            Ok((was_set, _)) if was_set[place] => {
                drop(job.reply.send([Ok(Outcome::default())].into()))
            }
            Ok(_) => rest.push(job),
            Err(fault) => drop(job.reply.send([Err(fault.clone())].into())),
        }
    }
    rest
}

async fn call(
    link: &Link,
    until: Instant,
    now: &str,
    group: &[(usize, &Op)],
) -> Vec<(usize, Result<Outcome, Fault>)> {
    let fill = |command: &mut redis::Cmd| {
        command.arg(group.iter().map(|(_, op)| op.keys().count()).sum::<usize>());
        group.iter().for_each(|(_, op)| op.keys().for_each(|key| _ = command.arg(key)));
        command.arg(now);
        group.iter().for_each(|(_, op)| op.args().for_each(|arg| _ = command.arg(arg)));
    };
    let places = group.iter().map(|(place, _)| *place);
    let fault = match link.eval_until(until, &APPLY, fill).await {
        Ok((Value::Array(replies), generation)) if replies.len() == group.len() => {
            let outcome =
                |reply| op::outcome(reply).map_err(|fault| link.report(fault, generation));
            return places.zip(replies.into_iter().map(outcome)).collect();
        }
        Ok(_) => Fault::from_reply("the script's reply has an unexpected form".into()),
        Err(fault) => fault,
    };
    places.map(|place| (place, Err(fault.clone()))).collect()
}
