//! The exact solver: proximal Newton on a working set, with a duality gap as its certificate.
//!
//! To solve one lambda, `ExactSolver::solve` does this for all folds together:
//!
//! ```text
//! 1. Guess the working set by a strong rule (`screening`).
//! 2. Minimise a quadratic model of the loss plus the penalty on that set (`newton`),
//!    by active-set Newton steps (`quadratic`) or coordinate descent (`sweeps`). Or take one L-BFGS step (`quasi_newton`).
//! 3. Evaluate the true loss and gradient there. Go back to 2 until the duality gap is within `tol`.
//! 4. Check the KKT conditions of all other columns. Admit any that violate them, and go back to 2.
//! ```
//!
//! See Lee, Sun and Saunders (2014) for proximal Newton methods, and Tibshirani et al. (2012) for strong rules.

mod active_set;
mod cholesky;
mod class_centring;
mod cost_model;
mod extrapolation;
mod hessian;
mod newton;
mod preconditioner;
mod quadratic;
mod quasi_newton;
mod sweeps;
#[cfg(test)]
mod tests;
mod unbounded;
mod workspace;

use std::cell::LazyCell;

use newton::ProximalNewton;

use super::fold_state::FoldState;
use super::{FoldPath, FoldStates, GridPoint, Metrics, PathSolver, Record, Solution};
use crate::data::design::Rows;
use crate::folds::FULL_FIT;
use crate::objective::{CvProblem, Objective};
use crate::penalty::{FoldedConcave, Strength};
use crate::runtime::Reservation;
use crate::runtime::Workers;
use crate::{Measure, Result};

/// The null model sets the largest lambda, so it is solved well beyond the usual tolerance.
const NULL_TOL: f64 = 1e-10;

/// The tolerance at the intermediate lambdas on the way to a distant one.
const WAYPOINT_TOL: f64 = 1e-3;

/// A fold that gives only a score, and no coefficients, may have a gap of `tol * rows / ROWS_PER_SLACK`. The errors
/// that this leaves average out over its rows, and the curve stays within 1e-4 of a very tight solve's.
const ROWS_PER_SLACK: f64 = 100.0;
const MOST_SLACK: f64 = 30.0;

/// A further factor with curves or pairs, whose grid is coarse, so that neighbouring scores are far apart.
const EXPANDED_SLACK: f64 = 30.0;

/// The tolerance tightens once the held-out error is below this share of the null model's, by a factor down to
/// `MOST_TIGHTENING`.
const TINY_ERROR: f64 = 1e-3;
const MOST_TIGHTENING: f64 = 1e-7;

/// The ridge weight of a linear refit: just enough to pick the shortest of equally good solutions.
const LINEAR_RIDGE: f64 = 1e-10;

/// The errors of so many rows, over all folds, settle a 90% interval's coverage to within a point.
const HELD_OUT_ROWS: usize = 1000;

pub(crate) struct ExactSolver<'a> {
    cv_problem: &'a CvProblem<'a>,
    objective: Box<dyn Objective + 'a>,
    newtons: Vec<ProximalNewton>,
    fold_paths: Vec<FoldPath>,
    /// Folds with their solutions, from `mark_minimum`.
    at_minimum: Vec<(usize, Solution)>,
    record: Record,
    /// The folds whose coefficients reach the user, and so get no slack.
    pub returned: Record,
    tol: f64,
    /// The share of `tol` that each solve works towards for its first rounds.
    pub aim: f64,
    fold_slack: f64,
    workers: Workers<'a>,
    reservation: Reservation,
}

impl<'a> ExactSolver<'a> {
    /// The most coefficients for a Hessian. At this size it and its factor take 0.5 GB for each fold.
    pub const LARGEST_HESSIAN: usize = 8192;

    /// A ridge weight for `refit` that only keeps the solution finite when the classes are separable.
    pub const FAINT_RIDGE: f64 = 1e-3;

    /// Puts every fold at its null model: the intercept, the offset and the unpenalised columns.
    pub fn start(cv_problem: &'a CvProblem<'a>, tol: f64, record: Record, workers: Workers<'a>) -> Result<Self> {
        Self::start_with(cv_problem, None, tol, record, workers)
    }

    /// The same, for a path whose penalty may be concave.
    pub fn start_with(
        cv_problem: &'a CvProblem<'a>,
        concave: Option<FoldedConcave>,
        tol: f64,
        record: Record,
        workers: Workers<'a>,
    ) -> Result<Self> {
        let reservation = cv_problem.reserve_for_solver()?;
        let objective = cv_problem.objective();
        let folds = 0..cv_problem.scalings.len();
        let newtons = folds.clone().map(|fold| ProximalNewton::new(cv_problem, fold, concave)).collect();
        let fold_paths = folds.map(|_| FoldPath::default()).collect();
        let fold_slack = (cv_problem.fold_counts[FULL_FIT].training.rows / ROWS_PER_SLACK).min(MOST_SLACK);
        let is_expanded = cv_problem.problem.layout.is_expanded();
        let fold_slack = if is_expanded { EXPANDED_SLACK * fold_slack } else { fold_slack };
        let mut exact = Self {
            cv_problem,
            objective,
            newtons,
            fold_paths,
            at_minimum: Vec::new(),
            record,
            returned: record,
            tol,
            aim: 1.0,
            fold_slack,
            workers,
            reservation,
        };
        exact.step()?;
        let groups = &cv_problem.problem.layout.groups;
        let free = (1..groups.len()).filter(|&group| groups[group].is_free());
        let free: Vec<usize> = free.flat_map(|group| cv_problem.problem.blocks_of(group)).collect();
        exact.each(|newton, _| {
            newton.state.adopt_null_loss();
            newton.begin_with_aim(Strength::default(), tol.max(NULL_TOL), NULL_TOL);
        })?;
        exact.settle()?;
        for (newton, fold_path) in exact.newtons.iter().zip(&mut exact.fold_paths) {
            fold_path.null = newton.state.solution(cv_problem);
        }
        if concave.is_some() {
            let curvatures = exact.newtons.iter_mut().zip(exact.objective.typical_curvatures()?);
            curvatures.for_each(|(newton, curvature)| newton.state.set.curvature = curvature.max(1e-100));
        }
        exact.each(|newton, objective| {
            newton.state.adopt_null_loss();
            newton.state.admit(cv_problem, objective, &free);
            newton.begin_with_aim(Strength::default(), tol.max(NULL_TOL), NULL_TOL.max(tol * tol));
        })?;
        exact.settle()?;
        exact.scan()?;
        for (ProximalNewton { state, .. }, fold_path) in exact.newtons.iter_mut().zip(&mut exact.fold_paths) {
            state.set.violators.clear();
            state.strength.l1 = state.set.scores.start_from_top(cv_problem, &*exact.objective);
            fold_path.null_validation = state.metrics(cv_problem, &*exact.objective).validation;
        }
        Ok(exact)
    }

    /// The smallest l1 at which the full fit's solution is its null model.
    pub fn top(&self) -> f64 {
        self.newtons[FULL_FIT].state.strength.l1
    }

    /// For squared error, the standard deviation of the full fit's target.
    pub fn spread(&self) -> f64 {
        self.newtons[FULL_FIT].state.spread()
    }

    pub fn typical_curvature(&self) -> Result<f64> {
        Ok(self.objective.typical_curvatures()?[0])
    }

    pub fn strength_at(&self, grid_point: GridPoint) -> Strength {
        self.newtons[FULL_FIT].state.strength_at(self.cv_problem, grid_point)
    }

    pub(super) fn into_parts(self) -> (Box<dyn Objective + 'a>, Reservation, Vec<(FoldState, FoldPath)>) {
        (
            self.objective,
            self.reservation,
            self.newtons.into_iter().map(|newton| newton.state).zip(self.fold_paths).collect(),
        )
    }

    /// Refits each fold to its own set of groups, with no l1 penalty. A fold with no set stays where it is.
    ///
    /// Unless the loss is squared error, `ridge * |b|^2 / 2` is added to the summed loss.
    pub fn refit(&mut self, sets: &[Option<&[usize]>], ridge: f64, tol: f64) -> Result<()> {
        let cv_problem = self.cv_problem;
        let is_quadratic = self.cv_problem.problem.loss().is_quadratic();
        let ridges: Vec<f64> = (0..sets.len())
            .map(|fold| if is_quadratic { LINEAR_RIDGE } else { ridge / cv_problem.rows(fold) })
            .collect();
        self.each(|newton, objective| {
            let fold = newton.state.set.fold;
            if let Some(groups) = sets[fold] {
                let moved = newton.state.restrict(cv_problem, objective, groups, ridges[fold]);
                newton.begin(newton.state.strength, tol);
                if moved {
                    newton.reevaluate();
                }
            }
        })?;
        self.settle()
    }

    pub fn validation(&self, fold: usize) -> f64 {
        self.objective.validation(fold, self.cv_problem.measure)
    }

    /// A fold's present solution, and its gap.
    pub fn solution(&self, fold: usize) -> (Solution, f64) {
        let state = &self.newtons[fold].state;
        (state.solution(self.cv_problem), state.gap)
    }

    fn each(&mut self, work: impl Fn(&mut ProximalNewton, &dyn Objective) + Sync) -> Result<()> {
        let objective = &*self.objective;
        let work = |newton| {
            work(newton, objective);
            Ok(())
        };
        self.workers.map(&mut self.newtons, work).map(drop)
    }

    /// One round for every unfinished fold: each proposes coefficients, and one pass over the data evaluates them all.
    fn step(&mut self) -> Result<()> {
        let workers = self.workers;
        let mut moving: Vec<&mut ProximalNewton> = self.newtons.iter_mut().filter(|newton| !newton.settled).collect();
        // On very tall data the folds share one Hessian, which is renewed at the first step of a lambda. Later in a
        // solve, a fold renews its own.
        let wanted = moving.iter().any(|newton| newton.wants_curvature);
        let together = wanted
            && moving.len() > 3
            && moving.iter().all(|newton| newton.is_setting_out())
            && self.objective.shares_curvature();
        moving.iter_mut().for_each(|newton| newton.wants_curvature |= together);
        let stale = moving.iter().filter(|newton| newton.wants_curvature).map(|newton| newton.state.set.fold);
        self.objective.take_curvature(&stale.collect::<Vec<_>>(), together, workers)?;
        let objective = &*self.objective;
        workers.map(&mut moving, |newton| newton.propose(self.cv_problem, objective, workers))?;
        self.objective.evaluate(&mut moving.iter_mut().map(|newton| newton.query()).collect::<Vec<_>>(), workers)?;

        workers.map(moving, |newton| newton.review(self.cv_problem)).map(drop)
    }

    /// Runs rounds until every fold is certified on its working set.
    fn settle(&mut self) -> Result<()> {
        while self.newtons.iter().any(|newton| !newton.settled) {
            self.step()?;
        }
        Ok(())
    }

    /// Checks the KKT conditions outside the working sets.
    fn scan(&mut self) -> Result<()> {
        let mut states: Vec<&mut FoldState> = self.newtons.iter_mut().map(|newton| &mut newton.state).collect();
        FoldState::scan(&mut states, self.cv_problem, &mut *self.objective, self.workers)
    }

    /// A factor on the tolerance, which is a share of the null model's loss.
    ///
    /// Once the folds' error is a tiny share of that loss, a step down the grid would change nothing that the tolerance
    /// can see, and the curve would seem flat while it still falls. So from there the tolerance falls with the error.
    fn tightening(&self) -> f64 {
        let power = if self.cv_problem.measure == Measure::Mae { 2 } else { 1 };
        let share = |fold_path: &FoldPath| {
            Some((fold_path.points.last()?.metrics.validation / fold_path.null_validation).powi(power))
        };
        let largest = self.fold_paths.iter().filter_map(share).fold(f64::NAN, f64::max);
        let is_tiny = self.cv_problem.problem.loss().is_quadratic() && largest < TINY_ERROR;
        if is_tiny { (largest / TINY_ERROR).max(MOST_TIGHTENING) } else { 1.0 }
    }

    /// Solves every fold at its own strength, and certifies it on all columns.
    fn solve(&mut self, strengths: &[Strength], tol: f64) -> Result<()> {
        let cv_problem = self.cv_problem;
        let returned = self.returned;
        // A fold that scores far worse than its null model is ruled by a few extreme rows. Errors do not average out
        // there, so it gets less slack.
        let fold_tol = |fold_path: &FoldPath| {
            let excess =
                fold_path.points.last().map_or(1.0, |last| last.metrics.validation / fold_path.null_validation);
            tol.max((self.fold_slack / excess.max(1.0) * tol).min(WAYPOINT_TOL))
        };
        let fold_tols: Vec<f64> = self.fold_paths.iter().map(fold_tol).collect();
        let tightening = if tol == self.tol { self.tightening().min(self.aim) } else { self.tightening() };
        if strengths[FULL_FIT].l1 == 0.0 {
            self.newtons[FULL_FIT].workspace.require_for_all(cv_problem.problem.slot_count())?;
        }
        self.each(|newton, objective| {
            let fold = newton.state.set.fold;
            let strength = strengths[fold];
            let tol = if returned.keeps(fold) { tol } else { fold_tols[fold] };
            if strength.l1 > 0.0 && !FoldState::takes_every_column(cv_problem) {
                newton.prune(cv_problem, strength.l1);
            }
            newton.state.prepare(cv_problem, objective, strength);
            newton.begin_with_aim(strength, tol, tol * tightening);
        })?;
        loop {
            self.settle()?;
            self.scan()?;
            if self.newtons.iter().all(|newton| newton.state.set.violators.is_empty()) {
                return Ok(());
            }
            self.each(|newton, objective| {
                if newton.state.admit_violators(cv_problem, objective) {
                    newton.judge();
                }
            })?;
        }
    }

    /// Reaches a distant lambda by halving. Each solution is a warm start for the next, which keeps working sets small.
    fn approach(&mut self, strengths: &[Strength]) -> Result<()> {
        let now = self.top();
        let goal = strengths[FULL_FIT].l1;
        if goal > 0.0 && !FoldState::takes_every_column(self.cv_problem) {
            let halvings = (now / goal).log2().floor() as i32;
            // Only the last 20 halvings are solved, which span a factor of a million.
            for halving in (1..halvings).rev().take(20) {
                let waypoint: Vec<Strength> =
                    strengths.iter().map(|strength| strength.times(2f64.powi(halving))).collect();
                self.solve(&waypoint, WAYPOINT_TOL.max(self.tol))?;
            }
        }
        Ok(())
    }
}

impl FoldStates for ExactSolver<'_> {
    fn states(&self) -> (Vec<&FoldState>, &dyn Objective) {
        (self.newtons.iter().map(|newton| &newton.state).collect(), &*self.objective)
    }
}

impl PathSolver for ExactSolver<'_> {
    fn advance(&mut self, grid_point: GridPoint) -> Result<Vec<Metrics>> {
        let strengths: Vec<Strength> =
            self.newtons.iter().map(|newton| newton.state.strength_at(self.cv_problem, grid_point)).collect();
        self.approach(&strengths)?;
        self.solve(&strengths, self.tol)?;
        let cv_problem = self.cv_problem;
        let objective = &*self.objective;
        let record = self.record;
        let point = |(newton, fold_path): (&ProximalNewton, &mut FoldPath)| {
            Ok(newton.state.record(cv_problem, objective, grid_point.lambda, record, fold_path))
        };
        self.workers.map(self.newtons.iter().zip(&mut self.fold_paths), point)
    }

    fn mark_minimum(&mut self) {
        let plan = self.cv_problem.plan;
        // Further repeats would predict the same rows again.
        let folds = (0..plan.folds.len()).filter(|&fold| plan.folds[fold].held.is_some());
        let folds = folds.clone().take(folds.count() / plan.repeats);
        self.at_minimum = folds.map(|fold| (fold, self.solution(fold).0)).collect();
    }

    fn finish(&mut self) -> Result<Vec<FoldPath>> {
        self.newtons
            .iter()
            .zip(&mut self.fold_paths)
            .for_each(|(newton, fold_path)| newton.state.finish_path(self.cv_problem, fold_path));
        let plan = self.cv_problem.plan;
        let some_rows = LazyCell::new(|| plan.some_rows(HELD_OUT_ROWS));
        for (fold, solution) in self.at_minimum.drain(..) {
            let labels = plan.labels(fold);
            let rows = Vec::from_iter(some_rows.iter().copied().filter(|&row| plan.folds[fold].holds(labels[row])));
            let predictor = solution.apply_to(&self.cv_problem.problem.design, &Rows::Listed(&rows));
            self.fold_paths[fold].held_out = (!rows.is_empty()).then_some((rows, predictor));
        }
        Ok(std::mem::take(&mut self.fold_paths))
    }
}
