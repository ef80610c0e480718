//! The ways that people and programs write numbers, dates, yes, no and nothing.

mod dates;
mod numbers;
mod words;

pub use dates::DateOrder;
pub(crate) use dates::{Date, is_never_date, parse_date, span_of_years};
pub use numbers::Decimal;
pub(crate) use numbers::{has_unit, is_digits, is_limit, looks_numeric, parse_limit, parse_number, shown_decimal};
use riata::support::LARGEST_VALUE;
pub(crate) use riata::support::normalize_text;
pub(crate) use words::{is_missing, is_missing_level, is_missing_number, yes_or_no};

/// A cell's text for a message: in quotes, and not too long.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    format!("'{shown}{}'", if shown.len() < text.len() { "..." } else { "" })
}

/// What is wrong with text where a number is needed.
pub(crate) fn number_problem(text: &str) -> String {
    let shown = quoted(text);
    match text.parse::<f64>() {
        Ok(number) if number.abs() > LARGEST_VALUE => {
            format!("{text} is too large; numbers may be at most {LARGEST_VALUE:e} in size")
        }
        _ if parse_number(text, None).is_some() => {
            format!(
                "{shown} has another decimal mark than the rest of the table. Correct it, or set decimal to point or comma"
            )
        }
        _ if looks_numeric(text) => {
            format!(
                "{shown} could have a decimal mark or a thousands separator, and nothing shows which. Set decimal to point or comma"
            )
        }
        _ if is_limit(text) => format!("{shown} is a limit, and this column must have plain numbers. Correct it"),
        _ if text.starts_with(['<', '>'])
            || ["blq", "bql", "blod", "bdl", "lod", "loq", "lloq"].contains(&normalize_text(text).as_str()) =>
        {
            format!("{shown} is a detection limit with no number. Write the limit in its place, as in <0.5")
        }
        _ => format!("{shown} is not a number. Correct it, or list it under na if it means missing"),
    }
}
