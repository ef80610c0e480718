//! Solves every path that the options ask for: one for each penalty and `l1_ratio`, with its blends if the fit is relaxed.

use crate::error::require;
use crate::folds::{FULL_FIT, FoldPlan};
use crate::objective::{CvProblem, Layout, Problem};
use crate::options::{Mix, Settings};
use crate::path::{Grid, PathSpec, adaptive, budget, solve_path};
use crate::prepare::PreparedFit;
use crate::runtime::Workers;
use crate::select::Selection;
use crate::solver::{BLENDS, FoldPath, GridPoint, PathPoint, Record};
use crate::{Penalty, Result};

/// Every fold's path, for one mix and one blend.
pub(crate) struct PathSet {
    pub mix: Mix,
    pub blend: Option<f64>,
    pub fold_paths: Vec<FoldPath>,
}

/// `problem` is the prepared one, with any curves and pairs added.
pub(crate) fn cv_problem<'a>(
    prepared: &PreparedFit,
    problem: &'a Problem,
    plan: &'a FoldPlan,
    workers: Workers,
) -> Result<CvProblem<'a>> {
    with_adaptive_weights(prepared, CvProblem::new(problem, plan, prepared.settings.measure, workers)?, workers)
}

/// Sets the adaptive lasso's weights, if that is the penalty.
pub(crate) fn with_adaptive_weights<'a>(
    prepared: &PreparedFit,
    mut cv_problem: CvProblem<'a>,
    workers: Workers,
) -> Result<CvProblem<'a>> {
    if prepared.settings.penalty == Penalty::Adaptive {
        adaptive::set_weights(&mut cv_problem, workers.part(0, usize::MAX))?;
    }
    Ok(cv_problem)
}

/// When several variables enter in one step of the grid and pass `max_features`, that step is cut into this many.
const FINER_STEPS: u32 = 32;

fn variable_count(prepared: &PreparedFit, layout: &Layout, point: &PathPoint) -> usize {
    let mut columns = point.solution.as_ref().map(|solution| solution.used_columns()).unwrap_or_default();
    let expanded = columns.split_off(columns.partition_point(|&column| column < prepared.data.design.columns()));
    for group in &layout.basis_groups {
        let is_used = layout.has_any(group, &expanded);
        columns.extend(group.sources.iter().filter(|_| is_used));
    }
    columns.sort();
    columns.chunk_by(|&a, &b| b < prepared.data.schema().variable_of(a).end).count()
}

/// A grid that also has the models which these paths stepped over on their way past `max_features`.
fn finer_grid(prepared: &PreparedFit, layout: &Layout, fold_paths: &[FoldPath], l1_ratio: f64) -> Option<Grid> {
    let points = &fold_paths[FULL_FIT].points;
    let most = prepared.settings.most_variables;
    let (small, rest) =
        points.split_at(points.iter().position(|point| variable_count(prepared, layout, point) > most)?);
    let last = small.last().filter(|last| variable_count(prepared, layout, last) < most)?.lambda;
    let below = rest[0].lambda;
    let between = (1..FINER_STEPS).map(|step| last * (below / last).powf(f64::from(step) / f64::from(FINER_STEPS)));
    let lambdas = small.iter().map(|point| point.lambda).chain(between);
    Some(Grid::Given(lambdas.map(|lambda| GridPoint::new(lambda, l1_ratio, prepared.settings.convention)).collect()))
}

/// Ends the paths before the first model with too many variables.
fn limit(prepared: &PreparedFit, layout: &Layout, fold_paths: &mut [FoldPath]) -> Result<()> {
    let most = prepared.settings.most_variables;
    let is_small = |point: &PathPoint| variable_count(prepared, layout, point) <= most;
    let count =
        fold_paths[prepared.settings.selection.shown_fold()].points.iter().take_while(|point| is_small(point)).count();
    require!(
        count > 0,
        Options,
        "every model on the path has more than max_features, {most}; unpenalised variables count too"
    );
    for fold_path in fold_paths {
        fold_path.points.truncate(count);
        fold_path.between.retain(is_small);
    }
    Ok(())
}

pub(crate) fn solve_paths(prepared: &PreparedFit, cv_problem: &CvProblem, workers: Workers) -> Result<Vec<PathSet>> {
    let settings = &prepared.settings;
    let layout = &cv_problem.problem.layout;
    let mut path_sets = Vec::new();
    // For Cox, the events count in place of the rows, as a censored row says far less.
    let events = || {
        cv_problem.plan.fold_counts(
            &cv_problem
                .plan
                .weighted_counts(&prepared.problem.weights, |row| prepared.encoded_target.values[row] > 0.0),
        )
    };
    let informative_rows = if prepared.encoded_target.risk_sets.is_some() {
        events()[0].training.effective()
    } else {
        cv_problem.rows(FULL_FIT)
    };
    let tall = informative_rows > prepared.data.design.columns() as f64;
    let record = match settings.selection {
        Selection::HoldOut => Record::Folds,
        Selection::Vote => Record::All,
        Selection::Curve if settings.keep_folds => Record::All,
        Selection::Curve => Record::FullFit,
    };
    let returned = match settings.selection {
        _ if settings.is_only_scored => Record::None,
        Selection::Vote if !settings.keep_folds => Record::FullFit,
        _ => record,
    };
    let mixes = settings.mixes();
    for (index, &mix) in mixes.iter().enumerate() {
        let l1_ratio = mix.l1_ratio;
        let search = |budget| {
            let Settings { convention, tol, aim, .. } = *settings;
            budget::find_lambda(
                cv_problem,
                budget::Search { budget, l1_ratio, convention, tol, aim },
                workers.part(0, usize::MAX),
            )
        };
        let spent = settings.budget.map(search).transpose()?;
        let (grid, l1_ratio) = spent.map_or_else(
            || settings.grid(mix, tall, layout.is_expanded()),
            |(grid_point, l1_ratio)| (Grid::Given(vec![grid_point]), l1_ratio),
        );
        let relaxes = settings.relaxes;
        let most_variables = settings.most_variables;
        let spec = PathSpec {
            grid: &grid,
            concave: mix.concave,
            tol: settings.tol,
            aim: settings.aim,
            record,
            returned,
            trainer: settings.trainer,
            relaxes,
            predicts: settings.is_at_minimum() && !settings.is_only_scored,
            most_variables,
        };
        let mut fold_paths = solve_path(cv_problem, spec, workers.part(index, mixes.len()))?;
        if most_variables < usize::MAX {
            let may_refine = !settings.has_given_grid() && settings.trainer.is_none();
            if let Some(grid) = &finer_grid(prepared, layout, &fold_paths, l1_ratio).filter(|_| may_refine) {
                fold_paths = solve_path(cv_problem, PathSpec { grid, ..spec }, workers.part(index, mixes.len()))?;
            }
            limit(prepared, layout, &mut fold_paths)?;
        }
        let mix = Mix { l1_ratio, ..mix };
        let blended = |(blend, share): (usize, f64)| PathSet {
            mix,
            blend: Some(share),
            fold_paths: fold_paths.iter().map(|fold_path| fold_path.blended(blend)).collect(),
        };
        let blends: Vec<PathSet> = BLENDS.into_iter().enumerate().filter(|_| relaxes).map(blended).collect();
        path_sets.push(PathSet { mix, blend: relaxes.then_some(1.0), fold_paths });
        path_sets.extend(blends);
    }
    Ok(path_sets)
}
