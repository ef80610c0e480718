//! The error for a failed solve in which unpenalised coefficients grew without bound.

use std::collections::BTreeSet;

use crate::folds::FULL_FIT;
use crate::linalg::largest_magnitude;
use crate::objective::CvProblem;
use crate::solver::fold_state::FoldState;
use crate::{Error, list_some};

/// When a solve fails, an unpenalised coefficient this many times the target's spread is named as the cause.
const RUNAWAY: f64 = 300.0;

/// Names the columns whose unpenalised coefficients have grown too large to certify, if there are any.
pub(super) fn diagnose(state: &FoldState, cv_problem: &CvProblem) -> Option<Error> {
    let FoldState { set, iterate, strength, .. } = state;
    let least = (RUNAWAY * state.spread()).max(0.1 * largest_magnitude(&iterate.coefficients));
    let is_free = |index: usize| {
        let has_l1 = strength.l1 * set.penalty.l1[index] > 0.0 && set.penalty.concave.is_none();
        !has_l1 && strength.l2 * set.penalty.l2[index] == 0.0
    };
    let huge = (0..set.slots.len()).filter(|&index| is_free(index) && iterate.coefficients[index].abs() >= least);
    let places = huge.map(|index| cv_problem.problem.locate(set.slots[index]).1).filter(|&place| place > 0);
    let columns = BTreeSet::from_iter(places.map(|place| cv_problem.problem.layout.columns[place].column));
    let name = |&column: &usize| match cv_problem.problem.names {
        Some(names) => format!("'{}'", names[column]),
        None => format!("'x{column}'"),
    };
    let names = Vec::from_iter(columns.iter().map(name));
    let rows = if set.fold == FULL_FIT { "" } else { " on the training rows of a fold" };
    let separates = if cv_problem.problem.loss().is_quadratic() { "" } else { ", or fit some rows perfectly" };
    (!names.is_empty()).then(|| {
        Error::Unbounded(format!(
            "with no penalty, the coefficients of {} grow too large to be determined{rows}. These columns are \
             almost copies of others{separates}. Leave one out, or give them a penalty",
            list_some(&names, 6)
        ))
    })
}
