//! Conformal prediction: intervals, and sets of classes, from the errors on held-out rows (Lei et al. 2018).

use serde::{Deserialize, Serialize};

use super::Model;
use crate::error::require;
use crate::family::Sample;
use crate::{Error, Family, Label, Link, Result};

const MOST_QUANTILES: usize = 200;

/// How far held-out rows fell from their predictions. No row is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conformal {
    rows: usize,
    /// For each target, evenly spaced quantiles of the errors, ending with the largest. Classes have one list.
    quantiles: Vec<Vec<f64>>,
}

/// The scale on which errors are about equally large for every row.
#[derive(Clone, Copy)]
enum Scale {
    Plain,
    Root,
    /// With the factor by which a prediction exceeds the geometric mean.
    Log(f64),
}

impl Scale {
    fn of(family: Family, smearing: Option<f64>) -> Self {
        match smearing {
            Some(factor) => Self::Log(factor),
            None if family == Family::Poisson => Self::Root,
            None if family.link() == Link::Log => Self::Log(1.0),
            None => Self::Plain,
        }
    }

    fn error(self, target: f64, prediction: f64) -> f64 {
        let difference = match self {
            Self::Plain => target - prediction,
            Self::Root => target.sqrt() - prediction.sqrt(),
            Self::Log(factor) => (factor * target / prediction).ln(),
        };
        // JSON has no infinity. This also turns NaN into the largest error.
        difference.abs().min(f64::MAX)
    }

    fn bounds(self, prediction: f64, error: f64) -> [f64; 2] {
        [-error, error].map(|step| match self {
            Self::Plain => prediction + step,
            Self::Root => (prediction.sqrt() + step).max(0.0).powi(2),
            Self::Log(factor) => prediction / factor * step.exp(),
        })
    }
}

/// Held-out rows, their linear predictors, and the smearing factor that those include if the target is logged.
pub(crate) type Scored<'a> = (&'a Sample, &'a [f64], Option<f64>);

/// Each row's errors, output after output. For classes, the one error is the probability of the wrong ones.
fn errors(&(sample, predictor, smearing): &Scored) -> Vec<f64> {
    let family = sample.encoded_target.family;
    let height = sample.weights.len();
    let cells = sample.encoded_target.values.iter().zip(sample.means(predictor));
    if family == Family::Multinomial {
        let mut errors = vec![1.0; height];
        cells.enumerate().for_each(|(cell, (target, probability))| errors[cell % height] -= target * probability);
        return errors;
    }
    cells.map(|(&target, prediction)| Scale::of(family, smearing).error(target, prediction)).collect()
}

fn quantiles(mut weighted: Vec<(f64, f64)>) -> Vec<f64> {
    weighted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let count = weighted.len().min(MOST_QUANTILES);
    let step = weighted.iter().map(|&(_, weight)| weight).sum::<f64>() / count as f64;
    let mut quantiles = Vec::with_capacity(count);
    let mut below = 1e-9 * step;
    for &(error, weight) in &weighted {
        below += weight;
        quantiles.resize(((below / step) as usize).min(count), error);
    }
    quantiles.resize(count, weighted[weighted.len() - 1].0);
    quantiles
}

impl Conformal {
    /// `None` for survival times, which are censored, or with no rows.
    pub(crate) fn new(sets: &[Scored]) -> Option<Self> {
        let mut by_output = Vec::new();
        for set in sets.iter().filter(|(sample, ..)| sample.encoded_target.family != Family::Cox) {
            let weights = &set.0.weights;
            for (output, errors) in errors(set).chunks(weights.len().max(1)).enumerate() {
                by_output.resize(by_output.len().max(output + 1), Vec::new());
                by_output[output].extend(errors.iter().copied().zip(weights.iter().copied()));
            }
        }
        Some(Self { rows: by_output.first()?.len(), quantiles: by_output.into_iter().map(quantiles).collect() })
    }

    pub(super) fn is_sound(&self, model: &Model) -> bool {
        let lists = if model.family.has_classes() { 1 } else { model.output_count() };
        self.quantiles.len() == lists && self.quantiles.iter().all(|own| !own.is_empty())
    }

    /// For each list, an error that a new row exceeds with a chance of at most `1 - level`, if the rows are enough.
    fn largest_errors(&self, level: f64) -> Option<Vec<f64>> {
        let rank = ((self.rows as f64 + 1.0) * level - 1e-9).ceil().max(1.0);
        let of = |quantiles: &Vec<f64>| {
            quantiles
                .get((rank * quantiles.len() as f64 / self.rows as f64 - 1e-9).ceil().max(1.0) as usize - 1)
                .copied()
        };
        self.quantiles.iter().map(of).collect()
    }
}

/// Turns a model's predictions into intervals, or its probabilities into sets of classes, at one level.
pub struct Intervals<'a> {
    model: &'a Model,
    largest_errors: Vec<f64>,
}

impl Model {
    /// Intervals that hold this share of new rows like the training rows, on average over all of them.
    ///
    /// They rest on the test set, or else on the assessment, or else on the folds that chose lambda.
    pub fn intervals(&self, level: f64) -> Result<Intervals<'_>> {
        require!(level > 0.0 && level < 1.0, Options, "interval must be above 0 and below 1, such as 0.9, not {level}");
        require!(
            self.family != Family::Cox,
            Options,
            "interval has no meaning for a Cox model, whose times are censored; ask for its survival at some times"
        );
        let most_rows = self.conformals().map(|own| own.rows).max().ok_or_else(|| {
            Error::options("interval needs errors on held-out rows, and this model has none; fit it again with assess or a test set")
        })?;
        let largest_errors = self.conformals().find_map(|own| own.largest_errors(level)).ok_or_else(|| {
            let needed = (level / (1.0 - level) - 1e-6).ceil();
            Error::options(format!(
                "an interval of {level} needs {needed} held-out rows, and this model has the errors of {most_rows}"
            ))
        })?;
        Ok(Intervals { model: self, largest_errors })
    }

    pub(super) fn conformals(&self) -> impl Iterator<Item = &Conformal> {
        let scored = [&self.test, &self.assessment].into_iter().flatten();
        scored.filter_map(|performance| performance.conformal.as_ref()).chain(&self.conformal)
    }
}

impl<'a> Intervals<'a> {
    /// The lower and the upper bound for each of one row's predictions. It is for a target that is not classes.
    pub fn bounds(&self, predictions: &[f64]) -> impl Iterator<Item = [f64; 2]> {
        let scale = Scale::of(self.model.family, self.model.smearing.map(|smearing| smearing.model));
        predictions.iter().zip(&self.largest_errors).map(move |(&prediction, &error)| scale.bounds(prediction, error))
    }

    /// The classes that one row's probabilities leave open, from the likeliest down. The likeliest always is.
    pub fn classes(&self, probabilities: &[f64]) -> Vec<&'a Label> {
        let mut classes = match (&self.model.classes, probabilities) {
            (Some(two), &[positive]) => vec![(&two.negative, positive), (&two.positive, 1.0 - positive)],
            _ => self.model.outputs.iter().zip(probabilities.iter().map(|own| 1.0 - own)).collect(),
        };
        classes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let open = classes.partition_point(|&(_, error)| error <= self.largest_errors[0]).max(1);
        classes.into_iter().take(open).map(|(class, _)| class).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_error_is_the_order_statistic_of_split_conformal_prediction() {
        let of_rows = |rows: usize| {
            let errors = (1..=rows).rev().map(|error| (error as f64, 0.3)).collect();
            Conformal { rows, quantiles: vec![quantiles(errors)] }
        };
        assert_eq!(of_rows(19).largest_errors(0.9), Some(vec![18.0]));
        assert_eq!(of_rows(20).largest_errors(0.9), Some(vec![19.0]));
        assert_eq!(of_rows(9).largest_errors(0.9), Some(vec![9.0]));
        assert_eq!(of_rows(8).largest_errors(0.9), None);
        // The 901st of 1,000 is not kept, so the next one that is serves.
        assert_eq!(of_rows(1000).largest_errors(0.9), Some(vec![905.0]));
    }
}
