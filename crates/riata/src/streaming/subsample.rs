//! The rows that the search for curves and pairs looks at, gathered from the blocks.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::data::design::Rows;
use crate::data::transposed;
use crate::family::EncodedTarget;
use crate::folds::FoldPlan;
use crate::objective::Problem;
use crate::search::Subsample;
use crate::{Design, Result};

/// Rows of some blocks. Whatever has several outputs, or several partitions, lists them row after row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SampledRows {
    /// The row, the column and the value of each predictor that is not zero.
    entries: Vec<(usize, usize, f64)>,
    targets: Vec<f64>,
    offsets: Vec<f64>,
    weights: Vec<f64>,
    labels: Vec<u32>,
    /// Each column's lowest and highest value among all the blocks' rows.
    ranges: Vec<(f64, f64)>,
}

impl SampledRows {
    /// `rows` are all that the block fits, and `taken` those of the sample, each with the factor on its weight.
    pub fn of(problem: &Problem, plan: &FoldPlan, rows: &[usize], taken: &[(usize, f64)]) -> Self {
        let sampled = Vec::from_iter(taken.iter().map(|&(row, _)| row));
        let entries = |column: usize| {
            let values = problem.design.column(column, &Rows::Listed(&sampled)).into_iter().enumerate();
            values.filter(|&(_, value)| value != 0.0).map(move |(row, value)| (row, column, value))
        };
        let by_row = |values: &[f64]| transposed(&problem.encoded_target.pick(values, &sampled), sampled.len());
        Self {
            entries: (0..problem.design.columns()).flat_map(entries).collect(),
            targets: by_row(&problem.encoded_target.values),
            offsets: problem.offset.as_deref().map(by_row).unwrap_or_default(),
            weights: taken.iter().map(|&(row, factor)| factor * problem.weights[row]).collect(),
            labels: sampled.iter().flat_map(|&row| plan.partitions.iter().map(move |own| own.labels[row])).collect(),
            ranges: problem.design.ranges(rows),
        }
    }

    /// Adds later rows.
    pub fn merge(&mut self, later: Self) {
        let height = self.weights.len();
        self.entries.extend(later.entries.into_iter().map(|(row, column, value)| (height + row, column, value)));
        self.targets.extend(later.targets);
        self.offsets.extend(later.offsets);
        self.weights.extend(later.weights);
        self.labels.extend(later.labels);
        self.ranges.resize(self.ranges.len().max(later.ranges.len()), (f64::INFINITY, f64::NEG_INFINITY));
        for (range, (low, high)) in self.ranges.iter_mut().zip(later.ranges) {
            *range = (range.0.min(low), range.1.max(high));
        }
    }

    /// `problem` and `plan` are those of the fit, which hold no rows. `is_whole` says that no row was passed over.
    pub fn subsample<'a>(self, problem: &Problem<'a>, plan: &FoldPlan, is_whole: bool) -> Result<Subsample<'a>> {
        let outputs = problem.outputs();
        let values = transposed(&self.targets, outputs);
        let problem = Problem {
            design: Design::from_entries(self.weights.len(), self.ranges.len(), self.entries.iter().copied())?,
            encoded_target: Cow::Owned(EncodedTarget { values, ..problem.encoded_target.clone().into_owned() }),
            offset: (!self.offsets.is_empty()).then(|| transposed(&self.offsets, outputs).into()),
            weights: self.weights.into(),
            ..problem.clone()
        };
        let mut plan = plan.clone();
        let count = plan.partitions.len();
        for (index, partition) in plan.partitions.iter_mut().enumerate() {
            partition.labels = self.labels.iter().skip(index).step_by(count).copied().collect();
        }
        Ok(Subsample::new(problem, plan, (!is_whole).then_some(self.ranges)))
    }
}
