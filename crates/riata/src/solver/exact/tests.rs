//! The same problems through each inner solver, against the KKT conditions worked out from the rows.

use super::cost_model::InnerSolver;
use super::newton::Counters;
use super::*;
use crate::folds::FoldPlan;
use crate::penalty::norm;
use crate::prepare::PreparedFit;
use crate::{Convention, Data, Design, Family, Options, UNWATCHED};

const ROWS: usize = 60;
const COLUMNS: usize = 90;

#[derive(Clone, Copy, Debug)]
struct Case {
    family: Family,
    l1_ratio: f64,
    group_size: usize,
    is_sparse: bool,
}

/// Rows of predictors, and a target that suits the family.
fn table(case: Case) -> Result<(Vec<Vec<f64>>, Vec<f64>)> {
    let (mut rows, signal): (Vec<Vec<f64>>, Vec<f64>) = crate::simulate(COLUMNS, 1)?.take(ROWS).unzip();
    if case.is_sparse {
        rows.iter_mut().flatten().filter(|value| value.abs() < 1.5).for_each(|value| *value = 0.0);
    }
    let (mean, sd) = crate::statistics::mean_and_sd(&signal);
    let target = signal.iter().map(|value| (value - mean) / sd).map(|value| match case.family {
        Family::Binomial => f64::from(value > 0.0),
        Family::Poisson => (2.0 * value).exp().round(),
        _ => value,
    });
    Ok((rows, target.collect()))
}

/// The largest failure of a KKT condition, for unstandardised columns and the mean loss.
fn kkt_violation(case: Case, solution: &Solution, lambda: f64) -> Result<f64> {
    let (rows, target) = table(case)?;
    let coefficients = solution.dense(COLUMNS);
    let residual = |(row, target): (&Vec<f64>, f64)| {
        let predictor = solution.intercept + row.iter().zip(&coefficients).map(|(x, b)| x * b).sum::<f64>();
        match case.family {
            Family::Binomial => target - 1.0 / (1.0 + (-predictor).exp()),
            Family::Poisson => target - predictor.exp(),
            _ => target - predictor,
        }
    };
    let residuals = Vec::from_iter(rows.iter().zip(target).map(residual));
    let l1 = lambda * case.l1_ratio * (case.group_size as f64).sqrt();
    let l2 = lambda * (1.0 - case.l1_ratio);
    let mut worst = (residuals.iter().sum::<f64>() / ROWS as f64).abs();
    for (first, group) in (0..).step_by(case.group_size).zip(coefficients.chunks(case.group_size)) {
        let size = norm(group);
        let shrinkage = if size > 0.0 { l2 + l1 / size } else { 0.0 };
        let excess = (first..).zip(group).map(|(column, value): (usize, _)| {
            let correlation: f64 = rows.iter().zip(&residuals).map(|(row, residual)| row[column] * residual).sum();
            correlation / ROWS as f64 - shrinkage * value
        });
        worst = worst.max(norm(&Vec::from_iter(excess)) - if size > 0.0 { 0.0 } else { l1 });
    }
    Ok(worst)
}

/// Solves at these shares of the largest lambda with one inner solver, and checks every solution.
fn solve(case: Case, inner: InnerSolver, shares: &[f64]) -> Result<Counters> {
    let (rows, target) = table(case)?;
    let cells = rows.concat();
    let entries = cells.iter().enumerate().map(|(cell, &value)| (cell / COLUMNS, cell % COLUMNS, value));
    let design = match case.is_sparse {
        true => Design::from_entries(ROWS, COLUMNS, entries.filter(|entry| entry.2 != 0.0))?,
        false => Design::from_rows(&cells, ROWS, COLUMNS)?,
    };
    let data = Data::new(design, target);
    let groups = Vec::from_iter((0..COLUMNS).map(|column| (column / case.group_size) as f64));
    let prepared = PreparedFit::new(&data, &Options::new().family(case.family).groups(groups).standardize(false))?;
    prepared.run(1, UNWATCHED, |workers| {
        let plan = FoldPlan::plain(ROWS, &prepared.rows);
        let cv_problem = CvProblem::new(&prepared.problem, &plan, Measure::Deviance, workers)?;
        let mut solver = ExactSolver::start(&cv_problem, 1e-8, Record::FullFit, workers)?;
        solver.newtons[FULL_FIT].cost_model.forced = Some(inner);
        solver.newtons[FULL_FIT].counters = Counters::default();
        let top = solver.top() / case.l1_ratio.max(0.1);
        for share in shares {
            solver.advance(GridPoint::new(share * top, case.l1_ratio, Convention::Mean))?;
            let (solution, gap) = solver.solution(FULL_FIT);
            let violation = kkt_violation(case, &solution, share * top)?;
            assert!(gap <= 1e-8 && violation < 1e-6, "{case:?} at {share}: gap {gap}, violation {violation}");
        }
        Ok(solver.newtons[FULL_FIT].counters)
    })
}

#[test]
fn each_inner_solver_meets_the_kkt_conditions_by_itself() -> Result<()> {
    for family in [Family::Gaussian, Family::Binomial, Family::Poisson] {
        for (l1_ratio, group_size, is_sparse) in
            [(1.0, 1, false), (1.0, 1, true), (0.3, 1, false), (1.0, 3, false), (0.5, 9, true), (0.0, 1, false)]
        {
            let case = Case { family, l1_ratio, group_size, is_sparse };
            let shares = [0.8, 0.6, 0.4, 0.2, 0.1, 0.03];
            let by_factor = solve(case, InnerSolver::Factor, &shares)?;
            assert!(by_factor.active_set_solves > 0 && by_factor.sweeps == 0, "{case:?}: {by_factor:?}");
            let by_sweeps = solve(case, InnerSolver::Sweeps, &shares)?;
            assert!(by_sweeps.sweeps > 0 && by_sweeps.active_set_solves == 0, "{case:?}: {by_sweeps:?}");
            let by_steps = solve(case, InnerSolver::QuasiNewton, &shares)?;
            assert!(by_steps.quasi_newton_steps > 0, "{case:?}: {by_steps:?}");
            assert_eq!((by_steps.sweeps, by_steps.active_set_solves), (0, 0), "{case:?}");
        }
    }
    Ok(())
}

#[test]
fn a_step_that_overshoots_is_damped_or_halved() -> Result<()> {
    // From the null model straight to no penalty, a Newton step overshoots the exponential.
    let case = Case { family: Family::Poisson, l1_ratio: 1.0, group_size: 1, is_sparse: false };
    let by_factor = solve(case, InnerSolver::Factor, &[0.0])?;
    assert!(by_factor.rejections > 0 && by_factor.damped_solves > 0, "{by_factor:?}");
    let by_sweeps = solve(case, InnerSolver::Sweeps, &[0.0])?;
    assert!(by_sweeps.rejections > 0, "{by_sweeps:?}");
    Ok(())
}
