//! A rough fit of the group lasso, whose residuals the search tests further terms against.

use super::{Offer, Subsample};
use crate::folds::{FULL_FIT, FoldPlan};
use crate::linalg::total;
use crate::objective::CvProblem;
use crate::penalty::norm;
use crate::runtime::Workers;
use crate::solver::{ExactSolver, GridPoint, PathSolver, Record};
use crate::{Convention, Measure, Result};

const TOL: f64 = 1e-2;

/// Each lambda is this share of the one before, down to about a ten-thousandth of the first.
const STEP: f64 = 0.6;
const MOST_STEPS: i32 = 18;

/// Lambda ends this far above the largest gradients of noise. A fit that went further would absorb, with the terms that
/// it has, much of what the terms that it lacks could show.
const MARGIN: f64 = 1.5;

pub(super) struct Pilot {
    /// The loss's weighted derivatives at the subsample's rows, output after output.
    pub slopes: Vec<f64>,
    /// The columns with a coefficient, rising.
    pub selected: Vec<usize>,
    /// For each term of the offer, whether it has any of those.
    pub uses_term: Vec<bool>,
}

/// Fits the lines and the offer to all the subsample's rows.
///
/// It needs no folds, as lambda falls only to a multiple of the noise in a gradient, which the residuals show. That is
/// the idea of the scaled lasso (Sun and Zhang 2012).
pub(super) fn fit(subsample: &Subsample, offer: &Offer, workers: Workers) -> Result<Pilot> {
    let (problem, _reservation) = offer.added_to(&subsample.problem)?;
    let layout = &problem.layout;
    let rows = &subsample.rows;
    let plan = FoldPlan::plain(problem.height(), rows);
    let cv_problem = CvProblem::new(&problem, &plan, Measure::Deviance, workers)?;
    let mut solver = ExactSolver::start(&cv_problem, TOL, Record::None, workers)?;
    let null_noise = norm(&problem.slopes_at(&solver.solution(FULL_FIT).0, rows)) / total(&subsample.weights);
    // The more groups to a row, the larger the largest among those that are noise.
    let multiple = MARGIN * (2.0 * (2.0 + 10.0 * layout.groups.len() as f64 / rows.len() as f64).ln()).sqrt();
    let top = solver.top();
    for lambda in (1..=MOST_STEPS).map(|step| top * STEP.powi(step)).filter(|&lambda| lambda > 0.0) {
        let explained = solver.advance(GridPoint::new(lambda, 1.0, Convention::Mean))?[FULL_FIT].explained;
        let left = (1.0 - explained).max(0.0);
        if STEP.sqrt() * lambda <= multiple * null_noise * left.sqrt() {
            break;
        }
        // The tolerance is a share of the null model's loss, and must stay well below what is left of that.
        solver.aim = left;
    }
    let solution = solver.solution(FULL_FIT).0;
    let selected = solution.used_columns();
    let uses_term = layout.basis_groups.iter().map(|group| layout.has_any(group, &selected)).collect();
    Ok(Pilot { slopes: problem.slopes_at(&solution, rows), selected, uses_term })
}
