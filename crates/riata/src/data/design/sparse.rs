//! Sparse storage by column, with each column's rows rising and distinct.

use std::borrow::Cow;

use super::{Rows, Shifted, is_usable};
use crate::Result;
use crate::error::require;

#[derive(Debug)]
pub(super) struct Sparse<'a> {
    starts: Cow<'a, [usize]>,
    rows: Cow<'a, [u32]>,
    values: Cow<'a, [f64]>,
}

fn require_shape(height: usize, width: usize) -> Result<()> {
    let most = u32::MAX as usize;
    require!(height <= most && width <= most, Data, "a sparse matrix may have at most {most} rows and columns");
    Ok(())
}

fn require_inside((row, column): (usize, usize), (height, width): (usize, usize)) -> Result<()> {
    require!(
        row < height && column < width,
        Data,
        "the entry at row index {row}, column index {column} lies outside a matrix of {height} by {width}"
    );
    Ok(())
}

impl<'a> Sparse<'a> {
    pub fn of_entries(
        height: usize,
        width: usize,
        entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Result<Self> {
        require_shape(height, width)?;
        let mut ends = vec![0; width + 1];
        for (row, column, _) in entries.clone() {
            require_inside((row, column), (height, width))?;
            ends[column + 1] += 1;
        }
        for column in 0..width {
            ends[column + 1] += ends[column];
        }
        let starts = ends.clone();
        let mut rows = vec![0; ends[width]];
        let mut values = vec![0.0; ends[width]];
        for (row, column, value) in entries {
            rows[ends[column]] = row as u32;
            values[ends[column]] = value;
            ends[column] += 1;
        }
        Ok(Self { starts: starts.into(), rows: rows.into(), values: values.into() }.tidied())
    }

    pub fn of_columns(height: usize, starts: &'a [usize], rows: &'a [u32], values: &'a [f64]) -> Result<Self> {
        require!(
            starts.first() == Some(&0)
                && starts.is_sorted()
                && starts.last() == Some(&values.len())
                && rows.len() == values.len(),
            Data,
            "the starts of sparse columns must rise from 0 to the number of values, and each value needs a row index"
        );
        let shape = (height, starts.len() - 1);
        require_shape(height, shape.1)?;
        let sparse = Self { starts: starts.into(), rows: rows.into(), values: values.into() };
        if rows.iter().fold(0, |last, &row| row.max(last)) as usize >= height {
            (0..rows.len()).try_for_each(|place| require_inside(sparse.cell(place), shape))?;
        }
        Ok(sparse.tidied())
    }

    /// With each column sorted, its repeats added up, and its zeros left out. Nothing is copied if they are already.
    fn tidied(mut self) -> Self {
        let is_rising = |rows: &[u32]| rows.is_sorted_by(|a, b| a < b);
        let has_zeros = self.values.contains(&0.0);
        if !has_zeros && (0..self.starts.len() - 1).all(|column| is_rising(self.column(column).0)) {
            return self;
        }
        let rows = self.rows.to_mut();
        let values = self.values.to_mut();
        let mut entries = Vec::new();
        let mut start = 0;
        let mut count = 0;
        for end in &mut self.starts.to_mut()[1..] {
            // SciPy's products leave each column's rows falling.
            if !has_zeros && count == start && rows[start..*end].is_sorted_by(|a, b| a > b) {
                rows[start..*end].reverse();
                values[start..*end].reverse();
                start = *end;
                count = *end;
                continue;
            }
            entries.clear();
            entries.extend((start..*end).map(|place| (rows[place], values[place])));
            entries.sort_by_key(|entry| entry.0);
            for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
                rows[count] = repeats[0].0;
                values[count] = repeats.iter().map(|entry| entry.1).sum();
                count += usize::from(values[count] != 0.0);
            }
            start = std::mem::replace(end, count);
        }
        rows.truncate(count);
        values.truncate(count);
        self
    }

    /// The row and the column of a stored value.
    fn cell(&self, place: usize) -> (usize, usize) {
        (self.rows[place] as usize, self.starts.partition_point(|&start| start <= place) - 1)
    }

    pub fn stored(&self) -> usize {
        self.values.len()
    }

    pub fn column(&self, column: usize) -> (&[u32], &[f64]) {
        let span = self.starts[column]..self.starts[column + 1];
        (&self.rows[span.clone()], &self.values[span])
    }

    pub fn value(&self, row: usize, column: usize) -> f64 {
        let (rows, values) = self.column(column);
        rows.binary_search(&(row as u32)).map_or(0.0, |place| values[place])
    }

    pub fn first_unusable(&self) -> Option<(usize, usize)> {
        self.values.iter().position(|&value| !is_usable(value)).map(|place| self.cell(place))
    }

    /// As `Design::gather`, for a block whose first column is numbered `first`.
    pub fn gather(&self, columns: &[Shifted], first: usize, wanted: &Rows, out: &mut [f64], stride: usize) {
        let count = wanted.len();
        let Some(lowest) = (0..count).map(|place| wanted.at(place)).min() else { return };
        let highest = (0..count).map(|place| wanted.at(place)).fold(lowest, usize::max);
        let mut places = vec![None; highest + 1 - lowest];
        (0..count).for_each(|place| places[wanted.at(place) - lowest] = Some(place));
        for (index, &Shifted { column, shift }) in columns.iter().enumerate() {
            let out = &mut out[index * stride..][..count];
            out.fill(-shift);
            let (rows, values) = self.column(column - first);
            let start = rows.partition_point(|&row| (row as usize) < lowest);
            for (&row, value) in rows[start..].iter().zip(&values[start..]) {
                let Some(place) = places.get(row as usize - lowest) else { break };
                if let Some(place) = *place {
                    out[place] = value - shift;
                }
            }
        }
    }
}
