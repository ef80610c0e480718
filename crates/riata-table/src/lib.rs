//! Tables for Riata: reading them, telling what their columns hold, and turning those into a design.
//!
//! The command line and Python both come through here, so a file and a data frame give one model.
//! A [`Reader`] yields cells. [`read_for_fit`] infers each column's kind from them, and an
//! [`Applier`] takes the kinds from a model. Both then encode the cells in the same way.

mod applying;
mod batch;
mod encoder;
mod files;
mod fitting;
mod flags;
mod formats;
mod heading;
mod inference;
mod levels;
mod limits;
mod memory;
mod reader;
mod request;
mod roles;
mod row_slots;
mod row_values;
mod spelling;
mod streaming;
mod table;
mod tally;

pub use applying::{Applier, Rows, Wanted};
pub use files::{load_model, require_readable, save_model, write_atomically};
pub use fitting::{Training, read_for_fit};
pub use formats::{Cells, Frame, Purpose, Reading, open, with_genotypes};
pub use memory::with_memory;
pub use reader::Reader;
pub use roles::{Missing, Roles};
pub use row_values::RowValues;
pub use spelling::{DateOrder, Decimal};
pub use streaming::{Opened, Pieces, Reply, StreamedFile, Task, fit_pieces, open_for_fit};
pub use table::Table;

fn plural(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
