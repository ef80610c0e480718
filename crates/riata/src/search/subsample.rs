//! The rows that the search looks at: all that are fitted, or a sample of them if they are many.
//!
//! Streamed rows give the same sample as rows in memory, and so the same terms.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::data::design::{Column, Rows};
use crate::data::number_labels;
use crate::folds::{FULL_FIT, FoldPlan, UNUSED};
use crate::linalg::dot;
use crate::objective::Problem;
use crate::statistics::golden_fraction;

/// The sample is a tenth of the rows, within these limits. A term too weak to show in 10,000 rows explains only a
/// few thousandths of the residual variance.
const FEWEST_ROWS: usize = 10_000;
const MOST_ROWS: usize = 40_000;

/// The classes' least shares of the sample add up to this, so that a rare class is not lost.
const RESERVED: f64 = 0.25;

/// Takes rows evenly from each class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sampler {
    /// By class, the share of its rows that is taken.
    shares: Vec<f64>,
}

impl Sampler {
    /// From the number of rows in each class.
    pub fn new(counts: &[usize]) -> Self {
        let rows: usize = counts.iter().sum();
        let size = (rows / 10).clamp(FEWEST_ROWS, MOST_ROWS) as f64;
        let overall = size / rows as f64;
        let least = RESERVED * size / counts.iter().filter(|&&count| count > 0).count() as f64;
        Self { shares: counts.iter().map(|&count| overall.max(least / count as f64).min(1.0)).collect() }
    }

    /// The rows that are taken, each with the factor on its weight. `before` counts each class's earlier rows.
    pub fn take(&self, before: &[usize], classed: impl Iterator<Item = (usize, usize)>) -> Vec<(usize, f64)> {
        let mut seen = before.to_vec();
        let taken = |(row, class): (usize, usize)| {
            let draw = golden_fraction(seen[class]);
            seen[class] += 1;
            (draw < self.shares[class]).then(|| (row, self.shares[class].recip()))
        };
        classed.filter_map(taken).collect()
    }

    pub fn takes_all(&self) -> bool {
        self.shares.iter().all(|&share| share == 1.0)
    }
}

/// A problem and its folds, in which only some rows take part.
pub(crate) struct Subsample<'a> {
    pub problem: Problem<'a>,
    pub plan: FoldPlan,
    pub rows: Vec<usize>,
    /// One for each of those rows.
    pub weights: Vec<f64>,
    /// Unless it has all the rows that are fitted, each column's lowest and highest value among those.
    ranges: Option<Vec<(f64, f64)>>,
}

impl<'a> Subsample<'a> {
    /// The rows that the plan uses are the sample, and the problem has their weights.
    pub fn new(problem: Problem<'a>, plan: FoldPlan, ranges: Option<Vec<(f64, f64)>>) -> Self {
        let rows = plan.training_rows(FULL_FIT);
        let weights = rows.iter().map(|&row| problem.weights[row]).collect();
        // The search's own fits are the plain group lasso.
        Self { problem: Problem { by_output: false, ..problem }, plan, rows, weights, ranges }
    }

    /// From rows that are in memory.
    pub fn draw(problem: &Problem<'a>, plan: &FoldPlan) -> Self {
        let rows = plan.training_rows(FULL_FIT);
        if rows.len() <= FEWEST_ROWS {
            return Self::new(problem.clone(), plan.clone(), None);
        }
        let codes = problem.encoded_target.strata();
        let classes = number_labels(rows.iter().map(|&row| codes.as_ref().map_or(0, |codes| codes[row])));
        let mut counts = vec![0; classes.iter().max().map_or(0, |last| last + 1)];
        classes.iter().for_each(|&class| counts[class] += 1);
        let mut weights = vec![0.0; problem.height()];
        for (row, factor) in Sampler::new(&counts).take(&vec![0; counts.len()], rows.iter().copied().zip(classes)) {
            weights[row] = factor * problem.weights[row];
        }
        let mut plan = plan.clone();
        for partition in &mut plan.partitions {
            let labels = partition.labels.iter_mut().zip(&weights);
            labels.filter(|(_, weight)| **weight == 0.0).for_each(|(label, _)| *label = UNUSED);
        }
        let ranges = problem.design.ranges(&rows);
        Self::new(Problem { weights: Cow::Owned(weights), ..problem.clone() }, plan, Some(ranges))
    }

    /// A column's range over all the rows that are fitted, unless that is its range here.
    pub(super) fn range(&self, column: usize) -> Option<(f64, f64)> {
        self.ranges.as_ref().map(|ranges| ranges[column])
    }

    pub(super) fn weighted_sum(&self, column: usize) -> f64 {
        match self.problem.design.in_place(column) {
            Some(Column::Sparse { rows, values }) => {
                let weight =
                    |row: u32| self.rows.binary_search(&(row as usize)).map_or(0.0, |place| self.weights[place]);
                rows.iter().zip(values).map(|(&row, value)| weight(row) * value).sum()
            }
            _ => dot(&self.problem.design.column(column, &Rows::Listed(&self.rows)), &self.weights),
        }
    }
}
