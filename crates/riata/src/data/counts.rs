//! Counts of distinct values that add up over blocks of rows, in bounded memory.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A hash that is the same in every process, so that workers on a cluster agree.
pub fn stable_hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// How often each distinct value occurs, in order of first appearance.
///
/// Past its limit it keeps a sample of the values, chosen by their hashes (Gibbons' distinct sampling, 2001).
/// Every block then keeps the same values, so the counts of those that are kept stay exact.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts<K: Hash + Eq> {
    counts: IndexMap<K, usize, foldhash::fast::FixedState>,
    limit: usize,
    /// A value is kept if its hash ends in this many zero bits.
    halvings: u32,
}

impl<K: Hash + Eq> Default for Counts<K> {
    fn default() -> Self {
        Self::with_limit(usize::MAX)
    }
}

impl<K: Hash + Eq> Counts<K> {
    /// Empty counts that keep at most `limit` distinct values.
    pub fn with_limit(limit: usize) -> Self {
        Self { counts: IndexMap::default(), limit, halvings: 0 }
    }

    /// Counts a value `count` more times.
    pub fn add(&mut self, value: K, count: usize) {
        if self.halvings == 0 || stable_hash(&value).trailing_zeros() >= self.halvings {
            *self.counts.entry(value).or_default() += count;
        }
        while self.counts.len() > self.limit {
            self.halve();
        }
    }

    fn halve(&mut self) {
        self.halvings += 1;
        self.counts.retain(|value, _| stable_hash(value).trailing_zeros() >= self.halvings);
    }

    /// Adds the counts of later rows. The lower of the two limits holds.
    pub fn merge(&mut self, later: Self) {
        if self.counts.is_empty() && self.halvings == 0 && later.limit <= self.limit {
            *self = later;
            return;
        }
        self.limit = self.limit.min(later.limit);
        while self.halvings < later.halvings {
            self.halve();
        }
        later.counts.into_iter().for_each(|(value, count)| self.add(value, count));
    }

    /// Each value that is kept, with its count.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, usize)> + Clone {
        self.counts.iter().map(|(value, &count)| (value, count))
    }

    /// The sum of the counts that are kept.
    pub fn total(&self) -> usize {
        self.counts.values().sum()
    }

    /// One in this many of the distinct values is kept.
    pub fn thinning(&self) -> usize {
        1 << self.halvings
    }
}

impl<K: Hash + Eq> FromIterator<K> for Counts<K> {
    fn from_iter<I: IntoIterator<Item = K>>(values: I) -> Self {
        let mut counts = Self::default();
        values.into_iter().for_each(|value| counts.add(value, 1));
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_the_same_however_the_rows_are_cut_and_its_counts_are_exact() {
        let counted = |rows: std::ops::Range<usize>| {
            let mut counts = Counts::with_limit(100);
            rows.for_each(|row| counts.add(row % 1000, 1));
            counts
        };
        let whole = counted(0..3000);
        let mut merged = counted(0..40);
        merged.merge(counted(40..3000));
        assert!(whole.iter().eq(merged.iter()));
        assert!(whole.iter().all(|(_, count)| count == 3));
        assert!((700..1300).contains(&(whole.iter().len() * whole.thinning())));
    }
}
