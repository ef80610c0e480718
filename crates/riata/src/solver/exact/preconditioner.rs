//! The preconditioner for conjugate gradients on the active set: the Hessian's diagonal, or a Cholesky factor.
//!
//! With a current factor, one step is exact. The factor goes out of date when the ridge weight or a group moves, and
//! then a few steps are needed. It is renewed once the extra steps have cost as much as renewing would. That is the
//! ski-rental rule, which never costs more than twice the best choice.

use super::active_set::ActiveSet;
use super::cholesky::Factor;
use super::hessian::Hessian;
use crate::Result;
use crate::linalg::{positions, total};
use crate::runtime::Workers;

/// Up to this many new coefficients are factored at once, without trying the diagonal first.
const SMALL: usize = 64;

#[derive(Default)]
pub(super) struct Preconditioner {
    factor: Factor,
    in_use: bool,
    /// Whether the diagonal has proved too slow, so that a factor is always kept.
    proven: bool,
    extra_steps: f64,
    /// The l2 with which the factor was made. `None` if its rows differ in that, or a group is among them.
    factored_at: Option<f64>,
    /// By coefficient, whether it is active and not in the factor.
    missing: Vec<bool>,
}

impl Preconditioner {
    pub fn clear(&mut self) {
        self.factor.truncate(0);
        self.extra_steps = 0.0;
    }

    /// As `clear`, but no memory is reused. After an overflow, the factor's padding would spread NaN to the next one.
    pub fn discard(&mut self) {
        self.factor = Factor::default();
        self.extra_steps = 0.0;
    }

    /// Renumbers the factor after the working set has kept only these rising positions.
    pub fn retain(&mut self, kept: &[usize]) {
        self.factor.renumber(|index| kept.binary_search(&index).ok());
    }

    pub fn free_scratch(&mut self) {
        self.factor.free_scratch();
    }

    /// Records a step that an exact factor would have spared.
    pub fn charge(&mut self) {
        self.extra_steps += 1.0;
    }

    /// Whether the extra steps have cost as much as a new factor, which takes about `size / 24` of them.
    pub fn is_due(&self, size: usize) -> bool {
        self.extra_steps > 1.0 + size as f64 / 24.0
    }

    fn mark_missing(&mut self, active_set: &ActiveSet) {
        self.missing.clear();
        self.missing.extend(active_set.free.iter().map(|&free| free > 0.0));
        self.factor.rows().for_each(|(is_live, index)| self.missing[index] &= !is_live);
    }

    pub fn follow(
        &mut self,
        active_set: &ActiveSet,
        coefficients: &[f64],
        hessian: &Hessian,
        l2: f64,
        workers: Workers,
    ) -> Result<()> {
        self.in_use = false;
        let size = total(&active_set.free) as usize;
        let height = self.factor.height();
        // A group's block is positive definite only if all its rows are from one iterate, so a group that is partly
        // missing is redone whole.
        if !active_set.groups.is_empty() {
            self.mark_missing(active_set);
            for block in active_set.groups.iter().map(|group| group.block.clone()) {
                let is_partial = self.missing[block.clone()].contains(&true);
                self.missing[block].fill(is_partial);
            }
        }
        let leaves =
            |index: usize| active_set.free[index] == 0.0 || (!active_set.groups.is_empty() && self.missing[index]);
        let leaving = self.factor.rows_where(leaves);
        if self.is_due(size) {
            self.proven = true;
            self.clear();
        } else if !self.proven && size + leaving.len() > self.factor.size() + SMALL {
            return Ok(());
        } else if let Some(&first) = leaving.first() {
            // Rotating rows out one by one can cost more than factoring again from the first of them.
            let rotating: usize = leaving.iter().map(|row| (height - row).pow(2)).sum();
            if 16 * rotating > (height - first) * (height + 48) * (height + 2 * first) {
                self.factor.truncate(first);
            } else {
                self.factor.remove(&leaving);
            }
        }
        self.in_use = true;
        let uniform = active_set.groups.is_empty() && (self.factor.size() == 0 || self.factored_at == Some(l2));
        self.factored_at = uniform.then_some(l2);
        if self.factor.size() == size {
            return Ok(());
        }
        self.mark_missing(active_set);
        let row =
            |indices: &[usize], out: &mut _, lane| active_set.write_row((hessian, coefficients), indices, out, lane);
        self.factor.append(&positions(self.missing.iter().copied()), row, workers)
    }

    /// Whether `solve` inverts the present Hessian exactly.
    pub fn is_exact(&self, hessian: &Hessian) -> bool {
        self.in_use && self.factored_at.is_some() && self.factor.is_well_conditioned(&hessian.diagonal)
    }

    /// `right` is zero off the active set, and so is the result.
    pub fn solve(
        &mut self,
        active_set: &ActiveSet,
        coefficients: &[f64],
        hessian: &Hessian,
        right: &[f64],
        out: &mut [f64],
    ) {
        if self.in_use {
            out.fill(0.0);
            self.factor.solve(right, out);
        } else {
            active_set.divide(coefficients, &hessian.diagonal, right, out);
        }
    }
}
