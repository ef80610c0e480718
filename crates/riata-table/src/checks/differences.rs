//! Two predictors whose difference or sum is the target, as the dates of diagnosis and last contact give a survival time.

use foldhash::HashMap;

use super::Finding;
use super::leaks::POSSIBLE_LEAKS;
use crate::evidence::Pairs;

/// The rows that are compared. Each has a target that no other row has, by which its values are matched up.
const MOST_ROWS: usize = 64;
const LEAST_ROWS: usize = 15;

/// The share of the target's variance that rounding may leave.
const ROUNDING: f64 = 1e-4;

/// The two together must leave this many times less than either alone.
const GAIN: f64 = 100.0;

/// One less the squared correlation, over the rows that have a value.
fn unexplained(values: impl Iterator<Item = f64> + Clone, targets: &[f64]) -> f64 {
    let rows = values.zip(targets.iter().copied()).filter(|(value, _)| !value.is_nan());
    let (count, sum_x, sum_y) = rows.clone().fold((0, 0.0, 0.0), |sums, (x, y)| (sums.0 + 1, sums.1 + x, sums.2 + y));
    let centred = rows.map(|(x, y)| (x - sum_x / count as f64, y - sum_y / count as f64));
    let [xx, xy, yy] = centred.fold([0.0; 3], |sums, (x, y)| [sums[0] + x * x, sums[1] + x * y, sums[2] + y * y]);
    if count < LEAST_ROWS || xx == 0.0 { 1.0 } else { 1.0 - xy * xy / (xx * yy) }
}

/// The first such pair. `columns` has each one's slot, its name, and its values with the target of the same rows.
pub(crate) fn find(columns: &[(usize, &str, &Pairs)], target: &str) -> Option<Finding> {
    let targets = columns.first()?.2.lone_outcomes(MOST_ROWS);
    let places = HashMap::from_iter(targets.iter().map(|target| target.to_bits()).zip(0..));
    let values = Vec::from_iter(columns.iter().map(|(_, _, pairs)| pairs.values_at(&places)));
    let alone = Vec::from_iter(values.iter().map(|own| unexplained(own.iter().copied(), &targets)));
    let gives_target = |&(later, earlier): &(usize, usize)| {
        let together =
            |sign: f64| unexplained(values[later].iter().zip(&values[earlier]).map(|(a, b)| a + sign * b), &targets);
        let left = together(-1.0).min(together(1.0)).max(1e-12);
        left < ROUNDING && GAIN * left < alone[later].min(alone[earlier])
    };
    let (later, earlier) =
        (0..columns.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier))).find(gives_target)?;
    let remark = format!("less or plus '{}', it gives '{target}'", columns[earlier].1);
    Some(Finding::doubt(columns[later].0, &POSSIBLE_LEAKS, remark))
}
