//! The predictors: blocks of columns side by side, each stored in its own way.

mod dense;
mod genotypes;
mod hashes;
mod sparse;

use std::ops::Range;
use std::sync::Arc;

use dense::Dense;
pub use dense::Values;
use genotypes::Genotypes;
pub use genotypes::{Bytes, Calls};
pub(crate) use hashes::hash_term;
use sparse::Sparse;

use crate::error::require;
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
}

#[derive(Clone, Debug)]
enum Block<'a> {
    Dense(Dense<'a>),
    Sparse(Arc<Sparse<'a>>),
    Genotypes(Arc<Genotypes>),
}

/// The rows to gather.
#[derive(Clone, Debug)]
pub(crate) enum Rows<'a> {
    Span(Range<usize>),
    Listed(&'a [usize]),
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Span(span) => span.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    #[inline(always)]
    pub fn at(&self, place: usize) -> usize {
        match self {
            Self::Span(span) => span.start + place,
            Self::Listed(rows) => rows[place],
        }
    }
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
        Self { rows, blocks: vec![block], starts: vec![0, columns] }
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
        match self.locate(column) {
            (Block::Dense(dense), column) => rows.map(|row| dense.value(row, column)),
            (Block::Sparse(sparse), column) => rows.map(|row| sparse.value(row, column)),
            (Block::Genotypes(genotypes), column) => rows.map(|row| genotypes.value(row, column)),
        }
    }

    /// Adds each listed column, times its factor, to `out`.
    pub(crate) fn add_product(&self, terms: impl Iterator<Item = (usize, f64)>, out: &mut [f64]) {
        const ROWS: usize = 64;
        let mut columns = Vec::new();
        let mut factors = Vec::new();
        for (column, factor) in terms {
            if let Some(Column::Sparse { rows, values }) = self.in_place(column) {
                rows.iter().zip(values).for_each(|(&row, value)| out[row as usize] += factor * value);
            } else {
                columns.push(Shifted { column, shift: 0.0 });
                factors.push(factor);
            }
        }
        let mut tile = vec![0.0; ROWS * columns.len()];
        for (top, out) in (0..).step_by(ROWS).zip(out.chunks_mut(ROWS)) {
            self.gather(&columns, &Rows::Span(top..top + out.len()), &mut tile, ROWS);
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
            Block::Dense(_) | Block::Genotypes(_) => self.rows * (span[1] - span[0]),
            Block::Sparse(sparse) => sparse.stored(),
        };
        self.blocks.iter().zip(self.starts.windows(2)).map(stored).sum()
    }

    /// Whether any values take much less than a number each, so that copies of many would not fit.
    pub(crate) fn has_packed(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block, Block::Genotypes(_)))
    }

    pub(crate) fn is_packed(&self, column: usize) -> bool {
        matches!(self.locate(column).0, Block::Genotypes(_))
    }

    /// The products of these columns, raised to a power, with each vector, if they are all in one packed block.
    pub(crate) fn packed_products(&self, columns: &[usize], power: i32, vectors: &[&[f64]]) -> Option<Vec<f64>> {
        let (first @ Block::Genotypes(genotypes), _) = self.locate(*columns.first()?) else { return None };
        let within = |&column: &usize| {
            Some(self.locate(column)).filter(|(own, _)| std::ptr::eq(*own, first)).map(|found| found.1)
        };
        Some(genotypes.products(&columns.iter().map(within).collect::<Option<Vec<_>>>()?, power, vectors))
    }

    /// The column in place, if it is sparse or is contiguous `f64`.
    pub(crate) fn in_place(&self, column: usize) -> Option<Column<'_>> {
        match self.locate(column) {
            (Block::Dense(dense), column) => dense.in_place(column).map(Column::Dense),
            (Block::Genotypes(_), _) => None,
            (Block::Sparse(sparse), column) => {
                let (rows, values) = sparse.column(column);
                Some(Column::Sparse { rows, values })
            }
        }
    }

    /// Writes the shifted columns, at the given rows, to `out[place * stride..]` for each place.
    pub(crate) fn gather(&self, mut columns: &[Shifted], rows: &Rows, mut out: &mut [f64], stride: usize) {
        while let Some(first) = columns.first() {
            let block = self.starts.partition_point(|&start| start <= first.column) - 1;
            let span = self.starts[block]..self.starts[block + 1];
            let count = columns.iter().take_while(|next| span.contains(&next.column)).count();
            let (run, rest) = out.split_at_mut((count * stride).min(out.len()));
            match &self.blocks[block] {
                Block::Dense(dense) => dense.gather(&columns[..count], span.start, rows, run, stride),
                Block::Sparse(sparse) => sparse.gather(&columns[..count], span.start, rows, run, stride),
                Block::Genotypes(genotypes) => genotypes.gather(&columns[..count], span.start, rows, run, stride),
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
                Block::Genotypes(_) => None,
            };
            if let Some((row, column)) = found {
                let column = start + column;
                let name = names.map_or_else(String::new, |names| format!(" ('{}')", names[column]));
                return Err(unusable(
                    self.value(row, column),
                    &format!("X at row index {row}, column index {column}{name}"),
                ));
            }
        }
        Ok(())
    }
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
