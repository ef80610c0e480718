//! The next coefficients to evaluate: a warm start, and from it the step of whichever inner solver is chosen.

use super::{DAMPING_FACTOR, MEMORY, Move, ProximalNewton, STALLED_ROUNDS};
use crate::Result;
use crate::linalg::largest_magnitude;
use crate::objective::{CvProblem, HessianOperator, Iterate, Objective};
use crate::penalty::norm;
use crate::runtime::Workers;
use crate::solver::exact::active_set::ActiveSet;
use crate::solver::exact::cost_model::InnerSolver;
use crate::solver::exact::extrapolation::{blend, covers_support, guess, path_weights, same_support, secant_weights};
use crate::solver::exact::hessian::Hessian;
use crate::solver::exact::quadratic::{Quadratic, Task};
use crate::solver::exact::quasi_newton::QuasiNewton;
use crate::solver::exact::sweeps;
use crate::solver::fold_state::FoldState;

/// Above this many coefficients, scratch is freed after each step, as every fold would otherwise hold its own.
const KEPT_SCRATCH: usize = 256;

/// How far one step may move a standardised coefficient, beyond the size of the largest.
///
/// Near separation the loss is almost flat in some direction, along which a Newton step has no bound.
const LONGEST_STEP: f64 = 30.0;

/// Rounds of coordinate descent after which the cost model is told to use the factor.
const PATIENT_ROUNDS: usize = 20;

impl ProximalNewton {
    pub fn propose(&mut self, cv_problem: &CvProblem, objective: &dyn Objective, workers: Workers) -> Result<()> {
        let FoldState { set, iterate, strength, .. } = &self.state;
        match self.next {
            Move::Return => self.trial.coefficients.clone_from(&iterate.coefficients),
            Move::Halve => {
                let pairs = self.trial.coefficients.iter_mut().zip(&iterate.coefficients);
                pairs.for_each(|(trial, own)| *trial = 0.5 * (*trial + own));
            }
            Move::Predict | Move::Accelerate | Move::Newton | Move::Gradient => {
                let is_new = self.next == Move::Predict;
                if let Some(hessian_operator) = objective.hessian_operator() {
                    self.cost_model.is_short_of_memory = !self.workspace.allows_matrix(set.slots.len());
                    self.cost_model.bars_quasi_newton |= !self.workspace.allows_pairs(set.slots.len());
                    self.cost_model.review(
                        set,
                        *strength,
                        self.is_quadratic,
                        hessian_operator.costs(set.fold, &set.slots),
                        is_new,
                    );
                }
                if std::mem::take(&mut self.wants_curvature) {
                    self.hessian.clear();
                    self.quadratic.preconditioner.clear();
                    self.quasi_newton.forget_diagonal();
                    self.extra_rounds = 0.0;
                }
                if self.uses(InnerSolver::QuasiNewton) {
                    self.take_quasi_newton_step(cv_problem, objective)?;
                } else if self.counters.quasi_newton_steps > 0 {
                    self.quasi_newton = QuasiNewton::default();
                }
                if let Some(hessian_operator) = objective.hessian_operator().filter(|_| self.uses(InnerSolver::Sweeps))
                {
                    self.sweep(hessian_operator, workers)?;
                }
                if self.uses(InnerSolver::Factor) {
                    self.take_newton_step(objective, workers)?;
                }
                if is_new {
                    let now = self.previous.l1 + self.previous.l2;
                    // The oldest solution's vectors are reused.
                    let oldest = if self.solved.len() == MEMORY { self.solved.pop() } else { None };
                    let (_, mut newest) = oldest.unwrap_or_default();
                    newest.copy_from(&self.state.iterate);
                    self.solved.retain(|(level, _)| *level > now);
                    self.solved.insert(0, (now, newest));
                }
            }
        }
        Ok(())
    }

    /// The weights on the earlier solutions that extrapolate the path to the new lambda. Empty for no extrapolation.
    fn prediction(&self) -> Vec<f64> {
        let [now, next] = [self.previous, self.state.strength].map(|strength| strength.l1 + strength.l2);
        let is_near = |(before, _): &(f64, Iterate)| next < now && now - next <= 2.0 * (before - now);
        // A non-convex path can jump, and extrapolating a jump could lead to another local minimum.
        if self.next != Move::Predict
            || self.damping > 0.0
            || self.state.set.penalty.concave.is_some()
            || !self.solved.first().is_some_and(is_near)
        {
            return Vec::new();
        }
        // The lasso's path is piecewise linear for squared error, so one earlier solution is used across a change of
        // support. Other losses bend it, and use two.
        let least = if self.is_quadratic || self.uses(InnerSolver::Sweeps) { 1 } else { self.solved.len().min(2) };
        let smooth = self.solved.iter().take_while(|(_, older)| same_support(&self.state.iterate, older)).count();
        path_weights(self.solved[..smooth.max(least)].iter().map(|(level, _)| *level), now, next)
    }

    /// The KKT violation at which the inner solver may stop. A quadratic model is not worth solving beyond its own
    /// relative error.
    fn step_tolerance(&self, model_error: f64) -> f64 {
        self.kkt_tolerance().min(0.1 * self.kkt_violation).max(model_error * self.kkt_violation)
    }

    fn sweep(&mut self, data: &dyn HessianOperator, workers: Workers) -> Result<()> {
        if (self.cost_model.is_proven() || self.cost_model.is_short_of_memory) && !self.hessian.diagonal.is_empty() {
            self.hessian = Hessian::default();
            self.quadratic = Quadratic::default();
        }
        self.workspace.resize(self.state.set.slots.len(), self.hessian.diagonal.len(), self.cost_model.packed_bytes)?;
        let model_error = match self.next {
            _ if self.is_quadratic => 1e-5,
            Move::Predict => 2e-2,
            _ => 1e-3,
        };
        // A sweep measures the violations that it removes, which are larger than those that it leaves.
        let tolerance = 2.0 * self.step_tolerance(model_error);
        let FoldState { set, iterate, strength, .. } = &self.state;
        let weights = self.prediction();
        let others = self.solved.iter().map(|(_, older)| older).collect::<Vec<_>>();
        guess(&set.penalty, iterate, &others, &weights, &mut self.trial.coefficients);
        let most_sweeps = self.cost_model.patience();
        let task = sweeps::Task { set, origin: iterate, strength: *strength, tolerance, most_sweeps, workers };
        let made = self.sweeps.minimize(data, &task, &mut self.trial.coefficients)?;
        self.counters.sweeps += made.unwrap_or(0);
        match made.filter(|_| self.rounds < PATIENT_ROUNDS) {
            Some(sweeps) => self.cost_model.spend(sweeps),
            None => self.cost_model.give_up(self.rounds >= STALLED_ROUNDS),
        }
        Ok(())
    }

    fn take_quasi_newton_step(&mut self, cv_problem: &CvProblem, objective: &dyn Objective) -> Result<()> {
        self.hessian = Hessian::default();
        self.quadratic = Quadratic::default();
        self.workspace.resize_for_pairs(self.state.set.slots.len())?;
        self.counters.quasi_newton_steps += 1;
        let weights = self.prediction();
        let FoldState { set, iterate, strength, .. } = &self.state;
        let diagonal = self.quasi_newton.complete(cv_problem.problem, objective, set);
        if weights.is_empty() {
            self.trial.copy_from(iterate);
        } else {
            let others = Vec::from_iter(self.solved[..weights.len()].iter().map(|(_, older)| older));
            self.active_set.locate(&set.penalty, *strength, &iterate.coefficients, diagonal);
            blend(&self.active_set, None, iterate, &others, &weights, &mut self.trial);
        }
        self.quasi_newton.step(
            &mut self.active_set,
            &set.penalty,
            *strength,
            self.next == Move::Gradient,
            &mut self.trial,
        );
        Ok(())
    }

    fn take_newton_step(&mut self, objective: &dyn Objective, workers: Workers) -> Result<()> {
        let size = self.state.set.slots.len();
        self.workspace.resize(size, size, 0)?;
        self.hessian.complete(objective, &self.state.set, workers)?;
        self.minimize_model(workers)?;
        if !self.is_quadratic {
            let longest = LONGEST_STEP + largest_magnitude(&self.state.iterate.coefficients);
            let is_too_long = !self.step().all(|change| change.abs() <= longest);
            // Where the curvature has been lost to rounding, the factor can break down and give next to no step.
            let shortest = if self.rounds < PATIENT_ROUNDS { 0.0 } else { 1e-9 * longest };
            let is_stuck = self.step().all(|change| change.abs() <= shortest);
            if is_too_long || is_stuck {
                // With this much damping, no step of a convex model is longer.
                self.damping = (DAMPING_FACTOR * self.damping).max(norm(&self.slope) / longest);
                self.minimize_model(workers)?;
            }
        }
        if size > KEPT_SCRATCH {
            self.active_set = ActiveSet::default();
            self.quadratic.free_scratch();
        }
        Ok(())
    }

    /// The proposed change in each coefficient.
    fn step(&self) -> impl Iterator<Item = f64> {
        self.trial.coefficients.iter().zip(&self.state.iterate.coefficients).map(|(trial, own)| trial - own)
    }

    /// Raises the damping by the curvature along a failed step, which about halves it.
    pub(super) fn raise_damping(&mut self) {
        let fall: f64 = self.step().zip(&self.slope).map(|(change, slope)| -change * slope).sum();
        let curvature = fall.abs() / self.step().map(|change| change * change).sum::<f64>();
        self.damping = (DAMPING_FACTOR * self.damping).max(curvature).max(f64::EPSILON);
    }

    /// Proposes the minimum of the loss's quadratic model plus the penalty.
    fn minimize_model(&mut self, workers: Workers) -> Result<()> {
        let tolerance = self.step_tolerance(if self.is_quadratic { 0.0 } else { 1e-3 });
        let FoldState { set, iterate, strength, .. } = &self.state;
        self.counters.active_set_solves += 1;
        self.counters.damped_solves += usize::from(self.damping > 0.0);
        if self.hessian.damp(self.damping) {
            self.quadratic.preconditioner.discard();
        }
        let hessian = &self.hessian;
        self.active_set.locate(&set.penalty, *strength, &iterate.coefficients, &hessian.diagonal);
        let mut weights = self.prediction();
        let mut others: Vec<&Iterate> = self.solved[..weights.len()].iter().map(|(_, older)| older).collect();
        if self.next == Move::Accelerate && !self.is_quadratic {
            let usable =
                |older: &&Iterate| older.gradient.len() == iterate.gradient.len() && covers_support(iterate, older);
            others.extend(self.recent.iter().take_while(usable));
            weights = secant_weights(&self.active_set, iterate, &self.slope, &others);
        }
        blend(&self.active_set, Some(hessian), iterate, &others, &weights, &mut self.trial);
        let task = Task { hessian, penalty: &set.penalty, strength: *strength, tolerance, workers };
        self.quadratic.minimize(task, &mut self.trial)
    }
}
