//! Products with some columns over some rows, dense and sparse alike.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::data::design::Column;
use crate::linalg::line::{LANES, Line};
use crate::linalg::{self, elementwise, prefetch};

/// Shifted columns over a span of rows. Sparse columns keep their absolute row numbers.
pub(crate) struct Tile<'a> {
    pub span: Range<usize>,
    pub columns: Vec<Column<'a>>,
}

impl<'a> Tile<'a> {
    /// Each run of dense columns among the first `width`, with the place where it starts.
    fn dense_runs(&self, width: usize, mut visit: impl FnMut(usize, &[&'a [f64]])) {
        let mut run = Vec::new();
        for place in 0..=width {
            if let Some(Column::Dense(values)) = self.columns[..width].get(place) {
                run.reserve(width - place);
                run.push(*values);
            } else if !run.is_empty() {
                visit(place - run.len(), &run);
                run.clear();
            }
        }
    }

    fn sparse(&self, width: usize) -> impl Iterator<Item = (usize, &'a [u32], &'a [f64])> + Clone {
        self.columns[..width].iter().enumerate().filter_map(|(place, column)| match *column {
            Column::Sparse { rows, values } => Some((place, rows, values)),
            Column::Dense(_) => None,
        })
    }

    /// Adds the first `width` columns' products with `vectors[v]` to `out[v * width..]`.
    pub fn dots(&self, width: usize, vectors: &[&[f64]], out: &mut [f64]) {
        self.dense_runs(width, |first, run| linalg::dots(run, vectors, &mut out[first..], width));
        if vectors.len() > 1 && self.stores_more_than(self.span.len(), width) {
            for (vectors, out) in vectors.chunks(LANES).zip(out.chunks_mut(LANES * width)) {
                Arch::new().dispatch(Dots { tile: self, width, lines: &interleave(vectors), out });
            }
        } else if self.stores_more_than(0, width) {
            for (vector, out) in vectors.iter().zip(out.chunks_mut(width)) {
                match self.span.start {
                    0 => self.sparse_dots(out, |row| vector[row as usize]),
                    start => self.sparse_dots(out, |row| vector[row as usize - start]),
                }
            }
        }
    }

    #[inline(never)]
    fn sparse_dots(&self, out: &mut [f64], vector: impl Fn(u32) -> f64 + Copy) {
        for (place, rows, values) in self.sparse(out.len()) {
            self.fetch_ahead_of(place);
            out[place] += sparse_dot(rows, values, vector);
        }
    }

    /// Counts the values in the sparse columns among the first `width`, as far as it must.
    fn stores_more_than(&self, count: usize, width: usize) -> bool {
        self.sparse(width).try_fold(count, |left, (_, rows, _)| left.checked_sub(rows.len())).is_none()
    }

    /// Asks for a sparse column that is soon to be read.
    #[inline(always)]
    pub fn fetch_ahead_of(&self, place: usize) {
        if let Some(Column::Sparse { rows, values }) = self.columns.get(place + 16) {
            prefetch(rows.as_ptr());
            prefetch(values.as_ptr());
        }
    }

    /// Adds the first `width` columns, times `factors[t * width..]`, to `targets[t]`.
    pub fn combine(&self, width: usize, factors: &[f64], targets: &mut [&mut [f64]]) {
        self.dense_runs(width, |first, run| linalg::combine(run, &factors[first..], width, targets));
        let start = self.span.start;
        if targets.len() > 1 && self.stores_more_than(self.span.len(), width) {
            for (targets, factors) in targets.chunks_mut(LANES).zip(factors.chunks(LANES * width)) {
                let factors = interleave(&Vec::from_iter(factors.chunks(width)));
                let mut lines = interleave(targets);
                Arch::new().dispatch(Combine { tile: self, factors: &factors, lines: &mut lines });
                for (lane, target) in targets.iter_mut().enumerate() {
                    target.iter_mut().zip(&lines).for_each(|(out, line)| *out = line.0[lane]);
                }
            }
        } else if self.stores_more_than(0, width) {
            for (target, factors) in targets.iter_mut().zip(factors.chunks(width)) {
                for (place, rows, values) in self.sparse(width).filter(|(place, ..)| factors[*place] != 0.0) {
                    let factor = factors[place];
                    rows.iter().zip(values).for_each(|(&row, value)| target[row as usize - start] += factor * value);
                }
            }
        }
    }

    /// Writes `(column - centre) * scale * weights` for one column.
    pub fn write(&self, place: usize, centre: f64, scale: f64, weights: &[f64], out: &mut [f64]) {
        match self.columns[place] {
            Column::Dense(values) => {
                if let Some(Column::Dense(upcoming)) = self.columns.get(place + 1) {
                    upcoming.iter().step_by(LANES).take(128).for_each(|value| prefetch(value));
                }
                elementwise(
                    [values, weights],
                    [out],
                    #[inline(always)]
                    move |[value, weight]| ([(value - centre) * scale * weight], 0.0),
                );
            }
            Column::Sparse { rows, values } => {
                out.iter_mut().zip(weights).for_each(|(out, weight)| *out = -centre * scale * weight);
                for (&row, value) in rows.iter().zip(values) {
                    let row = row as usize - self.span.start;
                    out[row] = (value - centre) * scale * weights[row];
                }
            }
        }
    }

    /// The same columns with every value squared.
    pub fn squared<'b>(&self, scratch: &'b mut Vec<f64>) -> Tile<'b>
    where
        'a: 'b,
    {
        scratch.clear();
        for Column::Dense(values) | Column::Sparse { values, .. } in &self.columns {
            scratch.extend(values.iter().map(|value| value * value));
        }
        let mut rest = scratch.as_slice();
        let mut next = |like: &[f64]| {
            let values;
            (values, rest) = rest.split_at(like.len());
            values
        };
        let columns = self.columns.iter().map(|column| match *column {
            Column::Dense(values) => Column::Dense(next(values)),
            Column::Sparse { rows, values } => Column::Sparse { rows, values: next(values) },
        });
        Tile { span: self.span.clone(), columns: columns.collect() }
    }
}

/// Four entries at a time, the last four padded, so that short columns of mixed lengths take the same branches.
#[inline(always)]
fn sparse_dot(rows: &[u32], values: &[f64], vector: impl Fn(u32) -> f64) -> f64 {
    let Some(last) = rows.len().checked_sub(1) else { return 0.0 };
    let values = &values[..rows.len()];
    let whole = last - last % 4;
    let mut sums = [0.0; 4];
    for (rows, values) in rows[..whole].as_chunks::<4>().0.iter().zip(values.as_chunks::<4>().0) {
        (0..4).for_each(|lane| sums[lane] += values[lane] * vector(rows[lane]));
    }
    for (lane, share) in [1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0][3 - last % 4..][..4].iter().enumerate() {
        let place = last.min(whole + lane);
        sums[lane] += share * values[place] * vector(rows[place]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// With vectors laid row by row, each stored value costs one vector operation for them all.
fn interleave(vectors: &[impl AsRef<[f64]>]) -> Vec<Line> {
    let mut lines = vec![Line::default(); vectors[0].as_ref().len()];
    for (start, lines) in (0..).step_by(256).zip(lines.chunks_mut(256)) {
        for (lane, vector) in vectors.iter().enumerate() {
            lines.iter_mut().zip(&vector.as_ref()[start..]).for_each(|(line, &value)| line.0[lane] = value);
        }
    }
    lines
}

struct Dots<'a> {
    tile: &'a Tile<'a>,
    width: usize,
    lines: &'a [Line],
    out: &'a mut [f64],
}

impl WithSimd for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { tile, width, lines, out } = self;
        let start = tile.span.start;
        let count = out.len() / width;
        for (place, rows, values) in tile.sparse(width) {
            tile.fetch_ahead_of(place);
            let mut sums = Line::default();
            for (&row, &value) in rows.iter().zip(values) {
                sums.add_product(simd, &lines[row as usize - start], &Line::splat(value));
            }
            (0..count).for_each(|lane| out[lane * width + place] += sums.0[lane]);
        }
    }
}

struct Combine<'a> {
    tile: &'a Tile<'a>,
    factors: &'a [Line],
    lines: &'a mut [Line],
}

impl WithSimd for Combine<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let start = self.tile.span.start;
        let Self { tile, factors, lines } = self;
        for (place, rows, values) in tile.sparse(factors.len()) {
            tile.fetch_ahead_of(place);
            let factors = factors[place];
            for (&row, &value) in rows.iter().zip(values) {
                lines[row as usize - start].add_product(simd, &factors, &Line::splat(value));
            }
        }
    }
}
