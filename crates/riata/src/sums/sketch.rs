//! A 16-bit copy of dense columns, for scans that need only show that a gradient is small.
//!
//! Columns and residuals are scaled to one length and rounded. By Cauchy and Schwarz no sum can then
//! overflow, and the error of each product has a bound, which is added to it.

use super::Scaling;
use super::reader::Reader;
use crate::Result;
use crate::kernels::integer::{Line, PANEL, PIECE, nearest, panel_dots};
use crate::kernels::{dot, largest_magnitude, total, vectorized};
use crate::workers::Workers;

pub(super) struct Sketch {
    pieces: Vec<Piece>,
}

struct Piece {
    lines: Vec<Line>,
    /// The largest of the columns' errors.
    error: f64,
    /// By member: each column's unit on its own scale.
    units: Vec<Vec<f32>>,
    /// By member: the furthest that a column's own centre is from the first member's, on its own scale.
    drifts: Vec<f64>,
}

/// The length to which rounded values may come, with no product of two overflowing.
const LONGEST: f64 = 46_340.0;

/// Values are `unit` times their integers, plus errors whose length is `unit * error`.
#[derive(Clone, Copy)]
struct Rounding {
    unit: f64,
    error: f64,
}

/// Rounds the values into pairs, and leaves the errors in their place.
fn round(values: &mut [f64], pairs: &mut Vec<[i16; 2]>) -> Rounding {
    let length = dot(values, values).sqrt() / (LONGEST - 0.51 * (values.len() as f64).sqrt());
    let unit = length.max(largest_magnitude(values) / f64::from(i16::MAX));
    let scale = if unit > 0.0 { unit.recip() } else { 0.0 };
    pairs.resize(values.len().div_ceil(2), [0; 2]);
    let round = move |(out, value): (&mut i16, &mut f64)| {
        *out = nearest(*value * scale);
        *value = *value * scale - f64::from(*out);
    };
    vectorized(
        #[inline(always)]
        || pairs.as_flattened_mut().iter_mut().zip(&mut *values).for_each(round),
    );
    Rounding { unit, error: dot(values, values).sqrt() }
}

impl Sketch {
    /// The usual error of a standardised column's product with these slopes.
    pub fn typical_error(slope: &[f64]) -> f64 {
        // Each side is out by the root of a twelfth in each row.
        0.6 * slope.len() as f64 / LONGEST * dot(slope, slope).sqrt()
    }

    pub fn new(reader: &Reader, workers: Workers) -> Result<Self> {
        let (height, width) = (reader.problem.height(), reader.problem.layout.width());
        let (ones, depth, origin) = (vec![1.0; height], height.div_ceil(2), &reader.scalings[0].centre);
        let pieces = workers.map((0..width).step_by(PIECE * PANEL), |first| {
            let places: Vec<usize> = (first..(first + PIECE * PANEL).min(width)).collect();
            let mut lines = vec![Line([[0; 2]; PANEL]); places.len().div_ceil(PANEL) * depth];
            let (mut scratch, mut centred, mut roundings) = (Vec::new(), vec![0.0; height], Vec::new());
            let mut pairs = Vec::new();
            for (places, panel) in places.chunks(PANEL).zip(lines.chunks_mut(depth)) {
                let tile = reader.store.tile(places, 0..height, &mut scratch);
                for (index, &place) in places.iter().enumerate() {
                    tile.write(index, origin[place], 1.0, &ones, &mut centred);
                    roundings.push(round(&mut centred, &mut pairs));
                    panel.iter_mut().zip(&pairs).for_each(|(line, &pair)| line.0[index] = pair);
                }
            }
            let error = roundings.iter().map(|own| own.error).fold(0.0, f64::max);
            let units = |scaling: &Scaling| {
                roundings
                    .iter()
                    .zip(&scaling.inverse[first..])
                    .map(|(own, inverse)| (own.unit * inverse) as f32)
                    .collect()
            };
            let drift = |scaling: &Scaling| {
                largest_magnitude(&Vec::from_iter(scaling.products_from(first, &origin[first..][..places.len()], 1.0)))
            };
            let members = reader.scalings.iter();
            Ok(Piece {
                lines,
                error,
                units: members.clone().map(units).collect(),
                drifts: members.map(drift).collect(),
            })
        })?;
        Ok(Self { pieces })
    }

    /// Writes, for each member and at its scale, an upper bound on the size of every column's gradient.
    pub fn scan(
        &self,
        members: &[(usize, f64)],
        slopes: &[&[f64]],
        outs: &mut [&mut [f32]],
        workers: Workers,
    ) -> Result<()> {
        let mut vectors = vec![Vec::new(); members.len()];
        let sizes: Vec<(Rounding, f64)> = slopes
            .iter()
            .zip(&mut vectors)
            .map(|(slope, pairs)| (round(&mut slope.to_vec(), pairs), total(slope)))
            .collect();
        let pieces = self.pieces.iter().zip(super::reader::cut(outs, PIECE * PANEL));
        let scan_piece = |(piece, outs): (&Piece, Vec<&mut [f32]>)| {
            let mut products = vec![[[0; PANEL]; PIECE]; members.len()];
            panel_dots(&piece.lines, &vectors, &mut products);
            for (((&(member, scale), out), products), &(rounding, sum)) in
                members.iter().zip(outs).zip(&products).zip(&sizes)
            {
                let (unit, margin) =
                    ((scale * rounding.unit) as f32, (LONGEST * (piece.error + rounding.error)) as f32);
                let drift = (scale * piece.drifts[member] * sum.abs()) as f32;
                let columns = products.as_flattened().iter().zip(&piece.units[member]);
                vectorized(
                    #[inline(always)]
                    move || {
                        for (out, (&product, own_unit)) in out.iter_mut().zip(columns) {
                            // A wild value in a held-out row can take a bound beyond the range of `f32`.
                            let bound = ((product as f32).abs() + margin) * unit * own_unit + drift;
                            *out = if bound < 1e25 { bound } else { 1e25 };
                        }
                    },
                );
            }
            Ok(())
        };
        workers.map(pieces, scan_piece).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sums::noise;

    #[test]
    fn a_rounded_product_fits_its_integer_and_is_within_its_bound() {
        // High powers leave a few values far above the rest, and a power of 0 makes all the errors agree.
        for (height, power, shared) in (0..600).map(|case| (1 + case * 7 % 900, case as i32 % 40, case % 3)) {
            let draw = |stream| Vec::from_iter((0..height).map(|row| 3e7 * noise(row, stream).powi(power)));
            let [(left, own, own_pairs), (right, other, other_pairs)] = [0, shared].map(|stream| {
                let mut pairs = Vec::new();
                (draw(stream), round(&mut draw(stream), &mut pairs), pairs)
            });
            let terms = own_pairs.as_flattened().iter().zip(other_pairs.as_flattened());
            let products: Vec<i64> = terms.map(|(&a, &b)| i64::from(a) * i64::from(b)).collect();
            assert!(products.iter().map(|product| product.abs()).sum::<i64>() <= i32::MAX.into());
            let missed = dot(&left, &right) / (own.unit * other.unit) - products.iter().sum::<i64>() as f64;
            assert!(missed.abs() <= LONGEST * (own.error + other.error) + 1e-5, "{height} rows, power {power}");
        }
    }
}
