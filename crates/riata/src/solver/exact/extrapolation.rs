//! Warm starts by extrapolation, from iterates whose gradients are already known.
//!
//! An affine combination of iterates has, to first order, the same combination of their gradients. So a quadratic model
//! can be centred there without a pass over the data.

use super::active_set::ActiveSet;
use super::hessian::Hessian;
use crate::linalg::{add_scaled, dot};
use crate::objective::Iterate;
use crate::penalty::{BlockPenalty, Strength};

/// Whether two iterates have the same non-zero coefficients. The older may be the shorter.
pub(super) fn same_support(newer: &Iterate, older: &Iterate) -> bool {
    let (shared, extra) = newer.coefficients.split_at(older.coefficients.len());
    let differences = shared.iter().zip(&older.coefficients).filter(|&(&a, &b)| (a == 0.0) != (b == 0.0));
    differences.count() == 0 && extra.iter().all(|&value| value == 0.0)
}

/// Whether the newer iterate has every non-zero coefficient that the older has.
pub(super) fn covers_support(newer: &Iterate, older: &Iterate) -> bool {
    newer.coefficients.iter().zip(&older.coefficients).all(|(&newer, &older)| newer != 0.0 || older == 0.0)
}

/// The weights of Lagrange's polynomial through the solutions at `earlier` and `now`, evaluated at `next`.
pub(super) fn path_weights(earlier: impl Iterator<Item = f64> + Clone, now: f64, next: f64) -> Vec<f64> {
    let weight = |(index, own): (usize, f64)| {
        let others = earlier.clone().enumerate().filter(|(other, _)| *other != index).map(|(_, level)| level);
        others.fold((next - now) / (own - now), |weight, other| weight * ((next - other) / (own - other)))
    };
    earlier.clone().enumerate().map(weight).collect()
}

/// The weights of the earlier iterates that minimise the objective over their affine combinations.
///
/// Differences of gradients stand in for the Hessian, as in Anderson acceleration. This gives Newton steps on an old
/// Hessian the speed of conjugate gradients.
pub(super) fn secant_weights(
    active_set: &ActiveSet,
    current: &Iterate,
    slope: &[f64],
    others: &[&Iterate],
) -> Vec<f64> {
    let difference = |other: &[f64], own: &[f64]| other.iter().zip(own).map(|(a, b)| a - b).collect::<Vec<f64>>();
    let mut weights = vec![0.0; others.len()];
    // Gram-Schmidt in the Hessian's inner product. Each entry is a direction, the Hessian times it, its weights on
    // `others`, and its curvature.
    let mut conjugate: Vec<([Vec<f64>; 3], f64)> = Vec::new();
    for (index, other) in others.iter().enumerate() {
        let mut step = difference(&other.coefficients, &current.coefficients);
        let mut product = vec![0.0; step.len()];
        active_set.apply(&current.coefficients, &step, &difference(&other.gradient, &current.gradient), &mut product);
        let mut recipe = vec![0.0; others.len()];
        recipe[index] = 1.0;
        let whole = dot(&step, &product);
        for ([earlier_step, earlier_product, earlier_recipe], curvature) in &conjugate {
            let overlap = -dot(&step, earlier_product) / curvature;
            add_scaled(&mut step, overlap, earlier_step);
            add_scaled(&mut product, overlap, earlier_product);
            add_scaled(&mut recipe, overlap, earlier_recipe);
        }
        let curvature = dot(&step, &product);
        if curvature > 1e-4 * whole && whole > 0.0 {
            add_scaled(&mut weights, -dot(slope, &step) / curvature, &recipe);
            conjugate.push(([step, product, recipe], curvature));
        }
    }
    weights
}

/// Writes `current + sum of weight * (other - current)` and its gradient, projected so that no coefficient changes
/// sign. Without a Hessian, the gradient leaves out what only that could supply.
pub(super) fn blend(
    active_set: &ActiveSet,
    hessian: Option<&Hessian>,
    current: &Iterate,
    others: &[&Iterate],
    weights: &[f64],
    out: &mut Iterate,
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
    out.coefficients.resize(count, 0.0);
    active_set.project(&current.coefficients, step, 1.0, &mut out.coefficients, cut);
    if let Some(Hessian { matrix, .. }) = hessian {
        // Columns that joined since have no older gradients, so the Hessian supplies their change.
        matrix.add_rows(step, &Vec::from_iter(known..count), &mut out.gradient);
        matrix.add_product(cut, &mut out.gradient);
    }
}

/// As `blend`, for the coefficients alone. A block that would cross zero stops there.
pub(super) fn guess(
    penalty: &BlockPenalty,
    current: &Iterate,
    others: &[&Iterate],
    weights: &[f64],
    out: &mut Vec<f64>,
) {
    let own = &current.coefficients;
    out.clone_from(own);
    add_step(current, others, weights, out);
    for block in penalty.blocks() {
        if block.clone().map(|index| own[index] * out[index]).sum::<f64>() <= 0.0 {
            out[block].fill(0.0);
        }
    }
}

fn add_step(current: &Iterate, others: &[&Iterate], weights: &[f64], out: &mut [f64]) {
    for (other, &weight) in others.iter().zip(weights) {
        add_scaled(out, weight, &other.coefficients);
        add_scaled(out, -weight, &current.coefficients);
    }
}

pub(super) fn penalized_loss(penalty: &BlockPenalty, strength: Strength, iterate: &Iterate) -> f64 {
    iterate.loss + penalty.value(strength, &iterate.coefficients)
}
