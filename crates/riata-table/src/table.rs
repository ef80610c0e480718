//! Rows that have been read and encoded.

use std::collections::HashMap;

use riata::{Data, Design, Encoding, LeftOut, Result, Source, Target};

use crate::batch::Batch;
use crate::encoder::Parts;
use crate::row_values::RowValues;

/// A table as numbers.
#[derive(Debug)]
pub struct Table {
    /// The weights, the offset, the folds and the like.
    pub row_values: RowValues,
    pub(crate) batch: Batch,
    pub(crate) parts: Parts,
    pub(crate) names: Vec<String>,
    pub(crate) encodings: Vec<Encoding>,
    pub(crate) left_out: Vec<LeftOut>,
    /// Each variable's slot, by its first column in the design. A packed one has none.
    pub(crate) slots: HashMap<usize, usize>,
    /// By slot, the rows whose gaps were filled, if the fit needs to know.
    pub(crate) filled: HashMap<usize, Vec<usize>>,
    pub(crate) target: Target,
    pub(crate) source: Source,
    /// The first columns, which are unpenalised by default.
    pub(crate) covariates: usize,
    /// The test set, if it was drawn before the predictors were encoded.
    pub(crate) test_rows: Option<Vec<usize>>,
}

impl Table {
    /// With no predictors and no target yet.
    pub(crate) fn of(batch: Batch) -> Self {
        let (row_values, parts, names, encodings, slots, source) = Default::default();
        Self {
            row_values,
            batch,
            parts,
            names,
            encodings,
            left_out: Vec::new(),
            slots,
            filled: HashMap::new(),
            target: Target::Numbers(Vec::new()),
            source,
            covariates: 0,
            test_rows: None,
        }
    }

    /// The rows of positive weight.
    pub(crate) fn weighed_rows(&self) -> Vec<usize> {
        (0..self.rows())
            .filter(|&row| self.row_values.weights.as_ref().is_none_or(|weights| weights[row] > 0.0))
            .collect()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.batch.rows()
    }

    /// The number of its predictors' cells. A category counts once, however many levels it has.
    pub fn cells(&self) -> usize {
        let extra_columns: usize = self.encodings.iter().map(|encoding| encoding.columns().len() - 1).sum();
        self.rows() * (self.names.len() - extra_columns)
    }

    /// The predictors.
    pub fn design(&self) -> Result<Design<'_>> {
        self.parts.design(&self.batch)
    }

    /// All but the predictors, beside a design that stands in for them.
    pub(crate) fn data_with<'a>(&self, design: Design<'a>) -> Result<Data<'a>> {
        let mut data = Data::new(design, self.target.clone());
        data.source = self.source.clone();
        self.row_values.attach(data)
    }

    /// The table as the engine takes it.
    pub fn data(&self) -> Result<Data<'_>> {
        let mut data = self
            .data_with(self.design()?)?
            .names(&self.names)
            .encodings(self.encodings.clone())
            .left_out(self.left_out.clone())
            .occupying(size_of_val(&self.batch.cells[..]) + self.batch.text_bytes)
            .covariates(self.covariates);
        for (&column, rows) in self.slots.iter().filter_map(|(column, slot)| Some((column, self.filled.get(slot)?))) {
            data = data.filled(column, rows.clone());
        }
        if let Some(rows) = &self.test_rows {
            data = data.test_rows(rows.clone());
        }
        Ok(data)
    }
}
