//! Carries out a plan in one atomic step. `plan.lua` is its twin on Redis.

use std::sync::Arc;

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::MemoryStore;
use super::digest::Digest;
use super::log::{Entry, Log, Query, Stamp};
use super::moment::Moment;
use super::shard::Shard;
use super::standing::{Standing, Strike};
use super::visits::Visits;
use crate::Earlier;
use crate::plan::{Action, Claim, Full, Group, Muting, Outcome, Plan, Reach, Topic};
use crate::text::fingerprint;

/// As many claims, and shards, as most plans have at most.
const USUAL: usize = 16;

impl MemoryStore {
    pub fn apply(&self, plan: &Plan<'_>, action: Action) -> Outcome {
        if plan.is_empty() {
            return Outcome::default();
        }
        let mut keys = Keys::default();
        self.find_keys(plan, &mut keys);
        let mut locked = Locked::default();
        let now = locked.lock(self, &keys);
        let sent = plan.sent_ms.map(|sent| self.clock.reading_at(sent));
        let moment = Moment::new(now, sent, action.age_ms());

        let mut step = Step::new(plan, &keys, &mut locked, moment);
        let mut outcome = Outcome::default();
        match action {
            Action::Check | Action::Peek => step.decide(action == Action::Check, &mut outcome),
            Action::Record { .. } => step.record(&outcome),
            Action::Release => step.release(),
        }
        let mut has_grown = false;
        for (_, shard) in &mut locked.shards {
            outcome.degraded |= shard.degraded_until > now;
            has_grown |= self.cap.count(shard);
        }
        drop(locked);
        if has_grown {
            self.keep_under_cap();
        }
        outcome
    }

    fn find_keys(&self, plan: &Plan<'_>, keys: &mut Keys) {
        let secret = &self.secret;
        let subject = secret.text(plan.subject_family, &plan.owner, plan.subject);
        self.prefetch(subject);
        let mut senders = [None; 2];
        let mut sender = |reach| {
            let spans_rooms = reach != Reach::SenderInRoom && !plan.owner.place.space.is_empty();
            let owner = if spans_rooms {
                plan.owner.within(Reach::SenderInSpace)
            } else {
                plan.owner
            };
            *senders[usize::from(spans_rooms)].get_or_insert_with(|| secret.owner(&owner))
        };
        let id = secret.id(plan.id, plan.room_of_id());
        for claim in &plan.claims {
            let family = claim.family;
            let owner = plan.owner.within(family.reach);
            let key = match claim.topic {
                Topic::Subject => subject,
                Topic::Anything => sender(family.reach).in_family(family),
                Topic::Text(text) => secret.text(family, &owner, text),
                Topic::Fingerprint(print) => secret.fingerprint(family, &owner, print),
            };
            let group = match claim.group {
                Group::Subject => subject.key,
                Group::Text(text) => fingerprint("text", text),
                Group::Room => fingerprint("room", plan.owner.place.room),
                Group::Sender => sender(Reach::SenderInSpace).key,
            };
            keys.claims.push((
                key,
                Stamp {
                    mark: subject.key,
                    id,
                    group,
                },
            ));
        }
        keys.id = id;
        if plan.muting.is_some() || plan.learns_regulars {
            keys.sender = Some(sender(Reach::SenderInSpace));
        }
    }
}

#[derive(Default)]
struct Keys {
    /// For each claim, its key and the message as its log knows it.
    claims: SmallVec<[(Digest, Stamp); USUAL]>,
    id: u64,
    /// The key of the sender's standing and visits, if the plan needs either.
    sender: Option<Digest>,
}

/// The shards of one plan, all held.
#[derive(Default)]
struct Locked<'s> {
    shards: SmallVec<[(usize, MutexGuard<'s, Shard>); USUAL]>,
}

impl<'s> Locked<'s> {
    /// Returns one time for them all.
    fn lock(&mut self, store: &'s MemoryStore, keys: &Keys) -> u64 {
        let digests = keys.claims.iter().map(|(key, _)| key).chain(&keys.sender);
        let mut indexes: SmallVec<[usize; USUAL]> = digests.map(|key| key.shard).collect();
        // Always in rising order, so that two plans cannot wait for each other.
        indexes.sort_unstable();
        indexes.dedup();
        let mut now = store.now();
        for &index in &indexes {
            let mut shard = store.lock(index);
            now = shard.advance(now);
            self.shards.push((index, shard));
        }
        for (_, shard) in &mut self.shards {
            shard.advance(now);
        }
        now
    }

    #[inline]
    fn shard(&mut self, key: Digest) -> &mut Shard {
        let found = self
            .shards
            .iter_mut()
            .find(|(index, _)| *index == key.shard);
        &mut found.expect("each of the plan's shards is locked").1
    }
}

struct Step<'a, 's> {
    plan: &'a Plan<'a>,
    keys: &'a Keys,
    locked: &'a mut Locked<'s>,
    moment: Moment,
    visits: Visits,
    /// The time until the sender is a regular. `None` if waiting would not make them one.
    regular_in: Option<u64>,
}

impl<'a, 's> Step<'a, 's> {
    fn new(plan: &'a Plan<'a>, keys: &'a Keys, locked: &'a mut Locked<'s>, moment: Moment) -> Self {
        let sender = keys.sender.filter(|_| plan.learns_regulars);
        let visits = sender.map(|sender| locked.shard(sender).visits(sender.key, moment.now));
        let visits = visits.unwrap_or_default();
        let regular_in = visits.regular_in(moment.at);
        Self {
            plan,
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
            let Some(log) = self.locked.shard(key).log(key.key, &query) else {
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
        let label = self.plan.label().map(Arc::new);
        for (place, claim, key, mut query) in self.claims() {
            let end = moment.at + claim.log.window_ms;
            let is_full = outcome.full.iter().any(|full| full.claim == place);
            if is_full || moment.keep_until(end) <= moment.now {
                continue;
            }
            let shard = self.locked.shard(key);
            if shard
                .stored_log(key.key, moment.now)
                .is_some_and(|log| log.ignores(&query))
            {
                continue;
            }
            for _ in 0..claim.weight {
                let label = label.clone().filter(|_| claim.names_messages());
                let entry = Entry::new(moment.at..end, query.stamp, claim.likeness.clone(), label);
                shard.record(key.key, &query, entry);
                // Only the first of a message's places has its id.
                query.stamp.id = 0;
            }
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
                self.locked.shard(key).release(key.key, &query);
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
