//! The active set: the coefficients that are neither zero nor at a bound.
//!
//! The penalty is smooth in them for as long as none changes sign, so Newton's method applies there.

use std::ops::Range;

use super::cholesky::DAMPING;
use super::hessian::Hessian;
use crate::linalg::line::{LANES, Line};
use crate::linalg::{dot, elementwise, larger, positions, short_dot, smaller};
use crate::penalty::{BlockPenalty, ConcaveCurve, Strength, norm};

#[derive(Default)]
pub(super) struct ActiveSet {
    /// 1 for a coefficient that is neither held at zero by the penalty nor at a bound, else 0.
    pub free: Vec<f64>,
    /// The diagonal of the penalty's Hessian. A group adds a rank-one term: see `ActiveGroup`.
    pub ridge: Vec<f64>,
    /// Each coefficient's range: its bounds, narrowed to its present sign if it has an l1 penalty.
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub groups: Vec<ActiveGroup>,
    /// The non-zero blocks under a concave penalty, with their norms. Preconditioners leave out their negative curvature.
    pub concave_curve: Vec<(Range<usize>, ConcaveCurve, f64)>,
}

/// A non-zero group `b`. Its penalty `t |b|` has the Hessian `t/|b| (I - b b'/|b|^2)`, where `t` is the threshold.
pub(super) struct ActiveGroup {
    pub block: Range<usize>,
    pub threshold: f64,
    pub size: f64,
    /// False while one of its coefficients is held at a bound other than zero.
    may_vanish: bool,
}

impl ActiveGroup {
    fn radial_curvature(&self) -> f64 {
        self.threshold / (self.size * self.size * self.size)
    }

    /// The step's component along the group's direction.
    pub fn along(&self, coefficients: &[f64], step: &[f64]) -> f64 {
        short_dot(&coefficients[self.block.clone()], &step[self.block.clone()]) / self.size
    }
}

impl ActiveSet {
    pub fn locate(&mut self, penalty: &BlockPenalty, strength: Strength, coefficients: &[f64], diagonal: &[f64]) {
        let count = coefficients.len();
        let [free, ridge, lower, upper] =
            [&mut self.free, &mut self.ridge, &mut self.lower, &mut self.upper].map(|list| {
                list.resize(count, 0.0);
                &mut list[..count]
            });
        let BlockPenalty { l1, l2, lower: least, upper: most, .. } = penalty;
        elementwise(
            [coefficients, l1, l2, least, most, diagonal],
            [&mut *free, ridge, lower, upper],
            #[inline(always)]
            move |[value, l1, l2, least, most, diagonal]| {
                let thresholded = strength.l1 * l1 > 0.0;
                let lower = if thresholded & (value >= 0.0) { 0.0 } else { least };
                let upper = if thresholded & (value <= 0.0) { 0.0 } else { most };
                let free = if (lower < value) & (value < upper) { 1.0 } else { 0.0 };
                // The floor keeps a coefficient whose curvature has underflowed from dividing by zero.
                ([free, strength.l2 * l2 + DAMPING * diagonal + 1e-100, lower, upper], 0.0)
            },
        );
        self.groups.clear();
        self.concave_curve.clear();
        if penalty.concave.is_some() {
            for block in penalty.blocks() {
                let size = norm(&coefficients[block.clone()]);
                let shape = penalty.concave_curve(strength, block.start);
                self.concave_curve.extend(shape.filter(|_| size > 0.0).map(|shape| (block, shape, size)));
            }
        }
        for block in &penalty.groups {
            let threshold = strength.l1 * l1[block.start];
            let size = norm(&coefficients[block.clone()]);
            if threshold > 0.0 && size > 0.0 {
                let threshold = penalty
                    .concave_curve(strength, block.start)
                    .map_or(threshold, |concave_curve| concave_curve.slope(size));
                for index in block.clone() {
                    lower[index] = least[index];
                    upper[index] = most[index];
                    free[index] = f64::from(least[index] < coefficients[index] && coefficients[index] < most[index]);
                    ridge[index] += threshold / size;
                }
                let may_vanish = block.clone().all(|index| free[index] > 0.0 || coefficients[index] == 0.0);
                self.groups.push(ActiveGroup { block: block.clone(), threshold, size, may_vanish });
            }
        }
    }

    /// The positions of the coefficients that are not active.
    pub fn held(&self) -> Vec<usize> {
        positions(self.free.iter().map(|&free| free == 0.0))
    }

    /// Copies the active entries of `values`, or else the inactive ones, and zeros the rest. Returns their largest
    /// size.
    pub fn keep(&self, values: &[f64], is_free: bool, out: &mut [f64]) -> f64 {
        let wanted = f64::from(is_free);
        elementwise(
            [values, &self.free],
            [out],
            #[inline(always)]
            move |[value, free]| {
                let kept = if free == wanted { value } else { 0.0 };
                ([kept], kept.abs())
            },
        )
    }

    /// Writes the objective's Hessian times `direction`. `loss_part` is the loss's Hessian times it.
    pub fn apply(&self, coefficients: &[f64], direction: &[f64], loss_part: &[f64], out: &mut [f64]) {
        elementwise(
            [direction, loss_part, &self.ridge, &self.free],
            [&mut *out],
            #[inline(always)]
            |[step, part, ridge, free]| ([free * (part + ridge * step)], 0.0),
        );
        for group in &self.groups {
            let radial = group.radial_curvature() * group.size * group.along(coefficients, direction);
            let terms = self.free[group.block.clone()].iter().zip(&coefficients[group.block.clone()]);
            out[group.block.clone()]
                .iter_mut()
                .zip(terms)
                .for_each(|(out, (free, value))| *out -= free * radial * value);
        }
        for (block, shape, size) in &self.concave_curve {
            let along: f64 = block.clone().map(|index| coefficients[index] * direction[index]).sum();
            let radial = shape.negative_curvature(*size) * along / (size * size);
            block.clone().for_each(|index| out[index] -= self.free[index] * radial * coefficients[index]);
        }
    }

    /// Whether some block is where the penalty is strictly concave.
    pub fn has_negative_curvature(&self) -> bool {
        self.concave_curve.iter().any(|(_, shape, size)| shape.negative_curvature(*size) > 0.0)
    }

    /// Writes one row of the objective's Hessian, for the Cholesky factor: the last of `indices` against them all.
    pub fn write_row(
        &self,
        (hessian, coefficients): (&Hessian, &[f64]),
        indices: &[usize],
        out: &mut [Line],
        lane: usize,
    ) {
        let last = indices.len() - 1;
        let lane = lane % LANES;
        let own = indices[last];
        out.iter_mut().zip(indices).for_each(|(out, &other)| out.0[lane] = hessian.matrix.get(own, other));
        out[last].0[lane] += self.ridge[own];
        let after = self.groups.partition_point(|group| group.block.end <= own);
        if let Some(group) = self.groups.get(after).filter(|group| group.block.contains(&own)) {
            let radial = group.radial_curvature() * coefficients[own];
            // A group's coefficients join the factor together, so they are the last ones in the list.
            let members =
                out[..=last].iter_mut().zip(indices).rev().take_while(|(_, other)| group.block.contains(other));
            members.for_each(|(out, &other)| out.0[lane] -= radial * coefficients[other]);
        }
    }

    /// The Jacobi preconditioner: solves with the penalty's Hessian plus only the diagonal of the loss's.
    pub fn divide(&self, coefficients: &[f64], diagonal: &[f64], right: &[f64], out: &mut [f64]) {
        elementwise(
            [right, diagonal, &self.ridge],
            [&mut *out],
            #[inline(always)]
            |[right, diagonal, ridge]| ([right / (diagonal + ridge)], 0.0),
        );
        // A group's block is a diagonal less a rank-one term, which Sherman and Morrison's formula inverts.
        for group in &self.groups {
            let scaled = |index: usize| self.free[index] * coefficients[index] / (diagonal[index] + self.ridge[index]);
            let overlap: f64 = group.block.clone().map(|index| scaled(index) * coefficients[index]).sum();
            let remaining = (1.0 - group.radial_curvature() * overlap).max(DAMPING);
            let factor = group.radial_curvature() * group.size * group.along(coefficients, out) / remaining;
            group.block.clone().for_each(|index| out[index] += factor * scaled(index));
        }
    }

    /// The share of `step` at which the first coefficient or group reaches zero or a bound.
    pub fn first_edge(&self, coefficients: &[f64], step: &[f64]) -> f64 {
        let furthest = elementwise(
            [coefficients, step, &self.lower, &self.upper],
            [],
            #[inline(always)]
            |[value, step, lower, upper]| ([], step / (if step > 0.0 { upper } else { lower } - value)),
        );
        let shrinking = self
            .groups
            .iter()
            .filter(|group| group.may_vanish)
            .map(|group| -group.size / group.along(coefficients, step));
        shrinking.filter(|&share| share > 0.0).fold(furthest.recip(), f64::min)
    }

    /// Projects `coefficients + share * step` onto their ranges. `landing` gets the result, and `cut` what projecting
    /// added.
    pub fn project(&self, coefficients: &[f64], step: &[f64], share: f64, landing: &mut [f64], cut: &mut [f64]) {
        elementwise(
            [coefficients, step, &self.lower, &self.upper],
            [&mut *landing, cut],
            #[inline(always)]
            move |[value, step, lower, upper]| {
                let aimed = value + share * step;
                let landing = smaller(larger(aimed, lower), upper);
                ([landing, landing - aimed], 0.0)
            },
        );
        for group in self
            .groups
            .iter()
            .filter(|group| group.may_vanish && group.size + share * group.along(coefficients, step) <= 0.0)
        {
            for index in group.block.clone() {
                landing[index] = 0.0;
                cut[index] = -coefficients[index] - share * step[index];
            }
        }
    }

    /// `penalty(b + step) - penalty(b) - gradient' step`, in a form that loses no digits when the step is short.
    pub fn above_tangent(&self, coefficients: &[f64], step: &[f64]) -> f64 {
        let rise = |group: &ActiveGroup| {
            let along = group.along(coefficients, step);
            let step = &step[group.block.clone()];
            let ahead = group.size + along;
            let across = (dot(step, step) - along * along).max(0.0);
            let length = (ahead * ahead + across).sqrt();
            group.threshold * if ahead > 0.0 { across / (length + ahead) } else { length - ahead }
        };
        let below_tangent = |(block, shape, size): &(Range<usize>, ConcaveCurve, f64)| {
            shape.below_tangent(
                *size,
                block.clone().map(|index| (coefficients[index] + step[index]).powi(2)).sum::<f64>().sqrt(),
            )
        };
        self.groups.iter().map(rise).sum::<f64>() - self.concave_curve.iter().map(below_tangent).sum::<f64>()
    }
}
