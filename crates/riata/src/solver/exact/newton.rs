//! One fold's proximal Newton iteration on its working set.
//!
//! `propose` minimises a quadratic model of the loss plus the penalty. The caller evaluates the loss there, for all
//! folds at once. `review` then accepts or rejects the step, and tests the duality gap.

use super::active_set::ActiveSet;
use super::cost_model::CostModel;
use super::extrapolation::{blend, guess, path_weights, penalized_loss, same_support, secant_weights};
use super::hessian::Hessian;
use super::quadratic::{Quadratic, Task};
use super::sweeps::{self, Sweeps};
use super::unbounded;
use super::workspace::Workspace;
use crate::linalg::largest_magnitude;
use crate::objective::{CvProblem, HessianOperator, Iterate, Objective, Query};
use crate::penalty::{Strength, norm};
use crate::runtime::Workers;
use crate::solver::fold_state::FoldState;
use crate::solver::working_set::keep_at;
use crate::{Error, Result};

/// The most rounds at one lambda. A round is one proposal and its evaluation, and a handful is usual.
const MOST_ROUNDS: usize = 3000;

/// A solve has failed once this many rounds lower the objective by less than the tolerance.
const STALLED_ROUNDS: usize = 100;

/// Rounds that may be spent on a smaller gap than is required, for squared error and for other losses.
///
/// When classes are separated, a Newton step shrinks the gradient by a factor of only e, so many are needed.
const QUADRATIC_ROUNDS_FOR_AIM: usize = 4;
const ROUNDS_FOR_AIM: usize = 60;

/// Rounds of coordinate descent after which the cost model is told to use the factor.
const PATIENT_ROUNDS: usize = 20;

/// Earlier iterates kept for extrapolating, along the path and within one solve.
const MEMORY: usize = 3;

/// Above this many coefficients, scratch is freed after each step, as every fold would otherwise hold its own.
const KEPT_SCRATCH: usize = 256;

/// How far one step may move a standardised coefficient, beyond the size of the largest.
///
/// Near separation the loss is almost flat in some direction, along which a Newton step has no bound.
const LONGEST_STEP: f64 = 30.0;

/// The least factor by which damping rises after a failed step, and the factor by which it falls after a good one.
const DAMPING_FACTOR: f64 = 4.0;

/// How the next proposal is made.
#[derive(Clone, Copy, PartialEq)]
enum Move {
    /// A Newton step from the earlier solutions, extrapolated to the new lambda.
    Predict,
    /// A Newton step on the old Hessian, from the best combination of the recent iterates.
    Accelerate,
    /// A Newton step on a fresh Hessian, which is damped until the step leads downhill.
    Newton,
    /// Backtracking: half the last step. Coordinate descent has no matrix to damp.
    Halve,
    /// No step. After a rejected one, the present iterate is evaluated again so that the Hessian can be taken there.
    Return,
}

/// What one fold's solver has done.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counters {
    /// Quadratic models solved on the active set, and those of them that were damped.
    pub active_set_solves: usize,
    pub damped_solves: usize,
    /// Sweeps of coordinate descent, in the solves that finished.
    pub sweeps: usize,
    /// Proposals that were evaluated and went uphill.
    pub rejections: usize,
}

pub(super) struct ProximalNewton {
    pub counters: Counters,
    pub state: FoldState,
    pub settled: bool,
    pub wants_curvature: bool,
    trial: Iterate,
    hessian: Hessian,
    quadratic: Quadratic,
    active_set: ActiveSet,
    sweeps: Sweeps,
    pub cost_model: CostModel,
    pub workspace: Workspace,
    slope: Vec<f64>,
    /// Earlier solutions, newest first, each with the sum of its penalty's two weights.
    solved: Vec<(f64, Iterate)>,
    /// Earlier iterates at this lambda, newest first.
    recent: Vec<Iterate>,
    previous: Strength,
    aimed: Strength,
    /// The gap that it works towards, and the one that it must reach.
    tol: f64,
    required: f64,
    next: Move,
    rounds: usize,
    /// The objective at the last multiple of `STALLED_ROUNDS`.
    checkpoint: f64,
    kkt_violation: f64,
    /// Rounds that a fresh Hessian would have spared.
    extra_rounds: f64,
    /// Levenberg and Marquardt's term on the Hessian's diagonal, which shortens the step. It is 0 until a step fails.
    damping: f64,
    is_quadratic: bool,
}

impl ProximalNewton {
    pub fn new(cv_problem: &CvProblem, fold: usize) -> Self {
        Self {
            state: FoldState::new(cv_problem, fold),
            counters: Counters::default(),
            settled: false,
            wants_curvature: true,
            trial: Iterate::default(),
            hessian: Hessian::default(),
            quadratic: Quadratic::default(),
            active_set: ActiveSet::default(),
            sweeps: Sweeps::default(),
            cost_model: CostModel::default(),
            workspace: Workspace::new(&cv_problem.problem.memory, cv_problem.scalings.len()),
            slope: Vec::new(),
            solved: Vec::new(),
            recent: Vec::new(),
            previous: Strength::default(),
            aimed: Strength::default(),
            tol: 0.0,
            required: 0.0,
            next: Move::Return,
            rounds: 0,
            checkpoint: f64::INFINITY,
            kkt_violation: f64::INFINITY,
            extra_rounds: 0.0,
            damping: 0.0,
            is_quadratic: cv_problem.problem.loss().is_quadratic(),
        }
    }

    /// Starts a solve from the present solution.
    pub fn begin(&mut self, strength: Strength, tol: f64) {
        self.begin_with_aim(strength, tol, tol);
    }

    /// Starts a solve that must reach the gap `required`, and works towards the smaller `aim` for its first rounds.
    pub fn begin_with_aim(&mut self, strength: Strength, required: f64, aim: f64) {
        self.required = required;
        self.state.strength = strength;
        self.previous = std::mem::replace(&mut self.aimed, strength);
        self.tol = aim;
        self.rounds = 0;
        self.next = Move::Predict;
        self.recent.clear();
        self.damping = 0.0;
        // If three quarters of the Hessian must be computed anyway, all of it is renewed.
        let is_mostly_new = 4 * self.hessian.diagonal.len() < self.state.set.slots.len();
        self.wants_curvature |= is_mostly_new && !self.is_quadratic;
        self.judge();
    }

    /// Drops columns that are far from entering from the working set. The KKT check brings back any that are needed.
    pub fn prune(&mut self, cv_problem: &CvProblem, l1: f64) {
        let FoldState { set, iterate, .. } = &mut self.state;
        if let Some(kept) =
            set.prune(cv_problem, iterate, &self.solved.iter().map(|(_, iterate)| iterate).collect::<Vec<_>>(), l1)
        {
            self.hessian.retain(&kept);
            self.quadratic.preconditioner.retain(&kept);
            for iterate in self.solved.iter_mut().map(|(_, iterate)| iterate).chain([iterate]) {
                keep_at(&mut iterate.coefficients, &kept);
                keep_at(&mut iterate.gradient, &kept);
            }
        }
    }

    /// Makes the next round evaluate the present coefficients, after the caller has changed them.
    pub fn reevaluate(&mut self) {
        self.next = Move::Return;
        self.settled = false;
    }

    /// The KKT violation that is expected to leave a gap below `tol`. The gap is about the violation times the
    /// coefficients' total size.
    fn kkt_tolerance(&self) -> f64 {
        let size = self.state.set.penalty.total_size(&self.state.iterate.coefficients).max(self.state.spread());
        (0.3 * self.tol * self.state.null_loss / size).max(1e-16 * size)
    }

    /// Tests whether the present iterate is a certified solution on the working set.
    pub fn judge(&mut self) {
        let state = &mut self.state;
        let Iterate { coefficients, gradient, .. } = &state.iterate;
        self.kkt_violation =
            state.set.penalty.least_subgradient(state.strength, coefficients, gradient, &mut self.slope);
        // Rounding may keep the KKT violation above a very tight goal. The gap alone decides then.
        let floor = if self.rounds > 8 { 1e-10 * self.state.spread() } else { 0.0 };
        self.settled = self.state.constant;
        if !self.settled && self.kkt_violation <= floor.max(4.0 * self.kkt_tolerance()) {
            self.state.measure_gap(&self.slope);
            self.settled = self.state.gap <= self.tol;
        }
    }

    pub fn propose(&mut self, objective: &dyn Objective, workers: Workers) -> Result<()> {
        let FoldState { set, iterate, strength, .. } = &self.state;
        match self.next {
            Move::Return => self.trial.coefficients.clone_from(&iterate.coefficients),
            Move::Halve => {
                let pairs = self.trial.coefficients.iter_mut().zip(&iterate.coefficients);
                pairs.for_each(|(trial, own)| *trial = 0.5 * (*trial + own));
            }
            Move::Predict | Move::Accelerate | Move::Newton => {
                let is_new = self.next == Move::Predict;
                if let Some(hessian_operator) = objective.hessian_operator() {
                    self.cost_model.is_short_of_memory = !self.workspace.allows_matrix(set.slots.len());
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
                    self.extra_rounds = 0.0;
                }
                if let Some(hessian_operator) = objective.hessian_operator().filter(|_| self.cost_model.is_sweeping) {
                    self.sweep(hessian_operator, workers)?;
                }
                if !self.cost_model.is_sweeping {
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
        let least = if self.is_quadratic || self.cost_model.is_sweeping { 1 } else { self.solved.len().min(2) };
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
    fn raise_damping(&mut self) {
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
                |older: &&Iterate| older.gradient.len() == iterate.gradient.len() && same_support(iterate, older);
            others.extend(self.recent.iter().take_while(usable));
            weights = secant_weights(&self.active_set, iterate, &self.slope, &others);
        }
        blend(&self.active_set, hessian, iterate, &others, &weights, &mut self.trial);
        let task = Task { hessian, penalty: &set.penalty, strength: *strength, tolerance, workers };
        self.quadratic.minimize(task, &mut self.trial)
    }

    /// Whether its next step is the first at this lambda, and its working set has more than the intercept.
    pub fn is_setting_out(&self) -> bool {
        self.next == Move::Predict && self.state.set.slots.len() > 1
    }

    pub fn query(&mut self) -> Query<'_> {
        Query { fold: self.state.set.fold, slots: &self.state.set.slots, iterate: &mut self.trial }
    }

    /// Accepts the evaluated proposal if it is no worse, and chooses the next move.
    pub fn review(&mut self, cv_problem: &CvProblem) -> Result<()> {
        self.rounds += 1;
        if self.rounds > if self.is_quadratic { QUADRATIC_ROUNDS_FOR_AIM } else { ROUNDS_FOR_AIM } {
            self.tol = self.required;
        }
        // Near the minimum a step gains less than the loss's rounding error, so a rise of that size is accepted.
        let rounding = if self.kkt_violation <= 1e-6 * self.state.spread() { 1e-10 } else { 1e-13 };
        let FoldState { set, iterate, strength, null_loss, .. } = &mut self.state;
        let rise =
            || penalized_loss(&set.penalty, *strength, &self.trial) - penalized_loss(&set.penalty, *strength, iterate);
        if self.is_quadratic || self.next == Move::Return || rise() <= rounding * *null_loss {
            std::mem::swap(iterate, &mut self.trial);
            self.state.moved = true;
            let before = self.kkt_violation;
            self.judge();
            self.plan_after_step(self.kkt_violation / before);
        } else {
            self.plan_after_rejection();
        }
        if self.settled || !self.has_stalled() {
            return Ok(());
        }
        self.state.measure_gap(&self.slope);
        Err(unbounded::diagnose(&self.state, cv_problem).unwrap_or(Error::NotConverged {
            lambda: f64::NAN,
            gap: self.state.gap,
            tol: self.tol,
        }))
    }

    fn has_stalled(&mut self) -> bool {
        if !self.rounds.is_multiple_of(STALLED_ROUNDS) {
            return false;
        }
        let FoldState { set, iterate, strength, null_loss, .. } = &self.state;
        let now = penalized_loss(&set.penalty, *strength, iterate);
        let before = std::mem::replace(&mut self.checkpoint, now);
        let is_falling = self.rounds == STALLED_ROUNDS || before - now > self.tol * null_loss;
        !is_falling || self.rounds >= MOST_ROUNDS
    }

    fn plan_after_rejection(&mut self) {
        self.counters.rejections += 1;
        if !matches!(self.next, Move::Newton | Move::Halve) {
            // The Hessian was old, or the start was extrapolated. The next step has neither fault.
            self.next = Move::Return;
        } else if self.cost_model.is_sweeping {
            self.next = Move::Halve;
        } else {
            self.raise_damping();
        }
    }

    /// `contraction` is the new KKT violation over the old. If that is poor, the Hessian is renewed.
    fn plan_after_step(&mut self, contraction: f64) {
        let last = std::mem::replace(&mut self.next, Move::Accelerate);
        if self.is_quadratic {
            return;
        }
        if matches!(last, Move::Return | Move::Halve) || self.damping > 0.0 {
            self.damping /= DAMPING_FACTOR;
            self.recent.clear();
            self.next = Move::Newton;
            self.wants_curvature = true;
            return;
        }
        if !self.settled {
            self.recent.truncate(MEMORY - 1);
            if last != Move::Predict {
                self.recent.insert(0, self.trial.clone());
            }
            self.extra_rounds += f64::from(self.rounds >= 2);
        }
        // A Hessian costs about one round for every ten columns. It is renewed once the extra rounds have cost as much.
        let paid_for = self.settled && self.extra_rounds > self.state.set.slots.len() as f64 / 10.0;
        let slow = !self.settled && (contraction > 0.5 || self.rounds.is_multiple_of(6));
        self.wants_curvature |= paid_for || slow || self.cost_model.is_sweeping;
    }
}
