//! Poisson regression, for counts: `loss = mu - y - y ln(mu/y)`, with `mu = exp(eta)`.

use super::by_row::{Row, RowLoss};
use super::{Description, Link};
use crate::linalg::{exp_and_excess, ln};

#[derive(Debug)]
pub(super) struct Poisson;

impl RowLoss for Poisson {
    const DESCRIPTION: Description = Description { title: "Poisson", link: Link::Log, ratio_name: Some("rate ratio") };

    #[inline(always)]
    fn row(&self, target: f64, predictor: f64, _: f64) -> Row {
        // Working from the mean over the target keeps the loss exact where large counts are fitted closely.
        let unit = if target > 0.0 { target } else { 1.0 };
        let (ratio, excess) = exp_and_excess(predictor - ln(unit));
        let mean = unit * ratio;
        Row { loss: if target > 0.0 { target * excess } else { mean }, slope: mean - target, curvature: mean }
    }

    fn objection_to(target: f64) -> Option<&'static str> {
        (target < 0.0).then_some("a count for the family poisson cannot be negative")
    }
}
