//! Ways to score predictions.

use crate::family::{Family, Scored};
use crate::keywords;
use crate::problem::effective_count;
use crate::statistics::{Z, mean_and_variance, share_interval};

keywords! {
    /// How held-out predictions are scored.
    Measure, "measure" {
        /// Mean deviance; for numbers, the mean squared error.
        Deviance = "deviance",
        /// Mean squared error; for classes, that of the probability (the Brier score).
        Mse = "mse",
        /// Mean absolute error.
        Mae = "mae",
        /// The share of rows given the wrong class.
        Error = "error",
        /// The area under the ROC curve; higher is better.
        Auc = "auc",
    }
}

impl Measure {
    /// Whether the measure has a meaning for the family.
    pub fn suits(self, family: Family) -> bool {
        family == Family::Binomial || !matches!(self, Self::Error | Self::Auc)
    }

    /// The value with its sign set so that lower is better.
    pub(crate) fn as_loss(self, value: f64) -> f64 {
        if self == Self::Auc { -value } else { value }
    }

    /// The measure over the rows. AUC is NaN unless both classes are among them.
    pub(crate) fn of(self, family: Family, rows: &[Scored]) -> f64 {
        let miss = |row: &Scored| family.mean(row.predictor) - row.target;
        let weight: f64 = rows.iter().map(|row| row.weight).sum();
        let mean = |term: &dyn Fn(&Scored) -> f64| rows.iter().map(|row| row.weight * term(row)).sum::<f64>() / weight;
        match self {
            Self::Deviance => 2.0 * family.loss().total_loss(rows) / weight,
            Self::Mse => mean(&|row| miss(row).powi(2)),
            Self::Mae => mean(&|row| miss(row).abs()),
            Self::Error => mean(&|row| f64::from((row.predictor > 0.0) != (row.target == 1.0))),
            Self::Auc => area_under_curve(rows),
        }
    }

    /// A 95% interval around the `score` of these rows, taken as independent draws.
    pub(crate) fn interval(self, family: Family, rows: &[Scored], score: f64) -> (f64, f64) {
        let count = effective_count(rows.iter().map(|row| row.weight));
        match self {
            Self::Error => share_interval(score, count),
            Self::Auc => {
                let positives = count * mean_and_variance(rows.iter().map(|row| (row.target, row.weight))).0;
                // Hanley and McNeil's variance, as the number of coin tosses that would give it.
                let shape = |share: f64| share / (1.0 + share);
                let spread = 1.0 + (positives - 1.0) * shape(1.0 - score) + (count - positives - 1.0) * shape(score);
                share_interval(score, positives * (count - positives) / spread)
            }
            Self::Deviance | Self::Mse | Self::Mae => {
                let terms: Vec<_> = rows.iter().map(|row| (self.of(family, &[*row]), row.weight)).collect();
                let error = (mean_and_variance(terms.iter().copied()).1 / (count - 1.0)).sqrt();
                // Losses are skewed, and their mean is nearer to normal in logarithms.
                let factor = (Z * error / score).exp();
                (score / factor, score * factor)
            }
        }
    }
}

/// The weighted share of positive-negative pairs that are ranked rightly; a tie counts half.
fn area_under_curve(rows: &[Scored]) -> f64 {
    let mut rows = rows.to_vec();
    rows.sort_by(|a, b| a.predictor.total_cmp(&b.predictor));
    let (mut area, mut negatives, mut positives) = (0.0, 0.0, 0.0);
    for tied in rows.chunk_by(|a, b| a.predictor == b.predictor) {
        let positive: f64 = tied.iter().map(|row| row.weight * row.target).sum();
        let negative: f64 = tied.iter().map(|row| row.weight * (1.0 - row.target)).sum();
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
    fn auc_counts_weighted_pairs_and_halves_ties() {
        let rows = [(0.0, -1.0, 2.0), (0.0, 0.5, 1.0), (1.0, 0.5, 1.0), (1.0, 3.0, 3.0)]
            .map(|(target, predictor, weight)| Scored { target, predictor, weight });
        assert_eq!(Measure::Auc.of(Family::Binomial, &rows), 11.5 / 12.0);
        assert!(Measure::Auc.of(Family::Binomial, &rows[..2]).is_nan());
    }
}
