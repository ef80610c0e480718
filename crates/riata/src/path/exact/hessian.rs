//! The loss's Hessian on a working set: a matrix, or products with the data when those are cheaper.

use faer::Mat;

use crate::Result;
use crate::kernels::matrix::{grow, multiply};
use crate::kernels::{add_scaled, dot};
use crate::sums::Sums;
use crate::workers::Workers;

/// Up to this size a matrix is always worth having, as it can be factored.
const SMALL: usize = 128;

pub(super) struct Hessian {
    matrix: Option<Mat<f64>>,
    diagonal: Vec<f64>,
}

/// A Hessian with all that is needed to multiply by it.
#[derive(Clone, Copy)]
pub(super) struct Operator<'a> {
    pub matrix: Option<&'a Mat<f64>>,
    pub diagonal: &'a [f64],
    sums: &'a dyn Sums,
    member: usize,
    places: &'a [usize],
}

impl Hessian {
    pub fn new() -> Self {
        Self { matrix: Some(Mat::new()), diagonal: Vec::new() }
    }

    pub fn is_matrix(&self) -> bool {
        self.matrix.is_some()
    }

    /// Forgets the entries, because the curvature has changed.
    pub fn clear(&mut self) {
        self.matrix.iter_mut().for_each(|matrix| matrix.truncate(0, 0));
        self.diagonal.clear();
    }

    /// Computes what is missing for these columns.
    pub fn on<'a>(
        &'a mut self,
        sums: &'a dyn Sums,
        member: usize,
        places: &'a [usize],
        workers: Workers,
    ) -> Result<Operator<'a>> {
        let (known, size) = (self.diagonal.len(), places.len());
        if known < size {
            if size > SMALL && size * size > sums.product_cost(places) {
                self.matrix = None;
            }
            if let Some(matrix) = &mut self.matrix {
                grow(matrix, size);
                sums.hessian(member, places, known, matrix, workers)?;
                self.diagonal.extend((known..size).map(|index| matrix[(index, index)]));
            } else {
                self.diagonal.extend(sums.hessian_diagonal(member, &places[known..]));
            }
        }
        Ok(Operator { matrix: self.matrix.as_ref(), diagonal: &self.diagonal, sums, member, places })
    }
}

impl Operator<'_> {
    /// Adds the Hessian times `direction` to `out`.
    pub fn add_product(&self, direction: &[f64], out: &mut [f64]) {
        match self.matrix {
            Some(matrix) => multiply(matrix, direction, out),
            None => self.add_last_rows(direction, out),
        }
    }

    /// Adds the last `out.len()` entries of that product.
    pub fn add_last_rows(&self, direction: &[f64], out: &mut [f64]) {
        let first = direction.len() - out.len();
        if let Some(matrix) = self.matrix {
            out.iter_mut().zip(first..).for_each(|(out, index)| *out += dot(matrix.col_as_slice(index), direction));
        } else if !out.is_empty() && direction.iter().any(|&value| value != 0.0) {
            add_scaled(out, 1.0, &self.sums.hessian_product(self.member, self.places, direction)[first..]);
        }
    }
}
