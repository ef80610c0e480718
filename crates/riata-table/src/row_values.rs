//! The target, and all else that comes one to a row besides the predictors.

use riata::support::LOG_OBJECTION;
use riata::support::stable_hash;
use riata::{Data, Result, Target};

use crate::batch::{Batch, Cell};
use crate::evidence::is_blank;
use crate::reader::Source;
use crate::spelling::{is_missing, is_missing_level, is_missing_number, number_problem, parse_limit};

/// All that comes one to a row, besides the predictors and the target.
#[derive(Clone, Debug, Default)]
pub struct RowValues {
    /// The weights.
    pub weights: Option<Vec<f64>>,
    /// The offset; with several outputs, row after row.
    pub offset: Option<Vec<f64>>,
    /// The exposure.
    pub exposure: Option<Vec<f64>>,
    /// Whether each time ended in an event.
    pub event: Option<Target>,
    /// Each row's stratum.
    pub strata: Option<Vec<String>>,
    /// Each row's fold.
    pub fold_ids: Option<Vec<usize>>,
    /// The value that keeps rows together.
    pub fold_by: Option<Vec<usize>>,
    /// Whose each row is.
    pub subjects: Option<Vec<u64>>,
}

impl RowValues {
    /// The offset, or the logarithm of the exposure.
    pub fn known_term(&self) -> Result<Option<Vec<f64>>> {
        self.check()?;
        Ok(self.offset.clone().or_else(|| Some(self.exposure.as_ref()?.iter().map(|value| value.ln()).collect())))
    }

    fn check(&self) -> Result<()> {
        match self.offset.is_some() && self.exposure.is_some() {
            true => {
                Err(riata::Error::Options("give either offset or exposure, whose logarithm is an offset".to_owned()))
            }
            false => Ok(()),
        }
    }

    /// Adds these to the data.
    pub fn attach<'a>(&self, mut data: Data<'a>) -> Result<Data<'a>> {
        self.check()?;
        if let Some(exposure) = &self.exposure {
            data = data.exposure(exposure.iter().copied());
        }
        if let Some(event) = &self.event {
            data = data.event(event.clone());
        }
        if let Some(strata) = &self.strata {
            data = data.strata(strata);
        }
        if let Some(weights) = &self.weights {
            data = data.weights(weights.clone());
        }
        if let Some(offset) = &self.offset {
            data = data.offset(offset.clone());
        }
        if let Some(ids) = &self.fold_ids {
            data = data.fold_ids(ids);
        }
        if let Some(values) = &self.fold_by {
            data = data.fold_by(values);
        }
        if let Some(subjects) = &self.subjects {
            data = data.subjects(subjects);
        }
        Ok(data)
    }
}

pub(crate) const MIXED_PERCENTS: &str =
    "this number has a per cent sign, and others in its column have none. Write them all in one way";

/// One slot of a batch, with its source for messages.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a, 'b> {
    pub source: &'a Source<'b>,
    pub batch: &'a Batch,
    pub index: usize,
}

impl<'a> Slot<'a, '_> {
    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> + Clone {
        let Self { batch, index, .. } = self;
        (0..batch.rows()).map(move |row| batch.cell(row, index))
    }

    pub fn fault(self, row: usize, problem: &str) -> riata::Error {
        self.source.fault(self.batch, row, self.index, problem)
    }

    /// The slot's `cells`, one for each row, as numbers. `objection` says why a number will not do.
    pub fn numbers<'c>(
        self,
        cells: impl Iterator<Item = Cell<'c>>,
        reads_limits: bool,
        objection: impl Fn(f64) -> Option<&'static str>,
    ) -> Result<Vec<f64>> {
        self.check_percents()?;
        let limit = |cell: Cell<'c>| match cell {
            Cell::Text(text) if reads_limits => parse_limit(text, self.source.decimal(self.index)).map(Cell::Number),
            _ => None,
        };
        let number = |cell: Cell<'c>| match limit(cell).unwrap_or(cell) {
            Cell::Number(number) => {
                objection(number).map_or(Ok(number), |why| Err(format!("it is {number}, but {why}")))
            }
            Cell::Text(text) if self.source.declared(self.index).is_flag => Ok(f64::from(text == "true")),
            Cell::Text(text) if !is_missing_number(text) => Err(number_problem(text)),
            _ => Err("the value is missing, and this column cannot be filled in".to_owned()),
        };
        cells.enumerate().map(|(row, cell)| number(cell).map_err(|problem| self.fault(row, &problem))).collect()
    }

    /// Refuses a number that has no logarithm.
    pub fn check_logarithms(&self) -> Result<()> {
        match (0..self.batch.rows()).find(|&row| self.batch.raw(row, self.index) <= 0.0) {
            Some(row) => {
                let problem = format!("the value is {}, but {LOG_OBJECTION}", self.batch.raw(row, self.index));
                Err(self.source.fault(self.batch, row, self.index, &problem))
            }
            None => Ok(()),
        }
    }

    /// Refuses a column in which only some numbers have a per cent sign, as the others may lack one or be fractions.
    pub fn check_percents(self) -> Result<()> {
        let Some(&(count, position)) = self.batch.percents.get(&self.index) else { return Ok(()) };
        let numbers = self.cells().filter(|cell| matches!(cell, Cell::Number(number) if *number != 0.0)).count();
        if count < numbers {
            Err(self.source.reader.fault(position, self.source.request.columns[self.index], MIXED_PERCENTS))
        } else {
            Ok(())
        }
    }

    /// Spellings that differ only in case or form become the first of them.
    pub fn strata(self) -> Result<Vec<String>> {
        let mut firsts = std::collections::HashMap::new();
        Ok(self
            .labels("stratum")?
            .into_iter()
            .map(|text| firsts.entry(riata::support::normalize_text(&text)).or_insert(text).clone())
            .collect())
    }

    /// Each row's text, which names its fold or whatever `role` says.
    pub fn labels(self, role: &str) -> Result<Vec<String>> {
        let has_nulls = self.source.declared(self.index).has_nulls;
        let label = |(row, cell): (usize, Cell)| {
            let text = cell
                .text()
                .map(|text| text.trim().to_owned())
                .filter(|text| !is_missing_level(text) || (has_nulls && is_missing(text) && !text.is_empty()));
            text.ok_or_else(|| self.fault(row, &format!("the value is missing, so the row has no {role}")))
        };
        self.cells().enumerate().map(label).collect()
    }

    /// Each row's subject. A row that names none is a subject of its own.
    pub fn subjects(self, piece: usize) -> Vec<u64> {
        let key = |(cell, position): (Cell, &u64)| {
            if is_blank(cell) { stable_hash((piece, position)) } else { cell.key().to_bits() }
        };
        self.cells().zip(&self.batch.positions).map(key).collect()
    }
}
