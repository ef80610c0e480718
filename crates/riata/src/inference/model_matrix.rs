//! A dense copy of a few terms' columns, on the rows of the full fit.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::Inference;
use crate::Result;
use crate::data::design::{Rows, Shifted};
use crate::error::require;
use crate::linalg::matrix::{principal_axes, product, weighted_gram};
use crate::linalg::{dot, total};
use crate::runtime::{Need, Reservation, Workers, bytes_of};

/// The most columns of one term. Weighing it against the others takes the cube of their number.
const MOST_COLUMNS: usize = 500;

/// A direction with less than this share of a term's largest variance is rounding error.
const NO_VARIANCE: f64 = 1e-9;

/// The columns as the design has them, after a column of ones.
#[derive(Clone)]
pub(super) struct RawColumns {
    pub height: usize,
    pub values: Vec<f64>,
    /// For each column after the first, its number in the design.
    pub columns: Vec<usize>,
    /// By term, its number of columns.
    pub widths: Vec<usize>,
}

impl Inference<'_> {
    /// The reservation also covers a second copy, and three square matrices.
    pub(super) fn gather(&self, terms: &[usize]) -> Result<(RawColumns, Reservation)> {
        let problem = self.cv_problem.problem;
        let height = self.rows.len();
        let widths = Vec::from_iter(terms.iter().map(|&term| self.terms.places(term).count()));
        for (&term, &width) in terms.iter().zip(&widths) {
            require!(
                width <= MOST_COLUMNS,
                Data,
                "'{}' has {width} levels or columns in its group, and fdr and estimate take at most {MOST_COLUMNS}; merge some, or leave it out",
                self.name_of(self.terms.columns(term).next().unwrap_or_default())
            );
        }
        let places = terms.iter().flat_map(|&term| self.terms.places(term));
        let shifted: Vec<Shifted> = places.map(|place| problem.layout.columns[place]).collect();
        let width = 1 + shifted.len();
        let reservation = problem.memory.reserve(bytes_of([8, width, 2 * height + 3 * width]), || Need {
            what: format!("testing {} columns on {height} rows", shifted.len()),
            advice: "Use fewer rows or columns",
        })?;
        let mut values = vec![1.0; width * height];
        problem.design.gather(&shifted, &Rows::Listed(&self.rows), &mut values[height..], height);
        let columns = shifted.iter().map(|own| own.column).collect();
        Ok((RawColumns { height, values, columns, widths }, reservation))
    }
}

/// A column of ones, and then each term's columns, centred and made orthonormal within the term.
///
/// Its terms are numbered from 0, in the order in which they were gathered.
pub(super) struct ModelMatrix {
    pub height: usize,
    pub values: Vec<f64>,
    /// By term, its columns here.
    pub ranges: Vec<Range<usize>>,
    /// By term, the matrix that turns its coefficients here into those of its raw columns.
    pub transforms: Vec<Mat<f64>>,
}

impl ModelMatrix {
    /// The weights have a mean of 1.
    pub fn new(raw: RawColumns, weights: &[f64], workers: Workers) -> Result<Self> {
        let RawColumns { height, mut values, widths, .. } = raw;
        let mut ranges = Vec::new();
        let mut transforms = Vec::new();
        let mut read = 1;
        let mut written = 1;
        for width in widths {
            let own = &mut values[read * height..][..width * height];
            let transform = whitening(own, weights, workers)?;
            let whitened = product(MatRef::from_column_major_slice(own, height, width), transform.as_ref());
            for (column, out) in (0..transform.ncols()).zip(values[written * height..].chunks_mut(height)) {
                out.copy_from_slice(whitened.col_as_slice(column));
            }
            ranges.push(written..written + transform.ncols());
            written += transform.ncols();
            read += width;
            transforms.push(transform);
        }
        values.truncate(written * height);
        Ok(Self { height, values, ranges, transforms })
    }

    pub fn width(&self) -> usize {
        self.values.len() / self.height
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.height..][..self.height]
    }

    pub fn columns_of<'a>(&'a self, terms: &'a [usize]) -> impl Iterator<Item = usize> + Clone {
        terms.iter().flat_map(|&term| self.ranges[term].clone())
    }

    /// The size of two terms' correlation. With several columns, it is the root of the mean squared canonical one.
    pub fn correlation(&self, first: usize, second: usize, weights: &[f64]) -> f64 {
        let mut squares = 0.0;
        for own in self.ranges[first].clone() {
            let weighted = Vec::from_iter(self.column(own).iter().zip(weights).map(|(value, weight)| value * weight));
            squares += self.ranges[second].clone().map(|other| dot(&weighted, self.column(other)).powi(2)).sum::<f64>();
        }
        (squares / self.ranges[first].len().max(self.ranges[second].len()) as f64).sqrt() / self.height as f64
    }
}

/// Centres one term's columns, and returns the matrix that makes them orthonormal.
fn whitening(values: &mut [f64], weights: &[f64], workers: Workers) -> Result<Mat<f64>> {
    let height = weights.len();
    let mut scales = Vec::new();
    for column in values.chunks_mut(height) {
        let mean = dot(column, weights) / total(weights);
        column.iter_mut().for_each(|value| *value -= mean);
        let squares: f64 = column.iter().zip(weights).map(|(value, weight)| weight * value * value).sum();
        scales.push(if squares > 0.0 { (height as f64 / squares).sqrt() } else { 0.0 });
    }
    if let [scale] = scales[..] {
        return Ok(Mat::full(1, usize::from(scale > 0.0), scale));
    }
    let gram = weighted_gram(values, weights);
    let correlation = |row, column| gram[(row, column)] * scales[row] * scales[column] / height as f64;
    let (variances, axes) = principal_axes(Mat::from_fn(scales.len(), scales.len(), correlation), workers)?;
    let first = variances.partition_point(|&variance| variance <= NO_VARIANCE * variances[variances.len() - 1]);
    let entry = |row, axis| scales[row] * axes[(row, first + axis)] / f64::sqrt(variances[first + axis]);
    Ok(Mat::from_fn(scales.len(), variances.len() - first, entry))
}
