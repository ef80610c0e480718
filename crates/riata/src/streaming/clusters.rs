//! Keeping a cluster's rows in one fold when they lie in different blocks.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Data;
use crate::data::counts::{Counts, stable_hash};
use crate::family::EncodedTarget;
use crate::folds::copies::{self, Fingerprint, MOST_DISTINCT};
use crate::folds::{ClassCount, Purpose, Splitter};

/// The most subjects, or values of `fold_by`, that are counted and dealt one by one.
const MOST_KEYS: usize = 100_000;

/// By row, what its cluster has in common: a value of `fold_by`, a subject, or else the row's own values.
pub(super) fn keys(data: &Data, encoded_target: &EncodedTarget, rows: &[usize]) -> Vec<Fingerprint> {
    match data.fold_by.as_ref().or(data.subjects.as_ref()) {
        Some(keys) => {
            let halves = |key: u64| [key as u32, (key >> 32) as u32];
            keys.iter().map(|&key| std::array::from_fn(|part| halves(key).get(part).copied().unwrap_or(0))).collect()
        }
        None => copies::fingerprints(&data.design, encoded_target, rows),
    }
}

/// The rows of each cluster in each class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ClusterCounts(Counts<(Fingerprint, usize)>);

impl ClusterCounts {
    /// For the values of `fold_by` or the subjects, or else for the distinct rows.
    pub fn new(has_keys: bool) -> Self {
        Self(Counts::with_limit(if has_keys { MOST_KEYS } else { MOST_DISTINCT }))
    }

    pub fn add(&mut self, key: Fingerprint, class: usize) {
        self.0.add((key, class), 1);
    }

    pub fn merge(&mut self, later: Self) {
        self.0.merge(later.0);
    }

    /// The number of clusters. Past the limit it is an estimate.
    pub fn clusters(&self) -> usize {
        Counts::from_iter(self.0.iter().map(|((key, _), _)| key)).iter().len() * self.0.thinning()
    }

    /// The rows that are copies of an earlier one. Past the limit it is an estimate.
    pub fn copies(&self, columns: usize) -> usize {
        let counts = Vec::from_iter(self.0.iter().map(|(&(key, _), count)| (key, count)));
        let repeats = self.0.total() - counts.len();
        if repeats > 0 && copies::are_copies(&counts, self.0.thinning(), columns) {
            repeats * self.0.thinning()
        } else {
            0
        }
    }

    /// The folds that a fit in memory would draw, or past the limit, random ones.
    pub fn folds(&self, splitter: &Splitter, cells: u32, repeats: usize) -> ClusterFolds {
        let mut folds = ClusterFolds { listed: IndexMap::new(), cells, seed: splitter.seed };
        if self.0.thinning() > 1 {
            return folds;
        }
        let mut entries = Vec::new();
        for (&(key, class), rows) in self.0.iter() {
            let cluster = folds.listed.insert_full(stable_hash(key), Vec::new()).0;
            entries.push(ClassCount { cluster, class, rows });
        }
        entries.sort_unstable();
        for repeat in 0..repeats {
            let labels = splitter.balance(&entries, cells, Purpose::Folds, repeat);
            folds.listed.values_mut().zip(labels).for_each(|(own, label)| own.push(label));
        }
        folds
    }
}

/// Each cluster's fold in each repeat.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ClusterFolds {
    /// By the hash of the cluster's key. Any other cluster's fold follows from that hash.
    listed: IndexMap<u64, Vec<u32>>,
    pub cells: u32,
    seed: u64,
}

impl ClusterFolds {
    pub fn of(&self, key: Fingerprint, repeat: usize) -> u32 {
        let hash = stable_hash(key);
        let random = || (stable_hash((hash, self.seed, repeat)) % u64::from(self.cells)) as u32;
        self.listed.get(&hash).map_or_else(random, |folds| folds[repeat])
    }
}
