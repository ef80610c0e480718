//! Ways to go from the null model downwards. None of them knows how a model will be chosen.

mod centring;
mod exact;
mod grid;
mod network;
mod relaxed;
mod ridge;
mod scores;
mod twins;
mod walker;
mod working_set;

use grid::Top;
pub(crate) use grid::{Grid, LEAST_RATIO};
pub use network::History;
pub(crate) use network::{Trainer, USUAL_RATE};
pub(crate) use relaxed::BLENDS;

use crate::keywords;
use crate::memory::bytes_of;
use crate::penalty::Strength;
use crate::sums::{Study, Sums};
use crate::workers::Workers;
use crate::{Result, Solution};
pub(crate) use exact::Exact;

keywords! {
    /// What lambda is weighed against.
    Convention, "convention" {
        /// The mean loss, with the ridge part divided by the sd of a single numeric target.
        Glmnet = "glmnet",
        /// The mean loss, as in scikit-learn's `ElasticNet`.
        Mean = "mean",
        /// The summed loss, as in scikit-learn's `Ridge` and `LogisticRegression`.
        Sum = "sum",
    }
}

/// One stop on the way down, before each member scales it by the convention.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub lambda: f64,
    pub strength: Strength,
    pub convention: Convention,
}

/// How well a member is doing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    /// The measure on its held-out rows, or NaN if it has none.
    pub validation: f64,
    /// The share of the training deviance that is explained.
    pub explained: f64,
    /// For the first member, a number of variables that it has at least.
    pub fewest_variables: usize,
    /// The memory that the record of this point takes.
    pub kept_bytes: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Visit {
    pub lambda: f64,
    pub standing: Standing,
    pub gap: f64,
    pub solution: Option<Solution>,
}

impl Visit {
    /// What one takes besides its coefficients: itself in a list that doubles as it grows, and its score on the curve.
    const BYTES: usize = 2 * size_of::<Self>() + size_of::<f64>();
}

/// One member's walk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    /// One for each level of the grid.
    pub visits: Vec<Visit>,
    /// From a tracer with finer steps than the grid, those that are worth choosing from.
    pub between: Vec<Visit>,
    pub history: History,
    /// Pairs of columns: one that may enter, and a later copy of it that may not.
    pub twins: Vec<(usize, usize)>,
    /// Whether the target is constant on its training rows.
    pub constant: bool,
    /// For a relaxed fit, one for each level.
    refits: Vec<Option<relaxed::Refit>>,
    /// The intercepts when nothing else is fitted.
    pub null: Solution,
    /// For the first member, the fit to the unpenalised columns alone, if there are those and others.
    pub covariates: Option<Solution>,
    /// The measure on its held-out rows when nothing penalised is fitted.
    pub null_validation: f64,
    /// For the first member, the lambda before which the path ends because some member had no solution there.
    pub unsolved: Option<f64>,
}

impl Trace {
    /// Every model that the walk offers, in order.
    pub fn candidates(&self) -> impl Iterator<Item = (&Visit, &Solution)> + Clone {
        let visits = if self.between.is_empty() { &self.visits } else { &self.between };
        visits.iter().filter_map(|visit| Some((visit, visit.solution.as_ref()?)))
    }
}

/// Whose coefficients are kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Record {
    First,
    /// All but the first member's.
    Folds,
    All,
    None,
}

impl Record {
    fn keeps(self, member: usize) -> bool {
        self == Self::All || self == if member == 0 { Self::First } else { Self::Folds }
    }
}

/// Moves all members of a study down a path together.
trait Tracer {
    fn advance(&mut self, level: Level) -> Result<Vec<Standing>>;

    /// Whether it can go no lower.
    fn is_spent(&self) -> bool {
        false
    }

    fn finish(&mut self) -> Result<Vec<Trace>>;
}

/// A tracer whose members stand at solutions of the study's own problem.
trait Walkers {
    fn walkers(&self) -> (Vec<&walker::Walker>, &dyn Sums);
}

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
        return relax_if_asked(
            network::Network::new(study, exact, trainer, route.record, workers),
            study,
            route,
            workers,
            walk,
        );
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
