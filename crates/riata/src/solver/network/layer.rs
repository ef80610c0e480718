//! One member's network. It predicts `gamma X w + b0`, so its coefficients are `b = gamma w`.
//!
//! The walker's point holds `b`. Columns and the target are at unit scale for Adam, which is why
//! one learning rate suits data in any units.

use super::adam::Adam;
use crate::linalg::largest_magnitude;
use crate::objective::{Study, Sums};
use crate::penalty::{Strength, norm};
use crate::solver::fold_state::Walker;

/// At gamma = 1 the zero test wipes every weight, and gamma then has no gradient to leave by.
pub(super) const FIRST_GAMMA: f64 = 1.05;

pub(super) struct Layer {
    pub walker: Walker,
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
    log_gamma: Adam,
    /// The first coefficient that is trained. Centring makes a linear model's intercept exact already.
    first: usize,
}

impl Layer {
    pub fn new(study: &Study, walker: Walker) -> Self {
        let quadratic = study.problem.loss().is_quadratic();
        Self {
            gamma: 1.0,
            on_weights: walker.strength,
            unit: if quadratic { walker.spread() } else { 1.0 },
            slope: Vec::new(),
            curvature: Vec::new(),
            weights: Vec::new(),
            log_gamma: Adam::NEW,
            first: if quadratic { study.problem.outputs() } else { 0 },
            walker,
        }
    }

    /// Brings the penalty and the slope up to date with gamma and the evaluated point.
    pub fn refresh(&mut self) {
        let Walker { set, point, strength, .. } = &mut self.walker;
        *strength = self.on_weights.times(self.gamma.recip());
        set.penalty.slope(*strength, &point.coefficients, &point.gradient, &mut self.slope);
    }

    /// The largest slope, as a share of the penalty's own largest.
    pub fn relative_slope(&self) -> f64 {
        let Walker { set, strength, point, .. } = &self.walker;
        let ridge = point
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
        self.slope[index] * if self.walker.set.penalty.l2[index] > 0.0 { self.gamma } else { 1.0 }
    }

    /// The objective's derivative in log gamma, with the weights held.
    pub fn log_gamma_gradient(&self) -> f64 {
        let Walker { set, point, strength, .. } = &self.walker;
        let terms =
            point.coefficients.iter().zip(&point.gradient).zip(&set.penalty.l2).filter(|(_, factor)| **factor > 0.0);
        terms.map(|((value, gradient), factor)| value * (gradient + 0.5 * strength.l2 * factor * value)).sum()
    }

    /// One step of Adam. A coefficient's step is about `fixed + relative * |b|`; log gamma's, `relative`.
    ///
    /// The second term lets a weight undo the growth that gamma gives it, however large it is.
    pub fn step(&mut self, fixed: f64, relative: f64) {
        let mut growth = 1.0;
        if relative > 0.0 {
            let climb = self.log_gamma.step(self.log_gamma_gradient() / self.walker.null_loss);
            growth = (relative * climb).exp().max(FIRST_GAMMA / self.gamma);
        }
        self.weights.resize(self.slope.len(), Adam::NEW);
        for index in self.first..self.slope.len() {
            let gradient = self.weight_gradient(index) / self.unit;
            let (value, penalty) = (&mut self.walker.point.coefficients[index], &self.walker.set.penalty);
            let stepped = *value + (fixed + relative * value.abs()) * self.weights[index].step(gradient);
            *value = (stepped * if penalty.l2[index] > 0.0 { growth } else { 1.0 })
                .clamp(penalty.lower[index], penalty.upper[index]);
        }
        self.gamma *= growth;
        self.walker.moved = true;
    }

    /// The zero test: a weight goes if, with it removed, the loss pulls on it no harder than the penalty.
    pub fn prune(&mut self, sums: &dyn Sums) -> bool {
        let Walker { set, point, strength, .. } = &mut self.walker;
        let mut pruned = false;
        for block in set.penalty.blocks() {
            let (values, kink) = (&point.coefficients[block.clone()], strength.l1 * set.penalty.l1[block.start]);
            let size = norm(values);
            if size == 0.0 || kink == 0.0 {
                continue;
            }
            // Removing a weight raises the pull on it by its curvature, so most need no closer look.
            let pull: f64 = block
                .clone()
                .zip(values)
                .map(|(index, value)| value * (0.25 * self.curvature[index] * value - point.gradient[index]))
                .sum();
            if pull > kink * size {
                continue;
            }
            let mut gradient = sums.gradient_without(set.member, &set.slots[block.clone()], values);
            for (gradient, index) in gradient.iter_mut().zip(block.clone()) {
                let room = if *gradient < 0.0 { set.penalty.upper[index] } else { set.penalty.lower[index] };
                *gradient *= f64::from(room != 0.0);
            }
            if norm(&gradient) <= kink {
                point.coefficients[block.clone()].fill(0.0);
                self.weights[block].iter_mut().for_each(Adam::halt);
                pruned = true;
            }
        }
        pruned
    }
}
