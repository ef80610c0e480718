//! Multiple imputation by chained equations, among the few terms that a test or an estimate involves.
//!
//! A gap that is filled with its column's mean leaves that variable's effect in the residual, where it still confounds.

use std::sync::Arc;

use faer::ColRef;
use indexmap::IndexMap;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Inference;
use super::model_matrix::{ModelMatrix, RawColumns};
use crate::data::design::Rows;
use crate::family::{self, Loss};
use crate::linalg::matrix::{product, weighted_gram};
use crate::linalg::sweep::Sweep;
use crate::linalg::{add_scaled, total};
use crate::{Family, Kind, Parameters, Result};

pub(crate) const IMPUTATIONS: usize = 20;

/// The cycles over all the variables before the first imputation, and between two.
const BURN_IN: usize = 12;
const CYCLES: usize = 2;

/// The proposals for one gap in one cycle.
const PROPOSALS: usize = 12;

/// A variable with gaps.
struct Incomplete {
    /// The raw columns that follow from it.
    columns: Vec<usize>,
    /// The positions of its gaps among the rows, and those of the others.
    missing: Vec<usize>,
    observed: Vec<usize>,
}

impl Inference<'_> {
    /// The column of a category's level for its gaps, if the variable with this column has one beside two others.
    pub(super) fn missing_level(&self, column: usize) -> Option<usize> {
        let schema = self.data.schema();
        let Kind::Category { levels, .. } = schema.kind_of(column).filter(|_| schema.is_one_hot(column))? else {
            return None;
        };
        Some(schema.variable_of(column).start + levels.iter().position(|level| level.name.is_none())?)
    }

    /// Whether each row lacks the variable that begins at this column, unless none can.
    fn gaps(&self, first: usize) -> Option<Vec<bool>> {
        if let Some(level) = self.missing_level(first) {
            let marks = self.data.design.column(level, &Rows::Listed(&self.rows));
            return Some(marks.into_iter().map(|mark| mark != 0.0).collect());
        }
        let filled = self.data.filled.get(&first)?;
        Some(self.rows.iter().map(|row| filled.binary_search(row).is_ok()).collect())
    }

    /// The variables with gaps. A category keeps its level for them beside the imputed one, as a gap may mean "none".
    fn incomplete(&self, raw: &RawColumns) -> Vec<Incomplete> {
        let mut by_variable: IndexMap<usize, Vec<usize>> = IndexMap::new();
        for (position, &column) in
            (1..).zip(&raw.columns).filter(|&(_, &column)| self.missing_level(column) != Some(column))
        {
            let sources = self.terms.group_of(column).map(|group| self.terms.sources(group));
            for &source in sources.filter(|sources| !sources.is_empty()).unwrap_or(&[column]) {
                by_variable.entry(self.data.schema().variable_of(source).start).or_default().push(position);
            }
        }
        let incomplete = |(first, columns)| {
            let gaps = self.gaps(first)?;
            let (missing, observed): (Vec<_>, Vec<_>) = (0..raw.height).partition(|&row| gaps[row]);
            (!missing.is_empty() && !observed.is_empty()).then_some(Incomplete { columns, missing, observed })
        };
        by_variable.into_iter().filter_map(incomplete).collect()
    }

    /// Runs `analyse` on the terms' model matrix: once if they have no gaps, and otherwise on each imputation.
    pub(super) fn on_imputations<T>(
        &self,
        terms: &[usize],
        analyse: impl Fn(&ModelMatrix) -> Result<T>,
    ) -> Result<Vec<T>> {
        let weights = &self.response.sample.weights;
        let (mut raw, _reservation) = self.gather(terms)?;
        let incomplete = self.incomplete(&raw);
        let analyse = |raw: RawColumns| analyse(&ModelMatrix::new(raw, weights, self.workers)?);
        if incomplete.is_empty() {
            return Ok(vec![analyse(raw)?]);
        }
        let sample = &self.response.sample;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        random.long_jump();
        // Imputing without the target would pull every effect towards 0. Under squared error it serves as a predictor.
        let is_linear = sample.encoded_target.loss.is_quadratic();
        let target = is_linear.then_some(&sample.encoded_target.values[..]);
        for variable in &incomplete {
            variable.draw(&mut raw, Some(&sample.encoded_target.values), weights, None, &mut random);
        }
        let impute = |imputation: usize| {
            // The Bayesian bootstrap (Rubin 1981) draws the regressions' coefficients, so that their error counts too.
            let draws = Vec::from_iter((0..self.response.cluster_count()).map(|_| random.sample::<f64, _>(Exp1)));
            let draw_of = |row: usize| draws[self.response.clusters.as_ref().map_or(row, |clusters| clusters[row])];
            let drawn = Vec::from_iter(weights.iter().enumerate().map(|(row, weight)| weight * draw_of(row)));
            for _ in 0..if imputation == 0 { BURN_IN } else { CYCLES } {
                let mut likelihood = (!is_linear).then(|| self.likelihood(&raw, &drawn)).transpose()?;
                for variable in &incomplete {
                    self.workers.check()?;
                    variable.draw(&mut raw, target, &drawn, likelihood.as_mut(), &mut random);
                }
            }
            analyse(raw.clone())
        };
        (0..IMPUTATIONS).map(impute).collect()
    }

    /// Fits the target to all the columns, with these weights.
    fn likelihood(&self, raw: &RawColumns, weights: &[f64]) -> Result<Likelihood<'_>> {
        let response = self.response.reweighted(weights);
        let weights = &response.sample.weights;
        let matrix = ModelMatrix::new(raw.clone(), weights, self.workers)?;
        let fit = self.regress(&matrix, &response, &Vec::from_iter(0..matrix.ranges.len()))?;
        let mut coefficients = vec![0.0];
        for (transform, range) in matrix.transforms.iter().zip(&matrix.ranges) {
            let own = ColRef::from_slice(&fit.coefficients[range.clone()]);
            coefficients.extend(product(transform.as_ref(), own.as_mat()).col_as_slice(0));
        }
        let curvatures = response.curvature(&fit).diagonal;
        let pearson = fit.slopes.iter().zip(weights).map(|(slope, weight)| slope * slope / weight).sum::<f64>();
        let dispersion = if response.has_known_dispersion() { 1.0 } else { pearson / total(&curvatures) };
        let encoded_target = &self.response.sample.encoded_target;
        let (loss, predictor) = match response.family() {
            // Given the baseline hazard, a row's likelihood is Poisson's, with its expected number of events.
            Family::Cox => {
                let expected = curvatures.iter().zip(weights).map(|(own, weight)| (own / weight).max(1e-100).ln());
                (Family::Poisson.loss(&Parameters::default()), expected.collect())
            }
            _ => (Arc::clone(&encoded_target.loss), fit.predictor),
        };
        Ok(Likelihood { loss, target: &encoded_target.values, predictor, coefficients, dispersion })
    }
}

/// The target's likelihood in each row, as its imputed values change.
struct Likelihood<'a> {
    loss: Arc<dyn Loss>,
    target: &'a [f64],
    predictor: Vec<f64>,
    /// By raw column.
    coefficients: Vec<f64>,
    dispersion: f64,
}

impl Likelihood<'_> {
    /// Minus its logarithm, if a row's linear predictor moved by so much.
    fn loss_after(&self, row: usize, change: f64) -> f64 {
        let rows = family::Rows { target: &self.target[row..=row], weights: &[1.0], risk_sets: None };
        self.loss.evaluate(rows, &[self.predictor[row] + change], &mut [0.0]).loss / self.dispersion
    }
}

impl Incomplete {
    /// For each of its columns, the predictions of a regression on the others, and on the target if that is given.
    fn predictions(&self, raw: &RawColumns, target: Option<&[f64]>, weights: &[f64]) -> Vec<Vec<f64>> {
        let values = [&raw.values[..], target.unwrap_or_default()].concat();
        let own = raw.values.len() / raw.height;
        let width = values.len() / raw.height;
        let mut weights = weights.to_vec();
        self.missing.iter().for_each(|&row| weights[row] = 0.0);
        let gram = weighted_gram(&values, &weights);
        let mut sweep = Sweep::new(width, |row, column| gram[(row, column)]);
        // With few observed rows, only the target and the first of the other columns can be afforded.
        let predictors = [0].into_iter().chain(own..width).chain(1..own);
        sweep.add(predictors.filter(|column| !self.columns.contains(column)).take(self.observed.len().div_ceil(2)));
        let predict = |&column: &usize| {
            let mut predictions = vec![0.0; raw.height];
            for (other, values) in values.chunks(raw.height).enumerate().filter(|&(other, _)| sweep.is_swept(other)) {
                add_scaled(&mut predictions, sweep.get(other, column), values);
            }
            predictions
        };
        self.columns.iter().map(predict).collect()
    }

    /// Gives each gap its prediction plus the residual of a random observed row.
    ///
    /// With a likelihood, those are the proposals of a Metropolis chain, so that the imputations agree with the target's
    /// own model (Bartlett, Seaman, White and Carpenter 2015).
    fn draw(
        &self,
        raw: &mut RawColumns,
        target: Option<&[f64]>,
        weights: &[f64],
        mut likelihood: Option<&mut Likelihood>,
        random: &mut Xoshiro256PlusPlus,
    ) {
        let predictions = self.predictions(raw, target, weights);
        let RawColumns { values, height, .. } = raw;
        for &row in &self.missing {
            let changes = |donor: usize| {
                let cells = self
                    .columns
                    .iter()
                    .zip(&predictions)
                    .map(|(&column, own)| (column, own, &values[column * *height..]));
                cells.map(move |(column, own, values)| (column, own[row] + values[donor] - own[donor] - values[row]))
            };
            let mut donor = self.observed[random.random_range(0..self.observed.len())];
            if let Some(likelihood) = &mut likelihood {
                let mut accepted = None;
                let mut loss = likelihood.loss_after(row, 0.0);
                for _ in 0..PROPOSALS {
                    let proposed = self.observed[random.random_range(0..self.observed.len())];
                    let change: f64 =
                        changes(proposed).map(|(column, own)| likelihood.coefficients[column] * own).sum();
                    let new = likelihood.loss_after(row, change);
                    if new - loss < random.sample(Exp1) {
                        accepted = Some((proposed, change));
                        loss = new;
                    }
                }
                let Some((proposed, change)) = accepted else { continue };
                likelihood.predictor[row] += change;
                donor = proposed;
            }
            Vec::from_iter(changes(donor))
                .into_iter()
                .for_each(|(column, change)| values[column * *height + row] += change);
        }
    }
}
