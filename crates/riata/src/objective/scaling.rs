//! Standardising, as a correction to products, so that X is never changed or copied for it.

use std::ops::Range;

use crate::objective::Problem;

/// Variance below this share of the mean square is rounding error.
const CONSTANT: f64 = 1e-12;

/// The weighted means of one fold's shifted columns and of their squares, by place.
#[derive(Clone)]
pub(super) struct Moments {
    /// The total weight of the training rows.
    pub weight: f64,
    pub means: Vec<f64>,
    pub squares: Vec<f64>,
}

pub(super) fn variance(mean: f64, square: f64) -> f64 {
    let variance = square - mean * mean;
    if variance > CONSTANT * square { variance } else { 0.0 }
}

/// One fold's view of the columns: `(shifted column - centre) * inverse`.
///
/// Columns are brought to unit size even when the user asks for no standardising, which keeps the
/// solver's tolerances free of units. The difference then goes into the penalty, as `discount`.
/// The intercept is a column of zeros with a centre of -1, so it needs no code of its own.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Scaling {
    /// The total weight of the training rows.
    pub weight: f64,
    pub centre: Vec<f64>,
    /// Zero for a column that is constant on the training rows.
    pub inverse: Vec<f64>,
    /// By group, the penalised coefficient over the solver's. Empty when all are 1.
    discounts: Vec<f64>,
}

/// One column's part of a `Scaling`, for loops that keep theirs at hand.
#[derive(Clone, Copy)]
pub(super) struct Standard {
    pub centre: f64,
    pub inverse: f64,
}

impl Standard {
    /// The standardised column's product with a vector, from the shifted column's and the vector's sum.
    #[inline(always)]
    pub fn product(self, raw: f64, total: f64) -> f64 {
        (raw - self.centre * total) * self.inverse
    }
}

impl Scaling {
    pub(super) fn new(problem: &Problem, fold: usize, moments: Moments) -> Self {
        // The means become the centres, and the squares the inverses, in place.
        let Moments { weight, mut means, mut squares } = moments;
        let layout = &problem.layout;
        let plain = problem.standardize && problem.intercept;
        let mut discounts = if plain { Vec::new() } else { vec![1.0] };
        // Scaled one by one, a category's rare levels would go almost unshrunk, and so would a curve's wiggles.
        let pooled = |(places, levels): (Range<usize>, usize)| {
            let total: f64 = places.clone().map(|place| variance(means[place], squares[place])).sum();
            places.clone().zip(std::iter::repeat(total / levels as f64))
        };
        let of_bases = layout.basis_groups.iter().map(|group| (group.places.clone(), group.places.len()));
        let mut shared = layout
            .categories
            .iter()
            .cloned()
            .chain(of_bases)
            .flat_map(pooled)
            .collect::<Vec<_>>()
            .into_iter()
            .peekable();
        for group in &layout.groups[1..] {
            let mut relative_size = 0.0;
            let mut count = 0.0;
            for place in group.places.clone() {
                let variance = variance(means[place], squares[place]);
                let mut size = variance;
                if !problem.intercept {
                    let shift = layout.columns[place].shift;
                    size += (means[place] + shift).powi(2);
                    means[place] = -shift;
                }
                let level = shared.next_if(|&(level, _)| level == place).filter(|_| variance > 0.0);
                let penalised_unit = if problem.standardize {
                    level.map_or(variance, |(_, pooled)| pooled)
                } else {
                    f64::from(size > 0.0)
                };
                squares[place] = 0.0;
                if penalised_unit > 0.0 {
                    squares[place] = penalised_unit.sqrt().recip();
                    relative_size += size / penalised_unit;
                    count += 1.0;
                }
            }
            if !plain {
                let discount = if count > 0.0 { (count / relative_size).sqrt() } else { 1.0 };
                squares[group.places.clone()].iter_mut().for_each(|inverse| *inverse *= discount);
                discounts.push(discount);
            }
        }
        // A curve or a pair that the fold did not find counts as constant, and so cannot enter.
        for group in layout.basis_groups.iter().filter(|group| !group.folds.contains(&fold)) {
            squares[group.places.clone()].fill(0.0);
        }
        // Cox's likelihood ignores a constant, so its columns are centred and yet it has no intercept.
        means[0] = -1.0;
        squares[0] = f64::from(problem.intercept && problem.encoded_target.risk_sets.is_none());
        Self { weight, centre: means, inverse: squares, discounts }
    }

    pub fn discount(&self, group: usize) -> f64 {
        self.discounts.get(group).copied().unwrap_or(1.0)
    }

    #[inline(always)]
    pub(super) fn at(&self, place: usize) -> Standard {
        Standard { centre: self.centre[place], inverse: self.inverse[place] }
    }

    /// As `Standard::product`, for the columns from `first` on.
    #[inline(always)]
    pub fn products_from(&self, first: usize, raw: &[f64], total: f64) -> impl Iterator<Item = f64> {
        let views = self.centre[first..].iter().zip(&self.inverse[first..]);
        raw.iter().zip(views).map(move |(&raw, (&centre, &inverse))| Standard { centre, inverse }.product(raw, total))
    }

    /// The same combination in shifted columns: their factors, and a constant.
    pub fn expand(&self, places: &[usize], coefficients: &[f64]) -> (Vec<f64>, f64) {
        let factors: Vec<f64> =
            places.iter().zip(coefficients).map(|(&place, value)| value * self.inverse[place]).collect();
        let constant = places.iter().zip(&factors).map(|(&place, factor)| -factor * self.centre[place]).sum();
        (factors, constant)
    }
}
