//! The sweep operator (Goodnight 1979), which adds a column to a least-squares fit, or takes it out again.

use super::vectorized;

/// A column with less than this share of its sum of squares left is aliased with those that are swept.
const ALIASED: f64 = 1e-9;

/// A symmetric matrix of cross-products, with some of its columns swept.
///
/// For swept columns `S` and others `T`, it holds `-inverse(A_SS)`, the coefficients of `T` on `S`, and the
/// cross-products of their residuals. The last column is usually the response.
#[derive(Clone)]
pub(crate) struct Sweep {
    cells: Vec<f64>,
    is_swept: Vec<bool>,
    least_pivots: Vec<f64>,
}

impl Sweep {
    /// `entry` is asked for the lower triangle alone.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut cells = Vec::with_capacity(size * size);
        for row in 0..size {
            cells.extend((0..size).map(|column| entry(row.max(column), row.min(column))));
        }
        let least_pivots = (0..size).map(|column| ALIASED * entry(column, column).abs()).collect();
        Self { cells, is_swept: vec![false; size], least_pivots }
    }

    fn size(&self) -> usize {
        self.is_swept.len()
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.cells[row * self.size() + column]
    }

    pub fn is_swept(&self, column: usize) -> bool {
        self.is_swept[column]
    }

    /// The response's residual sum of squares.
    pub fn residual(&self) -> f64 {
        self.cells[self.cells.len() - 1]
    }

    fn can_toggle(&self, column: usize) -> bool {
        self.is_swept[column] || self.get(column, column) > self.least_pivots[column]
    }

    /// Sweeps each column that is out, unless it is aliased.
    pub fn add(&mut self, columns: impl IntoIterator<Item = usize>) {
        for column in columns {
            if !self.is_swept[column] && self.can_toggle(column) {
                self.toggle(column);
            }
        }
    }

    /// Reverses that.
    pub fn remove(&mut self, columns: impl IntoIterator<Item = usize>) {
        for column in columns {
            if self.is_swept[column] {
                self.toggle(column);
            }
        }
    }

    fn toggle(&mut self, column: usize) {
        let size = self.size();
        let line = self.cells[column * size..][..size].to_vec();
        let pivot = line[column];
        vectorized(
            #[inline(always)]
            || {
                for (row, own) in self.cells.chunks_mut(size).zip(&line) {
                    let factor = own / pivot;
                    row.iter_mut().zip(&line).for_each(|(cell, value)| *cell -= factor * value);
                    row[column] = own / pivot.abs();
                }
            },
        );
        self.cells[column * size..][..size].iter_mut().zip(&line).for_each(|(cell, own)| *cell = own / pivot.abs());
        self.cells[column * size + column] = -pivot.recip();
        self.is_swept[column] ^= true;
    }

    /// What `residual` would be if these columns were added, or else removed. The cost depends on their number alone.
    pub fn residual_after(&self, columns: impl Iterator<Item = usize> + Clone, adds: bool) -> f64 {
        let response = self.size() - 1;
        if let (Some(column), None) = (columns.clone().next(), columns.clone().nth(1)) {
            let moves = self.is_swept[column] != adds && self.can_toggle(column);
            return self.residual()
                - if moves { self.get(column, response).powi(2) / self.get(column, column) } else { 0.0 };
        }
        let own = Vec::from_iter(columns.chain([response]));
        let mut part = Self {
            cells: own.iter().flat_map(|&row| own.iter().map(move |&column| self.get(row, column))).collect(),
            is_swept: own.iter().map(|&column| self.is_swept[column]).collect(),
            least_pivots: own.iter().map(|&column| self.least_pivots[column]).collect(),
        };
        if adds {
            part.add(0..own.len() - 1);
        } else {
            part.remove(0..own.len() - 1);
        }
        part.residual()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweeping_gives_least_squares_and_can_be_undone() {
        // Ones, x, twice x, and y. The line through these points is 0.5 + 1.4 x, with squared residuals of 0.2.
        let columns = [[1.0; 4], [1.0, 2.0, 3.0, 4.0], [2.0, 4.0, 6.0, 8.0], [2.0, 3.0, 5.0, 6.0]];
        let mut sweep = Sweep::new(4, |row, column| crate::linalg::dot(&columns[row], &columns[column]));
        let assert_near = |found: f64, expected: f64| assert!((found - expected).abs() < 1e-12, "{found}");
        assert_near(sweep.residual_after(0..3, true), 0.2);
        sweep.add(0..3);
        assert!(!sweep.is_swept(2));
        assert_near(sweep.get(0, 3), 0.5);
        assert_near(sweep.get(1, 3), 1.4);
        assert_near(sweep.get(1, 1), -0.2);
        assert_near(sweep.residual_after(1..2, false), 10.0);
        sweep.remove(1..3);
        assert_near(sweep.residual(), 10.0);
        assert_near(sweep.get(0, 3), 4.0);
    }
}
