//! Ridge's leave-one-out predictions, which have a closed form.

use crate::error::require;
use crate::folds::{FULL_FIT, FoldPlan};
use crate::objective::{self, CvProblem};
use crate::path::Grid;
use crate::prepare::PreparedFit;
use crate::runtime::Observer;
use crate::runtime::{Need, bytes_of};
use crate::{Data, Family, Options, Result};

/// For each given lambda, from the largest down, each row's prediction by ridge fitted to the others.
///
/// It costs one decomposition in all. Columns keep the scale that they have over all the rows.
pub fn leave_one_out(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Vec<Vec<f64>>> {
    options.refuse_tuning("for leave-one-out")?;
    options.refuse_findings("for leave-one-out")?;
    let prepared = PreparedFit::new(data, &options.clone().family(options.family.unwrap_or(Family::Gaussian)))?;
    let problem = &prepared.problem;
    let (grid, _) = prepared.settings.grid(prepared.settings.mixes()[0], true, false);
    let plain = !problem.layout.is_bounded() && !problem.layout.groups[1..].iter().any(|group| group.is_free());
    let grid_points = match &grid {
        Grid::Given(grid_points) if grid.is_ridge() && prepared.settings.l1_ratios.len() == 1 => &grid_points[..],
        _ => &[],
    };
    require!(
        problem.encoded_target.family == Family::Gaussian
            && problem.outputs() == 1
            && plain
            && prepared.scope.is_none()
            && !prepared.coding.is_logged
            && prepared.test_rows.is_empty()
            && prepared.rows.len() > 1
            && grid_points.last().is_some_and(|grid_point| grid_point.lambda > 0.0),
        Options,
        "leave-one-out needs linear ridge on two rows or more, given positive lambdas, and no bounds, unpenalised columns, curves, pairs, log target or test set"
    );
    // One decomposition takes about six square matrices, and each prediction is held twice.
    let side = problem.height().min(problem.layout.width());
    problem.memory.require(bytes_of([48, side, side]) + bytes_of([16, problem.height(), grid_points.len()]), || {
        Need {
            what: format!("leave-one-out on {} rows and {} columns", problem.height(), data.design.columns()),
            advice: "Use folds in its place",
        }
    })?;
    let mut predictions = prepared.run(1, observer, |workers| {
        let plan = FoldPlan::plain(problem.height(), &prepared.rows);
        let cv_problem = CvProblem::new(problem, &plan, prepared.settings.measure, workers)?;
        let weight = cv_problem.scalings[FULL_FIT].weight;
        objective::leave_one_out(
            &cv_problem,
            |spread| grid_points.iter().map(|grid_point| grid_point.strength_for(spread, weight).l2).collect(),
            workers,
        )
    })?;
    for residuals in &mut predictions {
        residuals
            .iter_mut()
            .zip(&prepared.encoded_target.values)
            .for_each(|(residual, target)| *residual = target - *residual);
    }
    Ok(predictions)
}
