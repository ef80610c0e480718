//! Random problems that are numerically hard, against the oracle's optimality conditions.

use proptest::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;
use riata::Family;

use crate::optimality::{config, draw_any};
use crate::oracle::Oracle;
use crate::table::random;

const SHAPES: [(usize, usize); 5] = [(80, 12), (600, 9), (45, 40), (30, 70), (24, 200)];

/// Any family and options, with some of: copies, near copies, a rare class, and extreme scales.
pub fn draw_hard(seed: u64) -> Oracle {
    let mut oracle = draw_any(&SHAPES, seed);
    let random = &mut random(seed.rotate_left(17));
    let rows = oracle.table.rows();
    let columns = oracle.table.columns();
    for _ in 0..random.random_range(0..columns / 2) {
        let from = random.random_range(0..columns);
        let to = random.random_range(0..columns);
        let factor = *[1.0, -2.0].choose(random).unwrap();
        let noise = *[0.0, 0.0, 1e-2, 1e-4, 1e-6].choose(random).unwrap();
        let copy =
            oracle.table.column(from).iter().map(|value| factor * value * (1.0 + noise * random.random::<f64>()));
        let copy = Vec::from_iter(copy.map(|value| f64::from(value as f32)));
        oracle.table.column_mut(to).copy_from_slice(&copy);
    }
    if oracle.family != Family::Gaussian {
        // Unpenalised columns could separate a rare class, which leaves no finite solution.
        oracle.factors.iter_mut().for_each(|factor| *factor = factor.max(0.3));
    }
    if oracle.family == Family::Binomial && random.random_bool(0.5) {
        let weighed = (0..rows).filter(|&row| oracle.weights[row] > 0.0);
        let rare = Vec::from_iter(weighed.take(random.random_range(1..4)));
        oracle.table.y = (0..rows).map(|row| f64::from(rare.contains(&row))).collect();
    }
    // Powers of two keep the values exact in single precision.
    let reach = if oracle.standardize { 80 } else { 8 };
    for column in (0..columns).filter(|_| seed.is_multiple_of(2)) {
        let scale = 2f64.powi(random.random_range(-reach..reach));
        oracle.table.column_mut(column).iter_mut().for_each(|value| *value *= scale);
        oracle.lower[column] /= scale;
        oracle.upper[column] /= scale;
    }
    if oracle.family == Family::Gaussian {
        let scale = *[1.0, 1e-40, 1e40].choose(random).unwrap();
        let lists = [&mut oracle.table.y, &mut oracle.offset, &mut oracle.lower, &mut oracle.upper];
        lists.into_iter().chain(&mut oracle.more_targets).flatten().for_each(|value| *value *= scale);
    }
    let scale = *[1.0, 1.0, 1e-12, 1e-5].choose(random).unwrap();
    oracle.weights.iter_mut().for_each(|weight| *weight *= scale);
    oracle
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn every_answer_to_a_hard_problem_is_optimal(seed: u64, count in prop::sample::select(vec![4, 20])) {
        draw_hard(seed).check_path(seed, count);
    }
}
