//! Whether one column of numbers was computed from another: a copy, another unit, a logarithm or a power.
//!
//! A true predictor can explain all but a millionth of the variance, so a high correlation proves nothing. What a
//! formula leaves is rounding alone: no residual is beyond half of the last digit, and they fill that range evenly.

/// Fewer rows than this, or for a rounded column fewer different values, can follow a formula by chance.
const LEAST_ROWS: usize = 20;
const LEAST_VALUES: usize = 12;

/// Half of the last digit of a number that was once in single precision, or has seven digits, over its size.
const SINGLE_PRECISION: f64 = 6e-7;

/// A function and its derivative.
type Transform = (fn(f64) -> f64, fn(f64) -> f64);

const SAME: Transform = (|value| value, |_| 1.0);
const LOG: Transform = (f64::ln, f64::recip);
const LOG_OF_NEXT: Transform = (f64::ln_1p, |value| (1.0 + value).recip());
const SQUARE: Transform = (|value| value * value, |value| 2.0 * value);

/// For each pair, one column's transform is a straight line in the other's. Two logarithms cover every power.
const FORMULAS: [[Transform; 2]; 8] = [
    [SAME, SAME],
    [SAME, LOG],
    [LOG, SAME],
    [SAME, LOG_OF_NEXT],
    [LOG_OF_NEXT, SAME],
    [SAME, SQUARE],
    [SQUARE, SAME],
    [LOG, LOG],
];

/// The unit of the last decimal that any of the values has, or 0 if they have over nine.
fn last_digit(values: &[f64]) -> f64 {
    let are_whole = |scale: f64| values.iter().all(|value| (value * scale - (value * scale).round()).abs() < 1e-6);
    (0..=9).map(|decimals| 10_f64.powi(decimals)).find(|&scale| are_whole(scale)).map_or(0.0, f64::recip)
}

/// A column after a transform, with the most that rounding can have moved each value.
struct Transformed {
    values: Vec<f64>,
    errors: Vec<f64>,
}

impl Transformed {
    fn new(values: &[f64], (function, derivative): Transform, last_digit: f64) -> Self {
        let range = values.iter().copied().fold(f64::MIN, f64::max) - values.iter().copied().fold(f64::MAX, f64::min);
        // A column far from zero for its range was never in single precision, or it would have no digits left.
        let error = |value: f64| 0.5 * last_digit + (SINGLE_PRECISION * value.abs()).clamp(1e-12 * range, 1e-5 * range);
        let errors = values.iter().map(|&value| error(value) * derivative(value).abs()).collect();
        Self { values: values.iter().map(|&value| function(value)).collect(), errors }
    }
}

/// The slope and the residuals of the weighted least-squares line of `y` on `x`.
fn line(x: &[f64], y: &[f64], weights: &[f64]) -> (f64, Vec<f64>) {
    let sum = |term: &dyn Fn(usize) -> f64| (0..x.len()).map(|row| weights[row] * term(row)).sum::<f64>();
    let [mean_x, mean_y] = [x, y].map(|values| sum(&|row| values[row]) / sum(&|_| 1.0));
    let slope = sum(&|row| (x[row] - mean_x) * (y[row] - mean_y)) / sum(&|row| (x[row] - mean_x).powi(2));
    (slope, (0..x.len()).map(|row| y[row] - mean_y - slope * (x[row] - mean_x)).collect())
}

/// Whether the residuals are within the rounding errors, and if the columns `are_rounded`, about as large as those.
fn leaves_only_rounding(x: &Transformed, y: &Transformed, are_rounded: bool) -> bool {
    let rows = x.values.len() as f64;
    let (slope, _) = line(&x.values, &y.values, &vec![1.0; x.values.len()]);
    let errors = Vec::from_iter(x.errors.iter().zip(&y.errors).map(|(x, y)| (slope.abs() * x, *y)));
    // An error that is uniform within e has the variance e^2 / 3.
    let precisions = Vec::from_iter(errors.iter().map(|(x, y)| 3.0 / (x * x + y * y).max(1e-150)));
    let (_, residuals) = line(&x.values, &y.values, &precisions);
    // The fitted line is itself off by a few standard errors.
    let slack = 1.0 + 4.0 / rows.sqrt();
    let are_within = residuals.iter().zip(&errors).all(|(residual, (x, y))| residual.abs() <= slack * (x + y));
    let mean_square =
        residuals.iter().zip(&precisions).map(|(own, precision)| own * own * precision).sum::<f64>() / rows;
    are_within && (!are_rounded || mean_square >= 0.9 - 2.5 / rows.sqrt())
}

/// Whether the first number of each row is a formula of the second, to the digits that they are written with.
pub(super) fn is_formula(rows: &[(f64, f64)]) -> bool {
    let (x, y): (Vec<f64>, Vec<f64>) = rows.iter().copied().unzip();
    let digits = [last_digit(&x), last_digit(&y)];
    let is_varied = |values: &[f64]| {
        riata::support::Counts::from_iter(values.iter().map(|value| value.to_bits())).iter().len() >= LEAST_VALUES
    };
    // Either column may be the rounded one, or both.
    let roundings = [[0.0, 0.0], [digits[0], 0.0], [0.0, digits[1]], digits];
    let roundings = &roundings[..if is_varied(&x) && is_varied(&y) { 4 } else { 1 }];
    let follows = |[of_x, of_y]: [Transform; 2], digits: [f64; 2]| {
        let x = Transformed::new(&x, of_x, digits[0]);
        let y = Transformed::new(&y, of_y, digits[1]);
        leaves_only_rounding(&x, &y, digits != [0.0; 2])
    };
    rows.len() >= LEAST_ROWS && FORMULAS.iter().any(|&formula| roundings.iter().any(|&digits| follows(formula, digits)))
}

#[cfg(test)]
mod tests {
    use super::is_formula;

    fn rows(pair: impl Fn(f64, f64) -> (f64, f64)) -> Vec<(f64, f64)> {
        // Two sequences that fill the range from 0 to 1 evenly, and apart from each other.
        (1..150)
            .map(f64::from)
            .map(|row| pair((row * 0.618_033_988_75).fract(), (row * 0.414_213_562_37).fract()))
            .collect()
    }

    fn rounded(value: f64, decimals: i32) -> f64 {
        (value * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
    }

    #[test]
    fn a_formula_is_told_from_a_predictor_that_explains_as_much() {
        let days = |share: f64| (30.0 + 3000.0 * share).round();
        assert!(is_formula(&rows(|u, _| (rounded(days(u) / 30.44, 1), days(u)))));
        assert!(is_formula(&rows(|u, _| (days(u), rounded(days(u) / 365.25, 3)))));
        assert!(is_formula(&rows(|u, _| (f64::from(days(u).ln() as f32), days(u)))));
        assert!(is_formula(&rows(|u, _| (rounded(2350.0 / days(u), 2), days(u)))));
        for size in [1e2, 1e3, 1e4, 1e5, 1e6] {
            let with_noise = |a: f64, v: f64| (a, size * a + 4.0 * (v - 0.5).powi(3) / 0.125);
            assert!(!is_formula(&rows(|u, v| with_noise(rounded(4.0 * u - 2.0, 3), v))), "{size}");
            assert!(!is_formula(&rows(|u, v| with_noise(4.0 * u - 2.0, v))), "{size}");
        }
    }
}
