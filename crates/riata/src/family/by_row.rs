//! Losses that are a sum over rows. A family gives one row's loss and derivatives, and this file makes a `Loss` of
//! them.

use super::{Coupling, Curvature, Description, Loss, Rows, Totals};
use crate::linalg::{total, vectorized};

/// Rows whose terms are held at once.
const CHUNK: usize = 128;

/// What one row contributes.
pub(super) struct Row {
    /// Half the deviance: the loss above that of a perfect fit.
    pub loss: f64,
    /// The loss's first derivative in the linear predictor.
    pub slope: f64,
    /// Its second derivative. It may be 0 but never negative: the solver and the certificate need a convex loss.
    pub curvature: f64,
}

/// A loss given row by row. The family's parameters, if it has any, are the fields of the type that implements this.
pub(super) trait RowLoss: std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    const DESCRIPTION: Description;

    /// Whether the loss is half the squared error.
    const IS_QUADRATIC: bool = false;

    /// Whether a row's share of the duality gap is at most `(1 - s)^2 slope^2 / curvature`, when the dual point is `s`
    /// times its slope. A unit test checks this for every family. Without it the certificate takes more steps to meet.
    const HAS_PEARSON_BOUND: bool = true;

    /// An optional first step of `row`, such as an exponential. It runs in a loop of its own, as two short loops
    /// pipeline better than one long one.
    #[inline(always)]
    fn head_start(&self, _predictor: f64) -> f64 {
        0.0
    }

    /// Mark both `#[inline(always)]` and keep them free of branches, so that the loops below vectorise. For the same
    /// reason, use `exp_and_excess` and `ln` from `linalg`, not the standard library's.
    fn row(&self, target: f64, predictor: f64, head_start: f64) -> Row;

    /// Why the number cannot be a target, if it cannot.
    fn objection_to(_target: f64) -> Option<&'static str> {
        None
    }

    /// Why the parameters are out of range, if they are: a sentence such as "shape must be above 0, not -1".
    fn objection_to_parameters(&self) -> Option<String> {
        None
    }
}

/// A row of zero weight gets a predictor of 0, as its own may be extreme enough to overflow.
#[inline(always)]
fn tamed(predictor: f64, weight: f64) -> f64 {
    if weight > 0.0 { predictor } else { 0.0 }
}

impl<L: RowLoss> Loss for L {
    fn evaluate(&self, rows: Rows, predictor: &[f64], slope: &mut [f64]) -> Totals {
        let height = rows.weights.len().max(1);
        let mut totals = Totals::default();
        let [mut starts, mut losses, mut pearsons] = [[0.0; CHUNK]; 3];
        for ((target, predictor), slope) in
            rows.target.chunks(height).zip(predictor.chunks(height)).zip(slope.chunks_mut(height))
        {
            for (first, slope) in (0..).step_by(CHUNK).zip(slope.chunks_mut(CHUNK)) {
                let count = slope.len();
                let inputs = target[first..].iter().zip(&predictor[first..]).zip(&rows.weights[first..]);
                let starts = &mut starts[..count];
                let outputs = losses.iter_mut().zip(slope).zip(&mut pearsons);
                vectorized(
                    #[inline(always)]
                    || {
                        for (start, ((_, &predictor), &weight)) in starts.iter_mut().zip(inputs.clone()) {
                            *start = self.head_start(tamed(predictor, weight));
                        }
                        for ((((&target, &predictor), &weight), &start), ((loss, slope), pearson)) in
                            inputs.zip(&*starts).zip(outputs)
                        {
                            let row = self.row(target, tamed(predictor, weight), start);
                            *loss = weight * row.loss;
                            *slope = weight * row.slope;
                            *pearson = *slope * row.slope / row.curvature;
                        }
                    },
                );
                totals.loss += total(&losses[..count]);
                totals.pearson += total(&pearsons[..count]);
            }
        }
        // A row with no curvature makes the sum infinite or NaN, and then it bounds nothing.
        if !L::HAS_PEARSON_BOUND || totals.pearson.is_nan() {
            totals.pearson = f64::INFINITY;
        }
        totals
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature {
        let mut diagonal = rows.weights.repeat(predictor.len() / rows.weights.len());
        vectorized(
            #[inline(always)]
            || {
                for ((&target, &predictor), weight) in rows.target.iter().zip(predictor).zip(&mut diagonal) {
                    let predictor = tamed(predictor, *weight);
                    *weight *= self.row(target, predictor, self.head_start(predictor)).curvature;
                }
            },
        );
        Curvature { diagonal, coupling: Coupling::None }
    }

    fn description(&self) -> Description {
        L::DESCRIPTION
    }

    fn objection_to(&self, target: f64) -> Option<&'static str> {
        <L as RowLoss>::objection_to(target)
    }

    fn objection_to_parameters(&self) -> Option<String> {
        <L as RowLoss>::objection_to_parameters(self)
    }

    fn is_quadratic(&self) -> bool {
        L::IS_QUADRATIC
    }
}
