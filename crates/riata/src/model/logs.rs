//! What a model keeps of the logarithms that it takes, and the way back to the target's units.

use serde::{Deserialize, Serialize};

use super::{Model, Predictor};
use crate::family::EncodedTarget;
use crate::{CrossValidation, Data, Measure, Result};

/// A predictor that is taken in logarithms. Its coefficient, its mean and its knots are the logarithm's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    /// Its column.
    pub column: usize,
    /// What stands in for a missing cell, in the data's units.
    pub fill: f64,
}

/// For a target that is taken in logarithms, the factors from `exp(linear predictor)` to its expected value.
///
/// Each is the mean of `exp(residual)` (Duan 1983). Without it, a prediction would be a geometric mean, and too low.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Smearing {
    /// The model's.
    pub model: f64,
    /// The null model's, which then predicts the plain mean.
    pub null: f64,
    /// That of the model with the unpenalised variables alone.
    pub covariates: f64,
}

/// Weighted sums over rows: of 1, of the squared residual, and of `exp(residual)` for each model of a `Smearing`.
pub(crate) type ResidualSums = [f64; 5];

impl Model {
    /// Sets the smearing from the training rows' sums.
    ///
    /// Those rows' residuals are too small. Where the folds give the held-out mean square, the factor allows for the
    /// difference as it would for normal noise.
    pub(crate) fn smear(&mut self, [weight, squares, model, null, covariates]: ResidualSums) {
        let cv = self
            .cv
            .as_ref()
            .filter(|cv| self.lambda.is_some() && matches!(cv.measure, Measure::Deviance | Measure::Mse));
        // The folds' median, as one row that is far out can give its fold any error.
        let median = |cv: &CrossValidation| {
            let step = cv.curve().step(cv.rule);
            let mut scores = Vec::from_iter(cv.curve().fold_scores.iter().map(|scores| scores[step]));
            scores.sort_unstable_by(f64::total_cmp);
            0.5 * (scores[(scores.len() - 1) / 2] + scores[scores.len() / 2])
        };
        let optimism = cv.map_or(0.0, |cv| (median(cv) - squares / weight).max(0.0));
        // New residuals spread no more than the target itself does.
        let model = ((0.5 * optimism).exp() * model).min(model.max(null)) / weight;
        self.smearing = Some(Smearing { model, null: null / weight, covariates: covariates / weight });
    }
}

impl Predictor {
    /// `encoded_target` holds the logarithms, and the predictor has no smearing yet.
    pub(crate) fn residual_sums(
        &self,
        data: &Data,
        encoded_target: &EncodedTarget,
        rows: &[usize],
    ) -> Result<ResidualSums> {
        let held = self.held_out(data, encoded_target, rows)?;
        let covariates = held.covariates.as_ref().unwrap_or(&held.null);
        let mut sums = ResidualSums::default();
        for (row, (target, weight)) in held.sample.encoded_target.values.iter().zip(&held.sample.weights).enumerate() {
            let [model, null, covariates] = [&held.model, &held.null, covariates].map(|fitted| target - fitted[row]);
            let terms = [1.0, model * model, model.exp(), null.exp(), covariates.exp()];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
        }
        Ok(sums)
    }

    /// What the exponential of a coefficient is called, unless coefficients add to the target itself.
    pub fn ratio_name(&self) -> Option<&'static str> {
        self.family.ratio_name().or(self.smearing.map(|_| "ratio"))
    }

    /// Whether a column is taken in logarithms.
    pub fn is_logged(&self, column: usize) -> bool {
        self.logs.iter().any(|logged| logged.column == column)
    }
}
