//! A fitted model: a predictor (`predictor`), the record of how it was selected (here), and its file (`file`).

mod calibration;
mod conformal;
mod diagnostics;
mod effects;
mod file;
mod findings;
mod logs;
mod note;
mod performance;
mod predict;
mod predictor;
mod shape;
mod survival;

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

pub use conformal::{Conformal, Intervals};
pub use diagnostics::{Band, Confusion, Diagnostics, Share};
pub use effects::{Contrast, Effect, Explanation, Output};
pub use file::FORMAT_VERSION;
pub use findings::{Estimate, Findings};
pub use logs::{Logged, Smearing};
pub use note::{Note, Severity};
pub(crate) use performance::HeldOut;
pub use performance::{Performance, Verdict};
pub use predictor::{Origin, Predictor, Variable};
pub use shape::Shape;
pub use survival::{Baseline, Survival};

use crate::solver::FoldPath;
use crate::{CrossValidation, History, Method, Penalty, Solution, Vote};

/// A [`Predictor`], with how it was chosen and how well it predicts.
///
/// It dereferences to its predictor, so `model.predict` and `model.solution` work as they read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// All that applying the model needs.
    #[serde(flatten)]
    pub predictor: Predictor,
    /// How the model was found.
    pub method: Method,
    /// The shape of the penalty.
    #[serde(default = "Penalty::usual")]
    pub penalty: Penalty,
    /// The parameter of a concave penalty. Older model files lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub concavity: Option<f64>,
    /// The number of rows it was fitted to.
    pub rows: usize,
    /// The number of subjects that those rows belong to, if the data says whose each is.
    #[serde(default)]
    pub subjects: Option<usize>,
    /// How many of the rows are in the positive class, or have an event.
    pub positives: Option<usize>,
    /// The strength of the penalty; `None` after a vote or `fdr`, which refit without one.
    pub lambda: Option<f64>,
    /// The mix of penalties: 1 for the lasso, 0 for ridge.
    pub l1_ratio: f64,
    /// For a relaxed fit, the penalised solution's share in its blend with the refit.
    #[serde(default)]
    pub blend: Option<f64>,
    /// For a fit under a bound on the penalty, that bound.
    #[serde(default)]
    pub budget: Option<f64>,
    /// For a fit to experts' rates, their degree of confidence in it.
    #[serde(default)]
    pub confidence: Option<f64>,
    /// The duality gap over the null model's loss: a bound on how far the fit is from optimal.
    #[serde(deserialize_with = "crate::overflow::number")]
    pub gap: f64,
    /// After a vote, each variable that was on any ballot, from the largest share down.
    pub votes: Option<Vec<Vote>>,
    /// The q-values, the stand-ins, the stability and the estimates.
    #[serde(default)]
    pub findings: Findings,
    /// The errors of the folds that chose lambda, for [`intervals`](Self::intervals).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conformal: Option<Conformal>,
    /// The training of each network that the model rests on.
    pub training: Vec<History>,
    /// The solutions along the grid, without any curves and pairs. Empty in a model that was loaded, if they were too many to save.
    #[serde(serialize_with = "file::write_path")]
    pub path: Path,
    /// The standard deviation of each column that is anywhere on the path, in rising order.
    #[serde(default, skip_serializing_if = "file::are_too_many")]
    pub path_sds: Vec<(usize, f64)>,
    /// The cross-validation, if there was one.
    pub cv: Option<CrossValidation>,
    /// Performance on a test set.
    pub test: Option<Performance>,
    /// Performance from [`assess`](crate::assess).
    pub assessment: Option<Performance>,
    /// Things the user should know.
    pub notes: Vec<Note>,
}

/// Solutions on all training rows, one for each lambda.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Path {
    /// The values of lambda, falling.
    pub lambdas: Vec<f64>,
    /// The solution at each.
    pub solutions: Vec<Solution>,
    /// Each solution's duality gap.
    #[serde(deserialize_with = "crate::overflow::numbers")]
    pub gaps: Vec<f64>,
    /// The share of the training deviance that each explains.
    #[serde(deserialize_with = "crate::overflow::numbers")]
    pub explained: Vec<f64>,
}

impl Path {
    pub(crate) fn new(fold_path: &mut FoldPath) -> Self {
        let mut path = Self::default();
        for point in &mut fold_path.points {
            path.lambdas.push(point.lambda);
            path.solutions.extend(point.solution.take());
            path.gaps.push(point.gap);
            path.explained.push(point.metrics.explained);
        }
        path
    }
}

impl Model {
    /// The notes that cast doubt on the result.
    pub fn doubts(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(|note| note.severity >= Severity::Check)
    }

    /// After a vote, each variable that was on any ballot, from the largest share down.
    pub fn votes_by_name(&self) -> Vec<(&str, &Vote)> {
        let mut votes: Vec<_> =
            self.votes.iter().flatten().map(|vote| (self.term_of(vote.column).name, vote)).collect();
        votes.dedup_by_key(|(name, _)| *name);
        votes
    }
}

impl Deref for Model {
    type Target = Predictor;

    fn deref(&self) -> &Predictor {
        &self.predictor
    }
}

impl DerefMut for Model {
    fn deref_mut(&mut self) -> &mut Predictor {
        &mut self.predictor
    }
}
