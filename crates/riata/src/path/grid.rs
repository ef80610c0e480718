//! The values of lambda, and when an automatic grid ends.

use super::{PathSpec, RunningCurve};
use crate::folds::FULL_FIT;
use crate::objective::CvProblem;
use crate::runtime::Workers;
use crate::solver::{Convention, FoldPath, GridPoint, PathSolver};
use crate::{Error, Measure, Result};

/// Ridge never sets a coefficient to zero, so its largest lambda is found as if `l1_ratio` were this.
pub(super) const LEAST_RATIO: f64 = 1e-3;

/// The share of the deviance explained at which a fit has nothing left to learn.
const SATURATED: f64 = 0.999;

/// Past this share of the deviance the classes are separated. A curve that still falls only rewards overconfidence.
const SEPARATED: f64 = 0.99;

/// An automatic grid goes on to at most this many times its length.
const MOST_EXTENSION: usize = 4;

/// A concave penalty, or a measure that counts rows, gives a rough curve. A coarse grid then ends after this many rises.
const ROUGH_RISES: usize = 3;

pub(crate) enum Grid {
    /// Falling lambdas, every one of which is solved.
    Given(Vec<GridPoint>),
    Automatic {
        l1_ratio: f64,
        convention: Convention,
        count: usize,
        /// The last value over the first.
        end: f64,
        /// Whether it may end early or go on.
        adaptive: bool,
        /// Whether its steps are so long that a rise of the curve is enough to end it.
        is_coarse: bool,
    },
}

/// What the full fit's null model says about where the grid lies.
#[derive(Clone, Copy)]
pub(super) struct Top {
    /// The smallest l1 at which it is the solution.
    pub l1: f64,
    /// For squared error, the standard deviation of the target.
    pub spread: f64,
}

impl Grid {
    pub fn is_ridge(&self) -> bool {
        match self {
            Self::Given(grid_points) => grid_points.iter().all(|grid_point| grid_point.strength.l1 == 0.0),
            Self::Automatic { l1_ratio, .. } => *l1_ratio == 0.0,
        }
    }

    /// The number of values, unless the path ends early or goes on.
    pub fn len(&self) -> usize {
        match self {
            Self::Given(grid_points) => grid_points.len(),
            Self::Automatic { count, .. } => *count,
        }
    }

    pub(super) fn descend(
        &self,
        path_solver: &mut dyn PathSolver,
        cv_problem: &CvProblem,
        top: Top,
        spec: PathSpec,
        workers: Workers,
    ) -> Result<Vec<FoldPath>> {
        // A single given lambda, or a list of them with nothing to tune, is a request that must be met whole.
        let is_choice = cv_problem.scalings.len() > 1 || matches!(self, Self::Automatic { .. });
        let mut solved = 0;
        let mut unsolved = None;
        let mut curve = RunningCurve::new(cv_problem);
        // Solves one lambda. It gives `None` where the path must end.
        let mut advance = |grid_point: GridPoint, done: f64, curve: &mut RunningCurve| -> Result<_> {
            let may_run_off = spec.concave.is_some() || grid_point.lambda == 0.0;
            let all_metrics = match path_solver.advance(grid_point) {
                Err(Error::Unbounded(_) | Error::NotConverged { .. }) if may_run_off && is_choice && solved > 0 => {
                    unsolved = Some(grid_point.lambda);
                    return Ok(None);
                }
                Err(Error::NotConverged { gap, tol, .. }) => {
                    return Err(Error::NotConverged { lambda: grid_point.lambda, gap, tol });
                }
                other => other?,
            };
            solved += 1;
            let was_lowest = curve.is_lowest();
            curve.push(all_metrics.iter().map(|metrics| metrics.validation));
            // A minimum is known only one step after it, where the solutions are much the same.
            if spec.predicts && was_lowest && !curve.is_lowest() {
                path_solver.mark_minimum();
            }
            let kept_bytes: usize = all_metrics.iter().map(|metrics| metrics.kept_bytes).sum();
            cv_problem.reserve_for_solutions(spec.copies() * kept_bytes)?;
            workers.report(done);
            let is_spent = path_solver.is_spent() || all_metrics[FULL_FIT].fewest_variables > spec.most_variables;
            Ok((!is_spent).then_some(all_metrics))
        };
        match *self {
            Self::Given(ref grid_points) => {
                for (index, &grid_point) in grid_points.iter().enumerate() {
                    if advance(grid_point, (index + 1) as f64 / grid_points.len() as f64, &mut curve)?.is_none() {
                        break;
                    }
                }
            }
            Self::Automatic { l1_ratio, convention, count, end, adaptive, is_coarse } => {
                let summed = if convention == Convention::Sum { cv_problem.scalings[FULL_FIT].weight } else { 1.0 };
                // Where no column can ever enter, every lambda is as good as any other.
                let first = if top.l1 > 0.0 { summed * top.l1 / l1_ratio.max(LEAST_RATIO) } else { 1.0 };
                // With several targets l1 is in their units and l2 is not, so the grid must reach a small l2 too.
                let is_several = cv_problem.problem.loss().is_quadratic() && cv_problem.problem.outputs() > 1;
                let unit =
                    if is_several && convention == Convention::Glmnet && top.l1 > 0.0 { top.spread } else { 1.0 };
                let first = if l1_ratio == 0.0 { first / unit } else { first };
                let end = if adaptive && 0.0 < l1_ratio && l1_ratio < 1.0 { end / unit.max(1.0) } else { end };
                let is_regular =
                    spec.concave.is_none() && matches!(cv_problem.measure, Measure::Deviance | Measure::Mse);
                let enough_rises = if is_regular { 1 } else { ROUGH_RISES };
                let may_separate = cv_problem.problem.encoded_target.strata().is_some();
                for index in 0..MOST_EXTENSION * count {
                    let lambda = first * end.powf(index as f64 / (count - 1).max(1) as f64);
                    let grid_point = GridPoint::new(lambda, l1_ratio, convention);
                    let Some(all_metrics) = advance(grid_point, (index + 1) as f64 / count as f64, &mut curve)? else {
                        break;
                    };
                    let separated = may_separate && all_metrics[FULL_FIT].explained >= SEPARATED;
                    let falling = curve.is_falling() && !separated;
                    let last = index + 1 >= count;
                    let saturated = top.l1 == 0.0 || all_metrics[FULL_FIT].explained >= SATURATED;
                    let is_done = if adaptive {
                        curve.has_turned()
                            || (is_coarse && curve.rises() >= enough_rises)
                            || ((last || saturated) && !falling)
                    } else {
                        last
                    };
                    if is_done {
                        break;
                    }
                }
            }
        }
        if spec.predicts && curve.is_lowest() && unsolved.is_none() {
            path_solver.mark_minimum();
        }
        let mut fold_paths = path_solver.finish()?;
        // A relaxed fit may have solved the penalised half of the last lambda.
        fold_paths.iter_mut().for_each(|fold_path| fold_path.points.truncate(solved));
        fold_paths[FULL_FIT].unsolved = unsolved;
        Ok(fold_paths)
    }
}
