//! Products of columns that lie anywhere in memory.
//!
//! A matrix library wants its columns side by side, and the solver's are a changing subset of X.
//! Copying them together would cost as much as these thin products do.

use std::array::from_fn;

use pulp::{Arch, Simd, WithSimd};

/// Columns taken at once. Four by three accumulators fit the sixteen registers of AVX2.
const COLUMNS: usize = 4;

/// Adds `columns[c] . vectors[v]` to `out[v * stride + c]`.
pub(crate) fn dots(columns: &[&[f64]], vectors: &[&[f64]], out: &mut [f64], stride: usize) {
    Arch::new().dispatch(Dots { columns, vectors, out, stride });
}

/// Adds `columns[c] * factors[t * stride + c]`, for every `c`, to `targets[t]`.
pub(crate) fn combine(columns: &[&[f64]], factors: &[f64], stride: usize, targets: &mut [&mut [f64]]) {
    Arch::new().dispatch(Combine { columns, factors, stride, targets });
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    Arch::new().dispatch(Dot(left, right))
}

pub(crate) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    super::vectorized(
        #[inline(always)]
        || target.iter_mut().zip(source).for_each(|(sum, term)| *sum += factor * term),
    );
}

struct Dot<'a>(&'a [f64], &'a [f64]);

impl WithSimd for Dot<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let (left, left_tail) = S::as_simd_f64s(self.0);
        let (right, right_tail) = S::as_simd_f64s(&self.1[..self.0.len()]);
        let mut sums = [simd.splat_f64s(0.0); 4];
        sums[0] = simd.mul_f64s(simd.partial_load_f64s(left_tail), simd.partial_load_f64s(right_tail));
        let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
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

/// Four columns, and the four to fetch meanwhile.
type Block<'a> = ([&'a [f64]; COLUMNS], Option<[&'a [f64]; COLUMNS]>);

/// Four columns from `first` on. Past the end the last one repeats, and callers ignore it.
#[inline(always)]
fn four<'a>(columns: &[&'a [f64]], first: usize) -> [&'a [f64]; COLUMNS] {
    from_fn(|step| columns[(first + step).min(columns.len() - 1)])
}

/// Asks for a line of each of the next columns, which lie anywhere.
#[inline(always)]
fn prefetch<S: Simd>(next: [&[f64]; COLUMNS], row: usize) {
    for column in next {
        super::prefetch(column.as_ptr().wrapping_add(row * S::F64_LANES));
    }
}

struct Dots<'a> {
    columns: &'a [&'a [f64]],
    vectors: &'a [&'a [f64]],
    out: &'a mut [f64],
    stride: usize,
}

impl WithSimd for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Dots { columns, vectors, out, stride } = self;
        let width = columns.len();
        for first in (0..width).step_by(COLUMNS) {
            let (block, next, used) =
                (four(columns, first), four(columns, first + COLUMNS), COLUMNS.min(width - first));
            for (index, vectors) in vectors.chunks(3).enumerate() {
                let block = (block, (index == 0).then_some(next));
                let out = &mut out[3 * index * stride + first..];
                match *vectors {
                    [a, b, c] => dot_block(simd, block, [a, b, c], out, stride, used),
                    [a, b] => dot_block(simd, block, [a, b], out, stride, used),
                    _ => dot_block(simd, block, [vectors[0]], out, stride, used),
                }
            }
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indices keep the accumulators in registers")]
fn dot_block<S: Simd, const VECTORS: usize>(
    simd: S,
    (columns, next): Block,
    vectors: [&[f64]; VECTORS],
    out: &mut [f64],
    stride: usize,
    used: usize,
) {
    let length = vectors[0].len();
    let (columns, vectors) = (split::<S, _>(columns, length), split::<S, _>(vectors, length));
    let mut sums = [[simd.splat_f64s(0.0); COLUMNS]; VECTORS];
    for row in 0..length / S::F64_LANES {
        if let Some(next) = next {
            prefetch::<S>(next, row);
        }
        for c in 0..COLUMNS {
            for v in 0..VECTORS {
                sums[v][c] = simd.mul_add_e_f64s(columns[c].0[row], vectors[v].0[row], sums[v][c]);
            }
        }
    }
    if !length.is_multiple_of(S::F64_LANES) {
        for c in 0..COLUMNS {
            let column = simd.partial_load_f64s(columns[c].1);
            for v in 0..VECTORS {
                sums[v][c] = simd.mul_add_e_f64s(column, simd.partial_load_f64s(vectors[v].1), sums[v][c]);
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

/// Each slice as whole vectors and a tail. Cutting all to one length removes the bounds checks.
#[inline(always)]
fn split<S: Simd, const COUNT: usize>(slices: [&[f64]; COUNT], length: usize) -> [(&[S::f64s], &[f64]); COUNT] {
    let mut parts: [(&[S::f64s], &[f64]); COUNT] = [(&[], &[]); COUNT];
    for (part, slice) in parts.iter_mut().zip(slices) {
        let (whole, tail) = S::as_simd_f64s(&slice[..length]);
        *part = (&whole[..length / S::F64_LANES], tail);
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
    fn with_simd<S: Simd>(self, simd: S) {
        let Combine { columns, factors, stride, targets } = self;
        let width = columns.len();
        for first in (0..width).step_by(COLUMNS) {
            let (block, next, used) =
                (four(columns, first), four(columns, first + COLUMNS), COLUMNS.min(width - first));
            for (index, targets) in targets.chunks_mut(2).enumerate() {
                let block = (block, (index == 0).then_some(next));
                let factors = &factors[2 * index * stride + first..];
                match targets {
                    [a, b] => combine_block(simd, block, [a, b], factors, stride, used),
                    _ => combine_block(simd, block, [targets[0]], factors, stride, used),
                }
            }
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indices keep the factors in registers")]
fn combine_block<S: Simd, const TARGETS: usize>(
    simd: S,
    (columns, next): Block,
    targets: [&mut [f64]; TARGETS],
    factors: &[f64],
    stride: usize,
    used: usize,
) {
    let length = targets[0].len();
    let columns = split::<S, _>(columns, length);
    let mut wide = [[simd.splat_f64s(0.0); COLUMNS]; TARGETS];
    for t in 0..TARGETS {
        for c in 0..COLUMNS {
            wide[t][c] = simd.splat_f64s(if c < used { factors[t * stride + c] } else { 0.0 });
        }
    }
    let mut parts: [(&mut [S::f64s], &mut [f64]); TARGETS] = from_fn(|_| Default::default());
    for (part, target) in parts.iter_mut().zip(targets) {
        let (whole, tail) = S::as_mut_simd_f64s(&mut target[..length]);
        *part = (&mut whole[..length / S::F64_LANES], tail);
    }
    for row in 0..length / S::F64_LANES {
        if let Some(next) = next {
            prefetch::<S>(next, row);
        }
        let values: [S::f64s; COLUMNS] = [columns[0].0[row], columns[1].0[row], columns[2].0[row], columns[3].0[row]];
        for t in 0..TARGETS {
            let mut sum = parts[t].0[row];
            for c in 0..COLUMNS {
                sum = simd.mul_add_e_f64s(values[c], wide[t][c], sum);
            }
            parts[t].0[row] = sum;
        }
    }
    if !length.is_multiple_of(S::F64_LANES) {
        for t in 0..TARGETS {
            let mut sum = simd.partial_load_f64s(parts[t].1);
            for c in 0..COLUMNS {
                sum = simd.mul_add_e_f64s(simd.partial_load_f64s(columns[c].1), wide[t][c], sum);
            }
            simd.partial_store_f64s(parts[t].1, sum);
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
        for arch in [Arch::new(), Arch::Scalar] {
            for (length, width, count) in (0..2000).map(|case| (case % 43, case % 10, 1 + case % 7)) {
                let (columns, others) = (vectors(width, length, 1), vectors(count, length, 5));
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
