//! The few whole-matrix operations that the engine asks of faer.
//!
//! Each runs on one thread: work is shared out above this level, at fixed boundaries.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::runtime::Workers;

/// Adds to `strip` the lower part of `tile' tile`, in as many of the first columns as it has.
pub(crate) fn add_gram(strip: MatMut<'_, f64>, tile: MatRef<'_, f64>) {
    let whole = BlockStructure::Rectangular;
    let lower = BlockStructure::TriangularLower;
    let width = strip.ncols();
    let (square, below) = strip.split_at_row_mut(width);
    let (own, later) = tile.split_at_col(width);
    triangular::matmul(square, lower, Accum::Add, own.transpose(), whole, own, whole, 1.0, Par::Seq);
    faer::linalg::matmul::matmul(below, Accum::Add, later.transpose(), own, 1.0, Par::Seq);
}

/// The lower triangle of `X' W X`, for columns that lie side by side.
pub(crate) fn weighted_gram(columns: &[f64], weights: &[f64]) -> Mat<f64> {
    const ROWS_AT_ONCE: usize = 512;
    let height = weights.len();
    let width = columns.len() / height;
    let mut gram = Mat::zeros(width, width);
    let mut tile = Vec::new();
    for (top, weights) in (0..).step_by(ROWS_AT_ONCE).zip(weights.chunks(ROWS_AT_ONCE)) {
        let roots = Vec::from_iter(weights.iter().map(|weight| weight.sqrt()));
        tile.clear();
        for column in columns.chunks(height) {
            tile.extend(column[top..].iter().zip(&roots).map(|(value, root)| value * root));
        }
        add_gram(gram.as_mut(), MatRef::from_column_major_slice(&tile, roots.len(), width));
    }
    gram
}

pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    faer::linalg::matmul::matmul(&mut out, Accum::Replace, left, right, 1.0, Par::Seq);
    out
}

/// The same for a product that may take seconds, during which it can be cancelled.
pub(crate) fn long_product(left: MatRef<'_, f64>, right: MatRef<'_, f64>, workers: Workers) -> crate::Result<Mat<f64>> {
    const COLUMNS_AT_ONCE: usize = 128;
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    for first in (0..right.ncols()).step_by(COLUMNS_AT_ONCE) {
        workers.check()?;
        let count = COLUMNS_AT_ONCE.min(right.ncols() - first);
        let out = out.subcols_mut(first, count);
        let right = right.subcols(first, count);
        faer::linalg::matmul::matmul(out, Accum::Replace, left, right, 1.0, Par::Seq);
    }
    Ok(out)
}

/// Copies the lower triangle into the upper.
pub(crate) fn mirror_lower(matrix: &mut Mat<f64>) {
    for start in (0..matrix.nrows()).step_by(16) {
        let end = (start + 16).min(matrix.nrows());
        for column in 0..end {
            for row in start.max(column + 1)..end {
                matrix[(column, row)] = matrix[(row, column)];
            }
        }
    }
}

/// The eigenvalues that stand above rounding, and their vectors, from a Gram matrix's lower triangle.
pub(crate) fn principal_axes(matrix: Mat<f64>, workers: Workers) -> crate::Result<(Vec<f64>, Mat<f64>)> {
    /// Up to this size a decomposition takes a few hundredths of a second.
    const QUICK: usize = 400;
    if matrix.nrows() <= QUICK { decompose(&matrix) } else { workers.wait_for(move || decompose(&matrix))? }
}

fn decompose(matrix: &Mat<f64>) -> crate::Result<(Vec<f64>, Mat<f64>)> {
    if matrix.nrows() == 0 {
        return Ok((Vec::new(), Mat::new()));
    }
    let parts = matrix
        .self_adjoint_eigen(faer::Side::Lower)
        .map_err(|_| crate::Error::data("the predictors could not be decomposed; rescale any with extreme values"))?;
    let rising: Vec<f64> = parts.S().column_vector().iter().copied().collect();
    let first = rising.partition_point(|&value| value <= 1e-14 * rising[rising.len() - 1]);
    Ok((rising[first..].to_vec(), parts.U().subcols(first, rising.len() - first).to_owned()))
}

/// A square matrix's lower triangle, column after column.
pub(crate) fn pack_lower(size: usize, entry: impl Fn(usize, usize) -> f64 + Copy) -> Vec<f64> {
    (0..size).flat_map(|column| (column..size).map(move |row| entry(row, column))).collect()
}

pub(crate) fn unpack_lower(mut values: &[f64], size: usize) -> Mat<f64> {
    let mut matrix = Mat::zeros(size, size);
    for column in 0..size {
        matrix.col_as_slice_mut(column)[column..]
            .copy_from_slice(values.split_off(..size - column).unwrap_or_default());
    }
    matrix
}
