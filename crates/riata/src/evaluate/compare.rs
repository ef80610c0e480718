//! The paper's protocol: every method on the same repeated splits into training and test rows.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use statrs::distribution::ContinuousCDF;

use crate::error::require;
use crate::fit::{fit_rows, notes};
use crate::folds::{FoldPlan, Purpose};
use crate::options::Settings;
use crate::prepare::PreparedFit;
use crate::runtime::{Observer, Workers};
use crate::statistics::{mean_and_sd, student};
use crate::{Data, Family, List, Measure, Method, Note, Options, Performance, Result};

/// The paper cross-validates every method with this many folds.
const FOLDS: usize = 5;

const MOST_RUNS: usize = 100_000;

/// The splits of a comparison, and who takes part.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
pub struct Protocol {
    /// The number of training rows in each split; the rest are its test rows (default: four fifths)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub train_size: Option<usize>,
    /// The number of splits (default: 100)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub runs: Option<usize>,
    /// The methods to set against statistical (default: all)
    #[cfg_attr(feature = "clap", arg(long))]
    pub methods: Option<List<Method>>,
}

/// One quantity over the runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Figure {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub sd: f64,
    /// The two-sided p-value of its difference from `statistical`, by the corrected resampled t-test.
    pub p_value: Option<f64>,
}

/// How one method did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MethodResult {
    /// The method.
    pub method: Method,
    /// The comparison's `measure` on the test rows.
    pub score: Figure,
    /// The mean deviance on the test rows.
    pub deviance: Figure,
    /// The share of the variables that it keeps.
    pub kept: Figure,
}

/// The result of [`compare`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The kind of target.
    pub family: Family,
    /// What the scores are: `mse`, `accuracy`, `c-index` or `deviance`.
    pub measure: &'static str,
    /// The number of splits.
    pub runs: usize,
    /// The training rows in the first split. With `fold_by` the others may differ a little.
    pub train_size: usize,
    /// Its test rows.
    pub test_size: usize,
    /// Each method's figures, with `statistical` first.
    pub methods: Vec<MethodResult>,
    /// The null model's `measure`, with its test against `statistical`.
    pub null: Figure,
    /// Whether any method's deviance is below the null model's beyond chance.
    pub beats_null: bool,
    /// Things to know about the rows and the splits.
    #[serde(skip)]
    pub notes: Vec<Note>,
}

impl Figure {
    /// Summarises the runs, and tests them against the baseline's runs on the same splits.
    ///
    /// Splits that overlap give correlated results. Nadeau and Bengio's correction allows for that by
    /// adding `overlap`, the test rows over the training rows, to `1 / runs`. Independent runs have 0.
    pub fn new(values: &[f64], baseline: Option<&[f64]>, overlap: f64) -> Self {
        let test = |baseline: &[f64]| {
            let (mean, sd) =
                mean_and_sd(&values.iter().zip(baseline).map(|(own, other)| own - other).collect::<Vec<_>>());
            let statistic =
                if mean == 0.0 { 0.0 } else { mean.abs() / (sd * (1.0 / values.len() as f64 + overlap).sqrt()) };
            student(values.len()).filter(|_| !statistic.is_nan()).map(|student| 2.0 * student.sf(statistic))
        };
        let (mean, sd) = mean_and_sd(values);
        Self { mean, sd, p_value: baseline.and_then(test) }
    }
}

/// Fits every method to the same splits, and tests each against `statistical`.
///
/// An option applies to the methods for which it has a meaning. There are 5 folds unless `folds` is set.
pub fn compare(data: &Data, options: &Options, protocol: &Protocol, observer: &dyn Observer) -> Result<Comparison> {
    let runs = protocol.runs.unwrap_or(100);
    require!((2..=MOST_RUNS).contains(&runs), Options, "runs must be from 2 to {MOST_RUNS}, not {runs}");
    require!(
        options.method.is_none(),
        Options,
        "method has no meaning in a comparison; list the ones to compare under methods"
    );
    require!(
        options.test_size.is_none() && data.fold_ids.is_none() && data.splits.is_none(),
        Options,
        "a comparison draws its own splits, so test_size and given folds have no meaning; use train_size and fold_by"
    );
    options.refuse_findings("in a comparison of methods")?;
    let listed = |method: &Method| {
        *method == Method::Statistical || protocol.methods.as_ref().is_none_or(|list| list.0.contains(method))
    };
    let job_for = |method: Method| {
        let own = options.clone().narrowed_to(method).0;
        let folds = options.folds.unwrap_or(FOLDS);
        PreparedFit::new(
            data,
            &if Settings::new(&own)?.is_fixed() { own } else { own.folds(folds).narrowed_to(method).0 },
        )
    };
    data.design.require_usable(data.names.as_deref())?;
    let jobs = Method::ALL.iter().copied().filter(listed).map(job_for).collect::<Result<Vec<_>>>()?;
    let unused = |prepared: &PreparedFit| options.unused_by(prepared.settings.method);
    if let Some(option) =
        unused(&jobs[0]).into_iter().find(|option| jobs.iter().all(|prepared| unused(prepared).contains(option)))
    {
        return Err(crate::Error::options(format!("{option} has no meaning for any of the methods compared")));
    }
    let first = &jobs[0];
    let family = jobs[0].coding.family;
    let train_size = protocol.train_size.unwrap_or(first.rows.len() * 4 / 5);
    require!(
        (2..first.rows.len()).contains(&train_size),
        Options,
        "train_size must be at least 2 and below the {} rows, not {train_size}",
        first.rows.len()
    );

    let results = first.run(runs, observer, |workers| {
        workers.map(0..runs, |run| score_all(&jobs, &split(first, train_size, run, runs)?, workers.part(run, runs)))
    })?;
    let example = split(first, train_size, 0, runs)?;
    let train_size = example.training_rows(1).len();
    let test_size = example.held_rows(1).len();
    let against = |index: usize, baseline: usize| {
        [0, 1, 2].map(|figure| {
            let over_runs = |method: usize| results.iter().map(|run| run[method][figure]).collect::<Vec<f64>>();
            let baseline = (index != baseline).then(|| over_runs(baseline));
            Figure::new(&over_runs(index), baseline.as_deref(), test_size as f64 / train_size as f64)
        })
    };
    let [null, null_deviance, _] = against(jobs.len(), 0);
    let beats_null = |index: usize| {
        let [_, deviance, _] = against(index, jobs.len());
        deviance.mean < null_deviance.mean && deviance.p_value.is_some_and(|p| p < 0.05)
    };
    let result = |(index, prepared): (usize, &PreparedFit)| {
        let [score, deviance, kept] = against(index, 0);
        MethodResult { method: prepared.settings.method, score, deviance, kept }
    };
    let measure = if family.has_classes() { "accuracy" } else { headline(family).word() };
    Ok(Comparison {
        family,
        measure,
        runs,
        train_size,
        test_size,
        methods: jobs.iter().enumerate().map(result).collect(),
        null,
        beats_null: (0..jobs.len()).any(beats_null),
        notes: notes::about_splits(first, Some(&example)),
    })
}

/// The measure that methods are compared by, unless the target is classes.
fn headline(family: Family) -> Measure {
    match family {
        Family::Gaussian => Measure::Mse,
        Family::Cox => Measure::Concordance,
        _ => Measure::Deviance,
    }
}

/// One run's split. Rows in time order cannot be shuffled, so there a window slides along them.
fn split(prepared: &PreparedFit, train_size: usize, run: usize, runs: usize) -> Result<FoldPlan> {
    let slack = if prepared.settings.time_ordered { (prepared.rows.len() - train_size) / 2 } else { 0 };
    let window = &prepared.rows[slack * run / (runs - 1)..][..prepared.rows.len() - slack];
    prepared.splitter().hold_out(window, 1.0 - train_size as f64 / window.len() as f64, Purpose::Comparison, run)
}

/// Each method's score, deviance and share of variables on one split, and then the null model's.
fn score_all(jobs: &[PreparedFit], split: &FoldPlan, workers: Workers) -> Result<Vec<[f64; 3]>> {
    let training = split.training_rows(1);
    let test = split.held_rows(1);
    let family = jobs[0].coding.family;
    let figures = |scores: &IndexMap<String, f64>, kept: f64| {
        let get = |measure: &str| scores.get(measure).copied().unwrap_or(f64::NAN);
        [if family.has_classes() { 1.0 - get("error") } else { get(headline(family).word()) }, get("deviance"), kept]
    };
    let mut all = Vec::new();
    let mut null = None;
    for (index, prepared) in jobs.iter().enumerate() {
        let model = fit_rows(prepared, &training, workers.part(index, jobs.len()))?;
        let performance = Performance::new(&[prepared.held_out(&model, &test)?], None);
        all.push(figures(&performance.model, model.effects().len() as f64 / model.terms().count() as f64));
        null.get_or_insert_with(|| figures(&performance.null, 0.0));
    }
    all.extend(null);
    Ok(all)
}
