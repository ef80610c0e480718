//! The target, and all else that comes one to a row besides the predictors.

use indexmap::IndexSet;
use riata::{Classes, Data, Label, Result, Target};

use crate::batch::{Batch, Cell};
use crate::reader::Source;
use crate::spelling::{is_missing, is_missing_level, is_missing_number, number_problem, yes_or_no};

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

    /// `objection` says why a number will not do.
    pub fn numbers(self, objection: impl Fn(f64) -> Option<&'static str>) -> Result<Vec<f64>> {
        self.check_percents()?;
        let number = |cell: Cell| match cell {
            Cell::Number(number) => {
                objection(number).map_or(Ok(number), |why| Err(format!("it is {number}, but {why}")))
            }
            Cell::Text(text) if self.source.declared(self.index).is_flag => Ok(f64::from(text == "true")),
            Cell::Text(text) if !is_missing_number(text) => Err(number_problem(text)),
            _ => Err("the value is missing, and this column cannot be filled in".to_owned()),
        };
        self.cells().enumerate().map(|(row, cell)| number(cell).map_err(|problem| self.fault(row, &problem))).collect()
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
            .map(|text| firsts.entry(riata::fold(&text)).or_insert(text).clone())
            .collect())
    }

    /// Each row's text, which names its fold or whatever `role` says.
    pub fn labels(self, role: &str) -> Result<Vec<String>> {
        let label = |(row, cell): (usize, Cell)| {
            let text = cell
                .text()
                .map(|text| text.trim().to_owned())
                .filter(|text| !is_missing(text) && !is_missing_level(text));
            text.ok_or_else(|| self.fault(row, &format!("the value is missing, so the row has no {role}")))
        };
        self.cells().enumerate().map(label).collect()
    }

    /// Whether most cells are numbers, and there are more than two different values.
    fn is_measured(self) -> bool {
        let mut distinct = Vec::new();
        for cell in self.cells().filter(|cell| *cell != Cell::Missing) {
            distinct.extend((distinct.len() < 3 && !distinct.contains(&cell)).then_some(cell));
        }
        let texts = self.cells().filter(|cell| matches!(cell, Cell::Text(text) if !is_missing_number(text))).count();
        distinct.len() > 2 && self.cells().filter(|cell| matches!(cell, Cell::Number(_))).count() > texts
    }

    /// By row, whether it has a target.
    pub fn has_target(self) -> Vec<bool> {
        let has_text = self.batch.has_text[self.index];
        let (is_measured, is_signed) =
            (has_text && self.is_measured(), has_text && self.cells().any(|cell| cell == Cell::Text("+")));
        let is_there = |cell: Cell| match cell {
            Cell::Text(text) if is_measured => !is_missing_number(text),
            Cell::Text(text) => !is_missing_level(text) || (is_signed && text == "-"),
            other => other != Cell::Missing,
        };
        self.cells().map(is_there).collect()
    }

    /// The target, once the rows without one have gone. Yes and no are spelt as in `classes`, or as they first are.
    pub fn target(self, classes: Option<&Classes>) -> Result<Target> {
        let (declared, has_text) =
            (self.source.declared(self.index), self.cells().any(|cell| matches!(cell, Cell::Text(_))));
        let answer = |cell: Cell| yes_or_no(&cell.text()?);
        let is_answered = has_text && self.cells().all(|cell| answer(cell).is_some());
        if !is_answered && (!(has_text || declared.is_text) || self.is_measured()) {
            return self.numbers(|_| None).map(Target::Numbers);
        }
        let label = |cell: Cell| match cell {
            Cell::Number(number) if !declared.is_text => Label::Number(number),
            _ if declared.is_flag => Label::Flag(answer(cell) == Some(true)),
            _ => Label::Text(cell.text().unwrap_or_default()),
        };
        let labels: Vec<Label> = self.cells().map(label).collect();
        let known: Vec<&Label> =
            classes.into_iter().flat_map(|classes| [&classes.negative, &classes.positive]).collect();
        let spelling = |wanted| {
            known.iter().copied().chain(&labels).find(|label| yes_or_no(&label.to_string()) == Some(wanted)).cloned()
        };
        if self.cells().all(|cell| answer(cell).is_some())
            && let (Some(no), Some(yes)) = (spelling(false), spelling(true))
            && !crate::levels::mixes_initials(&labels.iter().map(ToString::to_string).collect::<IndexSet<_>>())
        {
            let respelt = self.cells().map(|cell| if answer(cell) == Some(true) { &yes } else { &no }.clone());
            return Ok(Target::Labels(respelt.collect()));
        }
        Ok(Target::Labels(labels))
    }
}
