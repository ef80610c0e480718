//! Mistakes get a sentence that names the cause and the place.

use riata::{Data, Design, Measure, Model, Options, Rule};

use crate::table::{Table, failure, fit};

#[test]
fn meaningless_options_are_refused() {
    let table = Table::linear(30, 3, 0.0, 1);
    let new = Options::new;
    let cases = [
        (new().l1_ratio(1.5), "l1_ratio must be between 0 and 1"),
        (new().lambdas([1.0, f64::NAN]), "lambda must be finite"),
        (new().l1(0.1).lambdas(0.1), "lambdas has no meaning beside l1"),
        (new().lambdas(0.1).rule(Rule::Min), "rule has no meaning with a single penalty"),
        (new().folds(1), "folds must be from 2"),
        (new().time_ordered(true).repeats(2), "repeats has no meaning"),
        (new().measure(Measure::Auc), "the measure auc has no meaning here"),
        (new().positive(1), "positive has no meaning"),
        (new().lower(0.5), "must allow 0"),
        (new().penalty_factors(vec![1.0, 2.0]), "has 2 values, but there are 3"),
        (new().unpenalized(["xx1"]), "Did you mean 'x1'?"),
        (new().groups(vec![0, 0, 1]).unpenalized(["x0"]), "'x0' and 'x1' are in one group"),
    ];
    for (options, expected) in cases {
        let message = failure(&table.data(), &options);
        assert!(message.contains(expected), "{message}");
    }
    assert!(failure(&table.folded(3), &new().folds(3)).contains("when the folds are given"));
}

#[test]
fn a_bad_value_is_located_whichever_way_the_data_is_read() {
    for mut table in Table::each_kind(2) {
        for bad in [f64::NAN, f64::INFINITY, 1e200] {
            table.column_mut(5)[17] = bad;
            let by_row = table.by_row();
            let designs = [
                Design::from_rows(&by_row, table.rows(), table.columns()),
                Design::from_entries(table.rows(), table.columns(), table.entries()),
            ];
            for design in designs.map(Result::unwrap).into_iter().chain([table.data().design]) {
                assert!(
                    failure(&Data::new(design, table.y.clone()), &Options::new())
                        .contains("row index 17, column index 5")
                );
            }
        }
    }
}

#[test]
fn bad_rows_are_refused() {
    let table = Table::linear(4, 2, 0.0, 3);
    let with = |target: riata::Target| Data::new(table.data().design, target);
    let cases = [
        (table.data().weights([1.0, -1.0, 1.0, 1.0]), "row index 1 is -1"),
        (table.data().weights([0.0; 4]), "every weight is zero"),
        (table.data().offset([0.0]), "offset has 1 values, but X has 4 rows"),
        (table.data().names(["a", "a"]), "two columns are named 'a'"),
        (with(vec![1.0, 2.0, f64::NAN, 3.0].into()), "'y' at row index 2 is NaN"),
        (with(vec!["a", "b", "c", "a"].into()), "the class 'b' has 1 of the 4 rows"),
        (with(vec![1.0, -2.0, 3.0, 4.0].into()).event(vec![true; 4]), "a time for the family cox cannot be negative"),
        (with(vec![1.0, 2.0, 3.0, 4.0].into()).event(vec![false; 4]), "no row has an event"),
        (
            with(vec![1.0, 2.0, 3.0, 4.0].into()).event(vec![1.0, 2.0, 1.0, 2.0]),
            "set positive to the one that means an event",
        ),
        (table.data().exposure([1.0, 2.0, 1.0, 1.0]), "exposure has no meaning here"),
    ];
    for (data, expected) in cases {
        let message = failure(&data, &Options::new());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_damaged_or_newer_model_file_is_refused() {
    let text = fit(&Table::linear(30, 3, 0.0, 4).data(), &Options::new()).to_json();
    let message = |text: &str| Model::from_json(text).map(drop).unwrap_err().to_string();
    assert!(message(&text[..text.len() / 2]).contains("not a whole Riata model"));
    assert!(
        message(&text.replace(&format!("\"format_version\":{}", riata::FORMAT_VERSION), "\"format_version\":99"))
            .contains("format version 99")
    );
    assert!(message(&text.replace("[\"x0\",\"x1\",\"x2\"]", "[\"x0\"]")).contains("damaged"));
}

#[test]
fn folds_that_part_a_group_are_refused() {
    let table = Table::linear(30, 3, 0.0, 1);
    let message = failure(&table.folded(3).fold_by((0..30).map(|row| row / 2)), &Options::new());
    assert!(message.contains("share a value of fold_by in different folds"), "{message}");
}

#[test]
fn assessing_notices_a_gap_in_rows_that_no_fold_trains_on() {
    let mut table = Table::linear(200, 3, 0.0, 1);
    table.column_mut(0)[199] = f64::NAN;
    assert!(riata::assess(&table.data(), &Options::new().time_ordered(true), riata::UNWATCHED).is_err());
}

#[test]
fn compressed_columns_are_checked_and_put_in_order() {
    let refusal = |starts, rows| Design::from_sparse_columns(3, starts, rows, &[1.0, 2.0]).unwrap_err().to_string();
    assert!(refusal(&[0, 1, 1, 2], &[0, 3]).contains("row index 3, column index 2 lies outside a matrix of 3 by 3"));
    for starts in [&[][..], &[1, 2], &[0, 1], &[0, 3, 2]] {
        assert!(refusal(starts, &[0, 1]).contains("must rise from 0 to the number of values"));
    }
    assert!(refusal(&[0, 2], &[0]).contains("each value needs a row index"));

    // Rows that fall, rise, repeat and fall again, with and without a zero.
    let starts = [0, 2, 4, 7, 7, 9];
    let rows = [2, 0, 1, 2, 1, 0, 1, 2, 1];
    for first in [1.0, 0.0] {
        let values = [first, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
        let design = Design::from_sparse_columns(3, &starts, &rows, &values).unwrap();
        let columns: [[f64; 3]; 5] = std::array::from_fn(|column| [0, 1, 2].map(|row| design.value(row, column)));
        assert_eq!(columns, [[2.0, 0.0, first], [0.0, 3.0, 4.0], [6.0, 12.0, 0.0], [0.0; 3], [0.0, 9.0, 8.0]]);
    }
}

#[test]
fn solving_a_model_again_needs_its_own_concavity() {
    let table = Table::linear(60, 5, 0.3, 1);
    let usual = Options::new().penalty(riata::Penalty::Mcp);
    let own = usual.clone().concavity(1.5);
    let model = fit(&table.data(), &own);
    let solve = |options| riata::solve_at(&table.data(), options, &model, &[0.1], riata::UNWATCHED);
    assert!(solve(&own).is_ok());
    assert!(solve(&usual).unwrap_err().to_string().contains("not the data and the options"));
}
