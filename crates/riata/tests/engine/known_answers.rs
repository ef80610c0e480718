//! Published figures and closed forms.

use riata::{Convention, Options, UNWATCHED};

use crate::oracle::Oracle;
use crate::table::{Table, assert_close, fit};

#[test]
fn the_standardised_diabetes_data_gives_the_known_coefficients() {
    let mut table = Table::example("diabetes");
    for values in table.x.chunks_mut(442).chain([&mut table.y[..]]) {
        let mean = values.iter().sum::<f64>() / 442.0;
        let sd = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 441.0).sqrt();
        values.iter_mut().for_each(|value| *value = (*value - mean) / sd);
    }
    let cases = [
        (
            0.0,
            0.0,
            [-0.006183, -0.148130, 0.321100, 0.200367, -0.489314, 0.294474, 0.062413, 0.109369, 0.464049, 0.041772],
        ),
        (0.125, 0.0, [0.0, 0.0, 0.295217, 0.091087, 0.0, 0.0, -0.042923, 0.0, 0.255937, 0.0]),
        (0.125, 0.5, [0.0, 0.0, 0.203812, 0.094002, 0.0, 0.0, -0.055358, 0.024886, 0.176387, 0.022507]),
    ];
    for (l1, l2, expected) in cases {
        let model = fit(&table.data(), &Options::new().l1(l1).l2(l2).standardize(false));
        assert_eq!(model.coefficients().iter().map(|value| (value * 1e6).round() / 1e6).collect::<Vec<_>>(), expected);
    }
}

/// Ridge with no intercept and no scaling, from the normal equations by Gauss-Jordan elimination.
fn ridge(table: &Table, l2: f64) -> Vec<f64> {
    let width = table.columns();
    let mean_product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64;
    let equation = |row: usize| {
        let entries = (0..width)
            .map(|column| mean_product(table.column(row), table.column(column)) + l2 * f64::from(row == column));
        entries.chain([mean_product(table.column(row), &table.y)]).collect::<Vec<f64>>()
    };
    let mut system: Vec<Vec<f64>> = (0..width).map(equation).collect();
    for pivot in 0..width {
        let line = system[pivot].clone();
        for other in (0..width).filter(|&other| other != pivot) {
            let factor = system[other][pivot] / line[pivot];
            system[other].iter_mut().zip(&line).for_each(|(entry, value)| *entry -= factor * value);
        }
    }
    (0..width).map(|row| system[row][width] / system[row][row]).collect()
}

#[test]
fn tiny_lambdas_and_tiny_ratios_match_the_closed_form() {
    let bare = || Options::new().intercept(false).standardize(false).convention(Convention::Mean);
    let tall = Table::linear(80, 15, 0.9, 1);
    let wide = Table::linear(30, 60, 0.5, 2);
    for lambda in [0.0, 1e-300, 1e-14, 1e-10] {
        assert_close(&fit(&tall.data(), &bare().lambdas(lambda)).coefficients(), &ridge(&tall, 0.0), 1e-7);
    }
    for table in [&tall, &wide] {
        for (l1_ratio, lambda) in [(0.0, 0.3), (0.0, 1e-4), (1e-9, 0.3)] {
            let model = fit(&table.data(), &bare().lambdas(lambda).l1_ratio(l1_ratio));
            assert_close(&model.coefficients(), &ridge(table, lambda), 1e-5);
            assert!(model.gap <= 1e-6);
        }
    }
    // With more columns than rows, lambda 0 gives the shortest exact fit.
    assert_close(&fit(&wide.data(), &bare().lambdas(0.0)).coefficients(), &ridge(&wide, 1e-8), 1e-5);
    for lambda in [1e-5, 1e-9] {
        let model = fit(&wide.data(), &Options::new().lambdas(lambda));
        assert!(Oracle::of(&wide).lasso_gap(&model.solution, lambda) <= 1e-6 && model.selected.len() < 30);
    }
}

#[test]
fn leave_one_out_equals_refitting_without_each_row() {
    for table in [Table::linear(700, 6, 0.5, 5), Table::linear(15, 40, 0.5, 5)] {
        for intercept in [true, false] {
            let options =
                Options::new().l1_ratio(0.0).standardize(false).intercept(intercept).convention(Convention::Sum);
            let weights: Vec<f64> = (0..table.rows()).map(|row| (row % 3) as f64 * 0.7).collect();
            let data = table.data().weights(weights.clone());
            let predictions = riata::leave_one_out(&data, &options.clone().lambdas([0.1, 30.0]), UNWATCHED).unwrap();
            for (row, (step, lambda)) in (0..15).zip([(0, 30.0), (1, 0.1)].into_iter().cycle()) {
                let mut others = weights.clone();
                others[row] = 0.0;
                let model = fit(&table.data().weights(others), &options.clone().lambdas(lambda).tol(1e-12));
                assert_close(&[predictions[step][row]], &[table.predict(&model.solution, row)], 1e-7);
            }
        }
    }
}

#[test]
fn an_orthogonal_design_is_soft_thresholded() {
    let x: Vec<f64> =
        (0..3).flat_map(|bit| (0..8).map(move |row| if row >> bit & 1 == 1 { 1.0 } else { -1.0 })).collect();
    let y = (0..8).map(|row| 5.0 + 3.0 * x[row] - 4.0 * x[8 + row] + 0.5 * x[16 + row]).collect();
    let table = Table { x, y };
    assert_close(&fit(&table.data(), &Options::new().l1(1.0).l2(1.0)).coefficients(), &[1.0, -1.5, 0.0], 1e-10);
    let shrink = 1.0 - 2f64.sqrt() / 5.0;
    let grouped = fit(&table.data(), &Options::new().l1(1.0).groups(vec![1, 1, 2]));
    assert_close(&grouped.coefficients(), &[3.0 * shrink, -4.0 * shrink, 0.0], 1e-6);
    // Summed over 8 rows, a lambda of 8 is the mean loss's 1.
    assert_close(
        &fit(&table.data(), &Options::new().lambdas(8.0).convention(Convention::Sum)).coefficients(),
        &[2.0, -3.0, 0.0],
        1e-10,
    );
}

#[test]
fn the_automatic_grid_has_its_documented_shape() {
    for (table, end) in [(Table::linear(100, 10, 0.5, 3), 1e-4), (Table::linear(200, 200, 0.5, 3), 1e-2)] {
        let path = riata::path(&table.data(), &Options::new(), UNWATCHED).unwrap();
        assert_eq!(path.lambdas.len(), 100);
        assert_close(&[path.lambdas[99] / path.lambdas[0]], &[end], 1e-12);
    }
}

#[test]
fn the_elastic_net_does_not_depend_on_the_units_of_the_target() {
    let table = Table::linear(60, 20, 0.5, 4);
    let dollars = Table { y: table.y.iter().map(|value| value * 1e6).collect(), ..table.clone() };
    let [small, large] = [table, dollars].map(|table| fit(&table.data(), &Options::new().l1_ratio(0.5)).coefficients());
    assert_close(&large, &small.iter().map(|value| value * 1e6).collect::<Vec<_>>(), 1e-5);
}
