//! Folded concave penalties, which start as the lasso does and shrink large coefficients less.
//!
//! A shape `P` is written for an l1 of 1 and a loss of unit curvature. For a block of norm `|b|` whose l1 is `k`, under
//! a loss of curvature `c`, the penalty is `k^2 / c * P(c |b| / k)`. So `gamma` means the same in every family.

/// The range of a shape's one parameter, `gamma`, which users set as `concavity`. A lower one bends the penalty sooner.
pub(crate) struct Concavity {
    pub default: f64,
    /// It must be above this. For MCP and SCAD that keeps the problem in one coefficient convex. The solver does not need
    /// that, but below it the path jumps more.
    pub least: f64,
}

/// A concave, non-decreasing function of `t >= 0`, with the value 0 and the slope 1 at 0. A unit test checks each.
///
/// `t` is `c |b| / k`, as above: the norm in units of the l1.
pub(crate) trait ConcaveShape: std::fmt::Debug + Sync + std::panic::RefUnwindSafe {
    /// What it is called in a summary.
    fn title(&self) -> &'static str;

    fn concavity(&self) -> Concavity;

    fn value(&self, gamma: f64, t: f64) -> f64;

    /// The first derivative in `t`, which must be continuous.
    fn slope(&self, gamma: f64, t: f64) -> f64;

    /// Minus the second derivative.
    fn negative_curvature(&self, gamma: f64, t: f64) -> f64;
}

/// A shape with its parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FoldedConcave {
    pub shape: &'static dyn ConcaveShape,
    pub concavity: f64,
}

impl FoldedConcave {
    /// The penalty on a block whose l1 is `threshold`.
    pub fn on(self, threshold: f64, loss_curvature: f64) -> ConcaveCurve {
        ConcaveCurve { penalty: self, threshold, scale: loss_curvature / threshold }
    }
}

/// The penalty on one block, as a function of its norm.
#[derive(Clone, Copy)]
pub(crate) struct ConcaveCurve {
    penalty: FoldedConcave,
    threshold: f64,
    /// Turns a norm into the shape's `t`.
    scale: f64,
}

/// Over a change in `t` of less than this share of it, a difference of two values is mostly rounding error.
const SHORT: f64 = 1e-5;

impl ConcaveCurve {
    pub fn slope(self, size: f64) -> f64 {
        self.threshold * self.penalty.shape.slope(self.penalty.concavity, self.scale * size)
    }

    /// Minus the second derivative.
    pub fn negative_curvature(self, size: f64) -> f64 {
        self.threshold * self.scale * self.penalty.shape.negative_curvature(self.penalty.concavity, self.scale * size)
    }

    /// How far the penalty at the norm `to` is below its tangent at the norm `from`.
    pub fn below_tangent(self, from: f64, to: f64) -> f64 {
        let change = to - from;
        if change.abs() <= SHORT * from {
            // The trapezoid rule, which is exact where the slope is straight.
            return 0.5 * change * (self.slope(from) - self.slope(to));
        }
        let value = |size: f64| self.penalty.shape.value(self.penalty.concavity, self.scale * size);
        self.slope(from) * change - self.threshold / self.scale * (value(to) - value(from))
    }
}

#[cfg(test)]
mod tests {
    use crate::Penalty;

    #[test]
    fn every_shape_is_concave_and_its_derivatives_match_finite_differences() {
        for shape in Penalty::ALL.iter().filter_map(|penalty| penalty.concave_shape()) {
            for gamma in [shape.concavity().default, shape.concavity().least + 0.5, 20.0] {
                assert!(shape.value(gamma, 0.0) == 0.0 && shape.slope(gamma, 0.0) == 1.0, "{shape:?} at 0");
                for t in (0..300).map(|step| 0.013 + 0.1 * f64::from(step)) {
                    let derivative = |of: &dyn Fn(f64) -> f64| (of(t + 1e-6) - of(t - 1e-6)) / 2e-6;
                    let slope = shape.slope(gamma, t);
                    let bend = shape.negative_curvature(gamma, t);
                    assert!(slope >= 0.0 && bend >= 0.0, "{shape:?} at {t}");
                    assert!((derivative(&|t| shape.value(gamma, t)) - slope).abs() < 1e-7, "{shape:?} at {t}");
                    assert!((derivative(&|t| shape.slope(gamma, t)) + bend).abs() < 1e-7, "{shape:?} at {t}");
                }
            }
        }
    }
}
