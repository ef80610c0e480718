//! Shifts: for each column and each output, a constant near its middle that is subtracted beforehand.
//!
//! A large mean then costs no precision. Under a log link it also gives a good start, as a Newton step moves a
//! predictor that is far too high down by only about 1.

use crate::data::design::{Column, Design};
use crate::family::{EncodedTarget, Link};
use crate::linalg::add_scaled;
use crate::statistics::{golden_fraction, mean_and_variance};

/// One for each output. The offset is listed output after output.
pub(crate) fn choose(
    encoded_target: &EncodedTarget,
    offset: Option<&[f64]>,
    rows: &[usize],
    has_intercept: bool,
) -> Vec<f64> {
    let loss = &encoded_target.loss;
    let known = |cell: usize| offset.map_or(0.0, |offset| offset[cell]);
    if has_intercept && loss.is_quadratic() {
        let median = |first: usize| {
            *sample_rows(rows)
                .map(|row| encoded_target.values[first + row] - known(first + row))
                .select_nth_unstable_by(3, f64::total_cmp)
                .1
        };
        return (0..encoded_target.values.len()).step_by(encoded_target.height()).map(median).collect();
    }
    if !(has_intercept && encoded_target.family.link() == Link::Log) {
        return vec![0.0; encoded_target.outputs];
    }
    let mean = |value: &dyn Fn(usize) -> f64| mean_and_variance(rows.iter().map(|&row| (value(row), 1.0))).0;
    let highest = rows.iter().map(|&row| known(row)).fold(f64::MIN, f64::max);
    // The first block of a rare count may have none.
    let typical =
        Some(mean(&|row| encoded_target.values[row])).filter(|&mean| mean > 0.0).unwrap_or(0.5 / rows.len() as f64);
    vec![((typical / mean(&|row| (known(row) - highest).exp())).ln() - highest).round()]
}

/// Takes the shifts and the offset from a target under squared error, and otherwise adds the shifts to the offset.
pub(crate) fn apply(encoded_target: &mut EncodedTarget, offset: &mut Option<Vec<f64>>, shifts: &[f64]) {
    let height = encoded_target.height();
    let cells = encoded_target.values.len();
    let (values, sign) = if encoded_target.loss.is_quadratic() {
        add_scaled(&mut encoded_target.values, -1.0, &offset.take().unwrap_or_default());
        (&mut encoded_target.values, -1.0)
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

/// Scattered rows from which to judge where a column's values lie.
pub(crate) fn sample_rows(rows: &[usize]) -> [usize; 7] {
    std::array::from_fn(|step| rows[(golden_fraction(step + 1) * rows.len() as f64) as usize])
}

/// What to subtract from a column, such as a timestamp, that lies far from zero for its spread.
///
/// A median, because an outlier in a held-out row must not cost the training rows any precision.
/// Zero where it would gain little, because an unshifted column can be read in place.
fn shift_for(mut sample: [f64; 7]) -> f64 {
    sample.sort_unstable_by(f64::total_cmp);
    let median = sample[3];
    let spread = sample[5] - sample[1];
    if median.abs() > 8.0 * spread { median } else { 0.0 }
}

/// What is taken from a column as it is read, judged from a sample of `rows` rows.
pub(crate) fn of_column(design: &Design, column: usize, sample: [usize; 7], rows: usize) -> f64 {
    match design.in_place(column) {
        Some(Column::Sparse { rows: stored, .. }) if 2 * stored.len() < rows => 0.0,
        None if design.is_packed(column) => 0.0,
        _ => shift_for(design.sample(column, sample)),
    }
}
