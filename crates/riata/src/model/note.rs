//! Something that a user should know about the data or the fit.

use std::fmt;

use serde::{Deserialize, Serialize};

const MOST_NAMED: usize = 8;

/// How much a note matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// It says what was done, or what might suit better.
    Info,
    /// It casts doubt on the result.
    Check,
    /// A predictor may give the target away, so there is no verdict on performance.
    Leak,
}

/// Something that a user should know. Its text names columns and counts, and is safe to save and share.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Saved")]
#[non_exhaustive]
pub struct Note {
    /// How much it matters.
    pub severity: Severity,
    /// One or more sentences.
    pub text: String,
    /// If the text names only the first of a list, all of that list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    /// The cells that it is about. They may identify someone, so they are for standard error and are never saved.
    #[serde(skip)]
    pub cells: Option<String>,
}

impl Note {
    /// A note that is about no cell in particular.
    pub fn new(severity: Severity, text: impl Into<String>) -> Self {
        Self { severity, text: text.into(), items: Vec::new(), cells: None }
    }

    /// The same, of the lowest severity.
    pub fn info(text: impl Into<String>) -> Self {
        Self::new(Severity::Info, text)
    }

    /// A note that names the first few of some items between two texts, unless there are none.
    pub fn listing(opening: &str, items: &[impl AsRef<str>], closing: &str) -> Option<Self> {
        let mut note = Self::info(format!("{opening}: {}.{closing}", crate::list_some(items, MOST_NAMED)));
        if items.len() > MOST_NAMED {
            note.items = items.iter().map(|item| item.as_ref().to_owned()).collect();
        }
        (!items.is_empty()).then_some(note)
    }

    /// Names the first few of the cells that it is about.
    #[must_use]
    pub fn about(self, cells: &[impl AsRef<str>]) -> Self {
        Self { cells: (!cells.is_empty()).then(|| crate::list_some(cells, MOST_NAMED)), ..self }
    }

    /// The text and then the cells, for standard error.
    pub fn with_cells(&self) -> String {
        self.cells.as_ref().map_or_else(|| self.text.clone(), |cells| format!("{} See {cells}.", self.text))
    }
}

/// The cells do not count, so that a model equals its saved copy.
impl PartialEq for Note {
    fn eq(&self, other: &Self) -> bool {
        self.severity == other.severity && self.text == other.text
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

/// A note in a model file.
#[derive(Deserialize)]
#[serde(untagged)]
enum Saved {
    Typed {
        severity: Severity,
        text: String,
        #[serde(default)]
        items: Vec<String>,
    },
    /// Formats 1 and 2 told a note's severity by its first word.
    Text(String),
}

impl From<Saved> for Note {
    fn from(saved: Saved) -> Self {
        match saved {
            Saved::Typed { severity, text, items } => Self { items, ..Self::new(severity, text) },
            Saved::Text(text) if text.starts_with("Check ") => Self::new(Severity::Check, text),
            Saved::Text(text) => Self::info(text),
        }
    }
}
