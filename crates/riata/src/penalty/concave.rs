//! MCP and SCAD: an l1 penalty whose slope falls to zero as a block grows.

/// The shape, for a loss of unit curvature. MCP has no plateau, and SCAD one as long as its l1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Taper {
    plateau: f64,
    rate: f64,
}

impl Taper {
    pub fn mcp(concavity: f64) -> Self {
        Self { plateau: 0.0, rate: concavity.recip() }
    }

    pub fn scad(concavity: f64) -> Self {
        Self { plateau: 1.0, rate: (concavity - 1.0).recip() }
    }

    /// The penalty on a block whose slope at zero is `kink`, against a loss of curvature `softness`.
    pub fn on(self, kink: f64, softness: f64) -> Tapered {
        let (start, rate) = (self.plateau * kink / softness, self.rate * softness);
        Tapered { kink, start, end: start + kink / rate, rate }
    }
}

/// Its slope is `kink` up to the size `start`, and falls evenly to zero at `end`.
#[derive(Clone, Copy)]
pub(crate) struct Tapered {
    kink: f64,
    start: f64,
    end: f64,
    rate: f64,
}

impl Tapered {
    fn within(self, size: f64) -> f64 {
        size.max(self.start).min(self.end)
    }

    pub fn slope(self, size: f64) -> f64 {
        if size <= self.start { self.kink } else { self.rate * (self.end - self.within(size)) }
    }

    /// Minus the second derivative.
    pub fn decline(self, size: f64) -> f64 {
        if self.start < size && size < self.end { self.rate } else { 0.0 }
    }

    /// How far the penalty at the size `to` is below its tangent at the size `from`.
    pub fn relief(self, from: f64, to: f64) -> f64 {
        let (sloping, beyond) = (self.within(to) - self.within(from), to - self.within(to));
        self.rate * sloping * (0.5 * sloping + beyond)
    }
}
