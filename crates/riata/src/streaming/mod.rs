//! Fitting to rows that are never all in one place. The solver is the usual one: only its sums come from elsewhere.
//!
//! A *piece* is a run of rows, such as a partition on a cluster, and is read in *blocks* of any size.

mod clusters;
mod request;
mod target_counts;

use bytesize::ByteSize;
use request::Topic;
pub use request::{Answer, Question, Respondent};
pub use target_counts::Census;

use crate::error::require;
use crate::fit::{fit_study, notes, paths};
use crate::folds::{Clusters, Purpose, too_few_to_split};
use crate::linalg::matrix::unpack_lower;
use crate::objective::{Ask, Study, summaries_suffice};
use crate::options::Settings;
use crate::prepare::Job;
use crate::statistics::Headcount;
use crate::{Encoding, Family, LeftOut, Measure, Method, Model, Observer, Options, Result, Source, number_labels};

/// A fit holds about this many square matrices for each member: sums on their way, their total, and the solver's own.
const SQUARES: usize = 6;

/// Rows, wherever they are.
pub trait Blocks: Sync {
    /// The merged answers of all the pieces, in order.
    fn ask(&self, question: &Question) -> Result<Answer>;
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
    ];
    needs.into_iter().try_for_each(|(what, is_asked)| {
        require!(!is_asked, TooLarge, "{what} needs all the rows in one place");
        Ok(())
    })
}

/// Says whether each step takes a pass, where otherwise the first pass is the only one.
fn check_cost(job: &Job, options: &Options) -> Result<bool> {
    let (settings, problem) = (&job.settings, &job.problem);
    let takes_passes = !summaries_suffice(problem, settings.measure);
    require!(
        !(takes_passes && (settings.relaxes || settings.method.is_neural())),
        TooLarge,
        "unless the loss and the measure are squared error, relax and the neural methods need all the rows in one place"
    );
    check_width(options, problem.layout.width() - 1, problem.outputs()).map(|()| takes_passes)
}

/// Refuses more columns, for this many classes or targets, than `memory` allows.
pub fn check_width(options: &Options, columns: usize, outputs: usize) -> Result<()> {
    let settings = Settings::new(options)?;
    let members = 1 + if settings.is_fixed() { 0 } else { settings.folds * settings.repeats };
    let needed = ByteSize((8.0 * (SQUARES * members) as f64 * (((columns + 1) * outputs + 1) as f64).powi(2)) as u64);
    require!(
        options.memory.is_none_or(|limit| needed <= limit),
        Data,
        "streamed rows are summed into a square matrix for each fold. With {columns} columns, those would take {needed}, and memory is {}. Raise it, or use fewer columns or folds",
        options.memory.unwrap_or_default()
    );
    Ok(())
}

/// The first question, which is for the shifts.
fn opening(job: &Job, census: &Census) -> Question {
    let (settings, codes) = (&job.settings, job.outcome.strata().unwrap_or_default());
    let classes = number_labels(&codes);
    let starts = census.starts(&classes);
    let mut strata = vec![0; codes.len()];
    codes.into_iter().zip(classes).for_each(|(code, class)| strata[code] = class);
    let (cells, repeats) =
        (settings.folds.min(census.rows()) as u32, if settings.is_fixed() { 0 } else { settings.repeats });
    Question {
        response: job.response.clone(),
        has_intercept: settings.intercept,
        columns: job.problem.layout.columns[1..].to_vec(),
        shifts: Vec::new(),
        dealers: (0..repeats)
            .map(|repeat| job.splitter().dealer(cells, &starts[starts.len() - 1], Purpose::Folds, repeat))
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
    census: &Census,
    outline: Outline,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Model> {
    check_options(options)?;
    require!(census.rows() >= 2, Data, "there are {} rows to fit", census.rows());
    let mut zeros = Vec::new();
    let roster = census.roster(outline, &mut zeros)?;
    let mut job = Job::new(&roster, options)?;
    job.related.clusters = Clusters::default().into();
    let takes_passes = check_cost(&job, options)?;

    let mut question = opening(&job, census);
    let shifts = blocks.ask(&question)?.sums;
    let (by_column, by_output) = shifts.split_at(question.columns.len().min(shifts.len()));
    question.columns.iter_mut().zip(by_column).for_each(|(column, &shift)| column.shift = shift);
    job.problem.layout.columns[1..].copy_from_slice(&question.columns);
    (question.shifts, job.problem.shifts) = (by_output.to_vec(), by_output.to_vec());
    let ask = |question: &Question, topic: Topic| {
        let answer = blocks.ask(&Question { topic, ..question.clone() })?;
        require!(
            answer.rows == census.rows(),
            Data,
            "the data changed during the fit: it had {} rows, and now has {}",
            census.rows(),
            answer.rows
        );
        Ok(answer)
    };

    // Copies show only once all the rows have been seen. Most tables have none, so that pass also takes the sums.
    let has_keys = roster.fold_by.is_some() || roster.subjects.is_some();
    let counts_rows = job.settings.seeks_copies && !question.dealers.is_empty();
    let mut first = ask(&question, if has_keys { Topic::Clusters } else { Topic::Grams { counts_rows } })?;
    let copies = if has_keys { 0 } else { first.clusters.copies(roster.design.columns()) };
    let cluster_count = first.clusters.clusters();
    if has_keys || copies > 0 {
        let repeats = question.dealers.len();
        require!(repeats == 0 || cluster_count >= 2, Data, "{}", too_few_to_split(cluster_count, true));
        let cells = job.settings.folds.min(cluster_count) as u32;
        question.clustered = Some(first.clusters.folds(&job.splitter(), cells, repeats));
        let has_subjects = roster.subjects.is_some();
        job.related.clusters = Clusters { has_subjects, copies, ..Clusters::default() }.into();
        first = ask(&question, Topic::Grams { counts_rows: false })?;
    }

    let (plan, sums) = (question.plan(0, &[], |_| std::iter::empty()), first.sums);
    let (cells, needs) = (plan.partitions[0].cells as usize, job.response.needs(&job.outcome, &roster).len());
    let (counts, grams) = sums.split_at(3 * (1 + needs) * plan.partitions.len() * cells);
    let counts: Vec<Headcount> =
        counts.as_chunks().0.iter().map(|&[weight, rows, fractional]| Headcount { weight, rows, fractional }).collect();
    let by_partition: Vec<Vec<Headcount>> = counts.chunks(cells).map(<[_]>::to_vec).collect();
    let mut sides = by_partition.chunks(plan.partitions.len()).map(|counts| plan.sides(counts));
    let (all, having) = (sides.next().unwrap_or_default(), Vec::from_iter(sides));
    job.require_needs(&having, census.rows())?;
    let size = job.problem.layout.width() + job.problem.outputs();
    let cell_grams = |partition: usize| {
        let own = grams.chunks(size * (size + 1) / 2).skip(partition * cells).take(cells);
        Ok(own.map(|gram| unpack_lower(gram, size)).collect())
    };
    let inquire = |inquiry| Ok(ask(&question, Topic::Points(inquiry))?.sums);
    job.run(1, observer, |workers| {
        let passes = takes_passes.then_some::<Ask>(&inquire);
        let study = Study::of_grams((&job.problem, &plan, job.settings.measure), all, cell_grams, passes, workers)?;
        let mut model = fit_study(&job, &paths::with_adaptive_weights(&job, study, workers)?, workers)?;
        model.positives = model.classes.as_ref().map(|_| having[1][0].training.rows as usize);
        model.subjects = (roster.subjects.is_some() && roster.fold_by.is_none()).then_some(cluster_count);
        model.notes.splice(..0, notes::about_data(&job, &model, None));
        model.notes.extend(notes::separation(&job, &model, None));
        Ok(model)
    })
}
