//! Paths and error curves against stored outputs of glmnet and adelie. `references/` has the scripts.

use riata::{Model, Options, UNWATCHED};
use serde::Deserialize;

use crate::table::{Table, assert_close, fit};

#[derive(Deserialize)]
struct Reference {
    example: String,
    columns: usize,
    lambdas: Vec<f64>,
    mean: Vec<f64>,
    /// For each lambda, the intercept and then the coefficients.
    coefficients: Vec<Vec<f64>>,
    l1_ratio: Option<f64>,
    intercept: Option<bool>,
    standardize: Option<bool>,
    top: Option<f64>,
    se: Option<Vec<f64>>,
    groups: Option<Vec<f64>>,
    /// Weights, an offset, penalty factors and bounds, as the script sets them.
    #[serde(default)]
    extras: bool,
}

fn check(reference: &Reference) {
    let mut table = Table::example(&reference.example);
    table.x.truncate(table.rows() * reference.columns);
    let (mut data, mut options) = (table.data(), Options::new().l1_ratio(reference.l1_ratio.unwrap_or(1.0)));
    (options.intercept, options.standardize) = (reference.intercept, reference.standardize);
    options.groups = reference.groups.clone().map(Into::into);
    if reference.extras {
        let (rows, size) = (0..table.rows(), if reference.example == "wdbc" { 0.5 } else { 20.0 });
        data = data.weights(rows.clone().map(|row| 0.5 + (row % 4) as f64).collect::<Vec<_>>());
        data = data.offset(rows.map(|row| size * (row as f64).sin()).collect::<Vec<_>>());
        options = options.penalty_factors("x0=0,x1=2".parse::<riata::PerColumn<f64>>().unwrap());
        (options.lower, options.upper) = ("x4=0".parse().ok(), "x2=4".parse().ok());
    }
    if let Some(top) = reference.top {
        assert_close(&riata::path(&data, &options, UNWATCHED).unwrap().lambdas[..1], &[top], 1e-5);
    }
    let model = fit(&data.fold_ids((0..table.rows()).map(|row| row % 5)), &options.lambdas(reference.lambdas.clone()));
    compare(&table, &model, reference);
}

fn compare(table: &Table, model: &Model, reference: &Reference) {
    let curve = model.cv.as_ref().unwrap().curve();
    for (step, expected) in reference.coefficients.iter().enumerate() {
        assert_close(&curve.mean[step..=step], &reference.mean[step..=step], 1e-5);
        // Each coefficient times its column's size, so that every column counts alike.
        let size =
            |column: usize| table.column(column).iter().map(|value| value.abs()).sum::<f64>() / table.rows() as f64;
        let scaled = |intercept: f64, values: &[f64]| {
            (0..values.len()).map(|column| values[column] * size(column)).chain([intercept]).collect::<Vec<_>>()
        };
        let solution = &model.path.solutions[step];
        let actual = solution.dense(reference.columns);
        assert_close(&scaled(solution.intercept, &actual), &scaled(expected[0], &expected[1..]), 1e-4);
        assert!(
            actual.iter().zip(&expected[1..]).all(|(a, b)| (*a == 0.0) == (*b == 0.0)),
            "other variables at step {step}"
        );
    }
    if let Some(se) = &reference.se {
        assert_close(&curve.se, se, 1e-4);
    }
}

fn check_all(text: &str, count: usize) {
    let references: Vec<Reference> = serde_json::from_str(text).unwrap();
    assert_eq!(references.len(), count);
    for (index, reference) in references.iter().enumerate() {
        println!("case {index}");
        check(reference);
    }
}

#[test]
fn matches_glmnet() {
    check_all(include_str!("../references/glmnet.json"), 9);
}

#[test]
fn groups_match_adelie() {
    check_all(include_str!("../references/adelie.json"), 2);
}
