//! The smoothly clipped absolute deviation (Fan and Li 2001). Its slope is the lasso's up to `t = 1`, then falls
//! evenly, and is 0 from `t = gamma` on.

use super::{ConcaveShape, Concavity};

#[derive(Debug)]
pub(super) struct Scad;

impl ConcaveShape for Scad {
    fn title(&self) -> &'static str {
        "SCAD"
    }

    fn concavity(&self) -> Concavity {
        Concavity { default: 3.7, least: 2.0 }
    }

    fn value(&self, gamma: f64, t: f64) -> f64 {
        let t = t.min(gamma);
        let beyond = (t - 1.0).max(0.0);
        t - beyond * beyond / (2.0 * (gamma - 1.0))
    }

    fn slope(&self, gamma: f64, t: f64) -> f64 {
        ((gamma - t) / (gamma - 1.0)).clamp(0.0, 1.0)
    }

    fn negative_curvature(&self, gamma: f64, t: f64) -> f64 {
        if 1.0 < t && t < gamma { 1.0 / (gamma - 1.0) } else { 0.0 }
    }
}
