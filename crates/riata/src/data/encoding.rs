//! Variables that are not plain numbers, and the columns of the design that stand for them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One value of a category.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// How it is written; `None` for the level of the missing cells.
    pub name: Option<String>,
    /// The training rows that have it.
    pub rows: usize,
}

impl Level {
    /// The name to show.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("(missing)")
    }
}

/// How a variable's values become numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    /// 1 for yes or true, and 0 for no or false.
    YesNo,
    /// Days since the start of 1970.
    Date {
        /// Whether `01/02/2024` is in February, if the training rows had such dates.
        day_first: Option<bool>,
        /// The middle of the training rows' years. A year of two digits is the one nearest to it.
        middle_year: i32,
    },
    /// With two levels, one column that marks the second. With more, a column for each.
    Category {
        /// The levels.
        levels: Vec<Level>,
        /// The level that the others' effects are shown against.
        reference: usize,
    },
    /// 1 where another variable is missing.
    Gap {
        /// That variable's name.
        of: String,
    },
}

impl Kind {
    fn is_one_hot(&self) -> bool {
        matches!(self, Self::Category { levels, .. } if levels.len() > 2)
    }

    fn is_measured(&self) -> bool {
        matches!(self, Self::Date { .. })
    }

    /// The number of columns that it makes.
    fn width(&self) -> usize {
        match self {
            Self::Category { levels, .. } if self.is_one_hot() => levels.len(),
            Self::Category { .. } | Self::YesNo | Self::Date { .. } | Self::Gap { .. } => 1,
        }
    }
}

/// A variable that is not a plain number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    /// Its name.
    pub name: String,
    /// The first of its columns in the design.
    pub column: usize,
    /// How it is encoded.
    #[serde(flatten)]
    pub kind: Kind,
}

impl Encoding {
    /// The levels that have a column; none unless it is a category.
    pub fn coded_levels(&self) -> &[Level] {
        match &self.kind {
            Kind::Category { levels, .. } => &levels[usize::from(levels.len() == 2)..],
            _ => &[],
        }
    }

    /// Its columns in the design.
    pub fn columns(&self) -> Range<usize> {
        self.column..self.column.saturating_add(self.kind.width())
    }
}

/// A term of the model: one variable as the user knows it, and the columns of the design that stand for it.
///
/// Its [`Kind`] is the transform, fitted on the training rows, that made those columns. They enter or leave together.
#[derive(Clone, Debug)]
pub struct Term<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its columns in the design.
    pub columns: Range<usize>,
    /// How it is encoded, unless it is a plain number.
    pub kind: Option<&'a Kind>,
}

impl<'a> Term<'a> {
    /// Whether it has a column for every level of a category. Each row then has a 1 in at most one of them.
    pub fn is_one_hot(&self) -> bool {
        self.kind.is_some_and(Kind::is_one_hot)
    }

    /// Whether it is a number or a date, and so has a range and can bend.
    pub fn is_measured(&self) -> bool {
        self.kind.is_none_or(Kind::is_measured)
    }

    /// The table's column that it is read from.
    pub fn column_name(&self) -> &'a str {
        if let Some(Kind::Gap { of }) = self.kind { of } else { self.name }
    }
}

/// The number of columns, and the encodings among them in rising order.
#[derive(Clone, Copy)]
pub(crate) struct Schema<'a> {
    pub width: usize,
    pub encodings: &'a [Encoding],
}

impl<'a> Schema<'a> {
    fn encoding_of(self, column: usize) -> Option<&'a Encoding> {
        let after = self.encodings.partition_point(|encoding| encoding.columns().end <= column);
        self.encodings.get(after).filter(|encoding| encoding.column <= column)
    }

    /// How the variable that has this column is encoded, unless it is a plain number.
    pub fn kind_of(self, column: usize) -> Option<&'a Kind> {
        self.encoding_of(column).map(|encoding| &encoding.kind)
    }

    /// All the columns of the variable that has this one.
    pub fn variable_of(self, column: usize) -> Range<usize> {
        self.encoding_of(column).map_or(column..column + 1, Encoding::columns)
    }

    /// As [`Term::is_one_hot`], for the term that has this column.
    pub fn is_one_hot(self, column: usize) -> bool {
        self.encoding_of(column).is_some_and(|encoding| encoding.kind.is_one_hot())
    }

    /// As [`Term::is_measured`], for the term that has this column.
    pub fn is_measured(self, column: usize) -> bool {
        self.kind_of(column).is_none_or(Kind::is_measured)
    }

    /// Whether the column says where the variable before it is missing.
    pub fn is_indicator(self, column: usize) -> bool {
        self.encoding_of(column).is_some_and(|encoding| matches!(encoding.kind, Kind::Gap { .. }))
    }

    /// Each variable's columns.
    pub fn variables(self) -> impl Iterator<Item = Range<usize>> {
        let at = move |column: usize| (column < self.width).then(|| self.variable_of(column));
        std::iter::successors(at(0), move |last| at(last.end))
    }

    pub fn term_of(self, names: &'a [String], column: usize) -> Term<'a> {
        let encoding = self.encoding_of(column);
        Term {
            name: encoding.map_or(&names[column], |encoding| &encoding.name),
            columns: self.variable_of(column),
            kind: encoding.map(|encoding| &encoding.kind),
        }
    }

    /// Whether the encodings are in order, apart, and within the columns.
    pub fn is_sound(self) -> bool {
        let is_whole = |encoding: &Encoding| match &encoding.kind {
            Kind::Category { levels, reference } => levels.len() >= 2 && *reference < levels.len(),
            _ => true,
        };
        self.encodings.iter().all(is_whole)
            && self.encodings.is_sorted_by(|a, b| a.columns().end <= b.column)
            && self.encodings.last().is_none_or(|last| last.columns().end <= self.width)
    }
}
