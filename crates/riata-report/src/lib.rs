//! A model in words and in JSON, for the command line and for Python.

mod comparison;
mod json;
mod layout;
mod summary;

pub use comparison::comparison_summary;
pub use json::model_json;
pub use layout::printable;
pub use summary::{ONE_SCREEN, performance_summary, summary};
