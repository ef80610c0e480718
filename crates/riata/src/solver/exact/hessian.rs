//! The loss's Hessian on a working set, as a matrix that grows and shrinks with it.

use crate::Result;
use crate::linalg::triangle::Triangle;
use crate::objective::Objective;
use crate::runtime::Workers;
use crate::solver::working_set::{WorkingSet, keep_at};

#[derive(Default)]
pub(super) struct Hessian {
    pub matrix: Triangle,
    pub diagonal: Vec<f64>,
    /// What has been added to the diagonal.
    damping: f64,
}

impl Hessian {
    /// Forgets the entries, because the curvature has changed.
    pub fn clear(&mut self) {
        self.matrix.truncate(0);
        self.diagonal.clear();
        self.damping = 0.0;
    }

    /// Makes this the Hessian plus `damping` times the identity. Says whether that changed it.
    pub fn damp(&mut self, damping: f64) -> bool {
        let rise = damping - std::mem::replace(&mut self.damping, damping);
        if rise != 0.0 {
            self.matrix.add_to_diagonal(rise);
            self.diagonal.iter_mut().for_each(|entry| *entry += rise);
        }
        rise != 0.0
    }

    /// Computes what is missing for these columns.
    pub fn complete(&mut self, objective: &dyn Objective, set: &WorkingSet, workers: Workers) -> Result<()> {
        let known = self.diagonal.len();
        let size = set.slots.len();
        if known < size {
            objective.hessian(set.fold, &set.slots, &mut self.matrix, workers)?;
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
