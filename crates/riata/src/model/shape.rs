//! A fitted curve or pair, as its values on a grid.

use serde::{Deserialize, Serialize};

use crate::data::design::Rows;
use crate::{Axis, Design};

/// A curve of one variable, or a pair of two: what it adds to the linear predictor, with a mean of zero.
///
/// A curve includes its variable's straight line, so that variable has no coefficient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shape {
    /// One for a curve, and two for a pair.
    pub axes: Vec<Axis>,
    /// By output, its value at each point. For a pair, the second axis varies fastest.
    pub values: Vec<Vec<f64>>,
    /// The share of the training rows that lie at or near each point.
    pub shares: Vec<f32>,
    /// By output, its standard deviation over the training rows.
    pub sds: Vec<f64>,
    /// For a curve, its standard deviation at each lambda of the path, over all outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<f64>,
}

impl Shape {
    /// Whether it is a curve, and not a pair.
    pub fn is_curve(&self) -> bool {
        self.axes.len() == 1
    }

    /// Its standard deviation; with several outputs, the root of their summed variances.
    pub fn sd(&self) -> f64 {
        self.sds.iter().copied().fold(0.0, f64::hypot)
    }

    pub(crate) fn points(&self) -> usize {
        self.axes.iter().map(Axis::points).product()
    }

    /// Visits each row's neighbouring points, with the row's place and the point's share in it.
    pub(crate) fn each_neighbour(&self, design: &Design, rows: &Rows, mut visit: impl FnMut(usize, usize, f64)) {
        let positions = Vec::from_iter(self.axes.iter().map(|axis| axis.positions(design, rows)));
        for (row, &position) in positions[0].iter().enumerate() {
            for (point, share) in self.axes[0].neighbours(position) {
                let Some(second) = self.axes.get(1) else {
                    visit(row, point, share);
                    continue;
                };
                for (other, part) in second.neighbours(positions[1][row]) {
                    visit(row, point * second.points() + other, share * part);
                }
            }
        }
    }

    /// Adds a multiple of one output's value at each of the rows.
    pub(crate) fn add_to(&self, out: &mut [f64], factor: f64, output: usize, design: &Design, rows: &Rows) {
        let values = &self.values[output];
        self.each_neighbour(design, rows, |row, point, share| out[row] += factor * share * values[point]);
    }

    /// Whether its parts agree, in a model of so many outputs.
    pub(super) fn is_sound(&self, outputs: usize) -> bool {
        matches!(self.axes[..], [Axis::Knots { .. }] | [_, _])
            && self.axes.iter().all(Axis::is_sound)
            && [self.values.len(), self.sds.len()] == [outputs; 2]
            && self.values.iter().map(Vec::len).chain([self.shares.len()]).all(|length| length == self.points())
    }
}
