//! Carries out a plan in one atomic step. `plan.lua` is its twin on Redis.

use std::sync::Arc;

use super::MemoryStore;
use super::digest::Digest;
use super::keys::{Keys, Locked};
use super::log::{Entry, Log, Query};
use super::moment::Moment;
use super::standing::{Standing, Strike};
use super::visits::Visits;
use super::windows::Windows;
use crate::Earlier;
use crate::plan::{Action, Claim, Full, Muting, Outcome, Plan, Reach};

impl MemoryStore {
    pub fn apply(&self, plan: &Plan<'_>, action: Action) -> Outcome {
        if plan.is_empty() {
            return Outcome::default();
        }
        let mut keys = Keys::default();
        keys.find(self, plan);
        let mut locked = Locked::default();
        let now = locked.lock(self, &keys);
        let sent = plan.sent_ms.map(|sent| self.clock.reading_at(sent));
        let moment = Moment::new(now, sent, action.age_ms());

        let secret = &self.secret;
        let windows = Windows { plan, secret };
        let mut step = Step::new(windows, &keys, &mut locked, moment);
        let mut outcome = Outcome::default();
        match action {
            Action::Check | Action::Peek => step.decide(action == Action::Check, &mut outcome),
            Action::Record { .. } => step.record(&outcome),
            Action::Release => step.release(),
        }
        let mut has_grown = false;
        for (index, shard) in &locked.shards {
            outcome.degraded |= shard.is_degraded(now);
            has_grown |= self.cap.count(*index, shard);
        }
        drop(locked);
        if has_grown {
            self.keep_under_cap();
        }
        outcome
    }
}

struct Step<'a, 's> {
    plan: &'a Plan<'a>,
    windows: Windows<'a>,
    keys: &'a Keys,
    locked: &'a mut Locked<'s>,
    moment: Moment,
    visits: Visits,
    /// The time until the sender is a regular. `None` if waiting would not make them one.
    regular_in: Option<u64>,
}

impl<'a, 's> Step<'a, 's> {
    fn new(
        windows: Windows<'a>,
        keys: &'a Keys,
        locked: &'a mut Locked<'s>,
        moment: Moment,
    ) -> Self {
        let plan = windows.plan;
        let sender = keys.sender.filter(|_| plan.learns_regulars);
        let visits = sender.map(|sender| locked.shard(sender).visits(sender.key, moment.now));
        let visits = visits.unwrap_or_default();
        let regular_in = visits.regular_in(moment.at);
        Self {
            plan,
            windows,
            keys,
            locked,
            moment,
            visits,
            regular_in,
        }
    }

    /// The claims that apply to this sender: each one's place in the plan, key and query.
    fn claims(&self) -> impl Iterator<Item = (usize, &'a Claim<'a>, Digest, Query<'a>)> + use<'a> {
        let moment = self.moment;
        let is_regular = self.regular_in == Some(0);
        let claims = self.plan.claims.iter().zip(&self.keys.claims).enumerate();
        claims.filter_map(move |(place, (claim, &(key, stamp)))| {
            let query = Query {
                shape: &claim.log,
                stamp,
                likeness: claim.likeness.as_deref(),
                near_percent: claim.near_percent,
                moment,
            };
            (!is_regular || claim.regular_limit.is_some()).then_some((place, claim, key, query))
        })
    }

    fn decide(&mut self, commit: bool, outcome: &mut Outcome) {
        for (place, claim, key, query) in self.claims() {
            let Some(log) = self.windows.log(self.locked.shard(key), key.key, &query) else {
                continue;
            };
            if place == 0 && query.stamp.id != 0 && log.has_copy(&query) {
                outcome.replayed = true;
                return;
            }
            let wait_ms = wait(&log, claim, &query, self.regular_in);
            if wait_ms > 0 {
                let counted = labels(&log, &query);
                outcome.full.push(Full {
                    claim: place,
                    wait_ms,
                    counted,
                });
            }
        }
        if let Some((muting, sender)) = self.plan.muting.as_ref().zip(self.keys.sender) {
            self.judge_standing(muting, sender, commit, outcome);
        }
        if commit && !outcome.blocks(self.plan) {
            self.record(outcome);
        }
    }

    fn judge_standing(
        &mut self,
        muting: &Muting<'_>,
        sender: Digest,
        commit: bool,
        outcome: &mut Outcome,
    ) {
        let moment = self.moment;
        let shard = self.locked.shard(sender);
        let standing = shard.standing(sender.key, moment.now);
        if let Some(standing) = standing {
            standing.report(muting, moment.at, outcome);
        }
        let full = outcome
            .full
            .iter()
            .map(|full| &self.plan.claims[full.claim]);
        let gaps = full
            .filter(|claim| !claim.shadow)
            .filter_map(|claim| claim.strike_gap_ms);
        let Some(gap_ms) = gaps.min().filter(|_| muting.limit > 0) else {
            return;
        };

        let limit = if self.regular_in == Some(0) {
            muting.regular_limit
        } else {
            muting.limit
        };
        let strike = Strike {
            muting,
            limit,
            id: self.keys.id,
            gap_ms: gap_ms.into(),
            moment,
        };
        let clean = Standing::default();
        let standing = standing.unwrap_or(&clean);
        if !standing.takes(&strike) {
            return;
        }
        if let Some(length_ms) = standing.mute_earned_by(&strike) {
            outcome.shadow_muted = muting.shadow;
            outcome.mute_started = !muting.shadow;
            outcome.muted_ms = if muting.shadow { 0 } else { length_ms };
        }
        if commit {
            let owner = self.plan.owner.within(Reach::SenderInSpace);
            let standings = &mut shard.extras_mut().standings;
            standings.update(sender.key, moment.now, |it| it.add_strike(&strike, &owner));
        }
    }

    /// Adds entries to each claim that the outcome does not show as full.
    fn record(&mut self, outcome: &Outcome) {
        let moment = self.moment;
        let label = self.plan.label(self.plan.id).map(Arc::new);
        for (place, claim, key, mut query) in self.claims() {
            let end = moment.at + claim.log.window_ms;
            let is_full = outcome.full.iter().any(|full| full.claim == place);
            if is_full || moment.keep_until(end) <= moment.now {
                continue;
            }
            let shard = self.locked.shard(key);
            if self.windows.record(shard, key.key, &query, end) {
                continue;
            }
            shard.extras_mut().logs.update(key.key, moment.now, |log| {
                if log.ignores(&query) {
                    return;
                }
                for _ in 0..claim.weight {
                    let label = label.clone().filter(|_| claim.names_messages());
                    let likeness = claim.likeness.clone();
                    log.add(
                        &query,
                        Entry::new(moment.at..end, query.stamp, likeness, label),
                    );
                    // Only the first of a message's places has its id.
                    query.stamp.id = 0;
                }
            });
        }
        if let Some(sender) = self.keys.sender.filter(|_| self.plan.learns_regulars)
            && let Some(visits) = self.visits.with_visit(moment)
        {
            let records = &mut self.locked.shard(sender).extras_mut().visits;
            records.update(sender.key, moment.now, |old| *old = visits);
        }
    }

    fn release(&mut self) {
        for (_, claim, key, mut query) in self.claims() {
            for _ in 0..claim.weight {
                self.windows
                    .release(self.locked.shard(key), key.key, &query);
                query.stamp.id = 0;
            }
        }
    }
}

/// The time until the claim has room, as a newcomer or by becoming a regular.
fn wait(log: &Log, claim: &Claim<'_>, query: &Query<'_>, regular_in: Option<u64>) -> u64 {
    if log.ignores(query) {
        return 0;
    }
    let under = |limit: u16| log.wait(query, usize::from(limit + 1 - claim.weight));
    let as_regular = || claim.regular_limit.map_or(0, under);
    match regular_in {
        None => under(claim.limit),
        Some(0) => as_regular(),
        Some(regular_in) => match under(claim.limit) {
            wait if wait <= regular_in => wait,
            _ => regular_in.max(as_regular()),
        },
    }
}

fn labels(log: &Log, query: &Query<'_>) -> Vec<(u64, Arc<Earlier>)> {
    let labelled = |entry: &Entry| Some((entry.sent, entry.label.clone()?));
    let mut labels: Vec<_> = log.counting(query).filter_map(labelled).collect();
    labels.reverse();
    labels
}
