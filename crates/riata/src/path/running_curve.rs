//! The cross-validated curve while the grid is still being solved: whether it falls, and whether it has turned.

use crate::Measure;
use crate::folds::FULL_FIT;
use crate::objective::CvProblem;
use crate::statistics::mean_and_variance;

/// The curve has turned once `rises * z` reaches this. `rises` counts its upward steps since its lowest point, and `z` is
/// its height above that point in standard errors of the folds' paired differences. So a clear rise is believed soon,
/// and a faint one only if it lasts. `benchmarks/stopping.py` measures how often a lower point is missed.
const EVIDENCE: f64 = 8.0;
const FEWEST_RISES: usize = 5;

/// On few rows a curve often has several dips, so `EVIDENCE` is multiplied by `1 + FEW_ROWS / rows`.
const FEW_ROWS: f64 = 150.0;

/// A further factor while the null model is the best, as a curve may rise before it first falls.
const FROM_NULL: f64 = 2.0;

/// A change below this share of the loss may be rounding.
const ROUNDING: f64 = 1e-10;

pub(crate) struct RunningCurve {
    measure: Measure,
    /// By fold, the weight that it holds out.
    weights: Vec<f64>,
    repeats: usize,
    /// The evidence that a turn needs.
    needed: f64,
    /// The mean loss at the first point.
    first: Option<f64>,
    last: f64,
    lowest: f64,
    /// By fold, its loss where the mean was lowest.
    at_lowest: Vec<f64>,
    is_falling: bool,
    rises: usize,
    z: f64,
}

impl RunningCurve {
    pub fn new(cv_problem: &CvProblem) -> Self {
        Self::of(cv_problem.measure, cv_problem.held_weights(), cv_problem.plan.repeats, cv_problem.rows(FULL_FIT))
    }

    fn of(measure: Measure, weights: Vec<f64>, repeats: usize, rows: f64) -> Self {
        Self {
            measure,
            weights,
            repeats,
            needed: EVIDENCE * (1.0 + FEW_ROWS / rows),
            first: None,
            last: f64::INFINITY,
            lowest: f64::INFINITY,
            at_lowest: Vec::new(),
            is_falling: false,
            rises: 0,
            z: 0.0,
        }
    }

    /// Adds a point: each fold's score, or NaN if it has none.
    pub fn push(&mut self, scores: impl Iterator<Item = f64>) {
        let losses = Vec::from_iter(scores.map(|score| self.measure.as_loss(score)));
        let mean = mean_and_variance(losses.iter().copied().zip(self.weights.iter().copied())).0;
        let first = *self.first.get_or_insert(mean);
        let fall = self.lowest - mean;
        // A perfect fit's error falls for ever. It is stopped well above the rounding of the sums, which would make its
        // end random.
        self.is_falling = fall.is_finite() && fall > 1e-4 * mean.abs() && mean.abs() > 1e-13 * first.abs();
        self.rises += usize::from(mean - std::mem::replace(&mut self.last, mean) > ROUNDING * mean.abs());
        self.z = self.standard_errors_above_lowest(&losses);
        if mean < self.lowest {
            self.lowest = mean;
            self.at_lowest = losses;
            self.rises = 0;
        }
    }

    fn standard_errors_above_lowest(&self, losses: &[f64]) -> f64 {
        let heights = losses.iter().zip(&self.at_lowest).map(|(loss, lowest)| loss - lowest);
        // Repeats score the same rows again, so they add no degrees of freedom.
        let freedom = heights.clone().filter(|height| !height.is_nan()).count() as f64 / self.repeats as f64 - 1.0;
        let (height, variance) = mean_and_variance(heights.zip(self.weights.iter().copied()));
        if freedom > 0.0 { height / (variance / freedom).sqrt() } else { 0.0 }
    }

    /// Whether the last point is materially below every earlier one.
    pub fn is_falling(&self) -> bool {
        self.is_falling
    }

    /// Whether there is a last point, and none is lower.
    pub fn is_lowest(&self) -> bool {
        self.first.is_some() && self.last == self.lowest
    }

    /// The number of upward steps since the lowest point.
    pub fn rises(&self) -> usize {
        self.rises
    }

    /// Whether the curve is clearly past its minimum.
    pub fn has_turned(&self) -> bool {
        let needed = if self.first == Some(self.lowest) { FROM_NULL * self.needed } else { self.needed };
        self.rises >= FEWEST_RISES && self.rises as f64 * self.z >= needed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of points after which a curve has turned, if it does. Each of four folds adds its own part of `noise`.
    fn turns_after(measure: Measure, mean: impl Fn(f64) -> f64, noise: f64) -> Option<usize> {
        let mut curve = RunningCurve::of(measure, vec![1.0; 4], 1, 200.0);
        (1..=100).find(|&count| {
            let step = count as f64;
            curve.push([-1.0, 1.0, -1.0, 1.0].into_iter().map(|share| mean(step) + share * noise * step));
            curve.has_turned()
        })
    }

    #[test]
    fn a_clear_rise_is_believed_sooner_than_a_faint_one() {
        let valley = |step: f64| 100.0 + (step - 20.0).abs();
        assert_eq!(turns_after(Measure::Mse, valley, 0.01), Some(25));
        // Here the height is always half a standard error, and 200 rows need an evidence of 14.
        assert_eq!(turns_after(Measure::Mse, valley, 12.0_f64.sqrt() * 0.999), Some(48));
        assert_eq!(turns_after(Measure::Auc, |step| -valley(step), 0.01), Some(25));
    }

    #[test]
    fn a_flat_or_falling_curve_never_turns() {
        assert_eq!(turns_after(Measure::Mse, |step| 100.0 - step, 0.01), None);
        assert_eq!(turns_after(Measure::Mse, |step| 1.0 + step * 1e-14, 0.0), None);
    }
}
