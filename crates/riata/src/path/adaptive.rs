//! The adaptive lasso (Zou 2006): each variable's l1 is divided by its size in a first fit.

use super::solve_one;
use crate::folds::FULL_FIT;
use crate::objective::{CvProblem, Group};
use crate::penalty::norm;
use crate::runtime::Workers;
use crate::solver::{ExactSolver, GridPoint, Record};
use crate::{Convention, Result, Solution};

/// The tolerance of the first stage, which only sets weights, and the share of it to aim at.
const FIRST_STAGE: (f64, f64) = (1e-6, 1e-2);

/// Weights each fold's l1 by how small a variable is in a ridge fit to that fold's own rows.
///
/// The ridge weight is fixed by the shape of the data, as tuning it would let held-out rows in.
pub(crate) fn set_weights(cv_problem: &mut CvProblem, workers: Workers) -> Result<()> {
    let layout = &cv_problem.problem.layout;
    let null = ExactSolver::start(cv_problem, FIRST_STAGE.0, Record::None, workers)?;
    let ridge = null.typical_curvature()? * (layout.width() - 1) as f64 / cv_problem.rows(FULL_FIT);
    drop(null);
    let solutions =
        solve_one(cv_problem, GridPoint::new(ridge, 0.0, Convention::Mean), FIRST_STAGE, Record::All, workers)?;
    let adaptive_weights = |(fold, solution): (usize, &Solution)| {
        let sizes = cv_problem.sizes(fold, solution).into_iter().zip(&layout.groups);
        let sizes: Vec<f64> = sizes
            .map(|(sizes, group)| if group.is_free() { 0.0 } else { norm(&sizes) * group.l2 / group.l1 })
            .collect();
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let adaptive_weight = |(size, group): (f64, &Group)| {
            if group.is_free() || largest == 0.0 { 1.0 } else { largest / size }
        };
        sizes.into_iter().zip(&layout.groups).map(adaptive_weight).collect()
    };
    cv_problem.adaptive_weights = solutions.iter().enumerate().map(adaptive_weights).collect();
    Ok(())
}
