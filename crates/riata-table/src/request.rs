//! What is asked of a reader.

use serde::{Deserialize, Serialize};

/// How a column's cells are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Form {
    /// As a number or a missing cell wherever it spells one.
    Value,
    /// The same, but a whole number that a float would round stays text.
    Level,
    /// As `Level`, and words such as `NA` stay text too.
    Word,
    /// As a number that is the same for the spellings of one identifier, whose text is then not held.
    Key,
    /// As text, exactly as written.
    Verbatim,
    /// Not at all, as this pass has no use for it. Its cells are missing.
    Skipped,
}

/// Which columns to read, numbered as in the header, and in what form. A column's place here is its *slot*.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub(crate) columns: Vec<usize>,
    pub(crate) forms: Vec<Form>,
}

impl Request {
    /// Asks for a column, and returns its slot.
    pub(crate) fn add(&mut self, column: usize, form: Form) -> usize {
        self.columns.push(column);
        self.forms.push(form);
        self.columns.len() - 1
    }

    /// Each slot that is not skipped, with its column.
    pub(crate) fn wanted(&self) -> impl Iterator<Item = (usize, usize)> {
        self.columns.iter().copied().enumerate().filter(|&(slot, _)| self.forms[slot] != Form::Skipped)
    }

    /// The same slots, of which only these are read.
    pub(crate) fn only(&self, slots: impl Iterator<Item = usize>) -> Self {
        let mut forms = vec![Form::Skipped; self.forms.len()];
        slots.for_each(|slot| forms[slot] = self.forms[slot]);
        Self { columns: self.columns.clone(), forms }
    }

    /// Rows enough for a batch of this width to be worth its overhead, and to stay in cache.
    pub(crate) fn batch_rows(&self) -> usize {
        ((1 << 16) / (self.columns.len() + 1)).max(64)
    }
}
