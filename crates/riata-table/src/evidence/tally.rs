//! A column's different cells with their counts, which is all that its kind is told from.

use riata::support::Counts;
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Cell};
use crate::spelling::{is_limit, is_missing_number, is_never_date};

/// The most limits and far dates that are kept of one column.
const MOST_NOTABLE: usize = 1000;

/// A cell that owns its text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Value {
    Missing,
    Number(u64),
    Text(Box<str>),
}

/// Each different cell of some rows, with its count, in order of appearance.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    counts: Counts<Value>,
    /// The rows, and those that would be missing among numbers. These hold when only a sample of the cells is kept.
    pub rows: usize,
    pub blanks: usize,
    /// So does this, which has the detection limits and the dates that mean never.
    pub notable: Counts<String>,
}

/// Whether the cell would be missing in a column of numbers.
pub(crate) fn is_blank(cell: Cell) -> bool {
    cell == Cell::Missing || matches!(cell, Cell::Text(text) if is_missing_number(text))
}

impl Tally {
    /// Past `limit` different cells, it keeps a sample of them.
    pub fn new<'a>(cells: impl IntoIterator<Item = (Cell<'a>, usize)>, limit: usize) -> Self {
        let counts = Counts::with_limit(limit);
        let notable = Counts::with_limit(MOST_NOTABLE);
        let mut tally = Self { counts, notable, rows: 0, blanks: 0 };
        for (cell, count) in cells.into_iter().filter(|&(_, count)| count > 0) {
            tally.rows += count;
            tally.blanks += if is_blank(cell) { count } else { 0 };
            let value = match cell {
                Cell::Missing => Value::Missing,
                Cell::Number(number) => Value::Number(number.to_bits()),
                Cell::Text(text) => {
                    if is_limit(text) || is_never_date(text) {
                        tally.notable.add(text.to_owned(), count);
                    }
                    Value::Text(text.into())
                }
            };
            tally.counts.add(value, count);
        }
        tally
    }

    /// Of one slot in these rows.
    pub fn of(batch: &Batch, slot: usize, rows: impl Iterator<Item = usize>, limit: usize) -> Self {
        let by_bits = Counts::from_iter(rows.map(|row| batch.raw(row, slot).to_bits()));
        Self::new(by_bits.iter().map(|(&bits, count)| (batch.decode(f64::from_bits(bits)), count)), limit)
    }

    pub fn merge(&mut self, later: Self) {
        self.counts.merge(later.counts);
        self.notable.merge(later.notable);
        self.rows += later.rows;
        self.blanks += later.blanks;
    }

    /// One in this many of the different cells is kept.
    pub fn thinning(&self) -> usize {
        self.counts.thinning()
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = (Cell<'_>, usize)> + Clone {
        self.counts.iter().map(|(value, count)| match value {
            Value::Missing => (Cell::Missing, count),
            Value::Number(bits) => (Cell::Number(f64::from_bits(*bits)), count),
            Value::Text(text) => (Cell::Text(text), count),
        })
    }

    /// Without the blank cells.
    pub fn values(&self) -> impl Iterator<Item = (Cell<'_>, usize)> + Clone {
        self.cells().filter(|&(cell, _)| self.blanks == 0 || !is_blank(cell))
    }

    pub fn texts(&self) -> impl Iterator<Item = (&str, usize)> + Clone {
        self.values().filter_map(|(cell, count)| if let Cell::Text(text) = cell { Some((text, count)) } else { None })
    }

    /// How many different values pass the test, and how many cells have them.
    pub fn count(&self, test: impl Fn(Cell) -> bool) -> (usize, usize) {
        self.values()
            .filter(|(cell, _)| test(*cell))
            .fold((0, 0), |(kinds, cells), (_, count)| (kinds + 1, cells + count))
    }
}
