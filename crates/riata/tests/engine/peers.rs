//! Paths and error curves against stored outputs of glmnet, adelie and skglm. `references/` has the scripts.

use riata::{Family, Model, Options, Ties, UNWATCHED};
use serde::Deserialize;

use crate::oracle::Oracle;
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
    let mut data = table.data();
    let mut options = Options::new().l1_ratio(reference.l1_ratio.unwrap_or(1.0));
    options.intercept = reference.intercept;
    options.standardize = reference.standardize;
    options.groups = reference.groups.clone().map(Into::into);
    if reference.extras {
        let rows = 0..table.rows();
        let size = if reference.example == "wdbc" { 0.5 } else { 20.0 };
        data = data.weights(rows.clone().map(|row| 0.5 + (row % 4) as f64).collect::<Vec<_>>());
        data = data.offset(rows.map(|row| size * (row as f64).sin()).collect::<Vec<_>>());
        options = options.penalty_factors("x0=0,x1=2".parse::<riata::PerColumn<f64>>().unwrap());
        options.lower = "x4=0".parse().ok();
        options.upper = "x2=4".parse().ok();
    }
    if let Some(top) = reference.top {
        assert_close(&riata::path(&data, &options, UNWATCHED).unwrap().lambdas[..1], &[top], 1e-5);
    }
    let model = fit(&data.fold_ids((0..table.rows()).map(|row| row % 5)), &options.lambdas(reference.lambdas.clone()));
    compare(&table, &model, reference);
}

/// Each coefficient times its column's size, so that every column counts alike, and then the intercept.
fn scaled(table: &Table, intercept: f64, values: &[f64]) -> Vec<f64> {
    let size = |column: usize| table.column(column).iter().map(|value| value.abs()).sum::<f64>() / table.rows() as f64;
    (0..values.len()).map(|column| values[column] * size(column)).chain([intercept]).collect()
}

fn compare(table: &Table, model: &Model, reference: &Reference) {
    let curve = model.cv.as_ref().unwrap().curve();
    for (step, expected) in reference.coefficients.iter().enumerate() {
        assert_close(&curve.mean[step..=step], &reference.mean[step..=step], 1e-5);
        let solution = &model.path.solutions[step];
        let actual = solution.dense(reference.columns);
        assert_close(&scaled(table, solution.intercept, &actual), &scaled(table, expected[0], &expected[1..]), 1e-4);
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

/// A path of any family or penalty.
#[derive(Deserialize)]
struct Case {
    name: String,
    l1_ratio: f64,
    lambdas: Vec<f64>,
    /// By output and lambda, the intercept and then the coefficients.
    outputs: Vec<Vec<Vec<f64>>>,
}

/// The problem that the scripts make from diabetes.csv for a case.
fn problem(case: &Case) -> Oracle {
    let mut table = Table::example("diabetes");
    let outputs = case.outputs.len();
    let rows = 0..table.rows();
    let last = table.column(9).iter().map(|value| 4.0 * value).collect();
    table.x.truncate(table.rows() * (case.outputs[0][0].len() - 1));
    let mut oracle = Oracle { l1_ratio: case.l1_ratio, by_class: case.name == "by class", ..Oracle::of(&table) };
    if let Ok(penalty) = case.name.parse() {
        return Oracle { penalty, ..oracle };
    }
    let (family, target): (_, fn(f64) -> f64) = match case.name.as_str() {
        "poisson" => (Family::Poisson, |y| (y / 40.0).floor()),
        "gamma" => (Family::Gamma, |y| y),
        "multinomial" | "by class" => (Family::Multinomial, |y| f64::from(y > 100.0) + f64::from(y > 200.0)),
        "several" => (Family::Gaussian, |y| y),
        _ => (Family::Cox, |y| (y / 10.0).ceil()),
    };
    oracle.table.y.iter_mut().for_each(|value| *value = target(*value));
    Oracle {
        family,
        more_targets: if family == Family::Gaussian { vec![last] } else { Vec::new() },
        weights: rows.clone().map(|row| 0.5 + (row % 4) as f64).collect(),
        offset: rows
            .clone()
            .flat_map(|row| (1..=outputs).map(move |output| 0.5 * ((row * output) as f64).sin()))
            .collect(),
        events: rows.clone().map(|row| f64::from(row % 3 != 0)).collect(),
        strata: rows.map(|row| if case.name == "strata" { row % 2 } else { 0 }).collect(),
        ties: case.name.parse().unwrap_or(Ties::Efron),
        ..oracle
    }
}

#[test]
fn each_family_matches_glmnet_and_the_tapers_match_skglm() {
    let cases = [include_str!("../references/families.json"), include_str!("../references/skglm.json")];
    let cases: Vec<Case> =
        cases.into_iter().flat_map(|text| serde_json::from_str::<Vec<Case>>(text).unwrap()).collect();
    assert_eq!(cases.len(), 11);
    for case in cases {
        println!("{}", case.name);
        let oracle = problem(&case);
        let path = oracle
            .with_data(0, |data| riata::path(&data, &oracle.options().lambdas(case.lambdas.clone()), UNWATCHED))
            .unwrap();
        let table = &oracle.table;
        let has_intercept = oracle.family != Family::Cox;
        for (step, solution) in path.solutions.iter().enumerate() {
            let own = solution
                .outputs()
                .flat_map(|own| scaled(table, own.intercept * f64::from(has_intercept), &own.dense(table.columns())));
            let expected = case.outputs.iter().flat_map(|path| scaled(table, path[step][0], &path[step][1..]));
            assert_close(&Vec::from_iter(own), &Vec::from_iter(expected), 1e-4);
        }
    }
}
