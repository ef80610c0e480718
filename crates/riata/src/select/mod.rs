//! Ways to choose a model from paths. None of them knows how the paths were traced.

mod curve;
mod vote;

pub use curve::{CrossValidation, Curve, Rule};
pub use vote::{Ballot, Vote};
pub(crate) use vote::{VoteRules, vote};

use crate::folds::FULL_FIT;
use crate::objective::CvProblem;
use crate::solver::{ExactSolver, FoldPath, PathPoint};
use crate::{Measure, Result, Solution};

/// An unpenalised logistic fit to wide data is wildly overconfident. This weight on half the squared
/// standardised coefficients, against the summed loss, tames the final fit.
const FINAL_RIDGE: f64 = 1.0;

/// How a model is chosen from the folds' paths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Selection {
    /// The full fit, at the lambda that the cross-validated curve prefers.
    Curve,
    /// The best point of one fold's own path, on its validation split.
    HoldOut,
    /// A refit to the variables that most folds vote for.
    Vote,
}

impl Selection {
    /// The fold whose path the model shows.
    pub fn shown_fold(self) -> usize {
        if self == Self::HoldOut { FULL_FIT + 1 } else { FULL_FIT }
    }
}

/// The chosen model.
#[derive(Default)]
pub(crate) struct Choice {
    pub lambda: Option<f64>,
    pub solution: Solution,
    pub gap: f64,
    /// What the `1se` rule would have chosen.
    pub strict: Option<Solution>,
    pub votes: Option<Vec<Vote>>,
    pub note: Option<String>,
}

impl From<&PathPoint> for Choice {
    fn from(point: &PathPoint) -> Self {
        Self {
            lambda: Some(point.lambda),
            solution: point.solution.clone().unwrap_or_default(),
            gap: point.gap,
            ..Self::default()
        }
    }
}

/// The fit to all rows at the lambda that the rule picks, or at the only one.
pub(crate) fn on_curve(whole: &FoldPath, cv: Option<&CrossValidation>) -> Choice {
    let strict = cv.and_then(|cv| whole.points[cv.curve().step(Rule::OneStandardError)].solution.clone());
    Choice { strict, ..Choice::from(&whole.points[cv.map_or(0, |cv| cv.curve().step(cv.rule))]) }
}

/// The point of one fold's path that predicts its held-out rows best.
pub(crate) fn best_on_validation(fold: &FoldPath, measure: Measure) -> Choice {
    let best = curve::first_lowest(fold.candidates().map(|(point, _)| measure.as_loss(point.metrics.validation)));
    fold.candidates().nth(best).map(|(point, _)| point.into()).unwrap_or_default()
}

/// Moves the full fit to these rising groups and the unpenalised ones, with next to no penalty.
pub(crate) fn refit(solver: &mut ExactSolver, cv_problem: &CvProblem, groups: &[usize], tol: f64) -> Result<()> {
    let mut sets = vec![None; cv_problem.plan.folds.len()];
    sets[FULL_FIT] = Some(groups);
    solver.refit(&sets, FINAL_RIDGE, tol)
}
