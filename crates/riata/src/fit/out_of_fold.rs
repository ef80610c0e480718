//! What the folds predict for the rows that they hold out.

use crate::data::by_output;
use crate::data::design::Rows;
use crate::linalg::add_scaled;
use crate::model::Conformal;
use crate::objective::CvProblem;
use crate::prepare::PreparedFit;
use crate::solver::FoldPath;
use crate::statistics::evenly_spaced;
use crate::{CrossValidation, Result};

/// The errors of so many rows settle a 90% interval's coverage to within a point.
const CONFORMAL_ROWS: usize = 1000;

/// As `CrossValidation::predictors`.
pub(super) fn predictors(prepared: &PreparedFit, cv_problem: &CvProblem, cv: &CrossValidation) -> Result<Vec<f64>> {
    let height = prepared.problem.height();
    let outputs = prepared.encoded_target.outputs;
    let curve = cv.curve();
    let mut sums = vec![0.0; height * outputs];
    let mut counts = vec![0.0; height];
    let offset = by_output(prepared.data.offset.as_deref(), height, outputs)?;
    for (fold, solutions) in curve.fold_solutions.iter().enumerate() {
        let predictor = solutions[curve.step(cv.rule)].apply(&cv_problem.problem.design, offset.as_deref());
        for row in cv_problem.plan.held_rows(fold + 1) {
            (0..outputs).for_each(|output| sums[row * outputs + output] += predictor[output * height + row]);
            counts[row] += 1.0;
        }
    }
    Ok(sums.iter().enumerate().map(|(cell, sum)| sum / counts[cell / outputs]).collect())
}

/// The folds' errors at this step of the grid, or at the next that they kept a solution for.
///
/// `None` for streamed rows, and where the path has no such solutions.
pub(super) fn conformal(
    prepared: &PreparedFit,
    cv_problem: &CvProblem,
    fold_paths: &[FoldPath],
    step: usize,
) -> Result<Option<Conformal>> {
    let plan = cv_problem.plan;
    if plan.partitions[0].labels.is_empty() {
        return Ok(None);
    }
    let encoded_target = &prepared.encoded_target;
    let offset = by_output(prepared.data.offset.as_deref(), encoded_target.height(), encoded_target.outputs)?;
    let rows = evenly_spaced(&prepared.rows, CONFORMAL_ROWS);
    let mut sets = Vec::new();
    // Further repeats would score the same rows again.
    for fold in 1..=(plan.folds.len() - 1) / plan.repeats {
        let Some(solution) = fold_paths[fold].points[step..].iter().find_map(|point| point.solution.as_ref()) else {
            return Ok(None);
        };
        let labels = plan.labels(fold);
        let held = Vec::from_iter(rows.iter().copied().filter(|&row| plan.folds[fold].holds(labels[row])));
        let mut predictor = solution.apply_to(&cv_problem.problem.design, &Rows::Listed(&held));
        offset.iter().for_each(|offset| add_scaled(&mut predictor, 1.0, &encoded_target.pick(offset, &held)));
        sets.extend((!held.is_empty()).then(|| (encoded_target.sample(&held, &prepared.problem.weights), predictor)));
    }
    Ok(Conformal::new(&Vec::from_iter(sets.iter().map(|(sample, predictor)| (sample, &predictor[..], None)))))
}
