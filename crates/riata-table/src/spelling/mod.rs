//! The ways that people and programs write numbers, dates, yes, no and nothing.

mod dates;
mod numbers;
mod words;

pub use dates::DateOrder;
pub(crate) use dates::{Date, parse_date, span_of_years};
pub use numbers::Decimal;
pub(crate) use numbers::{has_unit, looks_numeric, parse_number, shown_decimal};
pub(crate) use riata::fold;
pub(crate) use words::{is_missing, is_missing_level, is_missing_number, yes_or_no};

/// A cell's text for a message: in quotes, and not too long.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    format!("'{shown}{}'", if shown.len() < text.len() { "..." } else { "" })
}
