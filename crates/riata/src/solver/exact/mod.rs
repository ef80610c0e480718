//! The exact solver: all members walk down the path together, and each solution is certified.

mod active_set;
mod cholesky;
mod cost_model;
mod extrapolation;
mod hessian;
mod newton;
mod preconditioner;
mod quadratic;
mod sweeps;
mod workspace;

use newton::Descent;

use super::fold_state::Walker;
use super::{Level, Record, Solution, Standing, Trace, Tracer, Walkers};
use crate::objective::{Study, Sums};
use crate::penalty::Strength;
use crate::runtime::Reservation;
use crate::runtime::Workers;
use crate::{Measure, Result};

/// The null model sets the grid's top, so it is solved well beyond the usual tolerance.
const NULL_TOL: f64 = 1e-10;

/// The tolerance of the stops made on the way to a distant penalty.
const WAYPOINT_TOL: f64 = 1e-3;

/// A fold whose score alone is returned may have `tol` as its gap once for each this many rows. The
/// errors that this leaves average out, and the curve stays within 1e-4 of a very tight solve's.
const ROWS_PER_SLACK: f64 = 100.0;
const MOST_SLACK: f64 = 30.0;

/// The share of the null model's held-out error below which the tolerance tightens, and the least factor on it.
const TINY_ERROR: f64 = 1e-3;
const MOST_TIGHTENING: f64 = 1e-7;

/// Against the mean squared error: just enough for a refit to pick the shortest of equally good solutions.
const LINEAR_RIDGE: f64 = 1e-10;

pub(crate) struct Exact<'a> {
    study: &'a Study<'a>,
    sums: Box<dyn Sums + 'a>,
    descents: Vec<Descent>,
    traces: Vec<Trace>,
    record: Record,
    tol: f64,
    /// The share of `tol` that each solve works towards for its first rounds.
    pub aim: f64,
    fold_slack: f64,
    workers: Workers<'a>,
    reservation: Reservation,
}

impl<'a> Exact<'a> {
    /// A weight for `refit` that only keeps the solution finite, however separable the classes.
    pub const FAINT_RIDGE: f64 = 1e-3;

    /// Puts every member at its null model: the intercept, the offset and the unpenalised columns.
    pub fn start(study: &'a Study<'a>, tol: f64, record: Record, workers: Workers<'a>) -> Result<Self> {
        let reservation = study.reserve_for_solver()?;
        let sums = study.sums();
        let members = 0..study.scalings.len();
        let descents = members.clone().map(|member| Descent::new(study, member)).collect();
        let traces = members.map(|_| Trace::default()).collect();
        let fold_slack = (study.sides[0].training.rows / ROWS_PER_SLACK).min(MOST_SLACK);
        let mut exact = Self { study, sums, descents, traces, record, tol, aim: 1.0, fold_slack, workers, reservation };
        exact.step()?;
        let groups = &study.problem.layout.groups;
        let free = (1..groups.len()).filter(|&group| groups[group].is_free());
        let free: Vec<usize> = free.flat_map(|group| study.problem.blocks_of(group)).collect();
        exact.each(|descent, _| {
            descent.walker.adopt_null_loss();
            descent.aim_beyond(Strength::default(), tol.max(NULL_TOL), NULL_TOL);
        })?;
        exact.settle()?;
        for (descent, trace) in exact.descents.iter().zip(&mut exact.traces) {
            trace.null = descent.walker.solution(study);
        }
        if study.problem.taper.is_some() {
            let curvatures = exact.descents.iter_mut().zip(exact.sums.typical_curvatures()?);
            curvatures.for_each(|(descent, curvature)| descent.walker.set.curvature = curvature.max(1e-100));
        }
        exact.each(|descent, sums| {
            descent.walker.adopt_null_loss();
            descent.walker.admit(study, sums, &free);
            descent.aim_beyond(Strength::default(), tol.max(NULL_TOL), NULL_TOL.max(tol * tol));
        })?;
        exact.settle()?;
        exact.scan()?;
        for (Descent { walker, .. }, trace) in exact.descents.iter_mut().zip(&mut exact.traces) {
            walker.set.suspects.clear();
            walker.strength.l1 = walker.set.scores.start_from_top(study, &*exact.sums);
            trace.null_validation = walker.standing(study, &*exact.sums).validation;
        }
        Ok(exact)
    }

    /// The smallest l1 at which the first member's solution is its null model.
    pub fn top(&self) -> f64 {
        self.descents[0].walker.strength.l1
    }

    /// For squared error, the standard deviation of the first member's target.
    pub fn spread(&self) -> f64 {
        self.descents[0].walker.spread()
    }

    pub fn typical_curvature(&self) -> Result<f64> {
        Ok(self.sums.typical_curvatures()?[0])
    }

    pub fn strength_at(&self, level: Level) -> Strength {
        self.descents[0].walker.strength_at(self.study, level)
    }

    pub(super) fn into_parts(self) -> (Box<dyn Sums + 'a>, Reservation, Vec<(Walker, Trace)>) {
        (
            self.sums,
            self.reservation,
            self.descents.into_iter().map(|descent| descent.walker).zip(self.traces).collect(),
        )
    }

    /// Fits each member that has a set of groups to those alone, with no l1 penalty.
    ///
    /// Unless the loss is squared error, `ridge` weighs half the squared coefficients against its sum.
    /// A member with no set stays where it is.
    pub fn refit(&mut self, sets: &[Option<&[usize]>], ridge: f64, tol: f64) -> Result<()> {
        let (study, is_quadratic) = (self.study, self.study.problem.loss().is_quadratic());
        let ridges: Vec<f64> = (0..sets.len())
            .map(|member| if is_quadratic { LINEAR_RIDGE } else { ridge / study.rows(member) })
            .collect();
        self.each(|descent, sums| {
            let member = descent.walker.set.member;
            if let Some(groups) = sets[member] {
                let moved = descent.walker.restrict(study, sums, groups, ridges[member]);
                descent.aim(descent.walker.strength, tol);
                if moved {
                    descent.reevaluate();
                }
            }
        })?;
        self.settle()
    }

    pub fn validation(&self, member: usize) -> f64 {
        self.sums.validation(member, self.study.measure)
    }

    /// A member's present solution, and its gap.
    pub fn solution(&self, member: usize) -> (Solution, f64) {
        let walker = &self.descents[member].walker;
        (walker.solution(self.study), walker.gap)
    }

    fn each(&mut self, work: impl Fn(&mut Descent, &dyn Sums) + Sync) -> Result<()> {
        let sums = &*self.sums;
        let work = |descent| {
            work(descent, sums);
            Ok(())
        };
        self.workers.map(&mut self.descents, work).map(drop)
    }

    /// One proposal and one evaluation for every unsettled member.
    fn step(&mut self) -> Result<()> {
        let workers = self.workers;
        let mut moving: Vec<&mut Descent> = self.descents.iter_mut().filter(|descent| !descent.settled).collect();
        // Folds renew a shared Hessian as they set out for a new penalty, and their own if it fails them.
        let wanted = moving.iter().any(|descent| descent.wants_curvature);
        let together = wanted
            && moving.len() > 3
            && moving.iter().all(|descent| descent.is_setting_out())
            && self.sums.shares_curvature();
        moving.iter_mut().for_each(|descent| descent.wants_curvature |= together);
        let stale = moving.iter().filter(|descent| descent.wants_curvature).map(|descent| descent.walker.set.member);
        self.sums.take_curvature(&stale.collect::<Vec<_>>(), together, workers)?;
        let sums = &*self.sums;
        workers.map(&mut moving, |descent| descent.propose(sums, workers))?;
        self.sums.evaluate(&mut moving.iter_mut().map(|descent| descent.query()).collect::<Vec<_>>(), workers)?;

        workers.map(moving, |descent| descent.review(self.study)).map(drop)
    }

    /// Solves every member on its working set.
    fn settle(&mut self) -> Result<()> {
        while self.descents.iter().any(|descent| !descent.settled) {
            self.step()?;
        }
        Ok(())
    }

    /// Scores the columns outside the working sets of the members that have moved.
    fn scan(&mut self) -> Result<()> {
        let mut walkers: Vec<&mut Walker> = self.descents.iter_mut().map(|descent| &mut descent.walker).collect();
        Walker::scan(&mut walkers, self.study, &mut *self.sums, self.workers)
    }

    /// A factor on the tolerance, which is a share of the null model's loss.
    ///
    /// Once the folds' error is a tiny share of that loss, a step down the grid would change nothing that the tolerance
    /// can see, and the curve would seem flat while it still falls. So from there the tolerance falls with the error.
    fn tightening(&self) -> f64 {
        let power = if self.study.measure == Measure::Mae { 2 } else { 1 };
        let share =
            |trace: &Trace| Some((trace.visits.last()?.standing.validation / trace.null_validation).powi(power));
        let largest = self.traces.iter().filter_map(share).fold(f64::NAN, f64::max);
        let is_tiny = self.study.problem.loss().is_quadratic() && largest < TINY_ERROR;
        if is_tiny { (largest / TINY_ERROR).max(MOST_TIGHTENING) } else { 1.0 }
    }

    /// Solves every member, on all columns, at its own strength.
    fn solve(&mut self, strengths: &[Strength], tol: f64) -> Result<()> {
        let (study, record) = (self.study, self.record);
        // A fold that scores far worse than its null model has a few extreme rows, over which nothing averages.
        let fold_tol = |trace: &Trace| {
            let excess = trace.visits.last().map_or(1.0, |last| last.standing.validation / trace.null_validation);
            tol.max((self.fold_slack / excess.max(1.0) * tol).min(WAYPOINT_TOL))
        };
        let fold_tols: Vec<f64> = self.traces.iter().map(fold_tol).collect();
        let tightening = if tol == self.tol { self.tightening().min(self.aim) } else { self.tightening() };
        if strengths[0].l1 == 0.0 {
            self.descents[0].workspace.require_for_all(study.problem.slot_count())?;
        }
        self.each(|descent, sums| {
            let member = descent.walker.set.member;
            let (strength, tol) = (strengths[member], if record.keeps(member) { tol } else { fold_tols[member] });
            if strength.l1 > 0.0 && !Walker::takes_every_column(study) {
                descent.prune(study, strength.l1);
            }
            descent.walker.prepare(study, sums, strength);
            descent.aim_beyond(strength, tol, tol * tightening);
        })?;
        loop {
            self.settle()?;
            self.scan()?;
            if self.descents.iter().all(|descent| descent.walker.set.suspects.is_empty()) {
                return Ok(());
            }
            self.each(|descent, sums| {
                if descent.walker.admit_suspects(study, sums) {
                    descent.judge();
                }
            })?;
        }
    }

    /// Halves the penalty step by step when the goal is far. That keeps working sets small.
    fn approach(&mut self, strengths: &[Strength]) -> Result<()> {
        let (now, goal) = (self.top(), strengths[0].l1);
        if goal > 0.0 && !Walker::takes_every_column(self.study) {
            let halvings = (now / goal).log2().floor() as i32;
            // Below a millionth of where it was, the solution has stopped changing.
            for halving in (1..halvings).rev().take(20) {
                let waypoint: Vec<Strength> =
                    strengths.iter().map(|strength| strength.times(2f64.powi(halving))).collect();
                self.solve(&waypoint, WAYPOINT_TOL.max(self.tol))?;
            }
        }
        Ok(())
    }
}

impl Walkers for Exact<'_> {
    fn walkers(&self) -> (Vec<&Walker>, &dyn Sums) {
        (self.descents.iter().map(|descent| &descent.walker).collect(), &*self.sums)
    }
}

impl Tracer for Exact<'_> {
    fn advance(&mut self, level: Level) -> Result<Vec<Standing>> {
        let strengths: Vec<Strength> =
            self.descents.iter().map(|descent| descent.walker.strength_at(self.study, level)).collect();
        self.approach(&strengths)?;
        self.solve(&strengths, self.tol)?;
        let (study, sums, record) = (self.study, &*self.sums, self.record);
        let visit = |(descent, trace): (&Descent, &mut Trace)| {
            Ok(descent.walker.visit(study, sums, level.lambda, record, trace))
        };
        self.workers.map(self.descents.iter().zip(&mut self.traces), visit)
    }

    fn finish(&mut self) -> Result<Vec<Trace>> {
        self.descents
            .iter()
            .zip(&mut self.traces)
            .for_each(|(descent, trace)| descent.walker.sign_off(self.study, trace));
        Ok(std::mem::take(&mut self.traces))
    }
}
