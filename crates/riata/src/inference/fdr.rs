//! The terms that pass a false discovery rate.
//!
//! Each is tested given the others of an adjusting model. Among `R` discoveries whose largest p-value is `p`, about
//! `m p` of the `m` terms pass by chance (Benjamini and Hochberg 1995), and the sum of their doubts stand in for others.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::Inference;
use super::adjustment::{Adjustment, Scope};
use super::model_matrix::ModelMatrix;
use super::regression::Regression;
use super::rivals::Rivalry;
use super::stepwise::{Strictness, least_deviance};
use crate::statistics::mean_and_sd;
use crate::{Result, Solution};

/// The rate at which terms enter the adjusting model. It is fixed, so that q-values do not depend on the rate asked for.
const ADJUSTING_RATE: f64 = 0.03;

/// Besides half as many as the model has, so many of the best terms outside it are tested.
const OUTSIDERS: usize = 10;

/// Their statistics must exceed their degrees of freedom by this. For one column, that is a p-value below 0.1.
const LEAST_EXCESS: f64 = 1.7;

/// A term is no discovery beyond this doubt, however many sure ones could carry it.
const MOST_DOUBT: f64 = 0.5;

/// The most degrees of freedom for each effective cluster. For a normal column that is all the rows. It is few for a term
/// that rests on a few rows, whose noise need not be normal.
const FREEDOM_PER_CLUSTER: f64 = 3.0;

/// What the tests found. A term is given by its own columns in the design.
pub(crate) struct Discoveries {
    /// Each term that was tested with its q-value, from the lowest up.
    pub q_values: Vec<(Vec<usize>, f64)>,
    /// For each discovery that is a cluster, its first member and the columns of the others.
    pub clusters: Vec<(Vec<usize>, Vec<usize>)>,
    /// The layout's groups to refit, rising.
    pub groups: Vec<usize>,
    /// The columns of terms that are clearly significant, but may well stand in for others.
    pub doubtful: Vec<usize>,
    pub is_imputed: bool,
}

/// A likelihood ratio over its dispersion and its design effect.
#[derive(Clone, Copy)]
struct Statistic {
    value: f64,
    columns: f64,
    freedom: f64,
}

/// From a statistic for each imputation, by the rule of Li, Meng, Raghunathan and Rubin (1991).
fn p_value(statistics: &[Statistic]) -> f64 {
    let count = statistics.len() as f64;
    let mean = |of: fn(&Statistic) -> f64| statistics.iter().map(of).sum::<f64>() / count;
    let columns = statistics[0].columns;
    let mut ratio = mean(|own| own.value) / columns;
    let mut freedom = mean(|own| own.freedom);
    if statistics.len() > 1 {
        let roots = Vec::from_iter(statistics.iter().map(|own| own.value.sqrt()));
        let increase = (1.0 + count.recip()) * mean_and_sd(&roots).1.powi(2);
        ratio = (ratio - increase * (count + 1.0) / (count - 1.0)) / (1.0 + increase);
        let between = columns.powf(-3.0 / count) * (count - 1.0) * (1.0 + increase.recip()).powi(2);
        freedom = (freedom.recip() + between.recip()).recip();
    }
    let distribution = FisherSnedecor::new(columns, freedom).ok().filter(|_| ratio > 0.0 && ratio.is_finite());
    distribution.map_or(1.0, |distribution| distribution.sf(ratio))
}

/// Sorts terms from the surest down, and gives each the lowest estimated rate of any list that has it.
///
/// Each comes with its doubt, and its p-value times the number of tests.
fn q_values(terms: &[(f64, f64)], typical_count: f64) -> Vec<(usize, f64)> {
    // About the chance that the term is true, if the list is of the typical length.
    let sureness = |&index: &usize| (1.0 - terms[index].0) / (1.0 + 3.0 * terms[index].1 / typical_count);
    let mut order = Vec::from_iter(0..terms.len());
    order.sort_by(|a, b| sureness(b).total_cmp(&sureness(a)).then(terms[*a].1.total_cmp(&terms[*b].1)));
    let mut doubts = 0.0;
    let mut by_chance: f64 = 0.0;
    let mut rates = Vec::new();
    for index in order {
        doubts += terms[index].0;
        by_chance = by_chance.max(terms[index].1);
        rates.push((index, (doubts + by_chance) / (1 + rates.len()) as f64));
    }
    let mut lowest: f64 = 1.0;
    for (index, rate) in rates.iter_mut().rev() {
        lowest = lowest.min(*rate);
        *rate = if terms[*index].0 > MOST_DOUBT { lowest.max(terms[*index].0) } else { lowest };
    }
    rates.sort_by(|a, b| a.1.total_cmp(&b.1));
    rates
}

impl Inference<'_> {
    /// `hint` is a penalised solution, and `further_tests` counts the curves that were searched.
    pub fn discover(&self, rate: f64, hint: &Solution, further_tests: usize) -> Result<Discoveries> {
        let (forced, optional): (Vec<_>, Vec<_>) = self.terms.all().partition(|&term| self.terms.is_unpenalized(term));
        let tests = optional.len() + further_tests;
        let hints = self.terms.used_by(hint);
        let strictness = Strictness { tests, rate: ADJUSTING_RATE, false_terms: 0.0 };
        let scope = Scope { response: &self.response, forced: &forced, optional: &optional, hints: &hints, strictness };
        let adjustment = self.adjust(&scope)?;
        let tested = self.terms_to_test(&adjustment)?;

        let Adjustment { terms, fitted, null_deviance, .. } = adjustment;
        let involved = Vec::from_iter(forced.iter().copied().chain(tested.iter().map(|&(index, _)| terms[index])));
        let imputations =
            self.on_imputations(&involved, |matrix| self.test_each(matrix, forced.len(), fitted, null_deviance))?;
        let p_of = |index: usize| p_value(&Vec::from_iter(imputations.iter().map(|statistics| statistics[index])));
        let evidence =
            tested.iter().enumerate().map(|(index, (_, rivalry))| (rivalry.doubt, tests as f64 * p_of(index)));
        let evidence = Vec::from_iter(evidence);

        let columns_of = |index: usize| Vec::from_iter(self.terms.own_columns(terms[index]));
        let mut discoveries = Discoveries {
            q_values: Vec::new(),
            clusters: Vec::new(),
            groups: Vec::from_iter(forced.iter().flat_map(|&term| self.terms.groups(term))),
            doubtful: Vec::new(),
            is_imputed: imputations.len() > 1,
        };
        for (position, q) in q_values(&evidence, (1 + fitted - forced.len()) as f64) {
            let (index, Rivalry { stand_ins, .. }) = &tested[position];
            discoveries.q_values.push((columns_of(*index), q));
            if q <= rate {
                discoveries.groups.extend(self.terms.groups(terms[*index]));
                let others = Vec::from_iter(stand_ins.iter().copied().flat_map(columns_of));
                discoveries.clusters.extend((!others.is_empty()).then(|| (columns_of(*index), others)));
            } else if evidence[position].1 <= ADJUSTING_RATE.min(rate) {
                discoveries.doubtful.extend(columns_of(*index));
            }
        }
        discoveries.groups.sort_unstable();
        Ok(discoveries)
    }

    /// The terms to test, with their rivals: the model's in order, and then the best outside it that are in no cluster.
    fn terms_to_test(&self, adjustment: &Adjustment) -> Result<Vec<(usize, Rivalry)>> {
        let Adjustment { stepwise, subset, .. } = adjustment;
        let scaled = |added: &[usize]| stepwise.scaled(stepwise.deviance_with(subset, added));
        let has_chance =
            |&term: &usize| scaled(&[]) - scaled(&[term]) > adjustment.matrix.ranges[term].len() as f64 + LEAST_EXCESS;
        let outsiders =
            stepwise.outsiders(subset).filter(has_chance).map(|term| (term, stepwise.criterion_with(subset, term)));
        let mut outsiders = Vec::from_iter(outsiders);
        outsiders.sort_by(|a, b| a.1.total_cmp(&b.1));
        let best = outsiders.into_iter().take(OUTSIDERS + subset.terms.len() / 2).map(|(term, _)| term);
        let all = self
            .workers
            .map(subset.terms.iter().copied().chain(best), |term| Ok((term, self.rivalry(adjustment, term)?)))?;
        let mut tested: Vec<(usize, Rivalry)> = Vec::new();
        for (term, rivalry) in all {
            if term < adjustment.fitted || !tested.iter().any(|(_, earlier)| earlier.stand_ins.contains(&term)) {
                tested.push((term, rivalry));
            }
        }
        Ok(tested)
    }

    /// Tests each of the matrix's terms after the `forced` ones, given the others among the first `fitted`.
    fn test_each(
        &self,
        matrix: &ModelMatrix,
        forced: usize,
        fitted: usize,
        null_deviance: f64,
    ) -> Result<Vec<Statistic>> {
        let model = Vec::from_iter(0..fitted);
        let without = |term: usize| Vec::from_iter((0..fitted).filter(|&other| other != term));
        let with = |term: usize| Vec::from_iter((0..fitted).chain([term]));
        let insiders = (forced..fitted).map(without);
        let sets =
            Vec::from_iter([model.clone()].into_iter().chain(insiders).chain((fitted..matrix.ranges.len()).map(with)));
        let fits = self.regress_each(matrix, &self.response, &sets, |fit| fit)?;
        let of_model = self.precision(matrix, &fits[0], &model)?;
        let test = |(term, other): (usize, &Regression)| {
            let own = (term >= fitted).then(|| self.precision(matrix, other, &with(term))).transpose()?;
            let precision = own.as_ref().unwrap_or(&of_model);
            let columns = Vec::from_iter(matrix.ranges[term].clone().filter(|&column| precision.has(column)));
            // A level of one row fits its residual exactly, so only the fit without the term shows that row's noise.
            let reduced = (columns.len() > 1).then_some(if term < fitted { other } else { &fits[0] });
            let variances = Vec::from_iter(
                columns.iter().map(|&column| precision.variance(|own| f64::from(own == column), reduced)),
            );
            let count = variances.len() as f64;
            // Rao and Scott's (1981) correction. It never counts in a term's favour, as the sandwich is the noisier.
            let design_effect = (variances.iter().map(|own| own.robust / own.model).sum::<f64>() / count).max(1.0);
            let clusters = variances.iter().map(|own| own.freedom).sum::<f64>() / count;
            // Only the variance beyond the model's rests on the sandwich's few degrees of freedom.
            let of_sandwich = clusters * (1.0 - design_effect.recip()).recip().min(FREEDOM_PER_CLUSTER);
            let dispersion = precision.dispersion.max(least_deviance(null_deviance) / matrix.height as f64);
            let gain = if term < fitted { 1.0 } else { -1.0 } * (other.deviance - fits[0].deviance);
            Ok(Statistic {
                value: gain.max(0.0) / (dispersion * design_effect),
                columns: columns.len() as f64,
                freedom: precision.residual_freedom.min(of_sandwich),
            })
        };
        self.workers.map((forced..).zip(&fits[1..]), test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_doubts_q_values_are_benjamini_and_hochbergs() {
        // R's p.adjust(c(0.01, 0.04, 0.03, 0.005, 0.5), "BH").
        let terms = [0.01, 0.04, 0.03, 0.005, 0.5].map(|p| (0.0, 5.0 * p));
        let mut found = q_values(&terms, 2.0);
        found.sort_by_key(|&(index, _)| index);
        for ((_, q), expected) in found.into_iter().zip([0.025, 0.05, 0.05, 0.025, 0.5]) {
            assert!((q - expected).abs() < 1e-12, "{q}");
        }
    }

    #[test]
    fn sure_discoveries_do_not_carry_a_doubtful_one() {
        let mut terms = vec![(0.0, 1e-9); 30];
        terms.push((0.7, 1e-9));
        assert_eq!(q_values(&terms, 30.0)[30], (30, 0.7));
    }
}
