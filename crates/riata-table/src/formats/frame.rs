//! A table that is already in memory, such as a data frame.

use riata::{Error, Label, Result};

use crate::batch::Batch;
use crate::limits;
use crate::reader::{Declared, Reader};
use crate::request::Request;

/// One column of a [`Frame`].
#[derive(Clone, Debug)]
pub enum Cells<'a> {
    /// Numbers, with NaN for a missing cell.
    Numbers(&'a [f64]),
    /// Anything else, with `None` for a missing cell.
    Labels(Vec<Option<Label>>),
    /// The same, in a column that is declared a category.
    Levels(Vec<Option<Label>>),
}

impl Cells<'_> {
    /// The number of cells.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Labels(labels) | Self::Levels(labels) => labels.len(),
        }
    }
}

/// Named columns of equal length.
pub struct Frame<'a> {
    name: String,
    header: Vec<String>,
    columns: Vec<Cells<'a>>,
    /// How many of the last columns are the frame's index.
    indexes: usize,
    rows: std::ops::Range<usize>,
}

impl<'a> Frame<'a> {
    /// Fails if the columns differ in length.
    pub fn new(named: Vec<(String, Cells<'a>)>) -> Result<Self> {
        let height = named.first().map_or(0, |(_, cells)| cells.rows());
        if let Some((name, cells)) = named.iter().find(|(_, cells)| cells.rows() != height) {
            return Err(Error::Data(format!("'{name}' has {} values, but the table has {height} rows", cells.rows())));
        }
        let (header, columns): (Vec<_>, _) = named.into_iter().unzip();
        let name = "the table".to_owned();
        limits::check_header(&name, &header)?;
        Ok(Self { name, header, columns, indexes: 0, rows: 0..height })
    }

    /// Says that the last `count` columns are the frame's index. They are no predictors, but may name the subjects.
    #[must_use]
    pub fn with_indexes(self, count: usize) -> Self {
        Self { indexes: count, ..self }
    }

    /// What to call it in a message.
    #[must_use]
    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }
}

impl Reader for Frame<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn header(&self) -> &[String] {
        &self.header
    }

    fn describe(&self, position: u64) -> String {
        format!("row index {position}")
    }

    fn expected_rows(&self) -> Option<usize> {
        Some(self.rows.len())
    }

    fn declared(&self, column: usize) -> Declared {
        let plain =
            Declared { has_nulls: true, is_index: column + self.indexes >= self.columns.len(), ..Declared::default() };
        let (Cells::Labels(labels) | Cells::Levels(labels)) = &self.columns[column] else { return plain };
        let first = labels.iter().flatten().next();
        Declared {
            is_category: matches!(self.columns[column], Cells::Levels(_)),
            is_text: matches!(first, Some(Label::Text(_))),
            is_flag: matches!(first, Some(Label::Flag(_))),
            ..plain
        }
    }

    fn read(&mut self, request: &Request) -> Result<Option<Batch>> {
        let rows = self.rows.start..self.rows.start + request.batch_rows().min(self.rows.len());
        self.rows.start = rows.end;
        let mut batch = Batch::new(request);
        batch.add_rows(rows.clone().map(|row| row as u64));
        for (slot, column) in request.wanted() {
            match &self.columns[column] {
                Cells::Numbers(numbers) => batch.set_numbers(slot, &numbers[rows.clone()]),
                Cells::Labels(labels) | Cells::Levels(labels) => {
                    for (row, label) in labels[rows.clone()].iter().enumerate() {
                        match label {
                            Some(Label::Number(number)) => batch.set_number(row, slot, *number),
                            Some(Label::Flag(flag)) => batch.set_typed_text(row, slot, &flag.to_string()),
                            Some(Label::Text(text)) => batch.set_typed_text(row, slot, text),
                            None => {}
                        }
                    }
                }
            }
        }
        Ok((!rows.is_empty()).then_some(batch))
    }
}
