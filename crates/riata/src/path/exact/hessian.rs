//! The loss's Hessian on a working set: a matrix, or products with the data when those are cheaper.

use faer::Mat;

use crate::Result;
use crate::kernels::matrix::{grow, multiply};
use crate::kernels::{add_scaled, dot};
use crate::path::working_set::{WorkingSet, keep_at};
use crate::sums::{Product, Sums};
use crate::workers::Workers;

/// Up to this size a matrix is always worth having, as it can be factored.
const SMALL: usize = 128;

/// Up to this size a matrix is judged by the columns in use, and above it by all.
const ROOMY: usize = 2048;

/// Above this size a matrix takes too much memory to fall back on.
const LARGEST: usize = 8192;

/// Groups make a factor stale at every step, so a matrix stops paying this much sooner.
const GROUP_HANDICAP: usize = 8;

pub(super) struct Hessian {
    matrix: Option<Mat<f64>>,
    diagonal: Vec<f64>,
    insists: bool,
}

/// A Hessian with all that is needed to multiply by it.
pub(super) struct Operator<'a> {
    form: Form<'a>,
    pub diagonal: &'a [f64],
    /// The products after which a factored matrix would have been cheaper.
    pub patience: usize,
}

enum Form<'a> {
    Matrix(&'a Mat<f64>),
    Product(Product<'a>),
}

impl Hessian {
    pub fn new() -> Self {
        Self { matrix: Some(Mat::new()), diagonal: Vec::new(), insists: false }
    }

    pub fn is_matrix(&self) -> bool {
        self.matrix.is_some()
    }

    /// Forgets the entries, because the curvature has changed.
    pub fn clear(&mut self) {
        self.matrix.iter_mut().for_each(|matrix| matrix.truncate(0, 0));
        self.diagonal.clear();
    }

    /// Returns to a matrix for good, because products have converged too slowly.
    pub fn insist_on_matrix(&mut self) {
        *self = Self { insists: true, ..Self::new() };
    }

    /// Computes what is missing for these columns, of which `moving` are expected to be non-zero.
    pub fn on<'a>(
        &'a mut self,
        sums: &'a dyn Sums,
        set: &'a WorkingSet,
        moving: usize,
        workers: Workers,
    ) -> Result<Operator<'a>> {
        let (member, places) = (set.member, &set.places[..]);
        let (known, size) = (self.diagonal.len(), places.len());
        if known < size {
            let handicap = if set.penalty.groups.is_empty() { 1 } else { GROUP_HANDICAP };
            let used = if size > ROOMY { size } else { moving };
            if used > SMALL && (!self.insists || size > LARGEST) && used * size * handicap > sums.product_cost(places) {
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
        let form =
            self.matrix.as_ref().map_or_else(|| Form::Product(sums.hessian_product(member, places)), Form::Matrix);
        let final_form = self.matrix.is_some() || size > LARGEST;
        let patience = if final_form { usize::MAX } else { 200 + size.pow(3) / (4 * sums.product_cost(places)) };
        Ok(Operator { form, diagonal: &self.diagonal, patience })
    }

    /// Keeps the columns at these rising positions.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = &kept[..kept.partition_point(|&index| index < self.diagonal.len())];
        keep_at(&mut self.diagonal, kept);
        if let Some(matrix) = &mut self.matrix {
            let mut column = Vec::new();
            for (index, &source) in kept.iter().enumerate() {
                let source = matrix.col_as_slice(source);
                column.clear();
                column.extend(kept.iter().map(|&row| source[row]));
                matrix.col_as_slice_mut(index)[..kept.len()].copy_from_slice(&column);
            }
            matrix.truncate(kept.len(), kept.len());
        }
    }
}

impl Operator<'_> {
    pub fn matrix(&self) -> Option<&Mat<f64>> {
        match self.form {
            Form::Matrix(matrix) => Some(matrix),
            Form::Product(_) => None,
        }
    }

    /// Adds the Hessian times `direction` to `out`.
    pub fn add_product(&self, direction: &[f64], out: &mut [f64]) {
        match &self.form {
            Form::Matrix(matrix) => multiply(matrix, direction, out),
            Form::Product(product) if direction.iter().any(|&value| value != 0.0) => product(direction, out),
            Form::Product(_) => {}
        }
    }

    /// Adds the last `out.len()` entries of that product.
    pub fn add_last_rows(&self, direction: &[f64], out: &mut [f64]) {
        let first = direction.len() - out.len();
        if let Some(matrix) = self.matrix() {
            out.iter_mut().zip(first..).for_each(|(out, index)| *out += dot(matrix.col_as_slice(index), direction));
        } else if !out.is_empty() {
            let mut product = vec![0.0; direction.len()];
            self.add_product(direction, &mut product);
            add_scaled(out, 1.0, &product[first..]);
        }
    }
}
