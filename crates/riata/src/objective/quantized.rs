//! A copy of dense columns in 8 or 16 bits, for KKT scans, which need only show that most gradients are small.
//!
//! Columns and residuals are scaled and rounded, to lengths at which no sum can overflow. The Cauchy-Schwarz inequality
//! bounds the error of each product.

use super::reader::{Reader, cut};
use super::{Scaling, Sieve};
use crate::Result;
use crate::folds::FULL_FIT;
use crate::linalg::integer::{Line, PANEL, PIECE, Short, nearest, panel_dots};
use crate::linalg::{dot, each_marked, largest_magnitude, total, vectorized};
use crate::runtime::Workers;

/// The length to which rounded values may come, with no product of two overflowing.
const LONGEST: f64 = 46_340.0;

/// A bound that stands for any beyond it, such as a wild value in a held-out row can cause.
const HUGE: f32 = 1e25;

/// A quantised copy of this many values stays in the last-level cache, whatever its bits.
const CACHED: usize = 1 << 23;

/// The reading that 8 bits spare a scan, in passes over X.
pub(super) const COARSE_SAVING: f64 = 0.125;

pub(super) struct QuantizedCopy {
    pub is_coarse: bool,
    pieces: Vec<Piece>,
    /// The largest of the columns' lengths and errors. With one margin for all, copies of a column score alike.
    length: f64,
    error: f64,
}

enum Lines {
    Coarse(Vec<Line<i8>>),
    Fine(Vec<Line<i16>>),
}

struct Piece {
    lines: Lines,
    units: Vec<f64>,
    /// By fold: the furthest that a column's own centre is from the full fit's, on its own scale.
    drifts: Vec<f64>,
}

/// Values are `unit` times their integers, plus errors. Both lengths are in `unit`s.
#[derive(Clone, Copy)]
struct Rounding {
    unit: f64,
    /// At least that of the values, and that of the integers.
    length: f64,
    error: f64,
}

/// Rounds the values into pairs, and leaves the errors in their place.
fn round<T: Short>(values: &mut [f64], pairs: &mut Vec<[T; 2]>) -> Rounding {
    let length = dot(values, values).sqrt();
    let unit =
        (length / (LONGEST - 0.51 * (values.len() as f64).sqrt())).max(largest_magnitude(values) / f64::from(T::MOST));
    let scale = if unit > 0.0 { unit.recip() } else { 0.0 };
    pairs.resize(values.len().div_ceil(2), [T::zeroed(); 2]);
    let round = move |(out, value): (&mut T, &mut f64)| {
        let rounded = nearest(*value * scale);
        *out = T::narrow(rounded);
        *value = *value * scale - f64::from(rounded);
    };
    vectorized(
        #[inline(always)]
        || pairs.as_flattened_mut().iter_mut().zip(&mut *values).for_each(round),
    );
    let error = dot(values, values).sqrt();
    Rounding { unit, length: length * scale + error, error }
}

/// The columns at these places, less the full fit's centres.
fn round_columns<T: Short>(reader: &Reader, places: &[usize], roundings: &mut Vec<Rounding>) -> Vec<Line<T>> {
    let height = reader.problem.height();
    let origin = &reader.scalings[FULL_FIT].centre;
    let ones = vec![1.0; height];
    let depth = height.div_ceil(2);
    let mut lines = vec![Line([[T::zeroed(); 2]; PANEL]); places.len().div_ceil(PANEL) * depth];
    let mut scratch = Vec::new();
    let mut centred = vec![0.0; height];
    let mut pairs = Vec::new();
    for (places, panel) in places.chunks(PANEL).zip(lines.chunks_mut(depth)) {
        let tile = reader.store.tile(places, 0..height, &mut scratch);
        for (index, &place) in places.iter().enumerate() {
            tile.write(index, origin[place], 1.0, &ones, &mut centred);
            roundings.push(round(&mut centred, &mut pairs));
            panel.iter_mut().zip(&pairs).for_each(|(line, &pair)| line.0[index] = pair);
        }
    }
    lines
}

fn largest(pairs: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
    pairs.fold([0.0; 2], |most, pair| [most[0].max(pair[0]), most[1].max(pair[1])])
}

impl Piece {
    /// With the largest of its columns' lengths and errors.
    fn new(reader: &Reader, first: usize, is_coarse: bool) -> (Self, [f64; 2]) {
        let places = Vec::from_iter(first..(first + PIECE * PANEL).min(reader.problem.layout.width()));
        let mut roundings = Vec::new();
        let origin = &reader.scalings[FULL_FIT].centre[first..][..places.len()];
        let lines = if is_coarse {
            Lines::Coarse(round_columns(reader, &places, &mut roundings))
        } else {
            Lines::Fine(round_columns(reader, &places, &mut roundings))
        };
        let drift = |scaling: &Scaling| largest_magnitude(&Vec::from_iter(scaling.products_from(first, origin, 1.0)));
        let units = roundings.iter().map(|own| own.unit).collect();
        let piece = Self { lines, units, drifts: reader.scalings.iter().map(drift).collect() };
        (piece, largest(roundings.iter().map(|own| [own.length, own.error])))
    }

    /// As `QuantizedCopy::scan`, for the piece that starts at `first`. Each doubt is a lane's number and a place.
    fn scan(&self, first: usize, lanes: &[Lane], slopes: &Slopes, outs: Vec<&mut [f32]>) -> Vec<(usize, usize)> {
        let mut products = vec![[[0; PANEL]; PIECE]; lanes.len()];
        match &self.lines {
            Lines::Coarse(lines) => panel_dots(lines, &slopes.pairs, &mut products),
            Lines::Fine(lines) => panel_dots(lines, &slopes.pairs, &mut products),
        }
        let mut marks = Vec::new();
        let mut doubts = Vec::new();
        for (number, (lane, out)) in lanes.iter().zip(outs).enumerate() {
            let Size { unit, margin, sum } = slopes.sizes[number];
            let drift = (lane.scale * self.drifts[lane.fold] * sum.abs()) as f32;
            let size = move |(&product, (own_unit, inverse)): (&i32, (&f64, &f64)), margin: f32| {
                let size = ((product as f32).abs() + margin) * (unit * (own_unit * inverse) as f32) + drift;
                if size < HUGE { size } else { HUGE }
            };
            let units = self.units.iter().zip(&lane.scaling.inverse[first..]);
            let columns = out.iter_mut().zip(products[number].as_flattened().iter().zip(units));
            if let Some(Sieve { reach, level }) = lane.sieve.filter(|_| matches!(self.lines, Lines::Coarse(_))) {
                let is_doubtful = columns.zip(&reach[first..]).map(move |((out, column), &reach)| {
                    let estimate = size(column, 0.0);
                    let bound = size(column, margin);
                    *out = estimate;
                    (estimate * reach <= level) & (bound * reach > level)
                });
                each_marked(is_doubtful, &mut marks, |index| doubts.push((number, first + index)));
            } else {
                vectorized(
                    #[inline(always)]
                    move || columns.for_each(|(out, column)| *out = size(column, margin)),
                );
            }
        }
        doubts
    }
}

/// By lane.
struct Slopes {
    pairs: Vec<Vec<[i16; 2]>>,
    sizes: Vec<Size>,
}

#[derive(Clone, Copy)]
struct Size {
    /// The rounded slopes' unit, at the lane's scale.
    unit: f32,
    /// The most by which an integer product can be out.
    margin: f32,
    sum: f64,
}

/// One output of one fold.
pub(super) struct Lane<'a> {
    pub fold: usize,
    pub scaling: &'a Scaling,
    pub scale: f64,
    pub slack: f64,
    pub slope: &'a [f64],
    pub sieve: Option<Sieve<'a>>,
}

impl QuantizedCopy {
    /// Whether 8 bits spare more reading than the doubts that they leave will cost.
    pub fn may_be_coarse(reader: &Reader) -> bool {
        // A set holds about half as many columns as there are rows, and its doubts grow with the root of the rows.
        let doubts = reader.scalings.len() as f64 * (reader.problem.height() as f64).powf(1.5) / 100.0;
        let width = reader.problem.layout.width();
        doubts < COARSE_SAVING * width as f64 && width * reader.problem.height() > CACHED
    }

    /// The usual bound on the error of a standardised column's product with these slopes.
    pub fn typical_error(slope: &[f64], is_coarse: bool) -> f64 {
        // Each side is out by the root of a twelfth in each row, and a column's largest value is about 3.3.
        let rows = slope.len() as f64;
        dot(slope, slope).sqrt() * if is_coarse { 0.0075 * rows.sqrt() } else { 0.6 * rows / LONGEST }
    }

    pub fn new(reader: &Reader, is_coarse: bool, workers: Workers) -> Result<Self> {
        let firsts = (0..reader.problem.layout.width()).step_by(PIECE * PANEL);
        let (pieces, sizes): (_, Vec<_>) =
            workers.map(firsts, |first| Ok(Piece::new(reader, first, is_coarse)))?.into_iter().unzip();
        let [length, error] = largest(sizes.into_iter());
        Ok(Self { is_coarse, pieces, length, error })
    }

    /// Writes, at each lane's scale, an upper bound on the size of every column's gradient.
    ///
    /// A coarse quantised copy gives lanes with a sieve estimates instead, and returns by lane the places left in doubt.
    pub fn scan(&self, lanes: &[Lane], outs: &mut [&mut [f32]], workers: Workers) -> Result<Vec<Vec<usize>>> {
        let mut pairs = vec![Vec::new(); lanes.len()];
        let size = |(lane, pairs): (&Lane, _)| {
            let Rounding { unit, length, error } = round(&mut lane.slope.to_vec(), pairs);
            let margin = (self.error * length + self.length * error) as f32;
            Size { unit: (lane.scale * unit) as f32, margin, sum: total(lane.slope) }
        };
        let slopes = Slopes { sizes: lanes.iter().zip(&mut pairs).map(size).collect(), pairs };
        let pieces = self.pieces.iter().zip(cut(outs, PIECE * PANEL)).enumerate();
        let doubts = workers
            .map(pieces, |(number, (piece, outs))| Ok(piece.scan(number * PIECE * PANEL, lanes, &slopes, outs)))?;
        let mut by_lane = vec![Vec::new(); lanes.len()];
        doubts.into_iter().flatten().for_each(|(lane, place)| by_lane[lane].push(place));
        Ok(by_lane)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objective::noise;

    #[test]
    fn a_rounded_product_fits_its_integer_and_is_within_its_bound() {
        is_within_its_bound::<i16>();
        is_within_its_bound::<i8>();
    }

    fn is_within_its_bound<T: Short>() {
        // High powers leave a few values far above the rest, and a power of 0 makes all the errors agree.
        for (height, power, shared) in (0..600).map(|case| (1 + case * 7 % 900, case as i32 % 40, case % 3)) {
            let draw = |stream| Vec::from_iter((0..height).map(|row| 3e7 * noise(row, stream).powi(power)));
            let mut own_pairs = Vec::<[T; 2]>::new();
            let mut other_pairs = Vec::<[i16; 2]>::new();
            let mut errors = draw(0);
            let own = round(&mut errors, &mut own_pairs);
            // The worst vector for a column is its own errors.
            let right = if shared == 2 && own.error > 0.0 { errors } else { draw(shared) };
            let other = round(&mut right.clone(), &mut other_pairs);
            let terms = own_pairs.as_flattened().iter().zip(other_pairs.as_flattened());
            let products: Vec<i64> = terms.map(|(&a, &b)| i64::from(a.into()) * i64::from(b)).collect();
            assert!(products.iter().map(|product| product.abs()).sum::<i64>() <= i32::MAX.into());
            let missed = dot(&draw(0), &right) / (own.unit * other.unit) - products.iter().sum::<i64>() as f64;
            let bound = own.error * other.length + own.length * other.error;
            assert!(missed.abs() <= bound + 1e-5, "{height} rows, power {power}");
        }
    }
}
