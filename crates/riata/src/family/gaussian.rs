//! Linear regression.

use super::{Loss, Row};

pub(super) struct Gaussian;

impl Loss for Gaussian {
    #[inline(always)]
    fn row(&self, target: f64, predictor: f64) -> Row {
        let slope = predictor - target;
        Row { loss: 0.5 * slope * slope, slope, curvature: 1.0 }
    }

    fn mean(&self, predictor: f64) -> f64 {
        predictor
    }

    fn is_quadratic(&self) -> bool {
        true
    }
}
