//! Whether a term could be standing in for others.
//!
//! A test given one model cannot see that another model, without the term, would explain the same thing. So models are
//! weighed by `exp(-criterion / 2)`, as by Akaike's weights, and the term is doubted by the weight of such rivals.

use std::collections::HashSet;

use super::adjustment::Adjustment;
use super::stepwise::{SHORT_PATIENCE, Subset};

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
    /// For a term of the matrix, in the model or not.
    pub fn rivalry(&self, term: usize, weights: &[f64]) -> Rivalry {
        let stepwise = &self.stepwise;
        let mut rest = self.subset.clone();
        stepwise.remove(&mut rest, term);
        let own = stepwise.criterion_with(&rest, term);
        let weight = |criterion: f64| (0.5 * (own - criterion) / stepwise.design_effects[term]).min(50.0).exp();
        let statistic = |subset: &Subset, beside: &[usize]| {
            let with_term = stepwise.deviance_with(subset, &[beside, &[term]].concat());
            stepwise.scaled(stepwise.deviance_with(subset, beside)) - stepwise.scaled(with_term)
        };
        let enough = EXPLAINED_AWAY * statistic(&rest, &[]);

        let others = stepwise.outsiders(&rest).filter(|&other| other != term);
        let mut swaps = Vec::from_iter(others.map(|other| (other, weight(stepwise.criterion_with(&rest, other)))));
        swaps.retain(|&(other, weight)| weight > LEAST_RIVAL && statistic(&rest, &[other]) < enough);
        swaps.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut cluster = vec![term];
        let mut of_cluster = 1.0;
        let mut of_rivals = 0.0;
        for (other, weight) in swaps {
            let is_close = |&member: &usize| self.matrix.correlation(member, other, weights) > CLUSTER_CORRELATION;
            if weight > LEAST_MEMBER && cluster.iter().all(is_close) {
                cluster.push(other);
                of_cluster += weight;
            } else {
                of_rivals += weight;
            }
        }

        let kept = rest.terms.clone();
        let mut seen = HashSet::new();
        stepwise.search(rest, &cluster, SHORT_PATIENCE, |subset, criterion| {
            let is_swap = subset.terms.len() <= kept.len() + 1 && kept.iter().all(|own| subset.terms.contains(own));
            let mut terms = subset.terms.clone();
            terms.sort_unstable();
            if !is_swap && seen.insert(terms) && statistic(subset, &[]) < enough {
                of_rivals += weight(criterion);
            }
        });
        let odds = UNSEEN_RIVALS * of_rivals / of_cluster;
        Rivalry { stand_ins: cluster.split_off(1), doubt: odds / (1.0 + odds) }
    }
}
