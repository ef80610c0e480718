//! Unpenalised fits to the terms of a model matrix, by the shared solver.

use std::borrow::Cow;

use faer::{Mat, MatRef};

use super::Inference;
use super::model_matrix::ModelMatrix;
use crate::data::design::Shifted;
use crate::family::{Curvature, EncodedTarget, Sample};
use crate::folds::{FULL_FIT, FoldPlan};
use crate::linalg::matrix::product;
use crate::linalg::{add_scaled, dot, total};
use crate::objective::{CvProblem, Layout, Problem};
use crate::solver::{ExactSolver, Record};
use crate::{Design, Family, Measure, Parameters, Result, number_labels};

const TOL: f64 = 1e-10;

/// What is regressed on the terms.
pub(super) struct Response {
    /// Its weights have a mean of 1, as sampling weights say nothing of the number of observations.
    pub sample: Sample,
    offset: Option<Vec<f64>>,
    /// Each row's cluster, numbered from 0, unless every row stands alone.
    pub clusters: Option<Vec<usize>>,
}

fn with_mean_one(mut weights: Vec<f64>) -> Vec<f64> {
    let mean = total(&weights) / weights.len() as f64;
    weights.iter_mut().for_each(|weight| *weight /= mean);
    weights
}

impl Response {
    pub fn new(problem: &Problem, rows: &[usize], clusters: Option<&[usize]>) -> Self {
        let Sample { encoded_target, weights } = problem.encoded_target.sample(rows, &problem.weights);
        Self {
            sample: Sample { encoded_target, weights: with_mean_one(weights) },
            offset: problem.offset.as_ref().map(|offset| problem.encoded_target.pick(offset, rows)),
            clusters: clusters.map(|labels| number_labels(rows.iter().map(|&row| labels[row]))),
        }
    }

    /// Other numbers for the same rows, under squared error.
    pub fn of_numbers(&self, values: &[f64], weights: &[f64]) -> Self {
        let family = Family::Gaussian;
        let loss = family.loss(&Parameters::default());
        let encoded_target = EncodedTarget { family, loss, outputs: 1, values: values.to_vec(), risk_sets: None };
        // A row of no weight would be no row to the solver.
        let weights = with_mean_one(weights.iter().map(|weight| weight.max(f64::MIN_POSITIVE)).collect());
        Self { sample: Sample { encoded_target, weights }, offset: None, clusters: self.clusters.clone() }
    }

    pub fn reweighted(&self, weights: &[f64]) -> Self {
        let sample =
            Sample { encoded_target: self.sample.encoded_target.clone(), weights: with_mean_one(weights.to_vec()) };
        Self { sample, offset: self.offset.clone(), clusters: self.clusters.clone() }
    }

    pub fn family(&self) -> Family {
        self.sample.encoded_target.family
    }

    /// The model matrix's column of ones, or none for Cox, whose likelihood ignores a constant.
    pub fn intercept(&self) -> std::ops::Range<usize> {
        0..usize::from(self.family() != Family::Cox)
    }

    /// Whether the family fixes the variance, given the mean. A Poisson target is often more variable than that.
    pub fn has_known_dispersion(&self) -> bool {
        matches!(self.family(), Family::Binomial | Family::Cox)
    }

    pub fn cluster_count(&self) -> usize {
        let last = self.clusters.as_ref().and_then(|clusters| clusters.iter().max());
        last.map_or(self.sample.weights.len(), |last| last + 1)
    }

    pub fn sums_by_cluster(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let Some(clusters) = &self.clusters else { return values.collect() };
        let mut sums = vec![0.0; self.cluster_count()];
        values.zip(clusters).for_each(|(value, &cluster)| sums[cluster] += value);
        sums
    }

    pub fn curvature(&self, fit: &Regression) -> Curvature {
        self.sample.encoded_target.loss.curvature(self.sample.rows(), &fit.predictor)
    }

    /// The variance of a gradient over its curvature. It allows for unequal weights, as Kish's design effect does.
    pub fn dispersion(&self, fit: &Regression, curvature: &Curvature) -> f64 {
        let variance = match self.has_known_dispersion() {
            true => dot(&self.sample.weights, &curvature.diagonal),
            false => dot(&fit.slopes, &fit.slopes),
        };
        variance / total(&curvature.diagonal)
    }
}

/// A fit to some terms.
pub(super) struct Regression {
    /// One for each column of the model matrix.
    pub coefficients: Vec<f64>,
    pub predictor: Vec<f64>,
    /// The loss's weighted derivative at each row.
    pub slopes: Vec<f64>,
    pub deviance: f64,
}

impl Inference<'_> {
    /// Fits each set of the matrix's terms in turn, from the fit before, and returns what `keep` makes of each.
    pub(super) fn regress_each<T>(
        &self,
        matrix: &ModelMatrix,
        response: &Response,
        sets: &[Vec<usize>],
        keep: impl Fn(Regression) -> T,
    ) -> Result<Vec<T>> {
        let mut layout = Layout::default();
        let mut groups = vec![None; matrix.ranges.len()];
        for &term in sets.iter().flatten().filter(|&&term| !matrix.ranges[term].is_empty()) {
            groups[term].get_or_insert_with(|| {
                let start = layout.width();
                let columns = matrix.ranges[term].clone().map(|column| Shifted { column, shift: 0.0 });
                layout.push_term(None, columns, f64::NEG_INFINITY, f64::INFINITY);
                layout.close_group(start, 1.0, 1, 1);
                layout.groups.len() - 1
            });
        }
        let problem = Problem {
            design: Design::from_columns(&matrix.values[..], matrix.height, matrix.width())?,
            names: None,
            encoded_target: Cow::Borrowed(&response.sample.encoded_target),
            shifts: vec![0.0],
            offset: response.offset.as_deref().map(Cow::Borrowed),
            by_output: false,
            anchor: None,
            weights: Cow::Borrowed(&response.sample.weights),
            standardize: true,
            intercept: true,
            layout,
            memory: self.cv_problem.problem.memory.clone(),
        };
        let plan = FoldPlan::plain(matrix.height, &Vec::from_iter(0..matrix.height));
        let cv_problem = CvProblem::new(&problem, &plan, Measure::Deviance, self.workers)?;
        let mut solver = ExactSolver::start(&cv_problem, TOL, Record::None, self.workers)?;
        let regress = |set: &Vec<usize>| {
            let mut groups = Vec::from_iter(set.iter().filter_map(|&term| groups[term]));
            groups.sort_unstable();
            solver.refit(&[Some(&groups)], ExactSolver::FAINT_RIDGE, TOL)?;
            let solution = solver.solution(FULL_FIT).0;
            let mut coefficients = solution.dense(matrix.width());
            coefficients[0] = solution.intercept;
            let mut predictor = vec![solution.intercept; matrix.height];
            add_scaled(&mut predictor, 1.0, response.offset.as_deref().unwrap_or_default());
            solution.terms().for_each(|(column, value)| add_scaled(&mut predictor, value, matrix.column(column)));
            let mut slopes = vec![0.0; matrix.height];
            let deviance = 2.0 * problem.loss().evaluate(response.sample.rows(), &predictor, &mut slopes).loss;
            Ok(keep(Regression { coefficients, predictor, slopes, deviance }))
        };
        sets.iter().map(regress).collect()
    }

    pub(super) fn regress(&self, matrix: &ModelMatrix, response: &Response, set: &[usize]) -> Result<Regression> {
        Ok(self.regress_each(matrix, response, &[set.to_vec()], |fit| fit)?.remove(0))
    }

    /// The lower triangle of the Hessian of half the deviance, for these columns, which lie side by side.
    pub(super) fn hessian(&self, columns: &[f64], curvature: &Curvature) -> Result<Mat<f64>> {
        const STRIP: usize = 48;
        let height = curvature.diagonal.len();
        let width = columns.len() / height;
        let strips = self.workers.map(columns.chunks(STRIP * height).enumerate(), |(strip, own)| {
            let mut curved = Mat::zeros(height, own.len() / height);
            for (index, column) in own.chunks(height).enumerate() {
                curvature.apply(0, column, curved.col_as_slice_mut(index));
            }
            let later =
                MatRef::from_column_major_slice(&columns[strip * STRIP * height..], height, width - strip * STRIP);
            Ok(product(later.transpose(), curved.as_ref()))
        })?;
        let entry = |row: usize, column: usize| {
            let strip = column / STRIP;
            if row >= column { strips[strip][(row - strip * STRIP, column % STRIP)] } else { 0.0 }
        };
        Ok(Mat::from_fn(width, width, entry))
    }
}
