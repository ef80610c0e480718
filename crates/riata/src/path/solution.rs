//! Coefficients in the user's units.

use serde::{Deserialize, Serialize};

/// An intercept and the non-zero coefficients, in the user's units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    /// The intercept.
    pub intercept: f64,
    /// The columns with a coefficient, rising.
    pub columns: Vec<usize>,
    /// Their coefficients.
    pub values: Vec<f64>,
}

impl Solution {
    pub(crate) fn new(intercept: f64, mut terms: Vec<(usize, f64)>) -> Self {
        terms.sort_unstable_by_key(|&(column, _)| column);
        let (columns, values) = terms.into_iter().unzip();
        Self { intercept, columns, values }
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
}
