//! The cross-validated curve, and the two rules for choosing from it.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::folds::FoldPlan;
use crate::solver::FoldPath;
use crate::statistics::mean_and_variance;
use crate::{Measure, Penalty, Result, Solution, keywords};

keywords! {
    /// Which point of the cross-validated curve is chosen.
    Rule, "rule" {
        /// The lambda with the best mean score.
        Min = "min",
        /// The largest lambda within one standard error of that.
        OneStandardError = "1se",
    }
}

/// The folds' scores along one grid.
///
/// Its best value is a tuning score, and flatters the model: see [`assess`](crate::assess).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// With the penalty `auto`, the one that this curve is of. Ridge is the lasso with an `l1_ratio` of 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub penalty: Option<Penalty>,
    /// The mix of penalties.
    pub l1_ratio: f64,
    /// For a relaxed fit, the penalised solution's share in its blend with the refit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blend: Option<f64>,
    /// The grid, falling.
    pub lambdas: Vec<f64>,
    /// The folds' weighted mean score at each value.
    #[serde(deserialize_with = "crate::overflow::numbers")]
    pub mean: Vec<f64>,
    /// Its standard error.
    #[serde(deserialize_with = "crate::overflow::numbers")]
    pub se: Vec<f64>,
    /// The value with the best mean.
    pub lambda_min: f64,
    /// The largest value whose mean is within one standard error of the best.
    pub lambda_1se: f64,
    /// Each fold's scores. AUC is NaN for a fold of one class. Not kept in a model file.
    #[serde(skip)]
    pub fold_scores: Vec<Vec<f64>>,
    /// With `keep_folds`, each fold's solutions. Not kept in a model file.
    #[serde(skip)]
    pub fold_solutions: Vec<Vec<Solution>>,
}

/// How a model was tuned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrossValidation {
    /// How the folds were scored.
    pub measure: Measure,
    /// The rule that chose lambda.
    pub rule: Rule,
    /// The number of folds in one repeat.
    pub folds: usize,
    /// How many times they were drawn.
    pub repeats: usize,
    /// A curve for each penalty and value of `l1_ratio`, and for each blend of a relaxed fit.
    pub curves: Vec<Curve>,
    /// Which of the curves has the best score.
    pub best: usize,
    /// For each repeat, each row's fold, or -1 for a row that took no part. Not kept in a model file.
    #[serde(skip)]
    pub fold_ids: Vec<Vec<i32>>,
    /// With `keep_folds`, each row's linear predictors at the chosen lambda, from the folds that held it out.
    ///
    /// They are row after row, averaged over repeats, and NaN for a row that none held out. Not kept in a model file.
    #[serde(skip)]
    pub predictors: Vec<f64>,
}

/// The first place of the lowest value, so that a tie goes to the larger lambda.
pub(super) fn first_lowest(values: impl Iterator<Item = f64> + Clone) -> usize {
    let lowest = values.clone().fold(f64::INFINITY, f64::min);
    // Scores that are equal but for rounding are a tie too.
    values.into_iter().position(|value| value <= lowest + 1e-13 * lowest.abs()).unwrap_or(0)
}

impl Curve {
    /// From the paths of the folds, and the weight that each holds out.
    pub(crate) fn new(
        (l1_ratio, blend): (f64, Option<f64>),
        folds: &[FoldPath],
        weights: &[f64],
        repeats: usize,
        measure: Measure,
    ) -> Result<Self> {
        let lambdas: Vec<f64> = folds[0].points.iter().map(|point| point.lambda).collect();
        let fold_scores: Vec<Vec<f64>> =
            folds.iter().map(|fold| fold.points.iter().map(|point| point.metrics.validation).collect()).collect();
        let scored = fold_scores.iter().filter(|scores| !scores[0].is_nan()).count();
        require!(
            scored > 0,
            Data,
            "the measure {measure} needs a fold with a pair of rows to compare, and none has; use fewer folds or another measure"
        );
        let freedom = (scored as f64 / repeats as f64 - 1.0).max(1.0);
        let (mean, se): (Vec<f64>, Vec<f64>) = (0..lambdas.len())
            .map(|step| mean_and_variance(fold_scores.iter().map(|scores| scores[step]).zip(weights.iter().copied())))
            .map(|(mean, variance)| (mean, if mean.is_finite() { (variance / freedom).sqrt() } else { f64::INFINITY }))
            .unzip();
        let losses = mean.iter().map(|&mean| measure.as_loss(mean));
        let best = first_lowest(losses.clone());
        let within = losses.into_iter().position(|loss| loss <= measure.as_loss(mean[best]) + se[best]).unwrap_or(best);
        Ok(Self {
            penalty: None,
            l1_ratio,
            blend,
            lambda_min: lambdas[best],
            lambda_1se: lambdas[within],
            lambdas,
            mean,
            se,
            fold_scores,
            fold_solutions: Vec::new(),
        })
    }

    /// The place on the grid that a rule chooses.
    pub fn step(&self, rule: Rule) -> usize {
        let chosen = if rule == Rule::Min { self.lambda_min } else { self.lambda_1se };
        self.lambdas.iter().position(|&lambda| lambda == chosen).unwrap_or(0)
    }
}

impl CrossValidation {
    pub(crate) fn new(curves: Vec<Curve>, plan: &FoldPlan, measure: Measure, rule: Rule) -> Self {
        let best = first_lowest(curves.iter().map(|curve| measure.as_loss(curve.mean[curve.step(Rule::Min)])));
        let fold_ids = plan
            .partitions
            .iter()
            .map(|partition| partition.labels.iter().map(|label| label.cast_signed()).collect())
            .collect();
        Self {
            measure,
            rule,
            folds: (plan.folds.len() - 1) / plan.repeats,
            repeats: plan.repeats,
            curves,
            best,
            fold_ids,
            predictors: Vec::new(),
        }
    }

    /// The curve of the chosen `l1_ratio`.
    pub fn curve(&self) -> &Curve {
        &self.curves[self.best]
    }
}
