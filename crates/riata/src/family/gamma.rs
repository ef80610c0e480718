//! Gamma regression with a log link, for positive amounts: `loss = y/mu - 1 - ln(y/mu)`, with `mu = exp(eta)`.

use super::by_row::{Row, RowLoss};
use super::{Description, Link};
use crate::linalg::{exp_and_excess, ln};

#[derive(Debug)]
pub(super) struct Gamma;

impl RowLoss for Gamma {
    const DESCRIPTION: Description = Description { title: "Gamma", link: Link::Log, ratio_name: Some("mean ratio") };

    #[inline(always)]
    fn row(&self, target: f64, predictor: f64, _: f64) -> Row {
        let (ratio, excess) = exp_and_excess(ln(target) - predictor);
        Row { loss: excess, slope: 1.0 - ratio, curvature: ratio }
    }

    fn objection_to(target: f64) -> Option<&'static str> {
        (target <= 0.0).then_some("an amount for the family gamma must be above 0")
    }
}
