//! Tables for Riata: reading them, telling what their columns hold, and turning those into a design.
//!
//! The command line and Python both come through here, so a file and a data frame give one model.
//! A [`Reader`] yields cells. [`read_for_fit`] infers each column's kind from them, and an
//! [`Applier`] takes the kinds from a model. Both then encode the cells in the same way.

mod applying;
mod batch;
mod checks;
mod encoder;
mod evidence;
mod files;
mod flags;
mod formats;
mod heading;
mod inference;
mod levels;
mod limits;
mod memory;
mod na;
mod outcome;
mod pipeline;
mod reader;
mod request;
mod roles;
mod row_numbers;
mod row_slots;
mod row_values;
mod spelling;
mod table;

pub use applying::{Applier, Rows, Wanted};
pub use files::{load_model, require_readable, save_model, write_atomically};
pub use formats::{Cells, Frame, Purpose, Reading, open, silence_reader_panics, with_genotypes};
pub use memory::{with_memory, with_memory_to_hold};
pub use pipeline::{Opened, Pieces, Reply, StreamedFile, Task, Training, fit_pieces, open_for_fit, read_for_fit};
pub use reader::Reader;
pub use roles::{Missing, Roles};
pub use row_numbers::RowNumbers;
pub use row_values::RowValues;
pub use spelling::{DateOrder, Decimal};
pub use table::Table;
