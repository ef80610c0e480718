//! Ways to go from the null model downwards. None of them knows how a model will be chosen.

mod exact;
mod grid;
mod ridge;
mod solution;
mod twins;
mod walker;
mod working_set;

pub(crate) use grid::Grid;
pub use solution::Solution;

use crate::Result;
use crate::keywords;
use crate::penalty::Strength;
use crate::sums::Study;
use crate::workers::Workers;
use exact::Exact;

keywords! {
    /// What lambda is weighed against.
    Convention, "convention" {
        /// The mean loss, with the ridge part divided by the sd of a numeric target.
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
}

#[derive(Clone, Debug)]
pub(crate) struct Visit {
    pub lambda: f64,
    pub standing: Standing,
    pub gap: f64,
    pub solution: Option<Solution>,
}

/// One member's walk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    pub visits: Vec<Visit>,
    /// Pairs of columns: one that may enter, and a later copy of it that may not.
    pub twins: Vec<(usize, usize)>,
    /// Whether the target is constant on its training rows.
    pub constant: bool,
    pub null_intercept: f64,
}

/// Whose coefficients are kept.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Record {
    First,
    None,
}

impl Record {
    fn keeps(self, member: usize) -> bool {
        self == Self::First && member == 0
    }
}

/// Moves all members of a study down a path together.
trait Tracer {
    fn advance(&mut self, level: Level) -> Result<Vec<Standing>>;

    fn finish(&mut self) -> Result<Vec<Trace>>;
}

/// What to trace, and how closely.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub grid: &'a Grid,
    pub tol: f64,
    pub record: Record,
}

/// Every member's walk down the grid.
pub(crate) fn trace(study: &Study, route: Route, workers: Workers) -> Result<Vec<Trace>> {
    let mut exact = Exact::start(study, route.tol, route.record, workers)?;
    let top = exact.top();
    let walk = |tracer: &mut dyn Tracer| route.grid.walk(tracer, study, top, workers);
    if route.grid.is_ridge() && ridge::pays(study.problem) {
        drop(exact);
        return ridge::with_tracer(study, route, workers, walk);
    }
    walk(&mut exact)
}
