//! Each family's residuals, from the textbook formulas and with none of the library's code.

use riata::{Family, Ties};

use crate::oracle::Oracle;

/// A row's class or target in one output.
pub fn target(oracle: &Oracle, output: usize, row: usize) -> f64 {
    match oracle.family {
        Family::Multinomial => f64::from(oracle.table.y[row] == output as f64),
        _ if output > 0 => oracle.more_targets[output - 1][row],
        _ => oracle.table.y[row],
    }
}

/// By output and row: minus the derivative of the loss in the linear predictor, over the row's weight.
pub fn residuals(oracle: &Oracle, predictors: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let residual = |output: usize, row: usize| {
        let own = target(oracle, output, row);
        let predictor = predictors[output][row];
        match oracle.family {
            _ if oracle.weights[row] == 0.0 => 0.0,
            Family::Binomial => own - 1.0 / (1.0 + (-predictor).exp()),
            Family::Multinomial => {
                own - 1.0 / predictors.iter().map(|other| (other[row] - predictor).exp()).sum::<f64>()
            }
            Family::Poisson => own - predictor.exp(),
            Family::Gamma => own / predictor.exp() - 1.0,
            Family::Gaussian | Family::Cox => own - predictor,
            other => panic!("the oracle needs the residual of {other}"),
        }
    };
    if oracle.family == Family::Cox {
        return vec![martingales(oracle, &predictors[0])];
    }
    (0..predictors.len()).map(|output| (0..oracle.table.rows()).map(|row| residual(output, row)).collect()).collect()
}

/// Each row's event, less the hazard that it was exposed to.
fn martingales(oracle: &Oracle, predictor: &[f64]) -> Vec<f64> {
    let times = &oracle.table.y;
    let weights = &oracle.weights;
    let mut residuals = oracle.events.clone();
    let rows = (0..times.len()).filter(|&row| weights[row] > 0.0);
    for first in rows.clone().filter(|&row| oracle.events[row] == 1.0) {
        let is_at_risk = |&row: &usize| oracle.strata[row] == oracle.strata[first] && times[row] >= times[first];
        let at_risk: Vec<usize> = rows.clone().filter(is_at_risk).collect();
        let ends = |row: usize| times[row] == times[first] && oracle.events[row] == 1.0;
        let tied: Vec<usize> = at_risk.iter().copied().filter(|&row| ends(row)).collect();
        let gone =
            f64::from(oracle.ties == Ties::Efron) * tied.partition_point(|&row| row < first) as f64 / tied.len() as f64;
        let highest = at_risk.iter().map(|&row| predictor[row]).fold(f64::MIN, f64::max);
        let risk = |row: usize| (predictor[row] - highest).exp() * if ends(row) { 1.0 - gone } else { 1.0 };
        let weight = tied.iter().map(|&row| weights[row]).sum::<f64>() / tied.len() as f64;
        let hazard = weight / at_risk.iter().map(|&row| weights[row] * risk(row)).sum::<f64>();
        at_risk.iter().for_each(|&row| residuals[row] -= hazard * risk(row));
    }
    residuals
}

/// The null model's mean curvature, by which MCP and SCAD are scaled.
pub fn null_curvature(oracle: &Oracle) -> f64 {
    let at = |intercept: f64| vec![oracle.offset.iter().map(|offset| offset + intercept).collect::<Vec<_>>()];
    let score = |intercept: f64| {
        let residuals = residuals(oracle, &at(intercept));
        oracle.mean(|row| residuals[0][row])
    };
    match oracle.family {
        Family::Gaussian => 1.0,
        Family::Multinomial => 1.0 / oracle.outputs() as f64,
        Family::Cox => oracle.mean(|row| oracle.events[row]),
        _ => {
            let halve = |(low, high): (f64, f64), _| {
                let middle = 0.5 * (low + high);
                if score(middle) > 0.0 { (middle, high) } else { (low, middle) }
            };
            let intercept = if oracle.intercept { (0..60).fold((-30.0, 30.0), halve).0 } else { 0.0 };
            (score(intercept - 1e-5) - score(intercept + 1e-5)) / 2e-5
        }
    }
}
