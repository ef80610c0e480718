//! Stepwise search on a quadratic model of the deviance, for the set of terms with the lowest penalised deviance.
//!
//! The k-th term must pay the statistic that Benjamini and Hochberg's rule asks of a k-th discovery (Abramovich,
//! Benjamini, Donoho and Johnstone 2006).

use std::collections::HashMap;
use std::ops::Range;

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use super::Inference;
use super::model_matrix::ModelMatrix;
use super::regression::{Regression, Response};
use crate::Result;
use crate::linalg::dot;
use crate::linalg::sweep::Sweep;

/// A model may have one column for so many rows.
const ROWS_PER_COLUMN: usize = 3;

/// A search goes on until it has this many terms more than its best model, as terms may help only together.
const PATIENCE: usize = 6;
const SHORT_PATIENCE: usize = 3;

/// The searches for models that lack one term.
const RESTARTS: usize = 3;

/// The passes over a model's terms, each of which is searched without.
const PASSES: usize = 4;

/// A step costs the square of the candidates' columns. Beyond so many, there is one restart and one pass.
const MANY_COLUMNS: usize = 600;

/// A smaller fall of the criterion is rounding error.
const ROUNDING: f64 = 1e-6;

/// A term of several columns pays for them at the level of a discovery of this rank.
const TYPICAL_RANK: usize = 5;

/// How much a search asks of a term.
#[derive(Clone, Copy)]
pub(super) struct Strictness {
    /// The number of terms that could be tested.
    pub tests: usize,
    /// The false discovery rate. At a lenient one, false terms make the noise look smaller, which lets in more of them.
    pub rate: f64,
    /// A number of false terms that is allowed in any case, and that does not grow with the model.
    pub false_terms: f64,
}

impl Strictness {
    /// The p-value that a term of this rank must reach.
    fn level(self, rank: usize) -> f64 {
        ((rank as f64 * self.rate).max(self.false_terms) / self.tests.max(1) as f64).min(0.5)
    }
}

/// A deviance that is too small to tell from rounding error.
pub(super) fn least_deviance(null_deviance: f64) -> f64 {
    (1e-9 * null_deviance).max(1e-200)
}

/// A set of terms, with its columns swept.
#[derive(Clone)]
pub(super) struct Subset {
    /// Without those that are forced in.
    pub terms: Vec<usize>,
    sweep: Sweep,
    sums: Sums,
}

/// Sums over a model's terms: of 1, and of the design effect alone, times the surcharge, and times the columns.
type Sums = [f64; 4];

fn plus(sums: Sums, factor: f64, others: Sums) -> Sums {
    std::array::from_fn(|index| sums[index] + factor * others[index])
}

pub(super) struct Stepwise {
    ranges: Vec<Range<usize>>,
    /// The terms before this one are in every model.
    forced: usize,
    forced_freedom: f64,
    /// Kish's effective number, which unequal weights lower.
    rows: f64,
    dispersion: f64,
    has_known_dispersion: bool,
    /// The deviance of the fit that the model is around.
    fitted_deviance: f64,
    least_deviance: f64,
    /// A rise `r` of the quadratic model stands for a rise of `r (1 + convexity r)` in the deviance.
    convexity: f64,
    /// By the number of terms, the mean of what they pay.
    mean_prices: Vec<f64>,
    /// By term, what it pays for its further columns.
    surcharges: Vec<f64>,
    /// By term, how much clustering inflates its statistic. It is at least 1.
    pub design_effects: Vec<f64>,
}

/// The squared normal deviate with this two-sided p-value.
fn critical_value(p: f64) -> f64 {
    Normal::standard().inverse_cdf(0.5 * p).powi(2)
}

fn surcharge(columns: usize, strictness: Strictness) -> f64 {
    let p = strictness.level(TYPICAL_RANK).min(0.05);
    let distribution = ChiSquared::new(columns as f64).ok().filter(|_| columns > 1);
    distribution.map_or(0.0, |distribution| distribution.inverse_cdf(1.0 - p) - critical_value(p))
}

/// The variance of a term's scores when they are summed by cluster, over that when they are not.
fn design_effect(matrix: &ModelMatrix, response: &Response, fit: &Regression, term: usize) -> f64 {
    if response.clusters.is_none() {
        return 1.0;
    }
    let mut together = 0.0;
    let mut apart = 0.0;
    for column in matrix.ranges[term].clone() {
        let scores = matrix.column(column).iter().zip(&fit.slopes).map(|(value, slope)| value * slope);
        together += response.sums_by_cluster(scores.clone()).iter().map(|sum| sum * sum).sum::<f64>();
        apart += scores.map(|score| score * score).sum::<f64>();
    }
    (together / apart).max(1.0)
}

impl Inference<'_> {
    /// The quadratic model around a fit to the first `fitted` terms, and the subset that has those.
    ///
    /// `null_deviance` is that of the first `forced` terms alone.
    pub(super) fn stepwise(
        &self,
        (matrix, response, fit): (&ModelMatrix, &Response, &Regression),
        forced: usize,
        fitted: usize,
        null_deviance: f64,
        strictness: Strictness,
    ) -> Result<(Stepwise, Subset)> {
        let width = matrix.width();
        let curvature = response.curvature(fit);
        let hessian = self.hessian(&matrix.values, &curvature)?;
        // With `g` the gradient and `H` the Hessian at `b`, the model is that of least squares with `X'y = H b - g`.
        let gradient = Vec::from_iter((0..width).map(|column| dot(matrix.column(column), &fit.slopes)));
        let curved = |row: usize| {
            let terms = fit.coefficients.iter().enumerate();
            terms.map(|(column, value)| hessian[(row.max(column), row.min(column))] * value).sum::<f64>()
        };
        let mut products = Vec::from_iter((0..width).map(|row| curved(row) - gradient[row]));
        products.push(fit.deviance + dot(&products, &fit.coefficients) - dot(&gradient, &fit.coefficients));
        let mut sweep =
            Sweep::new(width + 1, |row, column| if row < width { hessian[(row, column)] } else { products[column] });
        sweep.add(response.intercept().chain(matrix.ranges[..forced].iter().cloned().flatten()));
        // Far from a strong logistic fit the quadratic model is much too low, so it is bent to meet the null model.
        let rise = sweep.residual() - fit.deviance;
        let least_deviance = least_deviance(null_deviance);
        let convexity =
            if rise > least_deviance { (null_deviance - sweep.residual()).max(0.0) / (rise * rise) } else { 0.0 };
        sweep.add(matrix.ranges[forced..fitted].iter().cloned().flatten());

        let mut paid = 0.0;
        let mean_price = |count: usize| {
            paid += critical_value(strictness.level(count));
            paid / count as f64
        };
        let design_effects =
            Vec::from_iter((0..matrix.ranges.len()).map(|term| design_effect(matrix, response, fit, term)));
        let stepwise = Stepwise {
            ranges: matrix.ranges.clone(),
            forced,
            forced_freedom: (0..forced).map(|term| design_effects[term] * matrix.ranges[term].len() as f64).sum(),
            rows: matrix.height as f64 * matrix.height as f64 / dot(&response.sample.weights, &response.sample.weights),
            dispersion: response.dispersion(fit, &curvature).max(least_deviance / matrix.height as f64),
            has_known_dispersion: response.has_known_dispersion(),
            fitted_deviance: fit.deviance.max(least_deviance),
            convexity,
            least_deviance,
            mean_prices: [0.0].into_iter().chain((1..=matrix.ranges.len()).map(mean_price)).collect(),
            surcharges: matrix.ranges.iter().map(|range| surcharge(range.len(), strictness)).collect(),
            design_effects,
        };
        let sums = stepwise.sums(forced..fitted);
        Ok((stepwise, Subset { terms: (forced..fitted).collect(), sweep, sums }))
    }
}

impl Stepwise {
    /// Minus twice the log likelihood, but for a constant. An unknown dispersion is profiled out.
    pub fn scaled(&self, deviance: f64) -> f64 {
        let profiled = || self.fitted_deviance * deviance.max(self.least_deviance).ln();
        (if self.has_known_dispersion { deviance } else { profiled() }) / self.dispersion
    }

    /// The deviance that a value of the quadratic model stands for.
    fn deviance(&self, quadratic: f64) -> f64 {
        quadratic + self.convexity * (quadratic - self.fitted_deviance).max(0.0).powi(2)
    }

    fn is_large(&self) -> bool {
        self.ranges.last().is_some_and(|last| last.end > MANY_COLUMNS)
    }

    fn width(&self, terms: impl Iterator<Item = usize>) -> usize {
        terms.map(|term| self.ranges[term].len()).sum()
    }

    /// What these terms add to the sums that the penalty is made of.
    fn sums(&self, terms: impl Iterator<Item = usize>) -> Sums {
        let of = |term: usize| {
            let design_effect = self.design_effects[term];
            [1.0, design_effect, design_effect * self.surcharges[term], design_effect * self.ranges[term].len() as f64]
        };
        terms.map(of).fold(Sums::default(), |sums, own| plus(sums, 1.0, own))
    }

    fn penalized(&self, deviance: f64, [count, design_effects, surcharges, freedom]: Sums) -> f64 {
        // Bartlett's correction: the fewer residual degrees of freedom, the more a useless column seems to gain.
        let left = self.rows - self.forced_freedom - 0.5 * freedom - 1.5;
        let correction = self.rows / left.max(0.2 * self.rows);
        self.scaled(deviance) + correction * (self.mean_prices[count as usize] * design_effects + surcharges)
    }

    /// The penalised deviance of a model with these terms besides the forced ones.
    pub fn criterion(&self, deviance: f64, terms: impl Iterator<Item = usize>) -> f64 {
        self.penalized(deviance, self.sums(terms))
    }

    fn criterion_of(&self, subset: &Subset) -> f64 {
        self.penalized(self.deviance(subset.sweep.residual()), subset.sums)
    }

    pub fn deviance_with(&self, subset: &Subset, terms: &[usize]) -> f64 {
        self.deviance(subset.sweep.residual_after(terms.iter().flat_map(|&term| self.ranges[term].clone()), true))
    }

    pub fn criterion_with(&self, subset: &Subset, term: usize) -> f64 {
        self.penalized(self.deviance_with(subset, &[term]), plus(subset.sums, 1.0, self.sums([term].into_iter())))
    }

    fn criterion_without(&self, subset: &Subset, term: usize) -> f64 {
        let deviance = self.deviance(subset.sweep.residual_after(self.ranges[term].clone(), false));
        self.penalized(deviance, plus(subset.sums, -1.0, self.sums([term].into_iter())))
    }

    /// The terms that could be added.
    pub fn outsiders(&self, subset: &Subset) -> impl Iterator<Item = usize> + use<'_> {
        let mut is_in = vec![false; self.ranges.len()];
        subset.terms.iter().for_each(|&term| is_in[term] = true);
        (self.forced..self.ranges.len()).filter(move |&term| !self.ranges[term].is_empty() && !is_in[term])
    }

    pub fn remove(&self, subset: &mut Subset, term: usize) {
        subset.sweep.remove(self.ranges[term].clone());
        subset.terms.retain(|&other| other != term);
        subset.sums = self.sums(subset.terms.iter().copied());
        // A column that was aliased with the term's may now count.
        subset.sweep.add(subset.terms.iter().flat_map(|&other| self.ranges[other].clone()));
    }

    fn add(&self, subset: &mut Subset, term: usize) {
        subset.sweep.add(self.ranges[term].clone());
        subset.terms.push(term);
        subset.sums = self.sums(subset.terms.iter().copied());
    }

    fn move_to(&self, subset: &mut Subset, terms: &[usize]) {
        let leaving = Vec::from_iter(subset.terms.iter().copied().filter(|term| !terms.contains(term)));
        leaving.into_iter().for_each(|term| self.remove(subset, term));
        let joining = Vec::from_iter(terms.iter().copied().filter(|term| !subset.terms.contains(term)));
        joining.into_iter().for_each(|term| self.add(subset, term));
    }

    /// Floating search (Pudil, Novovicova and Kittler 1994): it adds the best term, and drops one whenever that gives
    /// the best model yet of the smaller size. Returns the lowest criterion and its terms. `visit` sees every model.
    fn search(
        &self,
        mut subset: Subset,
        banned: &[usize],
        patience: usize,
        mut visit: impl FnMut(&Subset, f64),
    ) -> (f64, Vec<usize>) {
        let lowest = |a: &(usize, f64), b: &(usize, f64)| a.1.total_cmp(&b.1);
        let room = (self.rows as usize).saturating_sub(self.width(0..self.forced)) / ROWS_PER_COLUMN;
        let mut best = (self.criterion_of(&subset), subset.terms.clone());
        let mut by_size = HashMap::new();
        loop {
            let size = subset.terms.len();
            let criterion = self.criterion_of(&subset);
            visit(&subset, criterion);
            by_size.entry(size).and_modify(|known: &mut f64| *known = known.min(criterion)).or_insert(criterion);
            if criterion < best.0 - ROUNDING {
                best = (criterion, subset.terms.clone());
            }
            let weakest = subset.terms.iter().map(|&term| (term, self.criterion_without(&subset, term))).min_by(lowest);
            let to_beat = size.checked_sub(1).and_then(|smaller| by_size.get(&smaller)).unwrap_or(&criterion);
            if let Some((term, lower)) = weakest.filter(|&(_, lower)| lower < to_beat - ROUNDING) {
                // The record must fall even if rounding spoils the move, or the search could go round for ever.
                by_size.insert(size - 1, lower);
                self.remove(&mut subset, term);
                continue;
            }
            let left = room.saturating_sub(self.width(subset.terms.iter().copied()));
            let allowed =
                self.outsiders(&subset).filter(|term| !banned.contains(term) && self.ranges[*term].len() <= left);
            match allowed.map(|term| (term, self.criterion_with(&subset, term))).min_by(lowest) {
                Some((term, _)) if size < best.1.len() + patience => self.add(&mut subset, term),
                _ => return best,
            }
        }
    }

    /// Several short searches for models that lack some terms. Each also lacks what the one before put in their place.
    pub fn search_without(
        &self,
        rest: Subset,
        terms: &[usize],
        mut visit: impl FnMut(&Subset, f64),
    ) -> (f64, Vec<usize>) {
        let others = self.outsiders(&rest).filter(|other| !terms.contains(other));
        let mut others = Vec::from_iter(others.map(|other| (other, self.criterion_with(&rest, other))));
        others.sort_by(|a, b| a.1.total_cmp(&b.1));
        let banned = Vec::from_iter(terms.iter().copied().chain(others.iter().map(|&(other, _)| other)));
        let found = (terms.len()..=banned.len())
            .take(if self.is_large() { 1 } else { RESTARTS })
            .map(|count| self.search(rest.clone(), &banned[..count], SHORT_PATIENCE, &mut visit));
        found.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a search without those terms alone")
    }
}

impl Inference<'_> {
    /// Searches from a subset, and then without each of the terms in turn, in case that finds a better one.
    pub(super) fn improve(&self, stepwise: &Stepwise, mut subset: Subset) -> Result<Subset> {
        let (mut lowest, terms) = stepwise.search(subset.clone(), &[], PATIENCE, |_, _| ());
        stepwise.move_to(&mut subset, &terms);
        for _ in 0..if stepwise.is_large() { 1 } else { PASSES } {
            let before = lowest;
            for term in subset.terms.clone() {
                self.workers.check()?;
                let mut rest = subset.clone();
                stepwise.remove(&mut rest, term);
                let (criterion, terms) = stepwise.search_without(rest, &[term], |_, _| ());
                if criterion < lowest - ROUNDING {
                    lowest = criterion;
                    stepwise.move_to(&mut subset, &terms);
                }
            }
            if lowest == before {
                break;
            }
        }
        Ok(subset)
    }
}
