//! Products with some columns over some rows, dense and sparse alike.

use std::ops::Range;

use crate::design::Column;
use crate::kernels::{self, vectorized};

/// How many vectors a sparse column meets at once: enough for ten folds and the whole.
const LANES: usize = 12;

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
        self.dense_runs(width, |first, run| kernels::dots(run, vectors, &mut out[first..], width));
        let start = self.span.start;
        let stored: usize = self.sparse(width).map(|(_, rows, _)| rows.len()).sum();
        for (vectors, out) in vectors.chunks(LANES).zip(out.chunks_mut((LANES * width).max(1))) {
            if vectors.len() > 1 && stored > self.span.len() {
                self.interleaved_dots(width, vectors, out);
            } else if stored > 0 {
                for (vector, out) in vectors.iter().zip(out.chunks_mut(width)) {
                    for (place, rows, values) in self.sparse(width) {
                        out[place] += rows
                            .iter()
                            .zip(values)
                            .map(|(&row, value)| value * vector[row as usize - start])
                            .sum::<f64>();
                    }
                }
            }
        }
    }

    /// With the vectors laid row by row, each stored value costs one vector operation for them all.
    fn interleaved_dots(&self, width: usize, vectors: &[&[f64]], out: &mut [f64]) {
        #[repr(align(32))]
        struct Line([f64; LANES]);
        let lines: Vec<Line> = (0..self.span.len())
            .map(|row| Line(std::array::from_fn(|lane| vectors.get(lane).map_or(0.0, |vector| vector[row]))))
            .collect();
        vectorized(
            #[inline(always)]
            || {
                for (place, rows, values) in self.sparse(width) {
                    let mut sums = [0.0; LANES];
                    for (&row, value) in rows.iter().zip(values) {
                        let line = &lines[row as usize - self.span.start];
                        (0..LANES).for_each(|lane| sums[lane] += value * line.0[lane]);
                    }
                    (0..vectors.len()).for_each(|lane| out[lane * width + place] += sums[lane]);
                }
            },
        );
    }

    /// Adds the first `width` columns, times `factors[t * width..]`, to `targets[t]`.
    pub fn combine(&self, width: usize, factors: &[f64], targets: &mut [&mut [f64]]) {
        self.dense_runs(width, |first, run| kernels::combine(run, &factors[first..], width, targets));
        for (index, target) in targets.iter_mut().enumerate() {
            for (place, rows, values) in self.sparse(width) {
                let factor = factors[index * width + place];
                if factor != 0.0 {
                    rows.iter()
                        .zip(values)
                        .for_each(|(&row, value)| target[row as usize - self.span.start] += factor * value);
                }
            }
        }
    }

    /// Writes `(column - centre) * scale * weights` for one column.
    pub fn write(&self, place: usize, centre: f64, scale: f64, weights: &[f64], out: &mut [f64]) {
        match self.columns[place] {
            Column::Dense(values) => vectorized(
                #[inline(always)]
                || {
                    out.iter_mut()
                        .zip(values)
                        .zip(weights)
                        .for_each(|((out, value), weight)| *out = (value - centre) * scale * weight)
                },
            ),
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
