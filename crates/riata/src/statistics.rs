//! Small summaries used in several places.

/// The weighted mean and variance (over the total weight) of values, passing over any NaN.
pub(crate) fn mean_and_variance(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let known = weighted.filter(|(value, _)| !value.is_nan());
    let total: f64 = known.clone().map(|(_, weight)| weight).sum();
    let mean = known.clone().map(|(value, weight)| weight * value).sum::<f64>() / total;
    (mean, known.map(|(value, weight)| weight * (value - mean).powi(2)).sum::<f64>() / total)
}

/// The mean and the sample standard deviation.
pub(crate) fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let (mean, variance) = mean_and_variance(values.iter().map(|&value| (value, 1.0)));
    (mean, (variance * values.len() as f64 / (values.len() as f64 - 1.0)).sqrt())
}

/// Student's distribution for the mean of this many values, if there are at least two.
pub(crate) fn student(count: usize) -> Option<statrs::distribution::StudentsT> {
    statrs::distribution::StudentsT::new(0.0, 1.0, count as f64 - 1.0).ok()
}

/// The fractional part of a multiple of the golden ratio. These spread evenly from 0 to 1, and follow no periodic pattern.
pub(crate) fn golden_fraction(multiple: usize) -> f64 {
    (multiple as f64 * 0.618_033_988_749_895).fract()
}

/// Up to `most` of the items, at even steps.
pub(crate) fn evenly_spaced(items: &[usize], most: usize) -> Vec<usize> {
    let count = items.len().min(most);
    (0..count).map(|step| items[step * items.len() / count]).collect()
}

/// The normal deviate of a 95% interval.
pub(crate) const DEVIATE: f64 = 1.959_963_984_540_054;

/// Wilson's 95% interval for a share of so many rows.
pub(crate) fn share_interval(share: f64, rows: f64) -> (f64, f64) {
    let pull = DEVIATE * DEVIATE / rows;
    let reach = (pull * (share * (1.0 - share) + 0.25 * pull)).sqrt();
    (((share + 0.5 * pull - reach) / (1.0 + pull)).max(0.0), ((share + 0.5 * pull + reach) / (1.0 + pull)).min(1.0))
}

/// Sums over some rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WeightedCount {
    pub weight: f64,
    pub rows: f64,
    /// The rows whose weight is not a whole number.
    pub fractional: f64,
}

impl WeightedCount {
    pub fn plus(self, other: Self) -> Self {
        Self {
            weight: self.weight + other.weight,
            rows: self.rows + other.rows,
            fractional: self.fractional + other.fractional,
        }
    }

    pub fn of(weights: impl IntoIterator<Item = f64>) -> Self {
        let one = |weight: f64| Self { weight, rows: 1.0, fractional: f64::from(weight != weight as u64 as f64) };
        weights.into_iter().map(one).fold(Self::default(), Self::plus)
    }

    /// The number of rows that the weights stand for: whole numbers count as repeats.
    pub fn effective(self) -> f64 {
        if self.fractional == 0.0 { self.weight } else { self.rows }
    }
}

/// The number of rows that these weights stand for: whole numbers count as repeats.
pub(crate) fn effective_count(weights: impl Iterator<Item = f64>) -> f64 {
    WeightedCount::of(weights).effective()
}
