//! How well a model predicts rows that it has not seen, beside the null model.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Diagnostics;
use crate::family::Scored;
use crate::statistics::mean_and_variance;
use crate::{Family, Measure};

/// Scores on rows that played no part in fitting or choosing the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Performance {
    /// The number of rows scored.
    pub rows: usize,
    /// The model's score by each measure that suits the family.
    pub model: IndexMap<String, f64>,
    /// The same for the null model, which has the intercept and the offset alone.
    pub null: IndexMap<String, f64>,
    /// How strongly the model's departures from the null model follow that model's errors, in
    /// standard errors. It is about standard normal when the predictors say nothing.
    pub evidence: f64,
    /// A 95% interval for each of the model's scores, from the spread among the rows scored.
    #[serde(default)]
    pub intervals: IndexMap<String, (f64, f64)>,
    /// The predictions against what happened.
    #[serde(default)]
    pub diagnostics: Option<Diagnostics>,
}

/// One held-out set, as the model and as the null model predict it.
pub(crate) struct HeldOut {
    pub model: Vec<Scored>,
    pub null: Vec<Scored>,
}

impl Performance {
    /// Pools the sets. Each is scored alone first, as AUC must not compare different fits' predictions.
    pub(crate) fn new(family: Family, sets: &[HeldOut]) -> Self {
        let scores = |pick: fn(&HeldOut) -> &Vec<Scored>| {
            let pooled = |measure: Measure| {
                let weighted = sets
                    .iter()
                    .map(pick)
                    .map(|rows| (measure.of(family, rows), rows.iter().map(|row| row.weight).sum()));
                (measure.word().to_owned(), mean_and_variance(weighted.collect::<Vec<_>>().into_iter()).0)
            };
            Measure::ALL
                .iter()
                .copied()
                .filter(|measure| measure.suits(family))
                .map(pooled)
                .filter(|(_, score)| score.is_finite())
                .collect()
        };
        let agreement = |(model, null): (&Scored, &Scored)| {
            ((model.predictor - null.predictor) * (null.target - family.mean(null.predictor)), model.weight)
        };
        let agreements: Vec<(f64, f64)> =
            sets.iter().flat_map(|set| set.model.iter().zip(&set.null)).map(agreement).collect();
        let rows = crate::problem::effective_count(agreements.iter().map(|&(_, weight)| weight));
        let (mean, variance) = mean_and_variance(agreements.iter().copied());
        let evidence =
            Some(mean * ((rows - 1.0) / variance).sqrt()).filter(|evidence| evidence.is_finite()).unwrap_or(0.0);
        let (model, null) = (scores(|set| &set.model), scores(|set| &set.null));
        Self { rows: agreements.len(), model, null, evidence, intervals: IndexMap::new(), diagnostics: None }
    }

    /// The same, with the intervals and the diagnostics.
    pub(crate) fn in_detail(family: Family, sets: &[HeldOut]) -> Self {
        let mut performance = Self::new(family, sets);
        let mut rows: Vec<Scored> = sets.iter().flat_map(|set| &set.model).copied().collect();
        for &measure in Measure::ALL {
            let interval = performance.model.get(measure.word()).map(|&score| measure.interval(family, &rows, score));
            let known = interval.filter(|(low, high)| (high - low).is_finite());
            performance.intervals.extend(known.map(|interval| (measure.word().to_owned(), interval)));
        }
        rows.iter_mut().for_each(|row| row.predictor = family.mean(row.predictor));
        // The squares of larger values would not fit in a model file.
        let is_tame = rows.iter().all(|row| row.predictor.abs() < 1e150);
        performance.diagnostics = is_tame.then(|| Diagnostics::new(family, rows));
        performance
    }

    fn deviances(&self) -> Option<(f64, f64)> {
        Some((*self.model.get("deviance")?, *self.null.get("deviance")?))
    }

    /// The share of the null model's deviance that the model removes: for numbers, R squared.
    pub fn explained(&self) -> Option<f64> {
        self.deviances().filter(|&(_, null)| null > 0.0).map(|(model, null)| 1.0 - model / null)
    }

    /// Whether the model's deviance is below the null model's, with evidence beyond chance.
    pub fn beats_null(&self) -> bool {
        self.deviances().is_some_and(|(model, null)| null - model > 1e-9 * null && self.evidence > 2.0)
    }

    /// Every figure by name: the model's, `explained`, then the null model's with `null_` in front.
    pub fn figures(&self) -> IndexMap<String, f64> {
        let mut figures = self.model.clone();
        figures.extend(self.explained().map(|share| ("explained".to_owned(), share)));
        figures.extend(self.null.iter().map(|(measure, &score)| (format!("null_{measure}"), score)));
        figures
    }
}
