//! Ridge's leave-one-out predictions, which have a closed form.

use crate::error::require;
use crate::folds::Plan;
use crate::objective::{self, Study};
use crate::path::Grid;
use crate::prepare::Job;
use crate::runtime::Observer;
use crate::runtime::{Need, bytes_of};
use crate::{Data, Family, Options, Result};

/// For each given lambda, from the largest down, each row's prediction by ridge fitted to the others.
///
/// It costs one decomposition in all. Columns keep the scale that they have over all the rows.
pub fn leave_one_out(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Vec<Vec<f64>>> {
    options.refuse_tuning("for leave-one-out")?;
    let job = Job::new(data, &options.clone().family(options.family.unwrap_or(Family::Gaussian)))?;
    let (problem, (grid, _)) = (&job.problem, job.settings.grid(job.settings.l1_ratios[0], true));
    let plain = !problem.layout.is_bounded() && !problem.layout.groups[1..].iter().any(|group| group.is_free());
    let levels = match &grid {
        Grid::Given(levels) if grid.is_ridge() && job.settings.l1_ratios.len() == 1 => &levels[..],
        _ => &[],
    };
    require!(
        problem.outcome.family == Family::Gaussian
            && problem.outputs() == 1
            && plain
            && job.test_rows.is_empty()
            && job.rows.len() > 1
            && levels.last().is_some_and(|level| level.lambda > 0.0),
        Options,
        "leave-one-out needs linear ridge on two rows or more, given positive lambdas, and no bounds, unpenalised columns or test set"
    );
    // One decomposition takes about six square matrices, and each prediction is held twice.
    let side = problem.height().min(problem.layout.width());
    problem.memory.require(bytes_of([48, side, side]) + bytes_of([16, problem.height(), levels.len()]), || Need {
        what: format!("leave-one-out on {} rows and {} columns", problem.height(), data.design.columns()),
        advice: "Use folds in its place",
    })?;
    let mut predictions = job.run(1, observer, |workers| {
        let plan = Plan::plain(problem.height(), &job.rows);
        let study = Study::new(problem, &plan, job.settings.measure, workers)?;
        let weight = study.scalings[0].weight;
        objective::leave_one_out(
            &study,
            |spread| levels.iter().map(|level| level.strength_for(spread, weight).l2).collect(),
            workers,
        )
    })?;
    for residuals in &mut predictions {
        residuals.iter_mut().zip(&job.outcome.values).for_each(|(residual, target)| *residual = target - *residual);
    }
    Ok(predictions)
}
