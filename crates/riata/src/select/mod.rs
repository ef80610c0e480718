//! Ways to choose a model from paths. None of them knows how the paths were traced.

mod curve;
mod vote;

pub use curve::{CrossValidation, Curve, Rule};
pub use vote::{Ballot, Vote};
pub(crate) use vote::{VoteRules, vote};

use crate::solver::{Trace, Visit};
use crate::{Measure, Solution};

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

impl From<&Visit> for Choice {
    fn from(visit: &Visit) -> Self {
        Self {
            lambda: Some(visit.lambda),
            solution: visit.solution.clone().unwrap_or_default(),
            gap: visit.gap,
            ..Self::default()
        }
    }
}

/// The fit to all rows at the lambda that the rule picks, or at the only one.
pub(crate) fn on_curve(whole: &Trace, cv: Option<&CrossValidation>) -> Choice {
    let strict = cv.and_then(|cv| whole.visits[cv.curve().step(Rule::OneStandardError)].solution.clone());
    Choice { strict, ..Choice::from(&whole.visits[cv.map_or(0, |cv| cv.curve().step(cv.rule))]) }
}

/// The point of one fold's walk that predicts its held-out rows best.
pub(crate) fn best_on_validation(fold: &Trace, measure: Measure) -> Choice {
    let best = curve::first_lowest(fold.candidates().map(|(visit, _)| measure.as_loss(visit.standing.validation)));
    fold.candidates().nth(best).map(|(visit, _)| visit.into()).unwrap_or_default()
}
