//! The data's side of a fit: it takes coefficients and gives back sums.
//!
//! The solver holds nothing as long as the rows. All that this module takes or returns is on a
//! member's standardised scale, and coefficients are named by their slots.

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
mod tile;

pub(crate) use cv_problem::Study;
pub(crate) use from_stream::{Ask, Inquiry};
pub(crate) use gram::{cell_grams, summaries_suffice};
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

/// Coefficients on some columns, and the training loss there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Point {
    pub coefficients: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
    /// See `family::Totals`.
    pub pearson: f64,
}

impl Point {
    /// Becomes a copy, in the memory that it has.
    pub fn copy_from(&mut self, other: &Self) {
        self.coefficients.clone_from(&other.coefficients);
        self.gradient.clone_from(&other.gradient);
        (self.loss, self.pearson) = (other.loss, other.pearson);
    }
}

/// A request to fill in a point from its coefficients.
pub(crate) struct Query<'a> {
    pub member: usize,
    pub slots: &'a [usize],
    pub point: &'a mut Point,
}

/// With this, estimates will do, if they show every slot whose scaled gradient times its reach is above `level`.
#[derive(Clone, Copy)]
pub(crate) struct Sieve<'a> {
    pub reach: &'a [f32],
    pub level: f32,
}

/// A request for the gradient in every column.
pub(crate) struct Scan<'a> {
    pub member: usize,
    /// Above zero, the gradient's size will do, overstated by about this much at most, or estimated for a sieve.
    pub slack: f64,
    pub sieve: Option<Sieve<'a>>,
    /// What the gradient is multiplied by, to bring it within the range of `out`.
    pub scale: f64,
    /// By slot.
    pub out: &'a mut [f32],
}

/// The work in using some columns, counted in the values of a dense column that a sweep visits.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    pub rows: f64,
    pub sweep: f64,
    pub hessian_column: f64,
    /// The memory that all the members' sweeps take for their copies of the columns.
    pub packed_bytes: usize,
}

/// The Hessian as the square of a matrix, for those who have the rows at hand.
pub(crate) trait Rooted {
    fn costs(&self, member: usize, slots: &[usize]) -> Costs;

    /// The number of values stored in each column.
    fn lengths(&self, slots: &[usize]) -> Vec<usize>;

    fn pack(&self, member: usize, slots: &[usize]) -> Packed<'_>;
}

/// Sums over each member's training rows. All but `evaluate` speak of its last evaluated point.
pub(crate) trait Sums: Send + Sync {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()>;

    fn gradient(&self, member: usize, slots: &[usize]) -> Vec<f64>;

    /// The gradient in some columns if their coefficients, which are these, were set to zero.
    fn gradient_without(&self, member: usize, slots: &[usize], coefficients: &[f64]) -> Vec<f64>;

    fn scan(&mut self, scans: &mut [Scan<'_>], workers: Workers) -> Result<()>;

    /// All that `score` needs to know of the point. A blend of points has that blend of states.
    fn state(&self, member: usize) -> &[f64];

    /// The measure on the held-out rows, at a state.
    fn score(&self, member: usize, measure: Measure, state: &[f64]) -> f64;

    fn validation(&self, member: usize, measure: Measure) -> f64 {
        self.score(member, measure, self.state(member))
    }

    /// By member, the mean over rows and outputs of the curvature's diagonal: 1 for squared error.
    fn typical_curvatures(&self) -> Result<Vec<f64>>;

    /// Two random projections of each column, which tell columns apart unless they are copies.
    fn fingerprints(&self, member: usize, places: &[usize]) -> [Vec<f64>; 2];

    /// Fixes the point whose Hessian the methods below describe.
    ///
    /// With `together`, the first member's point stands in for them all.
    fn take_curvature(&mut self, members: &[usize], together: bool, workers: Workers) -> Result<()>;

    /// Whether the members' Hessians are much cheaper together, and little worse.
    fn shares_curvature(&self) -> bool {
        false
    }

    /// Adds to `hessian` the rows of the slots that it lacks.
    fn hessian(&self, member: usize, slots: &[usize], hessian: &mut Triangle, workers: Workers) -> Result<()>;

    /// Without any coupling, so perhaps too high.
    fn hessian_diagonal(&self, member: usize, slots: &[usize]) -> Vec<f64>;

    fn rooted(&self) -> Option<&dyn Rooted> {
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
