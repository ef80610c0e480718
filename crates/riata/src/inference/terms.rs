//! What is tested as a whole: a group of the layout, together with its variable's curve.

use std::collections::HashMap;

use crate::Solution;
use crate::folds::FULL_FIT;
use crate::objective::{CvProblem, Layout};

/// A term goes by the number of its first group.
pub(super) struct Terms<'a> {
    layout: &'a Layout,
    /// By place. It is 0 for a column that is constant, or that the full fit was not offered.
    scales: &'a [f64],
    /// By term, the group of its curve.
    curves: HashMap<usize, usize>,
    /// By column of the design, its group, or 0 if it has none.
    groups: Vec<usize>,
}

impl<'a> Terms<'a> {
    pub fn new(cv_problem: &'a CvProblem) -> Self {
        let layout = &cv_problem.problem.layout;
        let mut groups = vec![0; cv_problem.problem.design.columns()];
        for (number, group) in layout.groups.iter().enumerate().skip(1) {
            layout.columns[group.places.clone()].iter().for_each(|own| groups[own.column] = number);
        }
        let curves = layout.basis_groups.iter().filter(|group| group.sources.len() == 1);
        let curves = curves.map(|group| (groups[group.sources[0]], layout.group_at(group.places.start))).collect();
        Self { layout, scales: &cv_problem.scalings[FULL_FIT].inverse, curves, groups }
    }

    /// Every term that has a column which varies, rising.
    pub fn all(&self) -> impl Iterator<Item = usize> {
        (1..self.layout.groups.len()).filter(|&term| {
            (self.curves.is_empty() || self.sources(term).len() != 1) && self.places(term).next().is_some()
        })
    }

    /// For a curve or a pair, a column of each of its variables. Otherwise none.
    pub fn sources(&self, group: usize) -> &'a [usize] {
        let first = self.layout.groups.len() - self.layout.basis_groups.len();
        group.checked_sub(first).map_or(&[], |index| &self.layout.basis_groups[index].sources)
    }

    /// The group that has this column, if any has.
    pub fn group_of(&self, column: usize) -> Option<usize> {
        Some(self.groups[column]).filter(|&group| group > 0)
    }

    pub fn is_unpenalized(&self, term: usize) -> bool {
        self.layout.groups[term].is_free()
    }

    /// The terms whose own columns a solution uses.
    pub fn used_by(&self, solution: &Solution) -> Vec<usize> {
        let groups = solution.columns.iter().filter_map(|&column| self.group_of(column));
        groups.map(|group| if let [source] = self.sources(group) { self.groups[*source] } else { group }).collect()
    }

    /// Makes each curve a term of its own.
    pub fn part_curves(&mut self) {
        self.curves.clear();
    }

    pub fn groups(&self, term: usize) -> impl Iterator<Item = usize> + use<> {
        std::iter::once(term).chain(self.curves.get(&term).copied())
    }

    pub fn places(&self, term: usize) -> impl Iterator<Item = usize> {
        let places = self.groups(term).flat_map(|group| self.layout.groups[group].places.clone());
        places.filter(|&place| self.scales[place] > 0.0)
    }

    /// Its columns in the design.
    pub fn columns(&self, term: usize) -> impl Iterator<Item = usize> {
        self.places(term).map(|place| self.layout.columns[place].column)
    }

    /// The same without those of its curve.
    pub fn own_columns(&self, term: usize) -> impl Iterator<Item = usize> {
        self.columns(term).filter(move |&column| self.groups[column] == term)
    }
}
