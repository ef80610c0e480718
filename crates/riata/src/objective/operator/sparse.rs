//! Sparse columns, times the roots of the curvatures, side by side.
#![allow(unsafe_code, reason = "bounds checks would be a third of a sweep's instructions")]

use pulp::Simd;
use wide::f32x4;

use super::dense::{Line, ROWS, ZEROS, multiply_add, total};
use super::{Columns, View};
use crate::data::design::Column;
use crate::linalg::{elementwise, with_count};
use crate::objective::Scaling;
use crate::objective::reader::Reader;
use crate::objective::scaling::Standard;

/// A column that fills one row in this many is quicker to read whole.
const DENSE_SHARE: usize = 8;

/// From this length on, rows of no weight are left out. Shorter columns gain more from predictable lengths.
const TRIMMED_FROM: usize = 32;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Entry {
    row: u32,
    value: f32,
}

/// What takes the place of each four entries in a column, so that their values load at once.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Four {
    rows: [u32; 4],
    values: [f32; 4],
}

/// Where a column is: among the entries, or if it has no length there, among the lines.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    length: Option<usize>,
}

/// Every entry's row is within `image`, whose length never changes.
pub(crate) struct Entries {
    spans: Vec<Span>,
    /// The numbers of consecutive columns that are of one length.
    runs: Vec<usize>,
    entries: Vec<Entry>,
    /// The columns that have a value for every row.
    lines: Vec<Line>,
    image: Box<[Line]>,
}

impl Entries {
    pub(super) fn new(reader: &Reader, scaling: &Scaling, places: &[usize], curvature: &[f64]) -> (Self, Vec<View>) {
        let height = curvature.len();
        let mut scratch = Vec::new();
        let mut roots = vec![0.0; curvature.len()];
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
        let is_whole = |rows: &[u32]| rows.len() * DENSE_SHARE >= height;
        let mut lines = vec![ZEROS; image.len() * columns.clone().filter(|(rows, _)| is_whole(rows)).count()];
        let room = columns.clone().filter(|(rows, _)| !is_whole(rows)).map(|(rows, _)| rows.len()).sum();
        let mut entries = vec![Entry::default(); room];
        let mut ends = [0; 2];
        let mut spans = Vec::with_capacity(places.len());
        let mut views = Vec::with_capacity(places.len());
        let standards = Vec::from_iter(places.iter().map(|&place| scaling.at(place)));
        for (index, (column, Standard { centre, inverse })) in columns.zip(standards).enumerate() {
            tile.fetch_ahead_of(index);
            let end = &mut ends[usize::from(is_whole(column.0))];
            let (length, [sum, square]) = if is_whole(column.0) {
                let values: &mut [f32] = bytemuck::cast_slice_mut(&mut lines[*end..]);
                let (_, sums) = weigh(column, inverse, &roots, |_, entry| {
                    values[entry.row as usize] = entry.value;
                    true
                });
                (None, sums)
            } else {
                let out = &mut entries[*end..];
                let is_short = column.0.len() < TRIMMED_FROM;
                let (count, sums) = weigh(column, inverse, &roots, |count, entry| {
                    out[count] = entry;
                    is_short | (entry.value != 0.0)
                });
                for four in out[..count].as_chunks_mut::<4>().0 {
                    *four = bytemuck::cast(Four { rows: four.map(|own| own.row), values: four.map(|own| own.value) });
                }
                (Some(count), sums)
            };
            spans.push(Span { start: *end, length });
            *end += length.unwrap_or(image.len());
            views.push(View { scale: 1.0, centre: centre * inverse, sum, square });
        }
        let runs = spans.chunk_by(|a, b| a.length == b.length).map(<[Span]>::len).collect();
        (Self { spans, runs, entries, lines, image }, views)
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
    let mut count = 0;
    let mut sum = 0.0;
    let mut square = 0.0;
    for (&row, value) in rows.iter().zip(values) {
        // This indexing checks the row.
        let root = roots[row as usize];
        let value = value * scale * root;
        sum += value * root;
        square += value * value;
        count += usize::from(store(count, Entry { row, value: value as f32 }));
    }
    (count, [sum, square])
}

/// `a * b + c`, in one instruction where there is one. Elsewhere `mul_add` is a slow call.
#[inline(always)]
fn fused<S: Simd>(a: f32, b: f32, c: f32) -> f32 {
    if S::F32_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

/// Gives `factor` a column's product with the image, and adds the column times what it returns.
#[inline(always)]
fn visit_whole<S: Simd>(simd: S, column: &[Line], image: &mut [Line], factor: &mut impl FnMut(f64) -> Option<f64>) {
    let mut sum = ZEROS;
    for (values, line) in column.iter().zip(&*image) {
        multiply_add(simd, values, line, &mut sum);
    }
    let Some(factor) = factor(total(simd, &sum)) else { return };
    for (values, line) in column.iter().zip(image) {
        multiply_add(simd, values, &Line([factor as f32; ROWS]), line);
    }
}

/// The same for a column of entries, of which `REST` follow the fours.
///
/// Loads of single numbers are what limits a sweep, so the image's values at the rest are loaded once.
///
/// # Safety
/// Every entry's row must be within `image`.
#[inline(always)]
unsafe fn visit<S: Simd, const REST: usize>(
    column: &[Entry],
    image: &mut [f32],
    factor: &mut impl FnMut(f64) -> Option<f64>,
) {
    let (fours, &rest) = column.split_last_chunk::<REST>().expect("the rest is a part of the length");
    let fours: &[Four] = bytemuck::cast_slice(fours.as_chunks::<4>().0);
    // SAFETY: the caller's promise.
    unsafe {
        let mut own = [0.0; REST];
        let mut sum = -0.0;
        for lane in 0..REST {
            own[lane] = *image.get_unchecked(rest[lane].row as usize);
            sum = fused::<S>(own[lane], rest[lane].value, sum);
        }
        let gather = |four: &Four, image: &[f32]| {
            let own = |lane: usize| *image.get_unchecked(four.rows[lane] as usize);
            f32x4::from([own(0), own(1), own(2), own(3)])
        };
        if !fours.is_empty() {
            let mut sums = f32x4::ZERO;
            for four in fours {
                sums += gather(four, image) * f32x4::from(four.values);
            }
            let [a, b, c, d] = sums.to_array();
            sum += (a + c) + (b + d);
        }
        let Some(factor) = factor(sum.into()) else { return };
        for lane in 0..REST {
            *image.get_unchecked_mut(rest[lane].row as usize) = fused::<S>(factor as f32, rest[lane].value, own[lane]);
        }
        for four in fours {
            let sums = (gather(four, image) + f32x4::from(four.values) * factor as f32).to_array();
            for (row, sum) in four.rows.into_iter().zip(sums) {
                *image.get_unchecked_mut(row as usize) = sum;
            }
        }
    }
}

impl Entries {
    /// Visits `count` columns of one length, from `first` on.
    #[inline(always)]
    fn visit_alike<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        count: usize,
        mut factor: impl FnMut(f64) -> Option<f64>,
    ) {
        let Span { start, length } = self.spans[first];
        let Some(length) = length else {
            for column in self.lines[start..].chunks_exact(self.image.len()).take(count) {
                visit_whole(simd, column, &mut self.image, &mut factor);
            }
            return;
        };
        let mut entries = &self.entries[start..];
        let mut next = move |length: usize| entries.split_off(..length).expect("the columns are of one length");
        let image: &mut [f32] = bytemuck::cast_slice_mut(&mut self.image);
        // SAFETY: `new` has checked every entry's row against the image's length.
        unsafe {
            match length {
                1..4 => with_count!(length, REST => for _ in 0..count {
                    visit::<S, REST>(next(REST), image, &mut factor);
                }; 1 2 3),
                _ => with_count!(length % 4, REST => for _ in 0..count {
                    visit::<S, REST>(next(length), image, &mut factor);
                }; 0 1 2 3),
            }
        }
    }
}

impl Columns for Entries {
    const IS_DENSE: bool = false;

    #[inline(always)]
    fn dots<S: Simd>(&mut self, simd: S, first: usize, out: &mut [f64]) {
        for (index, out) in out.iter_mut().enumerate() {
            self.visit_alike(
                simd,
                first + index,
                1,
                #[inline(always)]
                |product| {
                    *out = product;
                    None
                },
            );
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, first: usize, factors: &[f64]) {
        for (index, &factor) in factors.iter().enumerate() {
            self.visit_alike(
                simd,
                first + index,
                1,
                #[inline(always)]
                |_| Some(factor),
            );
        }
    }

    #[inline(always)]
    fn visit_each<S: Simd>(&mut self, simd: S, count: usize, mut factor: impl FnMut(usize, f64) -> f64) {
        let mut index = 0;
        for run in 0..self.runs.len() {
            let alike = self.runs[run].min(count - index);
            if alike == 0 {
                break;
            }
            self.visit_alike(
                simd,
                index,
                alike,
                #[inline(always)]
                |product| {
                    index += 1;
                    Some(factor(index - 1, product))
                },
            );
        }
    }

    #[inline(always)]
    fn image<S: Simd>(&mut self, _: S) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.image)
    }
}
