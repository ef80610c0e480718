//! A Cholesky factor that follows a changing set of coefficients.

use faer::Mat;

use crate::Result;
use crate::kernels::matrix::grow;
use crate::kernels::{combine, dots, vectorized};
use crate::workers::Workers;

/// Columns of the factor that a triangular solve takes at once.
const BLOCK: usize = 8;

/// Coefficients that join at once, so that the factor is read once for them all.
const BATCH: usize = 12;

/// The share of a diagonal entry that is added to it. A singular matrix then yields a very long step
/// along its null direction, which the line search cuts short where a coefficient reaches zero.
pub(super) const DAMPING: f64 = 1e-12;

pub(super) struct Factor {
    lower: Mat<f64>,
    inverse_diagonal: Vec<f64>,
    /// The coefficient in each row.
    order: Vec<usize>,
    scratch: Vec<f64>,
}

impl Factor {
    pub fn new() -> Self {
        Self { lower: Mat::new(), inverse_diagonal: Vec::new(), order: Vec::new(), scratch: Vec::new() }
    }

    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// Keeps the first `size` rows.
    pub fn truncate(&mut self, size: usize) {
        self.lower.truncate(size, size);
        self.inverse_diagonal.truncate(size);
        self.order.truncate(size);
    }

    /// Adds coefficients. `column` writes the matrix's whole column for one of them.
    pub fn append(
        &mut self,
        joining: &[usize],
        width: usize,
        column: impl Fn(usize, &mut [f64]),
        workers: Workers,
    ) -> Result<()> {
        let mut whole = vec![0.0; width];
        let mut values = std::mem::take(&mut self.scratch);
        let old = self.order.len();
        grow(&mut self.lower, old + joining.len());
        for batch in joining.chunks(BATCH) {
            workers.check()?;
            let (size, count) = (self.order.len(), batch.len());
            let stride = (size + count).next_multiple_of(8);
            self.order.extend(batch);
            values.resize(count * stride, 0.0);
            for (&coefficient, out) in batch.iter().zip(values.chunks_mut(stride)) {
                column(coefficient, &mut whole);
                out.iter_mut().zip(&self.order).for_each(|(out, &row)| *out = whole[row]);
            }
            let mut vectors: Vec<&mut [f64]> = values.chunks_mut(stride).map(|vector| &mut vector[..size]).collect();
            self.forward(&mut vectors);
            let solved: Vec<&[f64]> = values.chunks(stride).map(|vector| &vector[..size]).collect();
            let mut explained = [0.0; BATCH * BATCH];
            dots(&solved, &solved, &mut explained, BATCH);
            for index in 0..size {
                let entries = &mut self.lower.col_as_slice_mut(index)[size..size + count];
                entries.iter_mut().zip(&solved).for_each(|(entry, vector)| *entry = vector[index]);
            }
            self.factor_corner(size, count, |row, column| {
                (values[column * stride + size + row], explained[column * BATCH + row])
            });
        }
        self.scratch = values;
        Ok(())
    }

    /// Factors the new diagonal block, given each entry and the part that earlier columns explain.
    fn factor_corner(&mut self, size: usize, count: usize, parts: impl Fn(usize, usize) -> (f64, f64)) {
        let mut corner = [[0.0; BATCH]; BATCH];
        for column in 0..count {
            let mut inverse = 0.0;
            for row in column..count {
                let (entry, explained) = parts(row, column);
                let rest = entry
                    - explained
                    - (0..column).map(|earlier| corner[row][earlier] * corner[column][earlier]).sum::<f64>();
                if row == column {
                    corner[row][column] = rest.max(DAMPING * entry).max(f64::MIN_POSITIVE).sqrt();
                    inverse = corner[row][column].recip();
                } else {
                    corner[row][column] = rest * inverse;
                }
                self.lower[(size + row, size + column)] = corner[row][column];
            }
            self.inverse_diagonal.push(inverse);
        }
    }

    /// Takes out one row, by rotating its column into the later ones.
    pub fn remove(&mut self, index: usize) {
        let size = self.order.len();
        for column in 0..index {
            self.lower.col_as_slice_mut(column).copy_within(index + 1.., index);
        }
        let (loose, moved) = {
            self.scratch.resize(2 * size, 0.0);
            self.scratch.split_at_mut(size)
        };
        loose.copy_from_slice(self.lower.col_as_slice(index));
        for column in index + 1..size {
            let entries = &self.lower.col_as_slice(column)[column..];
            let inverse = (entries[0] * entries[0] + loose[column] * loose[column]).sqrt().recip();
            let (cosine, sine) = (entries[0] * inverse, loose[column] * inverse);
            vectorized(
                #[inline(always)]
                || {
                    for ((&entry, loose), moved) in entries.iter().zip(&mut loose[column..]).zip(&mut moved[column..]) {
                        (*moved, *loose) = (cosine * entry + sine * *loose, cosine * *loose - sine * entry);
                    }
                },
            );
            self.lower.col_as_slice_mut(column - 1)[column - 1..size - 1].copy_from_slice(&moved[column..]);
            self.inverse_diagonal[column - 1] = inverse;
        }
        self.order.remove(index);
        self.truncate(size - 1);
    }

    /// Solves the system on the factor's coefficients, and leaves the other entries of `out` alone.
    pub fn solve(&mut self, right: &[f64], out: &mut [f64]) {
        let mut vector = std::mem::take(&mut self.scratch);
        vector.clear();
        vector.extend(self.order.iter().map(|&coefficient| right[coefficient]));
        self.forward(&mut [&mut vector]);
        self.backward(&mut vector);
        self.order.iter().zip(&vector).for_each(|(&coefficient, &value)| out[coefficient] = value);
        self.scratch = vector;
    }

    /// The columns of one block, split into their diagonal part and the part below it.
    fn block(&self, start: usize, size: usize) -> (usize, [&[f64]; BLOCK], [&[f64]; BLOCK]) {
        let count = BLOCK.min(size - start);
        let (mut corner, mut below) = ([&[][..]; BLOCK], [&[][..]; BLOCK]);
        for step in 0..count {
            (corner[step], below[step]) = self.lower.col_as_slice(start + step)[start..size].split_at(count);
        }
        (count, corner, below)
    }

    fn forward(&self, vectors: &mut [&mut [f64]]) {
        let (size, many) = (vectors[0].len(), vectors.len());
        let mut factors = [0.0; BATCH * BLOCK];
        for start in (0..size).step_by(BLOCK) {
            let (count, corner, below) = self.block(start, size);
            let mut rests: [&mut [f64]; BATCH] = Default::default();
            for ((vector, rest), factors) in vectors.iter_mut().zip(&mut rests).zip(factors.chunks_mut(BLOCK)) {
                let head;
                (head, *rest) = vector[start..].split_at_mut(count);
                for row in 0..count {
                    let sum = (0..row).fold(head[row], |sum, column| sum + corner[column][row] * factors[column]);
                    head[row] = sum * self.inverse_diagonal[start + row];
                    factors[row] = -head[row];
                }
            }
            if start + count < size {
                combine(&below, &factors, BLOCK, &mut rests[..many]);
            }
        }
    }

    fn backward(&self, vector: &mut [f64]) {
        let size = vector.len();
        for start in (0..size).step_by(BLOCK).rev() {
            let (count, corner, below) = self.block(start, size);
            let (head, rest) = vector[start..].split_at_mut(count);
            let mut known = [0.0; BLOCK];
            if !rest.is_empty() {
                dots(&below, &[rest], &mut known, BLOCK);
            }
            for row in (0..count).rev() {
                let sum = (row + 1..count)
                    .rev()
                    .fold(head[row] - known[row], |sum, later| sum - corner[row][later] * head[later]);
                head[row] = sum * self.inverse_diagonal[start + row];
            }
        }
    }
}
