//! A late row that holds the sums of those above it, whatever its label.

use serde::{Deserialize, Serialize};

use crate::batch::Batch;
use crate::reader::Source;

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

/// A row, by its piece and its position there.
pub(crate) type Place = (usize, u64);

/// The target's last rows and a summary of those before, which add up over batches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tail {
    above: Above,
    /// Each one's place, that in words, and its target.
    last: Vec<(Place, String, f64)>,
}

impl Tail {
    pub fn of(source: &Source, batch: &Batch, target: usize, piece: usize) -> Self {
        let first = batch.rows().saturating_sub(LAST_ROWS);
        let last = (first..batch.rows()).map(|row| {
            let (position, reader) = (batch.positions[row], &source.reader);
            ((piece, position), format!("{} of {}", reader.describe(position), reader.name()), batch.raw(row, target))
        });
        Self { above: Above::of((0..first).map(|row| batch.raw(row, target))), last: last.collect() }
    }

    pub fn merge(&mut self, later: Self) {
        self.last.extend(later.last);
        let passed = self.last.drain(..self.last.len().saturating_sub(LAST_ROWS));
        self.above = self.above.and(later.above).and(Above::of(passed.map(|(.., value)| value)));
    }

    /// The first row whose target is the sum of those above and that passes the test, with a note on leaving it out.
    pub fn sums(&self, test: impl Fn(Place) -> bool) -> Option<(Place, String)> {
        let is_sums = |&row: &usize| {
            let above = self.above.and(Above::of(self.last[..row].iter().map(|&(.., value)| value)));
            let (place, _, value) = self.last[row];
            above.0 >= LEAST_ABOVE && above.sum_to(value) && value.abs() > 1.5 * above.2 && test(place)
        };
        let [(place, words, _), below @ ..] = &self.last[(0..self.last.len()).find(is_sums)?..] else { return None };
        let rest = match below.len() {
            0 => String::new(),
            rows => format!(", and the {} below it", crate::plural(rows, "row")),
        };
        Some((*place, format!("Left out {words}, which holds the sums of the rows above{rest}.")))
    }
}

/// Leaves out the rows of this piece from `end` on.
pub(crate) fn cut_at(batch: &mut Batch, piece: usize, end: Place) {
    batch.retain(&Vec::from_iter(batch.positions.iter().map(|&position| (piece, position) < end)));
}

/// Leaves out a row that sums the target and most other columns, and the rows below it.
pub(super) fn cut(source: &Source, batch: &mut Batch, target: usize) -> Option<String> {
    let sums_most = |(_, position): Place| {
        let row = batch.positions.partition_point(|&own| own < position);
        let others = (0..batch.width()).filter(|&slot| slot != target && !batch.raw(row, slot).is_nan());
        let is_sum = |&slot: &usize| Above::of((0..row).map(|row| batch.raw(row, slot))).sum_to(batch.raw(row, slot));
        2 * others.clone().filter(is_sum).count() >= others.count()
    };
    let (end, note) = Tail::of(source, batch, target, 0).sums(sums_most)?;
    cut_at(batch, 0, end);
    Some(note)
}
