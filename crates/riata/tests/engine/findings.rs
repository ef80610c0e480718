//! Discoveries, estimates, stand-ins and the penalty `auto`. The simulations of their error rates are among the Python
//! tests.

use riata::{Data, Design, Family, Method, Model, Options, Penalty, UNWATCHED};

use crate::table::{Table, assert_close, failure, fit};

fn sorted_names(model: &Model) -> Vec<&str> {
    let mut names = model.selected_names();
    names.sort_unstable();
    names
}

/// Column 5 is nearly column 0, and column 6 is exactly minus column 1.
fn with_near_copies(rows: usize, columns: usize) -> Table {
    let mut table = Table::linear(rows, columns, 0.0, 3);
    for row in 0..rows {
        table.column_mut(5)[row] = table.column(0)[row] + 0.02 * table.column(5)[row];
        table.column_mut(6)[row] = -table.column(1)[row];
    }
    table
}

#[test]
fn discoveries_are_refitted_by_least_squares() {
    let table = Table::linear(150, 400, 0.5, 1);
    let model = fit(&table.data(), &Options::new().fdr(0.01));
    assert_eq!(sorted_names(&model), ["x0", "x1", "x2"]);
    assert_eq!(model.lambda, None);
    let residual = |row: usize| table.y[row] - table.predict(&model.solution, row);
    for column in 0..3 {
        let product: f64 = (0..150).map(|row| residual(row) * table.column(column)[row]).sum();
        assert!(product.abs() < 1e-5, "{product}");
    }
}

#[test]
fn a_variable_is_kept_exactly_when_its_q_value_is_within_the_rate() {
    let mut table = Table::linear(60, 30, 0.5, 2);
    (0..60).for_each(|row| table.y[row] += 0.4 * table.column(9)[row] + 0.3 * table.column(19)[row]);
    let models = [0.001, 0.2, 0.9].map(|rate| fit(&table.data(), &Options::new().fdr(rate)));
    assert!(models[0].selected.len() < models[2].selected.len());
    for model in &models {
        assert_eq!(model.findings.q_values, models[0].findings.q_values);
        let passing = model.findings.q_values.iter().filter(|&(_, &q)| Some(q) <= model.findings.fdr);
        let mut passing = Vec::from_iter(passing.map(|(name, _)| name.as_str()));
        passing.sort_unstable();
        assert_eq!(passing, sorted_names(model));
    }
}

#[test]
fn near_copies_are_one_discovery_and_stand_in_for_each_other() {
    for (columns, options) in [(10, Options::new().fdr(0.05)), (300, Options::new().fdr(0.05)), (300, Options::new())] {
        let model = fit(&with_near_copies(200, columns).data(), &options);
        let sets = model.findings.stand_ins.iter().map(|(name, others)| {
            let mut set = [std::slice::from_ref(name), others].concat();
            set.sort_unstable();
            set.join(" ")
        });
        assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(sets)), ["x0 x5", "x1 x6"]);
        assert!(options.fdr.is_none() || model.selected.len() == 3);
    }
}

#[test]
fn enough_rows_tell_correlated_variables_apart() {
    let stand_ins = |rows: usize| fit(&Table::linear(rows, 8, 0.97, 4).data(), &Options::new()).findings.stand_ins;
    assert!(!stand_ins(40).is_empty());
    assert!(!stand_ins(20_000).contains_key("x0"));
}

#[test]
fn findings_do_not_depend_on_storage_threads_or_the_scale_of_the_weights() {
    for table in [with_near_copies(400, 600), with_near_copies(400, 600).classes(0.4)] {
        let options = Options::new().fdr(0.1).estimate(["x2"]);
        let weights = |scale: f64| Vec::from_iter((0..400).map(|row| scale * f64::from(1 + row % 3)));
        let figures = |model: Model| {
            let estimate = &model.findings.estimates["x2"];
            [estimate.estimate, estimate.se, model.findings.q_values["x2"].ln(), model.selected.len() as f64]
        };
        let data = table.data().weights(weights(1.0));
        let expected = figures(fit(&data, &options.clone().threads(1)));
        assert_eq!(figures(fit(&data, &options.clone().threads(2))), expected);
        let sparse = Data::new(Design::from_entries(400, 600, table.entries()).unwrap(), table.y.clone());
        for (found, expected) in figures(fit(&sparse.weights(weights(1000.0)), &options)).into_iter().zip(expected) {
            assert_close(&[found], &[expected], 1e-4);
        }
    }
}

#[test]
fn a_cox_estimate_matches_the_survival_package() {
    // coxph(Surv(ceiling(Y / 10), row %% 3 != 0) ~ BMI + BP + S5, cluster = row %/% 2, weights = 1 + row %% 4)
    let expected =
        [(-0.113517416218, 0.0189610861771), (-0.00687646956754, 0.00546890902398), (-0.894481587706, 0.172801794928)];
    let table = Table::example("diabetes");
    let x = [2, 3, 8].map(|column| table.column(column)).concat();
    let data =
        Data::new(Design::from_columns(&x, 442, 3).unwrap(), Vec::from_iter(table.y.iter().map(|y| (y / 10.0).ceil())))
            .event(Vec::from_iter((0..442).map(|row| f64::from(row % 3 != 0))))
            .weights(Vec::from_iter((0..442).map(|row| f64::from(1 + row % 4))))
            .fold_by((0..442).map(|row| row / 2));
    let model = fit(&data, &Options::new().estimate([0, 1, 2]));
    for (found, (estimate, se)) in model.findings.estimates.values().zip(expected) {
        assert_close(&[found.estimate], &[estimate], 1e-4);
        // R's sandwich has no correction for leverage.
        assert!((1.0..1.12).contains(&(found.se / se)), "{}", found.se / se);
    }
}

#[test]
fn an_effect_that_the_data_cannot_give_is_refused_with_its_cause() {
    let options = Options::new().estimate(["x1"]);
    assert!(failure(&with_near_copies(100, 10).data(), &options).contains("follows exactly from x6."));
    let mut table = Table::linear(100, 10, 0.0, 5);
    table.y = table.column(1).iter().map(|&value| f64::from(value > 0.0)).collect();
    assert!(failure(&table.data(), &options).contains("separates the outcomes"));
    table.column_mut(1).fill(2.0);
    assert!(failure(&table.data(), &options).contains("'x1', which is constant"));
}

#[test]
fn a_target_that_is_constant_or_fitted_exactly_gives_no_false_discovery() {
    let mut table = Table::linear(50, 200, 0.5, 6);
    table.y = (0..50).map(|row| table.column(3)[row] - table.column(70)[row]).collect();
    assert_eq!(sorted_names(&fit(&table.data(), &Options::new().fdr(0.1))), ["x3", "x70"]);
    table.y.fill(1.5);
    assert!(fit(&table.data(), &Options::new().fdr(0.1)).selected.is_empty());
}

#[test]
fn stability_sets_true_variables_apart_from_noise() {
    let model = fit(&Table::linear(100, 40, 0.0, 7).data(), &Options::new().stability(true));
    let shares = model.findings.stability.as_ref().unwrap();
    assert!(shares.len() == model.selected.len() && shares.len() > 3);
    for (name, &share) in shares {
        assert_eq!(share > 0.95, ["x0", "x1", "x2"].contains(&name.as_str()), "{name}: {share}");
    }
}

#[test]
fn auto_gives_the_fit_of_the_penalty_that_wins() {
    let sparse = Table::linear(60, 100, 0.0, 8);
    let mut dense = sparse.clone();
    (0..60).for_each(|row| dense.y[row] = (0..100).map(|column| sparse.column(column)[row]).sum());
    let auto = Options::new().penalty(Penalty::Auto);
    for (table, winner) in [(sparse, (Penalty::Mcp, 1.0)), (dense, (Penalty::Lasso, 0.0))] {
        let model = fit(&table.data(), &auto);
        assert_eq!((model.penalty, model.l1_ratio), winner);
        assert_eq!(
            model.cv.as_ref().unwrap().curves[0].mean,
            fit(&table.data(), &Options::new()).cv.unwrap().curve().mean
        );
        let mut plain = Options::new().penalty(winner.0).l1_ratio(winner.1).lambdas(model.path.lambdas.clone());
        plain.concavity = model.concavity;
        assert_close(&fit(&table.data(), &plain).coefficients(), &model.coefficients(), 1e-3);
        let again = riata::solve_at(&table.data(), &auto, &model, &[model.lambda.unwrap()], UNWATCHED).unwrap();
        assert_close(&again.solutions[0].dense(100), &model.coefficients(), 1e-2);
    }
}

#[test]
fn combinations_with_no_meaning_are_refused() {
    let table = Table::linear(60, 5, 0.0, 9);
    let fdr = || Options::new().fdr(0.1);
    let auto = || Options::new().penalty(Penalty::Auto);
    let cases = [
        (Options::new().fdr(10.0), "fdr must be above 0 and below 1"),
        (fdr().method(Method::Voting), "fdr has no meaning for the method voting"),
        (fdr().l1_ratio(0.0), "fdr has no meaning for ridge"),
        (fdr().lambdas(0.1), "fdr has no meaning with a single penalty"),
        (fdr().lower(0.0), "lower has no meaning beside fdr"),
        (fdr().interactions(true), "interactions has no meaning beside fdr"),
        (fdr().intercept(false), "fdr has no meaning without an intercept"),
        (Options::new().estimate(["dose"]), "estimate: "),
        (auto().l1_ratio(0.5), "l1_ratio has no meaning beside the penalty auto"),
        (auto().method(Method::Voting), "the method voting has no meaning beside the penalty auto"),
    ];
    for (options, words) in cases {
        let message = failure(&table.data(), &options);
        assert!(message.contains(words), "{message}");
    }
    let classes = Data::new(table.data().design, Vec::from_iter((0..60).map(|row| f64::from(row % 3))));
    assert!(failure(&classes, &fdr().family(Family::Multinomial)).contains("has 3 classes"));
    assert!(
        riata::path(&table.data(), &fdr(), UNWATCHED)
            .unwrap_err()
            .to_string()
            .contains("fdr has no meaning for a path")
    );
}
