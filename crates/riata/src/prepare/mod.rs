//! Data and options, checked against each other and ready to fit on any subset of the rows.

pub(crate) mod coding;
mod layout;
pub(crate) mod related;
pub(crate) mod shifts;
mod transforms;

use std::borrow::Cow;
use std::sync::Arc;

use crate::data::number_labels;
use crate::error::require;
use crate::family::EncodedTarget;
use crate::folds::{
    Clusters, FULL_FIT, FoldCounts, FoldPlan, Partition, Purpose, Splitter, are_whole, plan_from_splits,
};
use crate::objective::CvProblem;
use crate::objective::Problem;
use crate::options::Settings;
use crate::prepare::coding::TargetCoding;
use crate::prepare::related::{Related, split_off_test, splitter};
use crate::runtime::{Memory, Need, Reservation, bytes_of};
use crate::runtime::{Observer, Workers};
use crate::search::Scope;
use crate::select::Selection;
use crate::{Data, Family, Label, Options, Result};

/// The share of the rows on which the standard network is validated.
const VALIDATION_SHARE: f64 = 0.2;

/// For each row: its number, weight and fold, and the search for copies. For each output: the target, shifted and
/// not, and its predictions. For each column: its name, its bounds and its group.
const BYTES_PER_ROW: usize = 40;
const BYTES_PER_TARGET_VALUE: usize = 32;
const BYTES_PER_COLUMN: usize = 200;

/// Curves and pairs multiply the work by about this much.
const EXPANSION: usize = 20;

pub(crate) struct PreparedFit<'a> {
    pub data: &'a Data<'a>,
    pub settings: Settings,
    pub coding: TargetCoding,
    /// The target as numbers, before any offset or shift is taken from it.
    pub encoded_target: EncodedTarget,
    strata: Option<Vec<usize>>,
    pub related: Related,
    pub problem: Problem<'a>,
    /// The columns that are taken in logarithms, rising.
    pub logs: Vec<usize>,
    /// The first column of each variable whose effect is to be estimated.
    pub estimated: Vec<usize>,
    /// What may bend or be in a pair, if anything is to.
    pub scope: Option<Scope>,
    /// The rows of positive weight that are not in the test set.
    pub rows: Arc<Vec<usize>>,
    pub test_rows: Vec<usize>,
    _reservation: Reservation,
}

/// Refuses the options that these folds, or the lack of any, leave with no meaning.
fn check_folds(data: &Data, options: &Options, settings: &Settings) -> Result<()> {
    if settings.is_fixed() && data.splits.is_none() {
        let reason = "with a single penalty, which is fitted without cross-validation";
        options.refuse_tuning(reason)?;
        require!(data.fold_ids.is_none(), Options, "fold_ids has no meaning {reason}");
    }
    if data.fold_ids.is_some() || data.splits.is_some() {
        options.refuse_drawing()?;
        require!(
            settings.selection != Selection::HoldOut,
            Options,
            "given folds have no meaning for the method standard-neural, which draws one validation split"
        );
    }
    if let (Some(ids), Some(groups)) = (&data.fold_ids, &data.fold_by) {
        let is_whole = are_whole(groups.iter().zip(ids));
        require!(is_whole, Data, "fold_ids puts rows that share a value of fold_by in different folds");
    }
    if let Some(ids) = data.fold_ids.as_ref().filter(|_| settings.time_ordered) {
        require!(
            ids.is_sorted(),
            Data,
            "with time_ordered, the rows of each fold must follow those of the fold before, but fold_ids interleaves them, so a fold would train on later rows. Sort the rows by time and fold, or leave out one of the two options"
        );
    }
    let alone =
        data.fold_ids.is_none() && data.fold_by.is_none() && !settings.time_ordered && settings.test_size.is_none();
    require!(
        data.splits.is_none() || (alone && settings.budget.is_none()),
        Options,
        "given splits cannot be combined with fold_ids, fold_by, time_ordered, test_size or a budget"
    );
    Ok(())
}

fn reserve_for_data(memory: &Memory, data: &Data, outputs: usize) -> Result<Reservation> {
    let rows = data.design.rows();
    let columns = data.design.columns();
    let for_rows = bytes_of([rows, BYTES_PER_ROW + BYTES_PER_TARGET_VALUE * outputs]);
    memory.reserve(for_rows + bytes_of([columns, BYTES_PER_COLUMN]), || {
        let classes = if outputs > 1 { format!(", for {outputs} classes or targets") } else { String::new() };
        Need { what: format!("{rows} rows of {columns} columns{classes}"), advice: "Use fewer of them" }
    })
}

impl<'a> PreparedFit<'a> {
    pub fn new(data: &'a Data<'a>, options: &Options) -> Result<Self> {
        let settings = Settings::new(options)?;
        let rows = data.checked_rows()?;
        let weights = data.row_weights();
        let name = &data.source.target;
        require!(data.design.columns() > 0, Data, "there are no predictors");
        let coding = TargetCoding::infer(data, &rows, &weights, options)?;
        let family = coding.family;
        let measure = settings.measure;
        require!(
            measure.suits(family),
            Options,
            "the measure {measure} has no meaning here, as '{name}' is fitted by the family {family}"
        );
        let memory = Memory::new(options.memory, data.occupied);
        let reservation = reserve_for_data(&memory, data, coding.outputs.len().max(1))?;
        let encoded_target = coding.encode(data, &weights)?;
        check_folds(data, options, &settings)?;
        let strata = encoded_target.strata();
        let related = Related::new(data, &settings, rows);
        let (rows, test_rows) = split_off_test(data, &settings, &encoded_target, &related)?;
        require!(data.schema().is_sound(), Data, "the encodings do not match the columns of X");
        let logs = transforms::logged_columns(data, options)?;
        let design = data.design.with_logs(&logs, data.names.as_deref())?;
        let layout = layout::layout(data, &design, &rows, options)?;
        let scope = options.expanding().map(|_| transforms::scope(data, options, &layout)).transpose()?;
        let estimated = transforms::estimated_columns(data, options)?;
        if let Some(option) = options.inferring() {
            require!(
                encoded_target.outputs == 1,
                Options,
                "{option} takes one numeric target, two classes or survival times, and '{name}' has {} classes or targets; fit one at a time",
                encoded_target.outputs
            );
        }
        // The engine notices a bad value among those it reads, unless it will not read them all or takes logarithms.
        if rows.len() < data.design.rows()
            || layout.width() <= data.design.columns()
            || !logs.is_empty()
            || scope.is_some()
        {
            data.design.require_usable(data.names.as_deref())?;
        }
        let mut working = encoded_target.clone();
        let mut offset = crate::data::by_output(data.offset.as_deref(), data.design.rows(), encoded_target.outputs)?;
        let shifts = shifts::choose(&encoded_target, offset.as_deref(), &rows, settings.intercept);
        shifts::apply(&mut working, &mut offset, &shifts);
        let problem = Problem {
            design,
            names: data.names.as_deref(),
            encoded_target: Cow::Owned(working),
            shifts,
            offset: offset.map(Cow::Owned),
            by_output: options.by_class == Some(true),
            anchor: (family == Family::Multinomial).then(|| encoded_target.heaviest(&weights)),
            weights,
            standardize: settings.standardize,
            intercept: settings.intercept,
            layout,
            memory,
        };
        Ok(Self {
            data,
            settings,
            coding,
            encoded_target,
            strata,
            related,
            problem,
            logs,
            estimated,
            scope,
            rows,
            test_rows,
            _reservation: reservation,
        })
    }

    /// Runs `work` with the threads that the options allow, if that many fits are worth them.
    pub fn run<T: Send>(
        &self,
        fits: usize,
        observer: &dyn Observer,
        work: impl FnOnce(Workers<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        Workers::run(
            self.settings.threads,
            self.data.design.stored()
                * fits
                * self.encoded_target.outputs
                * self.scope.as_ref().map_or(1, |_| EXPANSION),
            observer,
            work,
        )
    }

    pub fn splitter(&self) -> Splitter<'_> {
        splitter(
            self.data,
            &self.settings,
            self.strata.as_deref(),
            self.related.kept_together(self.data, &self.encoded_target),
        )
    }

    pub fn clusters(&self) -> &Clusters {
        self.related.clusters(self.data, &self.encoded_target)
    }

    /// The folds, or the validation split, on which to choose a model for `rows`.
    pub fn folds(&self, rows: &[usize]) -> Result<FoldPlan> {
        let height = self.problem.height();
        let Settings { folds, repeats, measure, .. } = &self.settings;
        let (partitions, folds) = match (&self.data.splits, &self.data.fold_ids) {
            (Some(splits), _) => (splits.len(), splits.len()),
            (_, Some(ids)) => (1, ids.iter().max().map_or(0, |last| last + 1)),
            _ => (*repeats, rows.len().min(*folds) * repeats),
        };
        // Each partition labels every row, and the model keeps a copy of that.
        let bytes = bytes_of([8, height, partitions]) + CvProblem::bytes(&self.problem, 1 + folds, *measure);
        self.problem.memory.require(bytes, || CvProblem::need(&self.problem, 1 + folds))?;
        Ok(if self.settings.selection == Selection::HoldOut {
            self.splitter().hold_out(rows, VALIDATION_SHARE, Purpose::Validation, 0)?
        } else if let Some(splits) = &self.data.splits {
            plan_from_splits(height, rows, splits)?
        } else if let Some(ids) = &self.data.fold_ids {
            let labels = number_labels(rows.iter().map(|&row| ids[row]));
            let cells = labels.iter().max().map_or(0, |last| last + 1) as u32;
            require!(cells >= 2, Data, "fold_ids must have at least 2 different values");
            let partition =
                Partition::of(height, cells, rows.iter().zip(labels).map(|(&row, label)| (row, label as u32)));
            if self.settings.time_ordered { FoldPlan::forward(partition) } else { FoldPlan::cross(vec![partition]) }
        } else {
            self.splitter().folds(rows, self.settings.folds, self.settings.repeats, Purpose::Folds)?
        })
    }

    /// A fit to rows that lack a class, or have no event or no count, has no solution.
    pub fn require_solvable(&self, plan: &FoldPlan) -> Result<()> {
        let needs = self.coding.needs(&self.encoded_target, self.data).into_iter();
        let having = needs.map(|(_, has_it)| plan.fold_counts(&plan.weighted_counts(&self.problem.weights, has_it)));
        self.require_needs(
            &Vec::from_iter(having),
            plan.labels(FULL_FIT).iter().filter(|&&label| plan.folds[FULL_FIT].trains_on(label)).count(),
        )
    }

    /// The same, given for each of the family's needs the folds' rows that have it.
    pub fn require_needs(&self, having: &[Vec<FoldCounts>], rows: usize) -> Result<()> {
        let has_clusters = self.related.clusters.get().is_some_and(Clusters::has_any);
        let advice = match (&self.coding.classes, self.settings.time_ordered, &self.data.fold_by) {
            (_, true, _) => "With time_ordered, the earliest rows must have some",
            (_, _, Some(_)) => "With fold_by, it must be spread over several groups",
            _ if has_clusters => {
                "The rows of a subject and the copies of a row stay together, so it must occur in several. Setting as_is to all lets them part"
            }
            (Some(classes), ..) if matches!(classes.positive, Label::Number(number) if number != 1.0) => {
                "Two values are taken for classes; set family to gaussian if they are measurements"
            }
            _ if self.coding.family == Family::Multinomial => {
                "Correct it, merge it with another class, or list it under na"
            }
            _ => "Add rows of it, choose other folds, or give one lambda",
        };
        let verb = if self.coding.family.has_classes() { "has" } else { "is in" };
        for ((needed, _), folds) in self.coding.needs(&self.encoded_target, self.data).into_iter().zip(having) {
            let count = folds[0].training.rows;
            require!(count > 0.0, Data, "no row has {needed}, so there is nothing to fit");
            require!(
                folds.iter().all(|fold| fold.training.rows > 0.0),
                Data,
                "{needed} {verb} {count} of the {rows} rows, and some split has none of it to train on. {advice}"
            );
        }
        Ok(())
    }
}
