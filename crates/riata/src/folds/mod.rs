//! Which rows train and which are held out.
//!
//! A partition labels each row with a cell. A fold trains on some cells of one partition and is scored on another. The
//! fit to all rows counts as a fold too, with nothing held out. So cross-validation, its repeats, a validation split
//! and a plain fit are all lists of folds.

mod assigner;
mod clusters;
pub(crate) mod copies;
mod counts;
mod given;
mod splitter;
mod subtotals;

pub(crate) use assigner::StratifiedAssigner;
pub(crate) use clusters::{Clusters, are_whole};
pub(crate) use counts::FoldCounts;
pub(crate) use given::plan_from_splits;
pub(crate) use splitter::{ClassCount, Purpose, Splitter, too_few_to_split};
pub(crate) use subtotals::Subtotals;

use crate::statistics::golden_fraction;

/// The number of the fold that trains on all rows and holds none out.
pub(crate) const FULL_FIT: usize = 0;

/// The label of a row that takes no part: a test row, or one of zero weight.
pub(crate) const UNUSED: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub labels: Vec<u32>,
    pub cells: u32,
}

impl Partition {
    /// Gives each listed row its label, and leaves the rest unused.
    pub fn of(height: usize, cells: u32, labelled: impl IntoIterator<Item = (usize, u32)>) -> Self {
        let mut labels = vec![UNUSED; height];
        labelled.into_iter().for_each(|(row, label)| labels[row] = label);
        Self { labels, cells }
    }

    /// The rows whose label passes the test.
    pub fn rows(&self, test: impl Fn(u32) -> bool) -> Vec<usize> {
        (0..self.labels.len()).filter(|&row| test(self.labels[row])).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    pub partition: usize,
    /// It trains on the cells below this one, but for `held`.
    pub end: u32,
    /// The cell it is scored on.
    pub held: Option<u32>,
}

impl Fold {
    #[inline(always)]
    pub fn trains_on(&self, label: u32) -> bool {
        (label < self.end) & (label != self.held.unwrap_or(UNUSED))
    }

    pub fn holds(&self, label: u32) -> bool {
        self.held == Some(label)
    }
}

/// The folds of one fit. The one at `FULL_FIT` trains on every row in use.
#[derive(Clone, Debug)]
pub(crate) struct FoldPlan {
    pub partitions: Vec<Partition>,
    pub folds: Vec<Fold>,
    /// How many times the whole set of folds was drawn.
    pub repeats: usize,
}

impl FoldPlan {
    /// Puts the full fit ahead of the folds that hold rows out.
    pub fn new(partitions: Vec<Partition>, held_out: impl IntoIterator<Item = Fold>, repeats: usize) -> Self {
        let whole = Fold { partition: 0, end: partitions[0].cells, held: None };
        Self { partitions, folds: std::iter::once(whole).chain(held_out).collect(), repeats }
    }

    /// Every cell of every partition is held out in turn.
    pub fn cross(partitions: Vec<Partition>) -> Self {
        let folds: Vec<Fold> = (partitions.iter().enumerate())
            .flat_map(|(partition, &Partition { cells, .. })| {
                (0..cells).map(move |cell| Fold { partition, end: cells, held: Some(cell) })
            })
            .collect();
        let repeats = partitions.len();
        Self::new(partitions, folds, repeats)
    }

    /// Every cell after the first is predicted from the cells before it.
    pub fn forward(partition: Partition) -> Self {
        let folds = (1..partition.cells).map(|cell| Fold { partition: 0, end: cell, held: Some(cell) });
        Self::new(vec![partition], folds, 1)
    }

    /// No folds: one fit to the given rows.
    pub fn plain(height: usize, rows: &[usize]) -> Self {
        Self::new(vec![Partition::of(height, 1, rows.iter().map(|&row| (row, 0)))], [], 1)
    }

    pub fn labels(&self, fold: usize) -> &[u32] {
        &self.partitions[self.folds[fold].partition].labels
    }

    pub fn training_rows(&self, fold: usize) -> Vec<usize> {
        let fold = self.folds[fold];
        self.partitions[fold.partition].rows(|label| fold.trains_on(label))
    }

    pub fn held_rows(&self, fold: usize) -> Vec<usize> {
        let fold = self.folds[fold];
        self.partitions[fold.partition].rows(|label| fold.holds(label))
    }

    /// Up to `most` rows of the table, which are spread evenly and in no period.
    pub fn some_rows(&self, most: usize) -> Vec<usize> {
        let height = self.partitions[0].labels.len();
        if height <= most {
            return (0..height).collect();
        }
        let step = height as f64 / most as f64;
        (0..most).map(|index| (index as f64 * step + golden_fraction(index) * (step - 1.0)) as usize).collect()
    }

    /// Cross-validation over the first partition's other cells.
    pub fn without_cell(&self, cell: u32) -> Self {
        let Partition { labels, cells } = &self.partitions[0];
        let renumber =
            |&label: &u32| if label == cell || label == UNUSED { UNUSED } else { label - u32::from(label > cell) };
        Self::cross(vec![Partition { labels: labels.iter().map(renumber).collect(), cells: cells - 1 }])
    }

    /// The plan of one fold by itself.
    pub fn only(&self, fold: usize) -> Self {
        let fold = self.folds[fold];
        let cell = |&label: &u32| {
            if fold.trains_on(label) {
                0
            } else if fold.holds(label) {
                1
            } else {
                UNUSED
            }
        };
        let labels = self.partitions[fold.partition].labels.iter().map(cell).collect();
        let fold = Fold { partition: 0, end: 1, held: fold.held.map(|_| 1) };
        Self { partitions: vec![Partition { labels, cells: 2 }], folds: vec![fold], repeats: 1 }
    }
}
