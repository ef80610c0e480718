//! Finds the terms to adjust for: a small model that leaves no other term with much to explain.
//!
//! Each round screens all the terms for candidates, and searches among those on a quadratic model around the last fit.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::Inference;
use super::model_matrix::ModelMatrix;
use super::regression::{Regression, Response};
use super::stepwise::{Stepwise, Strictness, Subset};
use crate::Result;
use crate::linalg::{add_scaled, dot};
use crate::runtime::Reservation;

const MOST_ROUNDS: usize = 10;

/// With no more columns than this, every term is a candidate.
const FEW_COLUMNS: usize = 120;

/// Beyond the terms of the model, candidates are taken until they have this many columns.
const MOST_COLUMNS: usize = 700;

/// Besides as many as the model has, so many of the terms that best match its residuals are candidates.
const BEST_SCORES: usize = 60;

/// So are the terms that are most correlated with each of the model's: a few in any case, and more if they are close.
const FEWEST_NEIGHBOURS: usize = 16;
const MOST_NEIGHBOURS: usize = 100;
const CLOSE: f64 = 0.7;

/// The vectors that are multiplied with all the columns in one pass.
const VECTORS_AT_ONCE: usize = 12;

/// What a search may use.
pub(super) struct Scope<'a> {
    pub response: &'a Response,
    /// The terms that are in every model.
    pub forced: &'a [usize],
    /// The others.
    pub optional: &'a [usize],
    /// Those among them that are candidates in every round.
    pub hints: &'a [usize],
    pub strictness: Strictness,
}

/// The model that was found, among its last candidates.
pub(super) struct Adjustment {
    /// The matrix's terms: the forced ones, then the model's, and then the other candidates.
    pub terms: Vec<usize>,
    /// The number of the first two kinds.
    pub fitted: usize,
    pub matrix: ModelMatrix,
    pub fit: Regression,
    pub stepwise: Stepwise,
    pub subset: Subset,
    pub null_deviance: f64,
    _reservation: Reservation,
}

/// The terms with the highest values, from the highest down.
fn highest(mut values: Vec<(usize, f64)>, count: usize) -> Vec<(usize, f64)> {
    let order = |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if values.len() > count {
        values.select_nth_unstable_by(count, order);
        values.truncate(count);
    }
    values.sort_unstable_by(order);
    values
}

impl Inference<'_> {
    pub(super) fn adjust(&self, scope: &Scope) -> Result<Adjustment> {
        let mut neighbours = HashMap::new();
        let mut null_deviance = None;
        let mut around = |set: &[usize]| self.around(scope, set, &mut neighbours, &mut null_deviance);
        let mut seen = vec![Vec::new()];
        let mut last = around(&[])?;
        // The best set by its exact deviance, with that deviance. A quadratic model may promise too much.
        let mut best = (Vec::new(), last.fit.deviance);
        for _ in 0..MOST_ROUNDS {
            let found = self.improve(&last.stepwise, last.subset.clone())?.terms;
            let mut set = Vec::from_iter(found.into_iter().map(|term| last.terms[term]));
            set.sort_unstable();
            if seen.contains(&set) {
                break;
            }
            drop(last);
            last = around(&set)?;
            let positions = best.0.iter().map(|term| last.terms.iter().position(|own| own == term));
            // A term that is no longer a candidate has no claim to return.
            let earlier =
                positions.collect::<Option<Vec<_>>>().map(|own| last.stepwise.criterion(best.1, own.into_iter()));
            let criterion = last.stepwise.criterion(last.fit.deviance, scope.forced.len()..last.fitted);
            if earlier.is_none_or(|earlier| criterion < earlier) {
                best = (set.clone(), last.fit.deviance);
            }
            seen.push(set);
        }
        if seen.last() == Some(&best.0) {
            return Ok(last);
        }
        drop(last);
        around(&best.0)
    }

    /// Fits a set of terms, and sets up a search around that fit.
    fn around(
        &self,
        scope: &Scope,
        set: &[usize],
        neighbours: &mut HashMap<usize, Vec<usize>>,
        null_deviance: &mut Option<f64>,
    ) -> Result<Adjustment> {
        let Scope { response, forced, strictness, .. } = *scope;
        let matrix_of = |terms: &[usize]| {
            let (raw, reservation) = self.gather(terms)?;
            Result::Ok((ModelMatrix::new(raw, &response.sample.weights, self.workers)?, reservation))
        };
        let mut terms: IndexSet<usize> = forced.iter().chain(set).copied().collect();
        let fitted = terms.len();
        let own = matrix_of(&[forced, set].concat())?.0;
        let mut fit = self.regress(&own, response, &Vec::from_iter(0..fitted))?;
        let null_deviance = *null_deviance.get_or_insert(fit.deviance);
        let width = |term: usize| self.terms.places(term).count();
        if scope.optional.iter().map(|&term| width(term)).sum::<usize>() <= FEW_COLUMNS {
            terms.extend(scope.optional);
        } else {
            let new = (forced.len()..fitted).filter(|&index| !neighbours.contains_key(&terms[index]));
            let new = Vec::from_iter(new);
            let found = self.neighbours(scope, &own, &fit, &new)?;
            neighbours.extend(new.iter().map(|&index| terms[index]).zip(found));
            let scored = self.best_scores(scope, &fit, BEST_SCORES + set.len())?;
            // The nearest neighbours of all the terms come first, in case there is no room for the rest.
            let ranked = |rank: usize| Vec::from_iter(set.iter().filter_map(|term| neighbours[term].get(rank)));
            let mut columns = 0;
            for &term in scored.iter().chain((0..MOST_NEIGHBOURS).flat_map(ranked)).chain(scope.hints) {
                if columns < MOST_COLUMNS && terms.insert(term) {
                    columns += width(term);
                }
            }
        }
        drop(own);
        let terms = Vec::from_iter(terms);
        let (matrix, _reservation) = matrix_of(&terms)?;
        fit.coefficients.resize(matrix.width(), 0.0);
        let (stepwise, subset) =
            self.stepwise((&matrix, response, &fit), forced.len(), fitted, null_deviance, strictness)?;
        Ok(Adjustment { terms, fitted, matrix, fit, stepwise, subset, null_deviance, _reservation })
    }

    /// For each vector over the rows, each optional term with the sum of its standardised columns' squared products.
    fn squared_products(&self, scope: &Scope, vectors: &[Vec<f64>]) -> Result<Vec<Vec<(usize, f64)>>> {
        let spread = |vector: &Vec<f64>| {
            let mut whole = vec![0.0; self.cv_problem.problem.height()];
            self.rows.iter().zip(vector).for_each(|(&row, &value)| whole[row] = value);
            whole
        };
        let products = self.cv_problem.products(&Vec::from_iter(vectors.iter().map(spread)), self.workers)?;
        let by_term = |products: &Vec<f64>| {
            let sum = |term: usize| self.terms.places(term).map(|place| products[place].powi(2)).sum();
            scope.optional.iter().map(|&term| (term, sum(term))).collect()
        };
        Ok(products.iter().map(by_term).collect())
    }

    fn best_scores(&self, scope: &Scope, fit: &Regression, count: usize) -> Result<Vec<usize>> {
        let variance = dot(&fit.slopes, &fit.slopes);
        let mut scores = self.squared_products(scope, std::slice::from_ref(&fit.slopes))?.remove(0);
        for (term, score) in &mut scores {
            // The normal deviate of a chi-squared statistic, by Fisher's approximation.
            let freedom = self.terms.places(*term).count() as f64;
            *score = (2.0 * *score / variance).sqrt() - (2.0 * freedom - 1.0).sqrt();
        }
        Ok(highest(scores, count).into_iter().map(|(term, _)| term).collect())
    }

    /// For some of the matrix's terms, the terms that are most correlated with their parts of the linear predictor.
    fn neighbours(
        &self,
        scope: &Scope,
        matrix: &ModelMatrix,
        fit: &Regression,
        terms: &[usize],
    ) -> Result<Vec<Vec<usize>>> {
        let direction = |&term: &usize| {
            let columns = matrix.ranges[term].clone();
            let size = crate::penalty::norm(&fit.coefficients[columns.clone()]) * matrix.height as f64;
            let mut vector = vec![0.0; matrix.height];
            columns.for_each(|column| add_scaled(&mut vector, fit.coefficients[column] / size, matrix.column(column)));
            vector.iter_mut().zip(&scope.response.sample.weights).for_each(|(value, weight)| *value *= weight);
            vector
        };
        let mut found = Vec::new();
        for terms in terms.chunks(VECTORS_AT_ONCE) {
            for squares in self.squared_products(scope, &Vec::from_iter(terms.iter().map(direction)))? {
                // The first is the term itself.
                let nearest = highest(squares, MOST_NEIGHBOURS).into_iter().enumerate();
                let kept = nearest.filter(|&(rank, (_, square))| rank <= FEWEST_NEIGHBOURS || square > CLOSE * CLOSE);
                found.push(kept.map(|(_, (term, _))| term).collect());
            }
        }
        Ok(found)
    }
}
