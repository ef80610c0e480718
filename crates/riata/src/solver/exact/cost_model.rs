//! Chooses between a factored matrix and sweeps, by what each would cost at one penalty.

use crate::objective::Costs;
use crate::penalty::Strength;
use crate::solver::working_set::WorkingSet;

/// Above this size a matrix takes too much memory to fall back on.
const LARGEST: usize = 8192;

const MOST_SWEEPS: usize = 5000;

/// Packing the columns and evaluating the result cost about this many sweeps.
const OVERHEAD: f64 = 4.0;

/// Penalties after which sweeps have proved themselves.
const PROBATION: usize = 12;

#[derive(Default)]
pub(super) struct Budget {
    pub is_sweeping: bool,
    /// Whether `memory` leaves no room for a matrix of the present size.
    pub is_short_of_memory: bool,
    pub packed_bytes: usize,
    /// The sweeps that cost as much as the matrix would at this penalty.
    allowance: f64,
    /// Sweeps made beyond the earlier allowances.
    debt: f64,
    penalties_swept: usize,
    size: usize,
    /// Sweeps have failed, and are not tried again below this size.
    barred_below: usize,
}

impl Budget {
    /// Decides for the next step. `is_new` says that it sets out for another penalty.
    pub fn review(&mut self, set: &WorkingSet, strength: Strength, is_quadratic: bool, costs: Costs, is_new: bool) {
        self.packed_bytes = costs.packed_bytes;
        let known = std::mem::replace(&mut self.size, set.slots.len());
        let size = self.size as f64;
        // A group leaves the factor stale at every step, and a ridge part at every few.
        let handicap =
            if set.penalty.groups.is_empty() { 1.0 } else { 8.0 } * if strength.l2 > 0.0 { 1.3 } else { 1.0 };
        // A curved loss does so to the Hessian too.
        let renewals = if is_quadratic { 1.0 } else { 3.0 };
        // A column that joins is read against the others and the factor. On a usual grid, one in thirty does.
        let per_column = renewals * (costs.hessian_column + handicap * 2.0 * size * size) / costs.sweep;
        let allowance = per_column * (size / 30.0).max(0.25 * (size - known as f64));
        if is_new {
            self.debt = (self.debt - std::mem::take(&mut self.allowance)).max(0.0);
            self.penalties_swept += usize::from(self.is_sweeping);
        }
        self.allowance = self.allowance.max(allowance);
        // Columns that are not alike take more sweeps the nearer they come to spanning the rows.
        let expected = 10.0 + 30.0 * (size / costs.rows).min(1.0);
        let pays = per_column * size / 30.0 > expected && self.size >= self.barred_below;
        self.is_sweeping |= pays || self.must_sweep();
    }

    fn must_sweep(&self) -> bool {
        self.size > LARGEST || self.is_short_of_memory
    }

    pub fn is_proven(&self) -> bool {
        self.penalties_swept > PROBATION
    }

    /// The sweeps after which to return to a matrix. That costs more the further it has fallen behind.
    pub fn patience(&self) -> usize {
        let allowances = 2.0 + 0.15 * self.penalties_swept.min(3 * PROBATION) as f64;
        let left = (allowances * self.allowance - self.debt) as usize;
        if self.must_sweep() { MOST_SWEEPS } else { left.clamp(1, MOST_SWEEPS) }
    }

    pub fn spend(&mut self, sweeps: usize) {
        self.debt += sweeps as f64 + OVERHEAD;
    }

    /// Returns to a matrix, as sweeps crawl on very ill-conditioned columns. One that may not fit is the last resort.
    pub fn give_up(&mut self, is_last_resort: bool) {
        if is_last_resort || !self.must_sweep() {
            *self = Self { size: self.size, barred_below: (2 * self.size).min(LARGEST), ..Self::default() };
        }
    }
}
