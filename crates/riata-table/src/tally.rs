//! A column's different cells with their counts, which is all that its kind is told from.

use indexmap::IndexMap;

use crate::batch::Cell;
use crate::row_values::Slot;
use crate::spelling::is_missing_number;

/// Each different cell of some rows, with its count, in order of appearance.
pub(crate) struct Tally<'a> {
    pub cells: Vec<(Cell<'a>, usize)>,
    /// How many different cells each of those stands for, if only a share of them was kept.
    pub thinning: usize,
}

/// Whether the cell would be missing in a column of numbers.
pub(crate) fn is_blank(cell: Cell) -> bool {
    cell == Cell::Missing || matches!(cell, Cell::Text(text) if is_missing_number(text))
}

impl<'a> Tally<'a> {
    /// It stops at the row that brings more than `most` different cells.
    pub fn new(slot: Slot<'a, '_>, rows: &[usize], most: usize) -> Self {
        let mut counts: IndexMap<u64, usize> = IndexMap::new();
        for &row in rows {
            *counts.entry(slot.batch.raw(row, slot.index).to_bits()).or_default() += 1;
            if counts.len() > most {
                break;
            }
        }
        let cells = counts.into_iter().map(|(bits, count)| (slot.batch.decode(f64::from_bits(bits)), count));
        Self { cells: cells.collect(), thinning: 1 }
    }

    pub fn rows(&self) -> usize {
        self.cells.iter().map(|(_, count)| count).sum()
    }

    /// Without the blank cells.
    pub fn values(&self) -> impl Iterator<Item = (Cell<'a>, usize)> + Clone {
        self.cells.iter().copied().filter(|&(cell, _)| !is_blank(cell))
    }

    pub fn texts(&self) -> impl Iterator<Item = (&'a str, usize)> + Clone {
        self.values().filter_map(|(cell, count)| if let Cell::Text(text) = cell { Some((text, count)) } else { None })
    }

    /// How many different values pass the test, and how many cells have them.
    pub fn count(&self, test: impl Fn(Cell) -> bool) -> (usize, usize) {
        self.values()
            .filter(|(cell, _)| test(*cell))
            .fold((0, 0), |(kinds, cells), (_, count)| (kinds + 1, cells + count))
    }
}
