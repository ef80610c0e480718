//! Dense columns rounded to 16 bits, once for all folds, so that a working set stays in cache.

use std::ops::Range;
use std::sync::OnceLock;

use pulp::{Arch, Simd, WithSimd};

use super::{Columns, View};
use crate::folds::FULL_FIT;
use crate::linalg::integer::nearest;
use crate::linalg::{largest_magnitude, prefetch, vectorized, with_count};
use crate::objective::Scaling;
use crate::objective::reader::Reader;

/// Consecutive rows, aligned for the widest loads.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub [f32; ROWS]);

pub(super) const ROWS: usize = 32;

pub(super) const ZEROS: Line = Line([0.0; 32]);

/// A line of a column: its first half in the high bits, and its second in the low bits.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Pairs([i32; 16]);

impl Pairs {
    /// The low bits leak into the high ones, by no more than the rounding did.
    #[inline(always)]
    pub fn widen(&self) -> Line {
        let mut line = ZEROS;
        for lane in 0..16 {
            (line.0[lane], line.0[lane + 16]) = (self.0[lane] as f32, (self.0[lane] << 16) as f32);
        }
        line
    }
}

/// A shifted column, less the full fit's centre, is `unit` times its widened pairs.
struct RoundedColumn {
    pairs: Box<[Pairs]>,
    unit: f64,
}

/// By place, the columns that have been needed so far.
#[derive(Default)]
pub(in crate::objective) struct Rounded(OnceLock<Vec<OnceLock<RoundedColumn>>>);

fn round(reader: &Reader, place: usize) -> RoundedColumn {
    let height = reader.problem.height();
    let mut scratch = Vec::new();
    let mut values = vec![0.0; height.next_multiple_of(32)];
    let tile = reader.store.tile(&[place], 0..height, &mut scratch);
    tile.write(0, reader.scalings[FULL_FIT].centre[place], 1.0, &vec![1.0; height], &mut values[..height]);
    let scale = f64::from(i16::MAX) / largest_magnitude(&values).max(1e-150);
    let rounded = |value: f64| i32::from(nearest(value * scale));
    let pair =
        |line: &[f64; 32]| Pairs(std::array::from_fn(|lane| (rounded(line[lane]) << 16) + rounded(line[lane + 16])));
    let mut pairs: Box<[Pairs]> = vec![Pairs([0; 16]); values.len() / 32].into();
    vectorized(
        #[inline(always)]
        || pairs.iter_mut().zip(values.as_chunks().0).for_each(|(out, line)| *out = pair(line)),
    );
    RoundedColumn { pairs, unit: (scale * 65536.0).recip() }
}

impl Rounded {
    /// A fold's standardised column is the scale times the widened pairs, less the centre. Returns those three.
    pub(super) fn standardized(&self, reader: &Reader, scaling: &Scaling, place: usize) -> (&[Pairs], f64, f64) {
        let slots = self.0.get_or_init(|| (0..reader.problem.layout.width()).map(|_| OnceLock::new()).collect());
        let column = slots[place].get_or_init(|| round(reader, place));
        let inverse = scaling.inverse[place];
        (
            &column.pairs,
            column.unit * inverse,
            (scaling.centre[place] - reader.scalings[FULL_FIT].centre[place]) * inverse,
        )
    }

    pub(super) fn weighted(
        &self,
        reader: &Reader,
        scaling: &Scaling,
        places: &[usize],
        curvature: &[f64],
    ) -> (Weighted<'_>, Vec<View>) {
        let image = vec![ZEROS; curvature.len().div_ceil(32)];
        let mut weights = image.clone();
        bytemuck::cast_slice_mut(&mut weights).iter_mut().zip(curvature).for_each(|(out, &value)| *out = value as f32);
        let rounded: Vec<_> = places.iter().map(|&place| self.standardized(reader, scaling, place)).collect();
        let padding = std::iter::repeat_n(rounded[0].0, 3 * WIDTH);
        let columns = rounded.iter().map(|column| column.0).chain(padding).collect();
        let owed = Default::default();
        let mut weighted = Weighted { columns, weights, image, owed, overlaps: Vec::new() };
        let view = |(index, (_, scale, centre))| {
            let [sum, square, overlap] = Arch::new().dispatch(Moments(&weighted, index));
            (View { scale, centre, sum: sum * scale, square: square * scale * scale }, overlap)
        };
        let views;
        (views, weighted.overlaps) = rounded.into_iter().enumerate().map(view).unzip();
        (weighted, views)
    }
}

/// Adds the products of two lines, row by row, to a third.
#[inline(always)]
pub(super) fn multiply_add<S: Simd>(simd: S, left: &Line, right: &Line, sum: &mut Line) {
    let left = S::as_simd_f32s(&left.0).0;
    let right = S::as_simd_f32s(&right.0).0;
    for (index, sum) in S::as_mut_simd_f32s(&mut sum.0).0.iter_mut().enumerate() {
        *sum = simd.mul_add_e_f32s(left[index], right[index], *sum);
    }
}

#[inline(always)]
pub(super) fn total<S: Simd>(simd: S, line: &Line) -> f64 {
    let registers = S::as_simd_f32s(&line.0).0;
    let mut sum = registers[0];
    for &register in &registers[1..] {
        sum = simd.add_f32s(sum, register);
    }
    simd.reduce_sum_f32s(sum).into()
}

/// The weighted sums of one column, of its square, and of its product with the next.
struct Moments<'a>(&'a Weighted<'a>, usize);

impl WithSimd for Moments<'_> {
    type Output = [f64; 3];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 3] {
        let Self(weighted, index) = self;
        let [mut sum, mut square, mut overlap] = [ZEROS; 3];
        let [column, next, _, _, _, upcoming] = take(&weighted.columns, index, weighted.weights.len());
        for (row, weights) in weighted.weights.iter().enumerate() {
            prefetch(&upcoming[row]);
            let values = column[row].widen();
            let mut product = ZEROS;
            multiply_add(simd, &values, weights, &mut sum);
            multiply_add(simd, &values, weights, &mut product);
            multiply_add(simd, &values, &product, &mut square);
            multiply_add(simd, &next[row].widen(), &product, &mut overlap);
        }
        [total(simd, &sum), total(simd, &square), total(simd, &overlap)]
    }
}

/// One fold's columns and curvatures. Its image is already multiplied by the curvatures.
pub(crate) struct Weighted<'a> {
    /// Padded, so that any can be followed by the ones to prefetch.
    columns: Vec<&'a [Pairs]>,
    weights: Vec<Line>,
    image: Vec<Line>,
    /// Each column's weighted product with the next.
    overlaps: Vec<f64>,
    /// Columns that have yet to be added to the image, and their factors. The next read adds them in the same pass.
    owed: (Range<usize>, [f32; WIDTH]),
}

/// Columns from `first` on, all of one length.
#[inline(always)]
fn take<'a, const COUNT: usize>(all: &[&'a [Pairs]], first: usize, length: usize) -> [&'a [Pairs]; COUNT] {
    let mut columns = [&[][..]; COUNT];
    for (column, whole) in columns.iter_mut().zip(&all[first..][..COUNT]) {
        *column = &whole[..length];
    }
    columns
}

#[allow(clippy::needless_range_loop, reason = "indices keep the sums in registers")]
impl Weighted<'_> {
    /// In one pass down the image, adds the `ADDED` columns that are owed, and reads `READ` from `first` on.
    #[inline(always)]
    fn pass<S: Simd, const ADDED: usize, const READ: usize>(&mut self, simd: S, first: usize, out: &mut [f64]) {
        let image = &mut self.image[..];
        let (owed, factors) = std::mem::take(&mut self.owed);
        let added = take::<ADDED>(&self.columns, owed.start, image.len());
        let weights = &self.weights[..image.len()];
        let read = take::<READ>(&self.columns, first, image.len());
        let upcoming = take::<READ>(&self.columns, first + 2 * READ, 0);
        // Few columns need two sums each to keep the arithmetic busy, and many have no registers for them.
        let mut sums = [[simd.splat_f32s(0.0); 2]; READ];
        let halves = if READ > 2 { 1 } else { 2 };
        for row in 0..image.len() {
            let mut line = image[row];
            let mut change = ZEROS;
            for step in 0..ADDED {
                multiply_add(simd, &added[step][row].widen(), &Line([factors[step]; ROWS]), &mut change);
            }
            if ADDED > 0 {
                multiply_add(simd, &change, &weights[row], &mut line);
                image[row] = line;
            }
            for step in 0..READ {
                prefetch(upcoming[step].as_ptr().wrapping_add(row));
                let values = read[step][row].widen();
                let values = S::as_simd_f32s(&values.0).0;
                let line = S::as_simd_f32s(&line.0).0;
                for part in 0..values.len() {
                    let sum = &mut sums[step][part % halves];
                    *sum = simd.mul_add_e_f32s(values[part], line[part], *sum);
                }
            }
        }
        for step in 0..READ {
            let [first, second] = sums[step];
            out[step] = simd.reduce_sum_f32s(if halves > 1 { simd.add_f32s(first, second) } else { first }).into();
        }
    }

    /// Adds what is owed.
    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S) {
        if !self.owed.0.is_empty() {
            simd.vectorize(Settle(self));
        }
    }
}

struct Settle<'a, 'b>(&'a mut Weighted<'b>);

impl WithSimd for Settle<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        with_count!(self.0.owed.0.len(), COUNT => self.0.pass::<S, COUNT, 0>(simd, 0, &mut []));
    }
}

/// Columns taken at once.
const WIDTH: usize = 6;

impl Columns for Weighted<'_> {
    const IS_DENSE: bool = true;

    #[inline(always)]
    fn dots<S: Simd>(&mut self, simd: S, first: usize, out: &mut [f64]) {
        for piece in 0..out.len().div_ceil(WIDTH) {
            let first = first + piece * WIDTH;
            let out = &mut out[piece * WIDTH..];
            with_count!(out.len().min(WIDTH), COUNT => if self.owed.0.len() == COUNT {
                self.pass::<S, COUNT, COUNT>(simd, first, out)
            } else {
                self.settle(simd);
                self.pass::<S, 0, COUNT>(simd, first, out)
            });
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, first: usize, factors: &[f64]) {
        for piece in 0..factors.len().div_ceil(WIDTH) {
            self.settle(simd);
            let first = first + piece * WIDTH;
            let factors = &factors[piece * WIDTH..];
            self.owed.0 = first..first + factors.len().min(WIDTH);
            self.owed.1.iter_mut().zip(factors).for_each(|(owed, &factor)| *owed = factor as f32);
        }
    }

    #[inline(always)]
    fn visit_each<S: Simd>(&mut self, simd: S, count: usize, mut factor: impl FnMut(usize, f64) -> f64) {
        // Each update depends on the one before. Knowing two columns' product lets both be read in one pass.
        for first in (0..count / 2).map(|pair| 2 * pair) {
            let mut values = [0.0; 2];
            self.dots(simd, first, &mut values);
            let leading = factor(first, values[0]);
            let following = factor(first + 1, values[1] + leading * self.overlaps[first]);
            self.add(simd, first, &[leading, following]);
        }
        if count % 2 == 1 {
            let mut value = [0.0];
            self.dots(simd, count - 1, &mut value);
            self.add(simd, count - 1, &[factor(count - 1, value[0])]);
        }
    }

    #[inline(always)]
    fn image<S: Simd>(&mut self, simd: S) -> &mut [f32] {
        self.settle(simd);
        bytemuck::cast_slice_mut(&mut self.image)
    }
}
