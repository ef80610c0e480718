//! A whole fit: paths, a choice, and the model that results.

use crate::error::require;
use crate::job::Job;
use crate::model::Variable;
use crate::path::{Record, Route, Trace, trace};
use crate::split::Plan;
use crate::sums::Study;
use crate::workers::{Observer, Workers};
use crate::{CrossValidation, Curve, Data, Model, Options, Path, Performance, Result, Rule, Solution, notes};

/// Fits a model; by default, the lasso with lambda chosen by 10-fold cross-validation.
///
/// The observer hears of progress and can cancel; [`UNWATCHED`](crate::UNWATCHED) does neither.
pub fn fit(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Model> {
    let job = Job::new(data, options)?;
    let mut model = job.run(observer, |workers| fit_rows(&job, &job.rows, workers))?;
    if !job.test_rows.is_empty() {
        model.test = Some(Performance::new(model.family, &[model.held_out(data, &job.target, &job.test_rows)]));
    }
    Ok(model)
}

/// The rows that [`fit`] would keep as its test set, so that preparing the data can ignore them too.
pub fn test_rows(data: &Data, options: &Options) -> Result<Vec<usize>> {
    Ok(Job::new(data, options)?.test_rows)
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
    let folded = data.fold_ids.is_some() || data.fold_by.is_some() || data.splits.is_some();
    require!(
        !folded && job.test_rows.is_empty(),
        Options,
        "folds and test sets have no meaning for a path, which holds no rows out"
    );
    job.run(observer, |workers| {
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
        let route = Route { grid: &grid, tol: settings.tol, record: Record::First };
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
    let curves = mixes
        .iter()
        .map(|(l1_ratio, traces)| Curve::new(*l1_ratio, &traces[1..], &held, plan.repeats, settings.measure));
    let cv = if tuned {
        Some(CrossValidation::new(curves.collect::<Result<_>>()?, &plan, settings.measure, settings.rule))
    } else {
        None
    };
    let (l1_ratio, mut traces) = mixes.swap_remove(cv.as_ref().map_or(0, |cv| cv.best));
    let path = Path::new(&mut traces[0]);
    let step = cv.as_ref().map_or(0, |cv| cv.curve().step(settings.rule));
    let strict = cv.as_ref().map(|cv| &path.solutions[cv.curve().step(Rule::OneStandardError)]);
    let mut model = Model {
        family: job.problem.family,
        method: settings.method,
        source: job.data.source.clone(),
        classes: job.classes.clone(),
        feature_names: job.names.clone(),
        rows: rows.len(),
        positives: job.classes.as_ref().map(|_| rows.iter().filter(|&&row| job.target[row] == 1.0).count()),
        lambda: Some(path.lambdas[step]),
        l1_ratio,
        solution: path.solutions[step].clone(),
        gap: path.gaps[step],
        selected: rank(&study, &path.solutions[step], strict),
        null_intercept: traces[0].null_intercept,
        path,
        cv,
        test: None,
        assessment: None,
        notes: Vec::new(),
    };
    model.notes = notes::about(job, &study, &traces, &model);
    Ok(model)
}

/// The solution's variables, ordered by the standard deviation of their contribution.
fn rank(study: &Study, solution: &Solution, strict: Option<&Solution>) -> Vec<Variable> {
    let mut variables: Vec<(f64, Variable)> = (study.column_moments())
        .filter(|&(column, ..)| solution.coefficient(column) != 0.0)
        .map(|(column, mean, sd)| {
            let survives_1se = strict.map(|strict| strict.coefficient(column) != 0.0);
            (sd * solution.coefficient(column).abs(), Variable { column, mean, sd, survives_1se })
        })
        .collect();
    variables.sort_by(|a, b| b.0.total_cmp(&a.0));
    variables.into_iter().map(|(_, variable)| variable).collect()
}
