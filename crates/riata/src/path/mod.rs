//! Ways to go from the null model downwards. None of them knows how a model will be chosen.

pub(crate) mod adaptive;
pub(crate) mod budget;
mod grid;
mod relaxed;
mod ridge;

pub(crate) use grid::Grid;
use grid::Top;

use crate::objective::Study;
use crate::runtime::{Workers, bytes_of};
use crate::solver::{BLENDS, Exact, Level, Network, Record, Trace, Tracer, Trainer, Visit, Walkers};
use crate::{Result, Solution};

/// What to trace, and how closely.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub grid: &'a Grid,
    pub tol: f64,
    /// The share of `tol` to work towards, though rounding may not allow it.
    pub aim: f64,
    pub record: Record,
    /// Without one, the exact solver traces the path.
    pub trainer: Option<Trainer>,
    pub relaxes: bool,
    /// The walk may end once the first member has more.
    pub most_variables: usize,
}

impl Route<'_> {
    /// How many times a solution is held: with its refit and their blends, or with a fold's copy in the result.
    fn copies(self) -> usize {
        (if self.relaxes { 2 + BLENDS.len() } else { 1 }) * if self.record == Record::All { 2 } else { 1 }
    }

    /// Ridge keeps every coefficient, so the memory for its solutions is known in advance.
    fn ridge_bytes(self, study: &Study) -> usize {
        let kept = (0..study.scalings.len()).filter(|&member| self.record.keeps(member)).count();
        bytes_of([self.copies(), kept, self.grid.len(), study.problem.slot_count(), Solution::TERM_BYTES])
    }
}

/// Every member's walk down the grid.
pub(crate) fn trace(study: &Study, route: Route, workers: Workers) -> Result<Vec<Trace>> {
    let mut exact = Exact::start(study, route.tol, route.record, workers)?;
    exact.aim = route.aim;
    let for_visits = bytes_of([route.copies(), study.scalings.len(), route.grid.len(), Visit::BYTES]);
    let for_ridge = if route.grid.is_ridge() { route.ridge_bytes(study) } else { 0 };
    study.problem.memory.require(for_visits + for_ridge, Study::need_for_solutions)?;
    let top = Top { l1: exact.top(), spread: exact.spread() };
    let has_groups = |is_free: bool| study.problem.layout.groups[1..].iter().any(|group| group.is_free() == is_free);
    let covariates = (has_groups(true) && has_groups(false)).then(|| exact.solution(0).0);
    let walk = |tracer: &mut dyn Tracer| {
        let mut traces = route.grid.walk(tracer, study, top, route, workers)?;
        traces[0].covariates = covariates;
        Ok(traces)
    };
    if let Some(trainer) = route.trainer {
        return relax_if_asked(Network::new(study, exact, trainer, route.record, workers), study, route, workers, walk);
    }
    if route.grid.is_ridge() && study.has_rows() && ridge::pays(study, route) {
        drop(exact);
        return ridge::with_tracer(study, route, workers, walk);
    }
    relax_if_asked(exact, study, route, workers, walk)
}

fn relax_if_asked(
    mut tracer: impl Tracer + Walkers,
    study: &Study,
    route: Route,
    workers: Workers,
    walk: impl FnOnce(&mut dyn Tracer) -> Result<Vec<Trace>>,
) -> Result<Vec<Trace>> {
    if route.relaxes {
        walk(&mut relaxed::Relaxed::new(tracer, study, route.tol, route.record, workers)?)
    } else {
        walk(&mut tracer)
    }
}

/// The solutions that `record` keeps, at one lambda. `aim` is as in `Route`.
fn solve_one(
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
