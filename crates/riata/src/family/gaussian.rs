//! Linear regression: `loss = (y - eta)^2 / 2`.

use super::by_row::{Row, RowLoss};

pub(super) struct Gaussian;

impl RowLoss for Gaussian {
    const WORDS: (&str, Option<&str>) = ("Linear", None);
    const IS_QUADRATIC: bool = true;

    #[inline(always)]
    fn row(target: f64, predictor: f64, _: f64) -> Row {
        let slope = predictor - target;
        Row { loss: 0.5 * slope * slope, slope, curvature: 1.0 }
    }

    fn mean(predictor: f64) -> f64 {
        predictor
    }
}
