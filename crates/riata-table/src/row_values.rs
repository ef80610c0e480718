//! The target, and all else that comes one to a row besides the predictors.

use indexmap::IndexSet;
use riata::{Classes, Data, Label, Result, Target};

use crate::batch::{Batch, Cell};
use crate::encoder::number_problem;
use crate::reader::Source;
use crate::spelling::{is_missing, is_missing_level, is_missing_number, yes_or_no};

/// All that comes one to a row, besides the predictors and the target.
#[derive(Clone, Debug, Default)]
pub struct RowValues {
    /// The weights.
    pub weights: Option<Vec<f64>>,
    /// The offset.
    pub offset: Option<Vec<f64>>,
    /// Each row's fold.
    pub fold_ids: Option<Vec<usize>>,
    /// The value that keeps rows together.
    pub fold_by: Option<Vec<usize>>,
}

impl RowValues {
    /// Adds these to the data.
    pub fn attach<'a>(&self, mut data: Data<'a>) -> Data<'a> {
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
        data
    }
}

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

    pub fn numbers(self, least: f64) -> Result<Vec<f64>> {
        let number = |cell: Cell| match cell {
            Cell::Number(number) if number >= least => Ok(number),
            Cell::Number(number) => Err(format!("{number} is below {least}")),
            Cell::Text(text) if self.source.declared(self.index).is_flag => Ok(f64::from(text == "true")),
            Cell::Text(text) if !is_missing_number(text) => Err(number_problem(text)),
            _ => Err("the value is missing, and this column cannot be filled in".to_owned()),
        };
        self.cells().enumerate().map(|(row, cell)| number(cell).map_err(|problem| self.fault(row, &problem))).collect()
    }

    pub fn folds(self) -> Result<Vec<usize>> {
        let label = |(row, cell): (usize, Cell)| {
            let text = cell
                .text()
                .map(|text| text.trim().to_owned())
                .filter(|text| !is_missing(text) && !is_missing_level(text));
            text.ok_or_else(|| self.fault(row, "the value is missing, so the row has no fold"))
        };
        Ok(riata::number_labels(self.cells().enumerate().map(label).collect::<Result<Vec<_>>>()?))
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
            return self.numbers(f64::NEG_INFINITY).map(Target::Numbers);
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
