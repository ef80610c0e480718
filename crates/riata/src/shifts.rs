//! For each output, a constant near its intercept that is set aside beforehand.
//!
//! Under squared error a large mean then costs no precision. Under a log link it spares Newton's
//! method, which crosses only about one unit of an exponential in a step.

use crate::family::Outcome;
use crate::kernels::add_scaled;
use crate::problem::sample_rows;
use crate::statistics::mean_and_variance;

/// The offset is listed output after output.
pub(crate) fn choose(outcome: &Outcome, offset: Option<&[f64]>, rows: &[usize], has_intercept: bool) -> Vec<f64> {
    let (loss, known) = (outcome.family.loss(), |cell: usize| offset.map_or(0.0, |offset| offset[cell]));
    if has_intercept && loss.is_quadratic() {
        let median = |first: usize| {
            *sample_rows(rows)
                .map(|row| outcome.values[first + row] - known(first + row))
                .select_nth_unstable_by(3, f64::total_cmp)
                .1
        };
        return (0..outcome.values.len()).step_by(outcome.height()).map(median).collect();
    }
    if !(has_intercept && loss.has_log_link()) {
        return vec![0.0; outcome.outputs];
    }
    let mean = |value: &dyn Fn(usize) -> f64| mean_and_variance(rows.iter().map(|&row| (value(row), 1.0))).0;
    let highest = rows.iter().map(|&row| known(row)).fold(f64::MIN, f64::max);
    // The first block of a rare count may have none.
    let typical = Some(mean(&|row| outcome.values[row])).filter(|&mean| mean > 0.0).unwrap_or(0.5 / rows.len() as f64);
    vec![((typical / mean(&|row| (known(row) - highest).exp())).ln() - highest).round()]
}

/// Takes the shifts and the offset from a target under squared error, and otherwise adds the shifts to the offset.
pub(crate) fn apply(outcome: &mut Outcome, offset: &mut Option<Vec<f64>>, shifts: &[f64]) {
    let (height, cells) = (outcome.height(), outcome.values.len());
    let (values, sign) = if outcome.family.loss().is_quadratic() {
        add_scaled(&mut outcome.values, -1.0, &offset.take().unwrap_or_default());
        (&mut outcome.values, -1.0)
    } else if shifts.iter().any(|&shift| shift != 0.0) {
        (offset.get_or_insert_with(|| vec![0.0; cells]), 1.0)
    } else {
        return;
    };
    values
        .chunks_mut(height)
        .zip(shifts)
        .for_each(|(values, shift)| values.iter_mut().for_each(|value| *value += sign * shift));
}
