//! Columns that are read as their logarithms.

use super::{Design, Rows, Shifted, cell_in_words};
use crate::{Error, Result};

impl Design<'_> {
    /// The same design, with these rising columns taken in logarithms. Nothing is copied.
    pub(crate) fn with_logs(&self, columns: &[usize], names: Option<&[String]>) -> Result<Self> {
        for &column in columns {
            let values = self.column(column, &Rows::Span(0..self.rows));
            let Some(row) = values.iter().position(|&value| value <= 0.0) else { continue };
            let cell = cell_in_words(row, column, names);
            return Err(Error::data(format!("{cell} is {}, but {LOG_OBJECTION}", values[row])));
        }
        Ok(Self { logs: columns.to_vec(), ..self.clone() })
    }

    #[inline(always)]
    pub(super) fn is_logged(&self, column: usize) -> bool {
        !self.logs.is_empty() && self.logs.binary_search(&column).is_ok()
    }

    /// As `gather`.
    pub(super) fn gather_logs(&self, columns: &[Shifted], rows: &Rows, out: &mut [f64], stride: usize) {
        let as_stored = |&own: &Shifted| if self.is_logged(own.column) { Shifted { shift: 0.0, ..own } } else { own };
        self.gather_stored(&Vec::from_iter(columns.iter().map(as_stored)), rows, out, stride);
        for (place, own) in columns.iter().enumerate().filter(|(_, own)| self.is_logged(own.column)) {
            out[place * stride..][..rows.len()].iter_mut().for_each(|value| *value = value.ln() - own.shift);
        }
    }
}

/// Why a value of 0 or less will not do in a column that is listed under `log`.
pub const LOG_OBJECTION: &str = "log needs values above 0. For a predictor, smooth follows a skewed one with zeros too; for a target, the family poisson allows zeros";
