//! A whole fit: paths, a choice, and the model that results.

mod curvature;
pub(crate) mod notes;
pub(crate) mod paths;
mod shapes;

use std::collections::HashSet;

use crate::data::by_output;
use crate::error::require;
use crate::folds::{FULL_FIT, FoldPlan};
use crate::linalg::dot;
use crate::model::HeldOut;
use crate::objective::CvProblem;
use crate::options::Settings;
use crate::path::budget::{self, Budget};
use crate::prepare::PreparedFit;
use crate::prepare::coding::TargetCoding;
use crate::prepare::related::{Related, split_off_test};
use crate::runtime::{Observer, Workers};
use crate::search::{Offer, Subsample, search};
use crate::select::{self, Choice, Selection, VoteRules};
use crate::solver::FoldPath;
use crate::{
    Counts, CrossValidation, Curve, Data, Logged, Model, Note, Options, Origin, Path, Performance, Predictor, Result,
    Solution, Survival, Variable,
};
use paths::PathSet;

/// Fits a model; by default, the lasso with lambda chosen by 10-fold cross-validation.
///
/// The observer hears of progress and can cancel; [`UNWATCHED`](crate::UNWATCHED) does neither.
pub fn fit(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Model> {
    let prepared = PreparedFit::new(data, options)?;
    let mut model = prepared.run(prepared.settings.repeats, observer, |workers| {
        let plan = plan_for(&prepared, &prepared.rows)?;
        let mut model = fit_plan(&prepared, &plan, &prepared.rows, workers)?;
        model.notes.splice(..0, notes::about_data(&prepared, &model, Some(&plan)));
        model.notes.extend(notes::separation(&prepared, &model, Some(&prepared.rows)));
        if options.smooth.is_none() && prepared.scope.is_none() && !prepared.settings.is_fixed() {
            model.notes.extend(curvature::note(&prepared, &model));
        }
        Ok(model)
    })?;
    model.subjects =
        data.subjects.as_ref().map(|keys| Counts::from_iter(prepared.rows.iter().map(|&row| keys[row])).iter().len());
    if !prepared.test_rows.is_empty() {
        model.test = Some(prepared.performance(&[prepared.held_out(&model, &prepared.test_rows)?]));
    }
    Ok(model)
}

/// The rows that [`fit`] would keep as its test set, so that preparing the data can ignore them too.
pub fn test_rows(data: &Data, options: &Options) -> Result<Vec<usize>> {
    // The predictors may not be ready. Their cells are only compared, to keep copies of a row together.
    let settings = Settings::new(options)?;
    let rows = data.checked_rows()?;
    let weights = data.row_weights();
    let encoded_target = TargetCoding::infer(data, &rows, &weights, options)?.encode(data, &weights)?;
    Ok(split_off_test(data, &settings, &encoded_target, &Related::new(data, &settings, rows))?.1)
}

/// The solutions along a whole grid, with no cross-validation.
///
/// ```
/// use riata::{Data, Design, Options, UNWATCHED};
///
/// let x = [1.0, 0.0, 2.0, 1.0, 3.0, 0.0, 4.0, 2.0];
/// let data = Data::new(Design::from_rows(&x[..], 4, 2)?, vec![1.1, 1.9, 3.2, 3.9]);
/// let path = riata::path(&data, &Options::new().lambdas([10.0, 0.1]), UNWATCHED)?;
/// assert!(path.solutions[0].columns.is_empty());
/// assert_eq!(path.solutions[1].columns, [0]);
/// # Ok::<(), riata::Error>(())
/// ```
pub fn path(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Path> {
    options.refuse_tuning("for a path, which is not cross-validated")?;
    let prepared = PreparedFit::new(data, options)?;
    require!(prepared.settings.l1_ratios.len() == 1, Options, "a path takes one l1_ratio");
    require!(!prepared.settings.relaxes, Options, "relax has no meaning for a path, as its blend is tuned on folds");
    let folded = data.fold_ids.is_some() || data.fold_by.is_some() || data.splits.is_some();
    require!(
        !folded && prepared.test_rows.is_empty(),
        Options,
        "folds and test sets have no meaning for a path, which holds no rows out"
    );
    plain_path(&prepared, None, observer)
}

/// A model's solutions at other values of lambda: solved, never interpolated, from the largest down.
///
/// `data` and `options` are those that it was fitted with. It keeps the model's `l1_ratio` and blend.
pub fn solve_at(
    data: &Data,
    options: &Options,
    model: &Model,
    lambdas: &[f64],
    observer: &dyn Observer,
) -> Result<Path> {
    let mut prepared = PreparedFit::new(data, options)?;
    require!(
        (&data.feature_names(), prepared.rows.len(), &data.source) == (&model.feature_names, model.rows, &model.source)
            && (prepared.coding.family, prepared.settings.penalty) == (model.family, model.penalty)
            && prepared.coding.parameters == model.parameters
            && (model.concavity.is_none() || model.concavity == prepared.settings.concavity()),
        Data,
        "these are not the data and the options that the model was fitted with"
    );
    prepared.settings.fix(model.l1_ratio, lambdas)?;
    plain_path(&prepared, model.blend, observer)
}

fn plain_path(prepared: &PreparedFit, blend: Option<f64>, observer: &dyn Observer) -> Result<Path> {
    let method = prepared.settings.method;
    require!(
        prepared.scope.is_none(),
        Options,
        "smooth and interactions have no meaning for a path, which holds only the slopes of straight lines; fit with one lambda"
    );
    require!(
        prepared.settings.selection == Selection::Curve,
        Options,
        "the method {method} has no path without held-out rows"
    );
    prepared.run(1, observer, |workers| {
        let plan = FoldPlan::plain(prepared.problem.height(), &prepared.rows);
        prepared.require_solvable(&plan)?;
        let mut path_sets =
            paths::solve_paths(prepared, &paths::cv_problem(prepared, &prepared.problem, &plan, workers)?, workers)?;
        let wanted = path_sets.iter().position(|path_set| path_set.blend == blend).unwrap_or(0);
        Ok(Path::new(&mut path_sets[wanted].fold_paths[FULL_FIT]))
    })
}

impl PreparedFit<'_> {
    /// A model's predictions for some of the rows, beside their targets in the data's units.
    pub fn held_out(&self, model: &Predictor, rows: &[usize]) -> Result<HeldOut> {
        if !self.coding.is_logged {
            return model.held_out(self.data, &self.encoded_target, rows);
        }
        let coding = TargetCoding { is_logged: false, ..self.coding.clone() };
        model.held_out(self.data, &coding.encode(self.data, &self.problem.weights)?, rows)
    }

    /// The performance on some sets of held-out rows.
    pub fn performance(&self, sets: &[HeldOut]) -> Performance {
        Performance::in_detail(sets, self.related.dependent(self.data, &self.encoded_target))
    }
}

/// The whole fit, choice included, on some of the prepared rows.
pub(crate) fn fit_rows(prepared: &PreparedFit, rows: &[usize], workers: Workers) -> Result<Model> {
    fit_plan(prepared, &plan_for(prepared, rows)?, rows, workers)
}

fn plan_for(prepared: &PreparedFit, rows: &[usize]) -> Result<FoldPlan> {
    let is_tuned = !prepared.settings.is_fixed() || prepared.data.splits.is_some();
    let plan = if is_tuned { prepared.folds(rows)? } else { FoldPlan::plain(prepared.problem.height(), rows) };
    prepared.require_solvable(&plan).map(|()| plan)
}

/// The same in given folds of those rows.
pub(crate) fn fit_plan(prepared: &PreparedFit, plan: &FoldPlan, rows: &[usize], workers: Workers) -> Result<Model> {
    let model = match &prepared.scope {
        None => fit_cv_problem(prepared, &paths::cv_problem(prepared, &prepared.problem, plan, workers)?, workers)?,
        Some(scope) => {
            let subsample = Subsample::draw(&prepared.problem, plan);
            let offer = search(scope, &subsample, workers.part(0, usize::MAX))?;
            let (problem, _reservation) = offer.added_to(&prepared.problem)?;
            fit_offer(prepared, &offer, &subsample, &paths::cv_problem(prepared, &problem, plan, workers)?, workers)?
        }
    };
    complete(prepared, model, rows)
}

/// As `fit_cv_problem`, for a problem that has the offer's curves and pairs.
pub(crate) fn fit_offer(
    prepared: &PreparedFit,
    offer: &Offer,
    subsample: &Subsample,
    cv_problem: &CvProblem,
    workers: Workers,
) -> Result<Model> {
    let mut model = fit_cv_problem(prepared, cv_problem, workers)?;
    shapes::collapse(&mut model, &offer.expansion, cv_problem, subsample);
    model.notes.extend(notes::about_search(prepared, offer, &model));
    Ok(model)
}

/// Adds to a model what takes its training rows.
pub(crate) fn complete(prepared: &PreparedFit, mut model: Model, rows: &[usize]) -> Result<Model> {
    let has_positives = model.classes.is_some() || model.survival.is_some();
    model.positives =
        has_positives.then(|| rows.iter().filter(|&&row| prepared.encoded_target.values[row] == 1.0).count());
    model.estimate_baselines(prepared.data, &prepared.encoded_target, rows)?;
    if prepared.coding.is_logged {
        let sums = model.residual_sums(prepared.data, &prepared.encoded_target, rows)?;
        model.smear(sums);
    }
    Ok(model)
}

/// The part of a fit that needs no row in memory, so that streamed fits share it.
pub(crate) fn fit_cv_problem(prepared: &PreparedFit, cv_problem: &CvProblem, workers: Workers) -> Result<Model> {
    let settings = &prepared.settings;
    let plan = cv_problem.plan;
    let tuned = cv_problem.plan.folds.len() > 1;
    let mut path_sets = paths::solve_paths(prepared, cv_problem, workers)?;
    let held = cv_problem.held_weights().split_off(1);
    let curves = path_sets.iter().map(|path_set| {
        let folds = &path_set.fold_paths[1..];
        let mut curve = Curve::new((path_set.l1_ratio, path_set.blend), folds, &held, plan.repeats, settings.measure)?;
        if settings.keep_folds {
            curve.fold_solutions = folds.iter().map(FoldPath::solutions).collect();
        }
        Ok(curve)
    });
    let mut cv = tuned
        .then(|| Ok(CrossValidation::new(curves.collect::<Result<_>>()?, plan, settings.measure, settings.rule)))
        .transpose()?;
    if let Some(cv) = cv.as_mut().filter(|_| settings.keep_folds) {
        cv.predictors = out_of_fold(prepared, cv_problem, cv)?;
    }
    let PathSet { l1_ratio, blend, mut fold_paths } = path_sets.swap_remove(cv.as_ref().map_or(0, |cv| cv.best));
    let shown = settings.selection.shown_fold();
    let choice = match &cv {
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
        penalty: settings.penalty,
        concavity: settings.concavity(),
        positives: None,
        rows: cv_problem.fold_counts[FULL_FIT].training.rows as usize,
        subjects: None,
        lambda,
        l1_ratio,
        blend,
        budget: settings.budget.map(|budget| match budget {
            Budget::Bound(bound) => bound,
            Budget::Experts { rates: [sums, distances], bound } => bound / if sums > 0.0 { sums } else { distances },
        }),
        confidence,
        gap,
        votes,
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
    model.notes.extend(note.map(Note::info));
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

/// As `CrossValidation::predictors`.
fn out_of_fold(prepared: &PreparedFit, cv_problem: &CvProblem, cv: &CrossValidation) -> Result<Vec<f64>> {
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

/// The standard deviation of each column that is anywhere on the path, in rising order.
fn path_sds(cv_problem: &CvProblem, model: &Model) -> Vec<(usize, f64)> {
    let mut sds: Vec<_> =
        cv_problem.column_moments(&model.path.solutions).map(|(column, _, sd)| (column, sd)).collect();
    sds.sort_unstable_by_key(|&(column, _)| column);
    sds
}

/// The solution's columns, ordered by the standard deviation of their contribution.
fn rank(cv_problem: &CvProblem, solution: &Solution, strict: Option<&Solution>) -> Vec<Variable> {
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
