//! How far a group's diagonal must be raised to stand above its Hessian.

use pulp::Simd;

use crate::objective::{Product, noise};
use crate::penalty::norm;

const POWER_STEPS: usize = 5;

/// The share of the eigenvalue that is used. Below three quarters, momentum would be unstable.
const BOLDNESS: f64 = 0.8;

/// The factor for the group at `first`, from the largest eigenvalue of its correlations.
///
/// The product's step must be zero, and is left so.
#[inline(always)]
pub(super) fn crowding<S: Simd, P: Product>(simd: S, product: &mut P, first: usize, curvatures: &[f64]) -> f64 {
    let mut vector: Vec<f64> = (0..curvatures.len()).map(|index| 1.5 + noise(index, 0)).collect();
    let rescale = |vector: &mut [f64]| {
        vector.iter_mut().zip(curvatures).for_each(|(value, curvature)| *value /= curvature.sqrt())
    };
    let mut growth = 1.0;
    for _ in 0..POWER_STEPS {
        let length = norm(&vector);
        rescale(&mut vector);
        product.add(simd, first, &mut vector);
        product.publish();
        product.read(simd, first, &mut vector);
        product.clear(simd);
        rescale(&mut vector);
        growth = norm(&vector) / length;
    }
    (BOLDNESS * growth).max(1.0)
}
