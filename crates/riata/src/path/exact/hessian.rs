//! The loss's Hessian on a working set, as a matrix that grows and shrinks with it.

use crate::Result;
use crate::kernels::triangle::Triangle;
use crate::path::working_set::{WorkingSet, keep_at};
use crate::sums::Sums;
use crate::workers::Workers;

#[derive(Default)]
pub(super) struct Hessian {
    pub matrix: Triangle,
    pub diagonal: Vec<f64>,
}

impl Hessian {
    /// Forgets the entries, because the curvature has changed.
    pub fn clear(&mut self) {
        self.matrix.truncate(0);
        self.diagonal.clear();
    }

    /// Computes what is missing for these columns.
    pub fn complete(&mut self, sums: &dyn Sums, set: &WorkingSet, workers: Workers) -> Result<()> {
        let (known, size) = (self.diagonal.len(), set.slots.len());
        if known < size {
            sums.hessian(set.member, &set.slots, &mut self.matrix, workers)?;
            self.diagonal.extend((known..size).map(|index| self.matrix.get(index, index)));
        }
        Ok(())
    }

    /// Keeps the columns at these rising positions.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = &kept[..kept.partition_point(|&index| index < self.diagonal.len())];
        keep_at(&mut self.diagonal, kept);
        self.matrix.retain(kept);
    }
}
