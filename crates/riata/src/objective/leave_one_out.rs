//! Leave-one-out residuals of ridge: `residual / (1 - leverage)` for each row.
//!
//! On the principal axes both are sums with one term for each axis, so one decomposition serves every lambda.

use faer::{Mat, MatRef};

use super::rotation::Evened;
use super::{CvProblem, Rotation};
use crate::Result;
use crate::folds::FULL_FIT;
use crate::linalg::dot;
use crate::linalg::matrix::{add_gram, principal_axes, product};
use crate::runtime::Workers;

/// Rows that are read at once.
const ROWS: usize = 512;

/// The residuals for each ridge weight. `penalties` gives those from the target's spread.
pub(crate) fn leave_one_out(
    cv_problem: &CvProblem,
    penalties: impl Fn(f64) -> Vec<f64>,
    workers: Workers,
) -> Result<Vec<Vec<f64>>> {
    let problem = cv_problem.problem;
    let height = cv_problem.problem.height();
    let shares: Vec<f64> = problem.weights.iter().map(|weight| weight / cv_problem.scalings[FULL_FIT].weight).collect();
    let mean = if problem.intercept { dot(&shares, &problem.encoded_target.values) } else { 0.0 };
    let centred: Vec<f64> = problem.encoded_target.values.iter().map(|value| value - mean).collect();
    let weighted: Vec<f64> = centred.iter().zip(&shares).map(|(value, share)| value * share).collect();
    let penalties = penalties(dot(&weighted, &centred).sqrt().max(f64::MIN_POSITIVE));
    let spans = || (0..height).step_by(ROWS).map(|top| top..(top + ROWS).min(height));

    // From the rows' scores on the axes, the axes' variances and their products with the target.
    let residuals = |top: usize, scores: MatRef<'_, f64>, variances: &[f64], pulls: &[f64]| {
        let inverses =
            Mat::from_fn(variances.len(), penalties.len(), |axis, step| (variances[axis] + penalties[step]).recip());
        let fitted = product(
            scores,
            Mat::from_fn(variances.len(), penalties.len(), |axis, step| pulls[axis] * inverses[(axis, step)]).as_ref(),
        );
        let reach = product(
            Mat::from_fn(scores.nrows(), scores.ncols(), |row, axis| scores[(row, axis)].powi(2)).as_ref(),
            inverses.as_ref(),
        );
        let leverage =
            |row: usize, step: usize| shares[top + row] * (f64::from(problem.intercept) + reach[(row, step)]);
        Mat::from_fn(scores.nrows(), penalties.len(), |row, step| {
            (centred[top + row] - fitted[(row, step)]) / (1.0 - leverage(row, step))
        })
    };
    let parts = if height <= problem.layout.width() {
        let Rotation { values, variances, .. } = Rotation::new(cv_problem, 0, workers)?;
        let pulls: Vec<f64> = values.chunks(height).map(|scores| dot(scores, &weighted)).collect();
        vec![residuals(0, MatRef::from_column_major_slice(&values, height, variances.len()), &variances, &pulls)]
    } else {
        let columns = Evened::new(cv_problem, 0);
        let ones = [1.0; ROWS];
        let width = columns.places.len();
        let mut gram = Mat::zeros(width, width);
        let mut pulls = Mat::zeros(width, 1);
        let mut tile = Mat::new();
        for span in spans() {
            workers.check()?;
            let roots: Vec<f64> = shares[span.clone()].iter().map(|share| share.sqrt()).collect();
            columns.write(0..width, span.clone(), &roots, &mut tile);
            add_gram(gram.as_mut(), tile.as_ref());
            pulls += product(
                tile.transpose(),
                Mat::from_fn(span.len(), 1, |row, _| roots[row] * centred[span.start + row]).as_ref(),
            );
        }
        let (variances, axes) = principal_axes(gram, workers)?;
        let pulls = product(axes.transpose(), pulls.as_ref());
        workers.map(spans(), |span| {
            let mut tile = Mat::new();
            columns.write(0..width, span.clone(), &ones[..span.len()], &mut tile);
            Ok(residuals(span.start, product(tile.as_ref(), axes.as_ref()).as_ref(), &variances, pulls.col_as_slice(0)))
        })?
    };
    Ok((0..penalties.len())
        .map(|step| parts.iter().map(|part| part.col_as_slice(step)).collect::<Vec<_>>().concat())
        .collect())
}
