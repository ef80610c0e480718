//! The folded concave penalties: MCP (Zhang 2010) and SCAD (Fan and Li 2001).
//!
//! For a block of norm `t` whose lasso penalty has the slope `k`, and a loss of curvature `c`, the slopes are
//!
//! ```text
//! MCP:   max(k - c t / gamma, 0)
//! SCAD:  min(k, max(gamma k - c t, 0) / (gamma - 1))
//! ```

/// For `k = c = 1`: the slope stays at 1 up to the norm `plateau`, and then falls at `rate`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FoldedConcave {
    plateau: f64,
    rate: f64,
}

impl FoldedConcave {
    pub fn mcp(concavity: f64) -> Self {
        Self { plateau: 0.0, rate: concavity.recip() }
    }

    pub fn scad(concavity: f64) -> Self {
        Self { plateau: 1.0, rate: (concavity - 1.0).recip() }
    }

    /// The penalty on a block whose slope at zero is `threshold`, against a loss of curvature `loss_curvature`.
    pub fn on(self, threshold: f64, loss_curvature: f64) -> ConcaveCurve {
        let (start, rate) = (self.plateau * threshold / loss_curvature, self.rate * loss_curvature);
        ConcaveCurve { threshold, start, end: start + threshold / rate, rate }
    }
}

/// The penalty on one block. Its slope is `threshold` up to the norm `start`, and falls evenly to zero at `end`.
#[derive(Clone, Copy)]
pub(crate) struct ConcaveCurve {
    threshold: f64,
    start: f64,
    end: f64,
    rate: f64,
}

impl ConcaveCurve {
    fn within(self, size: f64) -> f64 {
        size.max(self.start).min(self.end)
    }

    pub fn slope(self, size: f64) -> f64 {
        if size <= self.start { self.threshold } else { self.rate * (self.end - self.within(size)) }
    }

    /// Minus the second derivative.
    pub fn negative_curvature(self, size: f64) -> f64 {
        if self.start < size && size < self.end { self.rate } else { 0.0 }
    }

    /// How far the penalty at the size `to` is below its tangent at the size `from`.
    pub fn below_tangent(self, from: f64, to: f64) -> f64 {
        let (sloping, beyond) = (self.within(to) - self.within(from), to - self.within(to));
        self.rate * sloping * (0.5 * sloping + beyond)
    }
}
