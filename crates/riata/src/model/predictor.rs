//! The part of a model that is applied to new rows.

use serde::{Deserialize, Serialize};

use super::{Logged, Note, Shape, Smearing, Survival};
use crate::{Axis, Classes, Encoding, Family, Label, Parameters, Solution, Source};

/// A fitted linear predictor, with all that is needed to read new rows, to predict, to explain and to score.
///
/// It knows nothing of how it was chosen. [`Model`](crate::Model) adds that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Predictor {
    /// The kind of target.
    pub family: Family,
    /// The values of the family's parameters.
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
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
    /// The predictors that are taken in logarithms, in the order of their columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<Logged>,
    /// If the target is taken in logarithms, the way back to its units.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub smearing: Option<Smearing>,
    /// The intercept and the coefficients.
    pub solution: Solution,
    /// The curves and the pairs, from the largest down.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Shape>,
    /// The columns with a coefficient or in a shape, from the largest contribution down. [`Predictor::effects`] has them by variable.
    #[serde(serialize_with = "super::file::write_variables")]
    pub selected: Vec<Variable>,
    /// The intercept of the null model.
    pub null_intercept: f64,
    /// Those of any further outputs.
    #[serde(default)]
    pub null_rest: Vec<f64>,
    /// The fit to the unpenalised variables alone, if there are those and others. The verdict is against it.
    #[serde(default)]
    pub covariates: Option<Solution>,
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
    /// The columns that its maker chose or left out. The report names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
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

impl Predictor {
    /// A coefficient for every predictor, zeros included, in the user's units, output after output.
    pub fn coefficients(&self) -> Vec<f64> {
        self.solution.outputs().flat_map(|output| output.dense(self.feature_names.len())).collect()
    }

    /// The names of the selected variables, from the largest contribution down.
    pub fn selected_names(&self) -> Vec<&str> {
        self.effects().iter().map(|effect| effect.term.name).collect()
    }

    /// The same model on the selected variables alone, so that the others need not be read.
    #[must_use]
    pub fn compact(&self) -> Self {
        let mut columns: Vec<usize> = self.effects().into_iter().flat_map(|effect| effect.term.columns).collect();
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
        let mut shapes = self.shapes.clone();
        for column in shapes.iter_mut().flat_map(|shape| &mut shape.axes).flat_map(Axis::columns_mut) {
            *column = place(*column).expect("a shape's columns are among the selected");
        }
        // A bound can hold an unpenalised variable at zero in this model, which then does not read its column.
        let is_readable = |solution: &&Solution| solution.used_columns().into_iter().all(|own| place(own).is_some());
        Self {
            feature_names: columns.iter().map(|&column| self.feature_names[column].clone()).collect(),
            encodings: self.encodings.iter().filter_map(encoding).collect(),
            logs: self.logs.iter().filter_map(|own| Some(Logged { column: place(own.column)?, ..*own })).collect(),
            solution: compacted(&self.solution),
            shapes,
            covariates: self.covariates.as_ref().filter(is_readable).map(compacted),
            outputs: self.outputs.clone(),
            survival: self.survival.clone(),
            null_rest: self.null_rest.clone(),
            selected: self.selected.iter().filter_map(variable).collect(),
            origin: self.origin.clone(),
            source: self.source.clone(),
            classes: self.classes.clone(),
            parameters: self.parameters.clone(),
            ..*self
        }
    }
}
