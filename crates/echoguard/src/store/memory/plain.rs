//! The short path for the plain rule: one hash, one lock, one probe and no plan.

use super::MemoryStore;
use super::digest::{Digest, LONG_TEXT};
use super::ids::Id;
use super::table::Window;
use crate::plan::{Family, Owner, PlainClaim, PlainOutcome};
use crate::text::{Scan, unpadded, visible};

/// A plain claim, hashed ahead of its turn.
#[derive(Clone, Copy)]
pub(crate) struct Prepared<'a> {
    subject: Digest,
    id: &'a str,
    window_ms: u64,
}

impl MemoryStore {
    /// Also starts fetching the claim's memory, while the caller gets on with other things.
    #[inline(always)]
    pub fn prepare<'a>(&self, claim: &PlainClaim<'a>) -> Prepared<'a> {
        let subject = if claim.is_exact {
            self.digest(claim.owner, claim.text)
        } else {
            self.digest_visible(claim.owner, unpadded(claim.text))
        };
        Prepared {
            subject,
            id: claim.id,
            window_ms: claim.window_ms,
        }
    }

    #[inline(always)]
    fn digest_visible(&self, owner: Owner<'_>, text: &str) -> Digest {
        // Nearly all text is its own visible form. Scanning for that costs little beside SipHash,
        // each round of which has to wait for the last.
        if text.len() < LONG_TEXT {
            let mut scan = Scan::START;
            let subject = self
                .secret
                .watched_text(&owner, text, |word| scan.add(word));
            self.prefetch(subject);
            if scan.proves_plain(text) {
                return subject;
            }
        }
        self.digest_any_visible(owner, text)
    }

    #[inline(never)]
    fn digest_any_visible(&self, owner: Owner<'_>, text: &str) -> Digest {
        self.digest(owner, &visible(text))
    }

    #[inline(never)]
    fn digest(&self, owner: Owner<'_>, text: &str) -> Digest {
        let subject = self.secret.text(Family::TEXT, &owner, text);
        self.prefetch(subject);
        subject
    }

    /// Checks the claim, unless its key needs a log.
    #[inline(always)]
    pub fn check_plain(&self, claim: Prepared<'_>, now: u64) -> Option<PlainOutcome> {
        let Prepared {
            subject,
            id,
            window_ms,
        } = claim;
        let mut shard = self.lock(subject.shard);
        self.hints[subject.shard].update(shard.table.location());
        let now = shard.advance(now);
        let end = now + window_ms;
        let id = Id::new(id, window_ms);
        let window = Window { end, id };
        if !shard.table.can_hold(window, now) || shard.has_log(subject.key, now) {
            return None;
        }
        let is_rebuilt = !shard.table.fits(end);
        let wait_ms = shard.claim_window(subject.key, now, window);
        let degraded = shard.is_degraded(now);
        let earlier_id = match wait_ms {
            0 => None,
            _ => shard.table.copy_of_id(subject.key, now),
        };
        if (is_rebuilt || id.is_some()) && self.cap.count(subject.shard, &shard) {
            drop(shard);
            self.keep_under_cap();
        }
        Some(PlainOutcome {
            wait_ms,
            degraded,
            earlier_id,
        })
    }

    /// Starts the claim's window. Returns whether it could, which takes a free key.
    #[cfg(feature = "redis")]
    pub fn record_plain(&self, claim: Prepared<'_>) -> bool {
        let is_free = |outcome: PlainOutcome| outcome.wait_ms == 0;
        self.check_plain(claim, self.now()).is_some_and(is_free)
    }
}
