//! A whole fit: paths, a choice, and the model that results.

pub(crate) mod notes;
pub(crate) mod paths;

use std::collections::HashSet;

use crate::data::by_output;
use crate::error::require;
use crate::folds::Plan;
use crate::linalg::dot;
use crate::model::HeldOut;
use crate::objective::Study;
use crate::options::Settings;
use crate::path::budget::{self, Budget};
use crate::prepare::Job;
use crate::prepare::coding::Response;
use crate::prepare::related::{Related, split_off_test};
use crate::runtime::{Observer, Workers};
use crate::select::{self, Choice, VoteRules};
use crate::solver::Trace;
use crate::{
    Counts, CrossValidation, Curve, Data, Method, Model, Note, Options, Origin, Path, Performance, Result, Solution,
    Survival, Variable,
};
use paths::Walk;

/// Fits a model; by default, the lasso with lambda chosen by 10-fold cross-validation.
///
/// The observer hears of progress and can cancel; [`UNWATCHED`](crate::UNWATCHED) does neither.
pub fn fit(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Model> {
    let job = Job::new(data, options)?;
    let mut model = job.run(job.settings.repeats, observer, |workers| {
        let plan = plan_for(&job, &job.rows)?;
        let mut model = fit_plan(&job, &plan, &job.rows, workers)?;
        model.notes.splice(..0, notes::about_data(&job, &model, Some(&plan)));
        model.notes.extend(notes::separation(&job, &model, Some(&job.rows)));
        Ok(model)
    })?;
    model.subjects =
        data.subjects.as_ref().map(|keys| Counts::from_iter(job.rows.iter().map(|&row| keys[row])).iter().len());
    if !job.test_rows.is_empty() {
        model.test = Some(job.performance(&[model.held_out(data, &job.outcome, &job.test_rows)?]));
    }
    Ok(model)
}

/// The rows that [`fit`] would keep as its test set, so that preparing the data can ignore them too.
pub fn test_rows(data: &Data, options: &Options) -> Result<Vec<usize>> {
    // The predictors may not be ready. Their cells are only compared, to keep copies of a row together.
    let settings = Settings::new(options)?;
    let rows = data.checked_rows()?;
    let weights = data.row_weights();
    let outcome = Response::infer(data, &rows, &weights, options)?.encode(data, &weights)?;
    Ok(split_off_test(data, &settings, &outcome, &Related::new(data, &settings, rows))?.1)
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
    let job = Job::new(data, options)?;
    require!(job.settings.l1_ratios.len() == 1, Options, "a path takes one l1_ratio");
    require!(!job.settings.relaxes, Options, "relax has no meaning for a path, as its blend is tuned on folds");
    let folded = data.fold_ids.is_some() || data.fold_by.is_some() || data.splits.is_some();
    require!(
        !folded && job.test_rows.is_empty(),
        Options,
        "folds and test sets have no meaning for a path, which holds no rows out"
    );
    plain_path(&job, None, observer)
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
    let mut job = Job::new(data, options)?;
    require!(
        (&data.feature_names(), job.rows.len(), &data.source) == (&model.feature_names, model.rows, &model.source)
            && (job.response.family, job.settings.penalty) == (model.family, model.penalty),
        Data,
        "these are not the data and the options that the model was fitted with"
    );
    job.settings.fix(model.l1_ratio, lambdas)?;
    plain_path(&job, model.blend, observer)
}

fn plain_path(job: &Job, blend: Option<f64>, observer: &dyn Observer) -> Result<Path> {
    let method = job.settings.method;
    require!(
        matches!(method, Method::Statistical | Method::RestrictedNeural),
        Options,
        "the method {method} has no path without held-out rows"
    );
    job.run(1, observer, |workers| {
        let plan = Plan::plain(job.problem.height(), &job.rows);
        job.require_solvable(&plan)?;
        let mut walks = paths::trace_all(job, &paths::study(job, &plan, workers)?, workers)?;
        let wanted = walks.iter().position(|walk| walk.blend == blend).unwrap_or(0);
        Ok(Path::new(&mut walks[wanted].traces[0]))
    })
}

impl Job<'_> {
    /// The performance on some sets of held-out rows.
    pub fn performance(&self, sets: &[HeldOut]) -> Performance {
        Performance::in_detail(sets, self.related.dependent(self.data, &self.outcome))
    }
}

/// The whole fit, choice included, on some of the job's rows.
pub(crate) fn fit_rows(job: &Job, rows: &[usize], workers: Workers) -> Result<Model> {
    fit_plan(job, &plan_for(job, rows)?, rows, workers)
}

fn plan_for(job: &Job, rows: &[usize]) -> Result<Plan> {
    let is_tuned = !job.settings.is_fixed() || job.data.splits.is_some();
    let plan = if is_tuned { job.folds(rows)? } else { Plan::plain(job.problem.height(), rows) };
    job.require_solvable(&plan).map(|()| plan)
}

fn fit_plan(job: &Job, plan: &Plan, rows: &[usize], workers: Workers) -> Result<Model> {
    let mut model = fit_study(job, &paths::study(job, plan, workers)?, workers)?;
    let has_positives = model.classes.is_some() || model.survival.is_some();
    model.positives = has_positives.then(|| rows.iter().filter(|&&row| job.outcome.values[row] == 1.0).count());
    model.estimate_baselines(job.data, &job.outcome, rows)?;
    if let Some(cv) = model.cv.as_mut().filter(|_| job.settings.keep_folds) {
        cv.predictors = out_of_fold(job, plan, cv)?;
    }
    Ok(model)
}

/// All of a fit that needs only the study's sums.
pub(crate) fn fit_study(job: &Job, study: &Study, workers: Workers) -> Result<Model> {
    let (settings, plan, tuned) = (&job.settings, study.plan, study.plan.members.len() > 1);
    let (mut walks, held) = (paths::trace_all(job, study, workers)?, study.held_weights().split_off(1));
    let curves = walks.iter().map(|walk| {
        let folds = &walk.traces[1..];
        let mut curve = Curve::new((walk.l1_ratio, walk.blend), folds, &held, plan.repeats, settings.measure)?;
        if settings.keep_folds {
            curve.fold_solutions = folds.iter().map(Trace::solutions).collect();
        }
        Ok(curve)
    });
    let cv = tuned
        .then(|| Ok(CrossValidation::new(curves.collect::<Result<_>>()?, plan, settings.measure, settings.rule)))
        .transpose()?;
    let Walk { l1_ratio, blend, mut traces } = walks.swap_remove(cv.as_ref().map_or(0, |cv| cv.best));
    let traced = settings.method.shown_member();
    let choice = match &cv {
        Some(cv) if settings.method.votes() => {
            let Settings { ballot, quorum, most_variables, tol, .. } = *settings;
            select::vote(study, &traces, cv.curve(), VoteRules { ballot, quorum, most_variables, tol }, workers)?
        }
        Some(_) if settings.method == Method::StandardNeural => {
            select::best_on_validation(&traces[traced], settings.measure)
        }
        _ => select::on_curve(&traces[0], cv.as_ref()),
    };
    let Choice { lambda, solution, gap, strict, votes, note } = choice;
    // A vote rests on the folds' networks; any other model, on the one whose path is shown.
    let trained = if settings.method.votes() { 1..traces.len() } else { traced..traced + 1 };
    let training = traces[trained]
        .iter_mut()
        .map(|trace| std::mem::take(&mut trace.history))
        .filter(|_| settings.method.is_neural())
        .collect();
    let confidence = match settings.budget {
        Some(Budget::Experts { rates, .. }) => Some((-dot(&rates, &budget::spending(study, &solution))).exp()),
        _ => None,
    };
    let Response { family, classes, outputs, survival, .. } = job.response.clone();
    let mut model = Model {
        family,
        method: settings.method,
        penalty: settings.penalty,
        source: job.data.source.clone(),
        positives: None,
        classes,
        outputs,
        survival: survival.map(|(event, ties)| Survival { event, ties, baselines: Vec::new() }),
        feature_names: job.data.feature_names(),
        encodings: job.data.encodings.clone(),
        rows: study.sides[0].training.rows as usize,
        subjects: None,
        lambda,
        l1_ratio,
        blend,
        budget: settings.budget.map(|budget| match budget {
            Budget::Bound(bound) => bound,
            Budget::Experts { rates: [sums, distances], bound } => bound / if sums > 0.0 { sums } else { distances },
        }),
        confidence,
        selected: rank(study, &solution, strict.as_ref()),
        solution,
        gap,
        votes,
        training,
        null_intercept: traces[0].null.intercept,
        null_rest: traces[0].null.rest.iter().map(|output| output.intercept).collect(),
        covariates: traces[0].covariates.take(),
        path: Path::new(&mut traces[traced]),
        cv: cv.filter(|_| settings.method != Method::StandardNeural),
        test: None,
        assessment: None,
        notes: Vec::new(),
        path_sds: Vec::new(),
        origin: Origin::default(),
    };
    model.path_sds = path_sds(study, &model);
    model.notes = notes::about_fit(job, study, &traces, &model);
    model.notes.extend(note.map(Note::info));
    Ok(model)
}

/// As `CrossValidation::predictors`.
fn out_of_fold(job: &Job, plan: &Plan, cv: &CrossValidation) -> Result<Vec<f64>> {
    let (height, outputs, curve) = (job.problem.height(), job.outcome.outputs, cv.curve());
    let (mut sums, mut counts) = (vec![0.0; height * outputs], vec![0.0; height]);
    let offset = by_output(job.data.offset.as_deref(), height, outputs)?;
    for (fold, solutions) in curve.fold_solutions.iter().enumerate() {
        let predictor = solutions[curve.step(cv.rule)].apply(&job.data.design, offset.as_deref());
        for row in plan.held_rows(fold + 1) {
            (0..outputs).for_each(|output| sums[row * outputs + output] += predictor[output * height + row]);
            counts[row] += 1.0;
        }
    }
    Ok(sums.iter().enumerate().map(|(cell, sum)| sum / counts[cell / outputs]).collect())
}

/// The standard deviation of each column that is anywhere on the path, in rising order.
fn path_sds(study: &Study, model: &Model) -> Vec<(usize, f64)> {
    let mut sds: Vec<_> = study.column_moments(&model.path.solutions).map(|(column, _, sd)| (column, sd)).collect();
    sds.sort_unstable_by_key(|&(column, _)| column);
    sds
}

/// The solution's columns, ordered by the standard deviation of their contribution.
fn rank(study: &Study, solution: &Solution, strict: Option<&Solution>) -> Vec<Variable> {
    let size = |solution: &Solution, column: usize| {
        solution.outputs().map(|output| output.coefficient(column)).fold(0.0, f64::hypot)
    };
    let layout = &study.problem.layout;
    let free_places = layout.groups[1..].iter().filter(|group| group.is_free()).flat_map(|group| group.places.clone());
    let free: HashSet<usize> = free_places.map(|place| layout.columns[place].column).collect();
    let mut variables: Vec<(f64, Variable)> = study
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
