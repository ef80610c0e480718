//! A whole fit: paths, a choice, and the model that results.

use crate::choice::{self, Choice};
use crate::error::require;
use crate::job::Job;
use crate::model::Variable;
use crate::path::{Record, Route, Trace, trace};
use crate::split::Plan;
use crate::sums::Study;
use crate::workers::{Observer, Workers};
use crate::{CrossValidation, Curve, Data, Method, Model, Options, Origin, Path, Performance, Result, Solution, notes};

/// Fits a model; by default, the lasso with lambda chosen by 10-fold cross-validation.
///
/// The observer hears of progress and can cancel; [`UNWATCHED`](crate::UNWATCHED) does neither.
pub fn fit(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Model> {
    let job = Job::new(data, options)?;
    let mut model = job.run(job.settings.repeats, observer, |workers| fit_rows(&job, &job.rows, workers))?;
    if !job.test_rows.is_empty() {
        model.test = Some(Performance::in_detail(model.family, &[model.held_out(data, &job.target, &job.test_rows)]));
    }
    Ok(model)
}

/// The rows that [`fit`] would keep as its test set, so that preparing the data can ignore them too.
pub fn test_rows(data: &Data, options: &Options) -> Result<Vec<usize>> {
    // The choice does not depend on the predictors, which may not be ready.
    let options =
        Options { unpenalized: None, penalty_factors: None, lower: None, upper: None, groups: None, ..options.clone() };
    options.test_size.map_or(Ok(Vec::new()), |_| Ok(Job::new(data, &options)?.test_rows))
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
    let method = job.settings.method;
    require!(
        matches!(method, Method::Statistical | Method::RestrictedNeural),
        Options,
        "the method {method} has no path without held-out rows"
    );
    let folded = data.fold_ids.is_some() || data.fold_by.is_some() || data.splits.is_some();
    require!(
        !folded && job.test_rows.is_empty(),
        Options,
        "folds and test sets have no meaning for a path, which holds no rows out"
    );
    job.run(1, observer, |workers| {
        let plan = Plan::plain(job.problem.height(), &job.rows);
        let study = Study::new(&job.problem, &plan, job.settings.measure, workers)?;
        Ok(Path::new(&mut trace_each_mix(&job, &study, workers)?[0].1[0]))
    })
}

/// For each value of `l1_ratio`, that value and every member's trace.
fn trace_each_mix(job: &Job, study: &Study, workers: Workers) -> Result<Vec<(f64, Vec<Trace>)>> {
    let settings = &job.settings;
    let tall = job.problem.effective_rows(&study.plan.training_rows(0)) > job.names.len() as f64;
    let walk = |(index, &l1_ratio): (usize, &f64)| {
        let (grid, l1_ratio) = settings.grid(l1_ratio, tall);
        let record = match settings.method {
            Method::StandardNeural => Record::Folds,
            method if method.votes() || settings.keep_folds => Record::All,
            _ => Record::First,
        };
        let route = Route { grid: &grid, tol: settings.tol, record, trainer: settings.trainer };
        Ok((l1_ratio, trace(study, route, workers.part(index, settings.l1_ratios.len()))?))
    };
    settings.l1_ratios.iter().enumerate().map(walk).collect()
}

/// The whole fit, choice included, on some of the job's rows.
pub(crate) fn fit_rows(job: &Job, rows: &[usize], workers: Workers) -> Result<Model> {
    let settings = &job.settings;
    let tuned = !settings.is_fixed() || job.data.splits.is_some();
    let plan = if tuned { job.folds(rows)? } else { Plan::plain(job.problem.height(), rows) };
    job.require_both_classes(&plan)?;
    let study = Study::new(&job.problem, &plan, settings.measure, workers)?;
    let mut mixes = trace_each_mix(job, &study, workers)?;

    let held: Vec<f64> = job.problem.member_weights(&plan)[1..].iter().map(|&(_, held)| held).collect();
    let curves =
        mixes.iter().map(|(l1_ratio, traces)| Curve::new(*l1_ratio, &traces[1..], &held, plan.repeats, settings));
    let cv = if tuned {
        Some(CrossValidation::new(curves.collect::<Result<_>>()?, &plan, settings.measure, settings.rule))
    } else {
        None
    };
    let (l1_ratio, mut traces) = mixes.swap_remove(cv.as_ref().map_or(0, |cv| cv.best));
    let (choice, traced) = match &cv {
        Some(cv) if settings.method.votes() => (choice::vote(&study, &traces, cv.curve(), settings, workers)?, 0),
        Some(_) if settings.method == Method::StandardNeural => {
            (choice::best_on_validation(&traces[1], settings.measure), 1)
        }
        _ => (choice::on_curve(&traces[0], cv.as_ref()), 0),
    };
    let Choice { lambda, solution, gap, strict, votes, note } = choice;
    // A vote rests on the folds' networks; any other model, on the one whose path is shown.
    let trained = if settings.method.votes() { 1..traces.len() } else { traced..traced + 1 };
    let training = traces[trained]
        .iter_mut()
        .map(|trace| std::mem::take(&mut trace.history))
        .filter(|_| settings.method.is_neural())
        .collect();
    let mut model = Model {
        family: job.problem.family,
        method: settings.method,
        source: job.data.source.clone(),
        classes: job.classes.clone(),
        feature_names: job.names.clone(),
        encodings: job.data.encodings.clone(),
        rows: rows.len(),
        positives: job.classes.as_ref().map(|_| rows.iter().filter(|&&row| job.target[row] == 1.0).count()),
        lambda,
        l1_ratio,
        selected: rank(&study, &solution, strict.as_ref()),
        solution,
        gap,
        votes,
        training,
        null_intercept: traces[0].null_intercept,
        path: Path::new(&mut traces[traced]),
        cv: cv.filter(|_| settings.method != Method::StandardNeural),
        test: None,
        assessment: None,
        notes: Vec::new(),
        path_sds: Vec::new(),
        origin: Origin::default(),
    };
    model.path_sds = path_sds(&study, &model);
    model.notes = notes::about(job, &study, &traces, &model);
    model.notes.extend(note);
    Ok(model)
}

/// The standard deviation of each column that is anywhere on the path, in rising order.
fn path_sds(study: &Study, model: &Model) -> Vec<(usize, f64)> {
    let mut used = vec![false; model.feature_names.len()];
    model.path.solutions.iter().flat_map(|solution| &solution.columns).for_each(|&column| used[column] = true);
    let mut sds: Vec<_> =
        study.column_moments().filter(|moments| used[moments.0]).map(|(column, _, sd)| (column, sd)).collect();
    sds.sort_unstable_by_key(|&(column, _)| column);
    sds
}

/// The solution's columns, ordered by the standard deviation of their contribution.
fn rank(study: &Study, solution: &Solution, strict: Option<&Solution>) -> Vec<Variable> {
    let mut variables: Vec<(f64, Variable)> = (study.column_moments())
        .filter(|&(column, ..)| solution.coefficient(column) != 0.0)
        .map(|(column, mean, sd)| {
            let survives_1se = strict.map(|strict| strict.coefficient(column) != 0.0);
            (sd * solution.coefficient(column).abs(), Variable { column, mean, sd, survives_1se, range: None })
        })
        .collect();
    variables.sort_by(|a, b| b.0.total_cmp(&a.0));
    variables.into_iter().map(|(_, variable)| variable).collect()
}
