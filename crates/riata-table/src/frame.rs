//! A table that is already in memory, such as a data frame.

use riata::{Label, Result};

use crate::reader::{Batch, Reader, Request, size_problem, text_problem};

/// One column of a [`Frame`].
#[derive(Clone, Debug)]
pub enum Cells<'a> {
    /// Numbers, with NaN for a missing cell.
    Numbers(&'a [f64]),
    /// Anything else, with `None` for a missing cell.
    Labels(Vec<Option<Label>>),
}

impl Cells<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Labels(labels) => labels.len(),
        }
    }
}

/// Named columns of equal length.
pub struct Frame<'a> {
    header: Vec<String>,
    columns: Vec<Cells<'a>>,
    rows: std::ops::Range<usize>,
}

impl<'a> Frame<'a> {
    /// Fails if the columns differ in length.
    pub fn new(named: Vec<(String, Cells<'a>)>) -> Result<Self> {
        let height = named.first().map_or(0, |(_, cells)| cells.len());
        if let Some((name, cells)) = named.iter().find(|(_, cells)| cells.len() != height) {
            return Err(riata::Error::Data(format!(
                "'{name}' has {} values, but the table has {height} rows",
                cells.len()
            )));
        }
        let (header, columns) = named.into_iter().unzip();
        Ok(Self { header, columns, rows: 0..height })
    }

    fn cell(&self, row: usize, column: usize, request: &Request, codes: &[f64]) -> Option<Label> {
        let label = match &self.columns[column] {
            Cells::Numbers(numbers) => Label::Number(numbers[row]),
            Cells::Labels(labels) => labels[row].clone()?,
        };
        match &label {
            Label::Number(number) if number.is_nan() || codes.contains(number) => None,
            Label::Text(text) if request.is_missing(text.trim()) => None,
            _ => Some(label),
        }
    }

    fn number(&self, row: usize, column: usize, request: &Request, codes: &[f64]) -> std::result::Result<f64, String> {
        let number = match self.cell(row, column, request, codes) {
            None => f64::NAN,
            Some(Label::Number(number)) => number,
            Some(Label::Flag(flag)) => f64::from(flag),
            Some(Label::Text(text)) => text.trim().parse().map_err(|_| text_problem(&text))?,
        };
        size_problem(number).map_or(Ok(number), Err)
    }
}

impl Reader for Frame<'_> {
    fn name(&self) -> &str {
        "the table"
    }

    fn header(&self) -> &[String] {
        &self.header
    }

    fn describe(&self, position: u64) -> String {
        format!("row index {position}")
    }

    fn read(&mut self, request: &Request, limit: usize) -> Result<Batch> {
        let rows = self.rows.start..self.rows.start + limit.min(self.rows.len());
        self.rows.start = rows.end;
        let (mut batch, codes) = (Batch::new(request), request.missing_numbers());
        batch.numbers.reserve_exact(rows.len() * request.numeric.len());
        for row in rows {
            for &column in &request.numeric {
                batch.numbers.push(match self.columns[column] {
                    Cells::Numbers(numbers) if codes.is_empty() && numbers[row].abs() <= riata::LARGEST_VALUE => {
                        numbers[row]
                    }
                    _ => self
                        .number(row, column, request, &codes)
                        .map_err(|problem| self.fault(row as u64, column, &problem))?,
                });
            }
            let cell = |column: usize| self.cell(row, column, request, &codes);
            request.mixed.iter().zip(&mut batch.mixed).for_each(|(&column, cells)| cells.push(cell(column)));
            let text = |column: usize| cell(column).map_or_else(String::new, |label| label.to_string());
            request.verbatim.iter().zip(&mut batch.verbatim).for_each(|(&column, cells)| cells.push(text(column)));
            batch.positions.push(row as u64);
        }
        Ok(batch)
    }
}
