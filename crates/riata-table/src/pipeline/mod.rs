//! From a table to a fit. A table in memory is a stream of one piece with one block, so there is one pipeline.
//!
//! Passes gather [`Evidence`] from every block and change nothing. From that, `rows` and `columns` write a [`Recipe`],
//! by which every block is then read. `held` and `stream` differ only in where the blocks come from.

mod columns;
mod files;
mod gaps;
mod held;
mod inspection;
mod layout;
mod look;
mod recipe;
mod rows;
mod setup;
mod stream;
mod task;
mod variables;

pub use files::{Opened, StreamedFile, open_for_fit};
pub use held::{Training, read_for_fit};
use look::{Evidence, Look};
use recipe::Recipe;
use riata::{Model, Note, Origin, Result};
use setup::Setup;
pub use stream::{Pieces, fit_pieces};
pub use task::{Reply, Task};
use variables::Variable;

use crate::evidence::{Place, Spread};
use crate::table::Table;

/// A table's blocks, wherever they are.
trait Passes {
    /// The merged evidence of all the blocks, in order.
    fn look(&self, recipe: &Recipe, look: Look) -> Result<Evidence>;

    /// Where a row is, in words.
    fn describe(&self, place: Place) -> String;
}

/// What a model should know of its table.
#[derive(Debug)]
struct Record {
    notes: Vec<Note>,
    /// Of the encoded training rows.
    spread: Spread,
    origin: Origin,
}

impl Record {
    fn annotate(&self, table: &Table, model: &mut Model) {
        for index in 0..model.selected.len() {
            let column = model.selected[index].column;
            let is_measured = model.term_of(column).is_measured();
            let slot = table.slots.get(&column).filter(|_| is_measured);
            model.selected[index].range = slot.map(|&slot| (self.spread.lows[slot], self.spread.highs[slot]));
        }
        for logged in &mut model.logs {
            logged.fill = table.slots.get(&logged.column).map_or(logged.fill, |&slot| self.spread.mean(slot));
        }
        model.notes.splice(..0, self.notes.iter().cloned());
        model.origin = self.origin.clone();
    }
}
