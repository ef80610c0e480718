//! Folds, rules, test sets and the nested assessment.

use riata::{Measure, Model, Options, Rule, UNWATCHED};

use crate::table::{Table, assert_close, fit};

fn fold_ids(model: Model) -> Vec<Vec<i32>> {
    model.cv.unwrap().fold_ids
}

fn counts(ids: &[i32], folds: i32, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..folds).map(|fold| (0..ids.len()).filter(|&row| ids[row] == fold && wanted(row)).count()).collect()
}

#[test]
fn folds_are_stratified_and_differ_by_repeat_and_seed() {
    let table = Table::linear(103, 4, 0.3, 1).classes(0.2);
    let repeats = fold_ids(fit(&table.data(), &Options::new().repeats(2)));
    for ids in &repeats {
        assert_eq!(counts(ids, 10, |row| table.y[row] == 1.0), [2; 10]);
        assert!(counts(ids, 10, |row| table.y[row] == 0.0).iter().all(|count| [8, 9].contains(count)));
    }
    assert_ne!(repeats[0], repeats[1]);
    assert_ne!(repeats[0], fold_ids(fit(&table.data(), &Options::new().seed(1)))[0]);
}

#[test]
fn few_rows_leave_no_fold_empty() {
    for rows in 4..14 {
        let model = fit(&Table::linear(rows, 2, 0.0, 2).classes(0.5).data(), &Options::new());
        assert!(counts(&fold_ids(model)[0], rows.min(10) as i32, |_| true).iter().all(|&count| count > 0));
    }
}

#[test]
fn grouped_rows_stay_together_in_folds_and_test_sets() {
    let table = Table::linear(120, 4, 0.3, 3).classes(0.3);
    let data = table.data().fold_by((0..120).map(|row| row % 30));
    let ids = &fold_ids(fit(&data, &Options::new().folds(4).test_size(0.2)))[0];
    assert!((0..120).all(|row| ids[row] == ids[row % 30]));
    assert_eq!(ids.iter().filter(|&&id| id == -1).count(), 24);
    assert!(counts(ids, 4, |row| table.y[row] == 1.0).iter().all(|count| (5..=10).contains(count)));
}

#[test]
fn time_ordered_folds_train_on_the_past_only() {
    let table = Table::linear(100, 4, 0.3, 4);
    let model = fit(&table.data(), &Options::new().time_ordered(true).folds(3).test_size(0.2).lambdas([0.5, 0.1]));
    let cv = model.cv.as_ref().unwrap();
    assert_eq!(cv.fold_ids[0], [[0; 20], [1; 20], [2; 20], [3; 20], [-1; 20]].concat());
    let part = |rows: std::ops::Range<usize>| table.take_rows(&rows.collect::<Vec<_>>());
    let past = fit(&part(0..40).data(), &Options::new().lambdas(0.1));
    assert_close(&[cv.curve().fold_scores[1][1]], &[past.score(&part(40..60).data()).unwrap().model["mse"]], 1e-9);
}

#[test]
fn the_test_set_informs_nothing() {
    for mut table in Table::each_kind(5) {
        let options = Options::new().test_size(0.25);
        let model = fit(&table.data(), &options);
        let test: Vec<usize> =
            (0..table.rows()).filter(|&row| model.cv.as_ref().unwrap().fold_ids[0][row] == -1).collect();
        assert_eq!((test.len(), model.rows), (table.rows() / 4, table.rows() / 4 * 3));
        assert_eq!(model.test.as_ref().unwrap(), &model.score(&table.take_rows(&test).data()).unwrap());
        test.iter().for_each(|&row| table.column_mut(0)[row] = 1e9);
        assert_eq!(fit(&table.data(), &options).solution, model.solution);
    }
}

#[test]
fn listed_splits_agree_with_fold_ids_and_may_overlap() {
    let table = Table::linear(60, 6, 0.3, 6);
    let split = |fold: usize| (0..60).partition::<Vec<usize>, _>(|row| row % 3 != fold);
    let scores = |data| fit(&data, &Options::new().lambda_count(10)).cv.unwrap().curve().fold_scores.clone();
    let expected = scores(table.folded(3));
    assert_eq!(scores(table.data().splits((0..3).map(split).collect())), expected);
    assert_close(&scores(table.data().splits(vec![split(1), split(1)]))[1], &expected[1], 1e-10);
}

#[test]
fn each_measure_and_rule_chooses_as_documented() {
    let table = Table::linear(150, 12, 0.5, 7).classes(0.4);
    let held: Vec<usize> = (0..150).step_by(5).collect();
    let training: Vec<usize> = (0..150).filter(|row| row % 5 != 0).collect();
    for &measure in Measure::ALL.iter().filter(|measure| measure.suits(riata::Family::Binomial)) {
        let model = fit(&table.folded(5), &Options::new().measure(measure).rule(Rule::OneStandardError));
        let curve = model.cv.as_ref().unwrap().curve();
        let alone = fit(&table.take_rows(&training).data(), &Options::new().lambdas(curve.lambdas[20]));
        assert_close(
            &[curve.fold_scores[0][20]],
            &[alone.score(&table.take_rows(&held).data()).unwrap().model[measure.word()]],
            1e-5,
        );

        let loss: Vec<f64> =
            curve.mean.iter().map(|mean| if measure == Measure::Auc { -mean } else { *mean }).collect();
        let best = curve.step(Rule::Min);
        let strict = curve.step(Rule::OneStandardError);
        assert!(
            loss.iter().all(|&other| other >= loss[best] - 1e-12)
                && loss[..best].iter().all(|&other| other > loss[best])
        );
        assert!(
            loss[strict] <= loss[best] + curve.se[best]
                && loss[..strict].iter().all(|&other| other > loss[best] + curve.se[best])
        );
        assert_eq!((model.lambda, &model.solution), (Some(curve.lambda_1se), &model.path.solutions[strict]));
    }
}

#[test]
fn several_mixes_are_tuned_on_the_same_folds() {
    let table = Table::linear(60, 40, 0.9, 8);
    let model = fit(&table.data(), &Options::new().l1_ratio([0.0, 0.5, 1.0]));
    let singles = [0.0, 0.5, 1.0].map(|l1_ratio| fit(&table.data(), &Options::new().l1_ratio(l1_ratio)));
    let lowest = |model: &&Model| model.cv.as_ref().unwrap().curve().mean.iter().copied().fold(f64::INFINITY, f64::min);
    let best = singles.iter().min_by(|a, b| lowest(a).total_cmp(&lowest(b))).unwrap();
    assert_eq!((model.l1_ratio, &model.solution), (best.l1_ratio, &best.solution));
}

#[test]
fn assess_repeats_the_whole_fit_in_each_outer_fold() {
    let table = Table::linear(120, 30, 0.5, 9);
    let options = Options::new().time_ordered(true);
    let part = |rows: std::ops::Range<usize>| table.take_rows(&rows.collect::<Vec<_>>());
    let score = |fold: usize| {
        fit(&part(0..20 * fold).data(), &options).score(&part(20 * fold..20 * fold + 20).data()).unwrap().model["mse"]
    };
    let assessed = riata::assess(&table.data(), &options, UNWATCHED).unwrap();
    assert_close(&[assessed.model["mse"]], &[(1..=5).map(score).sum::<f64>() / 5.0], 1e-6);
}
