//! The constrained form: the lambda whose solution has a given size.

use super::grid::LEAST_RATIO;
use super::solve_one;
use crate::folds::FULL_FIT;
use crate::linalg::{dot, total};
use crate::objective::CvProblem;
use crate::penalty::norm;
use crate::runtime::Workers;
use crate::solver::{ExactSolver, GridPoint, Record};
use crate::{Convention, Result, Solution};

/// A bound on the standardised coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Budget {
    /// On the penalty, scaled so that the absolute values, or for ridge the squares, have a weight of 1.
    Bound(f64),
    /// On the sums of the absolute values and of the squares, weighted by these rates.
    Experts { rates: [f64; 2], bound: f64 },
}

/// What the search for a budget's lambda needs to know.
#[derive(Clone, Copy)]
pub(crate) struct Search {
    pub budget: Budget,
    /// The mix, unless the experts' rates set it.
    pub l1_ratio: f64,
    pub convention: Convention,
    /// As in `PathSpec`.
    pub tol: f64,
    pub aim: f64,
}

/// How nearly a budget is spent, as a share of it.
const PRECISION: f64 = 1e-9;

/// Below this share of the largest lambda that matters, the bound no longer binds.
const UNBOUND: f64 = 1e-10;

/// The sums of the penalised norms and of their squares, each with its factor, for the full fit.
pub(crate) fn spending(cv_problem: &CvProblem, solution: &Solution) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for (number, sizes) in
        cv_problem.sizes(FULL_FIT, solution).into_iter().enumerate().filter(|(_, sizes)| total(sizes) > 0.0)
    {
        let size = if cv_problem.problem.by_output { total(&sizes) } else { norm(&sizes) };
        sums[0] += cv_problem.l1_factor(FULL_FIT, number) / cv_problem.scalings[FULL_FIT].discount(number) * size;
        sums[1] += cv_problem.problem.layout.groups[number].l2 * dot(&sizes, &sizes);
    }
    sums
}

/// The lambda whose solution just meets the budget, and its `l1_ratio`. Lambda is 0 if the bound does not bind.
pub(crate) fn find_lambda(cv_problem: &CvProblem, search: Search, workers: Workers) -> Result<(GridPoint, f64)> {
    let null = ExactSolver::start(cv_problem, search.tol, Record::None, workers)?;
    let top = null.top();
    let unit = null.strength_at(GridPoint::new(2.0, 0.5, search.convention));
    drop(null);
    // The penalty must be a multiple of the bounded sum, whatever the convention makes of a lambda.
    let (rates, bound, l1_ratio) = match search.budget {
        Budget::Bound(bound) if search.l1_ratio == 0.0 => ([0.0, 1.0], bound, 0.0),
        Budget::Bound(bound) => {
            ([1.0, 0.5 * unit.l2 * (1.0 - search.l1_ratio) / (unit.l1 * search.l1_ratio)], bound, search.l1_ratio)
        }
        Budget::Experts { rates, bound } => {
            (rates, bound, rates[0] * unit.l2 / (rates[0] * unit.l2 + 2.0 * rates[1] * unit.l1))
        }
    };
    let grid_point = |lambda: f64| GridPoint::new(lambda, l1_ratio, search.convention);
    let excess = |lambda: f64| -> Result<f64> {
        Ok(dot(
            &rates,
            &spending(
                cv_problem,
                &solve_one(cv_problem, grid_point(lambda), (search.tol, search.aim), Record::FullFit, workers)?[0],
            ),
        ) / bound
            - 1.0)
    };
    let first = top / unit.l1 / l1_ratio.max(LEAST_RATIO);
    // A lambda that spends too little and one that spends too much, each with its excess.
    let mut under = (first, if first > 0.0 { excess(first)? } else { -1.0 });
    while under.1 > 0.0 {
        under = (16.0 * under.0, excess(16.0 * under.0)?);
    }
    let mut over = under;
    while over.1 <= 0.0 {
        if over.0 <= UNBOUND * first {
            return Ok((grid_point(0.0), l1_ratio));
        }
        under = over;
        over = (0.25 * over.0, excess(0.25 * over.0)?);
    }
    // The Illinois method. False position is exact on a straight piece of the lasso's path, and halving the value at an
    // end that stays put keeps it quick elsewhere.
    let mut ends = [under, over];
    let mut last = None;
    for _ in 0..100 {
        let [under, over] = ends;
        let lambda = under.0 + (over.0 - under.0) * under.1 / (under.1 - over.1);
        let found = excess(lambda)?;
        if found.abs() <= PRECISION || under.0 - over.0 <= 1e-13 * lambda {
            return Ok((grid_point(lambda), l1_ratio));
        }
        let side = usize::from(found > 0.0);
        ends[1 - side].1 *= if last.replace(side) == Some(side) { 0.5 } else { 1.0 };
        ends[side] = (lambda, found);
    }
    Ok((grid_point(ends[0].0), l1_ratio))
}
