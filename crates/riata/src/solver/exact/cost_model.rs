//! Chooses the inner solver: Newton steps on a factored Hessian, sweeps of coordinate descent, or quasi-Newton steps.
//!
//! A factor solves a quadratic model in one step, but costs `O(n^2)` for each column that joins. A sweep costs one pass
//! over the working set, but correlated columns need many. Costs are counted in sweeps. Sweeps start when they are
//! expected to be cheaper, and stop once they have in fact cost more than the factor would have.
//!
//! Sweeps gain most from updating one coefficient at a time. Where the blocks are long, or there is no l1 to make them
//! zero, quasi-Newton steps are tried in their place first.
//!
//! The constants are empirical. They affect speed only, never the certificate.

use super::ExactSolver;
use crate::objective::Costs;
use crate::penalty::Strength;
use crate::solver::working_set::WorkingSet;

const MOST_SWEEPS: usize = 5000;

/// Packing the columns and evaluating the result cost about this many sweeps.
const OVERHEAD: f64 = 4.0;

/// After sweeps have served this many lambdas, the Hessian is freed.
const PROBATION: usize = 12;

/// On a grid of 100 values, the working set grows by about one column in this many at each.
const COLUMNS_PER_JOINER: f64 = 30.0;

/// Factors on the cost of the Cholesky factor, which must be renewed whenever the penalty's Hessian changes.
///
/// A group changes it at every step, and a ridge part at every lambda.
const GROUP_RENEWALS: f64 = 8.0;
const RIDGE_RENEWALS: f64 = 1.3;

/// For a loss other than squared error, the Hessian's entries are computed about this many times along a path.
const HESSIAN_RENEWALS: f64 = 3.0;

/// Uncorrelated columns take about this many sweeps when they are few, and when they are as many as the rows.
const FEWEST_SWEEPS: f64 = 10.0;
const SWEEPS_WHEN_SQUARE: f64 = 40.0;

/// Up to this many coefficients, a loss other than squared error keeps the factor on tall data.
const FEW_COEFFICIENTS: usize = 256;

/// A quasi-Newton step, with its evaluation, costs about this many sweeps.
const SWEEPS_PER_STEP: f64 = 2.0;

/// With an l1 penalty, quasi-Newton steps are tried only if the blocks have this many coefficients on average.
const LONG_BLOCK: usize = 3;

/// With an l1 penalty, sweeps take over once one lambda has needed this many quasi-Newton steps.
const MOST_STEPS: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum InnerSolver {
    #[default]
    Factor,
    Sweeps,
    QuasiNewton,
}

#[derive(Default)]
pub(super) struct CostModel {
    pub choice: InnerSolver,
    /// Overrules the choice, so that a test can run the same problem through every solver.
    pub forced: Option<InnerSolver>,
    /// Whether quasi-Newton steps have proved too slow, or `memory` leaves no room for their pairs.
    pub bars_quasi_newton: bool,
    /// Whether `memory` leaves no room for a matrix of the present size.
    pub is_short_of_memory: bool,
    pub packed_bytes: usize,
    /// What the factor would cost at this lambda, in sweeps.
    allowance: f64,
    /// Sweeps made beyond the allowances of the earlier lambdas.
    debt: f64,
    penalties_swept: usize,
    size: usize,
    /// Sweeps have failed, and are not tried again below this size.
    barred_below: usize,
}

impl CostModel {
    /// Chooses for the next step. `is_new` says that it is the first step at a new lambda.
    pub fn review(&mut self, set: &WorkingSet, strength: Strength, is_quadratic: bool, costs: Costs, is_new: bool) {
        self.packed_bytes = costs.packed_bytes;
        let known = std::mem::replace(&mut self.size, set.slots.len());
        let size = self.size as f64;
        let for_groups = if set.penalty.groups.is_empty() { 1.0 } else { GROUP_RENEWALS };
        let for_ridge = if strength.l2 > 0.0 { RIDGE_RENEWALS } else { 1.0 };
        let renewals = if is_quadratic { 1.0 } else { HESSIAN_RENEWALS };
        // A column that joins costs its row of the Hessian, and two triangular solves for the factor.
        let for_factor = for_groups * for_ridge * 2.0 * size * size;
        let per_column = renewals * (costs.hessian_column + for_factor) / costs.sweep;
        // Many columns that join at once are multiplied in batches, at about a quarter of the cost each.
        let allowance = per_column * (size / COLUMNS_PER_JOINER).max(0.25 * (size - known as f64));
        if is_new {
            self.debt = (self.debt - std::mem::take(&mut self.allowance)).max(0.0);
            self.penalties_swept += usize::from(self.choice != InnerSolver::Factor);
        }
        self.allowance = self.allowance.max(allowance);
        let expected = FEWEST_SWEEPS + (SWEEPS_WHEN_SQUARE - FEWEST_SWEEPS) * (size / costs.rows).min(1.0);
        // On tall data with few coefficients, most of the cost is the loss itself, which the factor evaluates least often.
        let is_ruled_by_loss = !is_quadratic && self.size <= FEW_COEFFICIENTS && costs.rows >= 4.0 * size;
        let pays =
            per_column * size / COLUMNS_PER_JOINER > expected && self.size >= self.barred_below && !is_ruled_by_loss;
        // A ridge part bounds the condition number, however many the columns.
        let is_well_conditioned = costs.favours_evaluation || strength.l2 > 0.0;
        let has_long_blocks = self.size >= LONG_BLOCK * set.blocks.len() && is_well_conditioned;
        let suits_quasi_newton =
            strength.l1 == 0.0 || (has_long_blocks && set.penalty.concave.is_none() && !set.penalty.has_limits());
        let choice = match self.choice {
            InnerSolver::Factor if !pays && !self.must_sweep() => InnerSolver::Factor,
            InnerSolver::Sweeps if !is_new => InnerSolver::Sweeps,
            _ if suits_quasi_newton && !self.bars_quasi_newton => InnerSolver::QuasiNewton,
            InnerSolver::QuasiNewton if !is_new => InnerSolver::QuasiNewton,
            _ => InnerSolver::Sweeps,
        };
        self.choice = self.forced.unwrap_or(choice);
    }

    /// Charges for one quasi-Newton step. `steps` counts those at this lambda. Says whether another solver must take over.
    pub fn gives_up_quasi_newton(&mut self, steps: usize, has_stalled: bool, strength: Strength) -> bool {
        self.debt += SWEEPS_PER_STEP;
        let is_beaten_by_factor = self.patience() == 1;
        let is_beaten_by_sweeps = strength.l1 > 0.0 && steps > MOST_STEPS;
        let must_switch = (has_stalled || is_beaten_by_factor || is_beaten_by_sweeps) && self.forced.is_none();
        if must_switch {
            self.bars_quasi_newton = !is_beaten_by_factor;
            self.choice = InnerSolver::Sweeps;
            if is_beaten_by_factor || strength.l1 == 0.0 {
                self.give_up(false);
            }
        }
        must_switch
    }

    fn must_sweep(&self) -> bool {
        self.size > ExactSolver::LARGEST_HESSIAN || self.is_short_of_memory || self.forced == Some(InnerSolver::Sweeps)
    }

    pub fn is_proven(&self) -> bool {
        self.penalties_swept > PROBATION
    }

    /// The most sweeps before going back to the factor. That limit grows with the lambdas swept, as the factor must
    /// catch up.
    pub fn patience(&self) -> usize {
        let allowances = 2.0 + 0.15 * self.penalties_swept.min(3 * PROBATION) as f64;
        let left = (allowances * self.allowance - self.debt) as usize;
        if self.must_sweep() { MOST_SWEEPS } else { left.clamp(1, MOST_SWEEPS) }
    }

    pub fn spend(&mut self, sweeps: usize) {
        self.debt += sweeps as f64 + OVERHEAD;
    }

    /// Goes back to the factor, because sweeps are too slow on these columns. If it may not fit in memory, only as a
    /// last resort.
    pub fn give_up(&mut self, is_last_resort: bool) {
        if is_last_resort || !self.must_sweep() {
            let barred_below = (2 * self.size).min(ExactSolver::LARGEST_HESSIAN);
            let Self { size, forced, bars_quasi_newton, .. } = *self;
            *self = Self { size, barred_below, forced, bars_quasi_newton, ..Self::default() };
        }
    }
}
