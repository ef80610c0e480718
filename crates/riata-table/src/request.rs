//! What is asked of a reader.

/// Which columns to read, numbered as in the header.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Request {
    pub(crate) columns: Vec<usize>,
    /// From this one of `columns` on, text is kept as it was written.
    pub(crate) first_verbatim: usize,
}

impl Request {
    /// Asks for a column, and returns its slot. Verbatim ones must come last.
    pub(crate) fn add(&mut self, column: usize, is_verbatim: bool) -> usize {
        self.columns.push(column);
        self.first_verbatim += usize::from(!is_verbatim);
        self.columns.len() - 1
    }

    /// Rows enough for a batch of this width to be worth its overhead, and to stay in cache.
    pub(crate) fn batch_rows(&self) -> usize {
        ((1 << 16) / (self.columns.len() + 1)).max(64)
    }
}
