//! The solvers, which take every fold from its solution at one lambda to its solution at the next.
//!
//! `exact` is a proximal Newton method with a certificate, and `network` is the neural lasso. They share the state of a
//! fold (`fold_state`), its working set, and the screening of the columns outside that set.

mod centring;
mod duplicates;
mod exact;
mod fold_path;
mod fold_state;
mod grid_point;
mod network;
mod screening;
mod working_set;

pub(crate) use exact::ExactSolver;
pub(crate) use fold_path::{BLENDS, FoldPath, Metrics, PathPoint, Record, Refit};
pub use grid_point::Convention;
pub(crate) use grid_point::GridPoint;
pub use network::History;
pub(crate) use network::{Network, Trainer, USUAL_RATE};

use crate::objective::Objective;
use crate::{Result, Solution};

/// A solver that `path` can drive down a grid. It moves all folds together, so that they share passes over the data.
pub(crate) trait PathSolver {
    fn advance(&mut self, grid_point: GridPoint) -> Result<Vec<Metrics>>;

    /// Whether it can go no lower, as when a network has used all its epochs.
    fn is_spent(&self) -> bool {
        false
    }

    /// Notes that the present lambda is next to the best so far. The solver may then give `FoldPath::held_out`.
    fn mark_minimum(&mut self) {}

    fn finish(&mut self) -> Result<Vec<FoldPath>>;
}

/// A solver whose present coefficients can be read, which the relaxed lasso needs for its refits.
pub(crate) trait FoldStates {
    fn states(&self) -> (Vec<&fold_state::FoldState>, &dyn Objective);
}
