//! What `raid` and `wave` share: counting the senders of one text in a whole space.
//!
//! A log of everything said in the space would have to be scanned for each message. Instead a
//! text claims a few keys that its variations are likely to claim too.

use std::time::Duration;

use super::reading::Reading;
use crate::plan::{Claim, Count, ENTRIES_PER_SENDER, Family, Group, LogShape, Plan, Topic};
use crate::{Place, Rule};

/// Whether a message is compared with those of other senders: it needs a room or a space.
pub(super) fn applies(reading: &Reading<'_>) -> bool {
    reading.is_compared() && reading.message.place() != Place::default()
}

/// A claim to be one of so many senders, with no topic yet.
pub(super) fn claim<'a>(rule: Rule, family: Family, window: Duration, senders: u32) -> Claim<'a> {
    let keep = senders * u32::from(ENTRIES_PER_SENDER);
    let log = LogShape::new(Count::Crowd, window, keep);
    Claim {
        group: Group::Sender,
        ..Claim::new(rule, family, log, senders)
    }
}

/// Makes the claim on the folded text, and on each anchor by which a variation would be found.
pub(super) fn claim_text<'a>(claim: &Claim<'a>, reading: &'a Reading<'a>, plan: &mut Plan<'a>) {
    let topic = Topic::Text(&reading.text.folded().text);
    plan.claims.push(Claim {
        topic,
        ..claim.clone()
    });
    for &anchor in reading.text.anchors() {
        plan.claims.push(Claim {
            topic: Topic::Fingerprint(anchor),
            likeness: Some(reading.sketch_alone()),
            ..claim.clone()
        });
    }
}
