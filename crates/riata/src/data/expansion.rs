//! A basis expansion: further columns that let a linear model bend, and join variables in pairs.

use serde::{Deserialize, Serialize};

use super::axis::Axis;
use super::design::Rows;
use crate::linalg::vectorized;

/// The rows that are evaluated at a time, so that the functions' values stay in cache.
const TILE_ROWS: usize = 256;

/// Some functions of one variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub axis: Axis,
    /// By function, its value at each point.
    pub functions: Vec<Vec<f64>>,
}

/// The columns of one curve or one pair. Each is a product of one function from each of its bases.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BasisTerm {
    /// One for a curve, and two for a pair.
    pub bases: Vec<usize>,
    /// By column, the function from each basis. A curve uses only the first entry.
    pub columns: Vec<[usize; 2]>,
}

/// Terms whose columns follow those of a design, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Expansion {
    pub bases: Vec<Basis>,
    pub terms: Vec<BasisTerm>,
}

impl Expansion {
    pub fn width(&self) -> usize {
        self.terms.iter().map(|term| term.columns.len()).sum()
    }
}

/// A basis, with the position of each of some rows on its axis.
#[derive(Clone, Debug)]
pub(crate) struct LocatedBasis {
    pub basis: Basis,
    pub positions: Vec<f64>,
}

/// Writes a function's value at each position, given its values at the points.
pub(crate) fn interpolate(function: &[f64], positions: &[f64], out: &mut [f64]) {
    // A table of a fixed size needs no check of its bounds.
    let mut table = [0.0; Axis::MOST_POINTS];
    let last_interval = function.len() as u32 - 2;
    table[..function.len()].copy_from_slice(function);
    vectorized(
        #[inline(always)]
        || {
            for (out, &position) in out.iter_mut().zip(positions) {
                let below = (position as u32).min(last_interval);
                let [low, high] = [below, below + 1].map(|point| table[point as usize % Axis::MOST_POINTS]);
                *out = low + (position - f64::from(below)) * (high - low);
            }
        },
    );
}

impl BasisTerm {
    /// Writes the wanted ones of its columns, at the given rows, to `out[place * stride..]` for each place.
    pub fn write(&self, bases: &[LocatedBasis], wanted: &[usize], rows: &Rows, out: &mut [f64], stride: usize) {
        let mut positions = [0.0; TILE_ROWS];
        let mut values = [0.0; TILE_ROWS];
        for (side, located) in self.bases.iter().map(|&basis| &bases[basis]).enumerate() {
            // Columns that share a function follow each other, so that it is evaluated once.
            let function_of = |place: usize| self.columns[wanted[place]][side];
            let mut places = Vec::from_iter(0..wanted.len());
            places.sort_by_key(|&place| function_of(place));
            for top in (0..rows.len()).step_by(TILE_ROWS) {
                let positions = &mut positions[..TILE_ROWS.min(rows.len() - top)];
                (top..).zip(&mut *positions).for_each(|(row, own)| *own = located.positions[rows.at(row)]);
                vectorized(
                    #[inline(always)]
                    || {
                        for alike in places.chunk_by(|&a, &b| function_of(a) == function_of(b)) {
                            interpolate(&located.basis.functions[function_of(alike[0])], positions, &mut values);
                            for &place in alike {
                                let cells = out[place * stride + top..][..positions.len()].iter_mut().zip(&values);
                                cells.for_each(|(out, value)| *out = if side == 0 { *value } else { *out * value });
                            }
                        }
                    },
                );
            }
        }
    }
}
