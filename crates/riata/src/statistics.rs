//! Small summaries used in several places.

/// The weighted mean and variance (over the total weight) of values, passing over any NaN.
pub(crate) fn mean_and_variance(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let known = weighted.filter(|(value, _)| !value.is_nan());
    let total: f64 = known.clone().map(|(_, weight)| weight).sum();
    let mean = known.clone().map(|(value, weight)| weight * value).sum::<f64>() / total;
    (mean, known.map(|(value, weight)| weight * (value - mean).powi(2)).sum::<f64>() / total)
}
