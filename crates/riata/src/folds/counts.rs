//! How many rows a cell or a fold has, which is all that a path needs to know of them.

use super::{FoldPlan, Partition, Subtotals};
use crate::statistics::WeightedCount;

impl Partition {
    /// By cell, its rows that pass the test.
    pub fn weighted_counts(&self, weights: &[f64], counts: impl Fn(usize) -> bool) -> Vec<WeightedCount> {
        let mut cells = vec![WeightedCount::default(); self.cells as usize];
        for (row, (&label, &weight)) in self.labels.iter().zip(weights).enumerate() {
            if let Some(cell) = cells.get_mut(label as usize).filter(|_| counts(row)) {
                *cell = cell.plus(WeightedCount::of([weight]));
            }
        }
        cells
    }
}

/// A fold's training rows and its held-out rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FoldCounts {
    pub training: WeightedCount,
    pub held: WeightedCount,
}

impl FoldPlan {
    /// By fold, from each partition's cells.
    pub fn fold_counts(&self, cells: &[Vec<WeightedCount>]) -> Vec<FoldCounts> {
        let sum = |terms: &[&WeightedCount]| terms.iter().fold(WeightedCount::default(), |sum, &&next| sum.plus(next));
        let subtotals = Vec::from_iter(cells.iter().map(|cells| Subtotals::new(cells, sum)));
        let fold_counts = self.folds.iter().map(|fold| FoldCounts {
            training: sum(&subtotals[fold.partition].training(fold)),
            held: fold.held.map_or_else(WeightedCount::default, |cell| cells[fold.partition][cell as usize]),
        });
        fold_counts.collect()
    }

    /// By partition and cell, the rows that pass the test.
    pub fn weighted_counts(&self, weights: &[f64], counts: impl Fn(usize) -> bool) -> Vec<Vec<WeightedCount>> {
        self.partitions.iter().map(|partition| partition.weighted_counts(weights, &counts)).collect()
    }
}
