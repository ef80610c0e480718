//! A Cholesky factor `L L'` that is updated as coefficients join and leave the active set.
//!
//! A coefficient joins by one triangular solve and leaves by Givens rotations, each in `O(n^2)` where factoring again
//! takes `O(n^3)` (Gill, Golub, Murray and Saunders 1974).
//!
//! A row that leaves becomes a hole: its inverse diagonal is zero, so solves pass over it. Holes are closed up only
//! when they are many, as that moves every entry.
#![allow(clippy::needless_range_loop, reason = "indices keep the sums in registers")]

use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::linalg::line::{LANES, Line};
use crate::linalg::positions;
use crate::linalg::triangle::{Triangle, combine_lines};
use crate::runtime::Workers;

/// The share of a diagonal entry that is added to it. A singular matrix then yields a very long step
/// along its null direction, which the line search cuts short where a coefficient reaches zero.
pub(super) const DAMPING: f64 = 1e-12;

#[derive(Default)]
pub(super) struct Factor {
    lower: Triangle,
    /// One over each diagonal entry, padded with zeros to a multiple of `LANES`.
    inverse_diagonal: Vec<f64>,
    /// The coefficient in each row, and 0 in a hole.
    order: Vec<usize>,
    holes: usize,
    scratch: Vec<Line>,
}

impl Factor {
    /// The number of coefficients.
    pub fn size(&self) -> usize {
        self.order.len() - self.holes
    }

    /// The number of rows, holes included.
    pub fn height(&self) -> usize {
        self.order.len()
    }

    /// For each row, whether it is in use and not a hole, and its coefficient.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (bool, usize)> {
        self.inverse_diagonal.iter().zip(&self.order).map(|(&inverse, &index)| (inverse != 0.0, index))
    }

    /// The rows in use whose coefficients pass a test.
    pub fn rows_where(&self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        let flags = || self.rows().map(|(is_live, index)| is_live & test(index));
        if flags().fold(false, |any, flag| any | flag) { positions(flags()) } else { Vec::new() }
    }

    /// Whether no column is so near the span of the earlier ones that rounding could matter.
    pub fn is_well_conditioned(&self, diagonal: &[f64]) -> bool {
        self.order.iter().zip(&self.inverse_diagonal).all(|(&index, inverse)| diagonal[index] * inverse * inverse < 1e8)
    }

    /// Keeps the first `height` rows.
    pub fn truncate(&mut self, height: usize) {
        self.lower.truncate(height);
        self.order.truncate(height);
        self.inverse_diagonal.truncate(height);
        self.holes = self.inverse_diagonal.iter().filter(|&&inverse| inverse == 0.0).count();
        self.inverse_diagonal.resize(height.next_multiple_of(LANES), 0.0);
    }

    pub fn free_scratch(&mut self) {
        self.scratch = Vec::new();
    }

    /// Gives each coefficient its new number, and takes out those that have none.
    pub fn renumber(&mut self, number: impl Fn(usize) -> Option<usize>) {
        self.remove(&self.rows_where(|index| number(index).is_none()));
        self.order.iter_mut().for_each(|index| *index = number(*index).unwrap_or(0));
    }

    /// Adds coefficients. `column` writes, into one lane, the matrix's entries for the last of a list against all.
    pub fn append(
        &mut self,
        joining: &[usize],
        column: impl Fn(&[usize], &mut [Line], usize),
        workers: Workers,
    ) -> Result<()> {
        for batch in joining.chunks(LANES) {
            workers.check()?;
            let height = self.order.len();
            self.scratch.clear();
            self.scratch.resize(height + LANES, Line::default());
            for (lane, &coefficient) in batch.iter().enumerate() {
                self.order.push(coefficient);
                column(&self.order, &mut self.scratch, lane);
            }
            let corner = Arch::new().dispatch(Border(self, batch.len()));
            self.inverse_diagonal.resize(self.order.len().next_multiple_of(LANES), 0.0);
            self.scratch[height..].copy_from_slice(&corner);
            for lane in 0..batch.len() {
                self.lower.push(self.scratch.iter().map(|line| line.0[lane]));
                self.inverse_diagonal[height + lane] = corner[lane].0[lane].recip();
            }
        }
        Ok(())
    }

    /// Takes out these rising rows, by rotating their columns into the later ones.
    pub fn remove(&mut self, leaving: &[usize]) {
        if leaving.is_empty() {
            return;
        }
        leaving.iter().for_each(|&row| (self.order[row], self.inverse_diagonal[row]) = (0, 0.0));
        self.holes += leaving.len();
        Arch::new().dispatch(Rotate(self, leaving));
        if self.holes > 4 + self.order.len() / 20 {
            let kept = self.rows_where(|_| true);
            self.lower.retain(&kept);
            for (row, &source) in kept.iter().enumerate() {
                self.order[row] = self.order[source];
                self.inverse_diagonal[row] = self.inverse_diagonal[source];
            }
            self.truncate(kept.len());
        }
    }

    /// Solves the system on the factor's coefficients, and adds the solution to `out`.
    pub fn solve(&mut self, right: &[f64], out: &mut [f64]) {
        self.scratch.clear();
        self.scratch.resize(self.order.len().div_ceil(LANES), Line::default());
        let vector: &mut [f64] = bytemuck::cast_slice_mut(&mut self.scratch);
        vector.iter_mut().zip(&self.order).for_each(|(value, &coefficient)| *value = right[coefficient]);
        Arch::new().dispatch(Solve(self));
        let vector: &[f64] = bytemuck::cast_slice(&self.scratch);
        self.order.iter().zip(vector).for_each(|(&coefficient, &value)| out[coefficient] += value);
    }
}

#[inline(always)]
fn tile(panel: &[Line], number: usize) -> &[Line; LANES] {
    &panel.as_chunks().0[number]
}

/// Solves `L y = b` and then `L' x = y`, in place in the scratch.
struct Solve<'a>(&'a mut Factor);

impl WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Factor { lower, inverse_diagonal, scratch: vector, .. } = self.0;
        let panels = lower.panels();
        let inverses = inverse_diagonal.as_chunks::<LANES>().0;
        for (number, (panel, inverses)) in panels.iter().zip(inverses).enumerate() {
            let mut own = vector[number];
            let corner = tile(panel, number);
            let known = combine_lines(simd, panel, bytemuck::cast_slice(&vector[..number]));
            own.add_product(simd, &known, &Line::splat(-1.0));
            for row in 0..LANES {
                for column in 0..row {
                    own.0[row] -= corner[column].0[row] * own.0[column];
                }
                own.0[row] *= inverses[row];
            }
            vector[number] = own;
        }
        for (number, (panel, inverses)) in panels.iter().zip(inverses).enumerate().rev() {
            let mut own = vector[number];
            let corner = tile(panel, number);
            let mut known = [Line::default(); LANES];
            for (later, solved) in panels[number + 1..].iter().zip(&vector[number + 1..]).rev() {
                let lines = tile(later, number);
                for row in 0..LANES {
                    known[row].add_product(simd, &lines[row], solved);
                }
            }
            for row in (0..LANES).rev() {
                own.0[row] -= known[row].total(simd);
                for later in (row + 1..LANES).rev() {
                    own.0[row] -= corner[row].0[later] * own.0[later];
                }
                own.0[row] *= inverses[row];
            }
            vector[number] = own;
        }
    }
}

/// Subtracts `panel' lines` from `sums`.
#[inline(always)]
fn subtract<S: Simd>(simd: S, panel: &[Line], lines: &[Line], sums: &mut [Line; LANES]) {
    // Eight registers of sums keep the arithmetic busy.
    let rows = S::F64_LANES.min(LANES);
    for first in (0..LANES).step_by(rows) {
        let mut known = [Line::default(); LANES];
        for (factors, line) in panel.iter().zip(lines) {
            let factors = &factors.0[first..first + rows];
            for row in 0..rows {
                known[row].add_product(simd, line, &Line::splat(factors[row]));
            }
        }
        for row in 0..rows {
            sums[first + row].add_product(simd, &known[row], &Line::splat(-1.0));
        }
    }
}

/// Turns some new rows of the matrix, one in each lane of the scratch, into rows of `L`. Returns their diagonal tile.
struct Border<'a>(&'a mut Factor, usize);

impl WithSimd for Border<'_> {
    type Output = [Line; LANES];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [Line; LANES] {
        let Self(Factor { lower, inverse_diagonal, scratch: lines, .. }, count) = self;
        let entries = *tile(&lines[lower.size()..], 0);
        for (number, (panel, inverses)) in
            lower.panels().iter().zip(inverse_diagonal.as_chunks::<LANES>().0).enumerate()
        {
            let mut own = *tile(lines, number);
            let corner = tile(panel, number);
            subtract(simd, panel, &lines[..LANES * number], &mut own);
            for row in 0..LANES {
                own[row] = own[row].times(simd, inverses[row]);
                let solved = own[row];
                for later in row + 1..LANES {
                    own[later].add_product(simd, &solved, &Line::splat(-corner[row].0[later]));
                }
            }
            lines.as_chunks_mut().0[number] = own;
        }
        let solved = &lines[..lower.size()];
        let mut corner = entries;
        subtract(simd, solved, solved, &mut corner);
        for column in 0..count {
            // A pivot below zero is rounding error, and one of its size keeps that error from growing.
            let pivot = corner[column].0[column].abs().max(DAMPING * entries[column].0[column]);
            let root = pivot.max(f64::MIN_POSITIVE).sqrt();
            let mut solved = corner[column].times(simd, root.recip());
            for later in column + 1..count {
                corner[later].add_product(simd, &solved, &Line::splat(-solved.0[later]));
            }
            solved.0[column] = root;
            corner[column] = solved;
        }
        corner
    }
}

/// Zeros the columns of these new holes, by rotating each into the later columns.
struct Rotate<'a>(&'a mut Factor, &'a [usize]);

#[inline(always)]
fn rotate<S: Simd>(simd: S, kept: &mut Line, loose: &mut Line, [cosine, sine]: [f64; 2]) {
    let mut turned = kept.times(simd, cosine);
    let mut rest = kept.times(simd, -sine);
    turned.add_product(simd, loose, &Line::splat(sine));
    rest.add_product(simd, loose, &Line::splat(cosine));
    *kept = turned;
    *loose = rest;
}

impl WithSimd for Rotate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(Factor { lower, inverse_diagonal, .. }, leaving) = self;
        // For each hole, the cosine and sine of its rotation with each later column.
        let mut turns: Vec<Vec<[f64; 2]>> = leaving.iter().map(|row| Vec::with_capacity(lower.size() - row)).collect();
        for (number, panel) in lower.panels_mut().iter_mut().enumerate().skip(leaving[0] / LANES) {
            for (&hole, turns) in leaving.iter().zip(&mut turns).take_while(|(hole, _)| **hole / LANES <= number) {
                let mut loose = panel[hole];
                for (kept, &turn) in panel[hole + 1..].iter_mut().zip(&*turns) {
                    rotate(simd, kept, &mut loose, turn);
                }
                for column in hole + 1 + turns.len()..panel.len() {
                    let mut turn = [1.0, 0.0];
                    if inverse_diagonal[column] != 0.0 {
                        let [own, other] = [panel[column].0[column % LANES], loose.0[column % LANES]];
                        inverse_diagonal[column] = (own * own + other * other).sqrt().recip();
                        turn = [own * inverse_diagonal[column], other * inverse_diagonal[column]];
                        rotate(simd, &mut panel[column], &mut loose, turn);
                    }
                    turns.push(turn);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::UNWATCHED;
    use crate::objective::noise;

    const SIZE: usize = 45;

    /// An entry of a positive definite matrix.
    fn entry(row: usize, column: usize) -> f64 {
        (0..2 * SIZE).map(|term| noise(row * 2 * SIZE + term, 0) * noise(column * 2 * SIZE + term, 0)).sum()
    }

    #[test]
    fn it_solves_the_system_after_any_coefficients_join_and_leave() -> Result<()> {
        let write_row = |indices: &[usize], out: &mut [Line], lane: usize| {
            let last = indices[indices.len() - 1];
            out.iter_mut().zip(indices).for_each(|(out, &other)| out.0[lane] = entry(last, other));
        };
        let mut factor = Factor::default();
        let mut is_active = [false; SIZE];
        for round in 0..40 {
            let flips = |index: usize| noise(round * SIZE + index, 1) > 0.7;
            factor.remove(&factor.rows_where(flips));
            let joining = Vec::from_iter((0..SIZE).filter(|&index| flips(index) && !is_active[index]));
            Workers::run(Some(1), 0, UNWATCHED, |workers| factor.append(&joining, write_row, workers))?;
            (0..SIZE).for_each(|index| is_active[index] ^= flips(index));

            let expected = Vec::from_iter((0..SIZE).map(|index| f64::from(is_active[index]) * noise(index, 1)));
            let product = |row: usize| (0..SIZE).map(|column| entry(row, column) * expected[column]).sum::<f64>();
            let mut solution = [0.0; SIZE];
            factor.solve(&Vec::from_iter((0..SIZE).map(product)), &mut solution);
            assert!(solution.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-10), "round {round}");
        }
        Ok(())
    }
}
