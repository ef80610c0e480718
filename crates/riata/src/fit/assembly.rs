//! From a problem and its folds to a model: the paths, the choice among them, and the record of both.

use std::collections::HashSet;

use super::paths::{self, PathSet};
use super::{findings, notes, out_of_fold};
use crate::folds::FULL_FIT;
use crate::linalg::dot;
use crate::objective::CvProblem;
use crate::options::Settings;
use crate::path::budget::{self, Budget};
use crate::prepare::PreparedFit;
use crate::prepare::coding::TargetCoding;
use crate::runtime::Workers;
use crate::select::{self, Choice, Selection, VoteRules};
use crate::solver::FoldPath;
use crate::{
    CrossValidation, Curve, Logged, Model, Note, Origin, Path, Penalty, Predictor, Result, Solution, Survival, Variable,
};

/// The part of a fit that needs no row in memory, so that streamed fits share it.
pub(crate) fn fit_cv_problem(prepared: &PreparedFit, cv_problem: &CvProblem, workers: Workers) -> Result<Model> {
    let settings = &prepared.settings;
    let plan = cv_problem.plan;
    let tuned = cv_problem.plan.folds.len() > 1;
    let mut path_sets = paths::solve_paths(prepared, cv_problem, workers)?;
    let held = cv_problem.held_weights().split_off(1);
    let curves = path_sets.iter().map(|path_set| {
        let folds = &path_set.fold_paths[1..];
        let mut curve =
            Curve::new((path_set.mix.l1_ratio, path_set.blend), folds, &held, plan.repeats, settings.measure)?;
        curve.penalty = (settings.penalty == Penalty::Auto).then_some(path_set.mix.penalty);
        if settings.keep_folds {
            curve.fold_solutions = folds.iter().map(FoldPath::solutions).collect();
        }
        Ok(curve)
    });
    let mut cv = tuned
        .then(|| Ok(CrossValidation::new(curves.collect::<Result<_>>()?, plan, settings.measure, settings.rule)))
        .transpose()?;
    if let Some(cv) = cv.as_mut().filter(|_| settings.keep_folds) {
        cv.predictors = out_of_fold::predictors(prepared, cv_problem, cv)?;
    }
    let PathSet { mix, blend, mut fold_paths } = path_sets.swap_remove(cv.as_ref().map_or(0, |cv| cv.best));
    let shown = settings.selection.shown_fold();
    let mut choice = match &cv {
        Some(cv) if settings.selection == Selection::Vote => {
            let Settings { ballot, quorum, most_variables, tol, .. } = *settings;
            let rules = VoteRules { ballot, quorum, most_variables, tol, stops_early: settings.has_free_end() };
            select::vote(cv_problem, &fold_paths, cv.curve(), rules, workers)?
        }
        Some(_) if settings.selection == Selection::HoldOut => {
            select::best_on_validation(&fold_paths[shown], settings.measure)
        }
        _ => select::on_curve(&fold_paths[FULL_FIT], cv.as_ref()),
    };
    let (findings, of_findings) = findings::discover(prepared, cv_problem, &mut choice, workers)?;
    let Choice { lambda, solution, gap, strict, votes, note } = choice;
    // A vote rests on the folds' networks; any other model, on the one whose path is shown.
    let trained = if settings.selection == Selection::Vote { 1..fold_paths.len() } else { shown..shown + 1 };
    let training = fold_paths[trained]
        .iter_mut()
        .map(|fold_path| std::mem::take(&mut fold_path.history))
        .filter(|_| settings.trainer.is_some())
        .collect();
    let confidence = match settings.budget {
        Some(Budget::Experts { rates, .. }) => Some((-dot(&rates, &budget::spending(cv_problem, &solution))).exp()),
        _ => None,
    };
    let TargetCoding { family, parameters, classes, outputs, survival, .. } = prepared.coding.clone();
    let predictor = Predictor {
        parameters,
        family,
        source: prepared.data.source.clone(),
        classes,
        outputs,
        survival: survival.map(|(event, ties)| Survival { event, ties, baselines: Vec::new() }),
        feature_names: prepared.data.feature_names(),
        encodings: prepared.data.encodings.clone(),
        logs: logs(prepared, cv_problem),
        smearing: None,
        selected: rank(cv_problem, &solution, strict.as_ref()),
        shapes: Vec::new(),
        solution,
        null_intercept: fold_paths[FULL_FIT].null.intercept,
        null_rest: fold_paths[FULL_FIT].null.rest.iter().map(|output| output.intercept).collect(),
        covariates: fold_paths[FULL_FIT].covariates.take(),
        origin: Origin::default(),
    };
    let mut model = Model {
        predictor,
        method: settings.method,
        penalty: mix.penalty,
        concavity: mix.concavity(),
        positives: None,
        rows: cv_problem.fold_counts[FULL_FIT].training.rows as usize,
        subjects: None,
        lambda,
        l1_ratio: mix.l1_ratio,
        blend,
        budget: settings.budget.map(|budget| match budget {
            Budget::Bound(bound) => bound,
            Budget::Experts { rates: [sums, distances], bound } => bound / if sums > 0.0 { sums } else { distances },
        }),
        confidence,
        gap,
        votes,
        findings,
        conformal: out_of_fold::conformal(prepared, &fold_paths)?,
        training,
        path: Path::new(&mut fold_paths[shown]),
        cv: cv.filter(|_| settings.selection != Selection::HoldOut),
        test: None,
        assessment: None,
        notes: Vec::new(),
        path_sds: Vec::new(),
    };
    model.path_sds = path_sds(cv_problem, &model);
    model.notes = notes::about_fit(prepared, cv_problem, &fold_paths, &model);
    model.notes.extend(note.map(Note::info).into_iter().chain(of_findings));
    Ok(model)
}

/// Each predictor that is taken in logarithms. Unless its table says otherwise, a gap stands for their mean.
fn logs(prepared: &PreparedFit, cv_problem: &CvProblem) -> Vec<Logged> {
    if prepared.logs.is_empty() {
        return Vec::new();
    }
    let all = [Solution::new(0.0, prepared.logs.iter().map(|&column| (column, 1.0)).collect())];
    let mut logs =
        Vec::from_iter(cv_problem.column_moments(&all).map(|(column, mean, _)| Logged { column, fill: mean.exp() }));
    logs.sort_unstable_by_key(|logged| logged.column);
    logs
}

/// The standard deviation of each column that is anywhere on the path, in rising order.
fn path_sds(cv_problem: &CvProblem, model: &Model) -> Vec<(usize, f64)> {
    let mut sds: Vec<_> =
        cv_problem.column_moments(&model.path.solutions).map(|(column, _, sd)| (column, sd)).collect();
    sds.sort_unstable_by_key(|&(column, _)| column);
    sds
}

/// The solution's columns, ordered by the standard deviation of their contribution.
pub(super) fn rank(cv_problem: &CvProblem, solution: &Solution, strict: Option<&Solution>) -> Vec<Variable> {
    let size = |solution: &Solution, column: usize| {
        solution.outputs().map(|output| output.coefficient(column)).fold(0.0, f64::hypot)
    };
    let layout = &cv_problem.problem.layout;
    let free_places = layout.groups[1..].iter().filter(|group| group.is_free()).flat_map(|group| group.places.clone());
    let free: HashSet<usize> = free_places.map(|place| layout.columns[place].column).collect();
    let mut variables: Vec<(f64, Variable)> = cv_problem
        .column_moments(std::slice::from_ref(solution))
        .map(|(column, mean, sd)| {
            let survives_1se = strict.map(|strict| size(strict, column) != 0.0);
            (
                sd * size(solution, column),
                Variable { column, mean, sd, survives_1se, is_unpenalized: free.contains(&column), range: None },
            )
        })
        .collect();
    variables.sort_by(|a, b| b.0.total_cmp(&a.0));
    variables.into_iter().map(|(_, variable)| variable).collect()
}
