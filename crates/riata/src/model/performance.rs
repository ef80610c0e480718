//! How well a model predicts rows that it has not seen, beside the null model.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Diagnostics;
use crate::Measure;
use crate::family::Sample;
use crate::kernels::total;
use crate::statistics::mean_and_variance;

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
    /// For each output, the predictions against what happened.
    #[serde(default)]
    pub diagnostics: Vec<Diagnostics>,
}

/// One held-out set, with the model's linear predictors and the null model's.
pub(crate) struct HeldOut {
    pub sample: Sample,
    pub model: Vec<f64>,
    pub null: Vec<f64>,
}

impl HeldOut {
    /// For each row: how far the model's departure from the null model follows that model's error, and its weight.
    fn agreements(&self) -> impl Iterator<Item = (f64, f64)> {
        let (mut slope, weights) = (self.null.clone(), &self.sample.weights);
        self.sample.outcome.family.loss().evaluate(self.sample.rows(), &self.null, &mut slope);
        let term = move |cell: usize| (self.null[cell] - self.model[cell]) * slope[cell];
        weights.iter().enumerate().map(move |(row, &weight)| {
            ((row..self.null.len()).step_by(weights.len()).map(&term).sum::<f64>() / weight, weight)
        })
    }
}

impl Performance {
    /// Pools the sets. Each is scored alone first, as AUC must not compare different fits' predictions.
    pub(crate) fn new(sets: &[HeldOut]) -> Self {
        let measures = Measure::ALL.iter().filter(|measure| measure.suits(sets[0].sample.outcome.family));
        let scores = |pick: fn(&HeldOut) -> &Vec<f64>| {
            let pooled = |measure: &Measure| {
                let weighted: Vec<_> =
                    sets.iter().map(|set| (measure.of(&set.sample, pick(set)), total(&set.sample.weights))).collect();
                (measure.word().to_owned(), mean_and_variance(weighted.into_iter()).0)
            };
            measures.clone().map(pooled).filter(|(_, score)| score.is_finite()).collect()
        };
        let agreements: Vec<(f64, f64)> = sets.iter().flat_map(HeldOut::agreements).collect();
        let rows = crate::problem::effective_count(agreements.iter().map(|&(_, weight)| weight));
        let (mean, variance) = mean_and_variance(agreements.iter().copied());
        let evidence =
            Some(mean * ((rows - 1.0) / variance).sqrt()).filter(|evidence| evidence.is_finite()).unwrap_or(0.0);
        let (model, null) = (scores(|set| &set.model), scores(|set| &set.null));
        Self { rows: agreements.len(), model, null, evidence, intervals: IndexMap::new(), diagnostics: Vec::new() }
    }

    /// The same, with the intervals and the diagnostics.
    pub(crate) fn in_detail(sets: &[HeldOut]) -> Self {
        let (mut performance, parts) =
            (Self::new(sets), Vec::from_iter(sets.iter().map(|set| (&set.sample, &set.model[..]))));
        for &measure in Measure::ALL {
            let interval = performance.model.get(measure.word()).and_then(|&score| measure.interval(&parts, score));
            performance.intervals.extend(interval.map(|interval| (measure.word().to_owned(), interval)));
        }
        Self { diagnostics: Diagnostics::of(&parts), ..performance }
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
