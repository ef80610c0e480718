//! Applying a model to rows: predicting, explaining, scoring and testing.

use riata::{Data, Design, Error, Explanation, Model, Note, Output, Performance, Predictor, Result};
use riata_table::{Applier, Purpose, Wanted};

use crate::Input;
use crate::input::Opened;

/// Some rows, encoded for a model.
pub struct Batch<'a> {
    /// For a table, the model on its selected variables alone.
    pub predictor: &'a Predictor,
    /// Each row's identifier, if one was asked for.
    pub ids: Option<&'a [String]>,
    /// For each row of a table, any reasons to trust its prediction less. Empty for a matrix.
    pub flags: &'a [Vec<String>],
    design: &'a Design<'a>,
    offset: Option<&'a [f64]>,
    strata: Option<&'a [String]>,
}

impl Batch<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.design.rows()
    }

    /// As [`Predictor::predict`].
    pub fn predict(&self) -> Result<Vec<f64>> {
        self.predictor.predict(self.design, self.offset)
    }

    /// As [`Predictor::linear_predictor`].
    pub fn linear_predictor(&self) -> Result<Vec<f64>> {
        self.predictor.linear_predictor(self.design, self.offset)
    }

    /// As [`Predictor::survival_at`].
    pub fn survival_at(&self, times: &[f64]) -> Result<Vec<f64>> {
        self.predictor.survival_at(self.design, self.offset, self.strata, times)
    }

    /// As [`Output::explain`], for an output of this batch's predictor.
    pub fn explain(&self, output: &Output) -> Result<Explanation> {
        output.explain(self.design, self.offset)
    }
}

impl Input<'_> {
    /// Gives `work` the rows a batch at a time, and returns the notes on reading them.
    pub fn apply<E: From<Error>>(
        self,
        model: &Model,
        wanted: Wanted,
        mut work: impl FnMut(Batch) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Note>, E> {
        let mut reader = match self.source.open(&self.reading, Purpose::Apply(model))? {
            Opened::Table(reader) => reader,
            Opened::Matrix(design) => {
                let offset = self.row_values.known_term()?;
                let strata = self.row_values.strata.as_deref();
                work(Batch {
                    predictor: model,
                    ids: None,
                    flags: &[],
                    design: &design,
                    offset: offset.as_deref(),
                    strata,
                })?;
                return Ok(Vec::new());
            }
        };
        let mut applier = Applier::new(&mut *reader, model, wanted, self.reading.dates)?;
        while let Some(rows) = applier.next_rows()? {
            work(Batch {
                predictor: applier.model(),
                ids: rows.ids.as_deref(),
                flags: &rows.flags,
                design: &rows.table.design()?,
                offset: rows.table.row_values.known_term()?.as_deref(),
                strata: rows.table.row_values.strata.as_deref(),
            })?;
        }
        Ok(applier.notes())
    }

    /// The model's performance on rows that have the target, and the notes on reading them.
    pub fn score(self, model: &Model) -> Result<(Performance, Vec<Note>)> {
        self.score_for(model, Purpose::Apply(model))
    }

    /// Keeps in the model its performance on these rows, as its test set. Returns the notes on reading them.
    pub fn test(self, model: &mut Model) -> Result<Vec<Note>> {
        let (performance, notes) = self.score_for(model, Purpose::Test(model))?;
        model.record_test(performance, notes.clone());
        Ok(notes)
    }

    fn score_for(self, model: &Model, purpose: Purpose) -> Result<(Performance, Vec<Note>)> {
        match self.source.open(&self.reading, purpose)? {
            Opened::Table(mut reader) => Applier::score(&mut *reader, model, self.reading.dates),
            Opened::Matrix(design) => {
                let data = self.row_values.attach(Data::new(design, self.target))?;
                Ok((model.score(&data)?, Vec::new()))
            }
        }
    }
}
