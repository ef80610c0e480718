//! A column's different cells with their counts, which is all that its kind is told from.

use indexmap::IndexMap;
use riata::Label;
use serde::{Deserialize, Serialize};

use crate::batch::Cell;
use crate::row_values::Slot;
use crate::spelling::is_missing_number;

/// Each different cell of some rows, with its count, in order of appearance.
pub(crate) struct Tally<'a>(pub Vec<(Cell<'a>, usize)>);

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
        Self(counts.into_iter().map(|(bits, count)| (slot.batch.decode(f64::from_bits(bits)), count)).collect())
    }

    pub fn rows(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    /// Without the blank cells.
    pub fn values(&self) -> impl Iterator<Item = (Cell<'a>, usize)> + Clone {
        self.0.iter().copied().filter(|&(cell, _)| !is_blank(cell))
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

/// A tally that outlives its batch, and adds up over batches until it is full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    /// By the cell's text, or an empty one for a missing cell.
    cells: IndexMap<String, (Option<Label>, usize)>,
    /// Whether cells have gone uncounted.
    pub is_full: bool,
    /// The blank cells, all of which are counted.
    pub blanks: usize,
}

/// The different cells that are kept of a column that may have levels, and of one that has only numbers.
const MOST_LEVELS: usize = 20_000;
const MOST_NUMBERS: usize = 64;

impl Kept {
    /// `is_special` says that even numbers may be levels or identifiers.
    pub fn of(slot: Slot, rows: &[usize], is_special: bool) -> Self {
        let most = if is_special || slot.batch.has_text[slot.index] { MOST_LEVELS } else { MOST_NUMBERS };
        let entry = |(cell, count): (Cell, usize)| {
            let label = if let Cell::Number(number) = cell {
                Some(Label::Number(number))
            } else {
                cell.text().map(Label::Text)
            };
            (cell.text().unwrap_or_default(), (label, count))
        };
        let tally = Tally::new(slot, rows, most);
        let blanks = rows.iter().filter(|&&row| is_blank(slot.batch.cell(row, slot.index))).count();
        Self { is_full: tally.0.len() > most, cells: tally.0.into_iter().map(entry).collect(), blanks }
    }

    pub fn merge(&mut self, later: Self) {
        self.blanks += later.blanks;
        if !self.is_full {
            later
                .cells
                .into_iter()
                .for_each(|(key, (label, count))| self.cells.entry(key).or_insert((label, 0)).1 += count);
            self.is_full = later.is_full || self.cells.len() > MOST_LEVELS;
        }
    }

    pub fn tally(&self) -> Tally<'_> {
        let cells = self.cells.iter().map(|(text, (label, count))| match label {
            None => (Cell::Missing, *count),
            Some(Label::Number(number)) => (Cell::Number(*number), *count),
            Some(_) => (Cell::Text(text), *count),
        });
        Tally(cells.collect())
    }
}
