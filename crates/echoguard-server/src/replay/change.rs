//! What the policy does that another does not, for `--against`.

use serde::Serialize;

use super::judge::Judged;
use super::quote::Quote;
use super::read::Reading;

const EXAMPLES: usize = 5;

#[derive(Serialize)]
pub struct Change {
    /// The other policy, and how many it refuses.
    pub policy: String,
    pub refused: usize,
    pub newly_refused: usize,
    pub newly_allowed: usize,
    pub newly_refused_examples: Vec<Quote>,
    pub newly_allowed_examples: Vec<Quote>,
}

impl Change {
    pub fn new(reading: &Reading, policy: String, before: &Judged, after: &Judged) -> Self {
        let only_in = |one: &Judged, other: &Judged| -> Vec<usize> {
            (0..reading.log.len())
                .filter(|&index| one.refuses(index) && !other.refuses(index))
                .collect()
        };
        let sample = |indexes: &[usize]| {
            let spread = indexes
                .iter()
                .step_by(indexes.len().div_ceil(EXAMPLES).max(1));
            spread
                .map(|&index| Quote::excerpt(reading, index))
                .collect()
        };
        let refused = only_in(after, before);
        let allowed = only_in(before, after);
        Self {
            policy,
            refused: before.refused(),
            newly_refused: refused.len(),
            newly_allowed: allowed.len(),
            newly_refused_examples: sample(&refused),
            newly_allowed_examples: sample(&allowed),
        }
    }
}
