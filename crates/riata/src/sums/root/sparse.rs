//! Sparse columns, times the roots of the curvatures, side by side.
#![allow(unsafe_code, reason = "bounds checks would be a third of a sweep's instructions")]

use std::ops::Range;

use pulp::Simd;

use super::{Columns, View};
use crate::design::Column;
use crate::kernels::elementwise;
use crate::sums::Scaling;
use crate::sums::reader::Reader;

#[derive(Clone, Copy, Default)]
struct Entry {
    row: u32,
    value: f32,
}

/// Every entry's row is within `image`, whose length never changes.
pub(crate) struct Entries {
    starts: Vec<usize>,
    entries: Vec<Entry>,
    image: Box<[f32]>,
}

impl Entries {
    pub(super) fn new(reader: &Reader, scaling: &Scaling, places: &[usize], curvature: &[f64]) -> (Self, Vec<View>) {
        let (height, mut scratch) = (curvature.len(), Vec::new());
        let mut roots = vec![0.0; height];
        elementwise(
            [curvature],
            [&mut roots],
            #[inline(always)]
            |[curvature]| ([curvature.sqrt()], 0.0),
        );
        let every_row: Vec<u32> = (0..height as u32).collect();
        let tile = reader.store.tile(places, 0..height, &mut scratch);
        let columns = tile.columns.iter().map(|column| match *column {
            Column::Dense(values) => (&every_row[..], values),
            Column::Sparse { rows, values } => (rows, values),
        });
        let mut entries = vec![Entry::default(); columns.clone().map(|(rows, _)| rows.len()).sum()];
        let (mut starts, mut views) = (Vec::with_capacity(places.len() + 1), Vec::with_capacity(places.len()));
        let scales: Vec<[f64; 2]> =
            places.iter().map(|&place| [scaling.centre[place], scaling.inverse[place]]).collect();
        let mut start = 0;
        for (index, ((rows, values), [centre, inverse])) in columns.zip(scales).enumerate() {
            tile.fetch_ahead_of(index);
            let [sum, square] = weigh((rows, values), inverse, &roots, &mut entries[start..]);
            starts.push(start);
            start += rows.len();
            views.push(View { scale: 1.0, centre: centre * inverse, sum, square });
        }
        starts.push(entries.len());
        (Self { starts, entries, image: vec![0.0; height].into() }, views)
    }
}

/// Writes one column's entries, and returns the curvature-weighted sums of its values and their squares.
///
/// Inlined, it keeps those sums in memory and takes three times as long.
#[inline(never)]
fn weigh((rows, values): (&[u32], &[f64]), scale: f64, roots: &[f64], entries: &mut [Entry]) -> [f64; 2] {
    let (mut sum, mut square) = (0.0, 0.0);
    for ((entry, &row), value) in entries.iter_mut().zip(rows).zip(values) {
        // This indexing checks the row.
        let root = roots[row as usize];
        let value = value * scale * root;
        (sum, square) = (sum + value * root, square + value * value);
        *entry = Entry { row, value: value as f32 };
    }
    [sum, square]
}

/// `a * b + c`, in one instruction where there is one. Elsewhere `mul_add` is a slow call.
#[inline(always)]
fn fused<S: Simd>(a: f32, b: f32, c: f32) -> f32 {
    if S::F32_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

impl Columns for Entries {
    const IS_DENSE: bool = false;

    #[inline(always)]
    fn dots<S: Simd>(&mut self, _: S, block: Range<usize>, out: &mut [f64]) {
        // SAFETY: `new` has checked every entry's row against the image's length.
        let image = |entry: &Entry| unsafe { *self.image.get_unchecked(entry.row as usize) };
        let add = |sum: f32, entry: &Entry| fused::<S>(image(entry), entry.value, sum);
        for (index, out) in block.zip(out) {
            let (fours, rest) = self.entries[self.starts[index]..self.starts[index + 1]].as_chunks();
            let mut sum = 0.0;
            for [a, b, c, d] in fours {
                sum += add(add(add(image(a) * a.value, b), c), d);
            }
            for entry in rest {
                sum = add(sum, entry);
            }
            *out = sum.into();
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, _: S, block: Range<usize>, factors: &[f64]) {
        let image = &mut *self.image;
        for (index, &factor) in block.zip(factors) {
            let mut add = |entry: &Entry| {
                // SAFETY: as in `dots`.
                let value = unsafe { image.get_unchecked_mut(entry.row as usize) };
                *value = fused::<S>(factor as f32, entry.value, *value);
            };
            let (fours, rest) = self.entries[self.starts[index]..self.starts[index + 1]].as_chunks::<4>();
            for four in fours {
                four.iter().for_each(&mut add);
            }
            rest.iter().for_each(add);
        }
    }

    #[inline(always)]
    fn image<S: Simd>(&mut self, _: S) -> &mut [f32] {
        &mut self.image
    }
}
