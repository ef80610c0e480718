//! Families: the loss of a row, given its linear predictor. They never see the predictors.

mod binomial;
mod gaussian;

use crate::kernels::{total, vectorized};
use crate::keywords;

keywords! {
    /// The kind of target, which sets the loss.
    Family, "family" {
        /// Numbers, with squared error.
        Gaussian = "gaussian",
        /// Two classes, with the logistic loss.
        Binomial = "binomial",
    }
}

impl Family {
    pub(crate) fn loss(self) -> &'static dyn Loss {
        match self {
            Self::Gaussian => &gaussian::Gaussian,
            Self::Binomial => &binomial::Binomial,
        }
    }

    /// The expected target, a value or a probability, for a linear predictor.
    pub fn mean(self, predictor: f64) -> f64 {
        self.loss().mean(predictor)
    }
}

/// What one row contributes.
pub(crate) struct Row {
    /// Half the deviance: the loss above that of a perfect fit.
    pub loss: f64,
    /// The loss's first derivative in the linear predictor.
    pub slope: f64,
    /// Its second derivative.
    pub curvature: f64,
}

/// One row and its prediction.
#[derive(Clone, Copy)]
pub(crate) struct Scored {
    pub target: f64,
    pub predictor: f64,
    pub weight: f64,
}

/// The weighted contributions of a run of rows.
pub(crate) struct Terms<'a> {
    pub loss: &'a mut [f64],
    pub slope: &'a mut [f64],
    /// `slope² / curvature`, which bounds the loss's share of the duality gap.
    pub pearson: &'a mut [f64],
}

pub(crate) trait Loss: Sync {
    /// Mark it `#[inline(always)]` and keep it free of branches, so that the loops below vectorise.
    fn row(&self, target: f64, predictor: f64) -> Row;

    fn mean(&self, predictor: f64) -> f64;

    /// Whether the loss is half the squared error, so that cross-products say all about the data.
    fn is_quadratic(&self) -> bool {
        false
    }

    fn terms(&self, target: &[f64], predictor: &[f64], weights: &[f64], out: Terms<'_>) {
        let inputs = target.iter().zip(predictor).zip(weights);
        let outputs = out.loss.iter_mut().zip(out.slope).zip(out.pearson);
        vectorized(
            #[inline(always)]
            || {
                for (((&target, &predictor), weight), ((loss, slope), pearson)) in inputs.zip(outputs) {
                    let row = self.row(target, predictor);
                    *loss = weight * row.loss;
                    *slope = weight * row.slope;
                    *pearson = *slope * row.slope / row.curvature;
                }
            },
        );
    }

    /// The weighted sum of the rows' losses.
    fn total_loss(&self, rows: &[Scored]) -> f64 {
        let mut losses = vec![0.0; rows.len()];
        vectorized(
            #[inline(always)]
            || {
                losses
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(loss, row)| *loss = row.weight * self.row(row.target, row.predictor).loss)
            },
        );
        total(&losses)
    }

    /// Multiplies each row's weight by its curvature.
    fn apply_curvature(&self, target: &[f64], predictor: &[f64], weights: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || {
                for ((&target, &predictor), weight) in target.iter().zip(predictor).zip(weights) {
                    *weight *= self.row(target, predictor).curvature;
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_finite_differences() {
        for family in Family::ALL {
            for (target, predictor) in [(0.0, -3.0), (1.0, -0.4), (0.0, 0.0), (1.0, 2.5), (0.0, 9.0)] {
                let at = |step: f64| family.loss().row(target, predictor + step);
                let (below, here, above) = (at(-1e-5), at(0.0), at(1e-5));
                assert!(((above.loss - below.loss) / 2e-5 - here.slope).abs() < 1e-8);
                assert!(((above.slope - below.slope) / 2e-5 - here.curvature).abs() < 1e-8);
                assert!((family.mean(predictor) - target - here.slope).abs() < 1e-15);
            }
        }
    }
}
