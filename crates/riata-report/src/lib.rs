//! A model in words, JSON, plots and an HTML page, for the command line and for Python.

mod comparison;
mod findings;
mod json;
mod layout;
mod page;
mod plots;
mod shapes;
mod summary;
mod words;

pub use comparison::comparison_summary;
pub use json::model_json;
pub use layout::{printable, printable_json};
pub use page::{comparison_page, model_page, notebook_view};
pub use plots::{Plot, plot};
pub use summary::{ONE_SCREEN, performance_summary, summary};
