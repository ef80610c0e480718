//! What is recorded of each member along the path.

use super::History;
use crate::Solution;

/// The penalised solution's shares in the blends, besides the whole of it.
pub(crate) const BLENDS: [f64; 4] = [0.75, 0.5, 0.25, 0.0];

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
    pub const BYTES: usize = 2 * size_of::<Self>() + size_of::<f64>();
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
    pub refits: Vec<Option<Refit>>,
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
    /// The solution at each lambda, if they were kept.
    pub fn solutions(&self) -> Vec<Solution> {
        self.visits.iter().filter_map(|visit| visit.solution.clone()).collect()
    }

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
    pub fn keeps(self, member: usize) -> bool {
        self == Self::All || self == if member == 0 { Self::First } else { Self::Folds }
    }
}

/// One member's refit at one level.
#[derive(Clone, Debug)]
pub(crate) struct Refit {
    /// The measure on the held-out rows, for each of `BLENDS`.
    pub validations: [f64; BLENDS.len()],
    pub solution: Option<Solution>,
    pub gap: f64,
}

impl Trace {
    /// The walk with each point replaced by one of its `BLENDS`, where it has a refit.
    pub fn blended(&self, blend: usize) -> Self {
        let mut trace = Self { refits: Vec::new(), ..self.clone() };
        for (visit, refit) in
            trace.visits.iter_mut().zip(&self.refits).filter_map(|(visit, refit)| Some((visit, refit.as_ref()?)))
        {
            (visit.standing.validation, visit.gap) = (refit.validations[blend], visit.gap.max(refit.gap));
            visit.solution = visit
                .solution
                .as_ref()
                .zip(refit.solution.as_ref())
                .map(|(own, refit)| own.blend(BLENDS[blend], refit));
        }
        trace
    }
}
