//! Tables for Riata: reading them, giving their columns roles, and filling their gaps.
//!
//! The command line and Python both come through here, so a file and a data frame give one model.

mod applying;
mod delimited;
mod dialect;
mod files;
mod fitting;
mod frame;
mod reader;
mod table;

pub use applying::Applier;
pub use delimited::Delimited;
pub use files::{load_model, save_model, write_atomically};
pub use fitting::{Missing, Roles, read_for_fit};
pub use frame::{Cells, Frame};
pub use reader::{Batch, Reader, Request};
pub use table::{RowValues, Table};
