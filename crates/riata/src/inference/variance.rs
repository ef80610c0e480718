//! The variance of a combination of a fit's coefficients: as the model has it, and by the sandwich.

use faer::{Mat, MatRef};

use super::Inference;
use super::model_matrix::ModelMatrix;
use super::regression::{Regression, Response};
use crate::Result;
use crate::family::Curvature;
use crate::linalg::matrix::product;
use crate::linalg::sweep::Sweep;
use crate::linalg::{add_scaled, dot, total};
use crate::solver::ExactSolver;

/// Leverages are computed in full up to so many clusters for each column, and so many operations. Beyond that, only a
/// cluster's share in the combination itself can matter much.
const MANY_CLUSTERS: usize = 200;
const MOST_WORK: usize = 50_000_000;

/// A cluster that decides a coefficient alone has a residual of 0, which says nothing.
const MOST_LEVERAGE: f64 = 0.95;

/// What a fit says of its coefficients' precision.
pub(super) struct Precision<'a> {
    response: &'a Response,
    fit: &'a Regression,
    curvature: Curvature,
    /// The matrix's columns that are not aliased with earlier ones, and their values.
    columns: Vec<usize>,
    values: Vec<f64>,
    /// If any column is aliased, those that the last such one follows from.
    pub causes: Vec<usize>,
    inverse_hessian: Mat<f64>,
    pub residual_freedom: f64,
    /// Corrected for the degrees of freedom.
    pub dispersion: f64,
}

pub(super) struct Variance {
    /// If the family's variance is right and the rows are independent.
    pub model: f64,
    /// By the sandwich over clusters (Liang and Zeger 1986), with each one's residual as if it had been left out.
    pub robust: f64,
    /// The effective number of clusters, which is the degrees of freedom of that (Carter, Schnepel and Steigerwald 2017).
    pub freedom: f64,
    /// The share of the information that comes from the solver's faint ridge, and not from the data.
    pub from_ridge: f64,
}

impl Inference<'_> {
    /// For a fit to these terms. Of columns that are aliased, the last are left out.
    pub(super) fn precision<'a>(
        &'a self,
        matrix: &ModelMatrix,
        fit: &'a Regression,
        terms: &[usize],
    ) -> Result<Precision<'a>> {
        let response = &self.response;
        let values_of =
            |columns: &[usize]| Vec::from_iter(columns.iter().map(|&column| matrix.column(column))).concat();
        let all = Vec::from_iter(response.intercept().chain(matrix.columns_of(terms)));
        let curvature = response.curvature(fit);
        let hessian = self.hessian(&values_of(&all), &curvature)?;
        let mut sweep = Sweep::new(all.len(), |row, column| hessian[(row, column)]);
        sweep.add(0..all.len());
        let kept = Vec::from_iter((0..all.len()).filter(|&index| sweep.is_swept(index)));
        let columns = Vec::from_iter(kept.iter().map(|&index| all[index]));
        let aliased = (0..all.len()).rfind(|&index| !sweep.is_swept(index));
        let is_cause = |&&index: &&usize| aliased.is_some_and(|aliased| sweep.get(index, aliased).abs() > 1e-4);
        let causes = kept.iter().filter(is_cause).map(|&index| all[index]).collect();
        let residual_freedom = matrix.height as f64 - kept.len() as f64;
        Ok(Precision {
            response,
            fit,
            dispersion: response.dispersion(fit, &curvature) * matrix.height as f64 / residual_freedom.max(1.0),
            curvature,
            values: values_of(&columns),
            columns,
            causes,
            inverse_hessian: Mat::from_fn(kept.len(), kept.len(), |row, column| -sweep.get(kept[row], kept[column])),
            residual_freedom,
        })
    }
}

impl Precision<'_> {
    /// Whether a column of the matrix has a coefficient of its own.
    pub fn has(&self, column: usize) -> bool {
        self.columns.contains(&column)
    }

    /// The variance of the sum of the coefficients, each times `factor` of its column in the matrix.
    ///
    /// With `reduced`, a fit that lacks those columns, the sandwich takes its residuals. They need no correction for leverage.
    pub fn variance(&self, factor: impl Fn(usize) -> f64, reduced: Option<&Regression>) -> Variance {
        let response = self.response;
        let fit = reduced.unwrap_or(self.fit);
        let height = fit.predictor.len();
        let factors = Vec::from_iter(self.columns.iter().copied().map(factor));
        let solved =
            Vec::from_iter((0..factors.len()).map(|row| dot(self.inverse_hessian.col_as_slice(row), &factors)));
        // The combination's error is the gradient along this column.
        let mut direction = vec![0.0; height];
        self.values.chunks(height).zip(&solved).for_each(|(column, &value)| add_scaled(&mut direction, value, column));
        let scores =
            response.sample.encoded_target.loss.score_residuals(response.sample.rows(), &fit.predictor, &direction);
        let scores = response.sums_by_cluster(scores.into_iter());

        let curved = Vec::from_iter(direction.iter().zip(&self.curvature.diagonal).map(|(value, own)| value * own));
        let informations = curved.iter().zip(&direction).map(|(curved, value)| curved * value);
        let leverages = match reduced {
            Some(_) => vec![0.0; scores.len()],
            None => self.leverages(&curved, &response.sums_by_cluster(informations.clone())),
        };
        let left_out =
            scores.iter().zip(leverages).map(|(score, leverage)| score / (1.0 - leverage.min(MOST_LEVERAGE)));
        let parts =
            response.sums_by_cluster(informations.zip(&response.sample.weights).map(|(own, weight)| own * weight));
        let most_freedom = self.residual_freedom.min(parts.len() as f64 - 1.0);
        let unit_variance = dot(&factors, &solved);
        Variance {
            model: self.dispersion * unit_variance,
            robust: left_out.map(|score| score * score).sum(),
            freedom: (total(&parts).powi(2) / dot(&parts, &parts)).min(most_freedom).max(1.0),
            from_ridge: ExactSolver::FAINT_RIDGE * unit_variance / dot(&factors, &factors),
        }
    }

    /// Each cluster's block of the hat matrix along a direction, as a Rayleigh quotient. For one row it is the usual one.
    ///
    /// `curved` is the direction times the rows' curvatures, and `informations` is each cluster's product of the two.
    fn leverages(&self, curved: &[f64], informations: &[f64]) -> Vec<f64> {
        let width = self.columns.len();
        let count = informations.len();
        if count > MANY_CLUSTERS * width || count * width * width > MOST_WORK {
            let whole = total(informations);
            return informations.iter().map(|own| own / whole + width as f64 / curved.len() as f64).collect();
        }
        let sums = |column: &[f64]| self.response.sums_by_cluster(column.iter().zip(curved).map(|(a, b)| a * b));
        let sums = Vec::from_iter(self.values.chunks(curved.len()).map(sums)).concat();
        let solved = product(MatRef::from_column_major_slice(&sums, count, width), self.inverse_hessian.as_ref());
        let mut forms = vec![0.0; count];
        for (column, sums) in sums.chunks(count).enumerate() {
            let terms = sums.iter().zip(solved.col_as_slice(column));
            forms.iter_mut().zip(terms).for_each(|(form, (sum, solved))| *form += sum * solved);
        }
        forms.iter().zip(informations).map(|(form, &own)| if own > 0.0 { form / own } else { 0.0 }).collect()
    }
}
