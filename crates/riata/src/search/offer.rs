//! The curves and the pairs that a fit is offered beside its straight lines.

use std::collections::BTreeSet;

use super::Found;
use super::variables::Variables;
use crate::Result;
use crate::data::expansion::{BasisTerm, Expansion};
use crate::objective::Problem;
use crate::runtime::{Need, Reservation};

/// A pair that was searched for costs this much more than a curve, as it was picked from many more.
const PAIR_FACTOR: f64 = 1.3;

#[derive(Default)]
pub(crate) struct Offer {
    pub expansion: Expansion,
    /// By term, its penalty factor and the folds that may use it.
    conditions: Vec<(f64, BTreeSet<usize>)>,
    /// The number of variables that were searched, if they had to be fewer than all.
    pub searched: Option<usize>,
}

pub(super) fn need(problem: &Problem) -> Need {
    Need {
        what: format!("curves and pairs on {} rows", problem.height()),
        advice: "List fewer variables under smooth and interactions",
    }
}

impl Offer {
    /// The terms are in the order of their keys.
    pub(super) fn new(variables: &Variables, found: &Found) -> Self {
        let used = Vec::from_iter(BTreeSet::from_iter(found.keys().flatten().copied()));
        let mut offer = Self { searched: variables.is_partial.then_some(variables.len()), ..Self::default() };
        offer.expansion.bases = used.iter().map(|&variable| variables.basis_to_fit(variable)).collect();
        for (key, folds) in found {
            let bases = key.iter().map(|variable| used.partition_point(|other| other < variable)).collect();
            let is_searched_pair = key.len() == 2 && !variables.listed_pairs.contains(key);
            let factor = key.iter().map(|&variable| variables.factors[variable]).fold(0.0, f64::max);
            offer.expansion.terms.push(BasisTerm { bases, ..variables.term(key) });
            offer.conditions.push((if is_searched_pair { PAIR_FACTOR * factor } else { factor }, folds.clone()));
        }
        offer
    }

    /// The problem with a further group for each term, and the memory for their columns.
    pub fn added_to<'a>(&self, problem: &Problem<'a>) -> Result<(Problem<'a>, Reservation)> {
        let reservation = problem.memory.reserve(self.expansion.bytes(problem.height()), || need(problem))?;
        let mut expanded = Problem { design: problem.design.expanded(&self.expansion), ..problem.clone() };
        let mut start = problem.design.columns();
        for (term, (factor, folds)) in self.expansion.terms.iter().zip(&self.conditions) {
            let sources = term.bases.iter().map(|&basis| self.expansion.bases[basis].axis.column()).collect();
            expanded.layout.push_basis_term(start..start + term.columns.len(), *factor, sources, folds.clone());
            start += term.columns.len();
        }
        Ok((expanded, reservation))
    }
}
