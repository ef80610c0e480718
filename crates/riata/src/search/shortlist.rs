//! The pairs that are worth a test, found without forming the columns of any.
//!
//! With the variables' first functions as the columns of `Z`, and residuals `r`, the matrix `Z' diag(r) Z` holds the
//! loss's gradient in every product of two. It is computed a tile at a time, and only its largest blocks are kept.

use std::iter::repeat_n;
use std::ops::Range;

use faer::{ColRef, Mat};

use super::evidence::Residuals;
use super::variables::{Key, Variables};
use crate::Result;
use crate::data::expansion::{LocatedBasis, interpolate};
use crate::linalg::largest_magnitude;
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

/// The variables of one tile.
const TILE: usize = 256;

pub(super) fn most_variables(rows: usize) -> usize {
    (MOST_WORK / rows as f64).sqrt() as usize
}

pub(super) fn is_cheap(variables: usize, rows: usize) -> bool {
    (variables * variables * rows) as f64 <= LITTLE_WORK
}

/// Some variables' first functions at the subsample's rows.
struct Tile {
    values: Mat<f64>,
    /// By column, its variable's position among these.
    owners: Vec<usize>,
}

impl Tile {
    fn new(variables: &Variables, wanted: Range<usize>, functions: usize) -> Self {
        let count_of = |variable: usize| variables.sds[variable].len().min(functions);
        let owners =
            wanted.clone().flat_map(|variable| repeat_n(variable - wanted.start, count_of(variable))).collect();
        let rows = variables.located[wanted.start].positions.len();
        let mut tile = Self { values: Mat::zeros(rows, wanted.clone().map(count_of).sum()), owners };
        let mut column = 0;
        for variable in wanted {
            let LocatedBasis { basis, positions } = &variables.located[variable];
            // At unit variance, the products of rare or skewed variables would lead the list by chance.
            let floor = 0.1 * largest_magnitude(&basis.functions[0]);
            let scale = variables.sds[variable][..count_of(variable)].iter().copied().fold(floor, f64::hypot);
            for function in &basis.functions[..count_of(variable)] {
                let scaled = Vec::from_iter(function.iter().map(|value| value / scale));
                interpolate(&scaled, positions, tile.values.col_as_slice_mut(column));
                column += 1;
            }
        }
        tile
    }

    /// For each of these variables and each of a later tile's, the squared gradient summed over their products.
    fn scores(&self, later: &Self, residuals: &[Vec<f64>]) -> Mat<f64> {
        let [count, later_count] = [self, later].map(|tile| tile.owners[tile.owners.len() - 1] + 1);
        let mut scores = Mat::zeros(count, later_count);
        for residual in residuals {
            let weighted = ColRef::from_slice(residual).as_diagonal() * &later.values;
            let gradients = product(self.values.transpose(), weighted.as_ref());
            for (column, &second) in later.owners.iter().enumerate() {
                let scores = scores.col_as_slice_mut(second);
                self.owners
                    .iter()
                    .zip(gradients.col_as_slice(column))
                    .for_each(|(&first, own)| scores[first] += own * own);
            }
        }
        scores
    }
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
    let span = |start: usize| start..(start + TILE).min(count);
    let strips = workers.map((0..count).step_by(TILE), |start| {
        let later = Tile::new(variables, span(start), functions);
        let mut scored = Vec::new();
        let mut floor = -1.0;
        for earlier in (0..=start).step_by(TILE) {
            workers.check()?;
            let own = (earlier < start).then(|| Tile::new(variables, span(earlier), functions));
            let scores = own.as_ref().unwrap_or(&later).scores(&later, residuals);
            for second in span(start) {
                let pairs =
                    (earlier..second).zip(scores.col_as_slice(second - start)).filter(|&(_, &score)| score > floor);
                scored.extend(pairs.map(|(first, &score)| (score, [first, second])));
            }
            if scored.len() > length {
                keep_largest(&mut scored, length);
                floor = scored.iter().map(|&(score, _)| score).fold(f64::INFINITY, f64::min);
            }
        }
        scored.shrink_to_fit();
        Ok(scored)
    })?;
    let mut scored = strips.concat();
    keep_largest(&mut scored, length);
    let mut pairs = Vec::from_iter(scored.into_iter().map(|(_, pair)| Key::from(pair)));
    pairs.sort_unstable();
    Ok(pairs)
}
