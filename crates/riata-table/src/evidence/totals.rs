//! A late row that holds the sums of those above it, whatever its label.

use serde::{Deserialize, Serialize};

use super::Place;
use crate::batch::Batch;

/// It is looked for among this many last rows, below as many numbers as `LEAST_ABOVE`.
const LAST_ROWS: usize = 6;
const LEAST_ABOVE: usize = 5;

/// Sums are often shown rounded.
const ROUNDING: f64 = 2e-3;

/// Some numbers of a column: how many, their sum, and the largest in size.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Above(usize, f64, f64);

impl Above {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let numbers = values.filter(|value| !value.is_nan());
        numbers.fold(Self::default(), |above, value| above.and(Self(1, value, value.abs())))
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2.max(other.2))
    }

    fn sum_to(self, value: f64) -> bool {
        (value - self.1).abs() <= ROUNDING * value.abs()
    }
}

/// The target's last rows, and a summary of those before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LastRows {
    above: Above,
    last: Vec<(Place, f64)>,
}

impl LastRows {
    pub fn of(batch: &Batch, target: usize, piece: usize) -> Self {
        let first = batch.rows().saturating_sub(LAST_ROWS);
        let last = (first..batch.rows()).map(|row| ((piece, batch.positions[row]), batch.raw(row, target)));
        Self { above: Above::of((0..first).map(|row| batch.raw(row, target))), last: last.collect() }
    }

    pub fn merge(&mut self, later: Self) {
        self.last.extend(later.last);
        let passed = self.last.drain(..self.last.len().saturating_sub(LAST_ROWS));
        self.above = self.above.and(later.above).and(Above::of(passed.map(|(_, value)| value)));
    }

    /// Each row whose target is the sum of those above, with the number of rows below it.
    pub fn summing(&self) -> impl Iterator<Item = (Place, usize)> {
        let is_sum = |&row: &usize| {
            let above = self.above.and(Above::of(self.last[..row].iter().map(|&(_, value)| value)));
            let value = self.last[row].1;
            above.0 >= LEAST_ABOVE && above.sum_to(value) && value.abs() > 1.5 * above.2
        };
        (0..self.last.len()).filter(is_sum).map(|row| (self.last[row].0, self.last.len() - row - 1))
    }
}

/// For some slots, the numbers above one row, and the row's own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals(Vec<(Above, Option<f64>)>);

impl Totals {
    pub fn of(batch: &Batch, slots: impl Iterator<Item = usize>, piece: usize, place: Place) -> Self {
        let end = batch.positions.partition_point(|&position| (piece, position) < place);
        let is_here = batch.positions.get(end).is_some_and(|&position| (piece, position) == place);
        let of_slot = |slot: usize| {
            let own = is_here.then(|| batch.raw(end, slot)).filter(|value| !value.is_nan());
            (Above::of((0..end).map(|row| batch.raw(row, slot))), own)
        };
        Self(slots.map(of_slot).collect())
    }

    pub fn merge(&mut self, later: Self) {
        self.0.resize(self.0.len().max(later.0.len()), Default::default());
        self.0.iter_mut().zip(later.0).for_each(|(own, later)| *own = (own.0.and(later.0), own.1.or(later.1)));
    }

    /// Whether at least half of the row's numbers are the sums of those above.
    pub fn are_mostly_sums(&self) -> bool {
        let verdicts = self.0.iter().filter_map(|&(above, own)| Some(above.sum_to(own?)));
        2 * verdicts.clone().filter(|&is_sum| is_sum).count() >= verdicts.count()
    }
}
