//! A network in training, and the record that is kept of it.

use serde::{Deserialize, Serialize};

use super::layer::Layer;
use crate::objective::{CvProblem, Objective};
use crate::penalty::{Strength, norm};
use crate::solver::fold_state::FoldState;
use crate::solver::{FoldPath, GridPoint, PathPoint};

/// An epoch's factor on the step while training oscillates and once it has stopped, and the least that they come to.
const BRAKING: f64 = 0.7;
const RECOVERY: f64 = 1.002;
const LEAST_RESTRAINT: f64 = 0.01;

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
    pub fold_path: FoldPath,
    /// Lambda times gamma; NaN before the first lambda.
    pub lambda: f64,
    pub epochs_left: usize,
    /// The step of a coefficient at zero.
    pub step: f64,
    /// With gamma fixed, the coefficients at the lambda before.
    pub earlier: Vec<f64>,
    /// Whether the last epoch kept far more variables than a solution can have.
    is_oscillating: bool,
    /// A factor on `step`, which falls while training oscillates.
    pub restraint: f64,
    kept: Vec<usize>,
    lowest: f64,
}

impl Trainee {
    pub fn new(layer: Layer, fold_path: FoldPath, epochs: usize) -> Self {
        Self {
            layer,
            fold_path,
            lambda: f64::NAN,
            epochs_left: epochs,
            step: 0.0,
            earlier: Vec::new(),
            is_oscillating: false,
            restraint: 1.0,
            kept: Vec::new(),
            lowest: f64::INFINITY,
        }
    }

    pub fn goal(&self, cv_problem: &CvProblem, grid_point: GridPoint) -> Strength {
        self.layer.state.strength_at(cv_problem, grid_point)
    }

    /// Shortens the step while Adam oscillates, as it does when many correlated weights leave zero together.
    ///
    /// With no ridge part, a solution has no more variables than rows, so twice as many is the sign.
    pub fn restrain(&mut self, cv_problem: &CvProblem, has_ridge: bool) {
        let FoldState { set, iterate, .. } = &self.layer.state;
        let most =
            2 * cv_problem.problem.blocks_of(0).count() * cv_problem.fold_counts[set.fold].training.rows as usize;
        let kept = || set.penalty.blocks().filter(|block| norm(&iterate.coefficients[block.clone()]) > 0.0).count();
        self.is_oscillating = !has_ridge && set.blocks.len() > most && kept() > most;
        let factor = if self.is_oscillating { BRAKING } else { RECOVERY };
        self.restraint = (factor * self.restraint).clamp(LEAST_RESTRAINT, 1.0);
    }

    /// Adds to the history, and keeps the epoch as a candidate if its set or its score is new.
    pub fn log_epoch(&mut self, cv_problem: &CvProblem, objective: &dyn Objective, is_candidate: bool) {
        let state = &mut self.layer.state;
        let history = &mut self.fold_path.history;
        let metrics = state.metrics(cv_problem, objective);
        let lambda = self.lambda / self.layer.gamma;
        let kept = (cv_problem.problem.outputs()..state.set.slots.len())
            .filter(|&index| state.iterate.coefficients[index] != 0.0);
        let changed = !kept.clone().eq(self.kept.iter().copied());
        if changed {
            self.kept = kept.collect();
        }
        history.gamma.push(self.layer.gamma);
        history.lambda.push(lambda);
        history.training_error.push(2.0 * state.iterate.loss);
        history.validation_error.extend(Some(metrics.validation).filter(|error| error.is_finite()));
        history.kept.push(self.kept.len());
        let loss = cv_problem.measure.as_loss(metrics.validation);
        if is_candidate && !self.is_oscillating && !loss.is_nan() && (changed || loss < self.lowest) {
            if loss < self.lowest {
                self.lowest = loss;
                state.measure_gap(&self.layer.slope);
            }
            self.fold_path.between.push(PathPoint {
                lambda,
                metrics,
                gap: state.gap,
                solution: Some(state.solution(cv_problem)),
            });
        }
    }
}
