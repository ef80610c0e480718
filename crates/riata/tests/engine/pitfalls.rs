//! What goes wrong for users of other lasso tools, and the right behaviour.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rand::RngExt;
use riata::{Data, Design, Error, Family, Label, Measure, Model, Options, Target, UNWATCHED};

use crate::oracle::Oracle;
use crate::table::{Table, assert_close, failure, fit, random};

fn default_fit(table: &Table) -> Model {
    fit(&table.folded(5), &Options::new())
}

fn curve(model: &Model) -> &[f64] {
    &model.cv.as_ref().unwrap().curve().mean
}

#[track_caller]
fn assert_same_model(actual: &Model, expected: &Model, tolerance: f64) {
    assert_eq!(actual.path.lambdas.len(), expected.path.lambdas.len());
    for (actual, expected) in actual.path.lambdas.iter().zip(&expected.path.lambdas) {
        assert_close(&[*actual], &[*expected], tolerance);
    }
    assert_close(curve(actual), curve(expected), tolerance);
    assert_close(&actual.coefficients(), &expected.coefficients(), tolerance);
}

#[test]
fn one_predictor_or_none_selected_is_an_ordinary_model() {
    let table = Table::linear(50, 1, 0.0, 1);
    for (options, selected) in [(Options::new(), 1), (Options::new().lambdas(100.0), 0)] {
        let model = Model::from_json(&fit(&table.data(), &options).to_json()).unwrap();
        assert_eq!(model.selected.len(), selected);
        let mean = |values: &[f64]| values.iter().sum::<f64>() / 50.0;
        assert_close(&[mean(&model.predict(&table.data().design, None).unwrap())], &[mean(&table.y)], 1e-9);
    }
}

#[test]
fn unrelated_labels_do_not_beat_the_null_model() {
    for seed in 0..6 {
        let table =
            Table { y: Table::linear(60, 3, 0.0, 100 + seed).classes(0.5).y, ..Table::linear(60, 300, 0.3, seed) };
        assert!(!riata::assess(&table.data(), &Options::new(), UNWATCHED).unwrap().beats_null());
    }
}

#[test]
fn a_constant_target_gives_the_intercept_and_a_note() {
    for mut table in [Table::linear(40, 5, 0.5, 1), Table::linear(40, 60, 0.5, 1)] {
        table.y.fill(0.1);
        let model = default_fit(&table);
        assert!(model.selected.is_empty() && model.notes.iter().any(|note| note.text.contains("constant")));
        assert_eq!(Model::from_json(&model.to_json()).unwrap().solution.intercept, 0.1);

        table.y[0] = 3.0;
        table.y[5] = 4.0;
        table.y[10] = 5.0;
        let model = default_fit(&table);
        assert!(model.notes.iter().any(|note| note.text.contains("1 of the folds")), "{:?}", model.notes);
        let scores = &model.cv.as_ref().unwrap().curve().fold_scores[0];
        assert_close(scores, &vec![(2.9f64.powi(2) + 3.9f64.powi(2) + 4.9f64.powi(2)) / 8.0; scores.len()], 1e-12);
    }
}

#[test]
fn constant_columns_are_zero_and_tiny_ones_still_work() {
    for mut table in Table::each_kind(2) {
        let weights: Vec<f64> = (0..table.rows()).map(|row| f64::from(row != 7)).collect();
        table.column_mut(3).fill(0.1);
        table.column_mut(4).fill(1.7e9 + 0.3);
        table.column_mut(4)[7] = 5.0;
        // Constant on the first fold's training rows alone.
        table
            .column_mut(5)
            .iter_mut()
            .enumerate()
            .for_each(|(row, value)| *value = if row % 5 == 0 { *value } else { 0.7 });
        let weighted =
            |table: &Table| fit(&table.folded(5).weights(weights.clone()), &Options::new().lambda_count(100));
        let model = weighted(&table);
        assert!(
            model
                .path
                .solutions
                .iter()
                .all(|solution| solution.coefficient(3) == 0.0 && solution.coefficient(4) == 0.0)
        );

        table.column_mut(0).iter_mut().for_each(|value| *value *= 1e-15);
        let tiny = weighted(&table);
        assert_close(&[tiny.coefficients()[0] * 1e-15], &[model.coefficients()[0]], 1e-5);
        table.column_mut(5).fill(0.7);
        let first_fold = |model: &Model| model.cv.as_ref().unwrap().curve().fold_scores[0][..40].to_vec();
        assert_close(&first_fold(&weighted(&table)), &first_fold(&model), 1e-5);
    }
}

#[test]
fn a_timestamp_moves_only_the_intercept_in_any_storage() {
    for mut table in Table::each_kind(3) {
        table.x.iter_mut().for_each(|value| *value = (*value * 1024.0).round() / 1024.0);
        let plain = default_fit(&table);
        let single: Vec<f32> = table.x.iter().map(|&value| value as f32).collect();
        let with = |design| {
            fit(&Data::new(design, table.y.clone()).fold_ids((0..table.rows()).map(|row| row % 5)), &Options::new())
        };
        assert_eq!(with(Design::from_columns(&single, table.rows(), table.columns()).unwrap()), plain);

        let mut stamped = table.clone();
        stamped.column_mut(0).iter_mut().for_each(|value| *value += 1.7e9);
        for model in [
            default_fit(&stamped),
            with(Design::from_entries(table.rows(), table.columns(), stamped.entries()).unwrap()),
        ] {
            assert_same_model(&model, &plain, 1e-7);
            assert_close(
                &[model.solution.intercept],
                &[plain.solution.intercept - 1.7e9 * plain.coefficients()[0]],
                1e-7,
            );
        }
    }
}

#[test]
fn twins_far_apart_in_wide_data_are_found() {
    // These are scanned in 16 and in 8 bits.
    for (rows, columns, seed) in [(300, 3000, 0), (300, 3000, 1), (300, 3000, 2), (60, 70_000, 0), (60, 70_000, 1)] {
        let mut table = Table::linear(rows, columns, 0.0, seed);
        let copies = (0..columns).flat_map(|column| table.column(column * 977 % columns)).map(|value| -3.0 * value);
        table.x.extend(Vec::from_iter(copies));
        let path = riata::path(&table.data(), &Options::new(), UNWATCHED).unwrap();
        assert!(path.solutions.last().unwrap().columns.len() > rows / 2);
        assert!(path.solutions.iter().flat_map(|solution| &solution.columns).all(|&column| column < columns));
    }
}

#[test]
fn the_first_of_twin_columns_takes_all_or_they_share() {
    for table in Table::each_kind(4) {
        let mut twinned = table.clone();
        let last = table.columns();
        twinned.x.extend(table.column(0).iter().copied().chain(table.column(1).iter().map(|value| 5.0 - 2.0 * value)));
        let model = default_fit(&twinned);
        assert!(model.path.solutions.iter().all(|solution| solution.columns.iter().all(|&column| column < last)));
        assert_close(curve(&model), curve(&default_fit(&table)), 1e-6);
        assert!(model.notes.iter().any(|note| note.text.contains(&format!("x0 (also x{last})"))), "{:?}", model.notes);

        let shared = fit(&twinned.data(), &Options::new().l1_ratio(0.5).lambdas(0.03)).coefficients();
        assert_close(&[shared[last], -2.0 * shared[last + 1]], &shared[..2], 1e-4);

        // A copy on the first fold's training rows only: that fold must ignore it.
        twinned.column_mut(last).iter_mut().step_by(5).for_each(|value| *value += 1.0);
        let options = Options::new().lambdas(model.path.lambdas.clone());
        let first_fold = |table: &Table| fit(&table.folded(5), &options).cv.unwrap().curve().fold_scores[0].clone();
        assert_close(&first_fold(&twinned), &first_fold(&table), 1e-6);
    }
}

#[test]
fn deficient_and_over_wide_groups_fit() {
    for mut table in [Table::linear(20, 90, 0.5, 5), Table::linear(20, 90, 0.5, 5).classes(0.5)] {
        let sum: Vec<f64> = table.column(0).iter().zip(table.column(1)).map(|(a, b)| a + b).collect();
        table.column_mut(2).copy_from_slice(&sum);
        let groups = (0..90).map(|column| usize::from(column >= 3) + usize::from(column >= 50)).collect();
        let oracle = Oracle { groups, ..Oracle::of(&table) };
        let path = riata::path(&table.data(), &oracle.options(), UNWATCHED).unwrap();
        assert_eq!(path.solutions[1].columns, [0, 1, 2]);
        oracle.assert_optimal(&path);
    }
}

#[test]
fn the_order_of_correlated_columns_does_not_matter() {
    for table in
        [Table::linear(100, 12, 0.99, 6), Table::linear(50, 80, 0.99, 6), Table::linear(100, 12, 0.99, 6).classes(0.5)]
    {
        let reversed = Table { x: table.x.chunks(table.rows()).rev().flatten().copied().collect(), y: table.y.clone() };
        let mut coefficients = default_fit(&reversed).coefficients();
        coefficients.reverse();
        assert_close(&coefficients, &default_fit(&table).coefficients(), 1e-5);
    }
}

#[test]
fn nearly_collinear_wide_columns_converge() {
    // Like spectra with no intercept: every column is nearly the same, and most are near to entering.
    let mut table = Table::linear(50, 400, 0.999, 20);
    table.x.iter_mut().chain(&mut table.y).for_each(|value| *value += 100.0);
    for (l1_ratio, size) in [(1.0, 1), (0.05, 1), (1.0, 10)] {
        let groups = (0..400).map(|column| column / size).collect();
        let oracle = Oracle { intercept: false, l1_ratio, groups, ..Oracle::of(&table) };
        let path = riata::path(&table.data(), &oracle.options().lambda_end(1e-6).lambda_count(20), UNWATCHED).unwrap();
        oracle.assert_optimal(&path);
    }
}

#[test]
fn a_tiny_lambda_on_smooth_wide_columns_converges() {
    for seed in 0..6 {
        let table = Table::linear(40, 300, 0.995, seed);
        assert!(
            Oracle::of(&table).lasso_gap(&fit(&table.data(), &Options::new().lambdas(1e-6)).solution, 1e-6) <= 1e-6
        );
    }
}

#[test]
fn a_fit_that_cannot_converge_is_an_error_that_says_what_to_change() {
    let table = Table::linear(80, 10, 0.9, 7).classes(0.5);
    assert!(failure(&table.data(), &Options::new().tol(1e-30)).contains("Raise tol"));
}

#[test]
fn separable_and_rare_classes_stay_finite() {
    let mut separable = Table::linear(100, 5, 0.3, 8);
    separable.y = separable.column(0).iter().map(|&value| f64::from(value > 0.0)).collect();
    for table in [&separable, &Table::linear(10_000, 10, 0.3, 8).classes(0.002)] {
        let model = fit(&table.data(), &Options::new());
        assert!(Oracle::of(table).lasso_gap(&model.solution, model.lambda.unwrap()) <= 1e-6);
        assert_eq!(model.selected_names()[0], "x0");
    }
    let unpenalised = fit(&separable.data(), &Options::new().lambdas(0.0));
    assert!(unpenalised.notes.iter().any(|note| note.text.contains("separates the classes")));
    assert!(unpenalised.coefficients().iter().all(|value| value.is_finite()));
    assert_eq!(unpenalised.score(&separable.data()).unwrap().model["error"], 0.0);
}

#[test]
fn a_class_smaller_than_the_folds_copes_or_is_named() {
    let three = Table::linear(60, 5, 0.3, 9).classes(0.05);
    for measure in [Measure::Deviance, Measure::Auc] {
        assert!(curve(&fit(&three.data(), &Options::new().measure(measure))).iter().all(|score| score.is_finite()));
    }
    let one = Table::linear(60, 5, 0.3, 9).classes(0.02);
    assert!(failure(&one.data(), &Options::new()).contains("the class '1' has 1 of the 60 rows"));
}

#[test]
fn whole_weights_repeat_or_delete_rows() {
    for table in Table::each_kind(10) {
        let counts: Vec<usize> = (0..table.rows()).map(|row| [1, 0, 3, 2, 1, 7, 4][row % 7]).collect();
        let rows: Vec<usize> = counts.iter().enumerate().flat_map(|(row, &count)| vec![row; count]).collect();
        let repeated = table.take_rows(&rows);
        let weighted = table.folded(5).weights(counts.iter().map(|&count| count as f64).collect::<Vec<_>>());
        let options = Options::new().l1_ratio(0.8);
        let actual = fit(&weighted, &options);
        let expected = fit(&repeated.data().fold_ids(rows.iter().map(|row| row % 5)), &options);
        assert_same_model(&actual, &expected, 1e-5);
        let figures =
            |model: &Model, data: &Data| model.score(data).unwrap().figures().into_values().collect::<Vec<_>>();
        assert_close(&figures(&actual, &weighted), &figures(&expected, &repeated.data()), 1e-5);
    }
}

#[test]
fn an_extreme_held_out_value_does_not_move_its_fold() {
    for table in Table::each_kind(11) {
        // Row 0 is held out with a weight too small to show in the score, which then reads the coefficients.
        let weights: Vec<f64> = (0..table.rows()).map(|row| if row == 0 { 1e-45 } else { 1.0 }).collect();
        let mut wild = table.clone();
        (0..3).for_each(|column| wild.column_mut(column)[0] = 1e14);
        let options = Options::new().lambdas([0.2, 0.05, 0.02]);
        let first_fold = |table: &Table| {
            fit(&table.folded(5).weights(weights.clone()), &options).cv.unwrap().curve().fold_scores[0].clone()
        };
        assert_close(&first_fold(&wild), &first_fold(&table), 1e-6);

        // At full weight, in a column that its fold leaves out at this lambda.
        let mut wild = table.clone();
        wild.column_mut(7)[0] = 1e14;
        let options = Options::new().lambdas([0.5, 0.25]);
        let first_fold = |table: &Table| fit(&table.folded(5), &options).cv.unwrap().curve().fold_scores[0].clone();
        assert_close(&first_fold(&wild), &first_fold(&table), 1e-6);
    }
}

#[test]
fn the_grid_starts_at_the_true_null_model() {
    for table in Table::each_kind(12) {
        for intercept in [true, false] {
            let mut oracle = Oracle { intercept, ..Oracle::of(&table) };
            oracle.factors[1] = 0.0;
            oracle.upper[0] = 0.0;
            oracle.offset = table.column(4).iter().map(|value| 0.5 * value + 0.3).collect();
            let path = oracle
                .with_data(0, |data| riata::path(&data, &oracle.options().lambda_count(2).lambda_end(0.999), UNWATCHED))
                .unwrap();
            assert_eq!((&path.solutions[0].columns[..], path.solutions[1].columns.len()), (&[1][..], 2));
            assert!(oracle.violation(&path.solutions[0], path.lambdas[0]) < 1e-8);
        }
    }
}

#[test]
fn unsorted_and_repeated_sparse_entries_give_the_dense_model() {
    for mut table in Table::each_kind(13) {
        table.x.iter_mut().filter(|value| value.abs() < 1.0).for_each(|value| *value = 0.0);
        let halves = table.entries().into_iter().map(|(row, column, value)| (row, column, value / 2.0));
        let design = Design::from_entries(table.rows(), table.columns(), halves.clone().rev().chain(halves)).unwrap();
        let model =
            fit(&Data::new(design, table.y.clone()).fold_ids((0..table.rows()).map(|row| row % 5)), &Options::new());
        assert_same_model(&model, &default_fit(&table), 1e-5);
    }
}

#[test]
fn the_grid_goes_on_while_the_error_falls() {
    let mut table = Table::linear(60, 200, 0.95, 14);
    table.y = (0..60).map(|row| (0..200).map(|column| table.column(column)[row]).sum()).collect();
    let cv = fit(&table.data(), &Options::new().l1_ratio(0.0)).cv.unwrap();
    let longer = fit(&table.data(), &Options::new().l1_ratio(0.0).lambda_end(1e-9)).cv.unwrap();
    let best = |means: &[f64]| means.iter().copied().fold(f64::INFINITY, f64::min);
    assert!(cv.curve().lambdas.len() > 100 && best(&cv.curve().mean) < 1.01 * best(&longer.curve().mean));
}

#[test]
fn the_grid_does_not_chase_separated_classes() {
    let mut table = Table::linear(60, 100, 0.3, 19).classes(0.5);
    let labels = table.y.clone();
    table.column_mut(0).copy_from_slice(&labels);
    let model = fit(&table.data(), &Options::new());
    assert!(model.path.lambdas.len() < 110 && model.coefficients()[0] < 12.0, "{:?}", model.solution);
}

#[test]
fn results_are_the_same_bits_on_any_number_of_threads() {
    let tall = Table::linear(6000, 30, 0.5, 15);
    let wide = Table::linear(80, 2000, 0.5, 15);
    for (table, l1_ratio) in [
        (tall.clone(), 1.0),
        (tall.classes(0.3), 1.0),
        (wide.clone(), 0.0),
        (wide.clone(), 1.0),
        (wide.classes(0.3), 0.5),
    ] {
        let [first, again, threaded] =
            [1, 1, 2].map(|threads| fit(&table.data(), &Options::new().l1_ratio(l1_ratio).threads(threads)));
        assert!(first == again && first == threaded);
    }
}

#[test]
fn any_spelling_of_the_labels_gives_the_same_model() {
    let table = Table::linear(80, 6, 0.5, 16).classes(0.7);
    let expected = fit(&table.data(), &Options::new());
    let spellings: [[Label; 2]; 4] =
        [["N".into(), "Y".into()], [(-1).into(), 1.into()], [false.into(), true.into()], ["no".into(), "Yes".into()]];
    for labels in spellings {
        let target = Target::Labels(table.y.iter().map(|&code| labels[code as usize].clone()).collect());
        let model = fit(&Data::new(table.data().design, target), &Options::new());
        assert_eq!(
            (model.family, &model.solution, &model.classes.as_ref().unwrap().positive),
            (Family::Binomial, &expected.solution, &labels[1])
        );
    }
    let named = Data::new(
        table.data().design,
        table.y.iter().map(|&code| if code == 1.0 { "well" } else { "ill" }).collect::<Vec<_>>(),
    );
    let rarer = fit(&named, &Options::new());
    assert_eq!(rarer.classes.as_ref().unwrap().positive, "ill".into());
    assert_close(&rarer.coefficients(), &expected.coefficients().iter().map(|value| -value).collect::<Vec<_>>(), 1e-6);
    assert_eq!(fit(&named, &Options::new().positive("Well")).solution, expected.solution);
}

#[test]
fn a_million_sparse_columns_stay_sparse() {
    let mut random = random(17);
    let mut entries: Vec<_> = (0..99_000)
        .map(|_| (random.random_range(0..1000), random.random_range(1..1_000_000), random.random_range(0.5..2.0)))
        .collect();
    let y: Vec<f64> = (0..1000).map(|_| random.random()).collect();
    entries.extend(y.iter().enumerate().map(|(row, value)| (row, 0, value + 0.1 * random.random::<f64>())));
    let data = Data::new(Design::from_entries(1000, 1_000_000, entries).unwrap(), y);
    let model = fit(&data, &Options::new().folds(3).lambda_count(20));
    assert_eq!(model.selected_names()[0], "x0");
}

#[test]
fn an_observer_cancels_a_long_fit() {
    let table = Table::linear(400, 3000, 0.5, 18).classes(0.5);
    for threads in [1, 2] {
        let calls = AtomicUsize::new(0);
        let stop = |done: f64| calls.fetch_add(1, Relaxed) == 0 && (0.0..1.0).contains(&done);
        let outcome = riata::fit(&table.data(), &Options::new().repeats(10).threads(threads), &stop);
        assert_eq!(outcome.map(drop), Err(Error::Cancelled));
    }
}
