//! Solvers.

mod centring;
mod duplicates;
mod exact;
mod fold_path;
mod fold_state;
mod grid_point;
mod network;
mod screening;
mod working_set;

pub(crate) use exact::Exact;
pub(crate) use fold_path::{BLENDS, Record, Refit, Standing, Trace, Visit};
pub use grid_point::Convention;
pub(crate) use grid_point::Level;
pub use network::History;
pub(crate) use network::{Network, Trainer, USUAL_RATE};

use crate::objective::Sums;
use crate::{Result, Solution};

/// Moves all members of a study down a path together.
pub(crate) trait Tracer {
    fn advance(&mut self, level: Level) -> Result<Vec<Standing>>;

    /// Whether it can go no lower.
    fn is_spent(&self) -> bool {
        false
    }

    fn finish(&mut self) -> Result<Vec<Trace>>;
}

/// A tracer whose members stand at solutions of the study's own problem.
pub(crate) trait Walkers {
    fn walkers(&self) -> (Vec<&fold_state::Walker>, &dyn Sums);
}
