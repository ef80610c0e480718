//! The relaxed and the adaptive lasso, budgets, and solutions between the grid's values.

use riata::{Model, Options, Penalty, UNWATCHED};

use crate::oracle::Oracle;
use crate::table::{Table, assert_close, failure, fit};

/// The sums of the standardised coefficients' sizes and of their squares.
fn spending(model: &Model) -> [f64; 2] {
    let sizes = model.selected.iter().map(|variable| variable.sd * model.solution.coefficient(variable.column).abs());
    [sizes.clone().sum(), sizes.map(|size| size * size).sum()]
}

#[test]
fn a_relaxed_fit_blends_the_lasso_with_least_squares_on_its_variables() {
    let table = Table::linear(80, 120, 0.3, 1);
    let model = fit(&table.folded(4), &Options::new().relax(true));
    let lambda = model.lambda.unwrap();
    let share = model.blend.unwrap();
    let cv = model.cv.as_ref().unwrap();
    let blend = |table: &Table| {
        let lasso = fit(&table.data(), &Options::new().lambdas(lambda));
        let factors = lasso
            .coefficients()
            .iter()
            .map(|&value| if value == 0.0 { f64::INFINITY } else { 1.0 })
            .collect::<Vec<_>>();
        let refit = fit(&table.data(), &Options::new().lambdas(0.0).penalty_factors(factors));
        move |table: &Table, row| {
            share * table.predict(&lasso.solution, row) + (1.0 - share) * table.predict(&refit.solution, row)
        }
    };
    assert!(share < 1.0 && model.selected.len() < fit(&table.folded(4), &Options::new()).selected.len());
    let whole = blend(&table);
    let expected: Vec<f64> = (0..80).map(|row| whole(&table, row)).collect();
    assert_close(&model.predict(&table.data().design, None).unwrap(), &expected, 1e-5);
    let fold = blend(&table.take_rows(&Vec::from_iter((0..80).filter(|row| row % 4 != 0))));
    let error = (0..80).step_by(4).map(|row| (table.y[row] - fold(&table, row)).powi(2)).sum::<f64>() / 20.0;
    assert_close(&[cv.curve().fold_scores[0][cv.curve().step(cv.rule)]], &[error], 1e-4);
}

#[test]
fn adaptive_weights_come_from_a_ridge_fit_to_each_folds_own_rows() {
    let table = Table::linear(60, 25, 0.3, 2);
    let options = Options::new().penalty(Penalty::Adaptive);
    let model = fit(&table.folded(3), &options.clone().keep_folds(true).lambda_count(100));
    let curve = model.cv.as_ref().unwrap().curve();
    let training = table.take_rows(&Vec::from_iter((0..60).filter(|row| row % 3 != 0)));
    let ridge = fit(&training.data(), &Options::new().l2(25.0 / 60.0));
    let mut sizes = [0.0; 25];
    ridge.selected.iter().for_each(|own| sizes[own.column] = own.sd * ridge.solution.coefficient(own.column).abs());
    let largest = sizes.iter().copied().fold(0.0, f64::max);
    let oracle = Oracle { factors: sizes.iter().map(|size| largest / size).collect(), ..Oracle::of(&training) };
    for step in [10, 40, 60] {
        assert!(oracle.violation(&curve.fold_solutions[0][step], curve.lambdas[step]) < 1e-5);
    }
}

#[test]
fn a_budget_is_just_spent_by_the_solution_at_the_lambda_reported() {
    for table in Table::each_kind(3) {
        let model = fit(&table.data(), &Options::new().budget(1.5));
        assert_close(&spending(&model)[..1], &[1.5], 1e-6);
        assert!(Oracle::of(&table).violation(&model.solution, model.lambda.unwrap()) < 3e-6);
        let ridge = fit(&table.data(), &Options::new().budget(0.4).l1_ratio(0.0));
        assert_close(&spending(&ridge)[1..], &[0.4], 1e-6);
    }
    assert_eq!(fit(&Table::linear(50, 4, 0.0, 3).data(), &Options::new().budget(100.0)).lambda, Some(0.0));
}

#[test]
fn experts_set_the_mix_and_the_budget() {
    let table = Table::linear(70, 30, 0.4, 4);
    let experts = Options::new().sum_rates([0.2, 0.3]).distance_rates(0.25);
    let model = fit(&table.data(), &experts.clone().confidence(0.3));
    let [sum, squares] = spending(&model);
    assert_close(&[(-0.5 * sum - 0.25 * squares).exp(), model.confidence.unwrap()], &[0.3, 0.3], 1e-6);
    // At the optimum under that bound, the loss's gradient is one multiple of the bound's.
    let residual = |row: usize| table.y[row] - table.predict(&model.solution, row);
    let multiples = Vec::from_iter(model.selected.iter().map(|own| {
        let pull = (0..70).map(|row| table.column(own.column)[row] * residual(row)).sum::<f64>();
        let value = model.solution.coefficient(own.column);
        pull / own.sd / (0.5 * value.signum() + 0.5 * value * own.sd)
    }));
    assert!(multiples.len() > 1);
    assert_close(&multiples, &vec![multiples[0]; multiples.len()], 1e-5);
    assert!(failure(&table.data(), &experts).contains("experts need confidence"));
}

#[test]
fn max_features_takes_the_best_of_the_models_that_are_small_enough() {
    let table = Table::linear(60, 150, 0.5, 5);
    let all = fit(&table.data(), &Options::new());
    let few = fit(&table.data(), &Options::new().max_features(4));
    let count = all.path.solutions.iter().take_while(|solution| solution.columns.len() <= 4).count();
    let scores = &all.cv.as_ref().unwrap().curve().mean[..count];
    let best = (0..count).min_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap();
    assert!(all.selected.len() > 4 && few.selected.len() <= 4);
    assert_eq!(few.lambda, Some(all.path.lambdas[best]));
}

#[test]
fn any_lambda_is_solved_and_each_row_is_predicted_by_the_fold_that_left_it_out() {
    for table in Table::each_kind(6) {
        let data = table.folded(4);
        let options = Options::new().keep_folds(true);
        let model = fit(&data, &options);
        let lambda = model.lambda.unwrap();
        Oracle::of(&table).assert_optimal(
            &riata::solve_at(&data, &options, &model, &[0.51 * lambda, 1.234 * lambda], UNWATCHED).unwrap(),
        );
        let training = table.take_rows(&Vec::from_iter((0..table.rows()).filter(|row| row % 4 != 1)));
        let alone = fit(&training.data(), &Options::new().lambdas(lambda));
        assert_close(&[model.cv.unwrap().predictors[5]], &[table.predict(&alone.solution, 5)], 1e-4);
    }
}

#[test]
fn a_blend_keeps_a_column_that_only_the_refit_lifts_off_its_bound() {
    let mut table = Table::linear(200, 2, -0.8, 3);
    table.y = (0..200)
        .map(|row| 3.0 * table.column(0)[row] + 0.5 * table.column(1)[row] + 0.3 * (row as f64).sin())
        .collect();
    table.column_mut(1).iter_mut().for_each(|value| *value += 100.0);
    let options = Options::new().relax(true).lambdas(1.5).unpenalized(["x1"]).lower(vec![f64::NEG_INFINITY, 0.0]);
    let model = fit(&table.data(), &options);
    assert_eq!((model.blend, &model.solution.columns[..]), (Some(0.0), &[0, 1][..]));
    assert!(model.score(&table.data()).unwrap().model["mse"] < 0.05);
}

#[test]
fn max_features_finds_the_model_between_two_variables_that_enter_in_one_step() {
    let sign = |row: usize, bit: usize| if row >> bit & 1 == 1 { 1.0 } else { -1.0 };
    let x = (0..128).map(|cell| sign(cell % 64, cell / 64)).collect();
    let table = Table { x, y: (0..64).map(|row| sign(row, 0) + 0.97 * sign(row, 1)).collect() };
    let path = riata::path(&table.data(), &Options::new().max_features(1), riata::UNWATCHED).unwrap();
    assert_eq!(path.solutions.last().unwrap().columns, [0]);
}
