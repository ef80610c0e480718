//! Losses that are a sum over rows. A family gives one row's loss and derivatives, and this file makes a `Loss` of
//! them.

use super::{Coupling, Curvature, Loss, Rows, Totals};
use crate::linalg::{total, vectorized};

/// Rows whose terms are held at once.
const CHUNK: usize = 128;

/// What one row contributes.
pub(super) struct Row {
    /// Half the deviance: the loss above that of a perfect fit.
    pub loss: f64,
    /// The loss's first derivative in the linear predictor.
    pub slope: f64,
    /// Its second derivative, which must be above 0: the solver and the certificate need a convex loss.
    pub curvature: f64,
}

/// The constants and the other methods are as in `Loss`.
pub(super) trait RowLoss: Sync {
    const WORDS: (&str, Option<&str>);
    const HAS_LOG_LINK: bool = false;
    const IS_QUADRATIC: bool = false;

    /// An optional first step of `row`, such as an exponential. It runs in a loop of its own, as two short loops
    /// pipeline better than one long one.
    #[inline(always)]
    fn head_start(_predictor: f64) -> f64 {
        0.0
    }

    /// Mark both `#[inline(always)]` and keep them free of branches, so that the loops below vectorise.
    fn row(target: f64, predictor: f64, head_start: f64) -> Row;

    fn mean(predictor: f64) -> f64;

    fn objection_to(_target: f64) -> Option<&'static str> {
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
        let (height, mut totals) = (rows.weights.len().max(1), Totals::default());
        let [mut starts, mut losses, mut pearsons] = [[0.0; CHUNK]; 3];
        for ((target, predictor), slope) in
            rows.target.chunks(height).zip(predictor.chunks(height)).zip(slope.chunks_mut(height))
        {
            for (first, slope) in (0..).step_by(CHUNK).zip(slope.chunks_mut(CHUNK)) {
                let (count, inputs) =
                    (slope.len(), target[first..].iter().zip(&predictor[first..]).zip(&rows.weights[first..]));
                let (starts, outputs) = (&mut starts[..count], losses.iter_mut().zip(slope).zip(&mut pearsons));
                vectorized(
                    #[inline(always)]
                    || {
                        for (start, ((_, &predictor), &weight)) in starts.iter_mut().zip(inputs.clone()) {
                            *start = L::head_start(tamed(predictor, weight));
                        }
                        for ((((&target, &predictor), &weight), &start), ((loss, slope), pearson)) in
                            inputs.zip(&*starts).zip(outputs)
                        {
                            let row = L::row(target, tamed(predictor, weight), start);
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
        totals
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature {
        let mut diagonal = rows.weights.repeat(predictor.len() / rows.weights.len());
        vectorized(
            #[inline(always)]
            || {
                for ((&target, &predictor), weight) in rows.target.iter().zip(predictor).zip(&mut diagonal) {
                    let predictor = tamed(predictor, *weight);
                    *weight *= L::row(target, predictor, L::head_start(predictor)).curvature;
                }
            },
        );
        Curvature { diagonal, coupling: Coupling::None }
    }

    fn to_means(&self, predictor: &mut [f64], _: usize) {
        predictor.iter_mut().for_each(|value| *value = L::mean(*value));
    }

    fn words(&self) -> (&'static str, Option<&'static str>) {
        L::WORDS
    }

    fn objection_to(&self, target: f64) -> Option<&'static str> {
        <L as RowLoss>::objection_to(target)
    }

    fn has_log_link(&self) -> bool {
        L::HAS_LOG_LINK
    }

    fn is_quadratic(&self) -> bool {
        L::IS_QUADRATIC
    }
}
