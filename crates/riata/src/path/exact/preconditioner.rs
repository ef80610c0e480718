//! An approximate inverse of the Hessian on the face, as good as is worth paying for.
//!
//! A Cholesky factor makes conjugate gradients exact in one step. It goes stale when the ridge
//! weight or a group moves, and still serves then. It is renewed once the extra steps have cost
//! as much as renewing would, which is never worse than twice the best choice.

use super::face::Face;
use super::factor::Factor;
use super::hessian::Hessian;
use crate::Result;
use crate::workers::Workers;

/// A face this small is factored without first seeing how the diagonal does.
const SMALL: usize = 64;

pub(super) struct Preconditioner {
    factor: Factor,
    in_use: bool,
    /// Whether the diagonal has been tried and found wanting.
    proven: bool,
    extra_steps: f64,
    /// The l2 of every row of the factor; NaN once rows differ in it, or a group is among them.
    factored_at: f64,
    factored: Vec<bool>,
}

impl Preconditioner {
    pub fn new() -> Self {
        Self {
            factor: Factor::new(),
            in_use: false,
            proven: false,
            extra_steps: 0.0,
            factored_at: f64::NAN,
            factored: Vec::new(),
        }
    }

    pub fn clear(&mut self) {
        self.factor.truncate(0);
        self.extra_steps = 0.0;
    }

    /// Follows the working set as it keeps the coefficients at these rising positions.
    pub fn retain(&mut self, kept: &[usize]) {
        self.factor.renumber(|index| kept.binary_search(&index).ok());
    }

    /// Records a step that an exact factor would have spared.
    pub fn charge(&mut self) {
        self.extra_steps += 1.0;
    }

    /// Whether a new factor has been paid for.
    pub fn is_due(&self, size: usize) -> bool {
        self.extra_steps > 1.0 + size as f64 / 24.0
    }

    /// Notes which of the free coefficients are in the factor.
    fn mark_factored(&mut self, face: &Face) {
        self.factored.clear();
        self.factored.resize(face.free.len(), false);
        self.factor.order().iter().for_each(|&index| self.factored[index] = face.free[index] > 0.0);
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
        let size = face.free.iter().filter(|&&free| free > 0.0).count();
        self.mark_factored(face);
        let order = self.factor.order();
        // A group's block is positive definite only when all of it is taken at one point.
        for group in &face.groups {
            if group.block.clone().any(|index| face.free[index] > 0.0 && !self.factored[index]) {
                self.factored[group.block.clone()].fill(false);
            }
        }
        let leaving: Vec<usize> = (0..order.len()).filter(|&row| !self.factored[order[row]]).collect();
        if self.is_due(size) {
            self.proven = true;
            self.clear();
        } else if !self.proven && size + leaving.len() > order.len() + SMALL {
            return Ok(());
        } else if let Some(&first) = leaving.first() {
            // Rotating rows out one by one can cost more than factoring again from the first of them.
            let rotating: usize = leaving.iter().map(|row| (order.len() - row).pow(2)).sum();
            if 24 * rotating > (order.len() - first) * order.len() * (order.len() + 2 * first) {
                self.factor.truncate(first);
            } else {
                self.factor.remove(&leaving);
            }
        }
        self.in_use = true;
        let uniform = face.groups.is_empty() && (self.factor.order().is_empty() || self.factored_at == l2);
        self.factored_at = if uniform { l2 } else { f64::NAN };
        if self.factor.order().len() == size {
            return Ok(());
        }
        self.mark_factored(face);
        let joining: Vec<usize> =
            (0..face.free.len()).filter(|&index| face.free[index] > 0.0 && !self.factored[index]).collect();
        let column = |index: usize, out: &mut [f64]| {
            out.copy_from_slice(hessian.matrix.col_as_slice(index));
            face.add_to_column(coefficients, index, out);
        };
        self.factor.append(&joining, face.free.len(), column, workers)
    }

    /// Whether `solve` inverts the very Hessian on the face.
    pub fn is_exact(&self, hessian: &Hessian) -> bool {
        self.in_use && !self.factored_at.is_nan() && self.factor.is_well_conditioned(&hessian.diagonal)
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
