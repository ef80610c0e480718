//! An approximate inverse of the Hessian on the face, as good as is worth paying for.
//!
//! A Cholesky factor makes conjugate gradients exact in one step. It goes stale when the ridge
//! weight or a group moves, and still serves then. It is renewed once the extra steps have cost
//! as much as renewing would, which is never worse than twice the best choice.

use super::active_set::Face;
use super::cholesky::Factor;
use super::hessian::Hessian;
use crate::Result;
use crate::linalg::{positions, total};
use crate::runtime::Workers;

/// A face this small is factored without first seeing how the diagonal does.
const SMALL: usize = 64;

#[derive(Default)]
pub(super) struct Preconditioner {
    factor: Factor,
    in_use: bool,
    /// Whether the diagonal has been tried and found wanting.
    proven: bool,
    extra_steps: f64,
    /// The l2 of every row of the factor, unless rows differ in it or a group is among them.
    factored_at: Option<f64>,
    /// The free coefficients that the factor lacks.
    missing: Vec<bool>,
}

impl Preconditioner {
    pub fn clear(&mut self) {
        self.factor.truncate(0);
        self.extra_steps = 0.0;
    }

    /// Follows the working set as it keeps the coefficients at these rising positions.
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

    /// Whether a new factor has been paid for.
    pub fn is_due(&self, size: usize) -> bool {
        self.extra_steps > 1.0 + size as f64 / 24.0
    }

    fn mark_missing(&mut self, face: &Face) {
        self.missing.clear();
        self.missing.extend(face.free.iter().map(|&free| free > 0.0));
        self.factor.rows().for_each(|(is_live, index)| self.missing[index] &= !is_live);
    }

    pub fn follow(
        &mut self,
        face: &Face,
        coefficients: &[f64],
        hessian: &Hessian,
        l2: f64,
        workers: Workers,
    ) -> Result<()> {
        self.in_use = false;
        let (size, height) = (total(&face.free) as usize, self.factor.height());
        // A group's block is positive definite only when all of it is taken at one point.
        if !face.groups.is_empty() {
            self.mark_missing(face);
            for block in face.groups.iter().map(|group| group.block.clone()) {
                let is_partial = self.missing[block.clone()].contains(&true);
                self.missing[block].fill(is_partial);
            }
        }
        let leaves = |index: usize| face.free[index] == 0.0 || (!face.groups.is_empty() && self.missing[index]);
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
        let uniform = face.groups.is_empty() && (self.factor.size() == 0 || self.factored_at == Some(l2));
        self.factored_at = uniform.then_some(l2);
        if self.factor.size() == size {
            return Ok(());
        }
        self.mark_missing(face);
        let row = |indices: &[usize], out: &mut _, lane| face.write_row((hessian, coefficients), indices, out, lane);
        self.factor.append(&positions(self.missing.iter().copied()), row, workers)
    }

    /// Whether `solve` inverts the very Hessian on the face.
    pub fn is_exact(&self, hessian: &Hessian) -> bool {
        self.in_use && self.factored_at.is_some() && self.factor.is_well_conditioned(&hessian.diagonal)
    }

    /// `right` is zero off the face, and so is the result.
    pub fn solve(&mut self, face: &Face, coefficients: &[f64], hessian: &Hessian, right: &[f64], out: &mut [f64]) {
        if self.in_use {
            out.fill(0.0);
            self.factor.solve(right, out);
        } else {
            face.divide(coefficients, &hessian.diagonal, right, out);
        }
    }
}
