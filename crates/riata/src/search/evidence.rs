//! A score test of a curve or a pair against a fit's residuals, on each fold's training rows.
//!
//! The statistic is the squared norm of the loss's gradient in the term's columns, which is what the group lasso
//! compares with lambda. Its null distribution comes from the residuals' own sizes, so noise may differ between rows.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc;

use super::Subsample;
use super::variables::{Key, Variables};
use crate::Result;
use crate::linalg::{dot, dots, largest_magnitude, total, vectorized};
use crate::runtime::Workers;

/// A term is tested on at most this many of its columns. The later ones are too small to change the statistic.
const TESTED_COLUMNS: usize = 12;

/// One round's tests of some curves, or of some pairs.
pub(super) struct Tests<'a> {
    keys: &'a [Key],
    /// By key and then by fold, the statistic as a standard normal deviate.
    deviates: Vec<Vec<f64>>,
    /// The number of terms that the keys were picked from.
    among: usize,
}

impl<'a> Tests<'a> {
    pub fn new(
        keys: &'a [Key],
        among: usize,
        variables: &Variables,
        residuals: &Residuals,
        workers: Workers,
    ) -> Result<Self> {
        let deviates = workers.map(keys, |key| Ok(residuals.test(variables.columns_to_test(key, TESTED_COLUMNS))))?;
        Ok(Self { keys, deviates, among })
    }

    /// The first so many keys by a score of their deviates, from the highest down, each with that score.
    fn ranked(&self, most: usize, score: impl Fn(&[f64]) -> f64) -> Vec<(&Key, f64)> {
        let mut scored = Vec::from_iter(self.keys.iter().zip(self.deviates.iter().map(|own| score(own))));
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        scored.truncate(most);
        scored
    }

    /// At most so many that pass Benjamini and Hochberg's rule at this false discovery rate in a fold.
    pub fn significant(&self, fold: usize, rate: f64, most: usize) -> impl Iterator<Item = &Key> {
        let ranked = self.ranked(most, |deviates| deviates[fold]);
        let p_value = |count: usize| 0.5 * erfc(ranked[count - 1].1 / SQRT_2);
        let count = (1..=ranked.len()).rfind(|&count| p_value(count) * self.among as f64 <= rate * count as f64);
        ranked.into_iter().take(count.unwrap_or(0)).map(|(key, _)| key)
    }

    /// At most so many that are the strongest in any fold.
    pub fn strongest(&self, most: usize) -> Vec<Key> {
        let ranked = self.ranked(most, |deviates| deviates.iter().copied().fold(f64::MIN, f64::max));
        ranked.into_iter().map(|(key, _)| key.clone()).collect()
    }
}

/// The loss's weighted derivatives in the linear predictors, at the rows of the subsample.
pub(super) struct Residuals {
    /// By fold and then by output, with zeros at the rows that the fold does not train on.
    by_fold: Vec<Vec<f64>>,
    outputs: usize,
    /// By row, the root of its summed squares over the outputs.
    sizes: Vec<f64>,
    /// By fold, its share of all those squares.
    shares: Vec<f64>,
    /// The `traces` of the covariance between the outputs.
    of_outputs: [f64; 3],
}

/// The traces of the first three powers of some vectors' Gram matrix.
fn traces(vectors: &[&[f64]]) -> [f64; 3] {
    let count = vectors.len();
    let mut gram = vec![0.0; count * count];
    dots(vectors, vectors, &mut gram, count);
    let rows = Vec::from_iter(gram.chunks(count));
    let mut square = vec![0.0; count * count];
    dots(&rows, &rows, &mut square, count);
    [gram.iter().step_by(count + 1).sum(), dot(&gram, &gram), dot(&gram, &square)]
}

impl Residuals {
    /// The slopes are listed output after output.
    pub fn new(subsample: &Subsample, mut slopes: Vec<f64>) -> Self {
        // Powers of the residuals must not overflow, whatever the target's units.
        let largest = largest_magnitude(&slopes).max(f64::MIN_POSITIVE);
        slopes.iter_mut().for_each(|slope| *slope /= largest);
        let by_output = Vec::from_iter(slopes.chunks(subsample.rows.len()));
        let size = |row: usize| by_output.iter().map(|own| own[row] * own[row]).sum::<f64>().sqrt();
        let sizes = Vec::from_iter((0..subsample.rows.len()).map(size));
        let plan = &subsample.plan;
        let mut by_fold = Vec::new();
        for (number, fold) in plan.folds.iter().enumerate() {
            let labels = plan.labels(number);
            let masked = |(&row, &slope): (&usize, &f64)| if fold.trains_on(labels[row]) { slope } else { 0.0 };
            by_fold.extend(by_output.iter().map(|own| Vec::from_iter(subsample.rows.iter().zip(*own).map(masked))));
        }
        let of_outputs = traces(&by_output);
        let share = |own: &[Vec<f64>]| own.iter().map(|own| dot(own, own)).sum::<f64>() / of_outputs[0];
        let shares = by_fold.chunks(by_output.len()).map(share).collect();
        Self { by_fold, outputs: by_output.len(), sizes, shares, of_outputs }
    }

    /// Those of the full fit, by output.
    pub fn of_all_rows(&self) -> &[Vec<f64>] {
        &self.by_fold[..self.outputs]
    }

    /// By fold, the statistic of some columns as a standard normal deviate.
    fn test(&self, mut values: Vec<f64>) -> Vec<f64> {
        let height = self.sizes.len();
        let count = values.len() / height;
        for column in values.chunks_mut(height) {
            let mean = total(column) / height as f64;
            column.iter_mut().for_each(|value| *value -= mean);
        }
        let vectors = Vec::from_iter(self.by_fold.iter().map(Vec::as_slice));
        let mut gradients = vec![0.0; vectors.len() * count];
        dots(&Vec::from_iter(values.chunks(height)), &vectors, &mut gradients, count);
        vectorized(
            #[inline(always)]
            || {
                for column in values.chunks_mut(height) {
                    column.iter_mut().zip(&self.sizes).for_each(|(value, size)| *value *= size);
                }
            },
        );
        let of_columns = traces(&Vec::from_iter(values.chunks(height)));
        // The outputs share the variance that `sizes` has summed.
        let sums = [0, 1, 2]
            .map(|power| of_columns[power] * self.of_outputs[power] / self.of_outputs[0].powi(power as i32 + 1));
        let deviate = |(gradient, share): (&[f64], &f64)| as_deviate(dot(gradient, gradient) / share, sums);
        gradients.chunks(count * self.outputs).zip(&self.shares).map(deviate).collect()
    }
}

/// A weighted sum of squared normal deviates as one deviate, given the sums of the weights' first three powers.
///
/// It is matched to a chi-square on three moments (Pearson 1959), whose cube root is nearly normal (Wilson and Hilferty
/// 1931).
fn as_deviate(statistic: f64, [first, second, third]: [f64; 3]) -> f64 {
    let freedom = second * (second / third).powi(2);
    let chi_square = freedom + (statistic - first) * (freedom / second).sqrt();
    let variance = 2.0 / (9.0 * freedom);
    let deviate = ((chi_square / freedom).cbrt() - 1.0 + variance) / variance.sqrt();
    if deviate.is_finite() { deviate } else { f64::MIN }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chi_square_keeps_its_tail() {
        // The upper 0.1% points of chi-square with 1, 4 and 20 degrees of freedom. That of the normal is 3.09.
        for (freedom, point) in [(1.0, 10.828), (4.0, 18.467), (20.0, 45.315)] {
            let weight: f64 = 0.3;
            let sums = [1, 2, 3].map(|power| freedom * weight.powi(power));
            assert!((as_deviate(weight * point, sums) - 3.09).abs() < 0.06, "{freedom}");
        }
    }
}
