//! Fitting and assessing a model, and comparing methods.

use riata::{Comparison, Data, Error, Model, Note, Observer, Options, Protocol, Result};
use riata_table::{Opened, Training, open_for_fit};

use crate::{Input, Source};

/// The most cells of a table that [`Assess::IfQuick`] assesses.
const QUICK_CELLS: usize = 2_000_000;

/// When a fit is followed by nested cross-validation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Assess {
    /// Not at all.
    Never,
    /// For a small table with no test set. If it fails, the model has a note and no assessment.
    IfQuick,
    /// Always, and a failure is an error.
    Always,
}

/// Shows the progress of work that has several stages. An observer is one, and hears each stage from 0 to 1.
pub trait Progress {
    /// Runs a stage, whose name is a word such as "Fitting".
    fn stage<T>(&self, name: &'static str, work: impl FnOnce(&dyn Observer) -> T) -> T;
}

impl Progress for &dyn Observer {
    fn stage<T>(&self, _: &'static str, work: impl FnOnce(&dyn Observer) -> T) -> T {
        work(*self)
    }
}

/// A comparison of methods, with what its page needs.
pub struct Compared {
    /// The results.
    pub comparison: Comparison,
    /// The target's name.
    pub target: String,
    /// What was done to the table.
    pub table_notes: Vec<Note>,
}

impl Compared {
    /// The table's notes, and then the comparison's.
    pub fn notes(&self) -> Vec<Note> {
        [&self.table_notes[..], &self.comparison.notes].concat()
    }
}

impl Input<'_> {
    /// Fits a model. A file that is too large to hold is streamed.
    ///
    /// `before_assessing` may check the model or [`test`](Self::test) it, so that a mistake shows before the slow part.
    pub fn fit(
        self,
        options: &Options,
        assess: Assess,
        progress: &impl Progress,
        before_assessing: impl FnOnce(&mut Model) -> Result<()>,
    ) -> Result<Model> {
        let (&Source::File(path), None) = (&self.source, &self.splits) else {
            return self.with_data(options, |data, training| {
                fit_in_memory(data, training, options, assess, progress, before_assessing)
            });
        };
        match open_for_fit(path, &self.reading, &self.roles, options)? {
            Opened::Whole(training) => {
                fit_in_memory(&training.table.data()?, Some(&training), options, assess, progress, before_assessing)
            }
            Opened::Streamed(file) if assess == Assess::Always => Err(needs_all_rows("assess", file.reason())),
            Opened::Streamed(file) => {
                let mut model = progress.stage("Fitting", |observer| file.fit(observer))?;
                before_assessing(&mut model).map(|()| model)
            }
        }
    }

    /// Fits each method to the same splits of the rows.
    pub fn compare(self, options: &Options, protocol: &Protocol, progress: &impl Progress) -> Result<Compared> {
        let compared = self.with_data(options, |data, training| {
            Ok(Compared {
                comparison: progress
                    .stage("Comparing", |observer| riata::compare(data, options, protocol, observer))?,
                target: data.source.target.clone(),
                table_notes: training.map(|training| training.notes().to_vec()).unwrap_or_default(),
            })
        });
        compared.map_err(|error| match error {
            Error::TooLarge(reason) => needs_all_rows("compare", &reason),
            other => other,
        })
    }
}

fn needs_all_rows(what: &str, reason: &str) -> Error {
    Error::TooLarge(format!("{what} needs all the rows in one place, and {reason}"))
}

fn fit_in_memory(
    data: &Data,
    training: Option<&Training>,
    options: &Options,
    assess: Assess,
    progress: &impl Progress,
    before_assessing: impl FnOnce(&mut Model) -> Result<()>,
) -> Result<Model> {
    let mut model = progress.stage("Fitting", |observer| riata::fit(data, options, observer))?;
    if let Some(training) = training {
        training.annotate(&mut model);
    }
    before_assessing(&mut model)?;
    let is_quick = model.test.is_none() && training.is_some_and(|training| training.table.cells() <= QUICK_CELLS);
    if assess == Assess::Always || (assess == Assess::IfQuick && is_quick) {
        match progress.stage("Assessing", |observer| riata::assess(data, options, observer)) {
            Ok(performance) => model.assessment = Some(performance),
            Err(error) if assess == Assess::Always || error == Error::Cancelled => return Err(error),
            Err(error) => {
                model.notes.push(Note::info(format!("Performance could not be assessed. In an outer fold, {error}.")));
            }
        }
    }
    Ok(model)
}
