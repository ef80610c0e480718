//! What a call may use of the machine: threads and memory, with progress and cancelling.

mod memory;
mod workers;

pub use memory::available_memory;
pub(crate) use memory::{ALWAYS_GRANTED, Memory, Need, Reservation, bytes_of};
pub(crate) use workers::Workers;
pub use workers::{Observer, UNWATCHED};
