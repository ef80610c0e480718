//! Gram matrices `X' W X`, from which squared error and its gradient follow for any coefficients.
//!
//! One pass gives each cell's Gram matrix of the shifted columns, a column of ones and the targets. A fold's is the sum
//! of its cells', never a total less its held-out cell: an extreme held-out value would then cost the training rows
//! their precision.

use faer::{Mat, MatRef};

use super::{Moments, Scaling};
use crate::Result;
use crate::data::design::Rows;
use crate::family::Measure;
use crate::folds::{FoldPlan, Partition, Subtotals};
use crate::linalg::matrix::add_gram;
use crate::linalg::triangle::Triangle;
use crate::linalg::{add_scaled, vectorized};
use crate::objective::Problem;
use crate::runtime::Workers;
use crate::runtime::bytes_of;

/// Rows of one cell that are multiplied at once.
const DEPTH: usize = 256;

/// The most pieces that the rows are cut into, for threads.
const STRIPES: usize = 8;

/// Columns of a Gram matrix that are one piece of work.
const STRIP: usize = 480;

/// Whether the loss and the measure both follow from Gram matrices.
pub(crate) fn grams_suffice(problem: &Problem, measure: Measure) -> bool {
    problem.loss().is_quadratic() && matches!(measure, Measure::Deviance | Measure::Mse)
}

/// Whether Gram matrices suffice, and take less time and little more memory than the rows.
pub(super) fn pays(problem: &Problem, folds: usize, measure: Measure) -> bool {
    let height = problem.height();
    let width = problem.layout.width();
    let size = width + problem.outputs() - 1;
    grams_suffice(problem, measure)
        && height >= width
        && 16 * problem.design.stored() >= height * width
        && folds.saturating_mul(size * size) <= (height * size).max(1 << 23)
        // While they are made, each cell's Gram matrix takes as much again. The solver's Hessians then take its place.
        && problem.memory.has_room(3 * bytes(problem, folds))
}

/// Each fold has two triangles of products.
pub(super) fn bytes(problem: &Problem, folds: usize) -> usize {
    let size = problem.layout.width() + problem.outputs();
    bytes_of([8, folds, size, size])
}

/// One fold's standardised cross-products, with the targets in the last rows and columns.
pub(super) struct FoldGrams {
    pub training: Triangle,
    pub held: Triangle,
}

/// `grams_of` gives a partition's `cell_grams`.
pub(super) fn fold_grams(
    problem: &Problem,
    plan: &FoldPlan,
    grams_of: impl Fn(usize) -> Result<Vec<Mat<f64>>>,
    workers: Workers,
) -> Result<Vec<(Moments, FoldGrams)>> {
    let width = problem.layout.width();
    let mut fold_grams = Vec::new();
    for index in 0..plan.partitions.len() {
        let cells = grams_of(index)?;
        let subtotals = Subtotals::new(&cells, sum_of_grams);
        let folds = plan.folds.iter().enumerate().filter(|(_, fold)| fold.partition == index);
        fold_grams.extend(workers.map(folds, |(number, fold)| {
            let training = sum_of_grams(&subtotals.training(fold));
            let weight: f64 = training[(0, 0)];
            let means = (0..width).map(|place| training[(place, 0)] / weight).collect();
            let squares: Vec<f64> = (0..width).map(|place| training[(place, place)] / weight).collect();
            super::require_usable(problem, &squares)?;
            let moments = Moments { weight, means, squares };
            let scaling = Scaling::new(problem, number, moments.clone());
            let held = fold.held.map_or_else(Triangle::default, |cell| standardize(&cells[cell as usize], &scaling));
            let summary = FoldGrams { training: standardize(&training, &scaling), held };
            Ok((moments, summary))
        })?);
    }
    Ok(fold_grams)
}

fn add_lower<'a>(sum: &mut Mat<f64>, terms: impl Iterator<Item = &'a Mat<f64>> + Clone) {
    for column in 0..sum.ncols() {
        let out = &mut sum.col_as_slice_mut(column)[column..];
        terms.clone().for_each(|term| add_scaled(out, 1.0, &term.col_as_slice(column)[column..]));
    }
}

/// There must be at least one.
pub(super) fn sum_of_grams(terms: &[&Mat<f64>]) -> Mat<f64> {
    let mut gram = Mat::zeros(terms[0].nrows(), terms[0].nrows());
    add_lower(&mut gram, terms.iter().copied());
    gram
}

/// The lower triangle of each cell's weighted Gram matrix.
pub(crate) fn cell_grams(
    problem: &Problem,
    weights: &[f64],
    partition: &Partition,
    workers: Workers,
) -> Result<Vec<Mat<f64>>> {
    let height = problem.height();
    let size = problem.layout.width() + problem.outputs();
    let cells = partition.cells as usize;
    // Each stripe has matrices of its own, and together they stay well below the size of X.
    let stripes = (height / (16 * cells * size)).clamp(1, STRIPES).min(height.div_ceil(DEPTH * cells));
    let stripes = 1 << stripes.ilog2();
    let length = height.div_ceil(stripes);
    let mut parts = workers.map((0..height).step_by(length), |top| {
        let mut grams = vec![Mat::zeros(size, size); cells];
        let mut values = Vec::new();
        let end = (top + length).min(height);
        for start in (top..end).step_by(DEPTH * cells) {
            workers.check()?;
            let mut rows = vec![Vec::new(); cells];
            for row in start..(start + DEPTH * cells).min(end) {
                if let Some(rows) = rows.get_mut(partition.labels[row] as usize) {
                    rows.push(row);
                }
            }
            let stride = write_rows(problem, weights, &rows.concat(), &mut values);
            let mut first = 0;
            let mut strips = Vec::new();
            for (gram, rows) in grams.iter_mut().zip(&rows).filter(|(_, rows)| !rows.is_empty()) {
                let tile = MatRef::from_column_major_slice_with_stride(&values[first..], rows.len(), size, stride);
                let mut rest = gram.as_mut();
                for column in (0..size).step_by(STRIP) {
                    let strip;
                    (strip, rest) = rest.split_at_col_mut(STRIP.min(size - column));
                    strips.push((strip.subrows_mut(column, size - column), tile.subcols(column, size - column)));
                }
                first += rows.len();
            }
            workers.map(strips, |(strip, tile)| {
                add_gram(strip, tile);
                Ok(())
            })?;
        }
        Ok(grams)
    })?;
    let mut grams = parts.swap_remove(0);
    grams.iter_mut().enumerate().for_each(|(cell, gram)| add_lower(gram, parts.iter().map(|part| &part[cell])));
    Ok(grams)
}

/// Writes ones, the columns and the targets, times the roots of the weights. Returns the stride.
pub(super) fn write_rows(problem: &Problem, weights: &[f64], rows: &[usize], values: &mut Vec<f64>) -> usize {
    let width = problem.layout.width();
    let stride = (rows.len().div_ceil(8) | 1) * 8;
    let size = width + problem.outputs();
    values.resize(values.len().max(size * stride), 0.0);
    let (roots, rest) = values[..size * stride].split_at_mut(stride);
    let consecutive = rows.first().filter(|_| rows.is_sorted_by(|a, b| a + 1 == *b));
    let wanted = consecutive.map_or(Rows::Listed(rows), |&first| Rows::Span(first..first + rows.len()));
    problem.design.gather(&problem.layout.columns[1..], &wanted, rest, stride);
    roots.iter_mut().zip(rows).for_each(|(root, &row)| *root = weights[row].sqrt());
    for (out, target) in
        rest[(width - 1) * stride..].chunks_mut(stride).zip(problem.encoded_target.values.chunks(problem.height()))
    {
        out.iter_mut().zip(rows).for_each(|(out, &row)| *out = target[row]);
    }
    let roots = &roots[..rows.len()];
    if roots.iter().any(|&root| root != 1.0) {
        vectorized(
            #[inline(always)]
            || {
                rest.chunks_mut(stride)
                    .for_each(|column| column.iter_mut().zip(roots).for_each(|(value, root)| *value *= root))
            },
        );
    }
    stride
}

/// Turns the lower triangle of a raw Gram matrix into the standardised mean products.
fn standardize(gram: &Mat<f64>, scaling: &Scaling) -> Triangle {
    let size = gram.nrows();
    let share = gram[(0, 0)].recip();
    let mut means: Vec<f64> = gram.col_as_slice(0).iter().map(|sum| sum * share).collect();
    // To the scaling, the intercept is a column of zeros.
    means[0] = 0.0;
    let mut centre = scaling.centre.clone();
    let mut inverse = scaling.inverse.clone();
    centre.resize(size, 0.0);
    inverse.resize(size, 1.0);
    let mut products = Triangle::default();
    for row in 0..size {
        products.push((0..=row).map(|column| {
            let raw = if column > 0 { gram[(row, column)] * share } else { 0.0 };
            let centred = raw - centre[row] * means[column] - centre[column] * (means[row] - centre[row]);
            centred * inverse[row] * inverse[column]
        }));
    }
    products
}
