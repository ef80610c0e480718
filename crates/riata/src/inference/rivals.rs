//! Whether a term could be standing in for others.
//!
//! A test given one model cannot see that another model, without the term, would explain the same thing. So models are
//! weighed by `exp(-criterion / 2)`, as by Akaike's weights, and the term is doubted by the weight of such rivals.

use super::Inference;
use super::adjustment::Adjustment;
use super::stepwise::Subset;
use crate::Result;

/// The members of a cluster are all correlated with each other beyond this.
pub(crate) const CLUSTER_CORRELATION: f64 = 0.8;

/// A member of a cluster needs this weight in the term's place, and a rival this one, against the term's 1.
const LEAST_MEMBER: f64 = 0.02;
const LEAST_RIVAL: f64 = 1e-3;

/// A model is a rival if it leaves the term less than this share of its statistic.
const EXPLAINED_AWAY: f64 = 0.6;

/// A search finds only some of the rivals, so their weight is multiplied by this. It is set by simulation.
const UNSEEN_RIVALS: f64 = 3.0;

pub(super) struct Rivalry {
    /// The other members of the term's cluster, from the likeliest down.
    pub stand_ins: Vec<usize>,
    /// The rivals' share of the weight: about the chance that none of the cluster has the effect.
    pub doubt: f64,
}

impl Adjustment {
    /// The model with the term, and then the rivals that the quadratic model finds for it.
    fn rivals(&self, term: usize, weights: &[f64]) -> Vec<Vec<usize>> {
        let stepwise = &self.stepwise;
        let mut rest = self.subset.clone();
        stepwise.remove(&mut rest, term);
        let own = stepwise.criterion_with(&rest, term);
        let statistic = |subset: &Subset, beside: &[usize]| {
            let with_term = stepwise.deviance_with(subset, &[beside, &[term]].concat());
            stepwise.scaled(stepwise.deviance_with(subset, beside)) - stepwise.scaled(with_term)
        };
        let enough = EXPLAINED_AWAY * statistic(&rest, &[]);
        let is_rival = |subset: &Subset, beside: &[usize], criterion: f64| {
            self.weight(term, criterion - own) > LEAST_RIVAL && statistic(subset, beside) < enough
        };

        let others = stepwise.outsiders(&rest).filter(|&other| other != term);
        let swaps = others.filter(|&other| is_rival(&rest, &[other], stepwise.criterion_with(&rest, other)));
        let mut in_place = Vec::from_iter([term].into_iter().chain(swaps));
        let mut sets = Vec::from_iter(in_place.iter().map(|&other| [&rest.terms[..], &[other]].concat()));
        // A model with a member of the term's cluster is no rival, whatever else it has.
        in_place.retain(|&other| other == term || self.are_close(term, other, weights));
        stepwise.search_without(rest, &in_place, |subset, criterion| {
            let is_subset =
                |set: &Vec<usize>| set.len() == subset.terms.len() && set.iter().all(|own| subset.terms.contains(own));
            if !sets.iter().any(is_subset) && is_rival(subset, &[], criterion) {
                sets.push(subset.terms.clone());
            }
        });
        sets
    }

    fn are_close(&self, first: usize, second: usize, weights: &[f64]) -> bool {
        self.matrix.correlation(first, second, weights) > CLUSTER_CORRELATION
    }

    /// The weight of a model whose criterion is higher by so much than that of the model with the term.
    fn weight(&self, term: usize, excess: f64) -> f64 {
        (-0.5 * excess / self.stepwise.design_effects[term]).min(50.0).exp()
    }

    /// From the sets that `rivals` gave, and their exact deviances.
    fn rivalry(&self, term: usize, sets: &[Vec<usize>], deviances: &[f64], weights: &[f64]) -> Rivalry {
        let criterion = |index: usize| self.stepwise.criterion(deviances[index], sets[index].iter().copied());
        let weighed = (1..sets.len()).map(|index| (&sets[index], self.weight(term, criterion(index) - criterion(0))));
        let mut weighed = Vec::from_iter(weighed);
        weighed.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rest = &sets[0][..sets[0].len() - 1];
        let mut cluster = vec![term];
        let mut of_cluster = 1.0;
        let mut of_rivals = 0.0;
        for (set, weight) in weighed {
            let joining = Vec::from_iter(set.iter().copied().filter(|other| !rest.contains(other)));
            let is_close = |other: &&usize| cluster.iter().all(|&member| self.are_close(member, **other, weights));
            let has_member = joining.iter().any(|other| cluster.contains(other));
            match joining.iter().find(is_close).filter(|_| weight > LEAST_MEMBER) {
                _ if has_member => {}
                Some(&other) => {
                    cluster.push(other);
                    of_cluster += weight;
                }
                None => of_rivals += weight,
            }
        }
        let odds = UNSEEN_RIVALS * of_rivals / of_cluster;
        Rivalry { stand_ins: cluster.split_off(1), doubt: odds / (1.0 + odds) }
    }
}

impl Inference<'_> {
    /// For some terms of the adjustment's matrix, in its model or not.
    pub(super) fn rivalries(&self, adjustment: &Adjustment, terms: &[usize]) -> Result<Vec<Rivalry>> {
        let by_term = self.workers.map(terms, |&term| Ok(adjustment.rivals(term, &self.response.sample.weights)))?;
        // The quadratic model is too rough to weigh rivals by, so they are fitted.
        let forced = Vec::from_iter(0..adjustment.fitted - adjustment.subset.terms.len());
        let contested = by_term.iter().filter(|sets| sets.len() > 1).flatten();
        let whole = Vec::from_iter(contested.map(|set| [&forced[..], set].concat()));
        let deviances = self.regress_each(&adjustment.matrix, &self.response, &whole, |fit| fit.deviance)?;
        let mut deviances = &deviances[..];
        let rivalry = |(&term, sets): (&usize, &Vec<Vec<usize>>)| {
            let own = deviances.split_off(..if sets.len() > 1 { sets.len() } else { 0 }).unwrap_or_default();
            adjustment.rivalry(term, sets, own, &self.response.sample.weights)
        };
        Ok(terms.iter().zip(&by_term).map(rivalry).collect())
    }
}
