//! Numbers that are no measurements: a row of sums, and codes for a missing value.

use riata::list_some;

use super::Spread;
use crate::batch::{Batch, Cell};
use crate::reader::Source;

/// A row of sums is looked for among this many last rows.
const LAST_ROWS: usize = 6;

/// Sums are often shown rounded.
const ROUNDING: f64 = 2e-3;

/// Whether the cell is the sum of the numbers above it, and whether it is also larger than any. `None` for no number.
fn sums_up(batch: &Batch, row: usize, slot: usize) -> Option<(bool, bool)> {
    let Cell::Number(own) = batch.cell(row, slot) else { return None };
    let above = (0..row).map(|row| batch.raw(row, slot)).filter(|value| !value.is_nan());
    let (sum, largest) = above.fold((0.0, 0.0), |(sum, largest), value| (sum + value, value.abs().max(largest)));
    Some(((own - sum).abs() <= ROUNDING * own.abs(), own.abs() > 1.5 * largest))
}

/// Leaves out a late row that sums the target and most other columns, whatever its label, and the rows below it.
pub(super) fn cut_sums(source: &Source, batch: &mut Batch, target: usize) -> Option<String> {
    let is_sums = |&row: &usize| {
        let others = || (0..batch.width()).filter(|&slot| slot != target).filter_map(|slot| sums_up(batch, row, slot));
        sums_up(batch, row, target) == Some((true, true))
            && 2 * others().filter(|&(is_sum, _)| is_sum).count() >= others().count()
    };
    let first = (batch.rows().saturating_sub(LAST_ROWS).max(5)..batch.rows()).find(is_sums)?;
    let place = source.reader.describe(batch.positions[first]);
    let below = batch.retain(&Vec::from_iter((0..batch.rows()).map(|row| row < first))) - 1;
    let rest = if below > 0 { format!(", and the {} below it", crate::plural(below, "row")) } else { String::new() };
    Some(format!("Left out {place} of {}, which holds the sums of the rows above{rest}.", source.reader.name()))
}

/// 9, 99, 999 and so on, of either sign, and the like of 888 and 998.
fn is_code(value: f64) -> bool {
    let digits = value.abs().to_string();
    let is_all = |digit: char| digits.chars().all(|own| own == digit);
    is_all('9') || (digits.len() > 2 && (is_all('8') || is_all('7') || digits.trim_start_matches('9') == "8"))
}

/// Names each of these slots whose highest or lowest value looks like a code, and is far from all its others.
pub(super) fn code_note(source: &Source, batch: &Batch, rows: &[usize], slots: &[usize]) -> Option<String> {
    let Spread { lows, highs, .. } = Spread::of(batch, rows, None);
    let stray = |(slot, code): (usize, f64)| {
        let values = rows.iter().map(|&row| batch.raw(row, slot));
        let others = values.clone().filter(|&value| !(value == code || (value.abs() > 90.0 && is_code(value))));
        let (low, high) = (others.clone().fold(f64::NAN, f64::min), others.fold(f64::NAN, f64::max));
        // A lone 9 is a likely count, unless all else is one of two values.
        let count = values.filter(|&value| value == code).count();
        let is_far = high > low && (code - high).max(low - code) >= high - low;
        (is_far && (count > 1 || code.abs() > 9.0 || high - low == 1.0))
            .then(|| format!("{code} in '{}' ({})", source.name_of(slot), crate::plural(count, "row")))
    };
    let ends = slots.iter().flat_map(|&slot| [(slot, lows[slot]), (slot, highs[slot])]);
    let found: Vec<String> = ends.filter(|&(_, end)| end.fract() == 0.0 && is_code(end)).filter_map(stray).collect();
    (!found.is_empty()).then(|| {
        format!(
            "Check {}: far from the column's other values, and taken as measured. If it is a code for missing, list it under na.",
            list_some(&found, 5)
        )
    })
}
