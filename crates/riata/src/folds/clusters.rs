//! Clusters: the rows that belong together though the user has not said so.
//!
//! They are the rows of one subject, the copies of a row, and the rows of a small stratum. A split that parts them
//! scores a model on rows that it has all but seen, or on a stratum with nobody to compare.

use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

use super::copies;
use crate::Data;
use crate::data::counts::Counts;
use crate::family::EncodedTarget;

/// A stratum of at most this many rows, or events, leaves a fold too few pairs to compare if it is parted.
const SMALL_ROWS: usize = 20;
const SMALL_EVENTS: usize = 2;

/// Fewer small strata than this are no matched design, and could not fill the folds.
const LEAST_STRATA: usize = 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Clusters {
    /// Each row's cluster, unless every row stands alone.
    pub labels: Option<Vec<usize>>,
    /// Whether any subject has several rows.
    pub has_subjects: bool,
    /// The rows that are copies of an earlier one.
    pub copies: usize,
    pub small_strata: usize,
}

/// Disjoint sets of rows (union-find). Each row points to an earlier one of its set, or to itself.
struct Forest(Vec<usize>);

impl Forest {
    fn root(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }

    /// Numbers the sets in order of their first rows, and gives each row its set's number.
    fn into_labels(mut self) -> Vec<usize> {
        let mut sets = 0..;
        for row in 0..self.0.len() {
            // An earlier row's pointer has already become its number.
            self.0[row] = if self.0[row] == row { sets.next().unwrap_or_default() } else { self.0[self.0[row]] };
        }
        self.0
    }

    /// Joins the rows that have the same key, and returns how many repeat an earlier one's.
    fn join<K: Hash + Eq>(&mut self, keyed: impl Iterator<Item = (usize, K)>) -> usize {
        let mut firsts = HashMap::with_capacity(keyed.size_hint().0);
        let mut repeats = 0;
        for (row, key) in keyed {
            let first = *firsts.entry(key).or_insert(row);
            if first != row {
                let roots = [self.root(first), self.root(row)];
                self.0[roots[0].max(roots[1])] = roots[0].min(roots[1]);
                repeats += 1;
            }
        }
        repeats
    }
}

/// The rows of the small strata, each with its stratum, and the number of those strata.
fn small_strata(encoded_target: &EncodedTarget, rows: &[usize]) -> (Vec<(usize, usize)>, usize) {
    let Some(sets) = &encoded_target.risk_sets else { return Default::default() };
    let mut sizes = vec![(0, 0); sets.strata.iter().max().map_or(0, |last| last + 1)];
    for &row in rows {
        let (count, events) = &mut sizes[sets.strata[row]];
        *count += 1;
        *events += encoded_target.values[row] as usize;
    }
    let is_small = |&(count, events): &(usize, usize)| count > 1 && (count <= SMALL_ROWS || events <= SMALL_EVENTS);
    let count = sizes.iter().filter(|size| is_small(size)).count();
    if count < LEAST_STRATA {
        return Default::default();
    }
    let keyed = rows.iter().map(|&row| (row, sets.strata[row]));
    (keyed.filter(|&(_, stratum)| is_small(&sizes[stratum])).collect(), count)
}

impl Clusters {
    /// The clusters among these rows.
    pub fn find(data: &Data, encoded_target: &EncodedTarget, rows: &[usize], seeks_copies: bool) -> Self {
        let prints = seeks_copies.then(|| copies::find(&data.design, encoded_target, rows)).flatten();
        let (in_strata, small_strata) = small_strata(encoded_target, rows);
        if data.subjects.is_none() && prints.is_none() && small_strata == 0 {
            return Self::default();
        }
        let mut forest = Forest((0..encoded_target.height()).collect());
        let repeats = data.subjects.as_ref().map_or(0, |keys| forest.join(rows.iter().map(|&row| (row, keys[row]))));
        let copies = prints.map_or(0, |prints| forest.join(prints.into_iter()));
        forest.join(in_strata.into_iter());
        let mut clusters = Self { labels: None, has_subjects: repeats > 0, copies, small_strata };
        clusters.labels = clusters.has_any().then(|| forest.into_labels());
        clusters
    }

    pub fn has_any(&self) -> bool {
        self.has_subjects || self.copies > 0 || self.small_strata > 0
    }
}

/// Whether each cluster's rows all have the same label.
pub(crate) fn are_whole<C: Hash + Eq + Copy, L: Hash + Eq>(rows: impl Iterator<Item = (C, L)> + Clone) -> bool {
    Counts::from_iter(rows.clone().map(|(cluster, _)| cluster)).iter().len() == Counts::from_iter(rows).iter().len()
}
