//! Borrowed dense storage, in either order and either precision.

use super::{Rows, Shifted, is_usable};
use crate::Result;
use crate::error::require;
use crate::kernels::vectorized;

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
}

impl<'a> Dense<'a> {
    pub fn new(values: Values<'a>, rows: usize, columns: usize, by_row: bool) -> Result<Self> {
        let dense = Self { values, rows, columns, by_row };
        let length = with_values!(dense, values => values.len());
        require!(
            rows.checked_mul(columns) == Some(length),
            Data,
            "{length} values do not make {rows} rows of {columns} columns"
        );
        Ok(dense)
    }

    pub fn value(&self, row: usize, column: usize) -> f64 {
        let place = if self.by_row { row * self.columns + column } else { column * self.rows + row };
        with_values!(self, values => widen(values[place]))
    }

    pub fn in_place(&self, column: usize) -> Option<&'a [f64]> {
        match self.values {
            Values::Double(values) if !self.by_row => Some(&values[column * self.rows..][..self.rows]),
            _ => None,
        }
    }

    pub fn first_unusable(&self) -> Option<(usize, usize)> {
        let place = with_values!(self, values => values.iter().position(|&value| !is_usable(widen(value))))?;
        Some(if self.by_row {
            (place / self.columns, place % self.columns)
        } else {
            (place % self.rows, place / self.rows)
        })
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
        for (place, &Shifted { column, shift }) in columns.iter().enumerate() {
            let source = &values[(column - first) * self.rows..][..self.rows];
            let out = out[place * stride..].iter_mut();
            match rows {
                Rows::Span(span) => {
                    out.zip(&source[span.clone()]).for_each(|(out, &value)| *out = value.into() - shift)
                }
                Rows::Listed(rows) => out.zip(*rows).for_each(|(out, &row)| *out = source[row].into() - shift),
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
        let line = |place: usize| &values[rows.at(place) * self.columns..][..self.columns];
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
