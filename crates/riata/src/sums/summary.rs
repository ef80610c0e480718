//! Sums computed from cross-products, for squared error on tall data.
//!
//! One pass gives each cell's Gram matrix of the shifted columns, a column of ones and the target.
//! A member's is the sum of its cells', never a total less its held-out cell: an extreme held-out
//! value would then cost the training rows their precision.

use faer::{Mat, MatRef};

use super::{Moments, Query, Scaling, Scan, Sums, noise};
use crate::Result;
use crate::design::Rows;
use crate::kernels::matrix::{add_gram, mirror_upper, multiply};
use crate::kernels::{add_scaled, dot, vectorized};
use crate::measure::Measure;
use crate::problem::Problem;
use crate::split::{Partition, Plan};
use crate::workers::Workers;

/// Rows of one cell that are multiplied at once.
const DEPTH: usize = 256;

/// The most pieces that the rows are cut into, for threads.
const STRIPES: usize = 8;

/// Whether summaries can serve, and take less time and little more memory than the rows.
pub(super) fn pays(problem: &Problem, plan: &Plan, measure: Measure) -> bool {
    let (height, width) = (problem.height(), problem.layout.width());
    let numbers = plan.members.len() * width * width;
    problem.loss().is_quadratic()
        && problem.outputs() == 1
        && matches!(measure, Measure::Deviance | Measure::Mse)
        && height >= width
        && 16 * problem.design.stored() >= height * width
        && numbers <= (height * width).max(1 << 23)
}

/// One member's standardised cross-products, with the target in the last row and column.
pub(super) struct Summary {
    training: Mat<f64>,
    held: Mat<f64>,
}

pub(super) fn summarize(problem: &Problem, plan: &Plan, workers: Workers) -> Result<Vec<(Moments, Summary)>> {
    let width = problem.layout.width();
    let mut summaries = Vec::new();
    for (index, partition) in plan.partitions.iter().enumerate() {
        let cells = cell_grams(problem, &problem.weights, partition, workers)?;
        let members = plan.members.iter().filter(|member| member.partition == index);
        summaries.extend(workers.map(members, |member| {
            let mut training = Mat::zeros(width + 1, width + 1);
            (0..member.end).filter(|&cell| member.trains_on(cell)).for_each(|cell| training += &cells[cell as usize]);
            let weight: f64 = training[(0, 0)];
            let means = (0..width).map(|place| training[(place, 0)] / weight).collect();
            let squares: Vec<f64> = (0..width).map(|place| training[(place, place)] / weight).collect();
            super::require_usable(problem, &squares)?;
            let moments = Moments { weight, means, squares };
            let scaling = Scaling::new(problem, moments.clone());
            let held = member.held.map_or_else(Mat::new, |cell| standardize(cells[cell as usize].clone(), &scaling));
            let summary = Summary { training: standardize(training, &scaling), held };
            Ok((moments, summary))
        })?);
    }
    Ok(summaries)
}

/// The lower triangle of each cell's weighted Gram matrix.
pub(super) fn cell_grams(
    problem: &Problem,
    weights: &[f64],
    partition: &Partition,
    workers: Workers,
) -> Result<Vec<Mat<f64>>> {
    let (height, size, cells) = (problem.height(), problem.layout.width() + 1, partition.cells as usize);
    // Each stripe has matrices of its own, and together they stay well below the size of X.
    let stripes = (height / (8 * cells * size)).clamp(1, STRIPES).min(height.div_ceil(DEPTH * cells));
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
            for (gram, rows) in grams.iter_mut().zip(&rows).filter(|(_, rows)| !rows.is_empty()) {
                add_gram(
                    gram.as_mut(),
                    MatRef::from_column_major_slice_with_stride(&values[first..], rows.len(), size, stride),
                );
                first += rows.len();
            }
        }
        Ok(grams)
    })?;
    let mut grams = parts.swap_remove(0);
    parts.iter().for_each(|part| grams.iter_mut().zip(part).for_each(|(gram, part)| *gram += part));
    Ok(grams)
}

/// Writes ones, the columns and the target, times the roots of the weights. Returns the stride.
pub(super) fn write_rows(problem: &Problem, weights: &[f64], rows: &[usize], values: &mut Vec<f64>) -> usize {
    let (width, stride) = (problem.layout.width(), (rows.len().div_ceil(8) | 1) * 8);
    values.resize(values.len().max((width + 1) * stride), 0.0);
    let (roots, rest) = values[..(width + 1) * stride].split_at_mut(stride);
    let consecutive = rows.first().filter(|_| rows.is_sorted_by(|a, b| a + 1 == *b));
    let wanted = consecutive.map_or(Rows::Listed(rows), |&first| Rows::Span(first..first + rows.len()));
    problem.design.gather(&problem.layout.columns[1..], &wanted, rest, stride);
    for (place, &row) in rows.iter().enumerate() {
        roots[place] = weights[row].sqrt();
        rest[(width - 1) * stride + place] = problem.outcome.values[row];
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

/// Turns the lower triangle of a raw Gram matrix into the whole of the standardised mean products.
fn standardize(mut gram: Mat<f64>, scaling: &Scaling) -> Mat<f64> {
    let (size, weight) = (gram.nrows(), gram[(0, 0)]);
    let mut means: Vec<f64> = gram.col_as_slice(0).iter().map(|sum| sum / weight).collect();
    // To the scaling, the intercept is a column of zeros.
    means[0] = 0.0;
    gram.col_as_slice_mut(0).fill(0.0);
    let (centre, inverse) = ([&scaling.centre[..], &[0.0]].concat(), [&scaling.inverse[..], &[1.0]].concat());
    for column in 0..size {
        let entries = gram.col_as_slice_mut(column);
        for row in column..size {
            let centred =
                entries[row] / weight - centre[row] * means[column] - centre[column] * (means[row] - centre[row]);
            entries[row] = centred * inverse[row] * inverse[column];
        }
    }
    mirror_upper(gram.as_mut().transpose_mut(), 0);
    gram
}

pub(super) struct Summarized<'a> {
    summaries: &'a [Summary],
    /// Each member's last coefficients, by place, then -1 for the target.
    points: Vec<Vec<f64>>,
    gradients: Vec<Vec<f64>>,
}

impl<'a> Summarized<'a> {
    pub fn new(summaries: &'a [Summary]) -> Self {
        let blank = vec![vec![0.0; summaries[0].training.nrows()]; summaries.len()];
        Self { summaries, points: blank.clone(), gradients: blank }
    }

    fn product(&self, member: usize, vector: &[f64], places: &[usize]) -> Vec<f64> {
        places.iter().map(|&place| dot(self.summaries[member].training.col_as_slice(place), vector)).collect()
    }
}

fn spread_out(places: &[usize], values: &[f64], target: f64, out: &mut [f64]) {
    out.fill(0.0);
    places.iter().zip(values).for_each(|(&place, &value)| out[place] = value);
    out[out.len() - 1] = target;
}

impl Sums for Summarized<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], _: Workers) -> Result<()> {
        for Query { member, slots: places, point } in queries {
            let (coefficients, gradient) = (&mut self.points[*member], &mut self.gradients[*member]);
            spread_out(places, &point.coefficients, -1.0, coefficients);
            gradient.fill(0.0);
            multiply(&self.summaries[*member].training, coefficients, gradient);
            point.gradient.clear();
            point.gradient.extend(places.iter().map(|&place| gradient[place]));
            point.pearson = dot(coefficients, gradient).max(0.0);
            point.loss = 0.5 * point.pearson;
        }
        Ok(())
    }

    fn gradient(&self, member: usize, places: &[usize]) -> Vec<f64> {
        places.iter().map(|&place| self.gradients[member][place]).collect()
    }

    fn gradient_without(&self, member: usize, places: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let mut removed = vec![0.0; self.points[member].len()];
        spread_out(places, coefficients, 0.0, &mut removed);
        let mut gradient = self.gradient(member, places);
        add_scaled(&mut gradient, -1.0, &self.product(member, &removed, places));
        gradient
    }

    fn scan(&mut self, scans: &mut [Scan<'_>], _: Workers) -> Result<()> {
        scans
            .iter_mut()
            .for_each(|Scan { member, out, .. }| out.copy_from_slice(&self.gradients[*member][..out.len()]));
        Ok(())
    }

    fn state(&self, member: usize) -> &[f64] {
        &self.points[member]
    }

    fn score(&self, member: usize, _: Measure, state: &[f64]) -> f64 {
        let mut product = vec![0.0; state.len()];
        multiply(&self.summaries[member].held, state, &mut product);
        dot(state, &product).max(0.0)
    }

    fn fingerprints(&self, member: usize, places: &[usize]) -> [Vec<f64>; 2] {
        [0, 1].map(|stream| {
            let mut probe: Vec<f64> = (1..self.points[member].len()).map(|place| noise(place, stream)).collect();
            probe.push(0.0);
            self.product(member, &probe, places)
        })
    }

    fn take_curvature(&mut self, _: &[usize], _: bool, _: Workers) -> Result<()> {
        Ok(())
    }

    fn hessian(&self, member: usize, places: &[usize], first: usize, hessian: &mut Mat<f64>, _: Workers) -> Result<()> {
        for (index, &place) in places.iter().enumerate().skip(first) {
            let source = self.summaries[member].training.col_as_slice(place);
            hessian.col_as_slice_mut(index)[..=index]
                .iter_mut()
                .zip(places)
                .for_each(|(entry, &other)| *entry = source[other]);
        }
        mirror_upper(hessian.as_mut(), first);
        Ok(())
    }

    fn hessian_diagonal(&self, member: usize, places: &[usize]) -> Vec<f64> {
        places.iter().map(|&place| self.summaries[member].training[(place, place)]).collect()
    }
}
