//! Rows as the user counts them, which includes those that a fit leaves out.

use riata::{CrossValidation, Error, Result, Split};

/// The numbers of the rows that are kept, rising, among those that were given.
#[derive(Clone, Debug, Default)]
pub struct RowNumbers {
    pub(crate) kept: Vec<usize>,
    pub(crate) given: usize,
}

impl RowNumbers {
    /// Those that are still kept after a further choice among the kept ones.
    pub(crate) fn then(&self, later: &Self) -> Self {
        Self { kept: later.kept.iter().map(|&row| self.kept[row]).collect(), given: self.given }
    }

    /// The same splits among the rows that are kept.
    pub fn renumber(&self, splits: &[Split]) -> Result<Vec<Split>> {
        let renumber = |index: usize, rows: &[usize]| match rows.iter().find(|&&row| row >= self.given) {
            Some(row) => {
                Err(Error::Data(format!("split {index} names row {row}, but there are only {} rows", self.given)))
            }
            None => Ok(rows.iter().filter_map(|row| self.kept.binary_search(row).ok()).collect()),
        };
        let split =
            |(index, (training, held)): (usize, &Split)| Ok((renumber(index, training)?, renumber(index, held)?));
        splits.iter().enumerate().map(split).collect()
    }

    /// Gives the folds and the out-of-fold predictions an entry for every row that was given.
    pub(crate) fn restore(&self, cv: &mut CrossValidation) {
        if self.kept.len() < self.given {
            cv.fold_ids.iter_mut().for_each(|ids| *ids = self.spread(ids, -1));
            cv.predictors = self.spread(&cv.predictors, f64::NAN);
        }
    }

    /// `values` has the same number of entries for each row that is kept.
    fn spread<T: Copy>(&self, values: &[T], absent: T) -> Vec<T> {
        let width = values.len() / self.kept.len();
        let mut spread = vec![absent; self.given * width];
        for (&row, own) in self.kept.iter().zip(values.chunks(width.max(1))) {
            spread[row * width..][..width].copy_from_slice(own);
        }
        spread
    }
}
