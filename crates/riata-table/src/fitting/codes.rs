//! Numbers such as 999, which may be codes for a missing value.

use riata::list_some;
use serde::{Deserialize, Serialize};

use super::Spread;
use crate::batch::Batch;
use crate::reader::Source;

/// 9, 99, 999 and so on, of either sign, and the like of 888 and 998.
fn is_code(value: f64) -> bool {
    let digits = value.abs().to_string();
    let is_all = |digit: char| digits.chars().all(|own| own == digit);
    is_all('9') || (digits.len() > 2 && (is_all('8') || is_all('7') || digits.trim_start_matches('9') == "8"))
}

/// A slot's highest or lowest value, which looks like a code. Its rows and the others' range add up over batches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Suspect {
    slot: usize,
    code: f64,
    rows: usize,
    low: f64,
    high: f64,
}

impl Suspect {
    pub fn among(slots: impl Iterator<Item = usize>, spread: &Spread) -> Vec<Self> {
        let ends = slots.flat_map(|slot| [(slot, spread.lows[slot]), (slot, spread.highs[slot])]);
        let suspect = |(slot, code)| Self { slot, code, rows: 0, low: f64::NAN, high: f64::NAN };
        ends.filter(|&(_, end)| end.fract() == 0.0 && is_code(end)).map(suspect).collect()
    }

    pub fn observe(&mut self, batch: &Batch, rows: &[usize]) {
        for value in rows.iter().map(|&row| batch.raw(row, self.slot)) {
            self.rows += usize::from(value == self.code);
            if value != self.code && !(value.abs() > 90.0 && value.fract() == 0.0 && is_code(value)) {
                (self.low, self.high) = (self.low.min(value), self.high.max(value));
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        (self.rows, self.low, self.high) = (self.rows + other.rows, self.low.min(other.low), self.high.max(other.high));
    }

    fn is_stray(&self) -> bool {
        let Self { code, rows, low, high, .. } = *self;
        // A lone 9 is a likely count, unless all else is one of two values.
        high > low && (code - high).max(low - code) >= high - low && (rows > 1 || code.abs() > 9.0 || high - low == 1.0)
    }
}

/// Names those that are far from all their column's other values.
pub(crate) fn note(source: &Source, suspects: &[Suspect]) -> Option<String> {
    let words =
        |own: &Suspect| format!("{} in '{}' ({})", own.code, source.name_of(own.slot), crate::plural(own.rows, "row"));
    let found: Vec<String> = suspects.iter().filter(|suspect| suspect.is_stray()).map(words).collect();
    (!found.is_empty()).then(|| {
        format!(
            "Check {}: far from the column's other values, and taken as measured. If it is a code for missing, list it under na.",
            list_some(&found, 5)
        )
    })
}
