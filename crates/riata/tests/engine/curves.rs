//! Curves, pairs and logarithms, against known answers and against columns that are made by hand.

use rand::RngExt;
use rand_distr::StandardNormal;
use riata::{Axis, Data, Design, Family, Method, Model, Options, Penalty, Target, UNWATCHED};

use crate::table::{Table, assert_close, failure, fit, random};

fn both() -> Options {
    Options::new().smooth(true).interactions(true)
}

/// Independent normal columns, with a target that is a function of each row plus noise of this size.
fn simulated(rows: usize, columns: usize, noise: f64, seed: u64, signal: impl Fn(&[f64]) -> f64) -> Table {
    let mut table = Table::linear(rows, columns, 0.0, seed);
    let mut random = random(seed + 1000);
    let noisy = |row: &[f64]| signal(row) + noise * random.sample::<f64, _>(StandardNormal);
    table.y = table.by_row().chunks(columns).map(noisy).collect();
    table
}

/// A line, a curve with no trend, and a pair whose variables have no effects of their own.
fn bent(row: &[f64]) -> f64 {
    row[0] + 2.0 * row[1].abs() + 1.5 * row[2] * row[3]
}

fn predictions(model: &Model, table: &Table) -> Vec<f64> {
    model.predict(&table.data().design, None).unwrap()
}

fn error(model: &Model, table: &Table) -> f64 {
    let squares = predictions(model, table).into_iter().zip(&table.y).map(|(own, actual)| (own - actual).powi(2));
    squares.sum::<f64>() / table.rows() as f64
}

/// The columns of each curve and pair, from the largest down.
fn shapes(model: &Model) -> Vec<Vec<usize>> {
    model.shapes.iter().map(|shape| shape.axes.iter().map(Axis::column).collect()).collect()
}

fn centred(values: &[f64]) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}

#[test]
fn a_known_curve_and_a_pair_with_no_main_effects_are_found_among_noise() {
    for (seed, (rows, columns)) in (0..).zip([(800, 20), (800, 20), (400, 600)]) {
        let model = fit(&simulated(rows, columns, 1.0, seed, bent).data(), &both());
        let mut largest = shapes(&model)[..2].to_vec();
        largest.sort();
        assert_eq!(largest, [vec![1], vec![2, 3]]);
        assert!(model.shapes[2..].iter().all(|other| other.sds[0] < 0.2 * model.shapes[1].sds[0]));
        assert!((model.solution.coefficient(0) - 1.0).abs() < 0.3);
        // The signal has a variance of 4.7, of which straight lines leave 3.7.
        let left = error(&model, &simulated(2000, columns, 0.0, 77, bent));
        assert!(left < if columns < rows { 0.25 } else { 0.6 }, "{left}");
    }
}

#[test]
fn straight_data_gets_straight_lines() {
    let mut selected = 0;
    let mut curves = 0;
    let mut ratio = 0.0;
    for seed in 0..30 {
        let table = Table::linear(300, 8, 0.5, seed);
        let model = fit(&table.data(), &both());
        selected += model.effects().len();
        curves += model.effects().iter().filter(|effect| effect.curve.is_some()).count();
        let new = Table::linear(3000, 8, 0.5, 100 + seed);
        ratio += error(&model, &new) / error(&fit(&table.data(), &Options::new()), &new) / 30.0;
    }
    assert!(10 * curves <= selected && ratio < 1.01, "{curves} of {selected}, {ratio}");
}

#[test]
fn a_search_among_noise_shows_no_skill_and_flatters_no_fold() {
    let noise = |seed| simulated(120, 60, 1.0, seed, |_| 0.0);
    let passed = (0..20).filter(|&seed| riata::assess(&noise(seed).data(), &both(), UNWATCHED).unwrap().beats_null());
    assert!(passed.count() <= 2);
    // One true curve makes the search lenient. The folds' best score must still be no better than that on new rows.
    let signal = |row: &[f64]| 2.0 * row[0].abs();
    let flattery = |seed| {
        let model = fit(&simulated(150, 100, 1.0, seed, signal).data(), &both());
        let best = model.cv.as_ref().unwrap().curve().mean.iter().copied().fold(f64::MAX, f64::min);
        error(&model, &simulated(1000, 100, 1.0, 99, signal)) - best
    };
    let mean = (0..20).map(flattery).sum::<f64>() / 20.0;
    assert!(mean < 0.03, "{mean}");
}

#[test]
fn a_listed_pair_of_lines_is_the_lasso_with_their_product_as_a_column() {
    let table = simulated(150, 5, 1.0, 3, bent);
    for table in [table.clone(), table.classes(0.5)] {
        let mut by_hand = table.clone();
        by_hand.x.extend(centred(table.column(2)).iter().zip(centred(table.column(3))).map(|(a, b)| a * b));
        let options = Options::new().lambdas(0.03).tol(1e-12);
        let model = fit(&table.data(), &options.clone().interactions([(3, 2)]));
        assert_eq!(shapes(&model), [[2, 3]]);
        let expected = fit(&by_hand.data(), &options);
        assert_close(&predictions(&model, &table), &predictions(&expected, &by_hand), 1e-6);
        // Like any line, it goes on beyond the training range.
        let means = [2, 3].map(|column| table.column(column).iter().sum::<f64>() / 150.0);
        let far = [0.0, 0.0, 9.0, -7.0, 0.0, (9.0 - means[0]) * (-7.0 - means[1])];
        let at =
            |model: &Model, row: &[f64]| model.linear_predictor(&Design::from_rows(row, 1, row.len()).unwrap(), None);
        assert_close(&at(&model, &far[..5]).unwrap(), &at(&expected, &far).unwrap(), 1e-5);
    }
}

#[test]
fn a_curve_is_level_beyond_its_training_range_and_follows_spikes_and_skew() {
    let mut table = simulated(1000, 3, 0.2, 4, |_| 0.0);
    let skewed = |value: f64| if value < 0.0 { 0.0 } else { (3.0 * value).exp() };
    let effect = |value: f64| if value == 0.0 { 3.0 } else { value.ln() / 3.0 };
    for row in 0..1000 {
        table.x[row] = skewed(table.x[row]);
        table.y[row] += effect(table.x[row]);
    }
    let model = fit(&table.data(), &Options::new().smooth([0]));
    let highest = table.column(0).iter().copied().fold(0.0, f64::max);
    let at = |value: f64| model.predict(&Design::from_rows(&[value, 0.0, 0.0][..], 1, 3).unwrap(), None).unwrap()[0];
    for value in [0.0, 3.0, 20.0, 200.0] {
        assert!((at(value) - effect(value)).abs() < 0.2, "{value}: {}", at(value));
    }
    assert_eq!([at(-1e50), at(1e50)], [at(0.0), at(highest)]);
}

#[test]
fn every_family_gains() {
    let table = simulated(900, 6, 0.5, 5, bent);
    let numbers = |change: fn(f64) -> f64| Target::from(Vec::from_iter(table.y.iter().copied().map(change)));
    let targets = [
        (Family::Binomial, numbers(|y| f64::from(y > 1.5))),
        (Family::Multinomial, numbers(|y| (y / 1.5).floor().clamp(0.0, 2.0))),
        (Family::Poisson, numbers(|y| (0.4 * y).exp().round())),
        (Family::Gamma, numbers(|y| (0.4 * y).exp())),
        (Family::Cox, numbers(|y| (-y).exp())),
        (Family::Gaussian, Target::Several(vec![("a".into(), table.y.clone()), ("b".into(), centred(&table.y))])),
    ];
    for (family, target) in targets {
        let mut data =
            Data::new(table.data().design, target).weights(Vec::from_iter((0..900).map(|row| f64::from(row % 3))));
        if family == Family::Cox {
            data = data.event(Vec::from_iter((0..900).map(|row| f64::from(row % 5 > 0))));
        }
        let [model, straight] = [both(), Options::new()].map(|own| fit(&data, &own.family(family).test_size(0.3)));
        let [bending, straight] = [&model, &straight].map(|own| own.test.as_ref().unwrap().model["deviance"]);
        assert!(bending < 0.8 * straight && model.gap <= 1e-6, "{family}: {bending} and {straight}");
        assert!(shapes(&model).contains(&vec![2, 3]), "{family}");
    }
}

#[test]
fn every_method_and_penalty_gains() {
    let table = simulated(500, 8, 1.0, 6, bent);
    let new = simulated(2000, 8, 0.0, 7, bent);
    let methods = Method::ALL.iter().map(|&method| both().method(method));
    let penalties = Penalty::ALL.iter().map(|&penalty| both().penalty(penalty));
    let others = [
        both().relax(true),
        both().l1_ratio([0.0, 0.5]),
        both().lambdas(0.05),
        both().unpenalized([1, 7]),
        both().max_features(4),
        both().time_ordered(true),
    ];
    for options in methods.chain(penalties).chain(others) {
        let model = fit(&table.data(), &options);
        assert!(error(&model, &new) < 0.6, "{options:?}: {}", error(&model, &new));
        assert!(model.effects().len() <= options.max_features.unwrap_or(8));
        let voted = Vec::from_iter(model.votes_by_name().into_iter().map(|(name, _)| name));
        assert!(model.votes.is_none() || ["x0", "x1", "x2", "x3"].iter().all(|name| voted.contains(name)));
        assert_eq!(Model::from_json(&model.to_json()).unwrap().predictor, model.predictor);
    }
}

#[test]
fn contributions_are_of_the_users_variables_and_sum_to_the_prediction() {
    let table = simulated(600, 6, 1.0, 8, bent);
    let model = fit(&table.data(), &both());
    let explanation = model.each_output()[0].explain(&table.data().design, None).unwrap();
    assert_eq!(explanation.names, model.selected_names());
    let sum = |row: usize| explanation.baseline + explanation.contributions.iter().map(|own| own[row]).sum::<f64>();
    assert_close(&Vec::from_iter((0..600).map(sum)), &predictions(&model, &table), 1e-12);
    assert_close(&[explanation.baseline], &[table.y.iter().sum::<f64>() / 600.0], 1e-6);
}

#[test]
fn test_rows_and_threads_change_nothing() {
    let table = simulated(3000, 8, 1.0, 9, bent);
    let options = both().test_size(0.25);
    let mut spoilt = table.clone();
    for row in riata::test_rows(&table.data(), &options).unwrap() {
        spoilt.y[row] = 50.0 * spoilt.column(5)[row] * spoilt.column(6)[row];
        spoilt.column_mut(1)[row] *= 1e3;
    }
    let model = fit(&table.data(), &options.clone().threads(1));
    assert_eq!(model.predictor, fit(&table.data(), &options.clone().threads(2)).predictor);
    let other = fit(&spoilt.data(), &options);
    assert_eq!(shapes(&other), shapes(&model));
    assert_close(&predictions(&other, &table), &predictions(&model, &table), 1e-6);
}

#[test]
fn logarithms_give_the_fit_to_logged_columns_and_predict_without_bias() {
    let logged = simulated(4000, 3, 0.8, 10, |row| 0.5 * row[0] - 0.3 * row[1]);
    let mut table = logged.clone();
    table.y.iter_mut().chain(&mut table.x[..4000]).for_each(|value| *value = value.exp());
    let options = Options::new().test_size(0.5).unpenalized([1]);
    let model = fit(&table.data(), &options.clone().log(["y", "x0"]));
    assert_close(&model.coefficients(), &fit(&logged.data(), &options).coefficients(), 1e-9);
    // The mean of a lognormal variable is exp(variance / 2) times its median.
    assert_close(&[model.smearing.unwrap().model], &[0.32_f64.exp()], 0.03);
    assert_close(&[predictions(&model, &table).iter().sum()], &[table.y.iter().sum()], 0.04);
    let [test, ordinary] = [model, fit(&table.data(), &options)].map(|own| own.test.unwrap());
    assert_close(&[test.null["mse"]], &[ordinary.null["mse"]], 1e-9);
    assert!(test.model["mse"] < ordinary.model["mse"] && test.covariates["mse"] < test.null["mse"]);
}

#[test]
fn one_row_that_is_far_out_does_not_inflate_the_smearing() {
    let mut table = simulated(100, 2, 0.3, 12, |row| 0.5 * row[0] + 0.5 * row[1]);
    table.x[0] = 300.0;
    table.y.iter_mut().for_each(|value| *value = value.exp());
    let model = fit(&table.data(), &Options::new().log(["y"]).unpenalized([0]));
    assert!(model.cv.as_ref().unwrap().curve().mean[0] > 100.0);
    assert_close(&[predictions(&model, &table).iter().sum()], &[table.y.iter().sum()], 0.15);
}

#[test]
fn a_plain_fit_says_when_curves_would_do_better() {
    let mentions =
        |table: Table| fit(&table.data(), &Options::new()).notes.iter().any(|note| note.text.contains("smooth"));
    let curved = |seed| simulated(500, 6, 1.0, seed, |row| row[0] + row[1].abs() * 1.5);
    assert!((0..10).all(|seed| mentions(curved(seed)) && mentions(curved(seed).classes(0.4))));
    let straight = |seed| Table::linear(300, 12, 0.5, seed);
    assert!(!(0..60).any(|seed| mentions(straight(seed)) || mentions(straight(seed).classes(0.3))));
    // Neither a strong penalty nor the copies of each row make a pattern.
    let repeated = |seed| straight(seed).take_rows(&Vec::from_iter((0..300).map(|row| row / 10)));
    assert!(!(0..10).any(|seed| mentions(repeated(seed)) || mentions(simulated(300, 3, 1e-9, seed, |row| row[0]))));
}

#[test]
fn what_has_no_meaning_is_refused() {
    let table = simulated(60, 4, 1.0, 11, bent);
    let refusals = [
        (both().standardize(false), "smooth has no meaning without standardising"),
        (Options::new().interactions(true).intercept(false), "interactions has no meaning without an intercept"),
        (Options::new().smooth([1]).lower(0.0), "'x1', which has bounds"),
        (Options::new().interactions(["x0:x1"]).groups(vec![0, 1, 1, 2]), "'x1', which is in a group"),
        (Options::new().interactions(["x0"]), "with a colon between"),
        (Options::new().interactions(["x0:x0"]), "with itself"),
        (Options::new().interactions(["x0:x9"]), "there is no column 'x9'"),
        (Options::new().log(["x2"]), "column index 2"),
        (Options::new().log(["y"]), "log needs values above 0"),
        (Options::new().log(["y"]).family(Family::Gamma), "the log of the target has no meaning"),
    ];
    for (options, words) in refusals {
        let message = failure(&table.data(), &options);
        assert!(message.contains(words), "{message}");
    }
    assert!(riata::path(&table.data(), &both(), UNWATCHED).unwrap_err().to_string().contains("no meaning for a path"));
}
