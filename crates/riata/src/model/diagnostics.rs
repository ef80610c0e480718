//! Held-out predictions against what happened, pooled into bins so that no row is kept.

use serde::{Deserialize, Serialize};

use crate::Family;
use crate::family::Sample;
use crate::statistics::{DEVIATE, effective_count, mean_and_variance, share_interval};

/// Cells along each side of the grid of a numeric target.
const GRID: f64 = 48.0;

/// The steps in 1 to which a probability is rounded: thousandths, and below 1% enough for two significant digits.
fn steps_at(probability: f64) -> f64 {
    [1e3, 1e4, 1e5, 1e6].into_iter().find(|steps| probability * steps > 10.0).unwrap_or(1e7)
}

/// Times at which a survival curve is kept.
const MOMENTS: f64 = 100.0;

/// A row's target, and as `predictor` its expected target.
#[derive(Clone, Copy)]
struct Scored {
    target: f64,
    predictor: f64,
    weight: f64,
}

/// Rows with similar predictions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    /// Their mean prediction.
    pub predicted: f64,
    /// Their mean target.
    pub actual: f64,
    /// Its 95% interval.
    pub interval: (f64, f64),
}

/// What the plots of held-out predictions are drawn from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// A rounded prediction, a rounded target, and the rows that have both, in order.
    ///
    /// Rows are counted by weight, on a scale that sums to the number of rows that they stand for.
    pub cells: Vec<(f64, f64, f64)>,
    /// Up to ten bands with about as many rows each, from the lowest predictions up.
    pub bands: Vec<Band>,
    /// For survival, in place of those: the Kaplan-Meier curve, as times and shares, of each third of the rows by rising risk.
    #[serde(default)]
    pub curves: Vec<Vec<(f64, f64)>>,
}

/// The rows of each class on each side of a threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub struct Confusion {
    pub true_positives: f64,
    pub false_positives: f64,
    pub true_negatives: f64,
    pub false_negatives: f64,
}

/// A share of some rows, with Wilson's 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    /// The share.
    pub value: f64,
    /// Its interval.
    pub interval: (f64, f64),
}

impl Confusion {
    /// Sensitivity, specificity, and the positive and negative predictive values. `None` with no rows to count.
    pub fn shares(&self) -> [Option<Share>; 4] {
        let share = |right: f64, wrong: f64| {
            let rows = right + wrong;
            let value = right / (right + wrong);
            (rows > 0.0).then(|| Share { value, interval: share_interval(value, rows) })
        };
        [
            share(self.true_positives, self.false_negatives),
            share(self.true_negatives, self.false_positives),
            share(self.true_positives, self.false_positives),
            share(self.true_negatives, self.false_negatives),
        ]
    }
}

impl Diagnostics {
    /// For each output, from samples and their linear predictors. None if any prediction is too large to keep.
    pub(super) fn of(parts: &[(&Sample, &[f64])]) -> Vec<Self> {
        let first = &parts[0].0.encoded_target;
        let mut rows = vec![Vec::new(); parts[0].0.encoded_target.outputs];
        let mut times = Vec::new();
        for (sample, predictor) in parts {
            let height = sample.weights.len();
            for (cell, (mean, &target)) in
                sample.means(predictor).into_iter().zip(&sample.encoded_target.values).enumerate()
            {
                rows[cell / height].push(Scored { target, predictor: mean, weight: sample.weights[cell % height] });
            }
            times.extend(sample.encoded_target.risk_sets.iter().flat_map(|sets| &sets.times));
        }
        match first.family {
            Family::Cox => vec![Self { curves: curves_by_risk(&rows[0], &times), ..Self::default() }],
            _ if rows.iter().flatten().any(|row| row.predictor.abs() > 1e150) => Vec::new(),
            family => rows.into_iter().map(|rows| Self::new(family, rows)).collect(),
        }
    }

    fn new(family: Family, mut rows: Vec<Scored>) -> Self {
        rows.sort_by(|a, b| a.predictor.total_cmp(&b.predictor));
        let count = |rows: &[Scored]| effective_count(rows.iter().map(|row| row.weight));
        let values = rows.iter().flat_map(|row| [row.predictor, row.target]);
        let low = values.clone().fold(f64::INFINITY, f64::min);
        let high = values.fold(f64::NEG_INFINITY, f64::max);
        let step = ((high - low) / GRID).max(f64::MIN_POSITIVE);
        let snap = |value: f64| low + ((value - low) / step).round() * step;
        let scale = count(&rows) / rows.iter().map(|row| row.weight).sum::<f64>();
        let cell = |row: &Scored| match family {
            // Rounding up keeps exact the question of whether a probability is above a round threshold.
            Family::Binomial | Family::Multinomial => {
                let steps = steps_at(row.predictor);
                ((row.predictor * steps).ceil() / steps, row.target, row.weight * scale)
            }
            _ => (snap(row.predictor), snap(row.target), row.weight * scale),
        };
        let mut cells: Vec<_> = rows.iter().map(cell).collect();
        cells.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let pool = |same: &[(f64, f64, f64)]| (same[0].0, same[0].1, same.iter().map(|cell| cell.2).sum());
        let cells = cells.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(pool).collect();

        let size = rows.len().div_ceil((rows.len() / 15).clamp(1, 10));
        let mut bands = Vec::new();
        let mut rest = &rows[..];
        while let Some(last) = rest.get(size - 1).or(rest.last()) {
            // Equal predictions stay together, and a short remainder joins the band before it.
            let end = rest.partition_point(|row| row.predictor <= last.predictor).max(1);
            let band;
            (band, rest) = rest.split_at(if 2 * (rest.len() - end) < size { rest.len() } else { end });
            let (actual, variance) = mean_and_variance(band.iter().map(|row| (row.target, row.weight)));
            let reach = DEVIATE * (variance / (count(band) - 1.0).max(1.0)).sqrt();
            bands.push(Band {
                predicted: mean_and_variance(band.iter().map(|row| (row.predictor, row.weight))).0,
                actual,
                interval: if family.has_classes() {
                    share_interval(actual, count(band))
                } else {
                    (actual - reach, actual + reach)
                },
            });
        }
        Self { cells, bands, curves: Vec::new() }
    }

    /// The nearest threshold at which [`confusion`](Self::confusion) is exact.
    pub fn nearest_threshold(threshold: f64) -> f64 {
        (threshold * steps_at(threshold)).round() / steps_at(threshold)
    }

    /// For classes, the outcome of calling a row positive when its probability is above `threshold`.
    pub fn confusion(&self, threshold: f64) -> Confusion {
        let mut confusion = Confusion::default();
        for &(probability, target, rows) in &self.cells {
            *match (probability > threshold, target == 1.0) {
                (true, true) => &mut confusion.true_positives,
                (true, false) => &mut confusion.false_positives,
                (false, false) => &mut confusion.true_negatives,
                (false, true) => &mut confusion.false_negatives,
            } += rows;
        }
        confusion
    }
}

/// Rows of equal risk stay together, so a model that tells none apart has one curve.
fn curves_by_risk(rows: &[Scored], times: &[f64]) -> Vec<Vec<(f64, f64)>> {
    let mut risks: Vec<f64> = rows.iter().map(|row| row.predictor).collect();
    risks.sort_by(f64::total_cmp);
    let cuts = [1, 2].map(|third| risks[third * (risks.len() - 1) / 3]);
    let longest = times.iter().copied().fold(0.0, f64::max);
    let curve = |third: usize| {
        let mut own: Vec<usize> =
            (0..rows.len()).filter(|&row| cuts.partition_point(|&cut| cut < rows[row].predictor) == third).collect();
        own.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        let mut at_risk = own.iter().map(|&row| rows[row].weight).sum::<f64>();
        let mut curve = vec![(0.0, 1.0)];
        for tied in own.chunk_by(|&a, &b| times[a] == times[b]) {
            let ended: f64 = tied.iter().map(|&row| rows[row].weight * rows[row].target).sum();
            let time = (MOMENTS * times[tied[0]] / longest.max(f64::MIN_POSITIVE)).ceil() * longest / MOMENTS;
            let share = curve[curve.len() - 1].1 * (1.0 - ended / at_risk).max(0.0);
            curve.pop_if(|last| last.0 == time);
            curve.push((time, share));
            at_risk -= tied.iter().map(|&row| rows[row].weight).sum::<f64>();
        }
        (!own.is_empty()).then_some(curve)
    };
    (0..3).filter_map(curve).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_at_a_threshold_count_the_rows_and_have_wilsons_intervals() {
        // 81 of 263 is the first example of Newcombe (1998), whose interval is 0.2553 to 0.3662.
        let groups = [(0.3001, 1.0, 81), (0.3, 1.0, 182), (0.9, 0.0, 10), (0.1, 0.0, 30)];
        let rows = groups
            .iter()
            .flat_map(|&(predictor, target, count)| vec![Scored { target, predictor, weight: 1.0 }; count]);
        let shares = Diagnostics::new(Family::Binomial, rows.collect()).confusion(0.3).shares().map(Option::unwrap);
        assert_eq!(shares.map(|share| share.value), [81.0 / 263.0, 0.75, 81.0 / 91.0, 30.0 / 212.0]);
        assert_eq!(format!("{:.4?}", shares[0].interval), "(0.2553, 0.3662)");
    }
}
