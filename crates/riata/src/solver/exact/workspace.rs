//! The memory that one fold's working set takes.

use super::quasi_newton;
use crate::Result;
use crate::runtime::{Memory, Need, Reservation, bytes_of};

/// About 35 numbers: the present, trial and earlier iterates with their gradients, the penalty's factors and bounds,
/// and scratch.
const BYTES_PER_COEFFICIENT: usize = 280;

pub(super) struct Workspace {
    memory: Memory,
    folds: usize,
    /// What was reserved when the solver started. Unlike the running total, it does not depend on the threads' timing.
    reserved_before: usize,
    reservation: Reservation,
}

/// The Hessian and its Cholesky factor are each a triangle.
fn matrix_bytes(size: usize) -> usize {
    bytes_of([8, size, size])
}

fn need(size: usize, folds: usize) -> Need {
    let place = if folds > 1 { format!(" in each of {} folds", folds - 1) } else { String::new() };
    Need {
        what: format!("{size} coefficients to solve for at once{place}"),
        advice: "Use fewer folds or columns, or keep fewer variables by a larger lambda_end or l1_ratio",
    }
}

impl Workspace {
    pub fn new(memory: &Memory, folds: usize) -> Self {
        Self { memory: memory.clone(), folds, reserved_before: memory.reserved(), reservation: memory.reservation() }
    }

    /// Whether every fold could have a Hessian of this size, with a third as much to spare.
    pub fn allows_matrix(&self, size: usize) -> bool {
        let for_each = matrix_bytes(size) / 3 * 4 + BYTES_PER_COEFFICIENT * size;
        self.memory.allows(self.reserved_before + bytes_of([self.folds, for_each]))
    }

    /// Whether every fold could keep quasi-Newton pairs of this size.
    pub fn allows_pairs(&self, size: usize) -> bool {
        let for_each = BYTES_PER_COEFFICIENT + quasi_newton::BYTES_PER_COEFFICIENT;
        self.memory.allows(self.reserved_before + bytes_of([self.folds, for_each, size]) / 3 * 4)
    }

    /// Refuses at once a size that the folds' working sets cannot all reach.
    pub fn require_for_all(&self, size: usize) -> Result<()> {
        let total = self.reserved_before + bytes_of([self.folds, BYTES_PER_COEFFICIENT, size]);
        self.memory.require(total.saturating_sub(self.memory.reserved()), || need(size, self.folds))
    }

    /// Reserves for `size` coefficients, a Hessian of `matrix_size`, and a share of the columns that sweeps pack.
    pub fn resize(&mut self, size: usize, matrix_size: usize, packed_bytes: usize) -> Result<()> {
        let bytes = BYTES_PER_COEFFICIENT * size + matrix_bytes(matrix_size) + packed_bytes / self.folds;
        self.reservation.resize(bytes, || need(size, self.folds))
    }

    /// Reserves for `size` coefficients and their quasi-Newton pairs.
    pub fn resize_for_pairs(&mut self, size: usize) -> Result<()> {
        self.resize(size, 0, bytes_of([self.folds, quasi_newton::BYTES_PER_COEFFICIENT, size]))
    }
}
