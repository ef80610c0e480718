//! What is recorded of each fold along the path.

use super::History;
use crate::Solution;
use crate::folds::FULL_FIT;

/// The penalised solution's shares in the blends, besides the whole of it.
pub(crate) const BLENDS: [f64; 4] = [0.75, 0.5, 0.25, 0.0];

/// What the grid needs to know of a fold at one lambda, to decide whether to go on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Metrics {
    /// The measure on its held-out rows, or NaN if it has none.
    pub validation: f64,
    /// The share of the training deviance that is explained.
    pub explained: f64,
    /// For the full fit, a lower bound on its number of variables. 0 for the other folds.
    pub fewest_variables: usize,
    /// The memory that the record of this point takes.
    pub kept_bytes: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct PathPoint {
    pub lambda: f64,
    pub metrics: Metrics,
    pub gap: f64,
    pub solution: Option<Solution>,
}

impl PathPoint {
    /// The memory that a point takes besides its coefficients: its place in a list that doubles as it grows, and its
    /// score.
    pub const BYTES: usize = 2 * size_of::<Self>() + size_of::<f64>();
}

/// One fold's path.
#[derive(Clone, Debug, Default)]
pub(crate) struct FoldPath {
    /// One for each lambda of the grid.
    pub points: Vec<PathPoint>,
    /// From a network, the epochs between the grid's lambdas that are candidates for the model.
    pub between: Vec<PathPoint>,
    pub history: History,
    /// Pairs of columns: one that may enter, and a later copy of it that may not.
    pub duplicates: Vec<(usize, usize)>,
    /// Whether the target is constant on its training rows.
    pub constant: bool,
    /// For a relaxed fit, one for each lambda.
    pub refits: Vec<Option<Refit>>,
    /// The intercepts when nothing else is fitted.
    pub null: Solution,
    /// For the full fit, the solution with the unpenalised columns alone, if there are both kinds of column.
    pub covariates: Option<Solution>,
    /// The measure on its held-out rows when nothing penalised is fitted.
    pub null_validation: f64,
    /// Some of the rows that it holds out, and their linear predictors near the best lambda, without any offset.
    pub held_out: Option<(Vec<usize>, Vec<f64>)>,
    /// For the full fit, the lambda before which the path ends because some fold had no solution there.
    pub unsolved: Option<f64>,
}

impl FoldPath {
    /// The solution at each lambda, if they were kept.
    pub fn solutions(&self) -> Vec<Solution> {
        self.points.iter().filter_map(|point| point.solution.clone()).collect()
    }

    /// Every model that the path offers, in order.
    pub fn candidates(&self) -> impl Iterator<Item = (&PathPoint, &Solution)> + Clone {
        let points = if self.between.is_empty() { &self.points } else { &self.between };
        points.iter().filter_map(|point| Some((point, point.solution.as_ref()?)))
    }
}

/// The folds whose coefficients are kept at each lambda. The others keep only their scores.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Record {
    FullFit,
    /// All but the full fit.
    Folds,
    All,
    None,
}

impl Record {
    pub fn keeps(self, fold: usize) -> bool {
        self == Self::All || self == if fold == FULL_FIT { Self::FullFit } else { Self::Folds }
    }
}

/// One fold's refit at one lambda.
#[derive(Clone, Debug)]
pub(crate) struct Refit {
    /// The measure on the held-out rows, for each of `BLENDS`.
    pub validations: [f64; BLENDS.len()],
    pub solution: Option<Solution>,
    pub gap: f64,
}

impl FoldPath {
    /// The path with each point replaced by one of its `BLENDS`, where it has a refit.
    pub fn blended(&self, blend: usize) -> Self {
        let mut fold_path = Self { refits: Vec::new(), ..self.clone() };
        for (point, refit) in
            fold_path.points.iter_mut().zip(&self.refits).filter_map(|(point, refit)| Some((point, refit.as_ref()?)))
        {
            point.metrics.validation = refit.validations[blend];
            point.gap = point.gap.max(refit.gap);
            point.solution = point
                .solution
                .as_ref()
                .zip(refit.solution.as_ref())
                .map(|(own, refit)| own.blend(BLENDS[blend], refit));
        }
        fold_path
    }
}
