//! The earlier messages that a refused one matched.
//!
//! A verdict names only messages that came with an id, and ids would slow the whole replay down.
//! So a second guard is given just the messages before these refusals, each under its index.

use std::time::Duration;

use echoguard::Policy;

use super::judge::{Judged, guard_on_clock};
use super::log::Log;

/// For each of these entries, which are in rising order, the indexes of what it matched.
pub fn causes(
    log: &Log,
    policy: &Policy,
    judged: &Judged,
    refused: &[usize],
) -> anyhow::Result<Vec<Vec<usize>>> {
    let mut policy = policy.clone();
    let mut longest = Duration::ZERO;
    for rules in policy.all_rules_mut() {
        rules.enforce_shadow_rules();
        longest = longest.max(rules.longest_window());
    }
    let (guard, set_clock) = guard_on_clock(policy, log)?;
    let mut recorded = 0;
    let mut causes = Vec::with_capacity(refused.len());
    for &index in refused {
        let since = log.time(index) - longest.as_millis() as i64;
        for earlier in recorded..index {
            if log.time(earlier) >= since && judged.marks[earlier].starts_windows() {
                set_clock(earlier);
                guard.record(
                    &log.get(earlier)
                        .message
                        .id(&earlier.to_string())
                        .newcomer(true),
                )?;
            }
        }
        recorded = index;
        set_clock(index);
        // Without the whole log nobody is known for a regular, and all rules apply to newcomers.
        let verdict = guard.peek(&log.get(index).message.id("").newcomer(true))?;
        causes.push(
            verdict
                .earlier
                .iter()
                .filter_map(|earlier| earlier.id.parse().ok())
                .collect(),
        );
    }
    Ok(causes)
}
