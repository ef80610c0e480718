//! The minimax concave penalty (Zhang 2010). Its slope falls evenly from 1, and is 0 from `t = gamma` on.

use super::{ConcaveShape, Concavity};

#[derive(Debug)]
pub(super) struct Mcp;

impl ConcaveShape for Mcp {
    fn title(&self) -> &'static str {
        "MCP"
    }

    fn concavity(&self) -> Concavity {
        Concavity { default: 3.0, least: 1.0 }
    }

    fn value(&self, gamma: f64, t: f64) -> f64 {
        let t = t.min(gamma);
        t - t * t / (2.0 * gamma)
    }

    fn slope(&self, gamma: f64, t: f64) -> f64 {
        (1.0 - t / gamma).max(0.0)
    }

    fn negative_curvature(&self, gamma: f64, t: f64) -> f64 {
        if t < gamma { 1.0 / gamma } else { 0.0 }
    }
}
