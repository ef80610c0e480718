//! Every fit ends with a certified model, or with an error that says why no answer exists.

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use rand::RngExt;
use rand::seq::IndexedRandom;
use riata::{Ballot, Error, Family, Measure, Method, Model, Options, Penalty, Rule, UNWATCHED};

use crate::hard::draw_hard;
use crate::optimality::draw_any;
use crate::oracle::Oracle;
use crate::table::{Table, assert_close, failure, fit, random};

const SHAPES: [(usize, usize); 7] = [(15, 6), (15, 30), (80, 12), (45, 40), (30, 70), (24, 200), (144, 75)];

/// Any problem, with any method and options.
fn draw(seed: u64) -> (Oracle, Options) {
    let random = &mut random(seed.rotate_left(29) ^ 0x5eed);
    let mut oracle = if random.random_bool(0.15) { draw_hard(seed) } else { draw_any(&SHAPES, seed) };
    if random.random_bool(0.2) {
        // Unpenalised columns, whether or not they separate the classes.
        let group = oracle.groups[0];
        for (factor, _) in oracle.factors.iter_mut().zip(&oracle.groups).filter(|(_, own)| **own == group) {
            *factor = 0.0;
        }
    }
    let is_ridge = oracle.l1_ratio == 0.0;
    let weight = |method: &Method| match method {
        Method::Statistical => 10,
        _ if method.votes() && is_ridge => 0,
        Method::Voting => 4,
        _ => 1,
    };
    let method = *Method::ALL.choose_weighted(random, weight).unwrap();
    if !is_ridge && random.random_bool(0.15) {
        oracle.penalty = Penalty::Adaptive;
    }
    let mut options = oracle.options().method(method).seed(seed);
    let is_tuned_on_a_curve = matches!(method, Method::Statistical | Method::RestrictedNeural);
    if method == Method::Statistical && random.random_bool(0.15) {
        let is_convex = matches!(oracle.penalty, Penalty::Lasso | Penalty::Adaptive);
        let options = match random.random_range(0..3) {
            0 if is_convex => options.budget(*[0.1, 2.0, 1e3].choose(random).unwrap()),
            1 => options.lambdas(0.0),
            _ => options.lambdas(*[1e-1, 1e-3, 1e-6].choose(random).unwrap()),
        };
        return (oracle, options);
    }
    options.lambda_count = random.random_bool(0.7).then_some(15);
    options.lambda_end = random.random_bool(0.2).then_some(1e-4);
    options.folds = (method != Method::StandardNeural).then(|| random.random_range(3..6));
    options.repeats = (method == Method::Voting).then(|| random.random_range(1..3));
    options.ballot = (method.votes() && random.random_bool(0.2)).then_some(Ballot::Penalized);
    options.relax = (is_tuned_on_a_curve && !is_ridge && random.random_bool(0.25)).then_some(true);
    options.rule = (is_tuned_on_a_curve && random.random_bool(0.2)).then_some(Rule::OneStandardError);
    options.max_features = (!is_ridge && random.random_bool(0.1)).then(|| random.random_range(5..20));
    options.test_size = random.random_bool(0.1).then_some(0.2);
    options.epochs = method.is_neural().then_some(60);
    let measure = *Measure::ALL.choose(random).unwrap();
    options.measure = (measure.suits(oracle.family) && random.random_bool(0.5)).then_some(measure);
    (oracle, options)
}

/// The same with curves and pairs, and with columns that are bent after the target was drawn from them.
fn draw_bent(seed: u64) -> (Oracle, Options) {
    let (mut oracle, mut options) = draw(seed);
    let bends: [fn(f64) -> f64; 4] =
        [|x| x * x.abs().min(1e6), |x| x.signum() * x.abs().sqrt(), |x| x.max(0.0), f64::round];
    for column in 0..oracle.table.columns() {
        let bend = bends[(seed as usize + column) % bends.len()];
        oracle.table.column_mut(column).iter_mut().for_each(|value| *value = bend(*value));
    }
    (options.standardize, options.intercept, options.budget) = (None, None, None);
    if seed.is_multiple_of(2) {
        (options.groups, options.lower, options.upper, options.penalty_factors) = (None, None, None, None);
        // A listed pair makes the search lenient.
        options.interactions = seed.is_multiple_of(4).then(|| [(0, 1), (1, 2)].into());
    }
    options.interactions.get_or_insert(true.into());
    (oracle, options.smooth(true))
}

/// The same with discoveries, an estimate or the penalty `auto`.
fn draw_findings(seed: u64) -> (Oracle, Options) {
    let (oracle, drawn) = if seed.is_multiple_of(5) { draw_bent(seed) } else { draw(seed) };
    let mut options = Options::new().family(oracle.family).seed(seed).folds(3);
    options.smooth = drawn.smooth;
    options.groups = drawn.groups.filter(|_| seed % 3 != 1);
    options.penalty_factors = drawn.penalty_factors;
    options.standardize = drawn.standardize;
    options.test_size = drawn.test_size;
    let options = match seed % 3 {
        0 => options.fdr(0.2),
        1 => options.estimate([1]),
        _ => options.penalty(Penalty::Auto),
    };
    (oracle, options)
}

/// Checks the model's certificates, against the oracle where it states the same problem.
fn check(oracle: &Oracle, options: &Options, model: &Model) {
    if model.method.votes() || !model.method.is_neural() {
        assert!(model.gap <= 1e-6, "the gap is {}", model.gap);
    }
    let is_plain = options.relax.is_none() && options.test_size.is_none() && oracle.penalty != Penalty::Adaptive;
    let is_oracles = options.l1_ratio.is_some() && options.budget.is_none() && options.smooth.is_none();
    if is_plain && is_oracles && !model.method.is_neural() {
        oracle.assert_optimal(&model.path);
    }
    let reloaded = Model::from_json(&model.to_json()).unwrap();
    assert_eq!((&reloaded.solution, &reloaded.shapes), (&model.solution, &model.shapes));
    assert_eq!((&reloaded.findings, &reloaded.conformal), (&model.findings, &model.conformal));
}

/// How a fit ended, in a few words. It panics if that is not one of the allowed ways.
fn ending(seed: u64, draw: fn(u64) -> (Oracle, Options)) -> String {
    let (oracle, options) = draw(seed);
    match oracle.with_data(seed, |data| riata::fit(&data, &options, UNWATCHED)) {
        Ok(model) => {
            check(&oracle, &options, &model);
            let is_shortened = model.notes.iter().any(|note| note.text.starts_with("The path ends before"));
            assert!(!is_shortened || model.penalty.is_concave(), "a convex path was cut");
            let shapes = if model.shapes.is_empty() { "" } else { " with curves or pairs" };
            format!("a model{shapes}{}", if is_shortened { ", on a shortened path" } else { "" })
        }
        Err(Error::Unbounded(_)) => "unpenalised coefficients too large to be determined".to_owned(),
        Err(error @ (Error::Data(_) | Error::Options(_))) => {
            error.to_string().chars().filter(|own| !own.is_ascii_digit()).take(70).collect()
        }
        Err(error) => panic!("{:.90}", error.to_string()),
    }
}

/// Seeds that are hard in different ways: separation by unpenalised columns, in a fold or in all rows; no penalty on
/// wide or separable data; non-convex paths with no unpenalised column; and near copies that nothing penalises.
const HARD_SEEDS: [u64; 25] = [
    663, 721, 809, 1173, 1309, 1320, 1418, 1475, 1672, 1807, 2229, 3077, 3314, 3774, 3884, 4028, 4117, 5960, 7327,
    11101, 14894, 18827, 38380, 49895, 91793,
];

/// `FIT_SEEDS=0..100000` runs other seeds, and `--nocapture` shows the counts.
fn count_endings(usual: impl Iterator<Item = u64>, draw: fn(u64) -> (Oracle, Options)) {
    let seeds: Vec<u64> = match std::env::var("FIT_SEEDS") {
        Ok(range) => {
            let (first, end) = range.split_once("..").unwrap();
            (first.parse().unwrap()..end.parse().unwrap()).collect()
        }
        Err(_) => usual.collect(),
    };
    let mut endings: BTreeMap<String, usize> = BTreeMap::new();
    let mut failed = Vec::new();
    for seed in seeds {
        match catch_unwind(|| ending(seed, draw)) {
            Ok(ending) => *endings.entry(ending).or_default() += 1,
            Err(_) => failed.push(seed),
        }
    }
    println!("{endings:#?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[test]
fn a_random_fit_ends_with_a_certified_model_or_a_reason() {
    count_endings((0..600).chain(HARD_SEEDS), draw);
}

#[test]
fn so_does_one_with_findings() {
    count_endings(0..600, draw_findings);
}

#[test]
fn so_does_one_with_curves_and_pairs() {
    count_endings(0..200, draw_bent);
}

#[test]
fn a_non_convex_path_on_wide_classes_or_times_is_solved_whole() {
    for seed in 0..12 {
        let table = Table::linear(100, 150, 0.5, seed);
        let times = Vec::from_iter(table.y.iter().map(|value| (-0.5 * value).exp()));
        let survival = Oracle { family: Family::Cox, ..Oracle::of(&Table { y: times, ..table.clone() }) };
        for oracle in [Oracle::of(&table.classes(0.5)), survival] {
            let oracle = Oracle { penalty: [Penalty::Mcp, Penalty::Scad][seed as usize % 2], ..oracle };
            let model = oracle.with_data(seed, |data| fit(&data, &oracle.options().folds(3).lambda_count(30)));
            assert_eq!(model.path.lambdas.len(), 30);
            oracle.assert_optimal(&model.path);
        }
    }
}

/// Its last column is the first, but for a millionth of the target. Only huge coefficients can draw that out.
fn with_near_copy() -> Table {
    let mut table = Table::linear(60, 5, 0.0, 3);
    let noise = Table::linear(60, 1, 0.0, 4).y;
    table.y.iter_mut().zip(&noise).for_each(|(target, noise)| *target += noise);
    let copy = Vec::from_iter(table.column(0).iter().zip(&noise).map(|(value, noise)| value + 1e-6 * noise));
    table.column_mut(4).copy_from_slice(&copy);
    table
}

#[test]
fn unpenalised_near_copies_are_named() {
    let message = failure(&with_near_copy().data(), &Options::new().penalty_factors(vec![0.0, 1.0, 1.0, 1.0, 0.0]));
    assert!(message.contains("'x0', 'x4'") && message.contains("almost copies"), "{message}");
}

#[test]
fn a_lambda_that_a_fold_cannot_solve_is_not_scored() {
    let model = fit(&with_near_copy().data(), &Options::new().lambdas([0.5, 0.1, 0.0]));
    assert_eq!(model.cv.as_ref().unwrap().curve().lambdas, [0.5, 0.1]);
    assert!(model.notes.iter().any(|note| note.text.starts_with("The path ends before lambda = 0")));
}

#[test]
fn ridge_on_several_targets_does_not_depend_on_their_units() {
    let table = Table::linear(80, 6, 0.3, 1);
    let slope = |unit: f64, l1_ratio: f64| {
        let y = Vec::from_iter(table.y.iter().map(|value| unit * value));
        let more_targets = vec![table.column(3).iter().zip(&y).map(|(x, y)| unit * x - y).collect()];
        let oracle = Oracle::of(&Table { y, ..table.clone() });
        let oracle = Oracle { more_targets, offset: vec![0.0; 160], l1_ratio, ..oracle };
        oracle.with_data(0, |data| fit(&data, &oracle.options())).solution.coefficient(0) / unit
    };
    assert_close(&[slope(1e9, 0.0)], &[slope(1.0, 0.0)], 1e-6);
    // The mix itself depends on the units, but the grid must still reach a good fit.
    assert_close(&[slope(1e9, 0.5)], &[slope(1.0, 0.5)], 0.05);
}
