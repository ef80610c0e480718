//! `exp` and `ln` without branches or tables, so that loops over them vectorise.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

/// `exp(-x)` for `x >= 0`, to about two units in the last place. It stops falling at `exp(-700)`.
#[inline(always)]
pub(crate) fn exp_of_negative(x: f64) -> f64 {
    exp_parts(if x > 700.0 { -700.0 } else { -x }).0
}

/// `exp(x)`, and `exp(x) - 1 - x` with no cancellation near 0. The exponential is of `x` clamped to within 300 of 0.
#[inline(always)]
pub(crate) fn exp_and_excess(x: f64) -> (f64, f64) {
    let (exp, near_zero) = exp_parts(x.clamp(-300.0, 300.0));
    (exp, if x.abs() < 0.3 { near_zero } else { (exp - 1.0 - x).abs() })
}

/// `exp(x)`, and `exp(r) - 1 - r` for what is left of `x` once the powers of two are out.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    // Adding 1.5 * 2^52 leaves the nearest integer in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;
    const TAYLOR: [f64; 12] = {
        let mut terms = [0.5; 12];
        let mut degree = 1;
        while degree < terms.len() {
            terms[degree] = terms[degree - 1] / (degree + 2) as f64;
            degree += 1;
        }
        terms
    };
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let halvings = shifted - ROUNDER;
    let reduced = halvings.mul_add(-LN_2_REMAINDER, halvings.mul_add(-LN_2, x));
    let power_of_two = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let excess = reduced * reduced * polynomial(&TAYLOR, reduced);
    ((1.0 + (reduced + excess)) * power_of_two, excess)
}

/// `ln(x)` for a positive, normal `x`.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    const WHOLE: f64 = 4_503_599_627_370_496.0;
    let exponent = f64::from_bits(x.to_bits() >> 52 | WHOLE.to_bits()) - (WHOLE + 1023.0);
    let mantissa = f64::from_bits(x.to_bits() << 12 >> 12 | 1_f64.to_bits());
    exponent.mul_add(LN_2, ln_one_plus(mantissa - 1.0))
}

/// `ln(1 + x)` for `x` from 0 to 1, accurate for tiny `x` too.
#[inline(always)]
pub(crate) fn ln_one_plus(x: f64) -> f64 {
    const ATANH: [f64; 10] = {
        let mut terms = [0.0; 10];
        let mut degree = 0;
        while degree < terms.len() {
            terms[degree] = 2.0 / (2 * degree + 1) as f64;
            degree += 1;
        }
        terms
    };
    // ln(m) = 2 atanh((m - 1) / (m + 1)), with m halved first where that brings it nearer to 1.
    let (numerator, denominator, base) = if x > SQRT_2 - 1.0 { (x - 1.0, x + 3.0, LN_2) } else { (x, x + 2.0, 0.0) };
    let ratio = numerator / denominator;
    ratio.mul_add(polynomial(&ATANH, ratio * ratio), base)
}

/// Horner's rule on the even and the odd terms separately, which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<const TERMS: usize>(terms: &[f64; TERMS], x: f64) -> f64 {
    let square = x * x;
    let mut even = terms[TERMS - 2];
    let mut odd = terms[TERMS - 1];
    for pair in (0..TERMS / 2 - 1).rev() {
        even = even.mul_add(square, terms[2 * pair]);
        odd = odd.mul_add(square, terms[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_agree_with_the_standard_library() {
        for step in 0..70_000 {
            let x = f64::from(step) * 0.009_999;
            let exact = (-x).exp();
            assert!((exp_of_negative(x) / exact - 1.0).abs() < 1e-15, "exp at {x}");
            assert!((ln_one_plus(exact) / exact.ln_1p() - 1.0).abs() < 1e-15, "ln at {x}");
            assert!((ln(exact) + x).abs() < 1e-15 * (1.0 + x), "ln at {x}");
        }
        assert!(
            (exp_and_excess(1e-9).1 / 5e-19 - 1.0).abs() < 1e-9
                && (exp_and_excess(2.0).1 - (2_f64.exp() - 3.0)).abs() < 1e-14
        );
        assert!(exp_of_negative(f64::INFINITY) < 1e-300);
    }
}
