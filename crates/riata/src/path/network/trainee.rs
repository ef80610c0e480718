//! A network in training, and the record that is kept of it.

use serde::{Deserialize, Serialize};

use super::layer::Layer;
use crate::path::{Level, Trace, Visit};
use crate::penalty::Strength;
use crate::sums::{Study, Sums};

/// One network's training, an entry an epoch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The scale of the weights.
    #[serde(deserialize_with = "crate::overflow::numbers")]
    pub gamma: Vec<f64>,
    /// The penalty on the coefficients.
    #[serde(deserialize_with = "crate::overflow::numbers")]
    pub lambda: Vec<f64>,
    /// The mean deviance on the training rows.
    #[serde(deserialize_with = "crate::overflow::numbers")]
    pub training_error: Vec<f64>,
    /// The measure on the validation rows; empty if the network has none.
    pub validation_error: Vec<f64>,
    /// The number of variables kept.
    pub kept: Vec<usize>,
}

pub(super) struct Trainee {
    pub layer: Layer,
    pub trace: Trace,
    /// Lambda times gamma; NaN before the first level.
    pub lambda: f64,
    pub epochs_left: usize,
    /// The step of a coefficient at zero.
    pub step: f64,
    /// With gamma fixed, the coefficients at the lambda before.
    pub earlier: Vec<f64>,
    kept: Vec<usize>,
    lowest: f64,
}

impl Trainee {
    pub fn new(layer: Layer, trace: Trace, epochs: usize) -> Self {
        Self {
            layer,
            trace,
            lambda: f64::NAN,
            epochs_left: epochs,
            step: 0.0,
            earlier: Vec::new(),
            kept: Vec::new(),
            lowest: f64::INFINITY,
        }
    }

    pub fn goal(&self, study: &Study, level: Level) -> Strength {
        self.layer.walker.strength_at(study, level)
    }

    /// Adds to the history, and keeps the epoch as a candidate if its set or its score is new.
    pub fn log_epoch(&mut self, study: &Study, sums: &dyn Sums, is_candidate: bool) {
        let (walker, history) = (&mut self.layer.walker, &mut self.trace.history);
        let (standing, lambda) = (walker.standing(study, sums), self.lambda / self.layer.gamma);
        let kept =
            (study.problem.outputs()..walker.set.slots.len()).filter(|&index| walker.point.coefficients[index] != 0.0);
        let changed = !kept.clone().eq(self.kept.iter().copied());
        if changed {
            self.kept = kept.collect();
        }
        history.gamma.push(self.layer.gamma);
        history.lambda.push(lambda);
        history.training_error.push(2.0 * walker.point.loss);
        history.validation_error.extend(Some(standing.validation).filter(|error| error.is_finite()));
        history.kept.push(self.kept.len());
        let loss = study.measure.as_loss(standing.validation);
        // A lasso solution has no more variables than rows. With far more, Adam is oscillating, and a refit is costly.
        let most = 2 * study.problem.outputs() * study.sides[walker.set.member].training.rows as usize;
        let is_astray = walker.strength.l2 == 0.0 && walker.set.penalty.groups.is_empty() && self.kept.len() > most;
        if is_candidate && !is_astray && !loss.is_nan() && (changed || loss < self.lowest) {
            if loss < self.lowest {
                self.lowest = loss;
                walker.measure_gap(&self.layer.slope);
            }
            self.trace.between.push(Visit {
                lambda,
                standing,
                gap: walker.gap,
                solution: Some(walker.solution(study)),
            });
        }
    }
}
