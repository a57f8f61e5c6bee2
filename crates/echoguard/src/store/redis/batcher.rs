//! Gathers the plans of concurrent callers into few script calls.

use std::sync::LazyLock;

use futures_util::future::{FutureExt, join_all};
use futures_util::stream::{FuturesUnordered, StreamExt};
use redis::Value;
use smallvec::SmallVec;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::fault::{Fault, Kind};
use super::guess::{Guess, Trend};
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
    let trend = Trend::default();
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
                in_flight.push(send(&link, clock.as_ref(), &trend, jobs).map(move |()| ops));
            }
        }
    }
}

async fn send(link: &Link, clock: Option<&ManualClock>, trend: &Trend, mut jobs: Vec<Job>) {
    let (until, now) = (jobs[0].until, super::time_argument(clock));
    let (mut full, mut plans) = (0, 0);
    let mut answer = |job: Job, results: Results| {
        full += results
            .iter()
            .flatten()
            .filter(|outcome| outcome.waits[0] > 0)
            .count();
        plans += results.len();
        let _ = job.reply.send(results);
    };
    if let Some(guess) = trend.guess() {
        jobs = settle_by_guess(link, until, guess, jobs, &mut answer).await;
    }
    let mut ops: Vec<(usize, &Op)> = jobs.iter().flat_map(|job| &job.ops).enumerate().collect();
    // A script may touch one slot only. The sort is stable, so a sender's plans keep their order.
    ops.sort_by_key(|(_, op)| op.tag);
    let calls = ops
        .chunk_by(|a, b| a.1.tag == b.1.tag)
        .map(|group| call(link, until, &now, group));
    let mut results: Vec<_> = join_all(calls).await.into_iter().flatten().collect();
    results.sort_unstable_by_key(|(place, _)| *place);

    let mut results = results.into_iter().map(|(_, result)| result);
    for job in jobs {
        let results = results.by_ref().take(job.ops.len()).collect();
        answer(job, results);
    }
    trend.add(full, plans);
}

/// Answers the lone claims that the guess is right about, and returns the rest.
async fn settle_by_guess(
    link: &Link,
    until: Instant,
    guess: Guess,
    jobs: Vec<Job>,
    mut answer: impl FnMut(Job, Results),
) -> Vec<Job> {
    let (lone, mut rest): (Vec<_>, Vec<_>) = jobs
        .into_iter()
        .partition(|job| job.ops.len() == 1 && job.ops[0].as_lone().is_some());
    if lone.is_empty() {
        return rest;
    }
    let claims = lone.iter().filter_map(|job| job.ops[0].as_lone());
    let commands = claims.map(|claim| guess.command(claim)).collect();
    let replies = link
        .call(until, |mut connection| async move {
            connection.send_all(commands).await
        })
        .await;
    for (place, job) in lone.into_iter().enumerate() {
        match replies
            .as_ref()
            .map(|(replies, _)| Guess::outcome(&replies[place]))
        {
            Ok(Some(outcome)) => answer(job, [Ok(outcome)].into()),
            Ok(None) => rest.push(job),
            Err(fault) => answer(job, [Err(fault.clone())].into()),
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
        group
            .iter()
            .for_each(|(_, op)| op.keys().for_each(|key| _ = command.arg(key)));
        command.arg(now);
        group
            .iter()
            .for_each(|(_, op)| op.args().for_each(|arg| _ = command.arg(arg)));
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
