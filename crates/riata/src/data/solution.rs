//! Coefficients in the user's units.

use serde::{Deserialize, Serialize};

use super::design::{Design, Rows};
use crate::linalg::add_scaled;

/// An intercept and the non-zero coefficients, in the user's units.
///
/// With several classes or targets these are the first one's, and `rest` has the others'.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    /// The intercept.
    pub intercept: f64,
    /// The columns with a coefficient, rising.
    pub columns: Vec<usize>,
    /// Their coefficients.
    pub values: Vec<f64>,
    /// The solution of each further output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rest: Vec<Solution>,
}

impl Solution {
    /// The memory that a column and its coefficient take.
    pub(crate) const TERM_BYTES: usize = size_of::<(usize, f64)>();

    pub(crate) fn new(intercept: f64, mut terms: Vec<(usize, f64)>) -> Self {
        terms.sort_unstable_by_key(|&(column, _)| column);
        let (columns, values) = terms.into_iter().unzip();
        Self { intercept, columns, values, rest: Vec::new() }
    }

    /// One solution of those of all the outputs.
    pub(crate) fn joined(outputs: impl IntoIterator<Item = Self>) -> Self {
        let mut outputs = outputs.into_iter();
        let first = outputs.next().unwrap_or_default();
        Self { rest: outputs.collect(), ..first }
    }

    /// This solution, then those in `rest`.
    pub fn outputs(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::once(self).chain(&self.rest)
    }

    pub(crate) fn each_output_mut(&mut self, mut change: impl FnMut(&mut Self)) {
        change(self);
        self.rest.iter_mut().for_each(change);
    }

    /// Drops the coefficients of all other columns.
    pub(crate) fn retain(&mut self, keeps: impl Fn(usize) -> bool) {
        self.each_output_mut(|own| {
            (own.columns, own.values) = own.terms().filter(|&(column, _)| keeps(column)).unzip()
        });
    }

    /// The linear predictors of all the rows, output after output, as the offset is given.
    pub(crate) fn apply(&self, design: &Design, offset: Option<&[f64]>) -> Vec<f64> {
        let mut predictor = self.apply_to(design, &Rows::Span(0..design.rows()));
        add_scaled(&mut predictor, 1.0, offset.unwrap_or_default());
        predictor
    }

    /// The same for some rising rows, with no offset.
    pub(crate) fn apply_to(&self, design: &Design, rows: &Rows) -> Vec<f64> {
        let mut predictor = Vec::new();
        for output in self.outputs() {
            let start = predictor.len();
            predictor.resize(start + rows.len(), output.intercept);
            design.add_product(output.terms(), rows, &mut predictor[start..]);
        }
        predictor
    }

    /// The columns with a coefficient in any output, rising.
    pub fn used_columns(&self) -> Vec<usize> {
        let mut columns: Vec<usize> = self.outputs().flat_map(|output| &output.columns).copied().collect();
        columns.sort();
        columns.dedup();
        columns
    }

    /// Each column that has a coefficient, with that coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.columns.iter().copied().zip(self.values.iter().copied())
    }

    /// One column's coefficient.
    pub fn coefficient(&self, column: usize) -> f64 {
        self.columns.binary_search(&column).map_or(0.0, |place| self.values[place])
    }

    /// A coefficient for each of `width` columns, zeros included.
    pub fn dense(&self, width: usize) -> Vec<f64> {
        let mut dense = vec![0.0; width];
        self.terms().for_each(|(column, value)| dense[column] = value);
        dense
    }

    /// `share` of this solution, and the remainder of the other.
    pub(crate) fn blend(&self, share: f64, other: &Self) -> Self {
        let mix = |own: f64, other: f64| share * own + (1.0 - share) * other;
        // A column may be at a bound of zero in only one of the two.
        let columns = std::collections::BTreeSet::from_iter([self.used_columns(), other.used_columns()].concat());
        Self::joined(self.outputs().zip(other.outputs()).map(|(own, other)| {
            let terms = columns.iter().map(|&column| (column, mix(own.coefficient(column), other.coefficient(column))));
            Self::new(mix(own.intercept, other.intercept), terms.filter(|&(_, value)| value != 0.0).collect())
        }))
    }
}
