//! The coefficients that are free to move, on which the penalty is smooth.

use std::ops::Range;

use super::cholesky::DAMPING;
use super::hessian::Hessian;
use crate::linalg::line::{LANES, Line};
use crate::linalg::{dot, elementwise, larger, positions, smaller};
use crate::penalty::{Penalty, Strength, Tapered, norm};

#[derive(Default)]
pub(super) struct Face {
    /// 1 for a coefficient that is neither held at zero by the penalty nor at a bound, else 0.
    pub free: Vec<f64>,
    /// The diagonal of the penalty's Hessian, before each group's radial part is taken off.
    pub ridge: Vec<f64>,
    /// Each coefficient's range: its bounds, narrowed to its present sign where zero is a kink.
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub groups: Vec<Curved>,
    /// The non-zero blocks of a tapered penalty, with their sizes. Preconditioners leave out how those bend down.
    pub tapered: Vec<(Range<usize>, Tapered, f64)>,
}

/// A non-zero group. Its norm curves across its direction and not along it.
pub(super) struct Curved {
    pub block: Range<usize>,
    pub kink: f64,
    pub size: f64,
    /// False while one of its coefficients is held at a bound other than zero.
    may_vanish: bool,
}

impl Curved {
    fn radial_curvature(&self) -> f64 {
        self.kink / (self.size * self.size * self.size)
    }

    /// The step's component along the group's direction.
    pub fn along(&self, coefficients: &[f64], step: &[f64]) -> f64 {
        self.block.clone().map(|index| coefficients[index] * step[index]).sum::<f64>() / self.size
    }
}

impl Face {
    pub fn locate(&mut self, penalty: &Penalty, strength: Strength, coefficients: &[f64], diagonal: &[f64]) {
        let count = coefficients.len();
        let [free, ridge, lower, upper] =
            [&mut self.free, &mut self.ridge, &mut self.lower, &mut self.upper].map(|list| {
                list.resize(count, 0.0);
                &mut list[..count]
            });
        let Penalty { l1, l2, lower: least, upper: most, .. } = penalty;
        elementwise(
            [coefficients, l1, l2, least, most, diagonal],
            [&mut *free, ridge, lower, upper],
            #[inline(always)]
            move |[value, l1, l2, least, most, diagonal]| {
                let kinked = strength.l1 * l1 > 0.0;
                let lower = if kinked & (value >= 0.0) { 0.0 } else { least };
                let upper = if kinked & (value <= 0.0) { 0.0 } else { most };
                let free = if (lower < value) & (value < upper) { 1.0 } else { 0.0 };
                // The floor keeps a coefficient whose curvature has underflowed from dividing by zero.
                ([free, strength.l2 * l2 + DAMPING * diagonal + 1e-100, lower, upper], 0.0)
            },
        );
        self.groups.clear();
        self.tapered.clear();
        for block in penalty.blocks().take_while(|_| penalty.taper.is_some()) {
            let (size, shape) = (norm(&coefficients[block.clone()]), penalty.tapered(strength, block.start));
            self.tapered.extend(shape.filter(|_| size > 0.0).map(|shape| (block, shape, size)));
        }
        for block in &penalty.groups {
            let (kink, size) = (strength.l1 * l1[block.start], norm(&coefficients[block.clone()]));
            if kink > 0.0 && size > 0.0 {
                let kink = penalty.tapered(strength, block.start).map_or(kink, |tapered| tapered.slope(size));
                for index in block.clone() {
                    (lower[index], upper[index]) = (least[index], most[index]);
                    free[index] = f64::from(least[index] < coefficients[index] && coefficients[index] < most[index]);
                    ridge[index] += kink / size;
                }
                let may_vanish = block.clone().all(|index| free[index] > 0.0 || coefficients[index] == 0.0);
                self.groups.push(Curved { block: block.clone(), kink, size, may_vanish });
            }
        }
    }

    /// The positions of the coefficients that are not free.
    pub fn held(&self) -> Vec<usize> {
        positions(self.free.iter().map(|&free| free == 0.0))
    }

    /// Writes the values on the face, or else those off it, and zeros elsewhere. Returns their largest size.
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

    /// Writes the objective's Hessian times a direction on the face, given the loss's part of it.
    pub fn apply(&self, coefficients: &[f64], direction: &[f64], loss_part: &[f64], out: &mut [f64]) {
        elementwise(
            [direction, loss_part, &self.ridge, &self.free],
            [&mut *out],
            #[inline(always)]
            |[step, part, ridge, free]| ([free * (part + ridge * step)], 0.0),
        );
        for group in &self.groups {
            let radial = group.radial_curvature() * group.size * group.along(coefficients, direction);
            group.block.clone().for_each(|index| out[index] -= self.free[index] * radial * coefficients[index]);
        }
        for (block, shape, size) in &self.tapered {
            let along: f64 = block.clone().map(|index| coefficients[index] * direction[index]).sum();
            let radial = shape.decline(*size) * along / (size * size);
            block.clone().for_each(|index| out[index] -= self.free[index] * radial * coefficients[index]);
        }
    }

    /// Whether a tapered penalty takes from the curvature.
    pub fn is_softened(&self) -> bool {
        self.tapered.iter().any(|(_, shape, size)| shape.decline(*size) > 0.0)
    }

    /// Writes, into one lane, the objective's Hessian for the last of these coefficients against them all.
    pub fn write_row(
        &self,
        (hessian, coefficients): (&Hessian, &[f64]),
        indices: &[usize],
        out: &mut [Line],
        lane: usize,
    ) {
        let (last, lane) = (indices.len() - 1, lane % LANES);
        let own = indices[last];
        out.iter_mut().zip(indices).for_each(|(out, &other)| out.0[lane] = hessian.matrix.get(own, other));
        out[last].0[lane] += self.ridge[own];
        let after = self.groups.partition_point(|group| group.block.end <= own);
        if let Some(group) = self.groups.get(after).filter(|group| group.block.contains(&own)) {
            let radial = group.radial_curvature() * coefficients[own];
            // A group joins a factor all at once.
            let members =
                out[..=last].iter_mut().zip(indices).rev().take_while(|(_, other)| group.block.contains(other));
            members.for_each(|(out, &other)| out.0[lane] -= radial * coefficients[other]);
        }
    }

    /// Divides by the Hessian with the loss's part cut down to its diagonal.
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

    /// The share of `step` at which the first coefficient or group reaches the edge of the face.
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

    /// Writes where `share` of the step leads once cut back to the edges, and what the cutting added.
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
                (landing[index], cut[index]) = (0.0, -coefficients[index] - share * step[index]);
            }
        }
    }

    /// How much the penalty rises above its tangent over a step, free of cancellation.
    pub fn bend(&self, coefficients: &[f64], step: &[f64]) -> f64 {
        let rise = |group: &Curved| {
            let (along, step) = (group.along(coefficients, step), &step[group.block.clone()]);
            let (ahead, across) = (group.size + along, (dot(step, step) - along * along).max(0.0));
            let length = (ahead * ahead + across).sqrt();
            group.kink * if ahead > 0.0 { across / (length + ahead) } else { length - ahead }
        };
        let relief = |(block, shape, size): &(Range<usize>, Tapered, f64)| {
            shape.relief(
                *size,
                block.clone().map(|index| (coefficients[index] + step[index]).powi(2)).sum::<f64>().sqrt(),
            )
        };
        self.groups.iter().map(rise).sum::<f64>() - self.tapered.iter().map(relief).sum::<f64>()
    }
}
