//! Sparse columns, times the roots of the curvatures, side by side.
#![allow(unsafe_code, reason = "bounds checks would be a third of a sweep's instructions")]

use pulp::Simd;

use super::dense::{Line, ROWS, ZEROS, multiply_add, total};
use super::{Columns, View};
use crate::design::Column;
use crate::kernels::elementwise;
use crate::sums::Scaling;
use crate::sums::reader::Reader;
use crate::sums::scaling::Standard;

/// A column that fills one row in this many is quicker to read whole.
const DENSE_SHARE: usize = 10;

/// From this length on, rows of no weight are left out. Shorter columns gain more from predictable lengths.
const TRIMMED_FROM: usize = 32;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Entry {
    row: u32,
    value: f32,
}

/// A column that takes as many bytes as `image` holds a value for every row, and not entries.
///
/// Every entry's row is within `image`, whose length never changes.
pub(crate) struct Entries {
    starts: Vec<usize>,
    entries: Vec<Entry>,
    image: Box<[Line]>,
}

impl Entries {
    pub(super) fn new(reader: &Reader, scaling: &Scaling, places: &[usize], curvature: &[f64]) -> (Self, Vec<View>) {
        let (height, mut scratch, mut roots) = (curvature.len(), Vec::new(), vec![0.0; curvature.len()]);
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
        let image: Box<[Line]> = vec![ZEROS; height.div_ceil(ROWS)].into();
        let whole = size_of_val(&*image) / size_of::<Entry>();
        let room = |rows: &[u32]| if rows.len() * DENSE_SHARE >= height { whole } else { rows.len() };
        let mut entries = vec![Entry::default(); columns.clone().map(|(rows, _)| room(rows)).sum()];
        let (mut starts, mut views) = (Vec::with_capacity(places.len() + 1), Vec::with_capacity(places.len()));
        let standards = Vec::from_iter(places.iter().map(|&place| scaling.at(place)));
        let mut end = 0;
        for (index, (column, Standard { centre, inverse })) in columns.zip(standards).enumerate() {
            tile.fetch_ahead_of(index);
            starts.push(end);
            let (out, is_short) = (&mut entries[end..][..room(column.0)], column.0.len() < TRIMMED_FROM);
            let (count, [sum, square]) = if out.len() == whole {
                let values: &mut [f32] = bytemuck::cast_slice_mut(out);
                values.fill(0.0);
                let (_, sums) = weigh(column, inverse, &roots, |_, entry| {
                    values[entry.row as usize] = entry.value;
                    true
                });
                (whole, sums)
            } else {
                weigh(column, inverse, &roots, |count, entry| {
                    out[count] = entry;
                    is_short | (entry.value != 0.0)
                })
            };
            end += count;
            views.push(View { scale: 1.0, centre: centre * inverse, sum, square });
        }
        starts.push(end);
        (Self { starts, entries, image }, views)
    }
}

/// Offers each entry to `store`, with the number that it has taken. Returns that number, and the
/// curvature-weighted sums of the values and of their squares.
///
/// Inlined, it keeps those sums in memory and takes three times as long.
#[inline(never)]
fn weigh(
    (rows, values): (&[u32], &[f64]),
    scale: f64,
    roots: &[f64],
    mut store: impl FnMut(usize, Entry) -> bool,
) -> (usize, [f64; 2]) {
    let (mut count, mut sum, mut square) = (0, 0.0, 0.0);
    for (&row, value) in rows.iter().zip(values) {
        // This indexing checks the row.
        let root = roots[row as usize];
        let value = value * scale * root;
        (sum, square) = (sum + value * root, square + value * value);
        count += usize::from(store(count, Entry { row, value: value as f32 }));
    }
    (count, [sum, square])
}

/// `a * b + c`, in one instruction where there is one. Elsewhere `mul_add` is a slow call.
#[inline(always)]
fn fused<S: Simd>(a: f32, b: f32, c: f32) -> f32 {
    if S::F32_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

/// Visits a column's entries. Columns come in order of length, so these branches are predicted.
#[inline(always)]
fn each(column: &[Entry], mut visit: impl FnMut(usize, &Entry)) {
    let (fours, rest) = column.as_chunks::<4>();
    for [a, b, c, d] in fours {
        visit(0, a);
        visit(1, b);
        visit(2, c);
        visit(3, d);
    }
    for lane in 0..3 {
        let Some(entry) = rest.get(lane) else { break };
        visit(lane, entry);
    }
}

/// # Safety
/// Every entry's row must be within `image`.
#[inline(always)]
unsafe fn dot<S: Simd>(simd: S, column: &[Entry], image: &[Line]) -> f64 {
    if size_of_val(column) == size_of_val(image) {
        std::hint::cold_path();
        let mut sum = ZEROS;
        for (values, line) in bytemuck::cast_slice::<_, [f32; ROWS]>(column).iter().zip(image) {
            multiply_add(simd, &Line(*values), line, &mut sum);
        }
        return total(simd, &sum);
    }
    let (image, mut sums): (&[f32], _) = (bytemuck::cast_slice(image), [0.0; 2]);
    each(
        column,
        #[inline(always)]
        |lane, entry| {
            // SAFETY: the caller's promise.
            sums[lane % 2] =
                fused::<S>(unsafe { *image.get_unchecked(entry.row as usize) }, entry.value, sums[lane % 2]);
        },
    );
    (sums[0] + sums[1]).into()
}

/// # Safety
/// As for `dot`.
#[inline(always)]
unsafe fn add<S: Simd>(simd: S, column: &[Entry], factor: f64, image: &mut [Line]) {
    if size_of_val(column) == size_of_val(image) {
        std::hint::cold_path();
        for (values, line) in bytemuck::cast_slice::<_, [f32; ROWS]>(column).iter().zip(image) {
            multiply_add(simd, &Line(*values), &Line([factor as f32; ROWS]), line);
        }
        return;
    }
    let image: &mut [f32] = bytemuck::cast_slice_mut(image);
    each(
        column,
        #[inline(always)]
        |_, entry| {
            // SAFETY: the caller's promise.
            let value = unsafe { image.get_unchecked_mut(entry.row as usize) };
            *value = fused::<S>(factor as f32, entry.value, *value);
        },
    );
}

#[inline(always)]
fn columns<'a>(entries: &'a [Entry], starts: &'a [usize]) -> impl Iterator<Item = &'a [Entry]> {
    starts.iter().zip(&starts[1..]).map(|(&start, &end)| &entries[start..end])
}

impl Columns for Entries {
    const IS_DENSE: bool = false;

    #[inline(always)]
    fn dots<S: Simd>(&mut self, simd: S, first: usize, out: &mut [f64]) {
        for (out, column) in out.iter_mut().zip(columns(&self.entries, &self.starts[first..])) {
            // SAFETY: `new` has checked every entry's row against the image's length.
            *out = unsafe { dot(simd, column, &self.image) };
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, first: usize, factors: &[f64]) {
        for (&factor, column) in factors.iter().zip(columns(&self.entries, &self.starts[first..])) {
            // SAFETY: as in `dots`.
            unsafe { add(simd, column, factor, &mut self.image) };
        }
    }

    #[inline(always)]
    fn visit_each<S: Simd, T>(
        &mut self,
        simd: S,
        items: impl Iterator<Item = T>,
        mut factor: impl FnMut(T, f64) -> f64,
    ) {
        let image = &mut *self.image;
        for (item, column) in items.zip(columns(&self.entries, &self.starts)) {
            // SAFETY: as in `dots`.
            unsafe { add(simd, column, factor(item, dot(simd, column, image)), image) };
        }
    }

    #[inline(always)]
    fn image<S: Simd>(&mut self, _: S) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.image)
    }
}
