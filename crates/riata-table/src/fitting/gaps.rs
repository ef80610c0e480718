//! Missing predictors: finding, refusing and filling them.

use riata::{Kind, Result, list_some};

use super::variables::{Inspector, Variable};
use crate::batch::{Batch, Cell};
use crate::reader::Source;
use crate::spelling::{is_missing_level, is_missing_number};
use crate::table::Table;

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

/// By row, whether it has every predictor. Gaps in the columns that are left out don't count.
pub(super) fn complete_rows(inspector: &Inspector, batch: &Batch) -> Vec<bool> {
    let (variables, _) = inspector.inspect(batch, &Vec::from_iter(0..batch.rows()));
    (0..batch.rows()).map(|row| !variables.iter().any(|variable| is_gap(batch, row, variable))).collect()
}

pub(super) fn refuse(source: &Source, batch: &Batch, variables: &[Variable]) -> Result<()> {
    let first =
        (0..batch.rows()).find_map(|row| Some((row, variables.iter().find(|variable| is_gap(batch, row, variable))?)));
    first.map_or(Ok(()), |(row, variable)| Err(source.fault(batch, row, variable.slot, "the value is missing")))
}

/// By slot, the encoded cells that are missing.
pub(super) fn count(batch: &Batch) -> Vec<usize> {
    let mut counts = vec![0; batch.width()];
    for row in batch.cells.chunks(batch.width()) {
        counts.iter_mut().zip(row).for_each(|(count, cell)| *count += usize::from(cell.is_nan()));
    }
    counts
}

/// Puts the weighted mean of the training rows into each gap, and returns the note that says so.
pub(super) fn fill(
    source: &Source,
    table: &mut Table,
    rows: &[usize],
    variables: &[Variable],
    counts: &[usize],
) -> Option<String> {
    let holed: Vec<&Variable> = variables.iter().filter(|variable| counts[variable.slot] > 0).collect();
    // A running mean stays exactly at the value of a constant column, which a sum would not.
    let (mut means, mut totals) = (vec![0.0; holed.len()], vec![0.0; holed.len()]);
    for &row in rows {
        let weight = table.row_values.weights.as_ref().map_or(1.0, |weights| weights[row]);
        for ((variable, mean), total) in holed.iter().zip(&mut means).zip(&mut totals) {
            let value = table.batch.raw(row, variable.slot);
            if !value.is_nan() {
                *total += weight;
                *mean += (value - *mean) * (weight / *total);
            }
        }
    }
    let width = table.batch.width();
    for row in table.batch.cells.chunks_mut(width) {
        for (variable, &mean) in holed.iter().zip(&means) {
            row[variable.slot] = if row[variable.slot].is_nan() { mean } else { row[variable.slot] };
        }
    }
    let slots = holed
        .iter()
        .filter(|variable| !matches!(variable.kind, Some(Kind::Category { .. })))
        .map(|variable| variable.slot);
    let columns: Vec<String> =
        slots.clone().map(|slot| format!("{} ({})", source.name_of(slot), counts[slot])).collect();
    let cells = crate::plural(slots.map(|slot| counts[slot]).sum(), "missing cell");
    (!columns.is_empty()).then(|| format!("Filled {cells} with the column's mean: {}.", list_some(&columns, 8)))
}
