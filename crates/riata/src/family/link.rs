//! The link, which ties the linear predictor `eta` to the expected target.

use super::binomial::logistic;
use super::multinomial::softmax_in_place;

/// How the linear predictor gives the expected target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// The mean is `eta`.
    Identity,
    /// The probability is `1 / (1 + exp(-eta))`.
    Logit,
    /// The classes' probabilities are in proportion to `exp(eta)`.
    Softmax,
    /// The mean is `exp(eta)`.
    Log,
    /// The hazard is `exp(eta)` times a baseline's.
    LogHazard,
}

impl Link {
    /// Turns linear predictors, output after output, into expected targets.
    pub(crate) fn invert(self, predictor: &mut [f64], outputs: usize) {
        match self {
            Self::Identity => {}
            Self::Logit => predictor.iter_mut().for_each(|value| *value = logistic(*value)),
            Self::Softmax => softmax_in_place(predictor, outputs),
            Self::Log | Self::LogHazard => predictor.iter_mut().for_each(|value| *value = value.exp()),
        }
    }
}
