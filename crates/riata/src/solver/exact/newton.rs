//! One member's Newton iteration: it proposes coefficients, and reviews the sums that come back.

use std::collections::BTreeSet;

use super::active_set::Face;
use super::cost_model::Budget;
use super::extrapolation::{blend, guess, objective, path_weights, same_support, secant_weights};
use super::hessian::Hessian;
use super::quadratic::{Quadratic, Task};
use super::sweeps::{self, Sweeps};
use super::workspace::Workspace;
use crate::linalg::largest_magnitude;
use crate::objective::{Point, Query, Rooted, Study, Sums};
use crate::penalty::{Strength, norm};
use crate::runtime::Workers;
use crate::solver::fold_state::Walker;
use crate::solver::working_set::keep_at;
use crate::{Error, Result, list_some};

/// Evaluations allowed at one penalty. A handful is usual.
const MOST_ROUNDS: usize = 3000;

/// A solve has failed once this many evaluations lower the objective by less than the tolerance.
const STALLED_ROUNDS: usize = 100;

/// Evaluations that may be spent on a smaller gap than is required, for squared error and for other losses.
///
/// Towards separation, a Newton step gains a factor of only e.
const HOPEFUL_QUADRATIC_ROUNDS: usize = 4;
const HOPEFUL_ROUNDS: usize = 60;

/// A standardised coefficient this many times the target's spread has run off.
const RUNAWAY: f64 = 300.0;

/// Evaluations after which sweeps give way to a matrix.
const PATIENT_ROUNDS: usize = 20;

/// Earlier points kept for extrapolating, along the path and within one solve.
const MEMORY: usize = 3;

/// Above this size, scratch costs little to allocate again, and much for every member to keep.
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
    /// A Newton step from the path, carried on to the new penalty.
    Predict,
    /// A Newton step from the best blend of the recent points.
    Accelerate,
    /// A Newton step on a fresh Hessian, which is damped until the step leads downhill.
    Newton,
    /// Half the last step. Sweeps have no matrix to damp.
    Halve,
    /// No step: the data must return to the current point before it can give the Hessian there.
    Return,
}

pub(super) struct Descent {
    pub walker: Walker,
    pub settled: bool,
    pub wants_curvature: bool,
    trial: Point,
    hessian: Hessian,
    quadratic: Quadratic,
    face: Face,
    sweeps: Sweeps,
    budget: Budget,
    pub workspace: Workspace,
    slope: Vec<f64>,
    /// Earlier solutions, newest first, each with the sum of its penalty's two weights.
    solved: Vec<(f64, Point)>,
    /// Earlier points of the present solve, newest first.
    recent: Vec<Point>,
    previous: Strength,
    aimed: Strength,
    /// The gap that it works towards, and the one that it must reach.
    tol: f64,
    required: f64,
    next: Move,
    rounds: usize,
    /// The objective at the last multiple of `STALLED_ROUNDS`.
    checkpoint: f64,
    worst_slope: f64,
    /// Evaluations that a fresh Hessian would have spared.
    extra_rounds: f64,
    /// Levenberg and Marquardt's term on the Hessian's diagonal, which shortens the step. It is 0 until a step fails.
    damping: f64,
    is_quadratic: bool,
}

impl Descent {
    pub fn new(study: &Study, member: usize) -> Self {
        Self {
            walker: Walker::new(study, member),
            settled: false,
            wants_curvature: true,
            trial: Point::default(),
            hessian: Hessian::default(),
            quadratic: Quadratic::default(),
            face: Face::default(),
            sweeps: Sweeps::default(),
            budget: Budget::default(),
            workspace: Workspace::new(&study.problem.memory, study.scalings.len()),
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
            worst_slope: f64::INFINITY,
            extra_rounds: 0.0,
            damping: 0.0,
            is_quadratic: study.problem.loss().is_quadratic(),
        }
    }

    /// Starts a solve from the present solution.
    pub fn aim(&mut self, strength: Strength, tol: f64) {
        self.aim_beyond(strength, tol, tol);
    }

    /// The same, but for the first few rounds it works towards a smaller gap than is required.
    pub fn aim_beyond(&mut self, strength: Strength, required: f64, tol: f64) {
        self.required = required;
        self.walker.strength = strength;
        self.previous = std::mem::replace(&mut self.aimed, strength);
        (self.tol, self.rounds, self.next) = (tol, 0, Move::Predict);
        self.recent.clear();
        self.damping = 0.0;
        // A Hessian that is nearly all still to be computed might as well be fresh.
        let is_mostly_new = 4 * self.hessian.diagonal.len() < self.walker.set.slots.len();
        self.wants_curvature |= is_mostly_new && !self.is_quadratic;
        self.judge();
    }

    /// Lets go of columns that are far from entering, at the cost of admitting them again if they do.
    pub fn prune(&mut self, study: &Study, l1: f64) {
        let Walker { set, point, .. } = &mut self.walker;
        if let Some(kept) = set.prune(study, point, &self.solved.iter().map(|(_, point)| point).collect::<Vec<_>>(), l1)
        {
            self.hessian.retain(&kept);
            self.quadratic.preconditioner.retain(&kept);
            for point in self.solved.iter_mut().map(|(_, point)| point).chain([point]) {
                keep_at(&mut point.coefficients, &kept);
                keep_at(&mut point.gradient, &kept);
            }
        }
    }

    /// Has the data evaluate the present coefficients again, after the caller has changed them.
    pub fn reevaluate(&mut self) {
        (self.next, self.settled) = (Move::Return, false);
    }

    /// Slopes this small leave a gap below `tol`, and coefficients about as accurate.
    fn slope_tolerance(&self) -> f64 {
        let size = self.walker.set.penalty.total_size(&self.walker.point.coefficients).max(self.walker.spread());
        (0.3 * self.tol * self.walker.null_loss / size).max(1e-16 * size)
    }

    /// Decides whether the present point is a certified solution on the working set.
    pub fn judge(&mut self) {
        let walker = &mut self.walker;
        let Point { coefficients, gradient, .. } = &walker.point;
        self.worst_slope = walker.set.penalty.slope(walker.strength, coefficients, gradient, &mut self.slope);
        // Rounding may keep the slope above a very tight goal. The gap alone decides then.
        let floor = if self.rounds > 8 { 1e-10 * self.walker.spread() } else { 0.0 };
        self.settled = self.walker.constant;
        if !self.settled && self.worst_slope <= floor.max(4.0 * self.slope_tolerance()) {
            self.walker.measure_gap(&self.slope);
            self.settled = self.walker.gap <= self.tol;
        }
    }

    pub fn propose(&mut self, sums: &dyn Sums, workers: Workers) -> Result<()> {
        let Walker { set, point, strength, .. } = &self.walker;
        match self.next {
            Move::Return => self.trial.coefficients.clone_from(&point.coefficients),
            Move::Halve => {
                let pairs = self.trial.coefficients.iter_mut().zip(&point.coefficients);
                pairs.for_each(|(trial, own)| *trial = 0.5 * (*trial + own));
            }
            Move::Predict | Move::Accelerate | Move::Newton => {
                let is_new = self.next == Move::Predict;
                if let Some(rooted) = sums.rooted() {
                    self.budget.is_short_of_memory = !self.workspace.allows_matrix(set.slots.len());
                    self.budget.review(set, *strength, self.is_quadratic, rooted.costs(set.member, &set.slots), is_new);
                }
                if std::mem::take(&mut self.wants_curvature) {
                    self.hessian.clear();
                    self.quadratic.preconditioner.clear();
                    self.extra_rounds = 0.0;
                }
                if let Some(rooted) = sums.rooted().filter(|_| self.budget.is_sweeping) {
                    self.sweep(rooted, workers)?;
                }
                if !self.budget.is_sweeping {
                    self.take_newton_step(sums, workers)?;
                }
                if is_new {
                    let now = self.previous.l1 + self.previous.l2;
                    // The oldest point lends its memory.
                    let oldest = if self.solved.len() == MEMORY { self.solved.pop() } else { None };
                    let (_, mut newest) = oldest.unwrap_or_default();
                    newest.copy_from(&self.walker.point);
                    self.solved.retain(|(level, _)| *level > now);
                    self.solved.insert(0, (now, newest));
                }
            }
        }
        Ok(())
    }

    /// The weights of the first earlier solutions that carry the path on to the new penalty.
    fn prediction(&self) -> Vec<f64> {
        let [now, next] = [self.previous, self.walker.strength].map(|strength| strength.l1 + strength.l2);
        let is_near = |(before, _): &(f64, Point)| next < now && now - next <= 2.0 * (before - now);
        // Carried on past a jump, a path that is not convex could land by another local minimum.
        if self.next != Move::Predict
            || self.damping > 0.0
            || self.walker.set.penalty.taper.is_some()
            || !self.solved.first().is_some_and(is_near)
        {
            return Vec::new();
        }
        // A straight line is best across kinks, unless a Newton step will mend the guess and the gradient curves.
        let least = if self.is_quadratic || self.budget.is_sweeping { 1 } else { self.solved.len().min(2) };
        let smooth = self.solved.iter().take_while(|(_, older)| same_support(&self.walker.point, older)).count();
        path_weights(self.solved[..smooth.max(least)].iter().map(|(level, _)| *level), now, next)
    }

    /// The slope at which a step may stop. A model isn't worth solving much beyond its own error.
    fn step_tolerance(&self, model_error: f64) -> f64 {
        self.slope_tolerance().min(0.1 * self.worst_slope).max(model_error * self.worst_slope)
    }

    fn sweep(&mut self, data: &dyn Rooted, workers: Workers) -> Result<()> {
        if (self.budget.is_proven() || self.budget.is_short_of_memory) && !self.hessian.diagonal.is_empty() {
            (self.hessian, self.quadratic) = (Hessian::default(), Quadratic::default());
        }
        self.workspace.resize(self.walker.set.slots.len(), self.hessian.diagonal.len(), self.budget.packed_bytes)?;
        let model_error = match self.next {
            _ if self.is_quadratic => 1e-5,
            Move::Predict => 2e-2,
            _ => 1e-3,
        };
        // The slopes that a sweep removes are larger than those that it leaves.
        let tolerance = 2.0 * self.step_tolerance(model_error);
        let Walker { set, point, strength, .. } = &self.walker;
        let (weights, others) = (self.prediction(), self.solved.iter().map(|(_, older)| older).collect::<Vec<_>>());
        guess(&set.penalty, point, &others, &weights, &mut self.trial.coefficients);
        let most_sweeps = self.budget.patience();
        let task = sweeps::Task { set, origin: point, strength: *strength, tolerance, most_sweeps, workers };
        let made = self.sweeps.minimize(data, &task, &mut self.trial.coefficients)?;
        match made.filter(|_| self.rounds < PATIENT_ROUNDS) {
            Some(sweeps) => self.budget.spend(sweeps),
            None => self.budget.give_up(self.rounds >= STALLED_ROUNDS),
        }
        Ok(())
    }

    fn take_newton_step(&mut self, sums: &dyn Sums, workers: Workers) -> Result<()> {
        let size = self.walker.set.slots.len();
        self.workspace.resize(size, size, 0)?;
        self.hessian.complete(sums, &self.walker.set, workers)?;
        self.minimize_model(workers)?;
        if !self.is_quadratic {
            let longest = LONGEST_STEP + largest_magnitude(&self.walker.point.coefficients);
            if !self.step().all(|change| change.abs() <= longest) {
                // With this much damping, no step of a convex model is longer.
                self.damping = (DAMPING_FACTOR * self.damping).max(norm(&self.slope) / longest);
                self.minimize_model(workers)?;
            }
        }
        if size > KEPT_SCRATCH {
            self.face = Face::default();
            self.quadratic.free_scratch();
        }
        Ok(())
    }

    /// The proposed change in each coefficient.
    fn step(&self) -> impl Iterator<Item = f64> {
        self.trial.coefficients.iter().zip(&self.walker.point.coefficients).map(|(trial, own)| trial - own)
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
        let Walker { set, point, strength, .. } = &self.walker;
        if self.hessian.damp(self.damping) {
            self.quadratic.preconditioner.clear();
        }
        let hessian = &self.hessian;
        self.face.locate(&set.penalty, *strength, &point.coefficients, &hessian.diagonal);
        let mut weights = self.prediction();
        let mut others: Vec<&Point> = self.solved[..weights.len()].iter().map(|(_, older)| older).collect();
        if self.next == Move::Accelerate && !self.is_quadratic {
            let usable = |older: &&Point| older.gradient.len() == point.gradient.len() && same_support(point, older);
            others.extend(self.recent.iter().take_while(usable));
            weights = secant_weights(&self.face, point, &self.slope, &others);
        }
        blend(&self.face, hessian, point, &others, &weights, &mut self.trial);
        let task = Task { hessian, penalty: &set.penalty, strength: *strength, tolerance, workers };
        self.quadratic.minimize(task, &mut self.trial)
    }

    /// Whether its next proposal is the first at this penalty, and it has left the null model.
    pub fn is_setting_out(&self) -> bool {
        self.next == Move::Predict && self.walker.set.slots.len() > 1
    }

    pub fn query(&mut self) -> Query<'_> {
        Query { member: self.walker.set.member, slots: &self.walker.set.slots, point: &mut self.trial }
    }

    /// Accepts the evaluated proposal if it is no worse, and chooses the next move.
    pub fn review(&mut self, study: &Study) -> Result<()> {
        self.rounds += 1;
        if self.rounds > if self.is_quadratic { HOPEFUL_QUADRATIC_ROUNDS } else { HOPEFUL_ROUNDS } {
            self.tol = self.required;
        }
        // So near the minimum, a step gains less than a plainly written loss loses to rounding.
        let rounding = if self.worst_slope <= 1e-6 * self.walker.spread() { 1e-10 } else { 1e-13 };
        let Walker { set, point, strength, null_loss, .. } = &mut self.walker;
        let rise = || objective(&set.penalty, *strength, &self.trial) - objective(&set.penalty, *strength, point);
        if self.is_quadratic || self.next == Move::Return || rise() <= rounding * *null_loss {
            std::mem::swap(point, &mut self.trial);
            self.walker.moved = true;
            let before = self.worst_slope;
            self.judge();
            self.plan_after_step(self.worst_slope / before);
        } else if !matches!(self.next, Move::Newton | Move::Halve) {
            self.next = Move::Return;
        } else if self.budget.is_sweeping {
            self.next = Move::Halve;
        } else {
            self.raise_damping();
        }
        if self.settled || !self.has_stalled() {
            return Ok(());
        }
        self.walker.measure_gap(&self.slope);
        Err(self.runaway(study).unwrap_or(Error::NotConverged {
            lambda: f64::NAN,
            gap: self.walker.gap,
            tol: self.tol,
        }))
    }

    fn has_stalled(&mut self) -> bool {
        if !self.rounds.is_multiple_of(STALLED_ROUNDS) {
            return false;
        }
        let Walker { set, point, strength, null_loss, .. } = &self.walker;
        let now = objective(&set.penalty, *strength, point);
        let before = std::mem::replace(&mut self.checkpoint, now);
        let is_falling = self.rounds == STALLED_ROUNDS || before - now > self.tol * null_loss;
        !is_falling || self.rounds >= MOST_ROUNDS
    }

    /// Names the columns whose unpenalised coefficients have grown too large to certify, if there are any.
    fn runaway(&self, study: &Study) -> Option<Error> {
        let Walker { set, point, strength, .. } = &self.walker;
        let least = (RUNAWAY * self.walker.spread()).max(0.1 * largest_magnitude(&point.coefficients));
        let is_free = |index: usize| {
            let has_l1 = strength.l1 * set.penalty.l1[index] > 0.0 && set.penalty.taper.is_none();
            !has_l1 && strength.l2 * set.penalty.l2[index] == 0.0
        };
        let huge = (0..set.slots.len()).filter(|&index| is_free(index) && point.coefficients[index].abs() >= least);
        let places = huge.map(|index| study.problem.locate(set.slots[index]).1).filter(|&place| place > 0);
        let columns = BTreeSet::from_iter(places.map(|place| study.problem.layout.columns[place].column));
        let name = |&column: &usize| match study.problem.names {
            Some(names) => format!("'{}'", names[column]),
            None => format!("'x{column}'"),
        };
        let names = Vec::from_iter(columns.iter().map(name));
        let rows = if set.member == 0 { "" } else { " on the training rows of a fold" };
        let separates = if self.is_quadratic { "" } else { ", or fit some rows perfectly" };
        (!names.is_empty()).then(|| {
            Error::Unbounded(format!(
                "with no penalty, the coefficients of {} grow too large to be determined{rows}. These columns are \
                 almost copies of others{separates}. Leave one out, or give them a penalty",
                list_some(&names, 6)
            ))
        })
    }

    fn plan_after_step(&mut self, contraction: f64) {
        let last = std::mem::replace(&mut self.next, Move::Accelerate);
        if self.is_quadratic {
            return;
        }
        if matches!(last, Move::Return | Move::Halve) || self.damping > 0.0 {
            self.damping /= DAMPING_FACTOR;
            self.recent.clear();
            (self.next, self.wants_curvature) = (Move::Newton, true);
            return;
        }
        if !self.settled {
            self.recent.truncate(MEMORY - 1);
            if last != Move::Predict {
                self.recent.insert(0, self.trial.clone());
            }
            self.extra_rounds += f64::from(self.rounds >= 2);
        }
        // A Hessian costs about one evaluation for every ten columns.
        let paid_for = self.settled && self.extra_rounds > self.walker.set.slots.len() as f64 / 10.0;
        let slow = !self.settled && (contraction > 0.5 || self.rounds.is_multiple_of(6));
        self.wants_curvature |= paid_for || slow || self.budget.is_sweeping;
    }
}
