//! Keeps a step from moving all the classes' coefficients of one column together.
//!
//! That move leaves the multinomial loss as it is, so a first-order method that strays into it takes many steps to
//! return. At the solution a penalised column's coefficients sum to zero, and an unpenalised one's anchor class is zero.

use crate::objective::Problem;
use crate::penalty::Strength;
use crate::solver::working_set::WorkingSet;

#[derive(Default)]
pub(super) struct ClassCentring {
    /// By coefficient, its place and its weight in the mean that must be zero there. Empty unless there are classes.
    members: Vec<(usize, f64)>,
    /// By place.
    sums: Vec<f64>,
    by_output: bool,
}

impl ClassCentring {
    /// Takes in the coefficients that have joined the working set.
    pub fn complete(&mut self, problem: &Problem, set: &WorkingSet) {
        let Some(anchor) = problem.anchor else { return };
        self.by_output = problem.by_output;
        self.sums.resize(problem.layout.width(), 0.0);
        for index in self.members.len()..set.slots.len() {
            let (output, place) = problem.locate(set.slots[index]);
            let is_free = problem.layout.groups[problem.layout.group_at(place)].is_free();
            let weight = if is_free { f64::from(output == anchor) } else { (problem.outputs() as f64).recip() };
            self.members.push((place, if problem.is_unidentified(place) { weight } else { 0.0 }));
        }
    }

    /// An l1 penalty on each class by itself is least where the median is zero, not the mean.
    fn applies(&self, strength: Strength) -> bool {
        !self.by_output || (strength.l1 == 0.0 && strength.l2 > 0.0)
    }

    /// Subtracts each column's mean from its coefficients.
    pub fn centre(&mut self, strength: Strength, coefficients: &mut [f64]) {
        self.subtract(strength, coefficients, |weight| (weight, 1.0));
    }

    /// The transpose of `centre`, for a gradient.
    pub fn balance(&mut self, strength: Strength, gradient: &mut [f64]) {
        self.subtract(strength, gradient, |weight| (1.0, weight));
    }

    /// `factors` gives a value's factor in its column's sum, and the share of that sum to take from it.
    fn subtract(&mut self, strength: Strength, values: &mut [f64], factors: impl Fn(f64) -> (f64, f64)) {
        if !self.applies(strength) {
            return;
        }
        self.members.iter().for_each(|&(place, _)| self.sums[place] = 0.0);
        for (&(place, weight), value) in self.members.iter().zip(&*values) {
            self.sums[place] += factors(weight).0 * value;
        }
        for (&(place, weight), value) in self.members.iter().zip(values) {
            *value -= factors(weight).1 * self.sums[place];
        }
    }
}
