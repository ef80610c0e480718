//! Logistic regression, for a target `y` of 0 or 1: `loss = ln(1 + exp(eta)) - y eta`.

use super::by_row::{Row, RowLoss};
use super::{Description, Link};
use crate::linalg::{exp_of_negative, ln_one_plus};

#[derive(Debug)]
pub(super) struct Binomial;

impl RowLoss for Binomial {
    const DESCRIPTION: Description =
        Description { title: "Logistic", link: Link::Logit, ratio_name: Some("odds ratio") };

    #[inline(always)]
    fn head_start(&self, predictor: f64) -> f64 {
        exp_of_negative(predictor.abs())
    }

    #[inline(always)]
    fn row(&self, target: f64, predictor: f64, odds: f64) -> Row {
        // Working from the probability of the other class keeps a confident fit's tiny terms exact.
        let sign = 1.0 - 2.0 * target;
        let against = sign * predictor;
        let likelier = 1.0 / (1.0 + odds);
        let (miss, excess) = if against > 0.0 { (likelier, against) } else { (odds * likelier, 0.0) };
        Row { loss: excess + ln_one_plus(odds), slope: sign * miss, curvature: odds * likelier * likelier }
    }
}

/// `1 / (1 + exp(-predictor))`, which is the slope of the loss for a target of 0.
pub(super) fn logistic(predictor: f64) -> f64 {
    Binomial.row(0.0, predictor, Binomial.head_start(predictor)).slope
}
