//! How much memory a table may take.

use riata::support::available_memory;
use riata::{ByteSize, Options};

fn with_at_most(share: f64, options: &Options) -> Options {
    let most = ByteSize((share * available_memory().0 as f64) as u64);
    options.clone().memory(options.memory.map_or(most, |given| given.min(most)))
}

/// The options with `memory` set, to at most half of what the process can still take. A larger table is streamed.
pub fn with_memory(options: &Options) -> Options {
    with_at_most(0.5, options)
}

/// The same for a table that cannot be streamed, and so may take more.
pub fn with_memory_to_hold(options: &Options) -> Options {
    // The cells are two thirds of a table's estimate, and their buffer may have twice their size while it grows.
    with_at_most(0.7, options)
}
