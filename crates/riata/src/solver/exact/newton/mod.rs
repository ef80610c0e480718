//! One fold's proximal Newton iteration on its working set.
//!
//! `propose` minimises a quadratic model of the loss plus the penalty. The caller evaluates the loss there, for all
//! folds at once. `review` then accepts or rejects the step, and tests the duality gap.

mod proposal;

use super::active_set::ActiveSet;
use super::cost_model::{CostModel, InnerSolver};
use super::extrapolation::penalized_loss;
use super::hessian::Hessian;
use super::quadratic::Quadratic;
use super::quasi_newton::QuasiNewton;
use super::sweeps::Sweeps;
use super::unbounded;
use super::workspace::Workspace;
use crate::objective::{CvProblem, Iterate, Query};
use crate::penalty::{FoldedConcave, Strength};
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

/// However large the Hessian, a solve that lags renews it after this many rounds.
const MOST_LAGGING_ROUNDS: f64 = 30.0;

/// Quasi-Newton steps between two renewals of the Hessian's diagonal, each of which costs about as much as three.
const ROUNDS_PER_DIAGONAL: f64 = 40.0;

/// Earlier iterates kept for extrapolating, along the path and within one solve.
const MEMORY: usize = 3;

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
    /// A proximal gradient step, after two quasi-Newton steps have failed.
    Gradient,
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
    pub quasi_newton_steps: usize,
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
    quasi_newton: QuasiNewton,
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
    pub fn new(cv_problem: &CvProblem, fold: usize, concave: Option<FoldedConcave>) -> Self {
        Self {
            state: FoldState::new(cv_problem, fold, concave),
            counters: Counters::default(),
            settled: false,
            wants_curvature: true,
            trial: Iterate::default(),
            hessian: Hessian::default(),
            quadratic: Quadratic::default(),
            active_set: ActiveSet::default(),
            sweeps: Sweeps::default(),
            quasi_newton: QuasiNewton::default(),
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
        let is_mostly_new = 4 * self.hessian.diagonal.len().max(self.quasi_newton.size()) < self.state.set.slots.len();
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
            self.quasi_newton.retain(&kept);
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

    fn uses(&self, solver: InnerSolver) -> bool {
        self.cost_model.choice == solver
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
        let is_quasi_newton = self.uses(InnerSolver::QuasiNewton);
        // For squared error, the quadratic model is the loss itself.
        let is_exact = self.is_quadratic && !is_quasi_newton;
        if self.rounds > if is_exact { QUADRATIC_ROUNDS_FOR_AIM } else { ROUNDS_FOR_AIM } {
            self.tol = self.required;
        }
        // Near the minimum a step gains less than the loss's rounding error, so a rise of that size is accepted.
        let rounding = if self.kkt_violation <= 1e-6 * self.state.spread() { 1e-10 } else { 1e-13 };
        let FoldState { set, iterate, strength, null_loss, .. } = &mut self.state;
        if is_quasi_newton && self.next != Move::Return {
            self.quasi_newton.learn(&set.penalty, iterate, &self.trial);
        }
        let rise =
            || penalized_loss(&set.penalty, *strength, &self.trial) - penalized_loss(&set.penalty, *strength, iterate);
        if is_exact || self.next == Move::Return || rise() <= rounding * *null_loss {
            std::mem::swap(iterate, &mut self.trial);
            self.state.moved = true;
            let before = self.kkt_violation;
            self.judge();
            self.plan_after_step(self.kkt_violation / before);
        } else {
            self.plan_after_rejection();
        }
        let has_stalled = !self.settled && self.has_stalled();
        if is_quasi_newton
            && !self.settled
            && self.cost_model.gives_up_quasi_newton(self.rounds, has_stalled, self.aimed)
        {
            // The next solver starts afresh, with the curvature at the present iterate.
            self.rounds = 0;
            self.next = Move::Return;
            return Ok(());
        }
        if !has_stalled {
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
        if self.uses(InnerSolver::QuasiNewton) {
            // Its last digits take as many steps as its first, long after the objective has ceased to show them.
            let before = std::mem::replace(&mut self.checkpoint, self.kkt_violation);
            return (self.rounds > STALLED_ROUNDS && self.kkt_violation > 0.5 * before) || self.rounds >= MOST_ROUNDS;
        }
        let now = penalized_loss(&set.penalty, *strength, iterate);
        let before = std::mem::replace(&mut self.checkpoint, now);
        let is_falling = self.rounds == STALLED_ROUNDS || before - now > self.tol * null_loss;
        !is_falling || self.rounds >= MOST_ROUNDS
    }

    fn plan_after_rejection(&mut self) {
        self.counters.rejections += 1;
        let is_first = !matches!(self.next, Move::Newton | Move::Gradient | Move::Halve);
        if self.uses(InnerSolver::QuasiNewton) {
            // The failed step has become a pair, which should shorten the next.
            self.next = match self.next {
                _ if is_first => Move::Newton,
                Move::Newton => Move::Gradient,
                _ => Move::Halve,
            };
        } else if is_first {
            // The Hessian was old, or the start was extrapolated. The next step has neither fault.
            self.next = Move::Return;
        } else if self.uses(InnerSolver::Sweeps) {
            self.next = Move::Halve;
        } else {
            self.raise_damping();
        }
    }

    /// `contraction` is the new KKT violation over the old. If that is poor, the Hessian is renewed.
    fn plan_after_step(&mut self, contraction: f64) {
        let last = std::mem::replace(&mut self.next, Move::Accelerate);
        if self.uses(InnerSolver::QuasiNewton) {
            self.extra_rounds += 1.0;
            self.wants_curvature |= !self.is_quadratic && self.extra_rounds >= ROUNDS_PER_DIAGONAL;
            return;
        }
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
            self.recent.insert(0, self.trial.clone());
            self.extra_rounds += f64::from(self.rounds >= 2);
        }
        // A Hessian costs about one round for every ten columns. It is renewed once the extra rounds have cost as much,
        // or half as much if the solve is lagging.
        let hessian_cost = self.state.set.slots.len() as f64 / 10.0;
        let paid_for = self.settled && self.extra_rounds > hessian_cost;
        let is_lagging = contraction > 0.5 || self.rounds.is_multiple_of(6);
        let slow =
            !self.settled && is_lagging && self.extra_rounds + 1.0 >= (0.5 * hessian_cost).min(MOST_LAGGING_ROUNDS);
        self.wants_curvature |= paid_for || slow || self.uses(InnerSolver::Sweeps);
    }
}
