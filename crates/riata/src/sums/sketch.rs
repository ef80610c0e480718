//! A 16-bit copy of dense columns, for scans that need only show that a gradient is small.
//!
//! Columns and residuals are scaled to one length and rounded. By Cauchy and Schwarz no sum can then
//! overflow, and the error of each product has a bound, which is added to it.

use super::reader::Reader;
use crate::Result;
use crate::kernels::integer::{Line, PANEL, nearest, panel_dots};
use crate::kernels::{dot, total, vectorized};
use crate::workers::Workers;

const LENGTH: f64 = i16::MAX as f64;

/// Panels in one piece of work.
const PIECE: usize = 16;

pub(super) struct Sketch {
    pieces: Vec<Piece>,
}

struct Piece {
    lines: Vec<Line>,
    /// Each column's length about the first member's centre.
    lengths: Vec<f64>,
}

/// Rounds the values, scaled to `LENGTH`, in pairs. Returns the length that they had.
fn round(values: &[f64], pairs: &mut Vec<[i16; 2]>) -> f64 {
    let length = dot(values, values).sqrt();
    let scale = if length > 0.0 { LENGTH / length } else { 0.0 };
    pairs.resize(values.len().div_ceil(2), [0; 2]);
    vectorized(
        #[inline(always)]
        || pairs.as_flattened_mut().iter_mut().zip(values).for_each(|(out, value)| *out = nearest(value * scale)),
    );
    length
}

/// The most by which a product can be wrong, over the product of the two lengths.
fn relative_error(height: usize) -> f64 {
    let each = 0.5 * (height as f64).sqrt() / LENGTH;
    each * (2.0 + each) * 1.001
}

impl Sketch {
    /// The usual error of a standardised column's product with these slopes.
    pub fn typical_error(slope: &[f64]) -> f64 {
        relative_error(slope.len()) * (dot(slope, slope) * slope.len() as f64).sqrt()
    }

    pub fn new(reader: &Reader, workers: Workers) -> Result<Self> {
        let (height, width) = (reader.problem.height(), reader.problem.layout.width());
        let (ones, depth) = (vec![1.0; height], height.div_ceil(2));
        let pieces = workers.map((0..width).step_by(PIECE * PANEL), |first| {
            let places: Vec<usize> = (first..(first + PIECE * PANEL).min(width)).collect();
            let mut piece =
                Piece { lines: vec![Line([[0; 2]; PANEL]); places.len().div_ceil(PANEL) * depth], lengths: Vec::new() };
            let (mut scratch, mut centred, mut pairs) = (Vec::new(), vec![0.0; height], Vec::new());
            for (places, panel) in places.chunks(PANEL).zip(piece.lines.chunks_mut(depth)) {
                let tile = reader.store.tile(places, 0..height, &mut scratch);
                for (index, &place) in places.iter().enumerate() {
                    tile.write(index, reader.scalings[0].centre[place], 1.0, &ones, &mut centred);
                    piece.lengths.push(round(&centred, &mut pairs));
                    panel.iter_mut().zip(&pairs).for_each(|(line, &pair)| line.0[index] = pair);
                }
            }
            Ok(piece)
        })?;
        Ok(Self { pieces })
    }

    /// Writes, for each member, an upper bound on the size of every column's gradient.
    pub fn scan(
        &self,
        reader: &Reader,
        members: &[usize],
        slopes: &[&[f64]],
        outs: &mut [&mut [f64]],
        workers: Workers,
    ) -> Result<()> {
        let mut vectors = vec![Vec::new(); members.len()];
        let sizes: Vec<(f64, f64)> =
            slopes.iter().zip(&mut vectors).map(|(slope, pairs)| (round(slope, pairs), total(slope))).collect();
        let (height, origin) = (reader.problem.height(), &reader.scalings[0].centre);
        let margin = relative_error(height);
        let pieces = self.pieces.iter().zip(super::reader::cut(outs, PIECE * PANEL)).enumerate();
        let scan_piece = |(number, (piece, mut outs)): (usize, (&Piece, Vec<&mut [f64]>))| {
            let (mut sums, mut products) = (vec![[0; PANEL]; members.len()], vec![[[0; PANEL]; PIECE]; members.len()]);
            for (index, panel) in piece.lines.chunks(height.div_ceil(2)).enumerate() {
                panel_dots(panel, &vectors, &mut sums);
                products.iter_mut().zip(&sums).for_each(|(products, sums)| products[index] = *sums);
            }
            for (((&member, out), products), &(length, sum)) in members.iter().zip(&mut outs).zip(&products).zip(&sizes)
            {
                let (scaling, first) = (&reader.scalings[member], number * PIECE * PANEL);
                let columns = products
                    .as_flattened()
                    .iter()
                    .zip(&piece.lengths)
                    .zip(origin[first..].iter().zip(&scaling.centre[first..]).zip(&scaling.inverse[first..]));
                vectorized(
                    #[inline(always)]
                    || {
                        for (out, ((&product, own_length), ((origin, centre), inverse))) in out.iter_mut().zip(columns)
                        {
                            let estimate = f64::from(product) * (length / (LENGTH * LENGTH)) * own_length
                                + (origin - centre) * sum;
                            *out = (estimate.abs() + margin * length * own_length) * inverse;
                        }
                    },
                );
            }
            Ok(())
        };
        workers.map(pieces, scan_piece).map(drop)
    }
}
