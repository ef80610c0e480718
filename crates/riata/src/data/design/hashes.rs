//! Hashes of rows, which are sums over the columns and so are the same in every storage.

use std::ops::Range;

use super::{Column, Design, Rows, Shifted};
use crate::data::counts::stable_hash;
use crate::linalg::vectorized;

/// The rows and the columns that are gathered at a time.
const TILE_ROWS: usize = 64;
const TILE_COLUMNS: usize = 64;

/// One value's part of its row's hash, given its column's odd factor. That of zero is zero.
#[inline(always)]
pub(crate) fn hash_term(value: f64, factor: u64) -> u64 {
    let bits = if value == 0.0 { 0 } else { value.to_bits() };
    // Small whole numbers differ only in their highest bits, which a product alone would not spread.
    (bits ^ (bits >> 29) ^ (bits >> 52)).wrapping_mul(factor)
}

impl Design<'_> {
    /// Adds these columns to each listed row's hashes. Column `j` goes to hash `j % PARTS`.
    ///
    /// The hashes of other rows may change too.
    pub(crate) fn add_hashes<const PARTS: usize>(
        &self,
        columns: Range<usize>,
        rows: &[usize],
        hashes: &mut [[u64; PARTS]],
    ) {
        let factor = |column: usize| stable_hash(column) | 1;
        let mut dense = Vec::new();
        for column in columns {
            let Some(Column::Sparse { rows, values }) = self.in_place(column) else {
                dense.push(Shifted { column, shift: 0.0 });
                continue;
            };
            let factor = factor(column);
            for (&row, &value) in rows.iter().zip(values) {
                let hash = &mut hashes[row as usize][column % PARTS];
                *hash = hash.wrapping_add(hash_term(value, factor));
            }
        }
        let factors = Vec::from_iter(dense.iter().map(|own| factor(own.column)));
        let mut tile = vec![0.0; TILE_ROWS * TILE_COLUMNS.min(dense.len())];
        for rows in rows.chunks(TILE_ROWS) {
            let mut sums = [[0_u64; TILE_ROWS]; PARTS];
            for (columns, factors) in dense.chunks(TILE_COLUMNS).zip(factors.chunks(TILE_COLUMNS)) {
                self.gather(columns, &Rows::Listed(rows), &mut tile, TILE_ROWS);
                vectorized(
                    #[inline(always)]
                    || {
                        for ((own, &factor), values) in columns.iter().zip(factors).zip(tile.chunks(TILE_ROWS)) {
                            for (sum, &value) in sums[own.column % PARTS].iter_mut().zip(values) {
                                *sum = sum.wrapping_add(hash_term(value, factor));
                            }
                        }
                    },
                );
            }
            for (place, &row) in rows.iter().enumerate() {
                for (hash, sums) in hashes[row].iter_mut().zip(&sums) {
                    *hash = hash.wrapping_add(sums[place]);
                }
            }
        }
    }
}
