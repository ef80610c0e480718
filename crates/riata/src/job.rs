//! Data and options, checked against each other and ready to fit on any subset of the rows.

use crate::data::number_labels;
use crate::encoding::Schema;
use crate::error::require;
use crate::options::Settings;
use crate::problem::{Problem, sample_rows};
use crate::split::{Partition, Plan, Purpose, Splitter, plan_from_splits};
use crate::workers::{Observer, Workers};
use crate::{Classes, Data, Family, Label, Method, Options, Result, arrange};

/// The share of the rows on which the standard network is validated.
const VALIDATION_SHARE: f64 = 0.2;

pub(crate) struct Job<'a> {
    pub data: &'a Data<'a>,
    pub settings: Settings,
    pub names: Vec<String>,
    pub classes: Option<Classes>,
    /// The target as numbers, before any offset or shift is taken from it.
    pub target: Vec<f64>,
    pub problem: Problem<'a>,
    /// The rows of positive weight that are not in the test set.
    pub rows: Vec<usize>,
    pub test_rows: Vec<usize>,
}

impl<'a> Job<'a> {
    pub fn new(data: &'a Data<'a>, options: &Options) -> Result<Self> {
        let settings = Settings::new(options)?;
        let (rows, weights, name) = (data.checked_rows()?, data.row_weights(), &data.source.target);
        require!(data.design.columns() > 0, Data, "there are no predictors");
        let classes = data.target.classes(name, &rows, &weights, options.family, options.positive.as_ref())?;
        let family = if classes.is_some() { Family::Binomial } else { Family::Gaussian };
        require!(
            settings.measure.suits(family),
            Options,
            "the measure {} is for classes, and '{name}' is treated as numbers",
            settings.measure
        );
        let target = data.target.encode(name, &weights, classes.as_ref())?;
        if settings.is_fixed() && data.splits.is_none() {
            let reason = "with a single penalty, which is fitted without cross-validation";
            options.refuse_tuning(reason)?;
            require!(data.fold_ids.is_none(), Options, "fold_ids has no meaning {reason}");
        }
        if data.fold_ids.is_some() || data.splits.is_some() {
            options.refuse_drawing()?;
        }
        let given_folds = data.fold_ids.is_some() || data.splits.is_some();
        require!(
            !(given_folds && settings.method == Method::StandardNeural),
            Options,
            "given folds have no meaning for the method standard-neural, which draws one validation split"
        );
        let alone =
            data.fold_ids.is_none() && data.fold_by.is_none() && !settings.time_ordered && settings.test_size.is_none();
        require!(
            data.splits.is_none() || alone,
            Options,
            "given splits cannot be combined with fold_ids, fold_by, time_ordered or test_size"
        );

        let (rows, test_rows) = match settings.test_size {
            Some(share) => {
                let plan = splitter(data, &settings, classes.as_ref().map(|_| &target[..])).hold_out(
                    &rows,
                    share,
                    Purpose::Test,
                    0,
                )?;
                (plan.training_rows(1), plan.held_rows(1))
            }
            None => (rows, Vec::new()),
        };
        let names = data.feature_names();
        let schema = Schema { names: &names, encodings: &data.encodings };
        require!(schema.is_sound(), Data, "the encodings do not match the columns of X");
        let layout = arrange::layout(&data.design, schema, &rows, options)?;
        // The engine notices a bad value among those it reads, and here it will not read them all.
        if rows.len() < data.design.rows() || layout.width() <= names.len() {
            data.design.require_usable(data.names.as_deref())?;
        }
        let (mut working, mut target_shift, mut offset) = (target.clone(), 0.0, data.offset.as_deref());
        if family.loss().is_quadratic() {
            crate::kernels::add_scaled(&mut working, -1.0, offset.take().unwrap_or_default());
            if settings.intercept {
                let mut sample = sample_rows(&rows).map(|row| working[row]);
                target_shift = *sample.select_nth_unstable_by(3, f64::total_cmp).1;
                working.iter_mut().for_each(|value| *value -= target_shift);
            }
        }
        let Settings { standardize, intercept, .. } = settings;
        let (design, target_values) = (&data.design, working.into());
        let problem = Problem {
            design,
            names: data.names.as_deref(),
            family,
            target: target_values,
            target_shift,
            offset,
            weights,
            standardize,
            intercept,
            layout,
        };
        Ok(Self { data, settings, names, classes, target, problem, rows, test_rows })
    }

    /// Runs `work` with the threads that the options allow, if that many fits are worth them.
    pub fn run<T: Send>(
        &self,
        fits: usize,
        observer: &dyn Observer,
        work: impl FnOnce(Workers<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        Workers::run(self.settings.threads, self.data.design.stored() * fits, observer, work)
    }

    pub fn splitter(&self) -> Splitter<'_> {
        splitter(self.data, &self.settings, self.classes.as_ref().map(|_| &self.target[..]))
    }

    /// The folds, or the validation split, on which to choose a model for `rows`.
    pub fn folds(&self, rows: &[usize]) -> Result<Plan> {
        let height = self.problem.height();
        Ok(if self.settings.method == Method::StandardNeural {
            self.splitter().hold_out(rows, VALIDATION_SHARE, Purpose::Validation, 0)?
        } else if let Some(splits) = &self.data.splits {
            plan_from_splits(height, rows, splits)?
        } else if let Some(ids) = &self.data.fold_ids {
            let labels = number_labels(rows.iter().map(|&row| ids[row]));
            let cells = labels.iter().max().map_or(0, |last| last + 1) as u32;
            require!(cells >= 2, Data, "fold_ids must have at least 2 different values");
            let partition =
                Partition::of(height, cells, rows.iter().zip(labels).map(|(&row, label)| (row, label as u32)));
            if self.settings.time_ordered { Plan::forward(partition) } else { Plan::cross(vec![partition]) }
        } else {
            self.splitter().folds(rows, self.settings.folds, self.settings.repeats, Purpose::Folds)?
        })
    }

    /// A logistic fit to rows of one class has no solution.
    pub fn require_both_classes(&self, plan: &Plan) -> Result<()> {
        let Some(classes) = &self.classes else { return Ok(()) };
        let advice = match (&classes.positive, self.settings.time_ordered, &self.data.fold_by) {
            (_, true, _) => "With time_ordered, the earliest rows must hold both classes",
            (_, _, Some(_)) => "With fold_by, each class must be spread over several groups",
            (Label::Number(number), ..) if *number != 1.0 => {
                "Two values are taken for classes; set family to gaussian if they are measurements"
            }
            _ => "Add rows of it, choose other folds, or give one lambda",
        };
        for (code, class) in [(0.0, &classes.negative), (1.0, &classes.positive)] {
            let in_class = |member: usize| {
                let trains = move |label| plan.members[member].trains_on(label);
                plan.labels(member)
                    .iter()
                    .zip(&self.target)
                    .filter(move |&(&label, &value)| value == code && trains(label))
            };
            require!(
                (0..plan.members.len()).all(|member| in_class(member).next().is_some()),
                Data,
                "the class '{class}' has {} of the {} rows, and some split has none of it to train on. {advice}",
                in_class(0).count(),
                plan.training_rows(0).len()
            );
        }
        Ok(())
    }
}

fn splitter<'b>(data: &'b Data, settings: &Settings, classes: Option<&'b [f64]>) -> Splitter<'b> {
    Splitter {
        height: data.design.rows(),
        classes,
        together: data.fold_by.as_deref(),
        time_ordered: settings.time_ordered,
        seed: settings.seed,
    }
}
