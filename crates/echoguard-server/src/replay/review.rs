//! Every refusal, grouped into floods, for the report's list.

use echoguard::{Policy, Rule};
use foldhash::HashMap;
use serde::Serialize;

use super::causes::causes;
use super::judge::Judged;
use super::quote::Quote;
use super::read::Reading;

/// What a page can hold and stay quick.
const MAX_REFUSALS: usize = 150_000;
const MAX_TEXT_BYTES: usize = 40 << 20;
/// After a pause this long, a sender's refusals are another flood.
const PAUSE_MS: i64 = 5 * 60_000;

#[derive(Default, Serialize)]
pub struct Review {
    /// Each message that is named below, once.
    messages: Vec<Quote>,
    floods: Vec<Vec<Refusal>>,
    /// The latest refusals, for which there is no room.
    left_out: usize,
    #[serde(skip)]
    places: HashMap<usize, usize>,
    #[serde(skip)]
    text_bytes: usize,
}

#[derive(Serialize)]
struct Refusal {
    /// A place in `messages`, like each of `earlier`.
    message: usize,
    rule: Rule,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    earlier: Vec<usize>,
}

/// How a message is other than simply refused.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Shadow,
    NewlyRefused,
    NewlyAllowed,
}

impl Review {
    /// `against` is what another policy did.
    pub fn new(
        reading: &Reading,
        policy: &Policy,
        judged: &Judged,
        against: Option<&Judged>,
    ) -> anyhow::Result<Self> {
        let log = &reading.log;
        let objection = |index: usize| {
            let mark = judged.marks[index];
            let before = against.map(|against| against.marks[index].refused_by);
            match (mark.refused_by, before) {
                (Some(rule), Some(None)) => Some((rule, Some(Status::NewlyRefused))),
                (Some(rule), _) => Some((rule, None)),
                (None, Some(Some(rule))) => Some((rule, Some(Status::NewlyAllowed))),
                (None, _) => mark
                    .shadow
                    .iter()
                    .next()
                    .map(|rule| (rule, Some(Status::Shadow))),
            }
        };
        let all = || (0..log.len()).filter(|&index| objection(index).is_some());
        let listed: Vec<_> = all().take(MAX_REFUSALS).collect();
        let mut review = Self {
            left_out: all().count(),
            ..Self::default()
        };
        // Each open flood's place, and the time of its latest refusal.
        let mut open = HashMap::<_, (usize, i64)>::default();
        for (&index, matched) in listed.iter().zip(causes(log, policy, judged, &listed)?) {
            let Some((rule, status)) = objection(index) else {
                continue;
            };
            if review.text_bytes > MAX_TEXT_BYTES {
                break;
            }
            let entry = log.get(index);
            let place = entry.message.place().whole_space();
            // Across senders, a flood is those who repeat the same first message.
            let first_copy = matched.first().copied().filter(|_| rule.spans_senders());
            let sender = if first_copy.is_some() {
                ""
            } else {
                &entry.message.nick
            };
            let is_allowed = matches!(status, Some(Status::Shadow | Status::NewlyAllowed));
            let key = (
                [place.space, place.room, sender].map(String::from),
                first_copy,
                is_allowed,
            );
            let is_going_on =
                |(_, last): &&(usize, i64)| first_copy.is_some() || entry.time - last < PAUSE_MS;
            let flood = open
                .get(&key)
                .filter(is_going_on)
                .map_or(review.floods.len(), |(flood, _)| *flood);
            open.insert(key, (flood, entry.time));

            let earlier = matched
                .into_iter()
                .map(|index| review.place_of(reading, index))
                .collect();
            let refusal = Refusal {
                message: review.place_of(reading, index),
                rule,
                status,
                earlier,
            };
            if flood == review.floods.len() {
                review.floods.push(Vec::new());
            }
            review.floods[flood].push(refusal);
            review.left_out -= 1;
        }
        Ok(review)
    }

    fn place_of(&mut self, reading: &Reading, index: usize) -> usize {
        *self.places.entry(index).or_insert_with(|| {
            let quote = Quote::new(reading, &reading.log.get(index), usize::MAX);
            self.text_bytes += quote.message.len();
            self.messages.push(quote);
            self.messages.len() - 1
        })
    }
}
