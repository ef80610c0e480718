//! Adam (Kingma and Ba), with each parameter counting its own steps.

const FIRST_DECAY: f64 = 0.9;

/// Shorter than the usual 0.999: gradients shrink with lambda, and a long memory would stall training.
const SECOND_DECAY: f64 = 0.99;

#[derive(Clone, Copy)]
pub(super) struct Adam {
    first: f64,
    second: f64,
    /// Each decay to the power of the number of steps, for the bias correction.
    first_unfilled: f64,
    second_unfilled: f64,
}

impl Adam {
    pub const NEW: Self = Self { first: 0.0, second: 0.0, first_unfilled: 1.0, second_unfilled: 1.0 };

    /// The downhill move for a learning rate of 1. A parameter's clock starts with its first gradient.
    pub fn step(&mut self, gradient: f64) -> f64 {
        if gradient == 0.0 && self.first == 0.0 {
            return 0.0;
        }
        self.first += (1.0 - FIRST_DECAY) * (gradient - self.first);
        self.second += (1.0 - SECOND_DECAY) * (gradient * gradient - self.second);
        self.first_unfilled *= FIRST_DECAY;
        self.second_unfilled *= SECOND_DECAY;
        -self.first / ((1.0 - self.first_unfilled) * ((self.second / (1.0 - self.second_unfilled)).sqrt() + 1e-12))
    }

    /// Keeps momentum from carrying a weight straight back out of zero.
    pub fn halt(&mut self) {
        self.first = 0.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_steps_follow_the_published_rule() {
        let mut adam = Adam::NEW;
        assert!((adam.step(3.0) + 1.0).abs() < 1e-12);
        let (first, second): (f64, f64) = (0.9 * 0.3 - 0.1, 0.99 * 0.09 + 0.01);
        assert!((adam.step(-1.0) + (first / 0.19) / (second / 0.0199).sqrt()).abs() < 1e-12);
    }
}
