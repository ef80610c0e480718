//! A target as its family's loss sees it.

use std::sync::Arc;

use super::{Family, Loss, RiskSets, Rows};

#[derive(Clone, Debug)]
pub(crate) struct EncodedTarget {
    pub family: Family,
    pub loss: Arc<dyn Loss>,
    pub outputs: usize,
    /// Output after output.
    pub values: Vec<f64>,
    pub risk_sets: Option<RiskSets>,
}

impl EncodedTarget {
    pub fn height(&self) -> usize {
        self.values.len() / self.outputs
    }

    pub fn with<'a>(&'a self, weights: &'a [f64]) -> Rows<'a> {
        Rows { target: &self.values, weights, risk_sets: self.risk_sets.as_ref() }
    }

    /// Whether a row's loss follows from that row's one linear predictor.
    pub fn is_simple(&self) -> bool {
        self.outputs == 1 && self.risk_sets.is_none()
    }

    /// Some rows of a list that has an entry for each row of each output.
    pub fn pick(&self, values: &[f64], rows: &[usize]) -> Vec<f64> {
        let mut picked = Vec::with_capacity(rows.len() * self.outputs);
        values.chunks(self.height()).for_each(|output| picked.extend(rows.iter().map(|&row| output[row])));
        picked
    }

    /// These rows, with their weights, which are given for all rows.
    pub fn sample(&self, rows: &[usize], weights: &[f64]) -> Sample {
        let risk_sets = self.risk_sets.as_ref().map(|sets| sets.among(rows));
        let encoded_target = Self {
            family: self.family,
            loss: Arc::clone(&self.loss),
            outputs: self.outputs,
            values: self.pick(&self.values, rows),
            risk_sets,
        };
        Sample { encoded_target, weights: rows.iter().map(|&row| weights[row]).collect() }
    }

    /// Each row's class, or whether it has an event, if splits should keep those in proportion.
    pub fn strata(&self) -> Option<Vec<usize>> {
        match self.family {
            Family::Binomial | Family::Cox => Some(self.values.iter().map(|&value| value as usize).collect()),
            Family::Multinomial => Some(self.highest(&self.values)),
            _ => None,
        }
    }

    /// The output whose targets have the largest weighted sum.
    pub fn heaviest(&self, weights: &[f64]) -> usize {
        let sums = self.values.chunks(self.height()).map(|output| crate::linalg::dot(output, weights));
        sums.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(output, _)| output)
    }

    /// For each row, the output with the highest value. A tie goes to the first.
    pub fn highest(&self, values: &[f64]) -> Vec<usize> {
        let height = self.height();
        let value = |output: usize, row: usize| values[output * self.height() + row];
        (0..height)
            .map(|row| {
                (1..self.outputs).fold(0, |best, next| if value(next, row) > value(best, row) { next } else { best })
            })
            .collect()
    }
}

/// Rows that are scored.
#[derive(Clone, Debug)]
pub(crate) struct Sample {
    pub encoded_target: EncodedTarget,
    pub weights: Vec<f64>,
}

impl Sample {
    pub fn rows(&self) -> Rows<'_> {
        self.encoded_target.with(&self.weights)
    }

    pub fn means(&self, predictor: &[f64]) -> Vec<f64> {
        let mut means = predictor.to_vec();
        self.encoded_target.family.link().invert(&mut means, self.encoded_target.outputs);
        means
    }
}
