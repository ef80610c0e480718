//! An automatic grid ends once its curve has turned, and any other is solved whole.

use riata::{Method, Model, Options, Rule, UNWATCHED};

use crate::oracle::Oracle;
use crate::table::{Table, assert_close, fit};

fn steps(model: &Model) -> usize {
    model.path.lambdas.len()
}

#[test]
fn stopping_early_picks_what_the_whole_grid_does() {
    let mut solved = 0;
    let mut fits = 0;
    for table in (0..10).flat_map(Table::each_kind) {
        let stopped = fit(&table.data(), &Options::new());
        let whole = fit(&table.data(), &Options::new().lambda_count(100));
        assert_eq!(steps(&whole), 100);
        if steps(&stopped) < 100 {
            assert_eq!(stopped.path.lambdas, whole.path.lambdas[..steps(&stopped)]);
            assert_eq!((stopped.lambda, &stopped.solution), (whole.lambda, &whole.solution));
        }
        solved += steps(&stopped);
        fits += 1;
    }
    assert!(solved < 80 * fits, "{solved} steps in {fits} fits");
}

#[test]
fn the_curve_shows_its_turn_and_smaller_lambdas_are_solved_on_request() {
    let table = Table::linear(200, 300, 0.5, 1);
    let model = fit(&table.data(), &Options::new());
    let curve = model.cv.as_ref().unwrap().curve();
    assert!((curve.step(Rule::Min) + 5..90).contains(&(steps(&model) - 1)));
    let beyond = 0.2 * curve.lambdas[steps(&model) - 1];
    let path = riata::solve_at(&table.data(), &Options::new(), &model, &[beyond], UNWATCHED).unwrap();
    Oracle::of(&table).assert_optimal(&path);
    assert_eq!(steps(&fit(&table.data(), &Options::new().lambda_end(0.01))), 100);
}

#[test]
fn a_vote_that_stops_early_elects_much_the_same_variables() {
    for seed in 0..5 {
        let table = Table::linear(200, 300, 0.5, seed);
        let options = Options::new().method(Method::Voting).repeats(3);
        let stopped = fit(&table.data(), &options);
        let whole = fit(&table.data(), &options.lambda_count(100));
        assert!(steps(&stopped) < 90);
        assert_eq!(stopped.solution.columns, whole.solution.columns);
    }
}

#[test]
fn an_assessment_from_shared_gram_matrices_is_that_from_the_rows() {
    // Zeros in most cells make the sparse copy too thin for Gram matrices.
    let mut table = Table::linear(2000, 20, 0.3, 4);
    let noise = Table::linear(2000, 20, 0.0, 5);
    table.x.iter_mut().zip(&noise.x).for_each(|(value, noise)| *value *= f64::from(*noise > 1.7));
    let oracle = Oracle::of(&table);
    let [dense, sparse] = [0, 3]
        .map(|storage| oracle.with_data(storage, |data| riata::assess(&data, &Options::new(), UNWATCHED)).unwrap());
    assert_close(&[dense.model["mse"]], &[sparse.model["mse"]], 1e-6);
    assert!(dense.model["mse"] < dense.null["mse"]);
}
