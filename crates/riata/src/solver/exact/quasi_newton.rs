//! Limited-memory BFGS steps on the active set (Nocedal 1980; Andrew and Gao 2007).
//!
//! A step needs no product with the Hessian. It costs only the evaluation that follows it, which all folds and outputs
//! share. The pairs describe the loss alone, and the penalty's Hessian is added as they are used, so they stay valid
//! from one lambda to the next.

use std::collections::VecDeque;
use std::ops::Range;

use super::active_set::ActiveSet;
use super::class_centring::ClassCentring;
use crate::linalg::{add_scaled, dot, elementwise, larger, smaller};
use crate::objective::{Iterate, Objective, Problem};
use crate::penalty::{BlockPenalty, Strength, norm};
use crate::solver::working_set::{WorkingSet, keep_at};

/// The most pairs that are kept. With an l1 penalty the active set moves, and old pairs do not repay their cost.
const PAIRS: usize = 10;
const PAIRS_WITH_L1: usize = 4;

/// Each pair has three numbers for a coefficient, and the scratch a few more.
pub(super) const BYTES_PER_COEFFICIENT: usize = 8 * (3 * PAIRS + 9);

#[derive(Default)]
struct Pair {
    step: Vec<f64>,
    /// What the step did to the loss's gradient.
    change: Vec<f64>,
    /// What it would do to the objective's gradient on the active set, and the product of that with the step.
    full_change: Vec<f64>,
    curvature: Option<f64>,
}

#[derive(Default)]
pub(super) struct QuasiNewton {
    /// Oldest first.
    pairs: VecDeque<Pair>,
    /// The Hessian's diagonal, and the factor on it that matches the newest pair.
    diagonal: Vec<f64>,
    factor: Option<f64>,
    classes: ClassCentring,
    /// The penalty and the active set for which the pairs' `full_change` was worked out.
    known_for: (Strength, Vec<f64>),
    slope: Vec<f64>,
    curvatures: Vec<f64>,
    scratch: [Vec<f64>; 3],
}

impl QuasiNewton {
    /// The number of coefficients whose curvature is known.
    pub fn size(&self) -> usize {
        self.diagonal.len()
    }

    pub fn forget_diagonal(&mut self) {
        self.diagonal.clear();
    }

    /// Keeps the coefficients at these rising positions.
    pub fn retain(&mut self, kept: &[usize]) {
        keep_at(&mut self.diagonal, kept);
        self.classes = ClassCentring::default();
        for pair in &mut self.pairs {
            keep_at(&mut pair.step, kept);
            keep_at(&mut pair.change, kept);
        }
    }

    /// Takes note of the step between two evaluated iterates.
    pub fn learn(&mut self, penalty: &BlockPenalty, from: &Iterate, to: &Iterate) {
        let most = if self.known_for.0.l1 > 0.0 { PAIRS_WITH_L1 } else { PAIRS };
        // The oldest pair's vectors are reused.
        let mut pair = self.pairs.drain(..(self.pairs.len() + 1).saturating_sub(most)).next().unwrap_or_default();
        let subtract = |out: &mut Vec<f64>, to: &[f64], from: &[f64]| {
            out.clear();
            out.extend(to.iter().zip(from).map(|(to, from)| to - from));
        };
        subtract(&mut pair.step, &to.coefficients, &from.coefficients);
        subtract(&mut pair.change, &to.gradient, &from.gradient);
        pair.curvature = None;
        let divided = &mut self.scratch[0];
        divided.resize(pair.step.len(), 0.0);
        elementwise(
            [&pair.step, &pair.change, &self.diagonal, &penalty.l1],
            [&mut *divided],
            #[inline(always)]
            |[step, change, diagonal, l1]| ([if (step == 0.0) & (l1 > 0.0) { 0.0 } else { change / diagonal }], 0.0),
        );
        // Shanno and Phua's scaling, `y' D^-1 y / s'y`, without the blocks that the penalty holds at zero.
        let factor = dot(divided, &pair.change) / dot(&pair.step, &pair.change);
        if factor > 0.0 && factor.is_finite() {
            self.factor = Some(factor);
            self.pairs.push_back(pair);
        }
    }

    /// Computes the diagonal for the coefficients that have joined.
    pub fn complete(&mut self, problem: &Problem, objective: &dyn Objective, set: &WorkingSet) -> &[f64] {
        self.classes.complete(problem, set);
        if self.size() < set.slots.len() {
            let entries = objective.hessian_diagonal(set.fold, &set.slots[self.size()..]);
            // An entry can underflow, and it is divided by.
            self.diagonal.extend(entries.into_iter().map(|entry| entry.max(1e-20)));
        }
        &self.diagonal
    }

    /// Works out each pair's `full_change`, unless that is known already.
    fn add_penalty(&mut self, active_set: &ActiveSet, strength: Strength, coefficients: &[f64]) {
        let is_same =
            active_set.groups.is_empty() && self.known_for.0 == strength && self.known_for.1 == active_set.free;
        if !is_same {
            self.known_for = (strength, active_set.free.clone());
        }
        for pair in self.pairs.iter_mut().filter(|pair| !is_same || pair.curvature.is_none()) {
            for list in [&mut pair.step, &mut pair.change, &mut pair.full_change] {
                list.resize(coefficients.len(), 0.0);
            }
            active_set.apply(coefficients, &pair.step, &pair.change, &mut pair.full_change);
            pair.curvature = Some(dot(&pair.step, &pair.full_change));
        }
    }

    /// Takes one step from the iterate. The gradient is left as it was.
    ///
    /// With `is_gradient_step` it is a plain proximal gradient step, which leads downhill if it is short enough.
    pub fn step(
        &mut self,
        active_set: &mut ActiveSet,
        penalty: &BlockPenalty,
        strength: Strength,
        is_gradient_step: bool,
        iterate: &mut Iterate,
    ) {
        let Iterate { coefficients, gradient, .. } = iterate;
        self.scratch.iter_mut().for_each(|list| list.resize(coefficients.len(), 0.0));
        self.scale_diagonal(penalty, strength, gradient);
        penalty.least_subgradient(strength, coefficients, gradient, &mut self.slope);
        active_set.locate(penalty, strength, coefficients, &self.diagonal);
        if is_gradient_step {
            active_set.free.fill(0.0);
        }
        // A block that a proximal step would set to zero is no longer active (Bertsekas 1982).
        for (block, threshold) in thresholded(penalty, strength) {
            let pulls = block.clone().map(|index| self.curvatures[index] * coefficients[index] - gradient[index]);
            if pulls.map(|pull| pull * pull).sum::<f64>() <= threshold * threshold {
                active_set.free[block].fill(0.0);
            }
        }
        self.add_penalty(active_set, strength, coefficients);
        self.solve(active_set, strength, coefficients);

        // The penalty's Hessian holds only near the start. So a proximal step follows, with the gradient that the model
        // predicts. It changes little in a large block, and lets a small one turn, vanish or appear.
        let [fall, step, landing] = &mut self.scratch;
        active_set.apply(coefficients, step, &self.slope, fall);
        elementwise(
            [coefficients, step, gradient, fall, &self.curvatures, &penalty.l2],
            [&mut *landing],
            #[inline(always)]
            move |[value, step, gradient, fall, curvature, l2]| {
                ([(curvature * (value + step) - (gradient - fall)) / (curvature + strength.l2 * l2)], 0.0)
            },
        );
        for (block, threshold) in thresholded(penalty, strength) {
            let diagonal = self.curvatures[block.start] + strength.l2 * penalty.l2[block.start];
            let share = (1.0 - threshold / (diagonal * norm(&landing[block.clone()]))).max(0.0);
            landing[block].iter_mut().for_each(|value| *value *= share);
        }
        elementwise(
            [landing, &penalty.lower, &penalty.upper],
            [&mut *coefficients],
            #[inline(always)]
            |[value, lower, upper]| ([smaller(larger(value, lower), upper)], 0.0),
        );
        self.classes.centre(strength, coefficients);
    }

    /// Sets the curvatures of the proximal step. A block has one, that along its gradient, which gives a closed form.
    fn scale_diagonal(&mut self, penalty: &BlockPenalty, strength: Strength, gradient: &[f64]) {
        let factor = self.factor.unwrap_or(1.0);
        self.curvatures.clear();
        self.curvatures.extend(self.diagonal.iter().map(|entry| factor * entry));
        self.scratch[2].copy_from_slice(&self.curvatures);
        for (block, _) in thresholded(penalty, strength).filter(|(block, _)| block.len() > 1) {
            let weighted = block.clone().map(|index| (self.curvatures[index], gradient[index].powi(2) + 1e-200));
            let (sum, total) =
                weighted.fold((0.0, 0.0), |(sum, total), (own, weight)| (sum + own * weight, total + weight));
            self.curvatures[block].fill(sum / total);
        }
    }

    /// Writes the step on the active set to the scratch, by the two-loop recursion.
    fn solve(&mut self, active_set: &ActiveSet, strength: Strength, coefficients: &[f64]) {
        let [right, step, diagonal] = &mut self.scratch;
        active_set.keep(&self.slope, true, right);
        let usable = self.pairs.iter().filter_map(|pair| Some((pair, pair.curvature.filter(|&own| own > 0.0)?)));
        let mut shares = Vec::with_capacity(PAIRS);
        for (pair, curvature) in usable.clone().rev() {
            let share = dot(&pair.step, right) / curvature;
            add_scaled(right, -share, &pair.full_change);
            shares.push(share);
        }
        self.classes.balance(strength, right);
        active_set.divide(coefficients, diagonal, right, step);
        self.classes.centre(strength, step);
        for ((pair, curvature), share) in usable.zip(shares.into_iter().rev()) {
            let correction = share - dot(&pair.full_change, step) / curvature;
            add_scaled(step, correction, &pair.step);
        }
        std::mem::swap(right, step);
        elementwise(
            [right, &active_set.free],
            [step],
            #[inline(always)]
            |[uphill, free]| ([-uphill * free], 0.0),
        );
    }
}

/// The blocks that have an l1 penalty, each with its weight.
fn thresholded(penalty: &BlockPenalty, strength: Strength) -> impl Iterator<Item = (Range<usize>, f64)> {
    let blocks = (strength.l1 > 0.0).then(|| penalty.blocks()).into_iter().flatten();
    blocks.map(move |block| (block.clone(), strength.l1 * penalty.l1[block.start])).filter(|&(_, own)| own > 0.0)
}
