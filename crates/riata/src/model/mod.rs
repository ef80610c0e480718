//! A fitted model: all that predicting and explaining need.

mod diagnostics;
mod effects;
mod file;
mod note;
mod performance;
mod predict;
mod survival;

use serde::{Deserialize, Serialize};

pub use diagnostics::{Band, Confusion, Diagnostics, Share};
pub use effects::{Contrast, Effect, Explanation, Output};
pub use file::FORMAT_VERSION;
pub use note::{Note, Severity};
pub(crate) use performance::HeldOut;
pub use performance::{Performance, Verdict};
pub use survival::{Baseline, Survival};

use crate::solver::FoldPath;
use crate::{Classes, CrossValidation, Encoding, Family, History, Label, Method, Penalty, Solution, Source, Vote};

/// A fitted model, with how it was chosen and how well it predicts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Model {
    /// The kind of target.
    pub family: Family,
    /// How the model was found.
    pub method: Method,
    /// The shape of the penalty.
    #[serde(default = "Penalty::usual")]
    pub penalty: Penalty,
    /// The names of the target, the weights and the offset.
    pub source: Source,
    /// The classes of a logistic model.
    pub classes: Option<Classes>,
    /// The classes of a multinomial model, or the names of several targets. Otherwise empty.
    #[serde(default)]
    pub outputs: Vec<Label>,
    /// What a Cox model has besides its coefficients.
    #[serde(default)]
    pub survival: Option<Survival>,
    /// The name of every column that was offered. A level's is `variable=level`.
    pub feature_names: Vec<String>,
    /// The variables that are not plain numbers.
    #[serde(default)]
    pub encodings: Vec<Encoding>,
    /// The number of rows it was fitted to.
    pub rows: usize,
    /// The number of subjects that those rows belong to, if the data says whose each is.
    #[serde(default)]
    pub subjects: Option<usize>,
    /// How many of the rows are in the positive class, or have an event.
    pub positives: Option<usize>,
    /// The strength of the penalty; `None` after a vote, which refits without one.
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
    /// The intercept and the coefficients.
    pub solution: Solution,
    /// The duality gap over the null model's loss: a bound on how far the fit is from optimal.
    #[serde(deserialize_with = "crate::overflow::number")]
    pub gap: f64,
    /// The columns with a coefficient, from the largest contribution down. [`Model::effects`] has them by variable.
    pub selected: Vec<Variable>,
    /// After a vote, each variable that was on any ballot, from the largest share down.
    pub votes: Option<Vec<Vote>>,
    /// The training of each network that the model rests on.
    pub training: Vec<History>,
    /// The intercept of the null model.
    pub null_intercept: f64,
    /// Those of any further outputs.
    #[serde(default)]
    pub null_rest: Vec<f64>,
    /// The fit to the unpenalised variables alone, if there are those and others. The verdict is against it.
    #[serde(default)]
    pub covariates: Option<Solution>,
    /// The solutions along the grid.
    pub path: Path,
    /// The standard deviation of each column that is anywhere on the path, in rising order.
    #[serde(default)]
    pub path_sds: Vec<(usize, f64)>,
    /// The cross-validation, if there was one.
    pub cv: Option<CrossValidation>,
    /// Performance on a test set.
    pub test: Option<Performance>,
    /// Performance from [`assess`](crate::assess).
    pub assessment: Option<Performance>,
    /// Things the user should know.
    pub notes: Vec<Note>,
    /// Where it came from.
    #[serde(default)]
    pub origin: Origin,
}

/// How a model came about, as far as its maker has said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The command that reproduces it.
    pub command: Option<String>,
    /// The separator of its table's cells and the decimal mark that the table showed.
    pub marks: Option<(char, char)>,
    /// The predictors that its table wrote with per cent signs.
    #[serde(default)]
    pub percents: Vec<String>,
}

/// A column that a model uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// Its position among the predictors.
    pub column: usize,
    /// Its mean over the training rows, which stands in for a missing cell.
    pub mean: f64,
    /// Its standard deviation there.
    pub sd: f64,
    /// Whether the stricter `1se` rule keeps it too. `None` without a cross-validated lambda.
    pub survives_1se: Option<bool>,
    /// Whether it was forced in, and so is no finding.
    #[serde(default)]
    pub is_unpenalized: bool,
    /// Its lowest and highest training values, if it is a number or a date from a table.
    #[serde(default)]
    pub range: Option<(f64, f64)>,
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
    /// A coefficient for every predictor, zeros included, in the user's units, output after output.
    pub fn coefficients(&self) -> Vec<f64> {
        self.solution.outputs().flat_map(|output| output.dense(self.feature_names.len())).collect()
    }

    /// The names of the selected variables, from the largest contribution down.
    pub fn selected_names(&self) -> Vec<&str> {
        self.effects().iter().map(|effect| effect.predictor.name).collect()
    }

    /// The notes that cast doubt on the result.
    pub fn doubts(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(|note| note.severity >= Severity::Check)
    }

    /// The same model on the selected variables alone, so that the others need not be read.
    #[must_use]
    pub fn compact(&self) -> Self {
        let mut columns: Vec<usize> = self.effects().into_iter().flat_map(|effect| effect.predictor.columns).collect();
        columns.sort_unstable();
        let place = |column: usize| columns.binary_search(&column).ok();
        let encoding = |encoding: &Encoding| Some(Encoding { column: place(encoding.column)?, ..encoding.clone() });
        let variable = |variable: &Variable| Some(Variable { column: place(variable.column)?, ..*variable });
        let kept = |output: &Solution| {
            Solution::new(
                output.intercept,
                output.terms().filter_map(|(column, value)| Some((place(column)?, value))).collect(),
            )
        };
        let compacted = |solution: &Solution| Solution::joined(solution.outputs().map(kept));
        // A bound can hold an unpenalised variable at zero in this model, which then does not read its column.
        let is_readable = |solution: &&Solution| solution.used_columns().into_iter().all(|own| place(own).is_some());
        Self {
            feature_names: columns.iter().map(|&column| self.feature_names[column].clone()).collect(),
            encodings: self.encodings.iter().filter_map(encoding).collect(),
            solution: compacted(&self.solution),
            covariates: self.covariates.as_ref().filter(is_readable).map(compacted),
            outputs: self.outputs.clone(),
            survival: self.survival.clone(),
            null_rest: self.null_rest.clone(),
            selected: self.selected.iter().filter_map(variable).collect(),
            path_sds: Vec::new(),
            origin: self.origin.clone(),
            path: Path::default(),
            source: self.source.clone(),
            classes: self.classes.clone(),
            votes: None,
            training: Vec::new(),
            cv: None,
            test: None,
            assessment: None,
            notes: Vec::new(),
            ..*self
        }
    }
}
