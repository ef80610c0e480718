//! Rows of cells, eight bytes each, which become the design in place.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use riata::support::{LARGEST_VALUE, stable_hash};

use crate::na::Codes;
use crate::request::{Form, Request};
use crate::spelling::{Decimal, is_digits, is_missing, is_missing_number, parse_number};

/// A text is a NaN with these high bits, and its place in the batch's texts in the low ones.
const TEXT: u64 = 0x7ffc << 48;

/// From this size on, a float cannot hold every whole number.
pub(crate) const INEXACT: f64 = (1_u64 << 53) as f64;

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
            // 0.1 in single precision is 0.10000000149 in double.
            Self::Number(number) if number.fract() != 0.0 && f64::from(number as f32) == number => {
                Some((number as f32).to_string())
            }
            Self::Number(number) => Some((number + 0.0).to_string()),
            Self::Text(text) => Some(text.to_owned()),
        }
    }

    /// A number that stands for the cell: its own, or a whole one made from its text. NaN if it is missing.
    pub fn key(self) -> f64 {
        match self {
            Self::Missing => f64::NAN,
            Self::Number(number) => number + 0.0,
            Self::Text(text) => (stable_hash(text) >> 11) as f64,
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
    /// The slots in which a code was made missing.
    pub(crate) coded: BTreeSet<usize>,
    /// The columns that hold something though they have no name.
    pub(crate) unnamed: BTreeSet<usize>,
    pub(crate) forms: Vec<Form>,
    texts: IndexSet<Box<str>, foldhash::fast::RandomState>,
}

fn text_index(cell: f64) -> Option<usize> {
    (cell.to_bits() >> 48 == TEXT >> 48).then_some((cell.to_bits() ^ TEXT) as usize)
}

impl Batch {
    pub(crate) fn new(request: &Request) -> Self {
        Self { has_text: vec![false; request.columns.len()], forms: request.forms.clone(), ..Self::default() }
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

    /// Reads text from a file that has no types, as the slot's form says.
    pub(crate) fn set_text(&mut self, row: usize, slot: usize, text: &str, decimal: Option<Decimal>) {
        if self.forms[slot] == Form::Verbatim {
            self.set_verbatim(row, slot, text);
        } else if self.forms[slot] == Form::Word || !is_missing(text.trim()) {
            self.set_present(row, slot, text.trim(), decimal);
        }
    }

    /// Reads text from a table that has nulls of its own. A word such as `NA` may be a level there, so it is kept.
    pub(crate) fn set_typed_text(&mut self, row: usize, slot: usize, text: &str) {
        match self.forms[slot] {
            Form::Verbatim => self.set_verbatim(row, slot, text),
            _ => self.set_present(row, slot, text.trim(), Some(Decimal::Point)),
        }
    }

    fn set_present(&mut self, row: usize, slot: usize, text: &str, decimal: Option<Decimal>) {
        let form = self.forms[slot];
        let is_exact = |number: &f64| form == Form::Value || number.abs() < INEXACT || !is_digits(text);
        match parse_number(text, decimal).filter(is_exact) {
            Some(number) => {
                if number != 0.0 && text.contains('%') {
                    self.percents.entry(slot).or_insert((0, self.positions[row])).0 += 1;
                }
                self.set_number(row, slot, number);
            }
            None if text.is_empty() || (form == Form::Key && is_missing_number(text)) => {}
            None if form == Form::Key => self.set_number(row, slot, Cell::Text(&text.to_lowercase()).key()),
            None => self.set_verbatim(row, slot, text),
        }
    }

    fn set_verbatim(&mut self, row: usize, slot: usize, text: &str) {
        let place = row * self.width() + slot;
        let cell = self.intern(text);
        self.cells[place] = cell;
        self.has_text[slot] = true;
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

    /// Makes each slot's codes missing.
    pub(crate) fn blank_out(&mut self, codes: &[(usize, &Codes)]) {
        let width = self.width();
        for row in 0..self.rows() {
            for &(slot, codes) in codes {
                if codes.contains(self.cell(row, slot)) {
                    self.cells[row * width + slot] = f64::NAN;
                    self.coded.insert(slot);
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
        self.coded.extend(later.coded);
        self.cells.extend(later.cells);
        self.positions.extend(later.positions);
    }

    /// Keeps only the first slots.
    pub(crate) fn narrow(&mut self, width: usize) {
        self.cells = self.cells.chunks(self.width()).flat_map(|row| &row[..width]).copied().collect();
        self.has_text.truncate(width);
        self.forms.truncate(width);
    }

    /// Keeps these rows, which rise.
    pub(crate) fn keep(&mut self, rows: &[usize]) {
        let width = self.width();
        for (place, &row) in rows.iter().enumerate().filter(|&(place, &row)| place < row) {
            self.cells.copy_within(row * width..(row + 1) * width, place * width);
            self.positions[place] = self.positions[row];
        }
        self.positions.truncate(rows.len());
        self.cells.truncate(rows.len() * width);
    }
}
