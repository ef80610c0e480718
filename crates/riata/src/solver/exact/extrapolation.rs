//! Better starting points, made from points whose gradients are already known.
//!
//! An affine blend of evaluated points has, to second order, the same blend of their gradients.
//! So it can be the centre of a quadratic model without a pass over the data.

use super::active_set::Face;
use super::hessian::Hessian;
use crate::linalg::{add_scaled, dot};
use crate::objective::Point;
use crate::penalty::{Penalty, Strength};

/// Whether two points have the same coefficients at zero. The older may be the shorter.
pub(super) fn same_support(newer: &Point, older: &Point) -> bool {
    let (shared, extra) = newer.coefficients.split_at(older.coefficients.len());
    let differences = shared.iter().zip(&older.coefficients).filter(|&(&a, &b)| (a == 0.0) != (b == 0.0));
    differences.count() == 0 && extra.iter().all(|&value| value == 0.0)
}

/// Lagrange's weights for carrying values at `earlier` and `now` on to `next`.
pub(super) fn path_weights(earlier: impl Iterator<Item = f64> + Clone, now: f64, next: f64) -> Vec<f64> {
    let weight = |(index, own): (usize, f64)| {
        let others = earlier.clone().enumerate().filter(|(other, _)| *other != index).map(|(_, level)| level);
        others.fold((next - now) / (own - now), |weight, other| weight * ((next - other) / (own - other)))
    };
    earlier.clone().enumerate().map(weight).collect()
}

/// The weights that minimise the objective over the blends, with its Hessian read off the gradients.
///
/// This gives Newton steps on a stale Hessian the speed of conjugate gradients.
pub(super) fn secant_weights(face: &Face, current: &Point, slope: &[f64], others: &[&Point]) -> Vec<f64> {
    let difference = |other: &[f64], own: &[f64]| other.iter().zip(own).map(|(a, b)| a - b).collect::<Vec<f64>>();
    let mut weights = vec![0.0; others.len()];
    // Directions made conjugate one by one: each with its response and its weights, and its curvature.
    let mut conjugate: Vec<([Vec<f64>; 3], f64)> = Vec::new();
    for (index, other) in others.iter().enumerate() {
        let mut step = difference(&other.coefficients, &current.coefficients);
        let mut response = vec![0.0; step.len()];
        face.apply(&current.coefficients, &step, &difference(&other.gradient, &current.gradient), &mut response);
        let mut recipe = vec![0.0; others.len()];
        recipe[index] = 1.0;
        let whole = dot(&step, &response);
        for ([earlier_step, earlier_response, earlier_recipe], curvature) in &conjugate {
            let overlap = -dot(&step, earlier_response) / curvature;
            add_scaled(&mut step, overlap, earlier_step);
            add_scaled(&mut response, overlap, earlier_response);
            add_scaled(&mut recipe, overlap, earlier_recipe);
        }
        let curvature = dot(&step, &response);
        if curvature > 1e-4 * whole && whole > 0.0 {
            add_scaled(&mut weights, -dot(slope, &step) / curvature, &recipe);
            conjugate.push(([step, response, recipe], curvature));
        }
    }
    weights
}

/// Writes `current + sum of weight * (other - current)`, cut back to the face that `current` is on.
pub(super) fn blend(
    face: &Face,
    hessian: &Hessian,
    current: &Point,
    others: &[&Point],
    weights: &[f64],
    out: &mut Point,
) {
    let count = current.coefficients.len();
    let mut room = vec![0.0; 2 * count];
    let (step, cut) = room.split_at_mut(count);
    let known = others.iter().map(|other| other.gradient.len()).fold(count, usize::min);
    out.gradient.clone_from(&current.gradient);
    add_step(current, others, weights, step);
    for (other, &weight) in others.iter().zip(weights) {
        let pairs = other.gradient.iter().zip(&current.gradient);
        out.gradient[..known].iter_mut().zip(pairs).for_each(|(out, (older, own))| *out += weight * (older - own));
    }
    // Columns that joined since have no older gradients, so the Hessian supplies their change.
    hessian.matrix.add_rows(step, &Vec::from_iter(known..count), &mut out.gradient);
    out.coefficients.resize(count, 0.0);
    face.project(&current.coefficients, step, 1.0, &mut out.coefficients, cut);
    hessian.matrix.add_product(cut, &mut out.gradient);
}

/// Writes that blend's coefficients alone. Those that would cross zero stop there.
pub(super) fn guess(penalty: &Penalty, current: &Point, others: &[&Point], weights: &[f64], out: &mut Vec<f64>) {
    let own = &current.coefficients;
    out.clone_from(own);
    add_step(current, others, weights, out);
    for block in penalty.blocks() {
        if block.clone().map(|index| own[index] * out[index]).sum::<f64>() <= 0.0 {
            out[block].fill(0.0);
        }
    }
}

fn add_step(current: &Point, others: &[&Point], weights: &[f64], out: &mut [f64]) {
    for (other, &weight) in others.iter().zip(weights) {
        add_scaled(out, weight, &other.coefficients);
        add_scaled(out, -weight, &current.coefficients);
    }
}

pub(super) fn objective(penalty: &Penalty, strength: Strength, point: &Point) -> f64 {
    point.loss + penalty.value(strength, &point.coefficients)
}
