//! Linear regression: `loss = (y - eta)^2 / 2`.

use super::by_row::{Row, RowLoss};
use super::{Description, Link};

#[derive(Debug)]
pub(super) struct Gaussian;

impl RowLoss for Gaussian {
    const DESCRIPTION: Description = Description { title: "Linear", link: Link::Identity, ratio_name: None };
    const IS_QUADRATIC: bool = true;

    #[inline(always)]
    fn row(&self, target: f64, predictor: f64, _: f64) -> Row {
        let slope = predictor - target;
        Row { loss: 0.5 * slope * slope, slope, curvature: 1.0 }
    }
}
