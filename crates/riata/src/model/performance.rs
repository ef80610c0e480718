//! How well a model predicts rows that it has not seen, beside the null model.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use statrs::distribution::ContinuousCDF;

use super::{Conformal, Diagnostics, Model, Note, Severity, calibration};
use crate::Measure;
use crate::family::Sample;
use crate::linalg::total;
use crate::statistics::{DEVIATE, mean_and_variance, student};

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
    /// The scores of the model with only the unpenalised variables. Empty if there are none.
    #[serde(default)]
    pub covariates: IndexMap<String, f64>,
    /// As `evidence`, against that model.
    #[serde(default)]
    pub covariates_evidence: Option<f64>,
    /// A 95% interval for each of the model's scores, from the spread among the rows scored.
    #[serde(default)]
    pub intervals: IndexMap<String, (f64, f64)>,
    /// For two classes: `brier`, `calibration_slope`, `calibration_intercept` and `observed_over_expected`. For Cox, the slope.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub calibration: IndexMap<String, f64>,
    /// For each output, the predictions against what happened.
    #[serde(default)]
    pub diagnostics: Vec<Diagnostics>,
    /// The sizes of the errors, for [`Model::intervals`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conformal: Option<Conformal>,
}

/// Whether a model predicts better than its unpenalised variables alone, or without any, than the null model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It does, beyond chance.
    Better,
    /// It does not, or chance could explain it.
    NoBetter,
    /// It does, but a predictor may give the target away.
    Withheld,
}

/// The evidence that a verdict of "better" needs, in standard errors.
///
/// Each outer fold's rows train the other folds' models, so on noise the evidence spreads more than a normal deviate.
/// At 2, noise passed in nearly 5% of simulated tables, and at this value in under 3% on average (benchmarks/verdicts.py).
const LEAST_EVIDENCE: f64 = 2.25;

/// One held-out set, with the linear predictors of the model and of the simpler ones that it is set against.
pub(crate) struct HeldOut {
    /// The rows' numbers in the data.
    pub rows: Vec<usize>,
    pub sample: Sample,
    pub model: Vec<f64>,
    pub null: Vec<f64>,
    pub covariates: Option<Vec<f64>>,
    /// If the target is logged, the factor that the model's predictions include.
    pub smearing: Option<f64>,
}

impl HeldOut {
    /// For each row, its weight times the product of the simpler model's residual and the model's departure from it.
    fn agreements(&self, simpler: &[f64]) -> Vec<f64> {
        let mut slope = simpler.to_vec();
        self.sample.encoded_target.loss.evaluate(self.sample.rows(), simpler, &mut slope);
        let mut agreements = vec![0.0; self.rows.len()];
        for (cell, slope) in slope.into_iter().enumerate() {
            agreements[cell % self.rows.len()] += (simpler[cell] - self.model[cell]) * slope;
        }
        agreements
    }
}

/// Picks one model's linear predictors from a set.
type Pick = fn(&HeldOut) -> &[f64];

/// The score test of the simpler model against the direction in which the model departs from it.
///
/// Its variance is cluster-robust (Liang and Zeger, 1986): the rows of a cluster count as one observation.
fn evidence(sets: &[HeldOut], simpler: Pick, clusters: Option<&[usize]>) -> f64 {
    let height = sets.iter().flat_map(|set| &set.rows).max().map_or(0, |last| last + 1);
    // By cluster, the sum of the agreements and that of the weights.
    let mut sums = vec![(0.0, 0.0); clusters.map_or(height, <[usize]>::len)];
    for set in sets {
        for ((&row, agreement), weight) in set.rows.iter().zip(set.agreements(simpler(set))).zip(&set.sample.weights) {
            let sum = &mut sums[clusters.map_or(row, |clusters| clusters[row])];
            *sum = (sum.0 + agreement, sum.1 + weight);
        }
    }
    sums.retain(|&(_, weight)| weight > 0.0);
    if sums.len() == 1 && clusters.is_some() {
        return evidence(sets, simpler, None);
    }
    let count = sums.len() as f64;
    let score: f64 = sums.iter().map(|sum| sum.0).sum();
    let mean = score / sums.iter().map(|sum| sum.1).sum::<f64>();
    let variance = sums.iter().map(|(sum, weight)| (sum - mean * weight).powi(2)).sum::<f64>() * count / (count - 1.0);
    // With few clusters the statistic has Student's distribution, so it is shrunk by the ratio of the 97.5% points.
    let shrinkage = student(sums.len().max(3)).map_or(1.0, |student| DEVIATE / student.inverse_cdf(0.975));
    Some(shrinkage * score / variance.sqrt()).filter(|evidence| evidence.is_finite()).unwrap_or(0.0)
}

impl Performance {
    /// Pools the sets. Each is scored alone first, as AUC must not compare different fits' predictions.
    ///
    /// `clusters` has a label for each row of the data, below the number of those rows.
    pub(crate) fn new(sets: &[HeldOut], clusters: Option<&[usize]>) -> Self {
        let measures = Measure::ALL.iter().filter(|measure| measure.suits(sets[0].sample.encoded_target.family));
        let scores = |pick: Pick| {
            let pooled = |measure: &Measure| {
                let weighted: Vec<_> =
                    sets.iter().map(|set| (measure.of(&set.sample, pick(set)), total(&set.sample.weights))).collect();
                (measure.word().to_owned(), mean_and_variance(weighted.into_iter()).0)
            };
            measures.clone().map(pooled).filter(|(_, score)| score.is_finite()).collect()
        };
        let covariates: Pick = |set| set.covariates.as_deref().unwrap_or(&set.null);
        let has_covariates = sets.iter().any(|set| set.covariates.is_some());
        Self {
            rows: sets.iter().map(|set| set.rows.len()).sum(),
            model: scores(|set| &set.model),
            null: scores(|set| &set.null),
            evidence: evidence(sets, |set| &set.null, clusters),
            covariates: if has_covariates { scores(covariates) } else { IndexMap::new() },
            covariates_evidence: has_covariates.then(|| evidence(sets, covariates, clusters)),
            intervals: IndexMap::new(),
            calibration: IndexMap::new(),
            diagnostics: Vec::new(),
            conformal: None,
        }
    }

    /// The same, with the intervals, the calibration, the diagnostics and the conformal errors.
    pub(crate) fn in_detail(sets: &[HeldOut], clusters: Option<&[usize]>) -> Self {
        let mut performance = Self::new(sets, clusters);
        let parts = Vec::from_iter(sets.iter().map(|set| (&set.sample, &set.model[..])));
        for &measure in Measure::ALL {
            let interval = performance.model.get(measure.word()).and_then(|&score| measure.interval(&parts, score));
            performance.intervals.extend(interval.map(|interval| (measure.word().to_owned(), interval)));
        }
        let conformal =
            Conformal::new(&Vec::from_iter(sets.iter().map(|set| (&set.sample, &set.model[..], set.smearing))));
        Self {
            calibration: calibration::figures(&parts),
            diagnostics: Diagnostics::of(&parts),
            conformal,
            ..performance
        }
    }

    fn explained_by(&self, scores: &IndexMap<String, f64>) -> Option<f64> {
        Some(1.0 - scores.get("deviance")? / self.null.get("deviance").filter(|&&null| null > 0.0)?)
    }

    /// The share of the null model's deviance that the model removes: for numbers, R squared.
    pub fn explained(&self) -> Option<f64> {
        self.explained_by(&self.model)
    }

    /// The same for the model with only the unpenalised variables.
    pub fn covariates_explained(&self) -> Option<f64> {
        self.explained_by(&self.covariates)
    }

    /// Whether the model's deviance is below the null model's, with evidence beyond chance.
    pub fn beats_null(&self) -> bool {
        self.beats(&self.null, self.evidence)
    }

    fn beats(&self, simpler: &IndexMap<String, f64>, evidence: f64) -> bool {
        let deviances = self.model.get("deviance").zip(simpler.get("deviance"));
        deviances.is_some_and(|(own, simpler)| simpler - own > 1e-9 * simpler) && evidence > LEAST_EVIDENCE
    }

    /// Every figure by name: the model's, `explained`, the calibration, then the simpler models' with `null_` or `covariates_` in front.
    pub fn figures(&self) -> IndexMap<String, f64> {
        let mut figures = self.model.clone();
        figures.extend(self.explained().map(|share| ("explained".to_owned(), share)));
        figures.extend(self.calibration.clone());
        figures.extend(self.null.iter().map(|(measure, &score)| (format!("null_{measure}"), score)));
        figures.extend(self.covariates.iter().map(|(measure, &score)| (format!("covariates_{measure}"), score)));
        figures.extend(self.covariates_explained().map(|share| ("covariates_explained".to_owned(), share)));
        figures
    }
}

impl Model {
    /// Keeps the scores on a separate test table, and the notes from reading it.
    pub fn record_test(&mut self, scores: Performance, notes: Vec<Note>) {
        self.test = Some(scores);
        self.notes.extend(notes);
        let text = "The test table is used as given. If it has subjects that the training table has too, its scores flatter the model. Setting test_size draws whole subjects.";
        self.notes.extend(self.subjects.map(|_| Note::info(text)));
    }

    /// What these scores of the model say of it.
    pub fn verdict(&self, scores: &Performance) -> Verdict {
        let is_better = match scores.covariates_evidence {
            Some(evidence) => scores.beats(&scores.covariates, evidence),
            None => scores.beats_null(),
        };
        match (is_better, self.notes.iter().any(|note| note.severity == Severity::Leak)) {
            (false, _) => Verdict::NoBetter,
            (true, false) => Verdict::Better,
            (true, true) => Verdict::Withheld,
        }
    }
}
