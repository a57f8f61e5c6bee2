//! Runs a log past a guard, on the log's own clock.

use std::io;
use std::time::Duration;

use echoguard::{Guard, ManualClock, Policy, Rule, RuleSet, Verdict};

use super::log::{Entry, Log};

/// What is kept of each verdict.
#[derive(Clone, Copy)]
pub struct Mark {
    pub refused_by: Option<Rule>,
    pub shadow: RuleSet,
    is_retry: bool,
}

impl Mark {
    pub fn starts_windows(self) -> bool {
        self.refused_by.is_none() && !self.is_retry
    }
}

pub struct Judged {
    /// One for each entry of the log.
    pub marks: Vec<Mark>,
    pub mutes_started: u64,
}

impl Judged {
    pub fn refuses(&self, index: usize) -> bool {
        self.marks[index].refused_by.is_some()
    }

    pub fn refused(&self) -> usize {
        (0..self.marks.len())
            .filter(|&index| self.refuses(index))
            .count()
    }
}

/// An empty guard, and a function that sets its clock to the time of an entry.
pub fn guard_on_clock(policy: Policy, log: &Log) -> anyhow::Result<(Guard, impl Fn(usize))> {
    let clock = ManualClock::default();
    // A cap would change verdicts, and the log's size is a bound already.
    let guard = Guard::builder()
        .policy(policy)
        .clock(&clock)
        .max_memory(usize::MAX)
        .build()?;
    let elapsed = |index| Duration::from_millis(log.time(index).abs_diff(log.time(0)));
    Ok((guard, move |index| clock.set(elapsed(index))))
}

/// `watch` sees each entry with its index and its verdict.
pub fn judge(
    log: &Log,
    policy: &Policy,
    mut watch: impl FnMut(usize, &Entry<'_>, &Verdict) -> io::Result<()>,
) -> anyhow::Result<Judged> {
    let (guard, set_clock) = guard_on_clock(policy.clone(), log)?;
    let mut judged = Judged {
        marks: Vec::with_capacity(log.len()),
        mutes_started: 0,
    };
    for index in 0..log.len() {
        let entry = log.get(index);
        set_clock(index);
        let verdict = guard.check(&entry.message)?;
        judged.marks.push(Mark {
            refused_by: verdict.rule(),
            shadow: verdict.shadow,
            is_retry: verdict.replayed,
        });
        judged.mutes_started += u64::from(verdict.muted_for.is_some());
        watch(index, &entry, &verdict)?;
    }
    Ok(judged)
}

pub fn judge_quietly(log: &Log, policy: &Policy) -> anyhow::Result<Judged> {
    judge(log, policy, |_, _, _| Ok(()))
}
