//! How well the whole procedure predicts, measured by repeating it on other splits of the rows.

mod assess;
mod compare;
mod leave_one_out;

pub use assess::assess;
pub use compare::{Comparison, Figure, MethodResult, Protocol, compare};
pub use leave_one_out::leave_one_out;
