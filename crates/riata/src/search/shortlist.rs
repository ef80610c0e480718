//! The pairs that are worth a test, found without forming the columns of any.
//!
//! With the variables' first functions as the columns of `Z`, and residuals `r`, the matrix `Z' diag(r) Z` holds the
//! loss's gradient in every product of two. It is computed a strip at a time, and only its largest blocks are kept.

use faer::MatRef;

use super::evidence::Residuals;
use super::variables::{Key, Variables};
use crate::Result;
use crate::data::expansion::interpolate;
use crate::linalg::matrix::product;
use crate::runtime::Workers;

/// The most multiplications for one output, as rows times variables squared.
const MOST_WORK: f64 = 2.5e10;

/// Up to this many functions of each variable are used, as long as the work stays below `LITTLE_WORK`.
const FUNCTIONS: usize = 3;
const LITTLE_WORK: f64 = 2e9;

/// The list has at least this many pairs. With more to choose from, a fold's own best are further down it, so it grows
/// as the root of their number.
const SHORTEST: usize = 80;

/// The variables of one strip.
const STRIP: usize = 64;

pub(super) fn most_variables(rows: usize) -> usize {
    (MOST_WORK / rows as f64).sqrt() as usize
}

pub(super) fn is_cheap(variables: usize, rows: usize) -> bool {
    (variables * variables * rows) as f64 <= LITTLE_WORK
}

/// Each variable's first functions, column after column, and where each variable's columns start.
fn leading_columns(variables: &Variables, rows: usize, functions: usize) -> (Vec<f64>, Vec<usize>) {
    let mut values = Vec::with_capacity(variables.len() * functions * rows);
    let mut starts = vec![0];
    for (located, sds) in variables.located.iter().zip(&variables.sds) {
        let sds = &sds[..sds.len().min(functions)];
        let largest = located.basis.functions[0].iter().fold(0.0, |largest, value| value.abs().max(largest));
        // At unit variance, the products of rare or skewed variables would lead the list by chance.
        let scale = sds.iter().fold(0.1 * largest, |scale: f64, &sd| scale.hypot(sd));
        for function in &located.basis.functions[..sds.len()] {
            let start = values.len();
            values.resize(start + rows, 0.0);
            interpolate(function, &located.positions, &mut values[start..]);
            values[start..].iter_mut().for_each(|value| *value /= scale);
        }
        starts.push(values.len() / rows);
    }
    (values, starts)
}

fn keep_largest(scored: &mut Vec<(f64, [usize; 2])>, count: usize) {
    if scored.len() > count {
        scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        scored.truncate(count);
    }
}

pub(super) fn pairs(variables: &Variables, residuals: &Residuals, workers: Workers) -> Result<Vec<Key>> {
    let count = variables.len();
    let length = SHORTEST.max(count / 2);
    let residuals = residuals.of_all_rows();
    let rows = residuals[0].len();
    let functions =
        ((LITTLE_WORK / (rows * residuals.len()) as f64).sqrt() as usize / count.max(1)).clamp(1, FUNCTIONS);
    let (values, starts) = leading_columns(variables, rows, functions);
    let matrix = MatRef::from_column_major_slice(&values, rows, starts[count]);
    let strips = workers.map((0..count).step_by(STRIP), |first| {
        let strip = first..(first + STRIP).min(count);
        let columns = starts[first]..starts[strip.end];
        let mut squares = faer::Mat::<f64>::zeros(columns.end, columns.len());
        for residual in residuals {
            workers.check()?;
            let weighted =
                faer::Mat::from_fn(rows, columns.len(), |row, own| residual[row] * matrix[(row, columns.start + own)]);
            let gradients = product(matrix.subcols(0, columns.end).transpose(), weighted.as_ref());
            faer::zip!(&mut squares, &gradients).for_each(|faer::unzip!(sum, gradient)| *sum += gradient * gradient);
        }
        let mut scored = Vec::new();
        let mut floor = -1.0;
        let mut summed = Vec::new();
        for second in strip {
            summed.clear();
            summed.resize(starts[second], 0.0);
            for column in starts[second]..starts[second + 1] {
                summed.iter_mut().zip(squares.col_as_slice(column - columns.start)).for_each(|(sum, own)| *sum += own);
            }
            let scores = starts[..=second].windows(2).map(|span| summed[span[0]..span[1]].iter().sum::<f64>());
            scored.extend(
                scores.zip(0..).filter(|&(score, _)| score > floor).map(|(score, other)| (score, [other, second])),
            );
            if scored.len() > 2 * length {
                keep_largest(&mut scored, length);
                floor = scored.iter().map(|&(score, _)| score).fold(f64::INFINITY, f64::min);
            }
        }
        Ok(scored)
    })?;
    let mut scored = strips.concat();
    keep_largest(&mut scored, length);
    let mut pairs = Vec::from_iter(scored.into_iter().map(|(_, pair)| Key::from(pair)));
    pairs.sort_unstable();
    Ok(pairs)
}
