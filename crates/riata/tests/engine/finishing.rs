//! Every fit ends with a certified model, or with an error that says why no answer exists.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::RngExt;
use rand::seq::IndexedRandom;
use riata::{Ballot, Error, Family, Measure, Method, Model, Options, Penalty, Rule, UNWATCHED};

use crate::hard::draw_hard;
use crate::optimality::draw_any;
use crate::oracle::Oracle;
use crate::table::random;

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

/// Checks the model's certificates, against the oracle where it states the same problem.
fn check(oracle: &Oracle, options: &Options, model: &Model) {
    if model.method.votes() || !model.method.is_neural() {
        assert!(model.gap <= 1e-6, "the gap is {}", model.gap);
    }
    let is_plain = options.relax.is_none() && options.test_size.is_none() && oracle.penalty != Penalty::Adaptive;
    if is_plain && options.budget.is_none() && !model.method.is_neural() {
        oracle.assert_optimal(&model.path);
    }
    assert_eq!(Model::from_json(&model.to_json()).unwrap().solution, model.solution);
}

/// How a fit ended, in a few words. It panics if that is not one of the allowed ways.
fn ending(seed: u64) -> String {
    let (oracle, options) = draw(seed);
    match oracle.with_data(seed, |data| riata::fit(&data, &options, UNWATCHED)) {
        Ok(model) => {
            check(&oracle, &options, &model);
            let is_shortened = model.notes.iter().any(|note| note.text.starts_with("The path ends before"));
            assert!(!is_shortened || matches!(oracle.penalty, Penalty::Mcp | Penalty::Scad), "a convex path was cut");
            if is_shortened { "a model, on a shortened path" } else { "a model" }.to_owned()
        }
        Err(Error::Unbounded(message)) => {
            "unpenalised coefficients too large to be determined".to_owned()
        }
        Err(error @ (Error::Data(_) | Error::Options(_))) => {
            error.to_string().chars().filter(|own| !own.is_ascii_digit()).take(70).collect()
        }
        Err(error) => panic!("{:.90}", error.to_string()),
    }
}

/// `FIT_SEEDS=0..100000` runs other seeds, and `--nocapture` shows the counts.
#[test]
fn a_random_fit_ends_with_a_certified_model_or_a_reason() {
    let seeds = std::env::var("FIT_SEEDS").unwrap_or("0..600".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut endings: BTreeMap<String, usize> = BTreeMap::new();
    let mut failed = Vec::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let t = std::time::Instant::now();
        match catch_unwind(AssertUnwindSafe(|| ending(seed))) {
            Ok(ending) => *endings.entry(ending).or_default() += 1,
            Err(_) => {
                let (o, p) = draw(seed);
                println!("FAIL {seed} {} {}x{} {} {} r{} free{} relax{:?} l{:?} b{:?} bc{} int{} grp{} bnd{}", o.family, o.table.rows(), o.table.columns(), p.method.unwrap(), o.penalty, o.l1_ratio, o.factors.iter().filter(|f| **f == 0.0).count(), p.relax, p.lambdas.map(|l| l.0), p.budget, o.by_class, o.intercept, o.groups.iter().enumerate().any(|(a,b)| a != *b), o.lower.iter().any(|l| l.is_finite()));
                failed.push(seed)
            }
        }
        if t.elapsed().as_secs_f64() > 2.0 { println!("SLOW {seed} {:?}", t.elapsed()); }
    }
    println!("{endings:#?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    let _ = Family::Cox;
}
