//! The functions of one variable from which its curve and its pairs are built.
//!
//! A number's are cosines of its rank, the k-th divided by k. With all of them under one penalty, they are the leading
//! terms of Brownian motion: a curve pays for each change of level, however far apart the values are.

use std::f64::consts::PI;

use super::{Candidate, Subsample};
use crate::data::axis::{Axis, position_among};
use crate::data::design::Rows;
use crate::data::expansion::{Basis, LocatedBasis};
use crate::linalg::{dot, total};
use crate::statistics::mean_and_variance;

const KNOTS: usize = 32;
const COSINES: usize = 16;

/// The commonest levels of a category that have a function. In a pair, the others count as average.
const MOST_LEVELS: usize = 48;

/// The length of the step between two knots is a mix of three: the share of the rows there, an equal share, and the
/// share of the range. So a spike has room for a jump, and a long tail for a slope.
const STEP_MIX: [f64; 3] = [0.375, 0.375, 0.25];

/// The share of a number's line that is projected out of its fitted curve is `Line::correlation` to this power. That is
/// most of it for a normal variable, and next to none for a very skewed one.
const CORRELATION_POWER: i32 = 6;

/// One variable's functions.
pub(super) struct VariableBasis {
    pub located: LocatedBasis,
    /// The standard deviation of each function.
    pub sds: Vec<f64>,
    /// For a number that can bend.
    pub line: Option<Line>,
}

/// A number's straight line, and how its cosines lie along that.
pub(super) struct Line {
    /// The standardised number at each knot.
    values: Vec<f64>,
    /// Each cosine's regression on it.
    slopes: Vec<f64>,
    /// The size of its correlation with the first cosine.
    correlation: f64,
}

impl Line {
    fn cosines_less(&self, share: f64, cosines: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let less = |(cosine, slope): (&Vec<f64>, &f64)| {
            cosine.iter().zip(&self.values).map(|(value, line)| value - share * slope * line).collect()
        };
        cosines.iter().zip(&self.slopes).map(less).collect()
    }

    /// A curve is tested with no part along the line, so that a straight effect passes no test.
    pub fn curve_to_test(&self, cosines: &[Vec<f64>]) -> Vec<Vec<f64>> {
        self.cosines_less(1.0, cosines)
    }

    /// A skewed number's line is ruled by its tail, and a curve that is kept clear of that line would swing back there.
    /// So in a fit, the less the line is like the ranks, the less of it is taken out.
    pub fn curve_to_fit(&self, cosines: &[Vec<f64>]) -> Vec<Vec<f64>> {
        self.cosines_less(self.correlation.powi(CORRELATION_POWER), cosines)
    }
}

/// Up to `count` knots: every value if there are few, and otherwise quantiles, in which no tie counts for more than one.
fn knots_for(values: &[f64], weights: &[f64], count: usize) -> Vec<f64> {
    let mut sorted = Vec::from_iter(values.iter().copied().zip(weights.iter().copied()));
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let most = total(weights) / count as f64;
    let mut below = 0.0;
    let ranked = sorted.chunk_by(|a, b| a.0 == b.0).map(|tied| {
        let weight = most.min(tied.iter().map(|&(_, weight)| weight).sum());
        below += weight;
        (tied[0].0, below - 0.5 * weight)
    });
    let (distinct, ranks): (Vec<f64>, Vec<f64>) = ranked.unzip();
    if distinct.len() <= count {
        return distinct;
    }
    let step = (ranks[ranks.len() - 1] - ranks[0]) / (count - 1) as f64;
    let at = |knot: usize| position_among(&ranks, ranks[0] + step * knot as f64).round() as usize;
    let mut knots = Vec::from_iter((0..count).map(|knot| distinct[at(knot)]));
    knots.dedup();
    knots
}

/// For each point, the weighted mean of a value times the row's share in that point.
fn means_by_point(axis: &Axis, positions: &[f64], weights: &[f64], value: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut means = vec![0.0; axis.points()];
    let whole = total(weights);
    for (row, (&position, weight)) in positions.iter().zip(weights).enumerate() {
        let part = weight * value(row) / whole;
        axis.neighbours(position).into_iter().for_each(|(point, share)| means[point] += share * part);
    }
    means
}

fn sd_over(function: &[f64], shares: &[f64]) -> f64 {
    function.iter().zip(shares).map(|(value, share)| share * value * value).sum::<f64>().sqrt()
}

/// The cosines at the knots, each with a mean of zero.
fn cosines(knots: &[f64], shares: &[f64]) -> Vec<Vec<f64>> {
    let count = knots.len() as f64;
    let range = knots[knots.len() - 1] - knots[0];
    let mut ranks = vec![0.0];
    for (knots, shares) in knots.windows(2).zip(shares.windows(2)) {
        let steps = [0.5 * (shares[0] + shares[1]), count.recip(), (knots[1] - knots[0]) / range];
        ranks.push(ranks[ranks.len() - 1] + dot(&steps, &STEP_MIX));
    }
    let length = ranks[ranks.len() - 1];
    let first = Vec::from_iter(ranks.iter().map(|rank| (PI * (0.5 + (count - 1.0) * rank / length) / count).cos()));
    let mut values = vec![1.0; knots.len()];
    let mut earlier = first.clone();
    let cosine = |order: usize| {
        // cos(k t) = 2 cos(t) cos((k - 1) t) - cos((k - 2) t)
        for ((value, earlier), first) in values.iter_mut().zip(&mut earlier).zip(&first) {
            *value = 2.0 * first * *value - std::mem::replace(earlier, *value);
        }
        let mean = dot(&values, shares);
        values.iter().map(|value| (value - mean) / order as f64).collect()
    };
    (1..knots.len().min(COSINES + 1)).map(cosine).collect()
}

impl VariableBasis {
    fn of(axis: Axis, functions: Vec<Vec<f64>>, positions: Vec<f64>, sds: Vec<f64>) -> Self {
        Self { located: LocatedBasis { basis: Basis { axis, functions }, positions }, sds, line: None }
    }

    /// `None` for a variable that is constant.
    pub fn new(candidate: &Candidate, subsample: &Subsample) -> Option<Self> {
        if candidate.is_one_hot { Self::of_levels(candidate, subsample) } else { Self::of_number(candidate, subsample) }
    }

    fn of_number(candidate: &Candidate, subsample: &Subsample) -> Option<Self> {
        let column = candidate.columns.start;
        let weights = &subsample.weights;
        let values = subsample.problem.design.column(column, &Rows::Listed(&subsample.rows));
        let (mean, variance) = mean_and_variance(values.iter().copied().zip(weights.iter().copied()));
        let mut knots = knots_for(&values, weights, KNOTS);
        if knots.len() < 2 || variance == 0.0 {
            return None;
        }
        let (low, high) = subsample.range(column).unwrap_or((knots[0], knots[knots.len() - 1]));
        knots.retain(|_| candidate.may_bend);
        knots.insert(0, low);
        knots.push(high);
        knots.dedup();

        let standardized = |value: f64| (value - mean) / variance.sqrt();
        let line = Vec::from_iter(knots.iter().copied().map(standardized));
        let positions = Vec::from_iter(values.iter().map(|&value| position_among(&knots, value)));
        let axis = Axis::Knots { column, knots: knots.clone() };
        if knots.len() == 2 {
            return Some(Self::of(axis, vec![line], positions, vec![1.0]));
        }
        let shares = means_by_point(&axis, &positions, weights, |_| 1.0);
        let along_line = means_by_point(&axis, &positions, weights, |row| standardized(values[row]));
        let functions = cosines(&knots, &shares);
        let sds = Vec::from_iter(functions.iter().map(|function| sd_over(function, &shares)));
        let slopes = Vec::from_iter(functions.iter().map(|function| dot(function, &along_line)));
        let line = Line { values: line, correlation: (slopes[0] / sds[0]).abs().min(1.0), slopes };
        Some(Self { line: Some(line), ..Self::of(axis, functions, positions, sds) })
    }

    /// Each level's function marks it, less its share.
    fn of_levels(candidate: &Candidate, subsample: &Subsample) -> Option<Self> {
        let design = &subsample.problem.design;
        let mut levels =
            Vec::from_iter(candidate.columns.clone().map(|column| (column, subsample.weighted_sum(column))));
        levels.retain(|&(_, weight)| weight > 0.0);
        levels.sort_by(|a, b| b.1.total_cmp(&a.1));
        levels.truncate(MOST_LEVELS);
        let (columns, weights): (Vec<usize>, Vec<f64>) = levels.into_iter().unzip();
        let marker = |level: usize| {
            let share = weights[level] / total(&weights);
            (0..weights.len()).map(|point| f64::from(point == level) - share).chain([0.0]).collect()
        };
        let functions = Vec::from_iter((0..weights.len()).map(marker));
        let shares = Vec::from_iter(weights.iter().map(|weight| weight / total(&subsample.weights)));
        let sds = functions.iter().map(|function: &Vec<f64>| sd_over(function, &shares)).collect();
        let axis = Axis::Levels { columns };
        let positions = axis.positions(design, &Rows::Listed(&subsample.rows));
        (weights.len() > 1).then(|| Self::of(axis, functions, positions, sds))
    }
}
