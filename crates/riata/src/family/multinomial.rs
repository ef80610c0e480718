//! Multinomial regression: `loss = -ln(softmax(eta)[class])`. Each class is an output, whose target is 1 in its own
//! rows.

use std::ops::Range;

use super::{Coupling, Curvature, Description, Link, Loss, Rows, Totals};
use crate::linalg::{dot, exp_of_negative, ln, ln_one_plus, vectorized};

#[derive(Debug)]
pub(super) struct Multinomial;

/// Rows whose terms are held at once.
const CHUNK: usize = 128;

type Chunk = [f64; CHUNK];

/// Writes the softmax of some rows' linear predictors, and returns each row's log-sum-exp.
#[inline(always)]
fn softmax(predictor: &[f64], height: usize, rows: Range<usize>, probabilities: &mut [f64]) -> Chunk {
    let mut highest = [f64::MIN; CHUNK];
    let mut sums = [0.0; CHUNK];
    for class in predictor.chunks(height) {
        for (highest, &value) in highest.iter_mut().zip(&class[rows.clone()]) {
            *highest = if value > *highest { value } else { *highest };
        }
    }
    for (class, out) in predictor.chunks(height).zip(probabilities.chunks_mut(height)) {
        let class = &class[rows.clone()];
        let out = &mut out[rows.clone()];
        for row in 0..rows.len().min(CHUNK) {
            out[row] = exp_of_negative(highest[row] - class[row]);
            sums[row] += out[row];
        }
    }
    for row in 0..rows.len().min(CHUNK) {
        highest[row] += ln(sums[row]);
        sums[row] = sums[row].recip();
    }
    for class in probabilities.chunks_mut(height) {
        for (probability, share) in class[rows.clone()].iter_mut().zip(&sums) {
            *probability *= share;
        }
    }
    highest
}

fn chunks(height: usize) -> impl Iterator<Item = Range<usize>> {
    (0..height).step_by(CHUNK).map(move |first| first..height.min(first + CHUNK))
}

#[inline(always)]
fn evaluate_chunk(
    Rows { target, weights, .. }: Rows,
    predictor: &[f64],
    rows: Range<usize>,
    slope: &mut [f64],
) -> Totals {
    let height = weights.len();
    let count = rows.len().min(CHUNK);
    let weights = &weights[rows.clone()];
    let mut losses = softmax(predictor, height, rows.clone(), slope);
    let mut own = [0.0; CHUNK];
    let mut others = [0.0; CHUNK];
    for first in (rows.start..slope.len()).step_by(height) {
        let [target, predictor, probability] = [target, predictor, slope].map(|values| &values[first..][..count]);
        for row in 0..count {
            losses[row] -= target[row] * predictor[row];
            own[row] += target[row] * probability[row];
            others[row] += (1.0 - target[row]) * probability[row];
        }
    }
    // Working from the other classes' probabilities keeps a confident fit's tiny terms exact.
    for first in (rows.start..slope.len()).step_by(height) {
        let target = &target[first..][..count];
        let slope = &mut slope[first..][..count];
        let weights = &weights[..count];
        for row in 0..count {
            slope[row] = weights[row] * ((1.0 - target[row]) * slope[row] - target[row] * others[row]);
        }
    }
    for row in 0..count {
        own[row] = others[row] / (own[row] + 1e-290);
        let exact = ln_one_plus(own[row]);
        losses[row] = if own[row] < 1.0 { exact } else { losses[row] };
    }
    Totals { loss: dot(weights, &losses[..count]), pearson: dot(weights, &own[..count]) }
}

/// Turns linear predictors, output after output, into probabilities.
pub(super) fn softmax_in_place(predictor: &mut [f64], outputs: usize) {
    let given = predictor.to_vec();
    let height = predictor.len() / outputs;
    for chunk in chunks(height) {
        vectorized(
            #[inline(always)]
            || softmax(&given, height, chunk, predictor),
        );
    }
}

impl Loss for Multinomial {
    fn evaluate(&self, rows: Rows, predictor: &[f64], slope: &mut [f64]) -> Totals {
        let mut totals = Totals::default();
        for chunk in chunks(rows.weights.len()) {
            let own = vectorized(
                #[inline(always)]
                || evaluate_chunk(rows, predictor, chunk, slope),
            );
            totals = Totals { loss: totals.loss + own.loss, pearson: totals.pearson + own.pearson };
        }
        totals
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature {
        let mut probabilities = predictor.to_vec();
        softmax_in_place(&mut probabilities, predictor.len() / rows.weights.len());
        let times = |factors: &[f64]| {
            let mut products = probabilities.clone();
            products
                .chunks_mut(factors.len())
                .for_each(|class| class.iter_mut().zip(factors).for_each(|(own, factor)| *own *= factor));
            products
        };
        let roots: Vec<f64> = rows.weights.iter().map(|weight| weight.sqrt()).collect();
        Curvature { diagonal: times(rows.weights), coupling: Coupling::Outputs(times(&roots)) }
    }

    fn description(&self) -> Description {
        Description { title: "Multinomial", link: Link::Softmax, ratio_name: Some("odds ratio") }
    }
}
