//! Whether predicted risks can be taken at face value (Cox 1958).

use indexmap::IndexMap;

use crate::family::Sample;
use crate::linalg::{dot, total};
use crate::{Family, Measure};

const MOST_STEPS: usize = 40;

/// Held-out rows and their linear predictors.
type Part<'a> = (&'a Sample, &'a [f64]);

/// The loss at `intercept + slope * predictor`, its gradient in those two, and its Hessian's lower triangle.
fn derivatives(parts: &[Part], [intercept, slope]: [f64; 2]) -> [f64; 6] {
    let mut sums = [0.0; 6];
    for (sample, predictor) in parts {
        let loss = &sample.encoded_target.loss;
        let moved = Vec::from_iter(predictor.iter().map(|value| intercept + slope * value));
        let mut slopes = moved.clone();
        let value = loss.evaluate(sample.rows(), &moved, &mut slopes).loss;
        let curvature = loss.curvature(sample.rows(), &moved);
        let mut curved = moved;
        curvature.apply(0, predictor, &mut curved);
        let gradient = [total(&slopes), dot(&slopes, predictor)];
        let terms =
            [value, gradient[0], gradient[1], total(&curvature.diagonal), total(&curved), dot(&curved, predictor)];
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    sums
}

/// Which of the two are fitted. One that is not stays at 0 for the intercept, or at 1 for the slope.
#[derive(Clone, Copy)]
enum Fitted {
    Intercept,
    Slope,
    Both,
}

/// The intercept and the slope by Newton's method. `None` if there is no one finite answer, as when the rows are separated.
fn recalibrate(parts: &[Part], fitted: Fitted) -> Option<[f64; 2]> {
    let mut point = [0.0, 1.0];
    let mut step = [0.0; 2];
    let mut lowest = f64::INFINITY;
    for _ in 0..MOST_STEPS {
        let trial = [point[0] - step[0], point[1] - step[1]];
        let [loss, by_intercept, by_slope, first, mixed, second] = derivatives(parts, trial);
        if loss.is_nan() || loss > lowest * (1.0 + 1e-12) {
            step = step.map(|own| 0.25 * own);
            continue;
        }
        (point, lowest) = (trial, loss);
        let determinant = first * second - mixed * mixed;
        step = match fitted {
            Fitted::Intercept => [by_intercept / first, 0.0],
            Fitted::Slope if second > 1e-12 * first => [0.0, by_slope / second],
            Fitted::Both if determinant > 1e-12 * first * second => {
                [second * by_intercept - mixed * by_slope, first * by_slope - mixed * by_intercept]
                    .map(|own| own / determinant)
            }
            _ => return None,
        };
        if step.iter().all(|own| own.abs() < 1e-8) {
            return Some(point);
        }
    }
    None
}

/// The figures that suit the family, by name.
pub(super) fn figures(parts: &[Part]) -> IndexMap<String, f64> {
    let sum = |of: fn(&Part) -> f64| parts.iter().map(of).sum::<f64>();
    let slope = |fitted: Fitted| ("calibration_slope", recalibrate(parts, fitted).map(|[_, slope]| slope));
    let figures = match parts[0].0.encoded_target.family {
        Family::Binomial => {
            let observed = sum(|(sample, _)| dot(&sample.weights, &sample.encoded_target.values));
            let expected = sum(|(sample, predictor)| dot(&sample.weights, &sample.means(predictor)));
            let squares = sum(|(sample, predictor)| total(&sample.weights) * Measure::Mse.of(sample, predictor));
            vec![
                ("brier", Some(squares / sum(|(sample, _)| total(&sample.weights)))),
                slope(Fitted::Both),
                ("calibration_intercept", recalibrate(parts, Fitted::Intercept).map(|[intercept, _]| intercept)),
                ("observed_over_expected", Some(observed / expected)),
            ]
        }
        Family::Cox => vec![slope(Fitted::Slope)],
        _ => Vec::new(),
    };
    figures
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value.filter(|own| own.is_finite())?)))
        .collect()
}
