//! What the folds predict for the rows that they hold out.

use crate::data::by_output;
use crate::linalg::add_scaled;
use crate::model::Conformal;
use crate::objective::CvProblem;
use crate::prepare::PreparedFit;
use crate::solver::FoldPath;
use crate::{CrossValidation, Result};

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

/// The folds' errors near the best lambda, if the solver gave their predictions.
pub(super) fn conformal(prepared: &PreparedFit, fold_paths: &[FoldPath]) -> Result<Option<Conformal>> {
    let encoded_target = &prepared.encoded_target;
    let mut sets = Vec::from_iter(fold_paths.iter().filter_map(|fold_path| fold_path.held_out.clone()));
    let offset = prepared.data.offset.as_deref().filter(|_| !sets.is_empty());
    if let Some(offset) = by_output(offset, encoded_target.height(), encoded_target.outputs)? {
        sets.iter_mut().for_each(|(rows, predictor)| add_scaled(predictor, 1.0, &encoded_target.pick(&offset, rows)));
    }
    let samples = Vec::from_iter(sets.iter().map(|(rows, _)| encoded_target.sample(rows, &prepared.problem.weights)));
    let scored = samples.iter().zip(&sets).map(|(sample, (_, predictor))| (sample, &predictor[..], None));
    Ok(Conformal::new(&Vec::from_iter(scored)))
}
