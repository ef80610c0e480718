//! The active-set solver for the quadratic model: projected Newton steps (Bertsekas 1982).
//!
//! Each round activates coefficients that violate the KKT conditions, takes a Newton step on the active set, and
//! projects it back where a coefficient crosses zero or a bound.

use std::ops::Range;

use super::active_set::ActiveSet;
use super::hessian::Hessian;
use super::preconditioner::Preconditioner;
use crate::Result;
use crate::linalg::{add_scaled, dot, elementwise, largest_magnitude, positions, total};
use crate::objective::Iterate;
use crate::penalty::{BlockPenalty, Strength};
use crate::runtime::Workers;

const EAGER_ROUNDS: usize = 6;

const MOST_CONJUGATE_STEPS: usize = 200;

/// The model to minimise: `gradient' step + step' hessian step / 2 + penalty`, with the gradient of the starting
/// iterate.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub hessian: &'a Hessian,
    pub penalty: &'a BlockPenalty,
    pub strength: Strength,
    /// The largest KKT violation that may be left.
    pub tolerance: f64,
    pub workers: Workers<'a>,
}

#[derive(Default)]
pub(super) struct Quadratic {
    /// This is kept from one call to the next. The other fields are scratch.
    pub preconditioner: Preconditioner,
    active_set: ActiveSet,
    slope: Vec<f64>,
    step: Vec<f64>,
    /// The Hessian times `step`.
    product: Vec<f64>,
    scratch: [Vec<f64>; 5],
}

fn multiply(left: &[f64], right: &[f64], out: &mut [f64]) {
    elementwise(
        [left, right],
        [out],
        #[inline(always)]
        |[left, right]| ([left * right], 0.0),
    );
}

impl Quadratic {
    /// Moves the iterate to the model's minimum, and updates its gradient as the model predicts. The caller certifies
    /// the result.
    pub fn minimize(&mut self, task: Task, iterate: &mut Iterate) -> Result<()> {
        for list in self.scratch.iter_mut().chain([&mut self.step, &mut self.product]) {
            list.resize(iterate.coefficients.len(), 0.0);
        }
        let mut whole_step = true;
        let mut active_set_moved = true;
        let mut stuck = false;
        for round in 0..100 + 4 * iterate.coefficients.len() {
            task.workers.check()?;
            let worst = task.penalty.least_subgradient(
                task.strength,
                &iterate.coefficients,
                &iterate.gradient,
                &mut self.slope,
            );
            // The first step is nearly always taken, as one exact Newton step gains many digits.
            if worst <= task.tolerance * if round == 0 { 1e-4 } else { 1.0 } {
                break;
            }
            self.active_set.locate(task.penalty, task.strength, &iterate.coefficients, &task.hessian.diagonal);
            // Activating coefficients before the active set is nearly solved saves rounds, but can cycle. So only the
            // first rounds do it.
            let active_set_slope = self.active_set.keep(&self.slope, true, &mut self.step);
            let may_activate = stuck || (whole_step && round < EAGER_ROUNDS) || active_set_slope <= 0.05 * worst;
            // A violation no larger than those in the active set may vanish once that set is solved. Activating it now
            // risks a costly removal from the factor.
            let inherited = if stuck { 0.0 } else { 0.9 * active_set_slope };
            let floor = inherited.max(0.5 * task.tolerance);
            let activated = may_activate && self.activate(task, iterate, floor);
            if activated {
                task.penalty.least_subgradient(
                    task.strength,
                    &iterate.coefficients,
                    &iterate.gradient,
                    &mut self.slope,
                );
                self.active_set.locate(task.penalty, task.strength, &iterate.coefficients, &task.hessian.diagonal);
            } else if !active_set_moved && self.active_set.concave_curve.is_empty() {
                self.preconditioner.charge();
            }
            self.preconditioner.follow(
                &self.active_set,
                &iterate.coefficients,
                task.hessian,
                task.strength.l2,
                task.workers,
            )?;
            self.find_step(task, &iterate.coefficients, if activated || active_set_moved { 0.1 } else { 0.01 })?;
            let edge = self.active_set.first_edge(&iterate.coefficients, &self.step);
            let share = self.take_step(task, iterate, edge);
            if share.is_none() && !activated {
                if stuck {
                    break;
                }
                self.preconditioner.discard();
            }
            whole_step = share == Some(1.0);
            active_set_moved = edge <= 1.0;
            stuck = share.is_none();
        }
        Ok(())
    }

    pub fn free_scratch(&mut self) {
        self.preconditioner.free_scratch();
        *self = Self { preconditioner: std::mem::take(&mut self.preconditioner), ..Self::default() };
    }

    /// Activates the coefficients with the largest KKT violations above `floor`, by a gradient step. Says whether there
    /// were any.
    fn activate(&mut self, task: Task, iterate: &mut Iterate, floor: f64) -> bool {
        let Self { slope, step, product, .. } = self;
        let [held, ridged, ..] = &mut self.scratch;
        if self.active_set.keep(slope, false, held) <= floor {
            return false;
        }
        let mut steep: Vec<(Range<usize>, f64)> = Vec::new();
        for index in positions(held.iter().map(|slope| slope.abs() > floor)) {
            match steep.last_mut() {
                Some((block, steepness)) if block.contains(&index) => *steepness = steepness.max(held[index].abs()),
                _ => steep.push((task.penalty.block_of(index), held[index].abs())),
            }
        }
        // The active set grows by at most half. Too many at once make its Hessian singular, and most must then leave
        // one by one.
        let most = 8.max(total(&self.active_set.free) as usize / 2).min(steep.len());
        let least = steep.select_nth_unstable_by(most - 1, |a, b| b.1.total_cmp(&a.1)).1.1 * (1.0 - 1e-9);
        step.fill(0.0);
        let mut room = f64::INFINITY;
        for (block, _) in steep.into_iter().filter(|&(_, steepness)| steepness >= least) {
            // Each block's step is scaled by its own curvature, so that one with a high curvature does not shorten the
            // others'.
            let curvature = block
                .clone()
                .fold(0.0, |most: f64, index| most.max(task.hessian.diagonal[index] + self.active_set.ridge[index]));
            for index in block.filter(|&index| held[index] != 0.0) {
                step[index] = -held[index] / curvature;
                let value = iterate.coefficients[index];
                let (lower, upper) = if value == 0.0 {
                    (&task.penalty.lower, &task.penalty.upper)
                } else {
                    (&self.active_set.lower, &self.active_set.upper)
                };
                room = room.min((if step[index] > 0.0 { upper[index] } else { lower[index] } - value) / step[index]);
            }
        }

        product.fill(0.0);
        task.hessian.matrix.add_product(step, product);
        multiply(step, &self.active_set.ridge, ridged);
        // An exact line search, stopped halfway to the nearest bound so that every new coefficient is active.
        let share = (-dot(slope, step) / (dot(step, product).max(0.0) + dot(step, ridged))).min(0.5 * room);
        add_scaled(&mut iterate.coefficients, share, step);
        add_scaled(&mut iterate.gradient, share, product);
        true
    }

    /// Solves for the Newton step by preconditioned conjugate gradients, until the residual falls by `reduction`.
    fn find_step(&mut self, task: Task, coefficients: &[f64], reduction: f64) -> Result<()> {
        let Self { active_set, step, product, scratch: [residual, divided, direction, loss_part, applied], .. } = self;
        let steepest = elementwise(
            [&self.slope, &active_set.free],
            [&mut *residual, step, product, direction],
            #[inline(always)]
            |[slope, free]| ([-slope * free, 0.0, 0.0, 0.0], (slope * free).abs()),
        );
        let goal = (reduction * steepest).max(0.5 * task.tolerance);
        let is_current = self.preconditioner.is_exact(task.hessian);
        let has_negative_curvature = active_set.has_negative_curvature();
        let exact = is_current && !has_negative_curvature;
        let mut previous = f64::INFINITY;
        let mut gain = 0.0;
        for _ in 0..MOST_CONJUGATE_STEPS {
            self.preconditioner.solve(active_set, coefficients, task.hessian, residual, divided);
            let progress = dot(residual, divided);
            let carried = progress / std::mem::replace(&mut previous, progress);
            add_scaled(divided, carried, direction);
            std::mem::swap(divided, direction);
            if exact {
                // After an exact solve, the Hessian times the direction is known on the active set. Only the other rows
                // are computed.
                elementwise(
                    [residual, direction, &active_set.ridge, &active_set.free],
                    [&mut *loss_part],
                    #[inline(always)]
                    |[residual, direction, ridge, free]| ([free * (residual - ridge * direction)], 0.0),
                );
                task.hessian.matrix.add_rows(direction, &active_set.held(), loss_part);
            } else {
                loss_part.fill(0.0);
                task.hessian.matrix.add_product(direction, loss_part);
            }
            active_set.apply(coefficients, direction, loss_part, applied);
            // Along a null direction the curvature is rounding error, of either sign.
            let curvature = dot(direction, applied);
            let length = progress / curvature.abs();
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            add_scaled(step, length, direction);
            add_scaled(product, length, loss_part);
            add_scaled(residual, -length, applied);
            if exact || (has_negative_curvature && curvature < 0.0) || largest_magnitude(residual) <= goal {
                break;
            }
            // There is no use in refining a step once projecting it would undo a quarter of what it gains.
            gain += length * progress;
            active_set.project(coefficients, step, 1.0, divided, applied);
            multiply(applied, &task.hessian.diagonal, divided);
            if dot(divided, applied) > 0.25 * gain {
                break;
            }
            if !is_current {
                self.preconditioner.charge();
            }
            if self.preconditioner.is_due(coefficients.len()) {
                break;
            }
            task.workers.check()?;
        }
        Ok(())
    }

    /// A projected line search with Armijo's condition. Returns the share of the step that was taken, if any.
    fn take_step(&mut self, task: Task, iterate: &mut Iterate, edge: f64) -> Option<f64> {
        let [landing, cut, moved, product, ridged] = &mut self.scratch;
        let l2 = task.strength.l2;
        // Just past the first zero or bound, so that rounding cannot leave the coefficient short of it.
        let edge = edge * (1.0 + 1e-12);
        let mut share = 1.0;
        for attempt in 0..30 {
            self.active_set.project(&iterate.coefficients, &self.step, share, landing, cut);
            // A huge projection comes from a step along a null direction of the Hessian. Undoing it would lose all
            // precision.
            if share <= edge || largest_magnitude(cut) <= 1e3 * largest_magnitude(&iterate.coefficients) {
                elementwise(
                    [&self.step, &self.product, cut, &task.penalty.l2],
                    [&mut *moved, ridged, product],
                    #[inline(always)]
                    move |[step, product, cut, factor]| {
                        let moved = share * step + cut;
                        ([moved, l2 * factor * moved, share * product], 0.0)
                    },
                );
                if share >= edge * (1.0 - 1e-11) {
                    task.hessian.matrix.add_product(cut, product);
                }
                let tangent = dot(&self.slope, moved);
                let change = tangent
                    + 0.5 * (dot(moved, product) + dot(moved, ridged))
                    + self.active_set.above_tangent(&iterate.coefficients, moved);
                if tangent < 0.0 && change <= 1e-4 * tangent {
                    iterate.coefficients.copy_from_slice(landing);
                    add_scaled(&mut iterate.gradient, 1.0, product);
                    return Some(share);
                }
            }
            share = match attempt {
                _ if share <= edge => 0.5 * share,
                0..3 => edge.max(0.3 * share),
                _ => edge,
            };
        }
        None
    }
}
