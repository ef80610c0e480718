//! Borrowed dense storage, in either order and either precision.

use std::ops::Range;

use super::{Rows, Shifted, is_usable};
use crate::Result;
use crate::error::require;
use crate::linalg::{prefetch, vectorized};

/// Borrowed values. `f32` is storage only: all arithmetic is in `f64`.
#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    /// Double precision.
    Double(&'a [f64]),
    /// Single precision.
    Single(&'a [f32]),
}

macro_rules! values_from {
    ($variant:ident, $number:ty) => {
        impl<'a> From<&'a [$number]> for Values<'a> {
            fn from(values: &'a [$number]) -> Self {
                Self::$variant(values)
            }
        }

        impl<'a> From<&'a Vec<$number>> for Values<'a> {
            fn from(values: &'a Vec<$number>) -> Self {
                Self::$variant(values)
            }
        }
    };
}
values_from!(Double, f64);
values_from!(Single, f32);

/// Evaluates the expression once for each precision.
macro_rules! with_values {
    ($dense:expr, $values:ident => $body:expr) => {
        match $dense.values {
            Values::Double($values) => $body,
            Values::Single($values) => $body,
        }
    };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dense<'a> {
    values: Values<'a>,
    rows: usize,
    columns: usize,
    by_row: bool,
    /// The distance from the start of one row, or of one column, to the next.
    pitch: usize,
}

impl<'a> Dense<'a> {
    pub fn new(values: Values<'a>, rows: usize, columns: usize, by_row: bool) -> Result<Self> {
        let dense = Self { values, rows, columns, by_row, pitch: if by_row { columns } else { rows } };
        let length = with_values!(dense, values => values.len());
        require!(
            rows.checked_mul(columns) == Some(length),
            Data,
            "{length} values do not make {rows} rows of {columns} columns"
        );
        Ok(dense)
    }

    pub fn value(&self, row: usize, column: usize) -> f64 {
        let place = if self.by_row { row * self.pitch + column } else { column * self.pitch + row };
        with_values!(self, values => widen(values[place]))
    }

    pub fn in_place(&self, column: usize) -> Option<&'a [f64]> {
        match self.values {
            Values::Double(values) if !self.by_row => Some(&values[column * self.pitch..][..self.rows]),
            _ => None,
        }
    }

    pub fn first_unusable(&self) -> Option<(usize, usize)> {
        let (count, length) = if self.by_row { (self.rows, self.columns) } else { (self.columns, self.rows) };
        (0..count).find_map(|line| {
            let place = with_values!(self, values => values[line * self.pitch..][..length].iter().position(|&value| !is_usable(widen(value))))?;
            Some(if self.by_row { (line, place) } else { (place, line) })
        })
    }

    /// Some neighbouring columns, which must exist.
    pub fn part(self, columns: Range<usize>) -> Self {
        let skipped = if self.by_row { columns.start } else { columns.start * self.pitch };
        let values = with_values!(self, values => values[skipped.min(values.len())..].into());
        Self { values, columns: columns.len(), ..self }
    }

    /// As `Design::gather`, for a block whose first column is numbered `first`.
    pub fn gather(&self, columns: &[Shifted], first: usize, rows: &Rows, out: &mut [f64], stride: usize) {
        with_values!(self, values => vectorized(
            #[inline(always)]
            || if self.by_row {
                self.transpose(values, columns, first, rows, out, stride);
            } else {
                self.copy(values, columns, first, rows, out, stride);
            },
        ));
    }

    #[inline(always)]
    fn copy<T: Copy + Into<f64>>(
        &self,
        values: &[T],
        columns: &[Shifted],
        first: usize,
        rows: &Rows,
        out: &mut [f64],
        stride: usize,
    ) {
        let source = |place: usize| &values[(columns[place].column - first) * self.pitch..][..self.rows];
        let (lowest, highest) = (0..rows.len())
            .map(|place| rows.at(place))
            .fold((self.rows, 0), |(low, high), row| (low.min(row), high.max(row)));
        // The rows are often scattered over a short stretch, which memory could deliver much faster in order.
        let stretch = if (highest + 1).saturating_sub(lowest) <= 2 * rows.len() { lowest } else { self.rows };
        // In columns: far enough ahead to cover the wait for memory.
        let ahead = 1024_usize.div_ceil(rows.len().max(64));
        for (place, &Shifted { shift, .. }) in columns.iter().enumerate() {
            let own = source(place);
            let upcoming = source((place + ahead).min(columns.len() - 1));
            let mut upcoming = upcoming.get(stretch..=highest).unwrap_or_default().iter().step_by(64 / size_of::<T>());
            for (start, out) in (0..).step_by(64).zip(out[place * stride..][..rows.len()].chunks_mut(64)) {
                upcoming.by_ref().take(10).for_each(|value| prefetch(value));
                let out = out.iter_mut();
                match rows {
                    Rows::Span(span) => {
                        out.zip(&own[span.start + start..]).for_each(|(out, &value)| *out = value.into() - shift)
                    }
                    Rows::Listed(rows) => {
                        out.zip(&rows[start..]).for_each(|(out, &row)| *out = own[row].into() - shift)
                    }
                }
            }
        }
    }

    /// Reads eight rows at a time, so that each write fills a cache line.
    #[inline(always)]
    fn transpose<T: Copy + Into<f64>>(
        &self,
        values: &[T],
        columns: &[Shifted],
        first: usize,
        rows: &Rows,
        out: &mut [f64],
        stride: usize,
    ) {
        let line = |place: usize| &values[rows.at(place) * self.pitch..][..self.columns];
        let whole = rows.len() / 8 * 8;
        for top in (0..whole).step_by(8) {
            let lines: [&[T]; 8] = std::array::from_fn(|step| line(top + step));
            for (place, &Shifted { column, shift }) in columns.iter().enumerate() {
                for (out, line) in out[place * stride + top..][..8].iter_mut().zip(lines) {
                    *out = line[column - first].into() - shift;
                }
            }
        }
        for row in whole..rows.len() {
            let line = line(row);
            for (place, &Shifted { column, shift }) in columns.iter().enumerate() {
                out[place * stride + row] = line[column - first].into() - shift;
            }
        }
    }
}

#[inline(always)]
fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}
