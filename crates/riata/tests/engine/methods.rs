//! The neural lasso, the vote, and the comparison of methods.

use proptest::prelude::*;
use riata::{Ballot, Figure, Method, Model, Options, Protocol, UNWATCHED};

use crate::optimality::{config, draw};
use crate::oracle::Oracle;
use crate::table::{Table, assert_close, failure, fit};

const VOTES: [Method; 2] = [Method::Voting, Method::VotingNeural];

fn by(method: Method, table: &Table) -> Model {
    fit(&table.data(), &Options::new().method(method))
}

#[test]
fn the_restricted_network_comes_close_to_the_exact_objective() {
    for table in [Table::example("diabetes"), Table::example("wdbc")].into_iter().chain(Table::each_kind(1)) {
        for l1_ratio in [1.0, 0.5] {
            let options = Options::new().l1_ratio(l1_ratio);
            let network = fit(&table.data(), &options.clone().method(Method::RestrictedNeural).folds(3));
            let oracle = Oracle { l1_ratio, ..Oracle::of(&table) };
            let lambda = network.lambda.unwrap();
            let exact = oracle.objective(&fit(&table.data(), &options.clone().lambdas(lambda)).solution, lambda);
            let null = oracle.objective(&fit(&table.data(), &options.clone().lambdas(1e6)).solution, 0.0);
            let alone = fit(&table.data(), &options.method(Method::RestrictedNeural).lambdas(lambda));
            for excess in [network.predictor.solution, alone.predictor.solution]
                .map(|solution| (oracle.objective(&solution, lambda) - exact) / null)
            {
                assert!((-1e-6..1e-3).contains(&excess), "{excess}");
            }
        }
    }
}

#[test]
fn the_standard_network_raises_gamma_and_stops_at_its_best_epoch() {
    for table in Table::each_kind(2) {
        let model = by(Method::StandardNeural, &table);
        let history = &model.training[0];
        assert!(history.gamma[0] < 1.1 && *history.gamma.last().unwrap() > 20.0);
        assert_close(&[history.gamma[50] * history.lambda[50]], &[history.gamma[0] * history.lambda[0]], 1e-12);
        let errors = &history.validation_error;
        let best = (0..errors.len()).min_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap();
        assert_eq!((model.lambda, model.selected.len()), (Some(history.lambda[best]), history.kept[best]));
        assert_eq!(
            fit(&table.data(), &Options::new().method(Method::StandardNeural).epochs(30)).training[0].gamma.len(),
            30
        );
    }
}

#[test]
fn no_method_depends_on_units() {
    let table = Table::linear(60, 30, 0.5, 3);
    let x_unit = 2f64.powi(-30);
    let y_unit = 2f64.powi(24);
    let rescaled = Table {
        x: table.x.iter().map(|value| value * x_unit).collect(),
        y: table.y.iter().map(|value| value * y_unit).collect(),
    };
    for &method in Method::ALL {
        let expected = by(method, &table).coefficients();
        assert!(expected[..3].iter().all(|&value| value != 0.0), "{method}");
        assert_close(
            &by(method, &rescaled).coefficients().iter().map(|value| value * x_unit / y_unit).collect::<Vec<_>>(),
            &expected,
            1e-6,
        );
    }
}

#[test]
fn a_vote_on_noise_selects_nothing_and_says_why() {
    for method in VOTES {
        let noise = |seed| {
            by(method, &Table { y: Table::linear(50, 3, 0.0, 1000 + seed).y, ..Table::linear(50, 200, 0.5, seed) })
        };
        assert!(
            (0..100)
                .map(noise)
                .filter(
                    |model| model.selected.is_empty() && model.notes.iter().any(|note| note.text.contains("set aside"))
                )
                .count()
                >= 85
        );
    }
}

#[test]
fn the_elected_are_refitted_by_least_squares_or_a_light_ridge() {
    let wide = Table::linear(110, 130, 0.5, 4);
    for table in [Table::linear(120, 8, 0.5, 4), wide.clone(), wide.classes(0.4)] {
        for method in VOTES {
            let model = by(method, &table);
            let elected = model.votes.as_ref().unwrap().iter().filter(|vote| vote.share > 0.5).count();
            assert!(model.lambda.is_none() && model.selected.len() == elected && elected > 0);
            let factors =
                model.coefficients().iter().map(|&value| if value == 0.0 { f64::INFINITY } else { 1.0 }).collect();
            let oracle = Oracle { factors, l1_ratio: 0.0, ..Oracle::of(&table) };
            assert!(
                oracle.violation(
                    &model.solution,
                    f64::from(oracle.family == riata::Family::Binomial) / table.rows() as f64
                ) < 3e-6
            );
        }
    }
}

#[test]
fn a_ballot_is_the_set_whose_refit_predicts_best() {
    let table = Table::linear(60, 15, 0.5, 5);
    let lambdas: Vec<f64> = (0..30).map(|step| 2.0 * 0.85f64.powi(step)).collect();
    for ballot in [Ballot::Refit, Ballot::Penalized] {
        let mut expected = [0.0; 15];
        for fold in 0..4 {
            let (held, training): (Vec<usize>, Vec<usize>) = (0..60).partition(|row| row % 4 == fold);
            let held = table.take_rows(&held);
            let training = table.take_rows(&training);
            let score = |&lambda: &f64| {
                let mut model = fit(&training.data(), &Options::new().lambdas(lambda));
                if ballot == Ballot::Refit {
                    let factors: Vec<f64> = model
                        .coefficients()
                        .iter()
                        .map(|&value| if value == 0.0 { f64::INFINITY } else { 1.0 })
                        .collect();
                    model = fit(&training.data(), &Options::new().lambdas(0.0).penalty_factors(factors));
                }
                (model.score(&held.data()).unwrap().model["mse"], model.predictor.solution.columns)
            };
            lambdas
                .iter()
                .map(score)
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap()
                .1
                .into_iter()
                .for_each(|column| expected[column] += 0.25);
        }
        for quorum in [0.25, 0.5, 1.0] {
            let model = fit(
                &table.folded(4),
                &Options::new().method(Method::Voting).lambdas(lambdas.clone()).ballot(ballot).quorum(quorum),
            );
            let mut shares = [0.0; 15];
            model.votes.as_ref().unwrap().iter().for_each(|vote| shares[vote.column] = vote.share);
            assert_eq!(shares, expected);
            assert_eq!(
                model.solution.columns,
                (0..15).filter(|&column| expected[column] > quorum || expected[column] == 1.0).collect::<Vec<_>>()
            );
        }
    }
}

#[test]
fn vote_intervals_surround_the_share_and_narrow_with_repeats() {
    let table = Table::linear(50, 12, 0.5, 6);
    let width = |repeats: usize| {
        let votes = fit(&table.data(), &Options::new().method(Method::Voting).repeats(repeats)).votes.unwrap();
        assert!(
            votes.iter().all(|vote| vote.interval.is_some_and(|(low, high)| low <= vote.share && vote.share <= high))
        );
        votes.iter().map(|vote| vote.interval.unwrap().1 - vote.interval.unwrap().0).fold(0.0, f64::max)
    };
    assert!(width(64) < 0.5 * width(4));
}

#[test]
fn the_refit_survives_copies_collinearity_and_too_many_variables() {
    for method in VOTES {
        let mut table = Table::linear(40, 30, 0.3, 7);
        let (first, sum): (Vec<f64>, Vec<f64>) =
            table.column(0).iter().zip(table.column(1)).map(|(a, b)| (*a, a - b)).unzip();
        table.x.extend(first.iter().chain(&sum));
        let model = by(method, &table);
        assert!(model.votes.as_ref().unwrap().iter().all(|vote| vote.column != 30));
        assert!(model.gap <= 1e-6 && model.solution.values.iter().all(|value| value.abs() < 10.0));

        // One group wider than the rows, so that the elected outnumber them.
        let mut table = Table::linear(20, 40, 0.99, 7);
        table.y = table.column(10).to_vec();
        let model = fit(
            &table.data(),
            &Options::new().method(method).groups((0..40).map(|column| column / 30).collect::<Vec<i32>>()),
        );
        assert!(model.selected.len() >= 30 && model.score(&table.data()).unwrap().model["mse"] < 1e-9);
    }
}

#[test]
fn a_logistic_vote_on_wide_data_is_not_overconfident() {
    let table = Table::linear(460, 500, 0.3, 8).classes(0.5);
    let training = table.take_rows(&Vec::from_iter(0..60));
    let test = table.take_rows(&Vec::from_iter(60..460));
    for method in VOTES {
        let scores = by(method, &training).score(&test.data()).unwrap();
        assert!(scores.model["deviance"] < scores.null["deviance"], "{scores:?}");
    }
}

#[test]
fn options_of_other_methods_are_refused() {
    let table = Table::linear(30, 3, 0.0, 9);
    let new = Options::new;
    let cases = [
        (new().quorum(0.6), "quorum has no meaning for the method statistical"),
        (new().method(Method::Voting).epochs(5), "epochs has no meaning"),
        (new().method(Method::Voting).l1_ratio(0.0), "cannot vote"),
        (new().method(Method::StandardNeural).folds(5), "folds has no meaning"),
        (new().method(Method::VotingNeural).lambdas(0.1), "a single penalty has no meaning"),
    ];
    for (options, words) in cases {
        assert!(failure(&table.data(), &options).contains(words), "{words}");
    }
}

#[test]
fn the_corrected_t_test_matches_a_table_of_students_distribution() {
    // Differences with mean 2.776445 * sqrt(2.5 * (1/5 + 1/4)) and variance 2.5: the 5% point for 4 degrees.
    let values = [-2.0, -1.0, 0.0, 1.0, 2.0].map(|value| value + 2.776_445 * (2.5f64 * 0.45).sqrt());
    assert_close(&[Figure::new(&values, Some(&[0.0; 5]), 0.25).p_value.unwrap()], &[0.05], 1e-5);
    assert_eq!(Figure::new(&values, Some(&values), 0.25).p_value, Some(1.0));
}

#[test]
fn a_comparison_gives_every_method_the_same_splits() {
    let table = Table::linear(90, 25, 0.5, 10);
    for time_ordered in [false, true] {
        let protocol = Protocol {
            train_size: Some(50),
            runs: Some(6),
            methods: Some([Method::RestrictedNeural, Method::Voting].into()),
        };
        let comparison =
            riata::compare(&table.data(), &Options::new().time_ordered(time_ordered), &protocol, UNWATCHED).unwrap();
        let [exact, voting, network] = &comparison.methods[..] else { panic!("three methods") };
        assert_close(&[network.score.mean, network.score.sd], &[exact.score.mean, exact.score.sd], 0.02);
        assert!(comparison.train_size == 50 && exact.score.sd > 0.0 && voting.kept.mean < exact.kept.mean);
    }
}

#[test]
fn simulated_data_has_the_papers_coefficients_and_correlations() {
    let (rows, y): (Vec<Vec<f64>>, Vec<f64>) = riata::simulate(6, 1).unwrap().take(40_000).unzip();
    let table = Table { x: (0..6).flat_map(|column| rows.iter().map(move |row| row[column])).collect(), y };
    assert_close(
        &fit(&table.data(), &Options::new().lambdas(0.0)).coefficients(),
        &[1.0, 2.0, 3.0, 4.0, 0.0, 0.0],
        0.01,
    );
    let covariance = |(a, b): (usize, usize)| rows.iter().map(|row| row[a] * row[b]).sum::<f64>() / 40_000.0;
    let mut covariances: Vec<f64> = (0..6).flat_map(|a| (0..=a).map(move |b| (a, b))).map(covariance).collect();
    covariances.sort_by(|a, b| b.total_cmp(a));
    assert_close(
        &covariances,
        &(0..6).flat_map(|lag| vec![0.5f64.powi(lag); 6 - lag as usize]).collect::<Vec<_>>(),
        0.03,
    );
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn every_method_respects_every_option(seed: u64, method in prop::sample::select(&Method::ALL[1..])) {
        let oracle = Oracle { l1_ratio: draw(seed).l1_ratio.max(if method.votes() { 0.5 } else { 0.0 }), ..draw(seed) };
        let mut options = oracle.options().method(method).lambda_count(25).lambda_end(0.02);
        options.repeats = (method == Method::Voting).then_some(2);
        options.folds = (method != Method::StandardNeural).then_some(3);
        let model = oracle.with_data(seed, |data| fit(&data, &options));
        // This also fails on a coefficient that is out of bounds, excluded or on a constant column.
        prop_assert!(oracle.violation(&model.solution, 0.0).is_finite());
        if method == Method::RestrictedNeural {
            let lambda = model.lambda.unwrap();
            let exact = oracle.with_data(0, |data| fit(&data, &oracle.options().lambdas(lambda))).predictor.solution;
            let excess = oracle.objective(&model.solution, lambda) - oracle.objective(&exact, lambda);
            prop_assert!(excess < 1e-3 * oracle.objective(&model.path.solutions[0], model.path.lambdas[0]), "{excess}");
        }
    }
}
