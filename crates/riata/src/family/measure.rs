//! Ways to score predictions.

use crate::family::{Family, Sample};
use crate::keywords;
use crate::linalg::{dot, total};
use crate::statistics::{DEVIATE, effective_count, mean_and_variance, share_interval};

keywords! {
    /// How held-out predictions are scored.
    Measure, "measure" {
        /// Mean deviance; for the gaussian family, the mean squared error.
        Deviance = "deviance",
        /// Mean squared error, summed over the outputs; for classes, that of the probability (the Brier score).
        Mse = "mse",
        /// Mean absolute error, summed over the outputs.
        Mae = "mae",
        /// The share of rows given the wrong class.
        Error = "error",
        /// The area under the ROC curve; higher is better.
        Auc = "auc",
        /// Harrell's concordance index for survival; higher is better.
        Concordance = "c-index",
    }
}

impl Measure {
    /// Whether the measure has a meaning for the family.
    pub fn suits(self, family: Family) -> bool {
        match self {
            Self::Deviance => true,
            Self::Mse | Self::Mae => family != Family::Cox,
            Self::Error => family.has_classes(),
            Self::Auc => family == Family::Binomial,
            Self::Concordance => family == Family::Cox,
        }
    }

    /// The value with its sign set so that lower is better.
    pub(crate) fn as_loss(self, value: f64) -> f64 {
        if matches!(self, Self::Auc | Self::Concordance) { -value } else { value }
    }

    /// Each row's own score, for a measure that is a mean of them.
    fn by_row(self, sample: &Sample, predictor: &[f64]) -> Vec<f64> {
        let encoded_target = &sample.encoded_target;
        let height = sample.weights.len();
        match self {
            Self::Error if encoded_target.outputs == 1 => predictor
                .iter()
                .zip(&encoded_target.values)
                .map(|(&value, &class)| f64::from((value > 0.0) != (class == 1.0)))
                .collect(),
            Self::Error => encoded_target
                .highest(predictor)
                .into_iter()
                .enumerate()
                .map(|(row, class)| 1.0 - encoded_target.values[class * height + row])
                .collect(),
            Self::Mse | Self::Mae => {
                let mut scores = vec![0.0; height];
                for (cell, (mean, target)) in
                    sample.means(predictor).into_iter().zip(&encoded_target.values).enumerate()
                {
                    scores[cell % height] +=
                        if self == Self::Mse { (mean - target).powi(2) } else { (mean - target).abs() };
                }
                scores
            }
            _ => (0..height)
                .map(|row| {
                    self.of(&encoded_target.sample(&[row], &sample.weights), &encoded_target.pick(predictor, &[row]))
                })
                .collect(),
        }
    }

    /// The measure over the rows. AUC and the concordance are NaN if there is no pair to compare.
    pub(crate) fn of(self, sample: &Sample, predictor: &[f64]) -> f64 {
        let encoded_target = &sample.encoded_target;
        let weights = &sample.weights;
        // A sum that overflowed is the worst score. As NaN, it would be passed over as a fold that cannot be scored.
        let mean = |sum: f64| (if sum.is_nan() { f64::INFINITY } else { sum }) / total(weights);
        match self {
            Self::Deviance => mean(2.0 * encoded_target.loss.value(sample.rows(), predictor)),
            Self::Mse | Self::Mae | Self::Error => mean(dot(weights, &self.by_row(sample, predictor))),
            Self::Auc => area_under_curve(&encoded_target.values, weights, predictor),
            Self::Concordance => encoded_target
                .risk_sets
                .as_ref()
                .map_or(f64::NAN, |sets| sets.concordance(&encoded_target.values, weights, predictor)),
        }
    }

    /// A 95% interval around the pooled `score` of these samples and their predictors, with rows taken as independent.
    pub(crate) fn interval(self, parts: &[(&Sample, &[f64])], score: f64) -> Option<(f64, f64)> {
        let weights = parts.iter().flat_map(|(sample, _)| &sample.weights).copied();
        let count = effective_count(weights.clone());
        let (low, high) = match self {
            Self::Concordance => share_interval(score, score * (1.0 - score) / concordance_variance(parts)),
            _ if parts.iter().any(|(sample, _)| sample.encoded_target.risk_sets.is_some()) => return None,
            Self::Error => share_interval(score, count),
            Self::Auc => {
                let positives = count
                    * mean_and_variance(
                        parts.iter().flat_map(|(sample, _)| &sample.encoded_target.values).copied().zip(weights),
                    )
                    .0;
                // Hanley and McNeil's variance, as the number of coin tosses that would give it.
                let shape = |share: f64| share / (1.0 + share);
                let spread = 1.0 + (positives - 1.0) * shape(1.0 - score) + (count - positives - 1.0) * shape(score);
                share_interval(score, positives * (count - positives) / spread)
            }
            Self::Deviance | Self::Mse | Self::Mae => {
                let terms: Vec<f64> =
                    parts.iter().flat_map(|(sample, predictor)| self.by_row(sample, predictor)).collect();
                let error = (mean_and_variance(terms.iter().copied().zip(weights)).1 / (count - 1.0)).sqrt();
                // Losses are skewed, and their mean is nearer to normal in logarithms.
                let factor = (DEVIATE * error / score).exp();
                (score / factor, score * factor)
            }
        };
        (high - low).is_finite().then_some((low, high))
    }
}

/// The infinitesimal jackknife's variance of the samples' weighted mean concordance.
fn concordance_variance(parts: &[(&Sample, &[f64])]) -> f64 {
    let of_part = |(Sample { encoded_target, weights }, predictor): &(&Sample, &[f64])| {
        let influences =
            encoded_target.risk_sets.as_ref()?.concordance_influences(&encoded_target.values, weights, predictor);
        Some((dot(&influences, &influences), total(weights))).filter(|(variance, _)| !variance.is_nan())
    };
    let scored = Vec::from_iter(parts.iter().filter_map(of_part));
    let whole: f64 = scored.iter().map(|(_, weight)| weight).sum();
    scored.iter().map(|(variance, weight)| variance * (weight / whole).powi(2)).sum()
}

/// The weighted share of positive-negative pairs that are ranked rightly; a tie counts half.
fn area_under_curve(classes: &[f64], weights: &[f64], predictor: &[f64]) -> f64 {
    let mut order: Vec<usize> = (0..classes.len()).collect();
    order.sort_by(|&a, &b| predictor[a].total_cmp(&predictor[b]));
    let mut area = 0.0;
    let mut negatives = 0.0;
    let mut positives = 0.0;
    for tied in order.chunk_by(|&a, &b| predictor[a] == predictor[b]) {
        let positive: f64 = tied.iter().map(|&row| weights[row] * classes[row]).sum();
        let negative: f64 = tied.iter().map(|&row| weights[row] * (1.0 - classes[row])).sum();
        area += positive * (negatives + 0.5 * negative);
        negatives += negative;
        positives += positive;
    }
    area / (positives * negatives)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_concordance_and_its_variance_match_the_survival_package() {
        // concordance(Surv(time, event) ~ x + strata(s), weights = w, reverse = TRUE)
        let times = (0..40).map(|row| f64::from(row * 7 % 11)).collect();
        let risk_sets =
            Some(crate::family::RiskSets::new(times, (0..40).map(|row| row % 2).collect(), crate::Ties::Efron));
        let values = (0..40).map(|row| f64::from(row % 3 != 0)).collect();
        let loss = Family::Cox.loss(&Default::default());
        let encoded_target = crate::family::EncodedTarget { family: Family::Cox, loss, outputs: 1, values, risk_sets };
        let sample = Sample { encoded_target, weights: (0..40).map(|row| f64::from(1 + row % 4)).collect() };
        let x = Vec::from_iter((0..40).map(|row| f64::from(row * 5 % 13)));
        assert!((Measure::Concordance.of(&sample, &x) - 0.4609236234).abs() < 1e-9);
        assert!((concordance_variance(&[(&sample, &x)]) - 0.0067242501).abs() < 1e-9);
    }

    #[test]
    fn auc_counts_weighted_pairs_and_halves_ties() {
        assert_eq!(area_under_curve(&[0.0, 0.0, 1.0, 1.0], &[2.0, 1.0, 1.0, 3.0], &[-1.0, 0.5, 0.5, 3.0]), 11.5 / 12.0);
        assert!(area_under_curve(&[0.0, 0.0], &[2.0, 1.0], &[-1.0, 0.5]).is_nan());
    }
}
