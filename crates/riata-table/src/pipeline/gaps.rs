//! Missing predictors: finding, refusing and filling them.

use std::collections::HashMap;

use riata::support::plural;
use riata::{Kind, Note, Result};

use super::Variable;
use crate::batch::{Batch, Cell};
use crate::evidence::{Spread, is_blank};
use crate::reader::Source;
use crate::spelling::is_missing_level;

/// Whether a cell that is not yet encoded is missing, or will be made so.
pub(super) fn is_gap(batch: &Batch, row: usize, variable: &Variable) -> bool {
    match (batch.cell(row, variable.slot), &variable.kind) {
        (Cell::Text(text), Some(Kind::Category { levels, .. })) => {
            is_missing_level(text) && !levels.iter().any(|level| level.name.as_deref() == Some(text))
        }
        (cell, _) => is_blank(cell) || variable.is_made_missing(cell),
    }
}

pub(super) fn refuse(source: &Source, batch: &Batch, variables: &[Variable]) -> Result<()> {
    // Unless something is made missing, only a cell that is no number can be a gap.
    let are_plain = variables.iter().all(Variable::is_plain);
    let is_doubtful = |&row: &usize| !are_plain || batch.row(row).iter().fold(false, |any, cell| any | cell.is_nan());
    let first = (0..batch.rows())
        .filter(is_doubtful)
        .find_map(|row| Some((row, variables.iter().find(|variable| is_gap(batch, row, variable))?)));
    let Some((row, variable)) = first else { return Ok(()) };
    let problem = if variable.is_made_missing(batch.cell(row, variable.slot)) {
        "the value looks like a slip or a code for a missing one. If it is neither, list the column under as_is"
    } else {
        "the value is missing"
    };
    Err(source.fault(batch, row, variable.slot, problem))
}

/// The encoded variables that have gaps.
pub(super) fn holed<'a>(variables: &'a [Variable], spread: &Spread) -> impl Iterator<Item = &'a Variable> + Clone {
    variables.iter().filter(|variable| spread.gaps.get(variable.slot) > Some(&0.0))
}

/// By slot, the rows that `fill` will fill.
pub(super) fn rows_by_slot(batch: &Batch, variables: &[Variable], spread: &Spread) -> HashMap<usize, Vec<usize>> {
    let rows = |slot: usize| (0..batch.rows()).filter(|&row| batch.raw(row, slot).is_nan()).collect();
    holed(variables, spread).map(|variable| (variable.slot, rows(variable.slot))).collect()
}

/// Puts the mean into each gap.
pub(super) fn fill(batch: &mut Batch, variables: &[Variable], spread: &Spread) {
    let means = Vec::from_iter(holed(variables, spread).map(|own| (own.slot, spread.mean(own.slot))));
    let width = batch.width();
    for row in batch.cells.chunks_mut(width) {
        means.iter().for_each(|&(slot, mean)| row[slot] = if row[slot].is_nan() { mean } else { row[slot] });
    }
}

pub(super) fn note(source: &Source, variables: &[Variable], spread: &Spread) -> Option<Note> {
    let mut slots = Vec::from_iter(holed(variables, spread).filter(|own| !own.is_category()).map(|own| own.slot));
    slots.sort_by(|&a, &b| spread.gaps[b].total_cmp(&spread.gaps[a]));
    let columns = Vec::from_iter(slots.iter().map(|&slot| format!("{} ({})", source.name_of(slot), spread.gaps[slot])));
    let cells = plural(slots.iter().map(|&slot| spread.gaps[slot] as usize).sum(), "missing cell");
    Note::listing(&format!("Filled {cells} with the column's mean"), &columns, "")
}
