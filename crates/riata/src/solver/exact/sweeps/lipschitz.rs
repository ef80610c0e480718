//! A group's Lipschitz factor: how many times its diagonal bounds its Hessian.

use pulp::Simd;

use crate::objective::{Product, noise};
use crate::penalty::norm;

const POWER_STEPS: usize = 5;

/// The share of the largest eigenvalue that is used. Longer steps are faster, but below three quarters momentum
/// diverges.
const EIGENVALUE_SHARE: f64 = 0.8;

/// The factor for the group at `first`, by power iteration on its columns' correlations.
///
/// The product must hold no step, and is left with none.
#[inline(always)]
pub(super) fn lipschitz<S: Simd, P: Product>(simd: S, product: &mut P, first: usize, curvatures: &[f64]) -> f64 {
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
    (EIGENVALUE_SHARE * growth).max(1.0)
}
