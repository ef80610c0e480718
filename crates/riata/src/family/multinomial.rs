//! Multinomial regression. Each class is an output, whose target is 1 in its own rows.

use super::{Coupling, Curvature, Loss, Rows, Totals};
use crate::kernels::{dot, exp_of_negative, ln, ln_one_plus, vectorized};

pub(super) struct Multinomial;

/// Writes the probabilities, and returns each row's log of the sum of the exponentials.
#[inline(always)]
fn soften(predictor: &[f64], height: usize, probabilities: &mut [f64]) -> Vec<f64> {
    let (mut highest, mut sums) = (predictor[..height].to_vec(), vec![0.0; height]);
    for class in predictor.chunks(height) {
        highest
            .iter_mut()
            .zip(class)
            .for_each(|(highest, &value)| *highest = if value > *highest { value } else { *highest });
    }
    for (class, out) in predictor.chunks(height).zip(probabilities.chunks_mut(height)) {
        for (((out, value), highest), sum) in out.iter_mut().zip(class).zip(&highest).zip(&mut sums) {
            *out = exp_of_negative(highest - value);
            *sum += *out;
        }
    }
    for (highest, sum) in highest.iter_mut().zip(&mut sums) {
        (*highest, *sum) = (*highest + ln(*sum), sum.recip());
    }
    for class in probabilities.chunks_mut(height) {
        class.iter_mut().zip(&sums).for_each(|(probability, share)| *probability *= share);
    }
    highest
}

impl Loss for Multinomial {
    fn evaluate(&self, rows: Rows, predictor: &[f64], slope: &mut [f64]) -> Totals {
        let height = rows.weights.len();
        vectorized(
            #[inline(always)]
            || {
                let (mut losses, mut own, mut others) =
                    (soften(predictor, height, slope), vec![0.0; height], vec![0.0; height]);
                for ((probabilities, target), predictor) in
                    slope.chunks(height).zip(rows.target.chunks(height)).zip(predictor.chunks(height))
                {
                    for row in 0..height {
                        losses[row] -= target[row] * predictor[row];
                        own[row] += target[row] * probabilities[row];
                        others[row] += (1.0 - target[row]) * probabilities[row];
                    }
                }
                // Working from the other classes' probabilities keeps a confident fit's tiny terms exact.
                for (slope, target) in slope.chunks_mut(height).zip(rows.target.chunks(height)) {
                    for row in 0..height {
                        slope[row] = rows.weights[row] * if target[row] > 0.0 { -others[row] } else { slope[row] };
                    }
                }
                for ((own, others), loss) in own.iter_mut().zip(others).zip(&mut losses) {
                    *own = others / (*own + 1e-290);
                    *loss = if *own < 1.0 { ln_one_plus(*own) } else { *loss };
                }
                Totals { loss: dot(rows.weights, &losses), pearson: dot(rows.weights, &own) }
            },
        )
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature {
        let mut probabilities = predictor.to_vec();
        self.to_means(&mut probabilities, predictor.len() / rows.weights.len());
        let times = |factors: &[f64]| {
            probabilities.iter().zip(factors.iter().cycle()).map(|(probability, factor)| probability * factor).collect()
        };
        let roots: Vec<f64> = rows.weights.iter().map(|weight| weight.sqrt()).collect();
        Curvature { diagonal: times(rows.weights), coupling: Coupling::Outputs(times(&roots)) }
    }

    fn to_means(&self, predictor: &mut [f64], outputs: usize) {
        if !predictor.is_empty() {
            let given = predictor.to_vec();
            vectorized(
                #[inline(always)]
                || soften(&given, given.len() / outputs, predictor),
            );
        }
    }

    fn words(&self) -> (&'static str, Option<&'static str>) {
        ("Multinomial", Some("odds ratio"))
    }
}
