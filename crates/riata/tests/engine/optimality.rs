//! Random combinations of the options, through every storage and every way of solving.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand::seq::IndexedRandom;
use riata::{Data, Design, Family, Options, Penalty, Target, Ties, UNWATCHED};

use crate::oracle::Oracle;
use crate::table::{Table, assert_close, fit, random};

/// Tall shapes use summaries, and wide ones working sets.
const SHAPES: [(usize, usize); 7] = [(60, 1), (80, 12), (1300, 9), (45, 40), (30, 70), (24, 400), (330, 280)];

/// Shapes whose working sets grow large enough for sweeps.
const LARGE_SHAPES: [(usize, usize); 3] = [(250, 900), (700, 800), (150, 1500)];

pub fn draw(seed: u64) -> Oracle {
    draw_among(&SHAPES, seed)
}

fn draw_among(shapes: &[(usize, usize)], seed: u64) -> Oracle {
    let random = &mut random(seed);
    let &(rows, columns) =
        shapes.choose_weighted(random, |shape| if shape.0 * shape.1 > 50_000 { 1 } else { 6 }).unwrap();
    let mut table = Table::linear(rows, columns, *[0.0, 0.6, 0.98].choose(random).unwrap(), seed);
    if random.random_bool(0.5) {
        table = table.classes(*[0.5, 0.3].choose(random).unwrap());
    }
    let intercept = random.random_bool(0.8);
    let standardize = random.random_bool(0.7);
    let density = *[1.0, 1.0, 0.3, 0.05].choose(random).unwrap();
    let coarse = random.random_bool(0.2);
    for column in 0..columns {
        let scale =
            if standardize { *[1.0, 1e-3, 50.0].choose(random).unwrap() } else { random.random_range(0.5..3.0) };
        let shift = if intercept && density == 1.0 { *[0.0, 0.0, 2.0, 300.0].choose(random).unwrap() } else { 0.0 };
        for value in table.column_mut(column) {
            let kept = f64::from(random.random_bool(density));
            // Exact in single precision, so that every storage holds the same matrix.
            *value = f64::from((kept * scale * (shift + if coarse { value.round() } else { *value })) as f32);
        }
    }
    let mut oracle = Oracle {
        intercept,
        standardize,
        l1_ratio: *[1.0, 1.0, 1.0, 0.5, 0.02, 0.0].choose(random).unwrap(),
        ..Oracle::of(&table)
    };
    if random.random_bool(0.4) {
        oracle.weights.fill_with(|| *[0.0, 0.5, 1.0, 1.0, 1.0, 2.0, 3.7].choose(random).unwrap());
    }
    if random.random_bool(0.3) {
        oracle.offset.fill_with(|| random.random_range(-1.0..1.0));
    }
    if random.random_bool(0.4) {
        oracle.groups.fill_with(|| random.random_range(0..columns.div_ceil(3)));
    }
    if random.random_bool(0.4) {
        let mut by_group: Vec<f64> =
            (0..columns).map(|_| *[0.3, 1.0, 1.0, 2.0, f64::INFINITY].choose(random).unwrap()).collect();
        // Unpenalised columns that separate the classes would have no finite solution.
        if oracle.family == Family::Gaussian || (rows >= 80 && density == 1.0) {
            by_group[oracle.groups[columns - 1]] = 0.0;
        }
        oracle.factors = oracle.groups.iter().map(|&group| by_group[group]).collect();
    }
    if random.random_bool(0.4) {
        oracle.lower.fill_with(|| *[0.0, -0.01, -0.5, f64::NEG_INFINITY].choose(random).unwrap());
        oracle.upper.fill_with(|| *[0.0, 0.02, 1.0, f64::INFINITY, f64::INFINITY].choose(random).unwrap());
    }
    oracle
}

/// The same draw with any family, and perhaps a penalty that is not convex.
pub fn draw_any(shapes: &[(usize, usize)], seed: u64) -> Oracle {
    let mut oracle = draw_among(shapes, seed);
    let random = &mut random(!seed);
    if oracle.l1_ratio > 0.0 {
        let concave = Penalty::ALL.iter().copied().filter(|penalty| penalty.is_concave());
        oracle.penalty = *Vec::from_iter([Penalty::Lasso; 2].into_iter().chain(concave)).choose(random).unwrap();
    }
    if oracle.family == Family::Binomial {
        return oracle;
    }
    let rows = oracle.table.rows();
    let y = &mut oracle.table.y;
    let mut outputs = 1;
    oracle.family = *Family::ALL
        .iter()
        .filter(|&&family| family != Family::Binomial)
        .collect::<Vec<_>>()
        .choose(random)
        .copied()
        .unwrap();
    match oracle.family {
        Family::Poisson => y.iter_mut().for_each(|value| *value = (0.4 * *value).exp().floor()),
        Family::Gamma => {
            y.iter_mut().for_each(|value| *value = if oracle.intercept { 30.0 } else { 1.0 } * (0.4 * *value).exp())
        }
        Family::Multinomial => {
            y.iter_mut().enumerate().for_each(|(row, value)| {
                *value = if row < 12 { (row % 3) as f64 } else { (*value / 1.5).round().clamp(-1.0, 1.0) + 1.0 }
            });
            outputs = 3;
            oracle.by_class = random.random_bool(0.5);
        }
        Family::Cox => {
            let steps = *[1.0, 1e6].choose(random).unwrap();
            let strata = random.random_range(1..3);
            y.iter_mut().for_each(|value| *value = (steps * (20.0 + *value)).round());
            oracle.events.fill_with(|| f64::from(random.random_bool(0.7)));
            oracle.strata.fill_with(|| random.random_range(0..strata));
            oracle.ties = *Ties::ALL.choose(random).unwrap();
            oracle.intercept = true;
        }
        _ => {
            outputs = random.random_range(1..4);
            let noisy = |_| y.iter().map(|value| random.random_range(-3.0..3.0) - 0.5 * value).collect();
            oracle.more_targets = (1..outputs).map(noisy).collect();
        }
    }
    let size = oracle.offset[0].abs();
    oracle.offset = (0..rows * outputs).map(|_| size * random.random_range(-1.0..1.0)).collect();
    if oracle.family != Family::Gaussian && (rows < 80 || oracle.table.x.contains(&0.0)) {
        oracle.factors.iter_mut().for_each(|factor| *factor = factor.max(0.3));
    }
    oracle
}

impl Oracle {
    pub fn options(&self) -> Options {
        let mut options = Options::new();
        (options.by_class, options.ties) =
            (self.by_class.then_some(true), (self.family == Family::Cox).then_some(self.ties));
        options
            .family(self.family)
            .penalty(self.penalty)
            .l1_ratio(self.l1_ratio)
            .groups(self.groups.iter().map(|&group| group as f64).collect::<Vec<_>>())
            .penalty_factors(self.factors.clone())
            .lower(self.lower.clone())
            .upper(self.upper.clone())
            .standardize(self.standardize)
            .intercept(self.intercept)
    }

    pub fn check_path(&self, storage: u64, count: usize) {
        let path =
            self.with_data(storage, |data| riata::path(&data, &self.options().lambda_count(count), UNWATCHED)).unwrap();
        self.assert_optimal(&path);
        if self.l1_ratio > 0.0 {
            assert!(path.solutions[0].columns.iter().all(|&column| self.factors[column] == 0.0));
        }
    }

    /// Lends the data in one of five storages.
    pub fn with_data<T>(&self, storage: u64, work: impl FnOnce(Data) -> T) -> T {
        let table = &self.table;
        let rows = self.table.rows();
        let columns = self.table.columns();
        let by_row = table.by_row();
        let single: Vec<f32> = by_row.iter().map(|&value| value as f32).collect();
        let split = columns / 2;
        let right = table
            .entries()
            .into_iter()
            .filter(|entry| entry.1 >= split)
            .map(|(row, column, value)| (row, column - split, value));
        let design = match storage % 5 {
            0 => Design::from_columns(&table.x, rows, columns),
            1 => Design::from_rows(&by_row, rows, columns),
            2 => Design::from_rows(&single, rows, columns),
            3 => Design::from_entries(rows, columns, table.entries()),
            _ => Design::from_columns(&table.x[..rows * split], rows, split)
                .unwrap()
                .beside(Design::from_entries(rows, columns - split, right).unwrap()),
        };
        let targets = [&table.y]
            .into_iter()
            .chain(&self.more_targets)
            .enumerate()
            .map(|(index, own)| (index.to_string(), own.clone()));
        let target =
            if self.more_targets.is_empty() { table.y.clone().into() } else { Target::Several(targets.collect()) };
        let data = Data::new(design.unwrap(), target).weights(self.weights.clone()).offset(self.offset.clone());
        work(if self.family == Family::Cox { data.event(self.events.clone()).strata(&self.strata) } else { data })
    }
}

/// `PROPTEST_CASES` raises the count for a longer run.
pub fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn every_solution_on_a_path_is_optimal(seed: u64, count in prop::sample::select(vec![4, 40])) {
        draw(seed).check_path(seed, count);
    }

    #[test]
    fn so_it_is_for_every_family_and_penalty(seed: u64, count in prop::sample::select(vec![4, 20])) {
        draw_any(&SHAPES, seed).check_path(seed, count);
    }
}

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn large_working_sets_are_solved_as_well(seed: u64, count in prop::sample::select(vec![3, 25])) {
        draw_among(&LARGE_SHAPES, seed).check_path(seed, count);
    }

    #[test]
    fn and_so_for_every_family_and_penalty(seed: u64) {
        draw_any(&LARGE_SHAPES[2..], seed).check_path(seed, 12);
    }
}

#[test]
fn very_wide_data_loses_no_column_that_rounding_hides() {
    // With many such columns, the coarse sketch gives way to a fine one.
    for (step, is_logistic) in [(10, false), (2, true)] {
        let mut table = Table::linear(60, 140_000, 0.3, 3);
        // Beside a wild value in a row that has no weight, the others all round to zero.
        table.x.iter_mut().step_by(60 * step).for_each(|value| *value = 1e4);
        let mut oracle = Oracle::of(&if is_logistic { table.classes(0.5) } else { table });
        oracle.weights[0] = 0.0;
        oracle.factors.iter_mut().step_by(2 * step).for_each(|factor| *factor = 0.8);
        let path = oracle
            .with_data(0, |data| riata::path(&data, &oracle.options().lambda_count(14).lambda_end(0.3), UNWATCHED))
            .unwrap();
        oracle.assert_optimal(&path);
        let is_late = |column: &&usize| column.is_multiple_of(step) && !path.solutions[6].columns.contains(column);
        assert!(path.solutions[7..].iter().any(|solution| solution.columns.iter().find(is_late).is_some()));
    }
}

#[test]
fn the_curve_of_large_working_sets_is_that_of_a_tight_solve() {
    let mut table = Table::linear(1500, 3000, 0.0, 5);
    let random = &mut random(5);
    // Long and nearly full columns are each packed in a way of their own.
    let density = |column: usize| [0.5, 0.05].get(column % 100).copied().unwrap_or(0.004);
    for (column, values) in table.x.chunks_mut(1500).enumerate() {
        values.iter_mut().for_each(|value| *value *= f64::from(random.random_bool(density(column))));
    }
    let data = Data::new(Design::from_entries(1500, 3000, table.entries()).unwrap(), table.y.clone());
    let curve =
        |tol: f64| fit(&data, &Options::new().folds(5).lambda_count(30).tol(tol)).cv.unwrap().curve().mean.clone();
    for (usual, tight) in curve(1e-6).iter().zip(curve(1e-11)) {
        assert_close(&[*usual], &[tight], 1e-4);
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn a_fold_scores_as_a_separate_fit_to_its_rows_does(seed: u64) {
        let oracle = Oracle { l1_ratio: draw(seed).l1_ratio.min(0.9), ..draw(seed) };
        let rows = 0..oracle.table.rows();
        let options = oracle.options().lambda_count(8).lambda_end(0.03);
        let model = oracle.with_data(seed, |data| fit(&data.fold_ids(rows.clone().map(|row| row % 4)), &options));
        let curve = model.cv.as_ref().unwrap().curve();

        let held = rows.clone().find(|&row| oracle.weights[row] > 0.0).unwrap() % 4;
        let part = |inside: bool| rows.clone().map(|row| oracle.weights[row] * f64::from((row % 4 == held) == inside)).collect();
        let training = Oracle { weights: part(false), ..oracle.clone() };
        let validation = Oracle { weights: part(true), ..oracle.clone() };
        for step in [1, 7] {
            let alone = training.with_data(0, |data| fit(&data, &oracle.options().lambdas(curve.lambdas[step]).tol(1e-11)));
            prop_assert!(training.violation(&alone.solution, curve.lambdas[step]) < 1e-8);
            let score = validation.with_data(0, |data| alone.score(&data)).unwrap();
            assert_close(&[curve.fold_scores[0][step]], &[score.model["deviance"]], 1e-4);
        }
    }

    #[test]
    fn the_reported_gap_bounds_the_textbook_one(seed: u64, tol in prop::sample::select(vec![1e-3, 1e-6])) {
        let table = Table::each_kind(seed)[seed as usize % 4].clone();
        let path = riata::path(&table.data(), &Options::new().tol(tol).lambda_count(30), UNWATCHED).unwrap();
        for (step, solution) in path.solutions.iter().enumerate() {
            let gap = Oracle::of(&table).lasso_gap(solution, path.lambdas[step]);
            prop_assert!(gap <= path.gaps[step] * 1.01 + 1e-11 && gap <= tol, "{gap} against {}", path.gaps[step]);
        }
    }

    /// With groups, bounds, weights and a ridge part, the minimum comes from a very tight solve that the oracle confirms.
    #[test]
    fn the_reported_gap_bounds_the_distance_from_the_minimum(seed: u64) {
        let mut oracle = draw_among(&SHAPES[1..6], seed);
        oracle.l1_ratio = oracle.l1_ratio.max(0.02);
        // With no penalty on a column, the gap is no bound.
        oracle.factors.iter_mut().for_each(|factor| *factor = factor.max(0.3));
        let [rough, tight] = [0.1, 1e-11].map(|tol| {
            let options = oracle.options().lambda_count(6).lambda_end(0.02).tol(tol);
            oracle.with_data(seed, |data| riata::path(&data, &options, UNWATCHED)).unwrap()
        });
        let null_loss = oracle.objective(&tight.solutions[0], tight.lambdas[0]);
        for (step, &lambda) in rough.lambdas.iter().enumerate() {
            prop_assert!(oracle.violation(&tight.solutions[step], tight.lambdas[step]) < 1e-8);
            let excess = oracle.objective(&rough.solutions[step], lambda) - oracle.objective(&tight.solutions[step], lambda);
            prop_assert!(excess / null_loss <= rough.gaps[step] + 1e-10, "{excess} against {}", rough.gaps[step]);
        }
    }
}
