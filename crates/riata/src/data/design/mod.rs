//! The predictors: blocks of columns side by side, each stored in its own way.

mod bits;
mod dense;
mod expanded;
mod genotypes;
mod hashes;
mod logs;
mod rows;
mod sparse;

use std::ops::Range;
use std::sync::Arc;

use dense::Dense;
pub use dense::Values;
use expanded::Expanded;
use genotypes::Genotypes;
pub use genotypes::{Bytes, Calls};
pub(crate) use hashes::hash_term;
pub use logs::LOG_OBJECTION;
pub(crate) use rows::Rows;
use sparse::Sparse;

use super::expansion::Expansion;
use crate::error::require;
use crate::linalg::{larger, smaller};
use crate::{Error, Result};

/// A matrix of predictors, one row per observation.
///
/// Dense values are borrowed. Sparse values are put in order once, if they need it, and stay sparse.
///
/// ```
/// use riata::Design;
///
/// let dense = Design::from_rows(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..], 3, 2)?;
/// let sparse = Design::from_entries(3, 1000, [(0, 7, 1.0), (2, 999, -1.0)])?;
/// let both = dense.beside(sparse)?;
/// assert_eq!((both.rows(), both.columns()), (3, 1002));
/// assert_eq!(both.value(2, 1001), -1.0);
/// # Ok::<(), riata::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Design<'a> {
    rows: usize,
    blocks: Vec<Block<'a>>,
    /// The first column of each block, then the number of columns.
    starts: Vec<usize>,
    /// The columns that are read as their logarithms, rising.
    logs: Vec<usize>,
}

#[derive(Clone, Debug)]
enum Block<'a> {
    Dense(Dense<'a>),
    Sparse(Arc<Sparse<'a>>),
    Genotypes(Arc<Genotypes>),
    Expanded(Arc<Expanded>),
}

/// A column, and the constant that is subtracted from it as it is read.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Shifted {
    pub column: usize,
    pub shift: f64,
}

/// A column that can be read where it lies.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Column<'a> {
    Dense(&'a [f64]),
    Sparse { rows: &'a [u32], values: &'a [f64] },
}

impl<'a> Design<'a> {
    /// Borrows values stored row after row (C order), as `f64` or `f32`.
    pub fn from_rows(values: impl Into<Values<'a>>, rows: usize, columns: usize) -> Result<Self> {
        let dense = Dense::new(values.into(), rows, columns, true)?;
        Ok(Self::of(Block::Dense(dense), rows, columns))
    }

    /// Borrows some neighbouring columns of values that are stored in rows of `width`.
    pub fn from_part_of_rows(
        values: impl Into<Values<'a>>,
        rows: usize,
        width: usize,
        columns: Range<usize>,
    ) -> Result<Self> {
        require!(
            columns.start <= columns.end && columns.end <= width,
            Data,
            "rows of {width} have no columns {columns:?}"
        );
        let dense = Dense::new(values.into(), rows, width, true)?.part(columns.clone());
        Ok(Self::of(Block::Dense(dense), rows, columns.len()))
    }

    /// Borrows values stored column after column (Fortran order), as `f64` or `f32`.
    pub fn from_columns(values: impl Into<Values<'a>>, rows: usize, columns: usize) -> Result<Self> {
        let dense = Dense::new(values.into(), rows, columns, false)?;
        Ok(Self::of(Block::Dense(dense), rows, columns))
    }

    /// A sparse matrix from `(row, column, value)` entries in any order. Repeated entries add up.
    pub fn from_entries<E>(rows: usize, columns: usize, entries: E) -> Result<Self>
    where
        E: IntoIterator<Item = (usize, usize, f64), IntoIter: Clone>,
    {
        let sparse = Sparse::of_entries(rows, columns, entries.into_iter())?;
        Ok(Self::of(Block::Sparse(Arc::new(sparse)), rows, columns))
    }

    /// A sparse matrix in compressed columns (CSC): column `j` has the row indices and the values from `starts[j]` up to
    /// `starts[j + 1]`. Repeated entries add up.
    ///
    /// They are borrowed if each column's row indices rise and no value is zero.
    pub fn from_sparse_columns(
        rows: usize,
        starts: &'a [usize],
        indices: &'a [u32],
        values: &'a [f64],
    ) -> Result<Self> {
        let sparse = Sparse::of_columns(rows, starts, indices, values)?;
        Ok(Self::of(Block::Sparse(Arc::new(sparse)), rows, starts.len() - 1))
    }

    /// A column for each of these variants and a row for each of these samples, which stay packed.
    ///
    /// A missing call counts as the mean of the samples in the `training` rows.
    pub fn from_genotypes(calls: Calls, variants: Vec<usize>, samples: Vec<usize>, training: &[usize]) -> Result<Self> {
        let rows = samples.len();
        let columns = variants.len();
        Ok(Self::of(Block::Genotypes(Arc::new(Genotypes::new(calls, variants, samples, training)?)), rows, columns))
    }

    fn of(block: Block<'a>, rows: usize, columns: usize) -> Self {
        Self { rows, blocks: vec![block], starts: vec![0, columns], logs: Vec::new() }
    }

    /// These columns, followed by those of a basis expansion of them.
    pub(crate) fn expanded(&self, expansion: &Expansion) -> Self {
        let mut design = self.clone();
        if !expansion.terms.is_empty() {
            design.starts.push(self.columns() + expansion.width());
            design.blocks.push(Block::Expanded(Arc::new(Expanded::new(self, expansion))));
        }
        design
    }

    /// These columns followed by those of `other`, neither being copied.
    pub fn beside(mut self, other: Self) -> Result<Self> {
        require!(
            self.rows == other.rows,
            Data,
            "blocks of {} and {} rows cannot stand side by side",
            self.rows,
            other.rows
        );
        let width = self.columns();
        self.starts.extend(other.starts[1..].iter().map(|start| start + width));
        self.blocks.extend(other.blocks);
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.starts[self.blocks.len()]
    }

    /// One value.
    ///
    /// # Panics
    /// If the row or the column is out of range.
    pub fn value(&self, row: usize, column: usize) -> f64 {
        assert!(row < self.rows, "row {row} is out of range");
        self.sample(column, [row])[0]
    }

    pub(crate) fn sample<const COUNT: usize>(&self, column: usize, rows: [usize; COUNT]) -> [f64; COUNT] {
        let values = match self.locate(column) {
            (Block::Dense(dense), column) => rows.map(|row| dense.value(row, column)),
            (Block::Sparse(sparse), column) => rows.map(|row| sparse.value(row, column)),
            (Block::Genotypes(genotypes), column) => rows.map(|row| genotypes.value(row, column)),
            (Block::Expanded(expanded), column) => rows.map(|row| expanded.value(row, column)),
        };
        if self.is_logged(column) { values.map(f64::ln) } else { values }
    }

    /// One column's values at the given rows.
    pub(crate) fn column(&self, column: usize, rows: &Rows) -> Vec<f64> {
        let mut values = vec![0.0; rows.len()];
        self.gather(&[Shifted { column, shift: 0.0 }], rows, &mut values, rows.len());
        values
    }

    /// Each column's lowest and highest value at these rising rows.
    pub(crate) fn ranges(&self, rows: &[usize]) -> Vec<(f64, f64)> {
        const ROWS: usize = 64;
        let widen = |(low, high): (f64, f64), &value: &f64| (smaller(low, value), larger(high, value));
        let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); self.columns()];
        let mut dense = Vec::new();
        for (column, range) in ranges.iter_mut().enumerate() {
            if let Some(Column::Sparse { rows: stored, values }) = self.in_place(column) {
                let wanted = stored.iter().zip(values).filter(|&(&row, _)| rows.binary_search(&(row as usize)).is_ok());
                let zero = (wanted.clone().count() < rows.len()).then_some(&0.0);
                *range = wanted.map(|(_, value)| value).chain(zero).fold(*range, widen);
            } else {
                dense.push(Shifted { column, shift: 0.0 });
            }
        }
        let mut tile = vec![0.0; ROWS * dense.len()];
        for rows in rows.chunks(ROWS) {
            self.gather(&dense, &Rows::Listed(rows), &mut tile, ROWS);
            for (own, values) in dense.iter().zip(tile.chunks(ROWS)) {
                ranges[own.column] = values[..rows.len()].iter().fold(ranges[own.column], widen);
            }
        }
        ranges
    }

    /// Adds each listed column, times its factor, to `out`, which has a place for each of the rows.
    pub(crate) fn add_product(&self, terms: impl Iterator<Item = (usize, f64)>, wanted: &Rows, out: &mut [f64]) {
        const ROWS: usize = 64;
        let mut columns = Vec::new();
        let mut factors = Vec::new();
        for (column, factor) in terms {
            if let Some(Column::Sparse { rows, values }) = self.in_place(column) {
                let entries =
                    rows.iter().zip(values).filter_map(|(&row, value)| Some((wanted.place_of(row as usize)?, value)));
                entries.for_each(|(place, value)| out[place] += factor * value);
            } else {
                columns.push(Shifted { column, shift: 0.0 });
                factors.push(factor);
            }
        }
        let mut tile = vec![0.0; ROWS * columns.len()];
        for (top, out) in (0..).step_by(ROWS).zip(out.chunks_mut(ROWS)) {
            self.gather(&columns, &wanted.part(top..top + out.len()), &mut tile, ROWS);
            crate::linalg::combine(&tile.chunks(ROWS).collect::<Vec<_>>(), &factors, 0, &mut [out]);
        }
    }

    fn locate(&self, column: usize) -> (&Block<'a>, usize) {
        let block = self.starts.partition_point(|&start| start <= column) - 1;
        (&self.blocks[block], column - self.starts[block])
    }

    /// How many values are stored.
    pub(crate) fn stored(&self) -> usize {
        let stored = |(block, span): (&Block, &[usize])| match block {
            Block::Dense(_) | Block::Genotypes(_) | Block::Expanded(_) => self.rows * (span[1] - span[0]),
            Block::Sparse(sparse) => sparse.stored(),
        };
        self.blocks.iter().zip(self.starts.windows(2)).map(stored).sum()
    }

    /// How many of one column's values are stored.
    pub(crate) fn stored_in(&self, column: usize) -> usize {
        if let Some(Column::Sparse { rows, .. }) = self.in_place(column) { rows.len() } else { self.rows }
    }

    /// Whether any values take much less than a number each, so that copies of many would not fit.
    pub(crate) fn has_packed(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block, Block::Genotypes(_)))
    }

    pub(crate) fn is_packed(&self, column: usize) -> bool {
        matches!(self.locate(column).0, Block::Genotypes(_)) && !self.is_logged(column)
    }

    /// The products of these columns, raised to a power, with each vector, if they are all in one packed block.
    pub(crate) fn packed_products(&self, columns: &[usize], power: i32, vectors: &[&[f64]]) -> Option<Vec<f64>> {
        let (first @ Block::Genotypes(genotypes), _) = self.locate(*columns.first()?) else { return None };
        let within = |&column: &usize| {
            let (own, within) = self.locate(column);
            (std::ptr::eq(own, first) && !self.is_logged(column)).then_some(within)
        };
        Some(genotypes.products(&columns.iter().map(within).collect::<Option<Vec<_>>>()?, power, vectors))
    }

    /// The column in place, if it is sparse or is contiguous `f64`.
    pub(crate) fn in_place(&self, column: usize) -> Option<Column<'_>> {
        match self.locate(column) {
            _ if self.is_logged(column) => None,
            (Block::Dense(dense), column) => dense.in_place(column).map(Column::Dense),
            (Block::Expanded(expanded), column) => expanded.held()?.in_place(column).map(Column::Dense),
            (Block::Genotypes(_), _) => None,
            (Block::Sparse(sparse), column) => {
                let (rows, values) = sparse.column(column);
                Some(Column::Sparse { rows, values })
            }
        }
    }

    /// Writes the shifted columns, at the given rows, to `out[place * stride..]` for each place.
    pub(crate) fn gather(&self, columns: &[Shifted], rows: &Rows, out: &mut [f64], stride: usize) {
        if self.logs.is_empty() {
            self.gather_stored(columns, rows, out, stride);
        } else {
            self.gather_logs(columns, rows, out, stride);
        }
    }

    fn gather_stored(&self, mut columns: &[Shifted], rows: &Rows, mut out: &mut [f64], stride: usize) {
        while let Some(first) = columns.first() {
            let block = self.starts.partition_point(|&start| start <= first.column) - 1;
            let span = self.starts[block]..self.starts[block + 1];
            let count = columns.iter().take_while(|next| span.contains(&next.column)).count();
            let (run, rest) = out.split_at_mut((count * stride).min(out.len()));
            match &self.blocks[block] {
                Block::Dense(dense) => dense.gather(&columns[..count], span.start, rows, run, stride),
                Block::Sparse(sparse) => sparse.gather(&columns[..count], span.start, rows, run, stride),
                Block::Genotypes(genotypes) => genotypes.gather(&columns[..count], span.start, rows, run, stride),
                Block::Expanded(expanded) => expanded.gather(&columns[..count], span.start, rows, run, stride),
            }
            columns = &columns[count..];
            out = rest;
        }
    }

    /// Fails on the first value that is missing, infinite or too large.
    pub(crate) fn require_usable(&self, names: Option<&[String]>) -> Result<()> {
        for (block, start) in self.blocks.iter().zip(&self.starts) {
            let found = match block {
                Block::Dense(dense) => dense.first_unusable(),
                Block::Sparse(sparse) => sparse.first_unusable(),
                Block::Genotypes(_) | Block::Expanded(_) => None,
            };
            if let Some((row, column)) = found {
                let column = start + column;
                return Err(unusable(self.value(row, column), &cell_in_words(row, column, names)));
            }
        }
        Ok(())
    }
}

fn cell_in_words(row: usize, column: usize, names: Option<&[String]>) -> String {
    let name = names.map_or_else(String::new, |names| format!(" ('{}')", names[column]));
    format!("X at row index {row}, column index {column}{name}")
}

pub(crate) fn unusable(value: f64, place: &str) -> Error {
    Error::data(match value {
        _ if value.is_nan() => format!("{place} is NaN; fill it in or leave the row out"),
        _ => format!("{place} is {value:e}; values must be finite and at most {LARGEST_VALUE:e} in size"),
    })
}

/// The largest size of a value. Beyond it, sums of squares overflow.
pub const LARGEST_VALUE: f64 = 1e100;

pub(crate) fn is_usable(value: f64) -> bool {
    value.abs() <= LARGEST_VALUE
}
