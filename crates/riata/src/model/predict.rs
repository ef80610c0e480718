//! Applying a model to rows.

use super::{HeldOut, Performance, Predictor};
use crate::data::{by_output, transposed};
use crate::error::require;
use crate::family::EncodedTarget;
use crate::linalg::add_scaled;
use crate::prepare::coding::TargetCoding;
use crate::{Data, Design, Label, Result, Solution};

impl Solution {
    /// The linear predictors, output after output, as the offset is given.
    pub(crate) fn apply(&self, design: &Design, offset: Option<&[f64]>) -> Vec<f64> {
        let mut predictor = Vec::new();
        for output in self.outputs() {
            let start = predictor.len();
            predictor.resize(start + design.rows(), output.intercept);
            design.add_product(output.terms(), &mut predictor[start..]);
        }
        add_scaled(&mut predictor, 1.0, offset.unwrap_or_default());
        predictor
    }
}

impl Predictor {
    /// The number of linear predictors in a row: one for each class of a multinomial model, or for each target.
    pub fn output_count(&self) -> usize {
        self.outputs.len().max(1)
    }

    /// Each row's linear predictors, row after row. The design has the columns that the model was offered, in order.
    ///
    /// For a model with an exposure, the offset is its logarithm.
    pub fn linear_predictor(&self, design: &Design, offset: Option<&[f64]>) -> Result<Vec<f64>> {
        Ok(self.by_row(self.apply(design, self.check_rows(design, offset)?.as_deref())))
    }

    fn by_row(&self, values: Vec<f64>) -> Vec<f64> {
        if self.output_count() == 1 { values } else { transposed(&values, values.len() / self.output_count()) }
    }

    /// Returns the offset, output after output.
    pub(super) fn check_rows(&self, design: &Design, offset: Option<&[f64]>) -> Result<Option<Vec<f64>>> {
        let width = self.feature_names.len();
        let kind = if self.source.is_exposure { "exposure" } else { "offset" };
        require!(
            design.columns() == width,
            Data,
            "X has {} columns, but the model was fitted to {width}",
            design.columns()
        );
        require!(
            offset.is_some() || self.source.offset.is_none(),
            Data,
            "the model was fitted with an {kind}, so it needs one to predict"
        );
        require!(
            offset.is_none() || self.source.offset.is_some(),
            Options,
            "an offset has no meaning for a model that was fitted without one"
        );
        design.require_usable(Some(&self.feature_names))?;
        by_output(offset, design.rows(), self.output_count())
    }

    fn apply(&self, design: &Design, offset: Option<&[f64]>) -> Vec<f64> {
        Solution::joined(self.each_output().iter().map(|output| output.for_unseen_levels())).apply(design, offset)
    }

    /// Each row's expected target, row after row: a value, the probability of the positive class or of
    /// each class, or a hazard relative to the average row's.
    ///
    /// [`class_of`](Self::class_of) turns a row's probabilities into a class.
    pub fn predict(&self, design: &Design, offset: Option<&[f64]>) -> Result<Vec<f64>> {
        let mut values = self.apply(design, self.check_rows(design, offset)?.as_deref());
        self.family.link().invert(&mut values, self.output_count());
        Ok(self.by_row(values))
    }

    /// Linear predictors, row after row, as expected targets.
    pub fn means_of(&self, predictors: &[f64]) -> Vec<f64> {
        let mut values = transposed(predictors, self.output_count());
        self.family.link().invert(&mut values, self.output_count());
        self.by_row(values)
    }

    /// The class for one row's probabilities: the likeliest, or of two the positive one if it is above the threshold.
    pub fn class_of(&self, probabilities: &[f64], threshold: f64) -> Option<&Label> {
        let likeliest =
            || self.outputs.iter().zip(probabilities).rev().max_by(|a, b| a.1.total_cmp(b.1)).map(|(class, _)| class);
        let of_two = self
            .classes
            .as_ref()
            .zip(probabilities.first())
            .map(|(classes, &probability)| classes.above(threshold, probability));
        of_two.or_else(likeliest).filter(|_| self.family.has_classes())
    }

    /// The probability above which a row is called positive: the one given, or else 0.5.
    pub fn checked_threshold(&self, given: Option<f64>) -> Result<f64> {
        require!(
            given.is_none() || self.classes.is_some(),
            Options,
            "threshold has no meaning for a model without classes, or with more than two"
        );
        let threshold = given.unwrap_or(0.5);
        require!(threshold > 0.0 && threshold < 1.0, Options, "threshold must be above 0 and below 1, not {threshold}");
        Ok(threshold)
    }

    /// Scores the model and the null model on data that has a target.
    pub fn score(&self, data: &Data) -> Result<Performance> {
        let rows = data.checked_rows()?;
        self.check_rows(&data.design, data.offset.as_deref())?;
        require!(
            data.strata.is_some() == self.source.strata.is_some(),
            Data,
            "scoring needs strata if, and only if, the model was fitted with them"
        );
        let survival = self.survival.as_ref().map(|survival| (survival.event.clone(), survival.ties));
        let classes = self.classes.clone();
        let outputs = self.outputs.clone();
        let coding = TargetCoding {
            family: self.family,
            parameters: self.parameters.clone(),
            classes,
            outputs,
            survival,
            ties_near_times: true,
        };
        let held = self.held_out(data, &coding.encode(data, &data.row_weights())?, &rows)?;
        let clusters = data.fold_by.as_ref().or(data.subjects.as_ref()).map(crate::number_labels);
        Ok(Performance::in_detail(&[held], clusters.as_deref()))
    }

    /// The predictions for some rows of data that has been checked already.
    pub(crate) fn held_out(&self, data: &Data, encoded_target: &EncodedTarget, rows: &[usize]) -> Result<HeldOut> {
        let offset = by_output(data.offset.as_deref(), data.design.rows(), self.output_count())?;
        let intercepts = std::iter::once(&self.null_intercept).chain(&self.null_rest);
        let null = Solution::joined(intercepts.map(|&intercept| Solution::new(intercept, Vec::new())));
        let predictors =
            |solution: &Solution| encoded_target.pick(&solution.apply(&data.design, offset.as_deref()), rows);
        Ok(HeldOut {
            rows: rows.to_vec(),
            sample: encoded_target.sample(rows, &data.row_weights()),
            model: encoded_target.pick(&self.apply(&data.design, offset.as_deref()), rows),
            null: predictors(&null),
            covariates: self.covariates.as_ref().map(predictors),
        })
    }
}
