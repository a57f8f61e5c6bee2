//! Finds the midnights in a file whose times have no date.

use crate::replay::log::Log;

const DAY_MS: i64 = 86_400_000;
/// A smaller step back is a row out of order.
const LEAST_STEP_BACK_MS: i64 = 3_600_000;

/// Moves each of the entries from `first` on to its own day, unless they are in no order.
pub fn count_days(log: &mut Log, first: usize) {
    let steps: Vec<_> = (first + 1..log.len())
        .map(|at| log.time(at) - log.time(at - 1))
        .collect();
    // The file runs the way that makes it shorter: oldest first, or newest first.
    let length = |sign: i64| {
        steps
            .iter()
            .map(|step| (sign * step).rem_euclid(DAY_MS))
            .sum::<i64>()
    };
    let sign = if length(1) <= length(-1) { 1 } else { -1 };
    let steps_back = steps
        .iter()
        .filter(|&step| sign * step < -LEAST_STEP_BACK_MS)
        .count();
    let is_in_order = steps_back * 10 <= steps.len();
    let least = if is_in_order {
        LEAST_STEP_BACK_MS
    } else {
        DAY_MS / 2
    };
    let is_midnight = |step: &i64| sign * step < -least;
    // A newest-first file starts on its last day.
    let mut day = if sign < 0 {
        steps.iter().filter(|it| is_midnight(it)).count() as i64
    } else {
        0
    };
    for (index, step) in (first..log.len()).zip([&0].into_iter().chain(&steps)) {
        day += if is_midnight(step) { sign } else { 0 };
        log.shift_time(index, day * DAY_MS);
    }
}
