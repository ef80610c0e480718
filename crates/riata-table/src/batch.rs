//! Rows of cells, eight bytes each, which become the design in place.

use std::collections::HashMap;

use indexmap::IndexSet;
use riata::LARGEST_VALUE;

use crate::request::Request;
use crate::spelling::{Decimal, is_missing, parse_number};

/// A text is a NaN with these high bits, and its place in the batch's texts in the low ones.
const TEXT: u64 = 0x7ffc << 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Missing,
    Number(f64),
    Text(&'a str),
}

impl Cell<'_> {
    /// A number is written in one way, however it was typed.
    pub fn text(self) -> Option<String> {
        match self {
            Self::Missing => None,
            Self::Number(number) => Some((number + 0.0).to_string()),
            Self::Text(text) => Some(text.to_owned()),
        }
    }
}

/// Some rows of a table, with a *slot* for each column that was requested.
#[derive(Debug, Default)]
pub struct Batch {
    /// Row after row. Equal cells have equal bits.
    pub(crate) cells: Vec<f64>,
    /// Each row's position in its source, for messages.
    pub(crate) positions: Vec<u64>,
    /// By slot, whether any cell is text.
    pub(crate) has_text: Vec<bool>,
    /// For each slot with per cent signs on numbers other than 0: how many, and the position of the first.
    pub(crate) percents: HashMap<usize, (usize, u64)>,
    /// The memory that its texts take.
    pub(crate) text_bytes: usize,
    texts: IndexSet<Box<str>>,
    first_verbatim: usize,
}

fn text_index(cell: f64) -> Option<usize> {
    (cell.to_bits() >> 48 == TEXT >> 48).then_some((cell.to_bits() ^ TEXT) as usize)
}

impl Batch {
    pub(crate) fn new(request: &Request) -> Self {
        Self { has_text: vec![false; request.columns.len()], first_verbatim: request.first_verbatim, ..Self::default() }
    }

    pub(crate) fn width(&self) -> usize {
        self.has_text.len()
    }

    pub(crate) fn rows(&self) -> usize {
        self.positions.len()
    }

    /// Adds rows whose cells are all missing.
    pub(crate) fn add_rows(&mut self, positions: impl IntoIterator<Item = u64>) {
        self.positions.extend(positions);
        self.cells.resize(self.rows() * self.width(), f64::NAN);
    }

    #[inline(always)]
    pub(crate) fn set_number(&mut self, row: usize, slot: usize, number: f64) {
        let place = row * self.width() + slot;
        if number.abs() <= LARGEST_VALUE {
            self.cells[place] = number;
        } else if !number.is_nan() {
            std::hint::cold_path();
            self.set_verbatim(row, slot, &format!("{number:e}"));
        }
    }

    /// Sets a slot in every row.
    pub(crate) fn set_numbers(&mut self, slot: usize, numbers: &[f64]) {
        if numbers.iter().fold(true, |all, number| all & (number.abs() <= LARGEST_VALUE)) {
            let width = self.width();
            self.cells.chunks_exact_mut(width).zip(numbers).for_each(|(row, &number)| row[slot] = number);
        } else {
            numbers.iter().enumerate().for_each(|(row, &number)| self.set_number(row, slot, number));
        }
    }

    /// Takes the text for a number or a missing cell if it is one, unless the slot is verbatim.
    pub(crate) fn set_text(&mut self, row: usize, slot: usize, text: &str, decimal: Option<Decimal>) {
        if slot >= self.first_verbatim {
            return self.set_verbatim(row, slot, text);
        }
        match text.trim() {
            text if is_missing(text) => {}
            text => match parse_number(text, decimal) {
                Some(number) => {
                    if number != 0.0 && text.contains('%') {
                        self.percents.entry(slot).or_insert((0, self.positions[row])).0 += 1;
                    }
                    self.set_number(row, slot, number);
                }
                None => self.set_verbatim(row, slot, text),
            },
        }
    }

    fn set_verbatim(&mut self, row: usize, slot: usize, text: &str) {
        let (place, cell) = (row * self.width() + slot, self.intern(text));
        (self.cells[place], self.has_text[slot]) = (cell, true);
    }

    fn intern(&mut self, text: &str) -> f64 {
        let index = self.texts.get_index_of(text).unwrap_or_else(|| {
            self.text_bytes += text.len() + 64;
            self.texts.insert_full(text.into()).0
        });
        f64::from_bits(TEXT | index as u64)
    }

    pub(crate) fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * self.width()..][..self.width()]
    }

    pub(crate) fn raw(&self, row: usize, slot: usize) -> f64 {
        self.cells[row * self.width() + slot]
    }

    pub(crate) fn decode(&self, raw: f64) -> Cell<'_> {
        match text_index(raw) {
            Some(index) => Cell::Text(&self.texts[index]),
            None if raw.is_nan() => Cell::Missing,
            None => Cell::Number(raw),
        }
    }

    pub(crate) fn cell(&self, row: usize, slot: usize) -> Cell<'_> {
        self.decode(self.raw(row, slot))
    }

    /// Makes the user's codes missing in these slots. `999` also covers `999.0`.
    pub(crate) fn blank_out(&mut self, codes: &[String], slots: &[usize]) {
        let numbers: Vec<f64> = codes.iter().filter_map(|code| code.trim().parse().ok()).collect();
        let is_code = |text: &str| codes.iter().any(|code| code.trim().eq_ignore_ascii_case(text.trim()));
        let coded: Vec<bool> = self.texts.iter().map(|text| is_code(text)).collect();
        for row in self.cells.chunks_mut(self.has_text.len().max(1)) {
            for &slot in slots {
                if text_index(row[slot]).map_or_else(|| numbers.contains(&row[slot]), |index| coded[index]) {
                    row[slot] = f64::NAN;
                }
            }
        }
    }

    pub(crate) fn append(&mut self, mut later: Self) {
        let renamed: Vec<f64> = later.texts.iter().map(|text| self.intern(text)).collect();
        for (slot, _) in later.has_text.iter().enumerate().filter(|(_, has_text)| **has_text) {
            self.has_text[slot] = true;
            for cell in later.cells[slot..].iter_mut().step_by(self.has_text.len()) {
                *cell = text_index(*cell).map_or(*cell, |index| renamed[index]);
            }
        }
        for (slot, (count, position)) in later.percents {
            self.percents.entry(slot).or_insert((0, position)).0 += count;
        }
        self.cells.extend(later.cells);
        self.positions.extend(later.positions);
    }

    /// Keeps only the first slots.
    pub(crate) fn narrow(&mut self, width: usize) {
        self.cells = self.cells.chunks(self.width()).flat_map(|row| &row[..width]).copied().collect();
        self.has_text.truncate(width);
    }

    /// Keeps the rows for which `keep` is true, and returns how many went.
    pub(crate) fn retain(&mut self, keep: &[bool]) -> usize {
        let (width, mut kept) = (self.width(), 0);
        for row in (0..keep.len()).filter(|&row| keep[row]) {
            if kept < row {
                self.cells.copy_within(row * width..(row + 1) * width, kept * width);
                self.positions[kept] = self.positions[row];
            }
            kept += 1;
        }
        self.positions.truncate(kept);
        self.cells.truncate(kept * width);
        keep.len() - kept
    }
}
