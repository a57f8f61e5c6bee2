//! Runs a log past a guard, on the log's own clock.

use std::io::Write;
use std::time::Duration;

use echoguard::{Guard, ManualClock, Policy, Rule, RuleSet, Verdict};
use indicatif::ProgressBar;
use serde::Serialize;

use super::log::Log;

/// What is kept of each verdict.
#[derive(Clone, Copy)]
pub struct Mark {
    pub refused_by: Option<Rule>,
    pub shadow: RuleSet,
}

impl Mark {
    /// The rule that refused, or else one on trial that would have.
    pub fn objection(self) -> Option<Rule> {
        self.refused_by.or_else(|| self.shadow.iter().next())
    }
}

pub struct Judged {
    /// One for each entry of the log.
    pub marks: Vec<Mark>,
    pub mutes_started: u64,
}

#[derive(Serialize)]
struct Line {
    line: u64,
    #[serde(flatten)]
    verdict: Verdict,
}

pub fn judge(
    log: &Log,
    policy: &Policy,
    bar: &ProgressBar,
    mut out: Option<&mut impl Write>,
) -> anyhow::Result<Judged> {
    const STEP: usize = 1 << 14;
    let clock = ManualClock::default();
    // A cap would change verdicts, and the log's size is a bound already.
    let guard = Guard::builder()
        .policy(policy.clone())
        .clock(&clock)
        .max_memory(usize::MAX)
        .build()?;
    let mut judged = Judged {
        marks: Vec::with_capacity(log.len()),
        mutes_started: 0,
    };
    for index in 0..log.len() {
        let entry = log.get(index);
        clock.set(Duration::from_millis(entry.time.abs_diff(log.time(0))));
        let verdict = guard.check(&entry.message)?;
        judged.marks.push(Mark {
            refused_by: verdict.rule(),
            shadow: verdict.shadow,
        });
        judged.mutes_started += u64::from(verdict.muted_for.is_some());
        if let Some(out) = &mut out {
            serde_json::to_writer(
                &mut **out,
                &Line {
                    line: entry.line,
                    verdict,
                },
            )
            .map_err(std::io::Error::from)?;
            out.write_all(b"\n")?;
        }
        if index % STEP == 0 {
            bar.set_position(index as u64);
        }
    }
    Ok(judged)
}
