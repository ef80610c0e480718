//! Turns the coefficients of a basis expansion into curves and pairs, so that a model speaks of the user's columns.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;

use super::assembly::rank;
use crate::data::design::Rows;
use crate::data::expansion::{BasisTerm, Expansion};
use crate::linalg::{add_scaled, total};
use crate::objective::CvProblem;
use crate::search::Subsample;
use crate::statistics::mean_and_variance;
use crate::{Axis, Model, Shape, Solution, Variable, Vote};

/// One term of the expansion, and its columns in the expanded design.
struct Placed<'a> {
    expansion: &'a Expansion,
    term: &'a BasisTerm,
    columns: Range<usize>,
}

impl Placed<'_> {
    fn axes(&self) -> impl Iterator<Item = &Axis> {
        self.term.bases.iter().map(|&basis| &self.expansion.bases[basis].axis)
    }

    /// For a curve, its variable's column and its knots.
    fn line(&self) -> Option<(usize, &[f64])> {
        match (self.axes().next(), self.term.bases.len()) {
            (Some(Axis::Knots { column, knots }), 1) => Some((*column, knots)),
            _ => None,
        }
    }

    /// Its value at each point for one output's coefficients. A curve takes in its variable's line.
    fn values(&self, output: &Solution) -> Vec<f64> {
        let function = |side: usize, functions: &[usize; 2]| {
            let basis = self.term.bases.get(side).map(|&basis| &self.expansion.bases[basis]);
            basis.map_or(&[1.0][..], |basis| &basis.functions[functions[side]])
        };
        let mut values = vec![0.0; self.axes().map(Axis::points).product()];
        for (column, functions) in self.columns.clone().zip(&self.term.columns) {
            let second = function(1, functions);
            for (values, first) in values.chunks_mut(second.len()).zip(function(0, functions)) {
                add_scaled(values, output.coefficient(column) * first, second);
            }
        }
        if let Some((column, knots)) = self.line() {
            add_scaled(&mut values, output.coefficient(column), knots);
        }
        values
    }

    /// Adds its mean to each output's intercept, as the shape has none.
    fn shape(&self, model: &mut Model, means: &HashMap<usize, f64>, subsample: &Subsample) -> Shape {
        let mut shape = Shape {
            axes: self.axes().cloned().collect(),
            values: Vec::new(),
            shares: Vec::new(),
            sds: Vec::new(),
            path: Vec::new(),
        };
        let design = &subsample.problem.design;
        let rows = Rows::Listed(&subsample.rows);
        let mut shares = vec![0.0; shape.points()];
        shape.each_neighbour(design, &rows, |row, point, share| shares[point] += share * subsample.weights[row]);
        let whole = total(&subsample.weights);
        shape.shares = shares.iter().map(|share| (share / whole) as f32).collect();
        let mut index = 0;
        model.solution.each_output_mut(|output| {
            let columns = self.columns.clone().chain(self.line().map(|(column, _)| column));
            let mean: f64 = columns.map(|column| output.coefficient(column) * means.get(&column).unwrap_or(&0.0)).sum();
            output.intercept += mean;
            shape.values.push(self.values(output).into_iter().map(|value| value - mean).collect());
            let mut fitted = vec![0.0; rows.len()];
            shape.add_to(&mut fitted, 1.0, index, design, &rows);
            shape.sds.push(mean_and_variance(fitted.into_iter().zip(subsample.weights.iter().copied())).1.sqrt());
            index += 1;
        });
        let variance =
            |output: &Solution| mean_and_variance(self.values(output).into_iter().zip(shares.iter().copied())).1;
        let solutions = model.path.solutions.iter().filter(|_| shape.is_curve());
        shape.path = solutions.map(|solution| solution.outputs().map(variance).sum::<f64>().sqrt()).collect();
        shape
    }
}

/// Replaces, in a model of the expanded design, all that speaks of the expansion's columns.
pub(crate) fn collapse(model: &mut Model, expansion: &Expansion, cv_problem: &CvProblem, subsample: &Subsample) {
    let width = model.feature_names.len();
    let mut end = width;
    let mut all = Vec::new();
    for term in &expansion.terms {
        all.push(Placed { expansion, term, columns: end..end + term.columns.len() });
        end += term.columns.len();
    }
    let means = HashMap::from_iter(model.selected.iter().map(|variable| (variable.column, variable.mean)));
    let (mut selected, expanded): (Vec<_>, Vec<_>) =
        std::mem::take(&mut model.selected).into_iter().partition(|variable| variable.column < width);
    let mut bent = Vec::new();
    for placed in &all {
        let own = expanded.iter().filter(|variable| placed.columns.contains(&variable.column));
        let Some(survives_1se) = own.map(|variable| variable.survives_1se).max() else { continue };
        let shape = placed.shape(model, &means, subsample);
        let columns = shape.axes.iter().flat_map(Axis::columns).map(|&column| (column, 1.0));
        for variable in rank(cv_problem, &Solution::new(0.0, columns.collect()), None) {
            match selected.iter_mut().find(|known| known.column == variable.column) {
                Some(known) => known.survives_1se = known.survives_1se.max(survives_1se),
                None => selected.push(Variable { survives_1se, ..variable }),
            }
        }
        bent.extend(placed.line().map(|(column, _)| column));
        model.shapes.push(shape);
    }
    model.selected = selected;
    model.shapes.sort_by(|a, b| b.sd().total_cmp(&a.sd()));
    model.solution.retain(|column| column < width && !bent.contains(&column));
    model.path_sds.retain(|&(column, _)| column < width);
    let Model { path, cv, votes, .. } = model;
    let curves = cv.iter_mut().flat_map(|cv| &mut cv.curves);
    for solution in curves.flat_map(|curve| &mut curve.fold_solutions).flatten().chain(&mut path.solutions) {
        solution.retain(|column| column < width);
    }
    if let Some(votes) = votes {
        *votes = votes_by_variable(votes, &all, cv_problem, width);
    }
}

/// A variable has the largest share among its line, its curve and its pairs. The votes are from the largest down.
fn votes_by_variable(votes: &[Vote], all: &[Placed], cv_problem: &CvProblem, width: usize) -> Vec<Vote> {
    let layout = &cv_problem.problem.layout;
    let group_of = |column: usize| {
        let place = (1..layout.width()).find(|&place| layout.columns[place].column == column);
        place.into_iter().flat_map(|place| layout.groups[layout.group_at(place)].places.clone())
    };
    let mut merged: IndexMap<usize, Vote> = IndexMap::new();
    for vote in votes {
        let sources = all.iter().filter(|placed| placed.columns.start == vote.column).flat_map(Placed::axes);
        let columns = sources.flat_map(|axis| group_of(axis.column())).map(|place| layout.columns[place].column);
        for column in columns.chain((vote.column < width).then_some(vote.column)) {
            merged.entry(column).or_insert(Vote { column, ..*vote });
        }
    }
    merged.into_values().collect()
}
