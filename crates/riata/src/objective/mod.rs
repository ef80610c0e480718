//! The loss as a function of the coefficients: its value, gradient and Hessian in every fold.
//!
//! The solver sees the data only through the `Objective` trait, and holds nothing as long as the rows. There are three
//! implementations: `from_rows`, `from_grams` for tall data under squared error, and `from_stream`.
//!
//! Everything here is on a fold's standardised scale. A coefficient is named by its slot: see `Problem`.

mod cv_problem;
mod evaluation;
mod from_grams;
mod from_rows;
mod from_stream;
mod gram;
mod hessian;
mod leave_one_out;
mod operator;
mod problem;
mod quantized;
mod reader;
mod rotation;
mod scaling;
mod scanner;
mod shared;
mod store;
mod team;
mod tile;

pub(crate) use cv_problem::{CellGrams, CvProblem};
pub(crate) use from_stream::{Ask, Inquiry};
pub(crate) use gram::{cell_grams, grams_suffice};
pub(crate) use leave_one_out::leave_one_out;
pub(crate) use operator::{Packed, Product};
pub(crate) use rotation::Rotation;
use scaling::{Moments, Scaling};
use store::Store;

use crate::Result;
use crate::data::design::LARGEST_VALUE;
use crate::family::Measure;
use crate::linalg::triangle::Triangle;
use crate::runtime::Workers;
pub(crate) use problem::{Group, Layout, Problem};

/// Coefficients on a working set, with the training loss and its gradient there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Iterate {
    pub coefficients: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
    /// See `family::Totals`.
    pub pearson: f64,
}

impl Iterate {
    /// Becomes a copy of `other`, without allocating.
    pub fn copy_from(&mut self, other: &Self) {
        self.coefficients.clone_from(&other.coefficients);
        self.gradient.clone_from(&other.gradient);
        self.loss = other.loss;
        self.pearson = other.pearson;
    }
}

/// A request for the loss and the gradient at an iterate's coefficients.
pub(crate) struct Query<'a> {
    pub fold: usize,
    pub slots: &'a [usize],
    pub iterate: &'a mut Iterate,
}

/// Lets a scan estimate gradients, provided that it finds every slot with `scaled gradient * reach > level`.
#[derive(Clone, Copy)]
pub(crate) struct Sieve<'a> {
    pub reach: &'a [f32],
    pub level: f32,
}

/// A request for the gradient in every column, for the KKT check.
pub(crate) struct Scan<'a> {
    pub fold: usize,
    /// 0 asks for the gradient itself. Above 0, its size will do, overstated by about this much at most.
    pub slack: f64,
    pub sieve: Option<Sieve<'a>>,
    /// What the gradient is multiplied by, to bring it within the range of `out`.
    pub scale: f64,
    /// By slot.
    pub out: &'a mut [f32],
}

/// What the cost model needs to know. The unit of cost is one value of a dense column in a sweep.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    pub rows: f64,
    /// Whether, on long blocks, evaluating the loss a few times is likely to be cheaper than sweeping.
    pub favours_evaluation: bool,
    pub sweep: f64,
    pub hessian_column: f64,
    /// The memory that all the folds' sweeps take for their copies of the columns.
    pub packed_bytes: usize,
}

/// Products with the Hessian `X' W X` that never form it, for coordinate descent. They need the rows in memory.
pub(crate) trait HessianOperator {
    fn costs(&self, fold: usize, slots: &[usize]) -> Costs;

    /// The number of values stored in each column.
    fn lengths(&self, slots: &[usize]) -> Vec<usize>;

    fn pack(&self, fold: usize, slots: &[usize]) -> Packed<'_>;
}

/// The loss on each fold's training rows. Every method but `evaluate` refers to the fold's last evaluated iterate.
pub(crate) trait Objective: Send + Sync {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()>;

    fn gradient(&self, fold: usize, slots: &[usize]) -> Vec<f64>;

    /// The gradient in some columns if their coefficients, which are these, were set to zero.
    fn gradient_without(&self, fold: usize, slots: &[usize], coefficients: &[f64]) -> Vec<f64>;

    fn scan(&mut self, scans: &mut [Scan<'_>], workers: Workers) -> Result<()>;

    /// All that `score` needs to know of the iterate. It is linear in the coefficients, so the relaxed lasso can blend
    /// it.
    fn state(&self, fold: usize) -> &[f64];

    /// The measure on the held-out rows, at a state.
    fn score(&self, fold: usize, measure: Measure, state: &[f64]) -> f64;

    fn validation(&self, fold: usize, measure: Measure) -> f64 {
        self.score(fold, measure, self.state(fold))
    }

    /// By fold, the mean over rows and outputs of the curvature's diagonal: 1 for squared error.
    fn typical_curvatures(&self) -> Result<Vec<f64>>;

    /// Two random projections of each column, which tell columns apart unless they are copies.
    fn fingerprints(&self, fold: usize, places: &[usize]) -> [Vec<f64>; 2];

    /// Takes the present iterate as the one at which the methods below give the Hessian.
    ///
    /// With `together`, the iterate of the first of these folds is used for them all.
    fn take_curvature(&mut self, folds: &[usize], together: bool, workers: Workers) -> Result<()>;

    /// Whether the folds' Hessians are much cheaper together, and little worse.
    fn shares_curvature(&self) -> bool {
        false
    }

    /// Adds to `hessian` the rows of the slots that it lacks.
    fn hessian(&self, fold: usize, slots: &[usize], hessian: &mut Triangle, workers: Workers) -> Result<()>;

    /// The Hessian's diagonal, without the terms that couple rows or outputs. So it may be too high.
    fn hessian_diagonal(&self, fold: usize, slots: &[usize]) -> Vec<f64>;

    fn hessian_operator(&self) -> Option<&dyn HessianOperator> {
        None
    }
}

/// Bad values show in the mean squares, which spares a pass over X to look for them.
fn require_usable(problem: &Problem, squares: &[f64]) -> Result<()> {
    if squares.iter().all(|&square| square <= LARGEST_VALUE) {
        return Ok(());
    }
    problem.design.require_usable(problem.names)
}

/// A fixed number between -1 and 1 that looks random in its arguments.
pub(crate) fn noise(index: usize, stream: usize) -> f64 {
    use rand::{RngExt, SeedableRng};
    2.0 * rand_xoshiro::SplitMix64::seed_from_u64((2 * index + stream) as u64).random::<f64>() - 1.0
}

/// Writes a gradient as a `Scan` wants it.
#[inline(always)]
fn narrow(gradient: impl Iterator<Item = f64>, scale: f64, out: &mut [f32]) {
    out.iter_mut().zip(gradient).for_each(|(out, value)| *out = (value * scale) as f32);
}
