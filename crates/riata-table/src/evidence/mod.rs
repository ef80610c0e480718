//! Summaries of a block of rows that add up over blocks. They are all that is known of a table when it is judged.

mod keys;
mod pairs;
mod spread;
mod tails;
mod tally;
mod totals;

pub(crate) use keys::Keys;
pub(crate) use pairs::{Pairs, Trends};
pub(crate) use spread::Spread;
pub(crate) use tails::{Body, End, Extreme, Tails};
pub(crate) use tally::{Tally, is_blank};
pub(crate) use totals::{LastRows, Totals};

/// A row, by its piece and its position there.
pub(crate) type Place = (usize, u64);
