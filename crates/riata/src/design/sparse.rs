//! Sparse storage by column, with each column's rows rising and distinct.

use super::{Rows, Shifted, is_usable};
use crate::Result;
use crate::error::require;

#[derive(Debug)]
pub(super) struct Sparse {
    starts: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Sparse {
    pub fn new(
        height: usize,
        width: usize,
        entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Result<Self> {
        let most = u32::MAX as usize;
        require!(height <= most && width <= most, Data, "a sparse matrix may have at most {most} rows and columns");
        let mut ends = vec![0; width + 1];
        for (row, column, _) in entries.clone() {
            require!(
                row < height && column < width,
                Data,
                "the entry at row index {row}, column index {column} lies outside a matrix of {height} by {width}"
            );
            ends[column + 1] += 1;
        }
        for column in 0..width {
            ends[column + 1] += ends[column];
        }
        let mut sparse = Self { rows: vec![0; ends[width]], values: vec![0.0; ends[width]], starts: ends.clone() };
        for (row, column, value) in entries {
            (sparse.rows[ends[column]], sparse.values[ends[column]]) = (row as u32, value);
            ends[column] += 1;
        }
        let is_rising = |column: usize| sparse.column(column).0.is_sorted_by(|a, b| a < b);
        Ok(if (0..width).all(is_rising) && !sparse.values.contains(&0.0) { sparse } else { sparse.tidied() })
    }

    /// With each column sorted, its repeats added up, and its zeros left out.
    fn tidied(mut self) -> Self {
        let (mut entries, mut start, mut count) = (Vec::new(), 0, 0);
        for end in &mut self.starts[1..] {
            entries.clear();
            entries.extend((start..*end).map(|place| (self.rows[place], self.values[place])));
            entries.sort_by_key(|entry| entry.0);
            for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
                (self.rows[count], self.values[count]) = (repeats[0].0, repeats.iter().map(|entry| entry.1).sum());
                count += usize::from(self.values[count] != 0.0);
            }
            start = std::mem::replace(end, count);
        }
        self.rows.truncate(count);
        self.values.truncate(count);
        self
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
        let place = self.values.iter().position(|&value| !is_usable(value))?;
        Some((self.rows[place] as usize, self.starts.partition_point(|&start| start <= place) - 1))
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
