//! A quick screen for pairs of highly correlated columns, from one bit for each of a few rows.

use super::{Column, Design, Rows, Shifted};
use crate::linalg::{total, vectorized};
use crate::statistics::evenly_spaced;

/// There is a word of bits for so many rows, within these limits.
const ROWS_PER_WORD: usize = 1024;
const WORDS: (usize, usize) = (2, 16);

/// Normal variables with a correlation of 0.8 have bits with one of 0.59.
const LEAST_CORRELATION: f32 = 0.45;

/// The columns whose bits are made at a time.
const TILE: usize = 64;

struct BitWriter<'a> {
    design: &'a Design<'a>,
    rows: Vec<usize>,
    /// By row of the design, its position among `rows`. It is made when a sparse column first needs it.
    positions: Vec<Option<u16>>,
    values: Vec<f64>,
}

impl BitWriter<'_> {
    /// For each column, a bit for each row that is above the column's mean, or that has an entry if few rows do.
    fn write(&mut self, columns: &[Shifted], bits: &mut Vec<u64>) {
        let height = self.rows.len();
        bits.clear();
        bits.resize(columns.len() * height.div_ceil(64), 0);
        let mut dense = Vec::new();
        let mut outs = Vec::new();
        for (&own, out) in columns.iter().zip(bits.chunks_mut(height.div_ceil(64))) {
            match self.design.in_place(own.column) {
                Some(Column::Sparse { rows, .. }) if 4 * rows.len() < self.design.rows() => {
                    if self.positions.is_empty() {
                        self.positions.resize(self.design.rows(), None);
                        self.rows.iter().zip(0..).for_each(|(&row, position)| self.positions[row] = Some(position));
                    }
                    let positions = rows.iter().filter_map(|&row| self.positions[row as usize]);
                    positions.for_each(|position| out[usize::from(position / 64)] |= 1 << (position % 64));
                }
                _ => {
                    dense.push(own);
                    outs.push(out);
                }
            }
        }
        self.values.resize(dense.len() * height, 0.0);
        self.design.gather(&dense, &Rows::Listed(&self.rows), &mut self.values, height);
        let means = Vec::from_iter(self.values.chunks(height).map(|values| total(values) / height as f64));
        vectorized(
            #[inline(always)]
            || {
                for ((values, mean), out) in self.values.chunks(height).zip(means).zip(outs) {
                    for (word, values) in out.iter_mut().zip(values.chunks(64)) {
                        let above = values.iter().enumerate().map(|(bit, &value)| u64::from(value > mean) << bit);
                        *word = above.fold(0, |word, bit| word | bit);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn ones(bits: &[u64]) -> f32 {
    bits.iter().map(|word| word.count_ones()).sum::<u32>() as f32
}

impl Design<'_> {
    /// Pairs of a position in `few` and a column of `many`, in the order of `many`. They include most of those whose
    /// correlation over these rising rows is beyond 0.8 in size, and nearly all that are beyond 0.9.
    pub(crate) fn likely_correlated(&self, few: &[Shifted], many: &[Shifted], rows: &[usize]) -> Vec<(usize, usize)> {
        let rows = evenly_spaced(rows, 64 * (rows.len() / ROWS_PER_WORD).clamp(WORDS.0, WORDS.1));
        let words = rows.len().div_ceil(64);
        let height = rows.len() as f32;
        let mut writer = BitWriter { design: self, rows, positions: Vec::new(), values: Vec::new() };
        let mut bits = Vec::new();
        writer.write(few, &mut bits);
        let counts = Vec::from_iter(bits.chunks(words).map(ones));
        let by_word = Vec::from_iter((0..words).flat_map(|word| bits.iter().skip(word).step_by(words)).copied());
        let mut shared = vec![0; few.len()];
        let mut pairs = Vec::new();
        for columns in many.chunks(TILE) {
            writer.write(columns, &mut bits);
            vectorized(
                #[inline(always)]
                || {
                    for (other, bits) in columns.iter().zip(bits.chunks(words)) {
                        let count = ones(bits);
                        if count == 0.0 {
                            continue;
                        }
                        shared.fill(0);
                        for (&word, theirs) in bits.iter().zip(by_word.chunks(few.len())) {
                            shared
                                .iter_mut()
                                .zip(theirs)
                                .for_each(|(shared, own)| *shared += (word & own).count_ones() as i32);
                        }
                        let least = LEAST_CORRELATION.powi(2) * count * (height - count);
                        let passes = |(&shared, &own): (&i32, &f32)| {
                            (height * shared as f32 - count * own).powi(2) > least * own * (height - own)
                        };
                        if shared.iter().zip(&counts).fold(false, |any, pair| any | passes(pair)) {
                            let passing = shared.iter().zip(&counts).enumerate().filter(|&(_, pair)| passes(pair));
                            pairs.extend(passing.map(|(index, _)| (index, other.column)));
                        }
                    }
                },
            );
        }
        pairs
    }
}
