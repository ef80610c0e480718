//! The principal axes of one fold's penalised columns.
//!
//! A ridge penalty is the same in any rotated basis, and its solution lies in the span of the
//! training rows. So the scores on these axes are an exact stand-in for any number of columns.

use std::borrow::Cow;
use std::ops::Range;

use faer::{Mat, MatRef};

use super::{CvProblem, Store};
use crate::Result;
use crate::data::design::{Design, Rows, Shifted};
use crate::linalg::matrix::{add_gram, long_product, mirror_lower, principal_axes, product};
use crate::linalg::total;
use crate::objective::{Layout, Problem};
use crate::runtime::Workers;

/// Columns that are read at once.
const CHUNK: usize = 256;

/// Columns with their coefficients.
type Terms = Vec<(usize, f64)>;

pub(crate) struct Rotation<'a> {
    columns: Evened<'a>,
    /// Each axis as a combination of rows.
    axes: Mat<f64>,
    pub(super) variances: Vec<f64>,
    /// Every row's score on each axis, then the unpenalised columns.
    pub(super) values: Vec<f64>,
}

/// One fold's penalised columns, centred and at the scales that give all the same ridge penalty.
pub(super) struct Evened<'a> {
    problem: &'a Problem<'a>,
    store: Store<'a>,
    centre: &'a [f64],
    pub places: Vec<usize>,
    scales: Vec<f64>,
    free: Vec<Shifted>,
}

impl<'a> Evened<'a> {
    pub fn new(cv_problem: &'a CvProblem<'a>, fold: usize) -> Self {
        let problem = cv_problem.problem;
        let scaling = &cv_problem.scalings[fold];
        let mut places = Vec::new();
        let mut scales = Vec::new();
        let mut free = Vec::new();
        for (index, group) in problem.layout.groups.iter().enumerate().skip(1) {
            for place in group.places.clone().filter(|&place| scaling.inverse[place] > 0.0) {
                if group.is_free() {
                    free.push(problem.layout.columns[place]);
                } else {
                    places.push(place);
                    scales.push(scaling.inverse[place] / (scaling.discount(index) * group.l2.sqrt()));
                }
            }
        }
        Self { problem, store: Store::new(problem), centre: &scaling.centre, places, scales, free }
    }

    /// Writes some of the columns over some rows, each row times its factor.
    pub fn write(&self, columns: Range<usize>, rows: Range<usize>, factors: &[f64], out: &mut Mat<f64>) {
        out.resize_with(rows.len(), columns.len(), |_, _| 0.0);
        let mut scratch = Vec::new();
        let tile = self.store.tile(&self.places[columns.clone()], rows, &mut scratch);
        for (index, column) in columns.enumerate() {
            tile.write(
                index,
                self.centre[self.places[column]],
                self.scales[column],
                factors,
                out.col_as_slice_mut(index),
            );
        }
    }

    /// Visits the whole columns a few at a time, with the number of the first.
    fn each_chunk(&self, workers: Workers, mut visit: impl FnMut(usize, MatRef<'_, f64>)) -> Result<()> {
        let ones = vec![1.0; self.problem.height()];
        let mut chunk = Mat::new();
        for first in (0..self.places.len()).step_by(CHUNK) {
            workers.check()?;
            self.write(first..(first + CHUNK).min(self.places.len()), 0..ones.len(), &ones, &mut chunk);
            visit(first, chunk.as_ref());
        }
        Ok(())
    }
}

impl<'a> Rotation<'a> {
    pub fn new(cv_problem: &'a CvProblem<'a>, fold: usize, workers: Workers) -> Result<Self> {
        let problem = cv_problem.problem;
        let scaling = &cv_problem.scalings[fold];
        let height = cv_problem.problem.height();
        let mut rotation = Self {
            columns: Evened::new(cv_problem, fold),
            axes: Mat::new(),
            variances: Vec::new(),
            values: Vec::new(),
        };
        let mut kernel = Mat::zeros(height, height);
        rotation.columns.each_chunk(workers, |_, chunk| add_gram(kernel.as_mut(), chunk.transpose()))?;
        mirror_lower(&mut kernel);

        let rows = cv_problem.plan.training_rows(fold);
        let roots: Vec<f64> = rows.iter().map(|&row| (problem.weights[row] / scaling.weight).sqrt()).collect();
        let (variances, vectors) = principal_axes(
            Mat::from_fn(rows.len(), rows.len(), |a, b| roots[a] * kernel[(rows[a], rows[b])] * roots[b]),
            workers,
        )?;
        let rank = variances.len();
        rotation.axes = Mat::zeros(height, rank);
        for (axis, variance) in variances.iter().enumerate() {
            let length = variance.sqrt();
            rows.iter()
                .enumerate()
                .for_each(|(index, &row)| rotation.axes[(row, axis)] = roots[index] * vectors[(index, axis)] / length);
        }
        rotation.variances = variances;
        let scores = long_product(kernel.as_ref(), rotation.axes.as_ref(), workers)?;
        drop((kernel, vectors));
        rotation.values = (0..rank).flat_map(|axis| scores.col_as_slice(axis)).copied().collect();
        rotation.values.resize(rotation.width() * height, 0.0);
        let raw: Vec<Shifted> = rotation.columns.free.iter().map(|free| Shifted { shift: 0.0, ..*free }).collect();
        problem.design.gather(&raw, &Rows::Span(0..height), &mut rotation.values[rank * height..], height);
        Ok(rotation)
    }

    /// The number of axes and unpenalised columns.
    pub fn width(&self) -> usize {
        self.axes.ncols() + self.columns.free.len()
    }

    pub fn design(&self) -> Result<Design<'_>> {
        Design::from_columns(&self.values, self.columns.problem.height(), self.width())
    }

    /// The same problem on this rotation's design.
    pub fn problem<'b>(&'b self, design: Design<'b>) -> Problem<'b> {
        let mut layout = Layout::default();
        for column in 0..self.width() {
            let free = column.checked_sub(self.axes.ncols()).map(|index| self.columns.free[index]);
            let shifted = Shifted { column, shift: free.map_or(0.0, |free| free.shift) };
            layout.push_term(None, [shifted], f64::NEG_INFINITY, f64::INFINITY);
            layout.close_group(column + 1, f64::from(free.is_none()), 1, 1);
        }
        let Problem { encoded_target, weights, shifts, offset, .. } = self.columns.problem;
        Problem {
            design,
            names: None,
            standardize: false,
            layout,
            encoded_target: Cow::Borrowed(encoded_target),
            shifts: shifts.clone(),
            offset: offset.as_deref().map(Cow::Borrowed),
            weights: weights[..].into(),
            memory: self.columns.problem.memory.clone(),
            ..*self.columns.problem
        }
    }

    /// For each list of coefficients on this design: what to add to the intercept, and the user's terms.
    pub fn turn_back(&self, turned: &[Vec<f64>], workers: Workers) -> Result<Vec<(f64, Terms)>> {
        if turned.is_empty() {
            return Ok(Vec::new());
        }
        let rank = self.axes.ncols();
        let by_row =
            product(self.axes.as_ref(), Mat::from_fn(rank, turned.len(), |axis, index| turned[index][axis]).as_ref());
        let mut values = vec![Vec::with_capacity(self.columns.places.len()); turned.len()];
        self.columns.each_chunk(workers, |first, chunk| {
            let part = product(chunk.transpose(), by_row.as_ref());
            for (index, values) in values.iter_mut().enumerate() {
                values.extend(
                    part.col_as_slice(index)
                        .iter()
                        .zip(&self.columns.scales[first..])
                        .map(|(value, scale)| value * scale),
                );
            }
        })?;
        let columns = &self.columns.problem.layout.columns;
        let restore = |(values, turned): (Vec<f64>, &Vec<f64>)| {
            let means: Vec<f64> = self
                .columns
                .places
                .iter()
                .zip(&values)
                .map(|(&place, value)| value * (self.columns.centre[place] + columns[place].shift))
                .collect();
            let penalised = self.columns.places.iter().map(|&place| columns[place].column).zip(values);
            let free = self.columns.free.iter().map(|free| free.column).zip(turned[rank..].iter().copied());
            (-total(&means), penalised.chain(free).filter(|&(_, value)| value != 0.0).collect())
        };
        Ok(values.into_iter().zip(turned).map(restore).collect())
    }
}
