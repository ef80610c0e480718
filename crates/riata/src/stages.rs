//! Fits that must come before the path: the adaptive lasso's weights, and the lambda of a budget.

use crate::kernels::{dot, total};
use crate::options::{Budget, Settings};
use crate::path::{Exact, Grid, Level, Record, Route, trace};
use crate::penalty::norm;
use crate::sums::Study;
use crate::workers::Workers;
use crate::{Convention, Result, Solution};

/// The tolerance of the first stage, which only sets weights, and the share of it to aim at.
const FIRST_STAGE: (f64, f64) = (1e-6, 1e-2);

/// How nearly a budget is spent, as a share of it.
const PRECISION: f64 = 1e-9;

/// Below this share of the largest lambda that matters, the bound no longer binds.
const UNBOUND: f64 = 1e-10;

fn solve(
    study: &Study,
    level: Level,
    (tol, aim): (f64, f64),
    record: Record,
    workers: Workers,
) -> Result<Vec<Solution>> {
    let route = Route {
        grid: &Grid::Given(vec![level]),
        tol,
        aim,
        record,
        trainer: None,
        relaxes: false,
        most_variables: usize::MAX,
    };
    Ok(trace(study, route, workers)?.into_iter().filter_map(|mut trace| trace.visits.pop()?.solution).collect())
}

/// Weights each member's l1 by how small a variable is in a ridge fit to that member's own rows.
///
/// The ridge weight is fixed by the shape of the data, as tuning it would let held-out rows in.
pub(crate) fn adapt(study: &mut Study, workers: Workers) -> Result<()> {
    let (layout, null) = (&study.problem.layout, Exact::start(study, FIRST_STAGE.0, Record::None, workers)?);
    let ridge = null.typical_curvature()? * (layout.width() - 1) as f64 / study.rows(0);
    drop(null);
    let solutions = solve(study, Level::new(ridge, 0.0, Convention::Mean), FIRST_STAGE, Record::All, workers)?;
    let emphases = |(member, solution): (usize, &Solution)| {
        let sizes = study.sizes(member, solution).into_iter().zip(&layout.groups);
        let sizes: Vec<f64> = sizes
            .map(|(sizes, group)| if group.is_free() { 0.0 } else { norm(&sizes) * group.l2 / group.l1 })
            .collect();
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let emphasis = |(size, group): (f64, &crate::problem::Group)| {
            if group.is_free() || largest == 0.0 { 1.0 } else { largest / size }
        };
        sizes.into_iter().zip(&layout.groups).map(emphasis).collect()
    };
    study.emphases = solutions.iter().enumerate().map(emphases).collect();
    Ok(())
}

/// The sums of the penalised norms and of their squares, each with its factor, for the first member.
pub(crate) fn spending(study: &Study, solution: &Solution) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for (number, sizes) in study.sizes(0, solution).into_iter().enumerate().filter(|(_, sizes)| total(sizes) > 0.0) {
        let size = if study.problem.by_output { total(&sizes) } else { norm(&sizes) };
        sums[0] += study.l1_factor(0, number) / study.scalings[0].discount(number) * size;
        sums[1] += study.problem.layout.groups[number].l2 * dot(&sizes, &sizes);
    }
    sums
}

/// The level whose solution just spends the budget, and its mix. Its lambda is 0 if the bound does not bind.
pub(crate) fn level_for(study: &Study, budget: Budget, settings: &Settings, workers: Workers) -> Result<(Level, f64)> {
    let null = Exact::start(study, settings.tol, Record::None, workers)?;
    let (top, unit) = (null.top(), null.strength_at(Level::new(2.0, 0.5, settings.convention)));
    drop(null);
    // The penalty must be a multiple of the bounded sum, whatever the convention makes of a lambda.
    let (rates, bound, l1_ratio) = match budget {
        Budget::Bound(bound) if settings.l1_ratios[0] == 0.0 => ([0.0, 1.0], bound, 0.0),
        Budget::Bound(bound) => (
            [1.0, 0.5 * unit.l2 * (1.0 - settings.l1_ratios[0]) / (unit.l1 * settings.l1_ratios[0])],
            bound,
            settings.l1_ratios[0],
        ),
        Budget::Experts { rates, bound } => {
            (rates, bound, rates[0] * unit.l2 / (rates[0] * unit.l2 + 2.0 * rates[1] * unit.l1))
        }
    };
    let level = |lambda: f64| Level::new(lambda, l1_ratio, settings.convention);
    let excess = |lambda: f64| -> Result<f64> {
        Ok(dot(
            &rates,
            &spending(study, &solve(study, level(lambda), (settings.tol, settings.aim), Record::First, workers)?[0]),
        ) / bound
            - 1.0)
    };
    let first = top / unit.l1 / l1_ratio.max(crate::path::LEAST_RATIO);
    // A lambda that spends too little and one that spends too much, each with its excess.
    let mut under = (first, if first > 0.0 { excess(first)? } else { -1.0 });
    while under.1 > 0.0 {
        under = (16.0 * under.0, excess(16.0 * under.0)?);
    }
    let mut over = under;
    while over.1 <= 0.0 {
        if over.0 <= UNBOUND * first {
            return Ok((level(0.0), l1_ratio));
        }
        (under, over) = (over, (0.25 * over.0, excess(0.25 * over.0)?));
    }
    // False position is exact on a straight piece of the lasso's path. Halving a stale end keeps it quick elsewhere.
    let (mut ends, mut last) = ([under, over], None);
    for _ in 0..100 {
        let [under, over] = ends;
        let lambda = under.0 + (over.0 - under.0) * under.1 / (under.1 - over.1);
        let found = excess(lambda)?;
        if found.abs() <= PRECISION || under.0 - over.0 <= 1e-13 * lambda {
            return Ok((level(lambda), l1_ratio));
        }
        let side = usize::from(found > 0.0);
        ends[1 - side].1 *= if last.replace(side) == Some(side) { 0.5 } else { 1.0 };
        ends[side] = (lambda, found);
    }
    Ok((level(ends[0].0), l1_ratio))
}
