//! The older entries of a long log: only when each ends, and whose it is.

use std::collections::VecDeque;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

/// An end and an identity: a sender's group in a crowd, elsewhere an id, or 0 for neither.
type Item = (u64, u64);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Item>", into = "Vec<Item>")]
pub(super) struct Overflow {
    /// In rising order.
    items: VecDeque<Item>,
    ends: HashMap<u64, u64>,
}

impl Overflow {
    pub fn end_of(&self, identity: u64) -> Option<u64> {
        self.ends.get(&identity).copied()
    }

    /// The end of the `nth` newest item, from 1, that ends before `horizon` and is not `except`.
    pub fn nth_newest(&self, nth: usize, horizon: u64, except: u64) -> Option<u64> {
        let mut count = self.items.len();
        if horizon < u64::MAX {
            count = self.items.partition_point(|&(end, _)| end < horizon);
        }
        let end_of_nth = |nth| Some(self.items[count.checked_sub(nth)?].0);
        let end = end_of_nth(nth)?;
        let is_among_them = self
            .end_of(except)
            .is_some_and(|own| (end..horizon).contains(&own));
        if is_among_them {
            end_of_nth(nth + 1)
        } else {
            Some(end)
        }
    }

    pub fn insert(&mut self, end: u64, identity: u64) {
        self.remove(identity);
        if identity != 0 {
            self.ends.insert(identity, end);
        }
        // Nearly always, it is the newest.
        if self.items.back().is_none_or(|last| last.0 <= end) {
            self.items.push_back((end, identity));
        } else {
            let place = self.items.partition_point(|item| item.0 <= end);
            self.items.insert(place, (end, identity));
        }
    }

    pub fn remove(&mut self, identity: u64) {
        let Some(end) = self.ends.remove(&identity) else {
            return;
        };
        let first = self.items.partition_point(|item| item.0 < end);
        if let Some(offset) = self
            .items
            .range(first..)
            .position(|item| item.1 == identity)
        {
            self.items.remove(first + offset);
        }
    }

    pub fn remove_newest(&mut self) {
        if let Some((_, identity)) = self.items.pop_back() {
            self.ends.remove(&identity);
        }
    }

    /// Drops what has ended by `at`, and the oldest beyond `keep`.
    pub fn trim(&mut self, at: u64, keep: usize) {
        while let Some(&(end, identity)) = self.items.front()
            && (end <= at || self.items.len() > keep)
        {
            self.items.pop_front();
            self.ends.remove(&identity);
        }
    }

    pub fn count(&self, now: u64) -> usize {
        self.items.len() - self.items.partition_point(|&(end, _)| end <= now)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.items.capacity() * size_of::<Item>() + self.ends.allocation_size()
    }

    pub fn shift(&mut self, shift: impl Fn(u64) -> u64) {
        self.items
            .iter_mut()
            .for_each(|(end, _)| *end = shift(*end));
        self.ends.values_mut().for_each(|end| *end = shift(*end));
    }
}

impl From<Vec<Item>> for Overflow {
    fn from(items: Vec<Item>) -> Self {
        let mut overflow = Self::default();
        for (end, identity) in items {
            overflow.insert(end, identity);
        }
        overflow
    }
}

impl From<Overflow> for Vec<Item> {
    fn from(overflow: Overflow) -> Self {
        overflow.items.into()
    }
}
