//! The network's gradients against finite differences of its objective, written out in `w` and gamma.

use super::*;
use crate::folds::{FULL_FIT, FoldPlan};
use crate::penalty::Strength;
use crate::prepare::PreparedFit;
use crate::{Data, Design, Options, UNWATCHED};

const ROWS: usize = 40;
const L1: f64 = 0.3;
const L2: f64 = 0.2;

/// The parameters are `b0`, four weights of which the middle two are a group, and log gamma.
fn objective(standardised: &[Vec<f64>], y: &[f64], logistic: bool, parameters: &[f64]) -> f64 {
    let w = &parameters[1..5];
    let gamma = parameters[5].exp();
    let loss = |row: usize| {
        let predictor = parameters[0] + gamma * (0..4).map(|column| standardised[column][row] * w[column]).sum::<f64>();
        if logistic { predictor.exp().ln_1p() - y[row] * predictor } else { 0.5 * (y[row] - predictor).powi(2) }
    };
    let sizes = w[0].abs() + 2f64.sqrt() * w[1].hypot(w[2]) + w[3].abs();
    (0..ROWS).map(loss).sum::<f64>() / ROWS as f64
        + L1 * sizes
        + 0.5 * L2 * gamma * w.iter().map(|w| w * w).sum::<f64>()
}

#[test]
fn gradients_match_finite_differences() -> Result<()> {
    let (rows, target): (Vec<Vec<f64>>, Vec<f64>) = crate::simulate(4, 1)?.take(ROWS).unzip();
    let standardise = |column: usize| {
        let (mean, variance) = crate::statistics::mean_and_variance(rows.iter().map(|row| (row[column], 1.0)));
        rows.iter().map(|row| (row[column] - mean) / variance.sqrt()).collect()
    };
    let (standardised, x): (Vec<Vec<f64>>, _) = ((0..4).map(standardise).collect(), rows.concat());
    for logistic in [false, true] {
        let y: Vec<f64> = target.iter().map(|&value| if logistic { f64::from(value > 0.0) } else { value }).collect();
        let data = Data::new(Design::from_rows(&x, ROWS, 4)?, y);
        let prepared = PreparedFit::new(&data, &Options::new().groups(vec![0, 1, 1, 2]))?;
        let parameters = [0.3, 0.5, -0.2, 0.4, -0.7, 0.6];
        let gamma = 0.6f64.exp();
        let gradient = prepared.run(1, UNWATCHED, |workers| {
            let plan = FoldPlan::plain(ROWS, &prepared.rows);
            let cv_problem = CvProblem::new(&prepared.problem, &plan, prepared.settings.measure, workers)?;
            let trainer = Trainer { trains_gamma: true, learning_rate: USUAL_RATE, epochs: 1 };
            let mut network = Network::new(
                &cv_problem,
                ExactSolver::start(&cv_problem, 1e-6, Record::None, workers)?,
                trainer,
                Record::None,
                workers,
            );
            let layer = &mut network.trainees[FULL_FIT].layer;
            layer.state.admit(&cv_problem, &*network.objective, &[1, 2, 3]);
            layer.gamma = gamma;
            layer.on_weights = Strength { l1: L1, l2: L2 };
            layer.state.iterate.coefficients =
                (0..5).map(|index| parameters[index] * if index > 0 { gamma } else { 1.0 }).collect();
            network.evaluate(&[true])?;
            let layer = &network.trainees[FULL_FIT].layer;
            Ok((0..5)
                .map(|index| layer.weight_gradient(index))
                .chain([layer.log_gamma_gradient()])
                .collect::<Vec<f64>>())
        })?;
        for (index, gradient) in gradient.into_iter().enumerate() {
            let at = |step: f64| {
                let mut moved = parameters;
                moved[index] += step;
                objective(&standardised, &prepared.problem.encoded_target.values, logistic, &moved)
            };
            assert!(((at(1e-6) - at(-1e-6)) / 2e-6 - gradient).abs() < 1e-7, "parameter {index}, logistic {logistic}");
        }
    }
    Ok(())
}
