//! Missing predictors: finding, refusing and filling them.

use riata::{Kind, Result, list_some};

use super::{Spread, Variable};
use crate::batch::{Batch, Cell};
use crate::reader::Source;
use crate::spelling::{is_missing_level, is_missing_number};

/// Whether a cell that is not yet encoded is missing.
fn is_gap(batch: &Batch, row: usize, variable: &Variable) -> bool {
    match (batch.cell(row, variable.slot), &variable.kind) {
        (Cell::Text(text), Some(Kind::Category { levels, .. })) => {
            is_missing_level(text) && !levels.iter().any(|level| level.name.as_deref() == Some(text))
        }
        (Cell::Text(text), _) => is_missing_number(text),
        (cell, _) => cell == Cell::Missing,
    }
}

/// By row, whether it has every one of these predictors.
pub(crate) fn complete_rows(batch: &Batch, variables: &[Variable]) -> Vec<bool> {
    (0..batch.rows()).map(|row| !variables.iter().any(|variable| is_gap(batch, row, variable))).collect()
}

pub(crate) fn refuse(source: &Source, batch: &Batch, variables: &[Variable]) -> Result<()> {
    // Only a cell that is no number can be a gap.
    let is_doubtful = |&row: &usize| batch.row(row).iter().fold(false, |any, cell| any | cell.is_nan());
    let first = (0..batch.rows())
        .filter(is_doubtful)
        .find_map(|row| Some((row, variables.iter().find(|variable| is_gap(batch, row, variable))?)));
    first.map_or(Ok(()), |(row, variable)| Err(source.fault(batch, row, variable.slot, "the value is missing")))
}

/// The encoded variables that have gaps.
pub(crate) fn holed<'a>(variables: &'a [Variable], spread: &Spread) -> impl Iterator<Item = &'a Variable> + Clone {
    variables.iter().filter(|variable| spread.gaps.get(variable.slot) > Some(&0.0))
}

/// Puts the mean into each gap.
pub(crate) fn fill(batch: &mut Batch, variables: &[Variable], spread: &Spread) {
    let (means, width) =
        (Vec::from_iter(holed(variables, spread).map(|own| (own.slot, spread.mean(own.slot)))), batch.width());
    for row in batch.cells.chunks_mut(width) {
        means.iter().for_each(|&(slot, mean)| row[slot] = if row[slot].is_nan() { mean } else { row[slot] });
    }
}

pub(crate) fn note(source: &Source, variables: &[Variable], spread: &Spread) -> Option<String> {
    let slots = holed(variables, spread).filter(|variable| !variable.is_category()).map(|variable| variable.slot);
    let columns: Vec<String> =
        slots.clone().map(|slot| format!("{} ({})", source.name_of(slot), spread.gaps[slot])).collect();
    let cells = crate::plural(slots.map(|slot| spread.gaps[slot] as usize).sum(), "missing cell");
    (!columns.is_empty()).then(|| format!("Filled {cells} with the column's mean: {}.", list_some(&columns, 8)))
}
