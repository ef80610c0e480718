//! Products of columns that lie anywhere in memory.
//!
//! A matrix library wants its columns side by side, and the solver's are a changing subset of X.
//! Copying them together would cost as much as these thin products do.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};

use super::with_count;

/// Adds `columns[c] . vectors[v]` to `out[v * stride + c]`.
pub(crate) fn dots(columns: &[&[f64]], vectors: &[&[f64]], out: &mut [f64], stride: usize) {
    arch_for(vectors.first().map_or(0, |vector| vector.len())).dispatch(Dots { columns, vectors, out, stride });
}

/// Adds `columns[c] * factors[t * stride + c]`, for every `c`, to `targets[t]`.
pub(crate) fn combine(columns: &[&[f64]], factors: &[f64], stride: usize, targets: &mut [&mut [f64]]) {
    arch_for(targets.first().map_or(0, |target| target.len())).dispatch(Combine { columns, factors, stride, targets });
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    arch_for(left.len()).dispatch(Dot(left, right))
}

/// The same for slices that are often too short to repay choosing the instructions.
#[inline(always)]
pub(crate) fn short_dot(left: &[f64], right: &[f64]) -> f64 {
    if left.len() < 24 { left.iter().zip(right).map(|(left, right)| left * right).sum() } else { dot(left, right) }
}

/// The loops below take a ragged end by a last register that overlaps the one before, so they need one whole register.
#[inline(always)]
fn arch_for(length: usize) -> Arch {
    if length < 8 { Arch::Scalar } else { Arch::new() }
}

#[inline(always)]
fn last_register<S: Simd>(values: &[f64]) -> S::f64s {
    S::as_simd_f64s(&values[values.len() - S::F64_LANES..]).0[0]
}

/// The last register, with zeros in place of what the whole registers cover.
#[inline(always)]
fn ragged_end<S: Simd>(simd: S, values: &[f64]) -> S::f64s {
    const RISING: [f64; 16] = [0., 0., 0., 0., 0., 0., 0., 0., 1., 1., 1., 1., 1., 1., 1., 1.];
    simd.mul_f64s(last_register::<S>(values), last_register::<S>(&RISING[..8 + values.len() % S::F64_LANES]))
}

/// Adds to as much of `target` as `source` covers.
pub(crate) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    let length = target.len().min(source.len());
    arch_for(length).dispatch(AddScaled(&mut target[..length], factor, source));
}

struct AddScaled<'a>(&'a mut [f64], f64, &'a [f64]);

impl WithSimd for AddScaled<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(target, factor, source) = self;
        combine_block::<S, 1, 1>(simd, ([source], None), &mut [target], &[factor], 0, 1);
    }
}

struct Dot<'a>(&'a [f64], &'a [f64]);

impl WithSimd for Dot<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let length = self.0.len();
        let mut sums = [simd.splat_f64s(0.0); 4];
        if !length.is_multiple_of(S::F64_LANES) {
            sums[0] = simd.mul_f64s(ragged_end(simd, self.0), last_register::<S>(&self.1[..length]));
        }
        let [left, right] = registers::<S, 2>([self.0, self.1], length);
        let (left, left_rest) = left.as_chunks::<4>();
        let (right, right_rest) = right.as_chunks::<4>();
        for (left, right) in left.iter().zip(right) {
            for lane in 0..4 {
                sums[lane] = simd.mul_add_e_f64s(left[lane], right[lane], sums[lane]);
            }
        }
        for (left, right) in left_rest.iter().zip(right_rest) {
            sums[1] = simd.mul_add_e_f64s(*left, *right, sums[1]);
        }
        simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3])))
    }
}

/// Columns from `first` on. Past the end the last one repeats, and callers ignore it.
#[inline(always)]
fn take<'a, const COUNT: usize>(columns: &[&'a [f64]], first: usize) -> [&'a [f64]; COUNT] {
    let mut taken = [&[][..]; COUNT];
    for (step, column) in taken.iter_mut().enumerate() {
        *column = columns[(first + step).min(columns.len() - 1)];
    }
    taken
}

/// The next block's columns, which lie anywhere and so must be asked for.
///
/// Each of the passes over the present block fetches its share of their rows, so that memory is never idle.
#[derive(Clone, Copy)]
struct Upcoming<const COUNT: usize> {
    starts: [*const f64; COUNT],
    /// In bytes.
    step: usize,
    done: usize,
}

impl<const COUNT: usize> Upcoming<COUNT> {
    #[inline(always)]
    fn new<S: Simd>(columns: [&[f64]; COUNT], pass: usize, passes: usize) -> Self {
        let step = 8 * S::F64_LANES / passes;
        let mut starts = [std::ptr::null(); COUNT];
        for (start, column) in starts.iter_mut().zip(columns) {
            *start = column.as_ptr().wrapping_byte_add(pass * step * (column.len() / S::F64_LANES));
        }
        Self { starts, step, done: 0 }
    }

    #[inline(always)]
    fn fetch(&mut self) {
        for start in self.starts {
            super::prefetch(start.wrapping_byte_add(self.done));
        }
        self.done += self.step;
    }
}

struct Dots<'a> {
    columns: &'a [&'a [f64]],
    vectors: &'a [&'a [f64]],
    out: &'a mut [f64],
    stride: usize,
}

/// Columns that meet the vectors at once.
const COLUMNS: usize = 4;

impl WithSimd for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Dots { columns, vectors, out, stride } = self;
        let size = if S::REGISTER_COUNT > 16 { 4 } else { 3 };
        let passes = vectors.len().div_ceil(size);
        // Several passes go over one block while it is in the nearest cache. A lone pass need not stop.
        let span = if passes > 1 { COLUMNS } else { columns.len().max(1) };
        let mut start = 0;
        while start < columns.len() {
            for (pass, vectors) in vectors.chunks(size).enumerate() {
                with_count!(vectors.len(), COUNT => if const { COUNT * 5 <= S::REGISTER_COUNT && COUNT <= 4 } {
                    for first in (start..start + span).step_by(COLUMNS) {
                        let block = (take(columns, first), Upcoming::new::<S>(take(columns, first + COLUMNS), pass, passes));
                        let out = &mut out[pass * size * stride + first..];
                        let used = COLUMNS.min(columns.len() - first);
                        dot_block::<S, COUNT>(simd, block, take(vectors, 0), out, stride, used);
                    }
                });
            }
            start += span;
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indices keep the accumulators in registers")]
fn dot_block<S: Simd, const VECTORS: usize>(
    simd: S,
    (columns, mut upcoming): ([&[f64]; COLUMNS], Upcoming<COLUMNS>),
    vectors: [&[f64]; VECTORS],
    out: &mut [f64],
    stride: usize,
    used: usize,
) {
    let length = vectors[0].len();
    let mut sums = [[simd.splat_f64s(0.0); COLUMNS]; VECTORS];
    if !length.is_multiple_of(S::F64_LANES) {
        for v in 0..VECTORS {
            let vector = ragged_end(simd, &vectors[v][..length]);
            for c in 0..COLUMNS {
                sums[v][c] = simd.mul_f64s(last_register::<S>(&columns[c][..length]), vector);
            }
        }
    }
    let columns = registers::<S, _>(columns, length);
    let vectors = registers::<S, _>(vectors, length);
    for row in 0..length / S::F64_LANES {
        upcoming.fetch();
        // With the columns loaded one at a time, all this just fits the sixteen registers of AVX2.
        let mut values = [simd.splat_f64s(0.0); VECTORS];
        for v in 0..VECTORS {
            values[v] = vectors[v][row];
        }
        for c in 0..COLUMNS {
            for v in 0..VECTORS {
                sums[v][c] = simd.mul_add_e_f64s(columns[c][row], values[v], sums[v][c]);
            }
        }
    }
    for v in 0..VECTORS {
        for c in 0..COLUMNS {
            if c < used {
                out[v * stride + c] += simd.reduce_sum_f64s(sums[v][c]);
            }
        }
    }
}

/// Each slice's whole registers. Cutting all to one length removes the bounds checks.
#[inline(always)]
fn registers<S: Simd, const COUNT: usize>(slices: [&[f64]; COUNT], length: usize) -> [&[S::f64s]; COUNT] {
    let mut parts: [&[S::f64s]; COUNT] = [&[]; COUNT];
    for (part, slice) in parts.iter_mut().zip(slices) {
        *part = &S::as_simd_f64s(&slice[..length]).0[..length / S::F64_LANES];
    }
    parts
}

struct Combine<'a, 'b> {
    columns: &'a [&'a [f64]],
    factors: &'a [f64],
    stride: usize,
    targets: &'a mut [&'b mut [f64]],
}

impl WithSimd for Combine<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut first = 0;
        while first < self.columns.len() {
            first += if S::REGISTER_COUNT > 16 && first + 4 < self.columns.len() {
                self.add_block::<S, 6>(simd, first)
            } else {
                self.add_block::<S, 4>(simd, first)
            };
        }
    }
}

impl Combine<'_, '_> {
    /// Adds the columns from `first` on to every target, and returns how many they were.
    #[inline(always)]
    fn add_block<S: Simd, const WIDTH: usize>(&mut self, simd: S, first: usize) -> usize {
        let block = take::<WIDTH>(self.columns, first);
        let used = WIDTH.min(self.columns.len() - first);
        // The factors take most of the registers.
        let size = if S::REGISTER_COUNT > 16 { 4 } else { 2 };
        let passes = self.targets.len().div_ceil(size);
        for (pass, targets) in self.targets.chunks_mut(size).enumerate() {
            let block = (block, Some(Upcoming::new::<S>(take(self.columns, first + WIDTH), pass, passes)));
            let factors = &self.factors[pass * size * self.stride + first..];
            with_count!(targets.len(), COUNT => if const { COUNT * 8 <= S::REGISTER_COUNT } {
                combine_block::<S, WIDTH, COUNT>(simd, block, targets, factors, self.stride, used)
            });
        }
        used
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indices keep the factors in registers")]
fn combine_block<S: Simd, const WIDTH: usize, const TARGETS: usize>(
    simd: S,
    (columns, mut upcoming): ([&[f64]; WIDTH], Option<Upcoming<WIDTH>>),
    targets: &mut [&mut [f64]],
    factors: &[f64],
    stride: usize,
    used: usize,
) {
    let length = targets[0].len();
    let mut wide = [[simd.splat_f64s(0.0); WIDTH]; TARGETS];
    for t in 0..TARGETS {
        for c in 0..WIDTH {
            wide[t][c] = simd.splat_f64s(if c < used { factors[t * stride + c] } else { 0.0 });
        }
    }
    // Where the last register overlaps, it is given the same values twice.
    let mut ends = [simd.splat_f64s(0.0); TARGETS];
    if !length.is_multiple_of(S::F64_LANES) {
        for t in 0..TARGETS {
            ends[t] = last_register::<S>(&targets[t][..length]);
            for c in 0..WIDTH {
                ends[t] = simd.mul_add_e_f64s(last_register::<S>(&columns[c][..length]), wide[t][c], ends[t]);
            }
        }
    }
    let columns = registers::<S, _>(columns, length);
    let mut parts: [&mut [S::f64s]; TARGETS] = from_fn(|_| Default::default());
    let mut rest = &mut *targets;
    for t in 0..TARGETS {
        let target = rest.split_off_first_mut().expect("there are so many targets");
        parts[t] = &mut S::as_mut_simd_f64s(&mut target[..length]).0[..length / S::F64_LANES];
    }
    for row in 0..length / S::F64_LANES {
        if let Some(upcoming) = &mut upcoming {
            upcoming.fetch();
        }
        let mut sums = [simd.splat_f64s(0.0); TARGETS];
        for t in 0..TARGETS {
            sums[t] = parts[t][row];
        }
        for c in 0..WIDTH {
            for t in 0..TARGETS {
                sums[t] = simd.mul_add_e_f64s(columns[c][row], wide[t][c], sums[t]);
            }
        }
        for t in 0..TARGETS {
            parts[t][row] = sums[t];
        }
    }
    if !length.is_multiple_of(S::F64_LANES) {
        for t in 0..TARGETS {
            S::as_mut_simd_f64s(&mut targets[t][length - S::F64_LANES..]).0[0] = ends[t];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, so that every order of summation gives the same answer.
    fn vectors(count: usize, length: usize, seed: usize) -> Vec<Vec<f64>> {
        let value = |index: usize, row: usize| ((index * 31 + row * row * 7 + seed) % 19) as f64 - 9.0;
        (0..count).map(|index| (0..length).map(|row| value(index, row)).collect()).collect()
    }

    fn slices(vectors: &[Vec<f64>]) -> Vec<&[f64]> {
        vectors.iter().map(Vec::as_slice).collect()
    }

    #[test]
    fn every_shape_matches_plain_loops_with_and_without_vectors() {
        for widest in [true, false] {
            for (length, width, count) in (0..2000).map(|case| (case % 43, case % 10, 1 + case % 7)) {
                let arch = if widest { arch_for(length) } else { Arch::Scalar };
                let columns = vectors(width, length, 1);
                let others = vectors(count, length, 5);
                let mut products = vec![0.0; width * count];
                arch.dispatch(Dots {
                    columns: &slices(&columns),
                    vectors: &slices(&others),
                    out: &mut products,
                    stride: width,
                });
                let mut combined = others.clone();
                let targets = &mut combined.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>();
                arch.dispatch(Combine { columns: &slices(&columns), factors: &products, stride: width, targets });
                for (index, other) in others.iter().enumerate() {
                    let mut expected = other.clone();
                    for (place, column) in columns.iter().enumerate() {
                        let product: f64 = column.iter().zip(other).map(|(a, b)| a * b).sum();
                        assert_eq!(products[index * width + place], product);
                        assert_eq!(arch.dispatch(Dot(column, other)), product);
                        add_scaled(&mut expected, product, column);
                    }
                    assert_eq!(combined[index], expected);
                }
            }
        }
    }
}
