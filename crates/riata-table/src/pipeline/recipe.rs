//! How every block of a table is read: which rows count, and what becomes of their cells.

use riata::{Family, Result};
use serde::{Deserialize, Serialize};

use super::{Variable, gaps, layout};
use crate::batch::Batch;
use crate::evidence::Place;
use crate::na::Na;
use crate::reader::Source;
use crate::request::Request;
use crate::roles::Missing;
use crate::row_slots::RowSlots;
use crate::row_values::Slot;
use crate::table::Table;

/// It can be sent to wherever the blocks are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Recipe {
    /// The header that the request speaks of. A piece may have its columns in another order.
    pub header: Vec<String>,
    pub request: Request,
    /// The predictors are this many first slots.
    pub predictors: usize,
    pub by_row: RowSlots,
    pub na: Na,
    pub is_plink: bool,
    pub family: Option<Family>,
    pub missing: Option<Missing>,
    pub threads: Option<usize>,
    /// The most different cells that are kept of one column.
    pub most_values: usize,
    /// A row of sums, which is left out with those below it.
    pub end: Option<Place>,
    /// A row that lacks any of these is left out.
    pub required: Vec<Variable>,
    /// The positions of the test set's rows, rising. They inform nothing.
    pub test_positions: Vec<u64>,
    /// The slots, of predictors or of the target, that are named under `log`.
    pub logged: Vec<usize>,
    /// Empty until the predictors' kinds are known.
    pub variables: Vec<Variable>,
}

/// The rows of a block that are fitted.
pub(super) struct Selection {
    /// The rows above any row of sums.
    pub height: usize,
    pub kept: Vec<usize>,
    /// How many lack each outcome, and last how many lack a predictor.
    pub left_out: Vec<usize>,
}

impl Recipe {
    pub fn select(&self, batch: &Batch, piece: usize) -> Selection {
        let height = batch.positions.partition_point(|&position| self.end.is_none_or(|end| (piece, position) < end));
        let (mut kept, mut left_out) = self.by_row.known_rows(batch, 0..height);
        let known = kept.len();
        if !self.required.is_empty() {
            kept.retain(|&row| !self.required.iter().any(|variable| gaps::is_gap(batch, row, variable)));
        }
        left_out.push(known - kept.len());
        Selection { height, kept, left_out }
    }

    /// Those of the rows that may inform how the table is read.
    pub fn training_rows(&self, batch: &Batch, mut rows: Vec<usize>) -> Vec<usize> {
        if self.by_row.weights.is_none() && self.test_positions.is_empty() {
            return rows;
        }
        let has_weight = |row: usize| self.by_row.weights.is_none_or(|slot| batch.raw(row, slot) != 0.0);
        rows.retain(|&row| has_weight(row) && self.test_positions.binary_search(&batch.positions[row]).is_err());
        rows
    }

    /// The names of the roles' columns and the codes for a missing value, as a model keeps them.
    pub fn names(&self, source: &Source) -> riata::Source {
        let mut names = self.by_row.names(source);
        names.na = self.na.everywhere.written().to_vec();
        names.is_plink = self.is_plink;
        let given = self.na.by_slot.iter().map(|(&slot, codes)| (slot, codes));
        let in_outcomes = self.by_row.outcomes().map(|outcome| (outcome.slot, &outcome.codes));
        let in_variables = self.variables.iter().map(|variable| (variable.slot, &variable.codes));
        for (slot, codes) in
            given.chain(in_outcomes).chain(in_variables).filter(|(_, codes)| !codes.written().is_empty())
        {
            names.codes.entry(source.name_of(slot).to_owned()).or_default().extend_from_slice(codes.written());
        }
        names
    }

    /// The block's rows that are fitted, with their target. Its predictors are still cells.
    pub fn table(&self, source: &Source, batch: Batch, piece: usize) -> Result<Table> {
        let kept = self.select(&batch, piece).kept;
        self.table_of(source, batch, &kept, piece)
    }

    /// The same, when those rows are known.
    pub fn table_of(&self, source: &Source, mut batch: Batch, kept: &[usize], piece: usize) -> Result<Table> {
        batch.keep(kept);
        let target = self.by_row.target(source, &batch, self.family)?;
        let row_values = self.by_row.values(source, &batch, piece)?;
        Ok(Table { target, row_values, source: self.names(source), ..Table::of(batch) })
    }

    /// Makes the predictors a design, with its gaps still open. Returns each variable's rows with a level that it lacks.
    pub fn encode(&self, source: &Source, table: &mut Table) -> Result<Vec<usize>> {
        if self.missing == Some(Missing::Error) {
            gaps::refuse(source, &table.batch, &self.variables)?;
        }
        let unseen = layout::encode_cells(source, &mut table.batch, &self.variables)?;
        let is_number = |slot: usize| Variable::at(&self.variables, slot).is_some_and(|own| own.kind.is_none());
        for &index in self.logged.iter().filter(|&&slot| slot >= self.predictors || is_number(slot)) {
            Slot { source, batch: &table.batch, index }.check_logarithms()?;
        }
        layout::lay_out(source, table, &self.variables).map(|()| unseen)
    }
}
