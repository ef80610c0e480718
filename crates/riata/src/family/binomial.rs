//! Logistic regression, for a target `y` of 0 or 1: `loss = ln(1 + exp(eta)) - y eta`.

use super::by_row::{Row, RowLoss};
use crate::linalg::{exp_of_negative, ln_one_plus};

pub(super) struct Binomial;

impl RowLoss for Binomial {
    const WORDS: (&str, Option<&str>) = ("Logistic", Some("odds ratio"));

    #[inline(always)]
    fn head_start(predictor: f64) -> f64 {
        exp_of_negative(predictor.abs())
    }

    #[inline(always)]
    fn row(target: f64, predictor: f64, odds: f64) -> Row {
        // Working from the probability of the other class keeps a confident fit's tiny terms exact.
        let sign = 1.0 - 2.0 * target;
        let against = sign * predictor;
        let likelier = 1.0 / (1.0 + odds);
        let (miss, excess) = if against > 0.0 { (likelier, against) } else { (odds * likelier, 0.0) };
        Row { loss: excess + ln_one_plus(odds), slope: sign * miss, curvature: odds * likelier * likelier }
    }

    fn mean(predictor: f64) -> f64 {
        Self::row(0.0, predictor, Self::head_start(predictor)).slope
    }
}
