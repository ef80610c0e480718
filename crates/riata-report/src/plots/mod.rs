//! Plots as SVG. Each is drawn from the model alone, so a saved model gives them all.

mod axis;
mod chart;
mod choice;
pub(crate) mod effects;
mod path;
mod predictions;

use chart::Chart;
pub(crate) use choice::comparison_plots;
use riata::{Error, Model, Result, keywords};

keywords! {
    /// What a plot shows.
    Plot, "kind" {
        /// The coefficients as lambda falls.
        Path = "path",
        /// Each curve, line and pair, in the data's units.
        Effects = "effects",
        /// The cross-validated error, with its band and both rules.
        Curve = "cv",
        /// Each variable's share of the ballots.
        Votes = "votes",
        /// The network's errors by epoch.
        Training = "training",
        /// Held-out predictions against the actual values.
        Predictions = "predictions",
        /// The ROC curve of held-out predictions.
        Roc = "roc",
        /// Held-out probabilities against how often the class occurred.
        Calibration = "calibration",
        /// The survival of held-out rows, in thirds by predicted risk.
        Survival = "survival",
    }
}

/// The model's charts of one kind, and what it takes to have any. Several targets have a chart each.
pub(crate) fn charts(model: &Model, kind: Plot) -> (Vec<Chart>, String) {
    const HELD_OUT: &str = "and performance from a test set or from assess";
    let (chart, needs) = match kind {
        Plot::Path if model.path.lambdas.is_empty() => {
            (None, "a new fit, as this path was too large to save".to_owned())
        }
        Plot::Path => (path::chart(model), "several values of lambda, and a variable that enters".to_owned()),
        Plot::Effects => return (effects::charts(model), "a variable that is selected".to_owned()),
        Plot::Curve => (choice::curve(model), "cross-validation over several values of lambda".to_owned()),
        Plot::Votes => (choice::votes(model), "a voting method, and a variable on some ballot".to_owned()),
        Plot::Training => (choice::training(model), "a neural method".to_owned()),
        Plot::Predictions => return (predictions::against_actual(model), format!("a numeric target, {HELD_OUT}")),
        Plot::Roc => (predictions::roc(model), format!("classes, {HELD_OUT}")),
        Plot::Calibration => (predictions::calibration(model), format!("classes, {HELD_OUT}")),
        Plot::Survival => (predictions::survival(model), format!("the family cox, {HELD_OUT}")),
    };
    (Vec::from_iter(chart), needs)
}

/// One plot, or an error that says why this model has none of that kind.
pub fn plot(model: &Model, kind: Plot) -> Result<String> {
    match charts(model, kind) {
        (charts, needs) if charts.is_empty() => {
            Err(Error::Options(format!("this model has no {kind} plot, which takes {needs}")))
        }
        (charts, _) => Ok(chart::stacked(&charts)),
    }
}
