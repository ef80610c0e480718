//! All the walks down a path that a job's options ask for.

use crate::error::require;
use crate::folds::Plan;
use crate::objective::Study;
use crate::options::Settings;
use crate::path::{Grid, Route, adaptive, budget, trace};
use crate::prepare::Job;
use crate::runtime::Workers;
use crate::solver::{BLENDS, Level, Record, Trace, Visit};
use crate::{Method, Penalty, Result};

/// Every member's trace, for one mix and one blend.
pub(crate) struct Walk {
    pub l1_ratio: f64,
    pub blend: Option<f64>,
    pub traces: Vec<Trace>,
}

pub(crate) fn study<'a>(job: &'a Job, plan: &'a Plan, workers: Workers) -> Result<Study<'a>> {
    with_adaptive_weights(job, Study::new(&job.problem, plan, job.settings.measure, workers)?, workers)
}

/// The study, after any stage that must come before its paths.
pub(crate) fn with_adaptive_weights<'a>(job: &Job, mut study: Study<'a>, workers: Workers) -> Result<Study<'a>> {
    if job.settings.penalty == Penalty::Adaptive {
        adaptive::set_weights(&mut study, workers.part(0, usize::MAX))?;
    }
    Ok(study)
}

/// Steps that are put into one of the grid, where several variables enter at once and pass `max_features`.
const FINER_STEPS: u32 = 32;

fn variable_count(job: &Job, visit: &Visit) -> usize {
    let columns = visit.solution.as_ref().map(|solution| solution.used_columns()).unwrap_or_default();
    columns.chunk_by(|&a, &b| b < job.data.schema().variable_of(a).end).count()
}

/// A grid that also has the models which these traces stepped over on their way past `max_features`.
fn finer_grid(job: &Job, traces: &[Trace], l1_ratio: f64) -> Option<Grid> {
    let (visits, most) = (&traces[0].visits, job.settings.most_variables);
    let (small, rest) = visits.split_at(visits.iter().position(|visit| variable_count(job, visit) > most)?);
    let (last, below) = (small.last().filter(|last| variable_count(job, last) < most)?.lambda, rest[0].lambda);
    let between = (1..FINER_STEPS).map(|step| last * (below / last).powf(f64::from(step) / f64::from(FINER_STEPS)));
    let lambdas = small.iter().map(|visit| visit.lambda).chain(between);
    Some(Grid::Given(lambdas.map(|lambda| Level::new(lambda, l1_ratio, job.settings.convention)).collect()))
}

/// Ends the traces before the first model with too many variables.
fn limit(job: &Job, traces: &mut [Trace]) -> Result<()> {
    let most = job.settings.most_variables;
    let is_small = |visit: &Visit| variable_count(job, visit) <= most;
    let count = traces[job.settings.method.shown_member()].visits.iter().take_while(|visit| is_small(visit)).count();
    require!(
        count > 0,
        Options,
        "every model on the path has more than max_features, {most}; unpenalised variables count too"
    );
    for trace in traces {
        trace.visits.truncate(count);
        trace.between.retain(is_small);
    }
    Ok(())
}

pub(crate) fn trace_all(job: &Job, study: &Study, workers: Workers) -> Result<Vec<Walk>> {
    let (settings, mut walks) = (&job.settings, Vec::new());
    // A censored row says far less than an event.
    let events = || study.plan.sides(&study.plan.headcounts(&job.problem.weights, |row| job.outcome.values[row] > 0.0));
    let telling = if job.outcome.risk_sets.is_some() { events()[0].training.effective() } else { study.rows(0) };
    let tall = telling > job.data.design.columns() as f64;
    let record = match settings.method {
        Method::StandardNeural => Record::Folds,
        method if method.votes() || settings.keep_folds => Record::All,
        _ => Record::First,
    };
    for (index, &l1_ratio) in settings.l1_ratios.iter().enumerate() {
        let search = |budget| {
            let Settings { convention, tol, aim, .. } = *settings;
            budget::level_for(
                study,
                budget::Search { budget, l1_ratio, convention, tol, aim },
                workers.part(0, usize::MAX),
            )
        };
        let spent = settings.budget.map(search).transpose()?;
        let (grid, l1_ratio) = spent
            .map_or_else(|| settings.grid(l1_ratio, tall), |(level, l1_ratio)| (Grid::Given(vec![level]), l1_ratio));
        let (relaxes, most_variables) = (settings.relaxes, settings.most_variables);
        let route = Route {
            grid: &grid,
            tol: settings.tol,
            aim: settings.aim,
            record,
            trainer: settings.trainer,
            relaxes,
            most_variables,
        };
        let mut traces = trace(study, route, workers.part(index, settings.l1_ratios.len()))?;
        if most_variables < usize::MAX {
            let may_refine = !settings.has_given_grid() && settings.trainer.is_none();
            if let Some(grid) = &finer_grid(job, &traces, l1_ratio).filter(|_| may_refine) {
                traces = trace(study, Route { grid, ..route }, workers.part(index, settings.l1_ratios.len()))?;
            }
            limit(job, &mut traces)?;
        }
        let blended = |(blend, share): (usize, f64)| Walk {
            l1_ratio,
            blend: Some(share),
            traces: traces.iter().map(|trace| trace.blended(blend)).collect(),
        };
        let blends: Vec<Walk> = BLENDS.into_iter().enumerate().filter(|_| relaxes).map(blended).collect();
        walks.push(Walk { l1_ratio, blend: relaxes.then_some(1.0), traces });
        walks.extend(blends);
    }
    Ok(walks)
}
