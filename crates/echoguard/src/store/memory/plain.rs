//! The short path for the plain rule: one hash, one lock, one probe and no allocation.

use std::borrow::Cow;

use super::MemoryStore;
use super::digest::Digest;
use super::table::LONGEST_WINDOW;
use crate::Verdict;
use crate::plan::{Family, Owner, PlainClaim};
use crate::text::{Scan, visible};

/// A plain claim, hashed ahead of its turn.
#[derive(Clone, Copy)]
pub(crate) struct Prepared {
    subject: Digest,
    window_ms: u64,
}

/// What a plain claim found.
#[derive(Clone, Copy)]
pub(crate) struct PlainOutcome {
    wait_ms: u64,
    degraded: bool,
}

impl From<PlainOutcome> for Verdict {
    #[inline(always)]
    fn from(outcome: PlainOutcome) -> Self {
        Self::of_plain_rule(outcome.wait_ms, outcome.degraded)
    }
}

impl MemoryStore {
    /// Also starts fetching the claim's memory, while the caller gets on with other things.
    #[inline(always)]
    pub fn prepare(&self, claim: &PlainClaim<'_>) -> Prepared {
        // Nearly all text is its own visible form. Scanning for that costs nothing here, since
        // each round of the hash has to wait for the last.
        let mut scan = Scan::START;
        let mut subject = self
            .secret
            .watched_text(&claim.owner, claim.text, |word| scan.add(word));
        self.prefetch(subject);
        if !claim.is_exact && !scan.proves_plain(claim.text) {
            subject = self.digest_visible(claim.owner, claim.text, subject);
        }
        Prepared {
            subject,
            window_ms: claim.window_ms,
        }
    }

    #[inline(never)]
    fn digest_visible(&self, owner: Owner<'_>, text: &str, as_sent: Digest) -> Digest {
        match visible(text) {
            Cow::Borrowed(shown) if shown.len() == text.len() => as_sent,
            shown => self.secret.text(Family::TEXT, &owner, &shown),
        }
    }

    /// Checks the claim, unless its key needs a log.
    #[inline(always)]
    pub fn check_plain(&self, claim: Prepared, now: u64) -> Option<PlainOutcome> {
        let Prepared { subject, window_ms } = claim;
        let mut shard = self.lock(subject.shard);
        self.hints[subject.shard].update(shard.table.location());
        let now = shard.advance(now);
        if window_ms > LONGEST_WINDOW || shard.has_log(subject.key, now) {
            return None;
        }
        let end = now + window_ms;
        let is_rebuilt = !shard.table.fits(end);
        let wait_ms = shard.claim_plain(subject.key, now, end);
        let degraded = shard.degraded_until > now;
        if is_rebuilt && self.cap.count(&mut shard) {
            drop(shard);
            self.keep_under_cap();
        }
        Some(PlainOutcome { wait_ms, degraded })
    }

    /// Starts the claim's window whatever its key holds. Returns whether it could.
    #[cfg(feature = "redis")]
    pub fn record_plain(&self, claim: Prepared) -> bool {
        let is_free = |outcome: PlainOutcome| outcome.wait_ms == 0;
        self.check_plain(claim, self.now()).is_some_and(is_free)
    }
}
