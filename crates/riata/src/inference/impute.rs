//! Multiple imputation by chained equations, among the few terms that a test or an estimate involves.
//!
//! A gap that is filled with its column's mean leaves that variable's effect in the residual, where it still confounds.

use indexmap::IndexMap;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Inference;
use super::model_matrix::{ModelMatrix, RawColumns};
use crate::data::design::Rows;
use crate::linalg::matrix::weighted_gram;
use crate::linalg::sweep::Sweep;
use crate::linalg::{add_scaled, total};
use crate::{Kind, Result};

pub(crate) const IMPUTATIONS: usize = 20;

/// The cycles over all the variables before the first imputation, and between two.
const BURN_IN: usize = 5;
const CYCLES: usize = 2;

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

    /// The variables with gaps. Any level for those is emptied, as imputing takes its place.
    fn incomplete(&self, raw: &mut RawColumns) -> Vec<Incomplete> {
        let mut by_variable: IndexMap<usize, Vec<usize>> = IndexMap::new();
        for (position, &column) in (1..).zip(&raw.columns) {
            let sources = self.terms.group_of(column).map(|group| self.terms.sources(group));
            for &source in sources.filter(|sources| !sources.is_empty()).unwrap_or(&[column]) {
                by_variable.entry(self.data.schema().variable_of(source).start).or_default().push(position);
            }
            if self.missing_level(column) == Some(column) {
                raw.values[position * raw.height..][..raw.height].fill(0.0);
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
        let incomplete = self.incomplete(&mut raw);
        let analyse = |raw: RawColumns| analyse(&ModelMatrix::new(raw, weights, self.workers)?);
        if incomplete.is_empty() {
            return Ok(vec![analyse(raw)?]);
        }
        let own = raw.values.len();
        let mut values = std::mem::take(&mut raw.values);
        values.extend(self.target_columns()?);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        random.long_jump();
        let impute = |imputation: usize| {
            // The Bayesian bootstrap (Rubin 1981) draws the regressions' coefficients, so that their error counts too.
            let draws = Vec::from_iter((0..self.response.cluster_count()).map(|_| random.sample::<f64, _>(Exp1)));
            let draw_of = |row: usize| draws[self.response.clusters.as_ref().map_or(row, |clusters| clusters[row])];
            let drawn = Vec::from_iter(weights.iter().enumerate().map(|(row, weight)| weight * draw_of(row)));
            for _ in 0..if imputation == 0 { BURN_IN } else { CYCLES } {
                for variable in &incomplete {
                    self.workers.check()?;
                    variable.draw(&mut values, &drawn, &mut random);
                }
            }
            analyse(RawColumns { values: values[..own].to_vec(), ..raw.clone() })
        };
        (0..IMPUTATIONS).map(impute).collect()
    }

    /// The target, and its expectation under the null model, which holds any offset. For Cox they are the event and the
    /// cumulative hazard (White and Royston 2009). Imputing without them would pull every effect towards 0.
    fn target_columns(&self) -> Result<Vec<f64>> {
        let sample = &self.response.sample;
        let empty = ModelMatrix::new(self.gather(&[])?.0, &sample.weights, self.workers)?;
        let null = self.regress(&empty, &self.response, &[])?;
        let residuals = null.slopes.iter().zip(&sample.weights).map(|(slope, weight)| slope / weight);
        let mean = total(&sample.encoded_target.values) / sample.weights.len() as f64;
        Ok(sample.encoded_target.values.iter().map(|value| value - mean).chain(residuals).collect())
    }
}

impl Incomplete {
    /// Regresses its columns on all the others, and gives each gap its prediction plus a random observed row's residual.
    fn draw(&self, values: &mut [f64], weights: &[f64], random: &mut Xoshiro256PlusPlus) {
        let height = weights.len();
        let width = values.len() / height;
        let mut weights = weights.to_vec();
        self.missing.iter().for_each(|&row| weights[row] = 0.0);
        let gram = weighted_gram(values, &weights);
        let mut sweep = Sweep::new(width, |row, column| gram[(row, column)]);
        // With few observed rows, only the target's two columns and the first of the others can be afforded.
        let predictors = [0, width - 2, width - 1].into_iter().chain(1..width - 2);
        sweep.add(predictors.filter(|column| !self.columns.contains(column)).take(self.observed.len().div_ceil(2)));
        let donors =
            Vec::from_iter(self.missing.iter().map(|_| self.observed[random.random_range(0..self.observed.len())]));
        for &column in &self.columns {
            let mut predictions = vec![0.0; height];
            for (other, values) in values.chunks(height).enumerate().filter(|&(other, _)| sweep.is_swept(other)) {
                add_scaled(&mut predictions, sweep.get(other, column), values);
            }
            let own = &mut values[column * height..][..height];
            for (&row, &donor) in self.missing.iter().zip(&donors) {
                own[row] = predictions[row] + own[donor] - predictions[donor];
            }
        }
    }
}
