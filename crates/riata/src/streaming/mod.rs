//! Fitting to rows that are never all in memory. The solver is the usual one, and its objective is summed over the
//! blocks.
//!
//! A piece is a run of rows, such as a partition on a cluster. It is read in blocks of any size.

mod clusters;
mod request;
mod subsample;
mod target_counts;

use bytesize::ByteSize;
use request::Topic;
pub use request::{Accumulator, Answer, BlockRequest};
pub use target_counts::TargetCounts;

use crate::data::expansion::Expansion;
use crate::error::require;
use crate::fit::{fit_cv_problem, fit_offer, notes, paths};
use crate::folds::{Clusters, FoldCounts, FoldPlan, Purpose, too_few_to_split};
use crate::linalg::matrix::unpack_lower;
use crate::objective::{Ask, CvProblem, Problem, grams_suffice};
use crate::options::Settings;
use crate::prepare::PreparedFit;
use crate::runtime::ALWAYS_GRANTED;
use crate::search::{Sampler, search};
use crate::statistics::WeightedCount;
use crate::{Encoding, Family, LeftOut, Measure, Method, Model, Observer, Options, Result, Source, number_labels};

/// A fit holds about this many square matrices for each fold: sums on their way, their total, and the solver's own.
const SQUARES: usize = 6;

/// Rows, wherever they are.
pub trait Blocks: Sync {
    /// The merged answers of all the pieces, in order.
    fn ask(&self, request: &BlockRequest) -> Result<Answer>;
}

/// What all the blocks have in common, as [`Data`](crate::Data) would hold it.
#[derive(Clone, Debug)]
pub struct Outline {
    /// The columns' names.
    pub names: Vec<String>,
    /// The variables that are not plain numbers.
    pub encodings: Vec<Encoding>,
    /// The predictors that were given and are not among the columns.
    pub left_out: Vec<LeftOut>,
    /// The names of the target and the like.
    pub source: Source,
    /// Whether the rows have values of `fold_by`.
    pub has_fold_by: bool,
}

/// Refuses the options that need all the rows in one place.
pub fn check_options(options: &Options) -> Result<()> {
    let needs = [
        ("the family cox, whose rows must be sorted by time,", options.family == Some(Family::Cox)),
        ("the measure auc, whose rows must be sorted,", options.measure == Some(Measure::Auc)),
        ("time_ordered", options.time_ordered == Some(true)),
        ("test_size, unlike a test table of its own,", options.test_size.is_some()),
        ("the method standard-neural, which draws a validation split,", options.method == Some(Method::StandardNeural)),
        ("keep_folds", options.keep_folds == Some(true)),
        (options.inferring().unwrap_or_default(), options.inferring().is_some()),
        ("stability", options.stability == Some(true)),
    ];
    needs.into_iter().try_for_each(|(what, is_asked)| {
        require!(!is_asked, TooLarge, "{what} needs all the rows in one place");
        Ok(())
    })
}

/// Says whether each step takes a pass, where otherwise the first pass is the only one.
fn check_cost(prepared: &PreparedFit, options: &Options) -> Result<bool> {
    let settings = &prepared.settings;
    let problem = &prepared.problem;
    let takes_passes = !grams_suffice(problem, settings.measure);
    require!(
        !(takes_passes && (settings.relaxes || settings.trainer.is_some())),
        TooLarge,
        "unless the loss and the measure are squared error, relax and the neural methods need all the rows in one place"
    );
    check_width(options, problem.layout.width() - 1, problem.outputs()).map(|()| takes_passes)
}

/// Refuses more columns, for this many classes or targets, than `memory` allows.
pub fn check_width(options: &Options, columns: usize, outputs: usize) -> Result<()> {
    let settings = Settings::new(options)?;
    let folds = 1 + if settings.is_fixed() { 0 } else { settings.folds * settings.repeats };
    let needed = ByteSize((8.0 * (SQUARES * folds) as f64 * (((columns + 1) * outputs + 1) as f64).powi(2)) as u64);
    require!(
        options.memory.is_none_or(|limit| needed <= limit),
        Data,
        "streamed rows are summed into a square matrix for each fold. With {columns} columns, those would take {needed}, and memory is {}. Raise it, or use fewer columns or folds",
        options.memory.unwrap_or_default()
    );
    Ok(())
}

/// The same once curves and pairs have been added. Their number could not be foreseen, so a little is always granted.
fn check_expanded_width(options: &Options, problem: &Problem) -> Result<()> {
    let memory = options.memory.map(|limit| limit.max(ByteSize(ALWAYS_GRANTED as u64)));
    check_width(&Options { memory, ..options.clone() }, problem.layout.width() - 1, problem.outputs())
}

/// The first request, which is for the shifts.
fn opening(prepared: &PreparedFit, target_counts: &TargetCounts) -> BlockRequest {
    let settings = &prepared.settings;
    let codes = prepared.encoded_target.strata().unwrap_or_default();
    let classes = number_labels(&codes);
    let starts = target_counts.starts(&classes);
    let mut strata = vec![0; codes.len()];
    codes.into_iter().zip(classes).for_each(|(code, class)| strata[code] = class);
    let cells = settings.folds.min(target_counts.rows()) as u32;
    let repeats = if settings.is_fixed() { 0 } else { settings.repeats };
    BlockRequest {
        coding: prepared.coding.clone(),
        has_intercept: settings.intercept,
        logs: prepared.logs.clone(),
        expansion: Expansion::default(),
        columns: prepared.problem.layout.columns[1..].to_vec(),
        shifts: Vec::new(),
        assigners: (0..repeats)
            .map(|repeat| prepared.splitter().assigner(cells, &starts[starts.len() - 1], Purpose::Folds, repeat))
            .collect(),
        clustered: None,
        strata,
        starts,
        topic: Topic::Shifts,
    }
}

/// The model that [`fit`](crate::fit) would give for all the blocks together, with the same folds.
pub fn fit(
    blocks: &dyn Blocks,
    target_counts: &TargetCounts,
    outline: Outline,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Model> {
    check_options(options)?;
    require!(target_counts.rows() >= 2, Data, "there are {} rows to fit", target_counts.rows());
    let mut ones = Vec::new();
    let roster = target_counts.roster(outline, &mut ones)?;
    let mut prepared = PreparedFit::new(&roster, options)?;
    prepared.related.clusters = Clusters::default().into();
    let takes_passes = check_cost(&prepared, options)?;

    let mut request = opening(&prepared, target_counts);
    let shifts = blocks.ask(&request)?.sums;
    let (by_column, by_output) = shifts.split_at(request.columns.len().min(shifts.len()));
    request.columns.iter_mut().zip(by_column).for_each(|(column, &shift)| column.shift = shift);
    prepared.problem.layout.columns[1..].copy_from_slice(&request.columns);
    request.shifts = by_output.to_vec();
    prepared.problem.shifts = by_output.to_vec();
    let ask = |request: &BlockRequest, topic: Topic| {
        let answer = blocks.ask(&BlockRequest { topic, ..request.clone() })?;
        require!(
            answer.rows == target_counts.rows(),
            Data,
            "the data changed during the fit: it had {} rows, and now has {}",
            target_counts.rows(),
            answer.rows
        );
        Ok(answer)
    };

    // Copies show only once all the rows have been seen. Most tables have none, so that pass also takes the sums.
    let has_keys = roster.fold_by.is_some() || roster.subjects.is_some();
    let counts_rows = prepared.settings.seeks_copies && !request.assigners.is_empty();
    let mut first = ask(&request, if has_keys { Topic::Clusters } else { Topic::Grams { counts_rows } })?;
    let copies = if has_keys { 0 } else { first.clusters.copies(roster.design.columns()) };
    let cluster_count = first.clusters.clusters();
    if has_keys || copies > 0 {
        let repeats = request.assigners.len();
        require!(repeats == 0 || cluster_count >= 2, Data, "{}", too_few_to_split(cluster_count, true));
        let cells = prepared.settings.folds.min(cluster_count) as u32;
        request.clustered = Some(first.clusters.folds(&prepared.splitter(), cells, repeats));
        let has_subjects = roster.subjects.is_some();
        prepared.related.clusters = Clusters { has_subjects, copies, ..Clusters::default() }.into();
        first = ask(&request, Topic::Grams { counts_rows: false })?;
    }

    let plan = request.plan(0, &[], |_| std::iter::empty());
    let needs = prepared.coding.needs(&prepared.encoded_target, &roster).len();
    let (mut fold_counts, mut grams) = split_sums(first.sums, &plan, needs);
    let having = fold_counts.split_off(1);
    prepared.require_needs(&having, target_counts.rows())?;
    prepared.run(1, observer, |workers| {
        let mut problem = prepared.problem.clone();
        let mut searched = None;
        if let Some(scope) = &prepared.scope {
            let sampler = Sampler::new(&request.starts[request.starts.len() - 1]);
            let is_whole = sampler.takes_all();
            let subsample = ask(&request, Topic::Subsample(sampler))?.sampled.subsample(&problem, &plan, is_whole)?;
            let offer = search(scope, &subsample, workers.part(0, usize::MAX))?;
            if !offer.expansion.terms.is_empty() {
                problem = offer.added_to(&problem)?.0;
                check_expanded_width(options, &problem)?;
                request.columns = problem.layout.columns[1..].to_vec();
                request.expansion = offer.expansion.clone();
                grams = split_sums(ask(&request, Topic::Grams { counts_rows: false })?.sums, &plan, needs).1;
            }
            searched = Some((offer, subsample));
        }
        let cells = plan.partitions[0].cells as usize;
        let size = problem.layout.width() + problem.outputs();
        let cell_grams = |partition: usize| {
            let own = grams.chunks(size * (size + 1) / 2).skip(partition * cells).take(cells);
            Ok(own.map(|gram| unpack_lower(gram, size)).collect())
        };
        let inquire = |inquiry| Ok(ask(&request, Topic::Points(inquiry))?.sums);
        let passes = takes_passes.then_some::<Ask>(&inquire);
        let folded = (&problem, &plan, prepared.settings.measure);
        let cv_problem = CvProblem::of_grams(folded, fold_counts.remove(0), cell_grams, passes, workers)?;
        let cv_problem = paths::with_adaptive_weights(&prepared, cv_problem, workers)?;
        let mut model = match &searched {
            Some((offer, subsample)) => fit_offer(&prepared, offer, subsample, &cv_problem, workers)?,
            None => fit_cv_problem(&prepared, &cv_problem, workers)?,
        };
        if prepared.coding.is_logged {
            let sums = ask(&request, Topic::Residuals(Box::new(model.predictor.clone())))?.sums;
            model.smear(std::array::from_fn(|index| sums[index]));
        }
        model.positives = model.classes.as_ref().map(|_| having[1][0].training.rows as usize);
        model.subjects = (roster.subjects.is_some() && roster.fold_by.is_none()).then_some(cluster_count);
        model.notes.splice(..0, notes::about_data(&prepared, &model, None));
        model.notes.extend(notes::separation(&prepared, &model, None));
        Ok(model)
    })
}

/// Parts the answer to `Topic::Grams`: the folds' counts of all rows and of those with each need, and the matrices.
fn split_sums(mut sums: Vec<f64>, plan: &FoldPlan, needs: usize) -> (Vec<Vec<FoldCounts>>, Vec<f64>) {
    let cells = plan.partitions[0].cells as usize;
    let counts = Vec::from_iter(sums.drain(..3 * (1 + needs) * plan.partitions.len() * cells));
    let count = |&[weight, rows, fractional]: &[f64; 3]| WeightedCount { weight, rows, fractional };
    let by_partition = Vec::from_iter(counts.as_chunks().0.chunks(cells).map(|own| own.iter().map(count).collect()));
    (by_partition.chunks(plan.partitions.len()).map(|counts| plan.fold_counts(counts)).collect(), sums)
}
