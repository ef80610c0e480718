//! What every kind of table provides.

use riata::{Error, Label, Result, find_column};

/// Which columns to read, and how. Columns are numbered as in the header.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Columns that must hold numbers.
    pub numeric: Vec<usize>,
    /// Columns whose cells are numbers where they can be, and text otherwise.
    pub mixed: Vec<usize>,
    /// Columns that are kept as they were written.
    pub verbatim: Vec<usize>,
    /// Codes that mean a missing value, beyond the usual ones.
    pub na: Vec<String>,
}

/// Some rows of a table.
#[derive(Debug, Default)]
pub struct Batch {
    /// The numeric columns, row after row, with NaN for a missing cell.
    pub numbers: Vec<f64>,
    /// Each mixed column, with `None` for a missing cell.
    pub mixed: Vec<Vec<Option<Label>>>,
    /// Each verbatim column.
    pub verbatim: Vec<Vec<String>>,
    /// Each row's position in its source, for messages.
    pub positions: Vec<u64>,
}

impl Batch {
    pub(crate) fn new(request: &Request) -> Self {
        Self {
            mixed: vec![Vec::new(); request.mixed.len()],
            verbatim: vec![Vec::new(); request.verbatim.len()],
            ..Self::default()
        }
    }
}

/// A source of rows under a header.
pub trait Reader {
    /// What to call the table in a message.
    fn name(&self) -> &str;

    /// The columns' names.
    fn header(&self) -> &[String];

    /// The next rows, at most `limit` of them. None are left when the batch is empty.
    fn read(&mut self, request: &Request, limit: usize) -> Result<Batch>;

    /// A position in words, such as `line 7`.
    fn describe(&self, position: u64) -> String;

    /// An error about one cell.
    fn fault(&self, position: u64, column: usize, problem: &str) -> Error {
        Error::Data(format!(
            "{}, {}, column '{}': {problem}",
            self.name(),
            self.describe(position),
            self.header()[column]
        ))
    }

    /// The column with this name.
    fn find(&self, name: &str) -> Result<usize> {
        find_column(self.header(), name).map_err(|message| Error::Data(format!("{}: {message}", self.name())))
    }
}

impl Request {
    /// Whether a trimmed cell stands for a missing value.
    pub(crate) fn is_missing(&self, text: &str) -> bool {
        const USUAL: [&str; 9] = ["", "na", "n/a", "#n/a", "nan", "null", ".", "?", "-"];
        USUAL.iter().copied().chain(self.na.iter().map(|code| code.trim())).any(|code| code.eq_ignore_ascii_case(text))
    }

    /// The user's codes that are numbers, so that `999` also covers `999.0`.
    pub(crate) fn missing_numbers(&self) -> Vec<f64> {
        self.na.iter().filter_map(|code| code.trim().parse().ok()).collect()
    }
}

/// What is wrong with a number that cannot be used, if anything.
pub(crate) fn size_problem(number: f64) -> Option<String> {
    (number.abs() > riata::LARGEST_VALUE)
        .then(|| format!("{number:e} is too large; numbers may be at most {:e} in size", riata::LARGEST_VALUE))
}

pub(crate) fn text_problem(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    if text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || ",.'-".contains(c))
    {
        return format!(
            "'{shown}' is not a plain number. Write numbers with one kind of decimal mark and no thousands separators, or leave the column out with the drop option"
        );
    }
    format!(
        "'{shown}' is not a number. Correct it, list it under the na option if it means missing, or leave the column out with the drop or id option"
    )
}
