//! What a user should be told about a fit.

use crate::job::Job;
use crate::path::Trace;
use crate::sums::Study;
use crate::{Model, list_some};

pub(crate) fn about(job: &Job, study: &Study, traces: &[Trace], model: &Model) -> Vec<String> {
    let (mut notes, target) = (Vec::new(), &job.data.source.target);
    if traces[0].constant {
        return vec![format!("'{target}' is constant, so the model is the intercept alone.")];
    }
    let flat_folds = traces.iter().filter(|trace| trace.constant).count();
    if flat_folds > 0 {
        notes.push(format!("'{target}' is constant on the training rows of {flat_folds} of the folds, where the model is the intercept alone."));
    }
    let constant: Vec<&String> = study.constant_columns().map(|column| &model.feature_names[column]).collect();
    if !constant.is_empty() {
        notes.push(format!("Constant, and so left out: {}.", list_some(&constant, 5)));
    }
    let mut twins: Vec<String> = Vec::new();
    for variable in &model.selected {
        let copies = traces[model.method.shown_member()].twins.iter().filter(|(first, _)| *first == variable.column);
        let copies: Vec<&String> = copies.map(|&(_, copy)| &model.feature_names[copy]).collect();
        if !copies.is_empty() {
            twins.push(format!("{} (also {})", model.feature_names[variable.column], list_some(&copies, 20)));
        }
    }
    if !twins.is_empty() {
        notes.push(format!(
            "The data cannot tell these selected variables from their copies, so the first stands for all: {}.",
            twins.join("; ")
        ));
    }
    let chosen = model.path.lambdas.iter().position(|&lambda| Some(lambda) == model.lambda);
    if model.family.has_classes() && chosen.is_some_and(|step| model.path.explained[step] >= 0.999) {
        notes.push("The model separates the classes perfectly, so only the penalty and the tolerance keep its coefficients finite. Their sizes and its probabilities mean little.".to_owned());
    }
    if job.settings.budget.is_some() && model.lambda == Some(0.0) {
        notes.push("The fit with no penalty is within the budget, so the bound has no effect.".to_owned());
    }
    if let Some(cv) = &model.cv {
        let drawn = job.data.fold_ids.is_none() && job.data.splits.is_none();
        if drawn && cv.folds < job.settings.folds && cv.folds > 1 {
            notes.push(format!("The rows allow only {} folds.", cv.folds));
        }
        let curve = cv.curve();
        let at_end =
            curve.lambdas.len() > 1 && curve.lambdas.last() == Some(&curve.lambda_min) && curve.lambda_min > 0.0;
        if at_end
            && job.settings.most_variables == usize::MAX
            && (job.settings.has_given_grid()
                || model
                    .path
                    .solutions
                    .last()
                    .is_some_and(|last| 2 * last.used_columns().len() < model.feature_names.len().min(model.rows)))
        {
            notes.push("The best lambda is the grid's last, so a smaller one might be better still. Set lambda_end, or give smaller values.".to_owned());
        }
    }
    notes
}
