//! Applying a model to rows.

use super::{HeldOut, Performance, Predictor, Smearing};
use crate::data::design::Rows;
use crate::data::{by_output, transposed};
use crate::error::require;
use crate::family::EncodedTarget;
use crate::linalg::add_scaled;
use crate::prepare::coding::TargetCoding;
use crate::{Data, Design, Label, Result, Solution};

fn smeared(logarithms: &[f64], factor: f64) -> Vec<f64> {
    logarithms.iter().map(|logarithm| factor * logarithm.exp()).collect()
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
        let offset = self.check_rows(design, offset)?;
        Ok(self.by_row(self.apply(&self.with_logs(design)?, offset.as_deref())))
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

    /// The design as the coefficients see it.
    pub(super) fn with_logs<'a>(&self, design: &Design<'a>) -> Result<Design<'a>> {
        let of_covariates = self.covariates.as_ref().map(Solution::used_columns).unwrap_or_default();
        let is_used =
            |column: &usize| of_covariates.contains(column) || self.selected.iter().any(|own| own.column == *column);
        let columns = Vec::from_iter(self.logs.iter().map(|logged| logged.column).filter(is_used));
        design.with_logs(&columns, Some(&self.feature_names))
    }

    /// The design has its logarithms taken already.
    fn apply(&self, design: &Design, offset: Option<&[f64]>) -> Vec<f64> {
        let mut predictor = self.apply_to(design, &Rows::Span(0..design.rows()));
        add_scaled(&mut predictor, 1.0, offset.unwrap_or_default());
        predictor
    }

    /// The same for some rising rows, with no offset.
    pub(crate) fn apply_to(&self, design: &Design, rows: &Rows) -> Vec<f64> {
        let lines = Solution::joined(self.each_output().iter().map(|output| output.for_unseen_levels()));
        let mut predictor = lines.apply_to(design, rows);
        for (output, predictor) in predictor.chunks_mut(rows.len().max(1)).enumerate() {
            self.shapes.iter().for_each(|shape| shape.add_to(predictor, 1.0, output, design, rows));
        }
        predictor
    }

    /// Each row's expected target, row after row: a value, the probability of the positive class or of
    /// each class, or a hazard relative to the average row's.
    ///
    /// [`class_of`](Self::class_of) turns a row's probabilities into a class.
    pub fn predict(&self, design: &Design, offset: Option<&[f64]>) -> Result<Vec<f64>> {
        let offset = self.check_rows(design, offset)?;
        Ok(self.expected(self.apply(&self.with_logs(design)?, offset.as_deref())))
    }

    /// Linear predictors, row after row, as expected targets.
    pub fn means_of(&self, predictors: &[f64]) -> Vec<f64> {
        self.expected(transposed(predictors, self.output_count()))
    }

    /// The same from linear predictors that are listed output after output.
    fn expected(&self, mut values: Vec<f64>) -> Vec<f64> {
        if let Some(smearing) = self.smearing {
            return smeared(&values, smearing.model);
        }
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
            is_logged: false,
        };
        let held = self.held_out(data, &coding.encode(data, &data.row_weights())?, &rows)?;
        let clusters = data.fold_by.as_ref().or(data.subjects.as_ref()).map(crate::number_labels);
        Ok(Performance::in_detail(&[held], clusters.as_deref()))
    }

    /// The predictions for some rows of data that has been checked already.
    ///
    /// With a smearing, they and the target are in the data's units, so that they are scored as an ordinary fit's are.
    pub(crate) fn held_out(&self, data: &Data, encoded_target: &EncodedTarget, rows: &[usize]) -> Result<HeldOut> {
        let offset = by_output(data.offset.as_deref(), data.design.rows(), self.output_count())?;
        let intercepts = std::iter::once(&self.null_intercept).chain(&self.null_rest);
        let null = Solution::joined(intercepts.map(|&intercept| Solution::new(intercept, Vec::new())));
        let design = self.with_logs(&data.design)?;
        let scored = |predictors: Vec<f64>, factor: fn(Smearing) -> f64| {
            let picked = encoded_target.pick(&predictors, rows);
            self.smearing.map(|smearing| smeared(&picked, factor(smearing))).unwrap_or(picked)
        };
        let of_lines = |solution: &Solution| solution.apply(&design, offset.as_deref());
        Ok(HeldOut {
            rows: rows.to_vec(),
            sample: encoded_target.sample(rows, &data.row_weights()),
            model: scored(self.apply(&design, offset.as_deref()), |smearing| smearing.model),
            null: scored(of_lines(&null), |smearing| smearing.null),
            covariates: self.covariates.as_ref().map(|own| scored(of_lines(own), |smearing| smearing.covariates)),
            smearing: self.smearing.map(|smearing| smearing.model),
        })
    }
}
