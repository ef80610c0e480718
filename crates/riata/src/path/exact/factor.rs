//! A Cholesky factor that follows a changing set of coefficients.

use faer::Mat;

use crate::Result;
use crate::kernels::matrix::grow;
use crate::kernels::{combine, dots, vectorized};
use crate::workers::Workers;

/// Columns of the factor that a triangular solve takes at once.
const BLOCK: usize = 8;

/// Coefficients that join at once, so that the factor is read once for them all.
const BATCH: usize = 24;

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

/// The rotation of two columns that makes the second one's first entry zero.
#[inline(always)]
fn rotate(kept: &mut [f64], loose: &mut [f64]) {
    let inverse = (kept[0] * kept[0] + loose[0] * loose[0]).sqrt().recip();
    let (cosine, sine) = (kept[0] * inverse, loose[0] * inverse);
    for (kept, loose) in kept.iter_mut().zip(loose) {
        (*kept, *loose) = (cosine * *kept + sine * *loose, cosine * *loose - sine * *kept);
    }
}

impl Factor {
    pub fn new() -> Self {
        Self { lower: Mat::new(), inverse_diagonal: Vec::new(), order: Vec::new(), scratch: Vec::new() }
    }

    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// Whether no column is so near the span of the earlier ones that rounding could matter.
    pub fn is_well_conditioned(&self, diagonal: &[f64]) -> bool {
        self.order.iter().zip(&self.inverse_diagonal).all(|(&index, inverse)| diagonal[index] * inverse * inverse < 1e8)
    }

    /// Keeps the first `size` rows.
    pub fn truncate(&mut self, size: usize) {
        self.lower.truncate(size, size);
        self.inverse_diagonal.truncate(size);
        self.order.truncate(size);
    }

    /// Gives each coefficient its new number, and takes out those that have none.
    pub fn renumber(&mut self, number: impl Fn(usize) -> Option<usize>) {
        self.remove(&(0..self.order.len()).filter(|&row| number(self.order[row]).is_none()).collect::<Vec<_>>());
        self.order = self.order.iter().filter_map(|&index| number(index)).collect();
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
                    // A pivot below zero is rounding error, and one of its size keeps that error from growing.
                    corner[row][column] = rest.abs().max(DAMPING * entry).max(f64::MIN_POSITIVE).sqrt();
                    inverse = corner[row][column].recip();
                } else {
                    corner[row][column] = rest * inverse;
                }
                self.lower[(size + row, size + column)] = corner[row][column];
            }
            self.inverse_diagonal.push(inverse);
        }
    }

    /// Takes out these rising rows. One sweep rotates their columns into the later ones.
    pub fn remove(&mut self, leaving: &[usize]) {
        let (size, Some(&first)) = (self.order.len(), leaving.first()) else { return };
        // The runs of rows that stay, each with where it moves to.
        let ends = leaving.iter().skip(1).chain([&size]);
        let runs: Vec<(usize, usize, usize)> =
            leaving.iter().zip(ends).zip(0..).map(|((&row, &end), gone)| (row + 1, end, row - gone)).collect();
        for column in 0..first {
            let entries = self.lower.col_as_slice_mut(column);
            runs.iter().for_each(|&(start, end, to)| entries.copy_within(start..end, to));
        }
        let mut loose: Vec<Vec<f64>> = Vec::new();
        for column in first..size {
            let entries = self.lower.col_as_slice_mut(column);
            if leaving.get(loose.len()) == Some(&column) {
                loose.push(entries.to_vec());
                continue;
            }
            vectorized(
                #[inline(always)]
                || loose.iter_mut().for_each(|loose| rotate(&mut entries[column..], &mut loose[column..])),
            );
            let target = column - loose.len();
            (self.inverse_diagonal[target], self.order[target]) = (entries[column].recip(), self.order[column]);
            let (mut to_column, from_column) = self.lower.two_cols_mut(target, column);
            for &(start, end, to) in &runs[loose.len() - 1..] {
                let skipped = column.saturating_sub(start);
                to_column
                    .as_mut()
                    .subrows_mut(to + skipped, end - start - skipped)
                    .copy_from(from_column.as_ref().subrows(start + skipped, end - start - skipped));
            }
        }
        self.truncate(size - leaving.len());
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
