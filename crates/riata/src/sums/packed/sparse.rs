//! Sparse columns, sorted and padded so that the processor can predict where each one ends.

use super::Packed;
use crate::design::Column;
use crate::kernels::dot;
use crate::sums::tile::Tile;

/// Entries taken at once.
const STRIDE: usize = 4;

#[derive(Clone, Copy)]
struct Entry {
    row: u32,
    value: f32,
}

/// The uncentred columns. Centring subtracts `roots` times each one's centre.
pub(super) struct Columns {
    /// Each column's length in strides, and its position, shortest first.
    order: Vec<(u32, u32)>,
    entries: Vec<Entry>,
    centres: Vec<f64>,
    roots: Vec<f64>,
}

impl Columns {
    /// `scales` has each column's centre and inverse size.
    pub fn new(tile: &Tile, scales: &[(f64, f64)], roots: Vec<f64>) -> Self {
        let length =
            |(Column::Dense(values) | Column::Sparse { values, .. }): &Column| values.len().div_ceil(STRIDE) as u32;
        let mut order: Vec<(u32, u32)> = tile.columns.iter().map(length).zip(0..).collect();
        order.sort_by_key(|&(length, _)| length.min(64));
        let mut entries = Vec::with_capacity(order.iter().map(|&(length, _)| STRIDE * length as usize).sum());
        // Padding is spread over the rows, or each addition of zero would wait for the one before.
        let mut pads = (0..roots.len() as u32).cycle().map(|row| Entry { row, value: 0.0 });
        for &(_, index) in &order {
            let entry = |(row, value): (u32, &f64)| Entry {
                row,
                value: (value * scales[index as usize].1 * roots[row as usize]) as f32,
            };
            match tile.columns[index as usize] {
                Column::Dense(values) => entries.extend((0..).zip(values).map(entry)),
                Column::Sparse { rows, values } => entries.extend(rows.iter().copied().zip(values).map(entry)),
            }
            entries.extend(pads.by_ref().take(entries.len().next_multiple_of(STRIDE) - entries.len()));
        }
        Self { order, entries, centres: scales.iter().map(|(centre, inverse)| centre * inverse).collect(), roots }
    }

    fn each(&self) -> impl Iterator<Item = (usize, &[[Entry; STRIDE]])> {
        let mut rest = self.entries.as_chunks().0;
        self.order
            .iter()
            .map(move |&(length, index)| (index as usize, rest.split_off(..length as usize).unwrap_or_default()))
    }
}

impl Packed for Columns {
    fn product(&self, direction: &[f32]) -> Vec<f64> {
        let widen = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
        let mut out = widen(direction);
        let constant = -dot(&self.centres, &out);
        let mut change: Vec<f32> = self.roots.iter().map(|root| (constant * root) as f32).collect();
        for (index, entries) in self.each().filter(|&(index, _)| direction[index] != 0.0) {
            for entries in entries {
                entries.iter().for_each(|entry| change[entry.row as usize] += direction[index] * entry.value);
            }
        }
        let sum = dot(&widen(&change), &self.roots);
        for (index, entries) in self.each() {
            let mut sums = [0.0; 2];
            for [a, b, c, d] in entries {
                let term = |entry: &Entry| change[entry.row as usize] * entry.value;
                sums = [sums[0] + (term(a) + term(b)), sums[1] + (term(c) + term(d))];
            }
            out[index] = f64::from(sums[0] + sums[1]) - sum * self.centres[index];
        }
        out
    }
}
