//! Fits with too many coefficients for a Hessian to pay: many classes, long groups, and ridge.

use rand::RngExt;
use riata::{Family, Model, Options, UNWATCHED};

use crate::oracle::Oracle;
use crate::table::{Table, fit, random};

/// Eight classes of unequal size, by bands of a linear target.
fn classes(rows: usize, columns: usize, seed: u64) -> Oracle {
    let mut table = Table::linear(rows, columns, 0.5, seed);
    for (row, value) in table.y.iter_mut().enumerate() {
        *value = if row < 24 { (row % 8) as f64 } else { value.round().clamp(-3.0, 4.0) + 3.0 };
    }
    Oracle { family: Family::Multinomial, offset: vec![0.0; 8 * rows], ..Oracle::of(&table) }
}

#[test]
fn many_classes_are_solved_with_every_option() {
    for seed in 0..12 {
        let random = &mut random(seed);
        let (rows, columns) = if seed % 4 == 3 { (60, 150) } else { (400, 40) };
        let mut oracle = classes(rows, columns, seed);
        oracle.l1_ratio = [0.0, 1.0, 0.5][seed as usize % 3];
        oracle.by_class = random.random_bool(0.4);
        oracle.standardize = random.random_bool(0.5);
        oracle.weights.fill_with(|| random.random_range(0.5..2.0));
        oracle.factors[20] = if rows > columns && seed % 2 == 0 { 0.0 } else { 2.0 };
        if seed % 5 == 1 {
            oracle.lower[3] = -0.01;
        }
        let options = oracle.options().lambda_count(10).lambda_end(0.01);
        oracle.assert_optimal(&oracle.with_data(seed, |data| riata::path(&data, &options, UNWATCHED)).unwrap());
    }
}

#[test]
fn ridge_on_nearly_square_data_is_solved_without_a_decomposition() {
    for table in [Table::linear(600, 640, 0.5, 1), Table::linear(600, 640, 0.9, 2).classes(0.3)] {
        let oracle = Oracle { l1_ratio: 0.0, ..Oracle::of(&table) };
        oracle.assert_optimal(
            &riata::path(&table.data(), &oracle.options().lambda_count(12).lambda_end(1e-5), UNWATCHED).unwrap(),
        );
    }
}

#[test]
fn the_file_of_a_wide_ridge_model_leaves_out_only_the_path() {
    let table = Table::linear(30, 12_000, 0.3, 1);
    let mut factors = vec![1.0; 12_000];
    factors[7] = 0.0;
    let model = fit(&table.data(), &Options::new().l1_ratio(0.0).lambda_count(30).folds(3).penalty_factors(factors));
    let text = model.to_json();
    assert!(text.len() < 100 * 12_000, "{} bytes", text.len());
    let loaded = Model::from_json(&text).unwrap();
    assert_eq!(loaded.predictor, model.predictor);
    assert_eq!(loaded.cv.unwrap().curve().mean, model.cv.unwrap().curve().mean);
    assert!(loaded.path.lambdas.is_empty());
}
