//! One fold's network. It predicts `gamma X w + b0`, so its coefficients are `b = gamma w`.
//!
//! The fold's iterate holds `b`. Columns and the target are at unit scale for Adam, which is why one learning rate
//! suits data in any units.

use super::adam::Adam;
use crate::linalg::largest_magnitude;
use crate::objective::{CvProblem, Objective};
use crate::penalty::{Strength, norm};
use crate::solver::fold_state::FoldState;

/// At gamma = 1 the zero test sets every weight to zero. The gradient in gamma is then zero too, and training cannot
/// start.
pub(super) const FIRST_GAMMA: f64 = 1.05;

/// A weight that passes the zero test by a share `s` of its l1 is not tested for `s` times this many epochs, up to the
/// limit, unless it shrinks by half. Under a concave penalty most weights would otherwise take a pass over the rows in each.
const EPOCHS_PER_MARGIN: f64 = 200.0;
const LONGEST_DELAY: usize = 100;

/// How long a block is spared the zero test.
#[derive(Clone, Copy, Default)]
struct TestDelay {
    epochs: usize,
    /// Its norm when it was last tested.
    size: f64,
}

pub(super) struct Layer {
    pub state: FoldState,
    pub gamma: f64,
    /// The penalty on `w`. That on `b` is this over gamma.
    pub on_weights: Strength,
    /// The size of the target: its sd, or 1 for log odds.
    pub unit: f64,
    /// The objective's least subgradient in `b`.
    pub slope: Vec<f64>,
    /// The loss's second derivatives at a recent point.
    pub curvature: Vec<f64>,
    weights: Vec<Adam>,
    /// By coefficient; a block's is that of its first.
    test_delays: Vec<TestDelay>,
    log_gamma: Adam,
    /// The first coefficient that is trained. Centring makes a linear model's intercept exact already.
    first: usize,
}

impl Layer {
    pub fn new(cv_problem: &CvProblem, state: FoldState) -> Self {
        let quadratic = cv_problem.problem.loss().is_quadratic();
        Self {
            gamma: 1.0,
            on_weights: state.strength,
            unit: if quadratic { state.spread() } else { 1.0 },
            slope: Vec::new(),
            curvature: Vec::new(),
            weights: Vec::new(),
            test_delays: Vec::new(),
            log_gamma: Adam::NEW,
            first: if quadratic { cv_problem.problem.outputs() } else { 0 },
            state,
        }
    }

    /// Recomputes the penalty and the subgradient, after gamma or the iterate has changed.
    pub fn refresh(&mut self) {
        let FoldState { set, iterate, strength, .. } = &mut self.state;
        *strength = self.on_weights.times(self.gamma.recip());
        set.penalty.least_subgradient(*strength, &iterate.coefficients, &iterate.gradient, &mut self.slope);
    }

    /// The largest KKT violation, as a share of the penalty's largest derivative.
    pub fn relative_slope(&self) -> f64 {
        let FoldState { set, strength, iterate, .. } = &self.state;
        let ridge = iterate
            .coefficients
            .iter()
            .zip(&set.penalty.l2)
            .fold(0.0, |most: f64, (value, factor)| most.max(factor * value.abs()));
        largest_magnitude(&self.slope) / (strength.l1 + strength.l2 * ridge).max(1e-5 * self.unit)
    }

    pub fn forget_momentum(&mut self) {
        self.weights.clear();
    }

    /// The objective's derivative in one weight; at zero, the subgradient of least size.
    ///
    /// The intercept and the unpenalised columns lie outside gamma.
    pub fn weight_gradient(&self, index: usize) -> f64 {
        self.slope[index] * if self.state.set.penalty.l2[index] > 0.0 { self.gamma } else { 1.0 }
    }

    /// The objective's derivative in log gamma, with the weights held.
    pub fn log_gamma_gradient(&self) -> f64 {
        let FoldState { set, iterate, strength, .. } = &self.state;
        let terms = iterate
            .coefficients
            .iter()
            .zip(&iterate.gradient)
            .zip(&set.penalty.l2)
            .filter(|(_, factor)| **factor > 0.0);
        terms.map(|((value, gradient), factor)| value * (gradient + 0.5 * strength.l2 * factor * value)).sum()
    }

    /// One step of Adam. A coefficient's step is about `fixed + relative * |b|`; log gamma's, `relative`.
    ///
    /// The second term lets a weight undo the growth that gamma gives it, however large it is.
    pub fn step(&mut self, fixed: f64, relative: f64) {
        let mut growth = 1.0;
        if relative > 0.0 {
            let climb = self.log_gamma.step(self.log_gamma_gradient() / self.state.null_loss);
            growth = (relative * climb).exp().max(FIRST_GAMMA / self.gamma);
        }
        self.weights.resize(self.slope.len(), Adam::NEW);
        for index in self.first..self.slope.len() {
            let gradient = self.weight_gradient(index) / self.unit;
            let value = &mut self.state.iterate.coefficients[index];
            let penalty = &self.state.set.penalty;
            let stepped = *value + (fixed + relative * value.abs()) * self.weights[index].step(gradient);
            *value = (stepped * if penalty.l2[index] > 0.0 { growth } else { 1.0 })
                .clamp(penalty.lower[index], penalty.upper[index]);
        }
        self.gamma *= growth;
        self.state.moved = true;
    }

    /// The paper's zero test: a weight is set to zero if, with it removed, the loss's gradient is within its l1.
    pub fn prune(&mut self, objective: &dyn Objective) -> bool {
        let FoldState { set, iterate, strength, .. } = &mut self.state;
        let mut pruned = false;
        self.test_delays.resize(set.slots.len(), TestDelay::default());
        for block in set.penalty.blocks() {
            let values = &iterate.coefficients[block.clone()];
            let threshold = strength.l1 * set.penalty.l1[block.start];
            let size = norm(values);
            if size == 0.0 || threshold == 0.0 {
                continue;
            }
            // The gradient without a weight is about `gradient - curvature * b`. With a quarter of the curvature, for
            // safety, that clears most weights without a pass over the rows.
            let pull: f64 = block
                .clone()
                .zip(values)
                .map(|(index, value)| value * (0.25 * self.curvature[index] * value - iterate.gradient[index]))
                .sum();
            if pull > threshold * size {
                continue;
            }
            let delay = &mut self.test_delays[block.start];
            if delay.epochs > 0 && size > 0.5 * delay.size {
                delay.epochs -= 1;
                continue;
            }
            let mut gradient = objective.gradient_without(set.fold, &set.slots[block.clone()], values);
            for (gradient, index) in gradient.iter_mut().zip(block.clone()) {
                let room = if *gradient < 0.0 { set.penalty.upper[index] } else { set.penalty.lower[index] };
                *gradient *= f64::from(room != 0.0);
            }
            if set.penalty.concave.is_some() {
                let epochs = (EPOCHS_PER_MARGIN * (norm(&gradient) / threshold - 1.0)) as usize;
                *delay = TestDelay { epochs: epochs.min(LONGEST_DELAY), size };
            }
            if norm(&gradient) <= threshold {
                iterate.coefficients[block.clone()].fill(0.0);
                self.weights[block].iter_mut().for_each(Adam::halt);
                pruned = true;
            }
        }
        pruned
    }
}
