//! Gathers the commands of concurrent callers into few round trips.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{FutureExt, join_all};
use futures_util::stream::{FuturesUnordered, StreamExt};
use redis::{Cmd, Value};
use smallvec::SmallVec;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::encode;
use super::guess::{Guess, Guesser};
use super::journal::Journal;
use super::link::{Fault, Kind, Link};
use super::op::Op;
use super::scripts::COMMANDS;
use crate::clock::ManualClock;
use crate::plan::Outcome;

/// Small enough that Redis works on one batch while this side prepares the next.
const BATCH: usize = 64;
/// The most commands in one job. A larger call takes turns with the others.
pub(crate) const TURN: usize = 2 * BATCH;
/// More wait in the queue, where the deadline does not run: Redis is busy, not away.
const OPS_IN_FLIGHT: usize = 8 * BATCH;
const BATCHES_IN_FLIGHT: usize = 8;
const WRITE_BACK_BATCH: usize = 8 * BATCH;
const WRITE_BACK_RETRY: Duration = Duration::from_millis(100);

pub(crate) type Few<T> = SmallVec<[T; 1]>;
type Reply = Result<Outcome, Fault>;

/// One caller's commands. They stay together and in order.
struct Job {
    ops: Few<Op>,
    replies: oneshot::Sender<Few<Reply>>,
}

pub(super) struct Batcher {
    queue: mpsc::UnboundedSender<Job>,
    link: Link,
}

impl Batcher {
    pub fn start(link: Link, journal: Arc<Journal>, clock: Option<ManualClock>) -> Self {
        let (queue, jobs) = mpsc::unbounded_channel();
        let dispatcher = Dispatcher {
            link: link.clone(),
            journal,
            clock,
            guesser: Guesser::default(),
        };
        tokio::spawn(dispatcher.run(jobs));
        Self { queue, link }
    }

    pub async fn run(&self, ops: Few<Op>) -> Few<Reply> {
        let count = ops.len();
        let failed = |fault| std::iter::repeat_n(Err(fault), count).collect();
        if let Some(fault) = self.link.known_fault() {
            return failed(fault);
        }
        let (replies, answer) = oneshot::channel();
        // If the dispatcher is gone, the job is dropped, and `answer` says so.
        let _ = self.queue.send(Job { ops, replies });
        answer
            .await
            .unwrap_or_else(|_| failed(Fault::runtime_ended()))
    }
}

struct Dispatcher {
    link: Link,
    journal: Arc<Journal>,
    clock: Option<ManualClock>,
    guesser: Guesser,
}

impl Dispatcher {
    async fn run(self, mut queue: mpsc::UnboundedReceiver<Job>) {
        let mut in_flight = FuturesUnordered::new();
        let mut ops_in_flight = 0;
        loop {
            let has_room = in_flight.len() < BATCHES_IN_FLIGHT && ops_in_flight < OPS_IN_FLIGHT;
            let first = tokio::select! {
                biased;
                Some(answered) = in_flight.next() => {
                    ops_in_flight -= answered;
                    continue;
                }
                job = queue.recv(), if has_room => match job {
                    Some(job) => Some(job),
                    None => return,
                },
                () = self.time_to_write_back(), if in_flight.is_empty() => None,
            };
            // What was decided in an outage must reach Redis before any later message does.
            if !self.journal.is_empty() {
                while in_flight.next().await.is_some() {}
                ops_in_flight = 0;
                self.write_back().await;
            }
            let Some(first) = first else { continue };
            let mut ops = first.ops.len();
            let mut jobs = vec![first];
            while ops < BATCH
                && let Ok(job) = queue.try_recv()
            {
                ops += job.ops.len();
                jobs.push(job);
            }
            ops_in_flight += ops;
            in_flight.push(self.answer(jobs).map(move |()| ops));
        }
    }

    async fn time_to_write_back(&self) {
        if self.journal.is_empty() {
            self.journal.written_to.notified().await;
        }
        sleep(WRITE_BACK_RETRY).await;
    }

    /// Stops at the first batch that Redis does not take whole.
    async fn write_back(&self) {
        // A few at first, since a Redis that is full turns down each attempt.
        let mut count = 8;
        while self.link.known_fault().is_none() && !self.journal.is_empty() {
            let decisions = self.journal.take(count);
            let replies = self
                .run_script(decisions.iter().map(|it| &it.op).collect())
                .await;
            let mut is_taken = true;
            for (decision, reply) in decisions.into_iter().zip(replies) {
                if reply.is_err() {
                    self.journal.put_back(decision);
                    is_taken = false;
                }
            }
            if !is_taken {
                return;
            }
            count = WRITE_BACK_BATCH;
        }
    }

    async fn answer(&self, jobs: Vec<Job>) {
        let jobs = self.answer_by_guess(jobs).await;
        let replies = self
            .run_script(jobs.iter().flat_map(|job| &job.ops).collect())
            .await;
        let mut replies = replies.into_iter();
        for job in jobs {
            let _ = job
                .replies
                .send(replies.by_ref().take(job.ops.len()).collect());
        }
    }

    /// Answers what it can of the checks under the plain rule. Returns the jobs that are left.
    async fn answer_by_guess(&self, jobs: Vec<Job>) -> Vec<Job> {
        let is_plain = |job: &Job| matches!(&job.ops[..], [op] if op.as_plain().is_some());
        let (mut plain, mut rest): (Vec<_>, Vec<_>) = jobs.into_iter().partition(is_plain);
        for &guess in self.guesser.guesses(&self.link) {
            if !plain.is_empty() {
                plain = self.try_guess(guess, plain).await;
            }
        }
        rest.append(&mut plain);
        rest
    }

    /// Returns the jobs for which the guess is wrong.
    async fn try_guess(&self, guess: Guess, jobs: Vec<Job>) -> Vec<Job> {
        let ops = jobs.iter().map(|job| &job.ops[0]).collect();
        let waits = self.guesser.waits(&self.link, guess, ops).await;
        let mut rest = Vec::new();
        for (place, job) in jobs.into_iter().enumerate() {
            let reply = match waits.as_ref().map(|waits| waits[place]) {
                Ok(Some(wait)) => encode::outcome(Value::Int(wait as i64)),
                Ok(None) => {
                    rest.push(job);
                    continue;
                }
                Err(fault) => Err(fault.clone()),
            };
            let _ = job.replies.send([reply].into());
        }
        rest
    }

    /// One reply for each command.
    async fn run_script(&self, ops: Vec<&Op>) -> Vec<Reply> {
        let mut placed: Vec<(usize, &Op)> = ops.into_iter().enumerate().collect();
        // A script may touch one shard only. The sort is stable, so a sender's order holds.
        placed.sort_by_key(|(_, op)| op.hash_tag);
        let (places, ops): (Vec<_>, Vec<_>) = placed.into_iter().unzip();
        let groups = ops.chunk_by(|a, b| a.hash_tag == b.hash_tag);
        let replies = join_all(groups.map(|group| self.run_on_one_shard(group))).await;
        let mut replies: Vec<_> = places
            .into_iter()
            .zip(replies.into_iter().flatten())
            .collect();
        replies.sort_unstable_by_key(|(place, _)| *place);
        replies.into_iter().map(|(_, reply)| reply).collect()
    }

    async fn run_on_one_shard(&self, ops: &[&Op]) -> Vec<Reply> {
        let fault = match self.call(ops).await {
            Ok(replies) => return replies,
            Err(fault) => fault,
        };
        // While a Cluster slot moves, only commands with one key are sure to get through.
        let mut replies = Vec::new();
        for op in ops {
            if fault.kind == Kind::SlotMoving && op.key_count() == 1 {
                replies.push(self.call(&[op]).await.and_then(|mut one| one.remove(0)));
            } else {
                replies.push(Err(fault.clone()));
            }
        }
        replies
    }

    async fn call(&self, ops: &[&Op]) -> Result<Vec<Reply>, Fault> {
        let now = super::time_argument(self.clock.as_ref());
        let fill = |command: &mut Cmd| {
            command.arg(ops.iter().map(|op| op.key_count()).sum::<usize>());
            for key in ops.iter().flat_map(|op| op.keys()) {
                command.arg(key);
            }
            command.arg(&now);
            for argument in ops.iter().flat_map(|op| op.arguments()) {
                command.arg(argument);
            }
        };
        let (reply, generation) = self.link.run_script(&COMMANDS, fill).await?;
        let replies = reply
            .into_sequence()
            .ok()
            .filter(|replies| replies.len() == ops.len());
        let outcome = |reply| encode::outcome(reply).map_err(|it| self.link.report(it, generation));
        Ok(replies
            .ok_or_else(Fault::unexpected_reply)?
            .into_iter()
            .map(outcome)
            .collect())
    }
}
