//! A column's tally that adds up over blocks, in bounded memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::batch::Cell;
use crate::row_values::Slot;
use crate::tally::{Tally, is_blank};

/// The different cells that are kept of a column that may have levels, and of one that has only numbers.
pub(super) const MOST_LEVELS: usize = 20_000;
const MOST_NUMBERS: usize = 64;

/// Past `MOST_LEVELS`, it keeps a share of the different cells by their hashes, and so the same ones in every block.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Kept {
    /// Each cell's number and count, by its text. A missing cell's is empty.
    cells: IndexMap<String, (Option<f64>, usize)>,
    /// How often that share has been halved.
    halvings: u32,
    /// Whether cells have gone uncounted.
    pub is_partial: bool,
    /// The blank cells, all of which are counted.
    pub blanks: usize,
}

impl Kept {
    /// `is_special` says that even numbers may be levels or identifiers.
    pub fn of(slot: Slot, rows: &[usize], is_special: bool) -> Self {
        let most = if is_special || slot.batch.has_text[slot.index] { usize::MAX } else { MOST_NUMBERS };
        let entry = |(cell, count): (Cell, usize)| {
            (
                cell.text().unwrap_or_default(),
                (if let Cell::Number(number) = cell { Some(number) } else { None }, count),
            )
        };
        let Tally { cells, .. } = Tally::new(slot, rows, most);
        let blanks = rows.iter().filter(|&&row| is_blank(slot.batch.cell(row, slot.index))).count();
        Self { is_partial: cells.len() > most, cells: cells.into_iter().map(entry).collect(), blanks, halvings: 0 }
    }

    pub fn merge(&mut self, later: Self) {
        let is_kept = |text: &String, halvings: u32| {
            halvings == 0
                || text.is_empty()
                || BuildHasherDefault::<DefaultHasher>::new().hash_one(text).trailing_zeros() >= halvings
        };
        for (text, (number, count)) in later.cells.into_iter().filter(|(text, _)| is_kept(text, self.halvings)) {
            self.cells.entry(text).or_insert((number, 0)).1 += count;
        }
        while self.halvings < later.halvings || self.cells.len() > MOST_LEVELS {
            self.halvings += 1;
            self.cells.retain(|text, _| is_kept(text, self.halvings));
        }
        self.blanks += later.blanks;
        self.is_partial |= later.is_partial || self.halvings > 0;
    }

    pub fn tally(&self) -> Tally<'_> {
        let cells = self.cells.iter().map(|(text, &(number, count))| match number {
            Some(number) => (Cell::Number(number), count),
            None => (if text.is_empty() { Cell::Missing } else { Cell::Text(text) }, count),
        });
        Tally { cells: cells.collect(), thinning: 1 << self.halvings }
    }
}
