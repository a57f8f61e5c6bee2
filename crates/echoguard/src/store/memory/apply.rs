//! Carries out a plan in one atomic step. `apply.lua` does the same on Redis.

use arrayvec::ArrayVec;
use parking_lot::MutexGuard;

use super::MemoryStore;
use super::digest::Digest;
use super::log::{Entry, Stamp};
use super::shard::Shard;
use super::table::LONGEST_WINDOW;
use crate::plan::{Action, Lone, MAX_CLAIMS, Outcome, Plan, Scope, Sender};
use crate::text::{Scan, visible};

/// A lone claim, hashed ahead of its turn.
#[derive(Clone, Copy)]
pub(crate) struct Prepared {
    subject: Digest,
    window_ms: u64,
}

impl MemoryStore {
    /// Also starts fetching the claim's memory, while the caller gets on with other things.
    #[inline(always)]
    pub fn prepare(&self, lone: &Lone<'_>) -> Prepared {
        // Nearly all text is plain, and scanning it is free while each round of the hash waits for the last.
        let mut scan = Scan::START;
        let mut subject = self
            .secret
            .text(&lone.sender, lone.text, |word| scan.add(word));
        self.prefetch(subject);
        if !lone.is_exact && !scan.proves_plain(lone.text) {
            subject = self.digest_visible(lone.sender, lone.text);
        }
        Prepared {
            subject,
            window_ms: lone.claim.window_ms,
        }
    }

    #[inline(never)]
    fn digest_visible(&self, sender: Sender<'_>, text: &str) -> Digest {
        self.secret.text(&sender, &visible(text), drop)
    }

    /// Checks a lone claim with one lock and one probe, unless its key needs a log. Returns the
    /// wait, and whether the store is degraded.
    #[inline(always)]
    pub fn try_claim(
        &self,
        Prepared { subject, window_ms }: Prepared,
        now: u64,
    ) -> Option<(u64, bool)> {
        let mut shard = self.lock(subject.shard);
        self.hints[subject.shard].update(shard.table.whereabouts());
        let now = shard.advance(now);
        if window_ms > LONGEST_WINDOW || shard.log(subject.key).is_some() {
            return None;
        }
        Some((
            shard.claim_plain(subject.key, now, now + window_ms, self.budget),
            shard.degraded_until > now,
        ))
    }

    pub fn apply(&self, plan: &Plan<'_>, action: Action) -> Outcome {
        let (subject, now) = (self.secret.subject(plan), self.now());
        self.prefetch(subject);
        let by_sender = plan.hold.is_some()
            || plan
                .claims
                .iter()
                .any(|claim| claim.scope != Scope::Subject);
        let sender = if by_sender {
            self.secret.sender(&plan.sender)
        } else {
            subject
        };
        self.prefetch(sender);
        let stamp = Stamp {
            mark: subject.key,
            id: self.secret.id(plan.id),
            sender: sender.key,
        };
        let in_crowd = plan.claims.iter().any(|claim| claim.scope == Scope::Crowd);
        let crowd = if in_crowd {
            self.secret.crowd(plan)
        } else {
            subject
        };
        // In the order of `Scope`.
        let keys = [
            subject,
            sender,
            Digest {
                key: !sender.key,
                ..sender
            },
            crowd,
        ];

        let mut locked = Locked::new(self, [subject.shard, sender.shard, crowd.shard], now);
        let mut step = Step {
            plan,
            keys,
            stamp,
            budget: self.budget,
            locked: &mut locked,
        };
        let mut outcome = Outcome::default();
        match action {
            Action::Check | Action::Look => step.decide(action == Action::Check, &mut outcome),
            Action::Record(age) => step.record(age, &outcome),
            Action::Release => step.release(),
        }
        outcome.degraded = locked
            .shards
            .iter()
            .any(|(_, shard)| shard.degraded_until > locked.now);
        outcome
    }
}

/// The shards of one plan, all held, and one time for them all.
struct Locked<'s> {
    shards: ArrayVec<(usize, MutexGuard<'s, Shard>), 3>,
    now: u64,
}

impl<'s> Locked<'s> {
    #[inline]
    fn new(store: &'s MemoryStore, mut indexes: [usize; 3], mut now: u64) -> Self {
        let mut shards = ArrayVec::<(usize, _), 3>::new();
        // Always in rising order, so that two plans cannot wait for each other.
        indexes.sort_unstable();
        for index in indexes {
            if shards.last().is_none_or(|(last, _)| *last < index) {
                let mut shard = store.lock(index);
                now = shard.advance(now);
                shards.push((index, shard));
            }
        }
        shards
            .iter_mut()
            .for_each(|(_, shard)| _ = shard.advance(now));
        Self { shards, now }
    }

    #[inline]
    fn shard(&mut self, digest: &Digest) -> &mut Shard {
        let before = self
            .shards
            .iter()
            .filter(|(index, _)| *index < digest.shard)
            .count();
        &mut self.shards[before].1
    }
}

struct Step<'a, 's> {
    plan: &'a Plan<'a>,
    /// For each scope.
    keys: [Digest; MAX_CLAIMS],
    stamp: Stamp,
    budget: usize,
    locked: &'a mut Locked<'s>,
}

impl Step<'_, '_> {
    fn decide(&mut self, commit: bool, outcome: &mut Outcome) {
        let (plan, now) = (self.plan, self.locked.now);
        if let Some(first) = plan.claims.first().filter(|_| self.stamp.id != 0) {
            let first = &self.keys[first.scope as usize];
            outcome.replayed = self
                .locked
                .shard(first)
                .log(first.key)
                .is_some_and(|log| log.has_id(&self.stamp, now));
            if outcome.replayed {
                return;
            }
        }
        for (claim, wait) in plan.claims.iter().zip(&mut outcome.waits) {
            let digest = &self.keys[claim.scope as usize];
            *wait = self.locked.shard(digest).wait(
                digest.key,
                claim,
                &self.stamp,
                plan.sketch.as_ref(),
                now,
            );
        }
        if let Some(hold) = plan.hold {
            let sender = &self.keys[Scope::Sender as usize];
            let (shard, key) = (self.locked.shard(sender), sender.key);
            if let Some(standing) = shard.standing(key) {
                standing.report(hold, now, outcome);
            }
            let free = outcome.held == 0 && !outcome.held_on_trial;
            if free && hold.strikes > 0 && outcome.earns_strike(plan) {
                if commit {
                    shard.update_standing(key, now, self.budget, |it| {
                        it.strike(hold, &plan.sender, now, outcome)
                    });
                } else {
                    shard.standing(key).cloned().unwrap_or_default().strike(
                        hold,
                        &plan.sender,
                        now,
                        outcome,
                    );
                }
            }
        }
        if commit && !outcome.blocks(plan) {
            self.record(0, outcome);
        }
    }

    /// Adds an entry to each claim that the outcome does not show as full.
    fn record(&mut self, age: u64, outcome: &Outcome) {
        let now = self.locked.now;
        for (claim, wait) in self.plan.claims.iter().zip(outcome.waits) {
            let digest = &self.keys[claim.scope as usize];
            if wait == 0 && age < claim.window_ms {
                let sketch = if claim.scope == Scope::Near {
                    self.plan.sketch.clone().map(Box::new)
                } else {
                    None
                };
                let entry = Entry {
                    end: now + claim.window_ms - age,
                    stamp: self.stamp,
                    sketch,
                };
                self.locked
                    .shard(digest)
                    .record(digest.key, claim, entry, now, self.budget);
            }
        }
    }

    fn release(&mut self) {
        let now = self.locked.now;
        for claim in &self.plan.claims {
            let digest = &self.keys[claim.scope as usize];
            self.locked
                .shard(digest)
                .release(digest.key, claim, &self.stamp, now);
        }
    }
}
