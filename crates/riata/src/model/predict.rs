//! Applying a model to rows.

use super::{HeldOut, Model, Performance};
use crate::data::require_usable;
use crate::error::require;
use crate::family::Scored;
use crate::kernels::add_scaled;
use crate::{Data, Design, Result};

impl Model {
    /// Each row's linear predictor. The design has the columns that the model was offered, in order.
    pub fn linear_predictor(&self, design: &Design, offset: Option<&[f64]>) -> Result<Vec<f64>> {
        self.check_rows(design, offset)?;
        Ok(self.apply(design, offset))
    }

    pub(super) fn check_rows(&self, design: &Design, offset: Option<&[f64]>) -> Result<()> {
        let width = self.feature_names.len();
        require!(
            design.columns() == width,
            Data,
            "X has {} columns, but the model was fitted to {width}",
            design.columns()
        );
        require!(
            offset.is_some() || self.source.offset.is_none(),
            Data,
            "the model was fitted with an offset, so it needs one to predict"
        );
        require!(
            offset.is_none() || self.source.offset.is_some(),
            Options,
            "an offset has no meaning for a model that was fitted without one"
        );
        if let Some(offset) = offset {
            require!(
                offset.len() == design.rows(),
                Data,
                "offset has {} values, but X has {} rows",
                offset.len(),
                design.rows()
            );
            require_usable("the offset", offset)?;
        }
        design.require_usable(Some(&self.feature_names))
    }

    fn apply(&self, design: &Design, offset: Option<&[f64]>) -> Vec<f64> {
        let (mut intercept, mut terms) = (self.solution.intercept, Vec::new());
        for effect in self.effects() {
            let (constant, own) = self.terms_of(&effect);
            intercept += effect.mean + constant;
            terms.extend(own);
        }
        terms.sort_unstable_by_key(|&(column, _)| column);
        let mut predictor = vec![intercept; design.rows()];
        design.add_product(terms.into_iter(), &mut predictor);
        add_scaled(&mut predictor, 1.0, offset.unwrap_or_default());
        predictor
    }

    /// Each row's expected target: a value, or the probability of the positive class.
    ///
    /// [`Classes::at`](crate::Classes::at) turns a probability into a class.
    pub fn predict(&self, design: &Design, offset: Option<&[f64]>) -> Result<Vec<f64>> {
        Ok(self.linear_predictor(design, offset)?.into_iter().map(|predictor| self.family.mean(predictor)).collect())
    }

    /// The probability above which a row is called positive: the one given, or else 0.5.
    pub fn checked_threshold(&self, given: Option<f64>) -> Result<f64> {
        require!(
            given.is_none() || self.classes.is_some(),
            Options,
            "threshold has no meaning for a model without classes"
        );
        let threshold = given.unwrap_or(0.5);
        require!(threshold > 0.0 && threshold < 1.0, Options, "threshold must be above 0 and below 1, not {threshold}");
        Ok(threshold)
    }

    /// Scores the model and the null model on data that has a target.
    pub fn score(&self, data: &Data) -> Result<Performance> {
        let rows = data.checked_rows()?;
        let target = data.target.encode(&data.source.target, &data.row_weights(), self.classes.as_ref())?;
        let predictor = self.linear_predictor(&data.design, data.offset.as_deref())?;
        Ok(Performance::in_detail(self.family, &[self.pair_with_null(data, &target, &rows, &predictor)]))
    }

    /// The predictions for some rows of data that has been checked already.
    pub(crate) fn held_out(&self, data: &Data, target: &[f64], rows: &[usize]) -> HeldOut {
        self.pair_with_null(data, target, rows, &self.apply(&data.design, data.offset.as_deref()))
    }

    fn pair_with_null(&self, data: &Data, target: &[f64], rows: &[usize], predictor: &[f64]) -> HeldOut {
        let weights = data.row_weights();
        let scored = |predictor: &dyn Fn(usize) -> f64| {
            rows.iter()
                .map(|&row| Scored { target: target[row], predictor: predictor(row), weight: weights[row] })
                .collect()
        };
        let null = |row: usize| self.null_intercept + data.offset.as_ref().map_or(0.0, |offset| offset[row]);
        HeldOut { model: scored(&|row| predictor[row]), null: scored(&null) }
    }
}
