//! The points along one variable at which a curve or a pair has its values.

use serde::{Deserialize, Serialize};

use super::design::{Design, Rows};

/// The points of one variable. A function of the variable is given by its value at each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    /// A number. A function is straight between the knots, and constant beyond the first and the last. With only
    /// two knots it is one straight line, which goes on.
    Knots {
        /// The number's column.
        column: usize,
        /// At least two, rising. For a column that is taken in logarithms, so are they.
        knots: Vec<f64>,
    },
    /// A category with a column for each level. One further point stands for all the levels that are not listed.
    Levels {
        /// The listed levels' columns.
        columns: Vec<usize>,
    },
}

impl Axis {
    /// No axis has more points than this.
    pub(crate) const MOST_POINTS: usize = 64;

    /// The number of its points.
    pub fn points(&self) -> usize {
        match self {
            Self::Knots { knots, .. } => knots.len(),
            Self::Levels { columns } => columns.len() + 1,
        }
    }

    /// A column of its variable.
    pub fn column(&self) -> usize {
        self.columns()[0]
    }

    pub(crate) fn columns(&self) -> &[usize] {
        match self {
            Self::Knots { column, .. } => std::slice::from_ref(column),
            Self::Levels { columns } => columns,
        }
    }

    pub(crate) fn columns_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Knots { column, .. } => std::slice::from_mut(column),
            Self::Levels { columns } => columns,
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        let is_rising = !matches!(self, Self::Knots { knots, .. } if !knots.is_sorted_by(|a, b| a < b));
        is_rising && (2..=Self::MOST_POINTS).contains(&self.points())
    }

    /// Each row's position: the number of the point at or below it, plus the share of the way to the next.
    pub(crate) fn positions(&self, design: &Design, rows: &Rows) -> Vec<f64> {
        match self {
            Self::Knots { column, knots } => {
                let mut values = design.column(*column, rows);
                values.iter_mut().for_each(|value| *value = position_among(knots, *value));
                values
            }
            Self::Levels { columns } => {
                let mut positions = vec![columns.len() as f64; rows.len()];
                for (point, &column) in columns.iter().enumerate() {
                    let marks = positions.iter_mut().zip(design.column(column, rows));
                    marks.filter(|(_, mark)| *mark != 0.0).for_each(|(position, _)| *position = point as f64);
                }
                positions
            }
        }
    }

    /// The point below a position and the one above it, each with its share.
    #[inline(always)]
    pub(crate) fn neighbours(&self, position: f64) -> [(usize, f64); 2] {
        let below = (position as usize).min(self.points() - 2);
        let share = position - below as f64;
        [(below, 1.0 - share), (below + 1, share)]
    }
}

pub(crate) fn position_among(knots: &[f64], value: f64) -> f64 {
    let below = knots[1..knots.len() - 1].partition_point(|&knot| knot <= value);
    let share = (value - knots[below]) / (knots[below + 1] - knots[below]);
    if knots.len() == 2 { share } else { below as f64 + share.clamp(0.0, 1.0) }
}
