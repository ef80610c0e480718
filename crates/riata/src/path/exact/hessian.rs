//! The loss's Hessian on a working set, as a matrix that grows and shrinks with it.

use faer::Mat;

use crate::Result;
use crate::error::require_memory;
use crate::kernels::dot;
use crate::kernels::matrix::{grow, multiply};
use crate::path::working_set::{WorkingSet, keep_at};
use crate::sums::Sums;
use crate::workers::Workers;

pub(super) struct Hessian {
    pub matrix: Mat<f64>,
    pub diagonal: Vec<f64>,
}

impl Hessian {
    pub fn new() -> Self {
        Self { matrix: Mat::new(), diagonal: Vec::new() }
    }

    /// Forgets the entries, because the curvature has changed.
    pub fn clear(&mut self) {
        self.matrix.truncate(0, 0);
        self.diagonal.clear();
    }

    /// Computes what is missing for these columns.
    pub fn complete(&mut self, sums: &dyn Sums, set: &WorkingSet, workers: Workers) -> Result<()> {
        let (known, size) = (self.diagonal.len(), set.slots.len());
        if known < size {
            // Its factor takes as much again.
            require_memory(16 * size * size, || format!("solving for {size} coefficients at once"))?;
            grow(&mut self.matrix, size);
            sums.hessian(set.member, &set.slots, known, &mut self.matrix, workers)?;
            self.diagonal.extend((known..size).map(|index| self.matrix[(index, index)]));
        }
        Ok(())
    }

    /// Keeps the columns at these rising positions.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = &kept[..kept.partition_point(|&index| index < self.diagonal.len())];
        keep_at(&mut self.diagonal, kept);
        let mut column = Vec::new();
        for (index, &source) in kept.iter().enumerate() {
            let source = self.matrix.col_as_slice(source);
            column.clear();
            column.extend(kept.iter().map(|&row| source[row]));
            self.matrix.col_as_slice_mut(index)[..kept.len()].copy_from_slice(&column);
        }
        self.matrix.truncate(kept.len(), kept.len());
    }

    /// Adds the Hessian times `direction` to `out`.
    pub fn add_product(&self, direction: &[f64], out: &mut [f64]) {
        multiply(&self.matrix, direction, out);
    }

    /// Adds the last `out.len()` entries of that product.
    pub fn add_last_rows(&self, direction: &[f64], out: &mut [f64]) {
        let first = direction.len() - out.len();
        out.iter_mut().zip(first..).for_each(|(out, index)| *out += dot(self.matrix.col_as_slice(index), direction));
    }
}
