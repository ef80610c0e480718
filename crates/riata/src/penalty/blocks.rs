//! The penalty and the bounds on a list of coefficients, and their KKT conditions.

use std::borrow::Cow;
use std::ops::Range;

use super::{ConcaveCurve, FoldedConcave};
use crate::linalg::{elementwise, larger, largest_magnitude, short_dot, smaller};

/// The two weights of the penalty `l1 |b| + l2/2 |b|²`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Strength {
    pub l1: f64,
    pub l2: f64,
}

impl Strength {
    pub fn times(self, factor: f64) -> Self {
        Self { l1: self.l1 * factor, l2: self.l2 * factor }
    }
}

/// The penalty's factors and bounds, one entry for each coefficient. A group's are neighbours, and share their factors.
#[derive(Clone, Debug, Default)]
pub(crate) struct BlockPenalty {
    pub l1: Vec<f64>,
    pub l2: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    /// The groups of more than one, in order.
    pub groups: Vec<Range<usize>>,
    pub concave: Option<FoldedConcave>,
    /// With a concave penalty, the loss's curvature that it is scaled by.
    pub loss_curvature: Vec<f64>,
}

#[inline(always)]
pub(crate) fn norm(values: &[f64]) -> f64 {
    match values {
        [value] => value.abs(),
        _ => short_dot(values, values).sqrt(),
    }
}

/// The derivative in whichever feasible direction leads downhill, or 0 if neither does.
#[inline(always)]
fn downhill(rightward: f64, leftward: f64, value: f64, lower: f64, upper: f64) -> f64 {
    let right = if value < upper { smaller(rightward, 0.0) } else { 0.0 };
    let left = if value > lower { larger(leftward, 0.0) } else { 0.0 };
    right + left
}

impl BlockPenalty {
    /// The blocks, which are what is penalised as a whole: each group, and each coefficient that is in none.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        let mut groups = self.groups.iter().peekable();
        std::iter::from_fn(move || {
            let block = groups.next_if(|group| group.start == start).cloned().unwrap_or(start..start + 1);
            start = block.end;
            (block.start < self.l1.len()).then_some(block)
        })
    }

    /// The sum of the blocks' norms.
    pub fn total_size(&self, coefficients: &[f64]) -> f64 {
        if self.groups.is_empty() {
            return coefficients.iter().map(|value| value.abs()).sum();
        }
        self.blocks().map(|block| norm(&coefficients[block])).sum()
    }

    pub fn is_bounded(&self) -> bool {
        self.lower.iter().chain(&self.upper).fold(false, |any, bound| any | bound.is_finite())
    }

    /// Whether some coefficient has a bound, and is not simply held at zero.
    pub fn has_limits(&self) -> bool {
        self.lower
            .iter()
            .zip(&self.upper)
            .any(|(lower, upper)| lower < upper && (lower.is_finite() || upper.is_finite()))
    }

    /// The block that a coefficient is in.
    pub fn block_of(&self, index: usize) -> Range<usize> {
        let group = self.groups.get(self.groups.partition_point(|group| group.end <= index));
        group.filter(|group| group.contains(&index)).cloned().unwrap_or(index..index + 1)
    }

    /// The concave curve at a coefficient. `None` for the lasso, and for a coefficient with no l1.
    pub fn concave_curve(&self, strength: Strength, index: usize) -> Option<ConcaveCurve> {
        let threshold = strength.l1 * self.l1[index];
        self.concave.filter(|_| threshold > 0.0).map(|concave| concave.on(threshold, self.loss_curvature[index]))
    }

    /// The l1 factors of the lasso that has this penalty's slope at these coefficients.
    fn local_l1(&self, strength: Strength, coefficients: &[f64]) -> Cow<'_, [f64]> {
        let mut factors = Cow::Borrowed(&self.l1[..]);
        if self.concave.is_some() {
            for block in self.blocks() {
                if let Some(concave_curve) = self.concave_curve(strength, block.start) {
                    factors.to_mut()[block.clone()].fill(concave_curve.slope(norm(&coefficients[block])) / strength.l1);
                }
            }
        }
        factors
    }

    pub fn value(&self, strength: Strength, coefficients: &[f64]) -> f64 {
        let term = |block: Range<usize>| {
            let first = block.start;
            let size = norm(&coefficients[block]);
            let below_tangent =
                self.concave_curve(strength, first).map_or(0.0, |concave_curve| concave_curve.below_tangent(0.0, size));
            size * (strength.l1 * self.l1[first] + 0.5 * strength.l2 * self.l2[first] * size) - below_tangent
        };
        self.blocks().map(term).sum()
    }

    /// Writes the objective's subgradient of least norm to `slope`. It is zero exactly where the KKT conditions hold.
    ///
    /// Returns its largest entry's size, which is the KKT violation.
    pub fn least_subgradient(
        &self,
        strength: Strength,
        coefficients: &[f64],
        gradient: &[f64],
        slope: &mut Vec<f64>,
    ) -> f64 {
        slope.resize(coefficients.len(), 0.0);
        let l1 = self.local_l1(strength, coefficients);
        let Self { l2, lower, upper, .. } = self;
        let steepest = elementwise(
            [coefficients, gradient, &l1, l2, lower, upper],
            [slope],
            #[inline(always)]
            move |[value, gradient, l1, l2, lower, upper]| {
                let smooth = gradient + strength.l2 * l2 * value;
                let threshold = strength.l1 * l1;
                let rightward = smooth + if value >= 0.0 { threshold } else { -threshold };
                let leftward = smooth + if value > 0.0 { threshold } else { -threshold };
                let slope = downhill(rightward, leftward, value, lower, upper);
                ([slope], slope.abs())
            },
        );
        for group in &self.groups {
            let threshold = strength.l1 * l1[group.start];
            let size = norm(&coefficients[group.clone()]);
            let pull = strength.l2 * l2[group.start] + if size > 0.0 { threshold / size } else { 0.0 };
            for place in group.clone() {
                let smooth = gradient[place] + pull * coefficients[place];
                slope[place] = downhill(smooth, smooth, coefficients[place], lower[place], upper[place]);
            }
            if size == 0.0 {
                let excess = (1.0 - threshold / norm(&slope[group.clone()])).max(0.0);
                slope[group.clone()].iter_mut().for_each(|value| *value *= excess);
            }
        }
        if self.groups.is_empty() { steepest } else { largest_magnitude(slope) }
    }
}
