//! Picks one answer where coefficients are not identified: the one in which they sum to zero.
//!
//! With no penalty, a constant can be added to all levels of a category, or to all classes, without changing the loss.

use std::collections::HashMap;
use std::hash::Hash;

use super::fold_state::FoldState;
use crate::objective::CvProblem;

/// Moves the values that share a key so that they sum to zero.
fn centre<Key: Eq + Hash>(values: &mut [f64], key: impl Fn(usize) -> Option<Key>) {
    let mut alike: HashMap<Key, Vec<usize>> = HashMap::new();
    for (key, index) in (0..values.len()).filter_map(|index| Some((key(index)?, index))) {
        alike.entry(key).or_default().push(index);
    }
    for indices in alike.values() {
        let mean = indices.iter().map(|&index| values[index]).sum::<f64>() / indices.len() as f64;
        indices.iter().for_each(|&index| values[index] -= mean);
    }
}

impl FoldState {
    /// The coefficients, with the unpenalised ones centred over each category's levels and over the classes.
    pub(super) fn centred(&self, cv_problem: &CvProblem) -> Vec<f64> {
        let problem = cv_problem.problem;
        let penalty = &self.set.penalty;
        let mut coefficients = self.iterate.coefficients.clone();
        let categories = &problem.layout.categories;
        let lacks_l1 = |index| self.strength.l1 * penalty.l1[index] == 0.0;
        // The levels share one scale and their centred columns sum to zero, so this changes no prediction.
        if problem.intercept && !categories.is_empty() {
            centre(&mut coefficients, |index| {
                let (output, place) = problem.locate(self.set.slots[index]);
                let category = categories.partition_point(|(places, _)| places.end <= place);
                let is_level = categories.get(category)?.0.contains(&place);
                let is_unbounded = penalty.lower[index].is_infinite() && penalty.upper[index].is_infinite();
                (is_level && is_unbounded && lacks_l1(index) && self.strength.l2 * penalty.l2[index] == 0.0)
                    .then_some((output, category))
            });
        }
        if problem.anchor.is_some() {
            centre(&mut coefficients, |index| {
                let (_, place) = problem.locate(self.set.slots[index]);
                (lacks_l1(index) && problem.is_unidentified(place)).then_some(place)
            });
        }
        coefficients
    }
}
