//! Copies and subjects in the splits, and how often the verdict is wrong.

use rand::RngExt;
use rand_distr::StandardNormal;
use riata::{Data, Design, Options, UNWATCHED, Verdict};

use crate::table::{Table, fit, random};

fn folds(data: &Data, options: &Options) -> Vec<i32> {
    fit(data, options).cv.unwrap().fold_ids.remove(0)
}

#[test]
fn copies_share_a_fold_in_every_storage() {
    for table in Table::each_kind(1) {
        let sources = Vec::from_iter((0..table.rows()).chain([3, 3, 17]));
        let table = table.take_rows(&sources);
        let rows = table.rows();
        let columns = table.x.len() / table.rows();
        let ids = folds(&table.data(), &Options::new());
        assert!((0..rows).all(|row| ids[row] == ids[sources[row]]));
        let entries = table.x.iter().enumerate().map(|(cell, &value)| (cell % rows, cell / rows, value));
        let sparse = Data::new(Design::from_entries(rows, columns, entries).unwrap(), table.y.clone());
        assert_eq!(folds(&sparse, &Options::new()), ids);
        assert_ne!(folds(&table.data(), &Options::new().as_is(["all"])), ids);
    }
}

#[test]
fn copies_are_found_in_a_table_that_is_sampled_first() {
    const ROWS: usize = 100_000;
    let random = &mut random(3);
    let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| random.sample::<f64, _>(StandardNormal)));
    let x = draw(2 * ROWS);
    let y = draw(ROWS);
    let few_values = y.iter().map(|value| value.round()).collect();
    let sources = Vec::from_iter((0..ROWS).chain(0..200));
    for y in [y, few_values] {
        let ids = folds(&Table { x: x.clone(), y }.take_rows(&sources).data(), &Options::new().lambda_count(2));
        assert_eq!(ids[..200], ids[ROWS..]);
    }
}

#[test]
fn rows_that_agree_by_chance_are_dealt_as_any_others() {
    let random = &mut random(2);
    // Rows, columns, the values of each, and those of the target.
    for (rows, columns, values, targets) in
        [(300, 3, 2, 2), (500, 8, 3, 2), (2000, 6, 5, 10), (400, 1, 60, 3), (300, 2, 4, 200)]
    {
        for _ in 0..10 {
            let x = Vec::from_iter((0..rows * columns).map(|_| f64::from(random.random_range(0..values))));
            let y = (0..rows).map(|_| f64::from(random.random_range(0..targets))).collect();
            let table = Table { x, y };
            let options = Options::new().lambda_count(2);
            assert_eq!(
                folds(&table.data(), &options),
                folds(&table.data(), &options.clone().as_is(["all"])),
                "{columns}"
            );
        }
    }
}

/// The share of runs with the verdict "better", on 40 subjects with six rows each whose first column has this effect.
fn share_better(effect: f64, are_named: bool) -> f64 {
    const RUNS: u64 = 60;
    let is_better = |&seed: &u64| {
        let random = &mut random(seed);
        let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| random.sample::<f64, _>(StandardNormal)));
        let shared = draw(40 * 8);
        let own = draw(240 * 8);
        let noise = draw(40);
        let x = Vec::from_iter((0..240 * 8).map(|cell| shared[cell / 6] + 0.2 * own[cell]));
        let table = Table { y: (0..240).map(|row| effect * x[row] + noise[row / 6]).collect(), x };
        let data = if are_named { table.data().subjects((0..240).map(|row| row / 6)) } else { table.data() };
        let options = Options::new().seed(seed);
        fit(&data, &options).verdict(&riata::assess(&data, &options, UNWATCHED).unwrap()) == Verdict::Better
    };
    (0..RUNS).filter(is_better).count() as f64 / RUNS as f64
}

#[test]
fn the_verdict_is_not_fooled_by_subjects_and_still_finds_a_signal() {
    assert!(share_better(0.0, false) > 0.5);
    assert!(share_better(0.0, true) <= 0.05);
    assert!(share_better(1.5, true) >= 0.9);
}
