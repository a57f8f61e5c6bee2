//! The series that the report draws.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::time::Duration;

use echoguard::Policy;
use echoguard::text::compared;
use serde::Serialize;

use super::judge::{Judged, judge_quietly};
use super::log::Log;
use crate::policy::Flags;

const STEPS: [i64; 14] = [
    1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400,
];
const ROUND_WINDOWS: [u64; 6] = [10, 30, 60, 120, 300, 600];
/// The gaps' bins are equally wide, and reach to two and a half windows.
const GAP_BINS: usize = 30;
const BINS_IN_A_WINDOW: f64 = 12.0;

#[derive(Serialize)]
pub struct Charts {
    /// Stretches with no message are left out, so that days of silence do not hide an hour of chat.
    step_seconds: i64,
    times: Vec<i64>,
    allowed: Vec<u32>,
    refused: Vec<u32>,
    gap_seconds: i64,
    /// Repeats by the time since the sender's previous copy, accepted or not.
    gaps: [u32; GAP_BINS],
    window_seconds: f64,
    /// For each of some lengths in seconds, how many messages a run with that `--window` refuses.
    windows: Vec<(f64, usize)>,
}

impl Charts {
    pub fn new(log: &Log, flags: &Flags, policy: &Policy, judged: &Judged) -> anyhow::Result<Self> {
        let most_bars = (log.len() / 6).clamp(20, 240);
        let slot = |index, step: i64| log.time(index).div_euclid(step * 1000);
        let fits = |&step: &i64| {
            (1..log.len())
                .filter(|&index| slot(index, step) != slot(index - 1, step))
                .nth(most_bars)
                .is_none()
        };
        let step_seconds = STEPS
            .into_iter()
            .chain((1..).map(|doublings| 86_400 << doublings))
            .find(fits)
            .expect("steps grow without end");
        let (mut times, mut allowed, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for (index, mark) in judged.marks.iter().enumerate() {
            let time = slot(index, step_seconds) * step_seconds * 1000;
            if times.last() != Some(&time) {
                times.push(time);
                allowed.push(0);
                refused.push(0);
            }
            (if mark.refused_by.is_some() {
                &mut refused
            } else {
                &mut allowed
            })[times.len() - 1] += 1;
        }
        let window_seconds = policy.rules.repeat.window.as_secs_f64();
        let gap_seconds = (window_seconds / BINS_IN_A_WINDOW).ceil() as i64;
        let gaps = gaps(log, policy, gap_seconds * 1000);
        Ok(Self {
            windows: other_windows(log, flags, policy)?,
            step_seconds,
            times,
            allowed,
            refused,
            gap_seconds,
            gaps,
            window_seconds,
        })
    }
}

/// With `repeat` in shadow no window would change anything, so then it counts as if enforced.
fn other_windows(log: &Log, flags: &Flags, policy: &Policy) -> anyhow::Result<Vec<(f64, usize)>> {
    let mut windows = BTreeSet::from(ROUND_WINDOWS.map(Duration::from_secs));
    windows.insert(policy.rules.repeat.window);
    let mut counts = Vec::new();
    for window in windows {
        let mut policy = flags.with_window(window).load()?;
        if policy.rules.repeat.shadow {
            policy
                .all_rules_mut()
                .for_each(|rules| rules.enforce_shadow_rules());
        }
        counts.push((window.as_secs_f64(), judge_quietly(log, &policy)?.refused()));
    }
    Ok(counts)
}

/// Sorts hashes rather than filling a map, which would take twice the memory.
fn gaps(log: &Log, policy: &Policy, bin_ms: i64) -> [u32; GAP_BINS] {
    let hasher = foldhash::quality::RandomState::default();
    let mut copies: Vec<[u32; 3]> = Vec::with_capacity(log.len());
    for index in 0..log.len() {
        let message = log.get(index).message;
        if !message.text.is_empty() {
            let text = compared(
                &message.text,
                policy.in_room(message.place()).repeat.matching,
            );
            let hash = hasher.hash_one((&message.space, &message.room, &message.nick, text));
            copies.push([hash as u32, (hash >> 32) as u32, index as u32]);
        }
    }
    copies.sort_unstable();
    let mut bins = [0; GAP_BINS];
    for pair in copies
        .windows(2)
        .filter(|pair| pair[0][..2] == pair[1][..2])
    {
        let gap = log.time(pair[1][2] as usize) - log.time(pair[0][2] as usize);
        if let Some(bin) = bins.get_mut((gap / bin_ms) as usize) {
            *bin += 1;
        }
    }
    bins
}
