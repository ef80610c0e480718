//! The data's side of a fit: it takes coefficients and gives back sums.
//!
//! Only this module holds anything as long as the rows. Everything it takes or returns is on a
//! member's standardised scale, and coefficients are named by their slots.

mod evaluation;
mod hessian;
mod leave_one_out;
mod passes;
mod reader;
mod root;
mod rotation;
mod rows;
mod scaling;
mod shared;
mod sketch;
mod store;
mod summarized;
mod summary;
mod tile;

use faer::Mat;

pub(crate) use leave_one_out::leave_one_out;
pub(crate) use passes::{Ask, Inquiry};
pub(crate) use root::{Packed, Product};
pub(crate) use rotation::Rotation;
use scaling::{Moments, Scaling};
use store::Store;
pub(crate) use summary::cell_grams;

use crate::design::LARGEST_VALUE;
use crate::measure::Measure;
use crate::problem::Problem;
use crate::split::{Plan, Sides};
use crate::workers::Workers;
use crate::{Result, Solution};

/// Coefficients on some columns, and the training loss there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Point {
    pub coefficients: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
    /// See `family::Terms`.
    pub pearson: f64,
}

/// A request to fill in a point from its coefficients.
pub(crate) struct Query<'a> {
    pub member: usize,
    pub slots: &'a [usize],
    pub point: &'a mut Point,
}

/// A request for the gradient in every column.
pub(crate) struct Scan<'a> {
    pub member: usize,
    /// Above zero, the gradient's size will do, overstated by about this much at most.
    pub slack: f64,
    /// By slot.
    pub out: &'a mut [f64],
}

/// The work in using some columns, counted in the values of a dense column that a sweep visits.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    pub rows: f64,
    pub sweep: f64,
    pub hessian_column: f64,
}

/// The Hessian as the square of a matrix, for those who have the rows at hand.
pub(crate) trait Rooted {
    fn costs(&self, member: usize, slots: &[usize]) -> Costs;

    /// The number of values stored in a column.
    fn length(&self, slot: usize) -> usize;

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

    /// Fills the rows and columns of `hessian` from `first` on, which are zero on entry.
    fn hessian(
        &self,
        member: usize,
        slots: &[usize],
        first: usize,
        hessian: &mut Mat<f64>,
        workers: Workers,
    ) -> Result<()>;

    /// Without any coupling, so perhaps too high.
    fn hessian_diagonal(&self, member: usize, slots: &[usize]) -> Vec<f64>;

    fn rooted(&self) -> Option<&dyn Rooted> {
        None
    }
}

/// A problem and its members, with all that several walks down a path can share.
pub(crate) struct Study<'a> {
    pub problem: &'a Problem<'a>,
    pub plan: &'a Plan,
    pub scalings: Vec<Scaling>,
    pub measure: Measure,
    pub sides: Vec<Sides>,
    /// By member and group, a further factor on the l1 penalty. Empty when all are 1.
    pub emphases: Vec<Vec<f64>>,
    whole: Moments,
    summaries: Option<Vec<summary::Summary>>,
    /// For rows that are elsewhere, if their summaries do not say all.
    ask: Option<Ask<'a>>,
}

impl<'a> Study<'a> {
    pub fn new(problem: &'a Problem<'a>, plan: &'a Plan, measure: Measure, workers: Workers) -> Result<Self> {
        let sides = plan.sides(&plan.headcounts(&problem.weights, |_| true));
        if summary::pays(problem, plan, measure) {
            let grams_of = |index: usize| cell_grams(problem, &problem.weights, &plan.partitions[index], workers);
            return Self::of_blocks((problem, plan, measure), sides, grams_of, None, workers);
        }
        let moments = reader::moments(problem, plan, &sides, workers)?;
        Self::with((problem, plan, measure), sides, moments, workers)
    }

    /// From each partition's `cell_grams`. It never looks at the problem's rows.
    pub fn of_blocks(
        (problem, plan, measure): (&'a Problem<'a>, &'a Plan, Measure),
        sides: Vec<Sides>,
        grams_of: impl Fn(usize) -> Result<Vec<Mat<f64>>>,
        ask: Option<Ask<'a>>,
        workers: Workers,
    ) -> Result<Self> {
        let (moments, summaries) = summary::summarize(problem, plan, grams_of, workers)?.into_iter().unzip();
        Ok(Self { summaries: Some(summaries), ask, ..Self::with((problem, plan, measure), sides, moments, workers)? })
    }

    fn with(
        (problem, plan, measure): (&'a Problem<'a>, &'a Plan, Measure),
        sides: Vec<Sides>,
        moments: Vec<Moments>,
        workers: Workers,
    ) -> Result<Self> {
        let whole = moments[0].clone();
        let scalings = workers.map(moments, |moments| Ok(Scaling::new(problem, moments)))?;
        Ok(Self { problem, plan, scalings, measure, sides, emphases: Vec::new(), whole, summaries: None, ask: None })
    }

    /// Whether its sums come straight from the problem's rows.
    pub fn has_rows(&self) -> bool {
        self.summaries.is_none()
    }

    /// The number of rows that a member's training weights stand for.
    pub fn rows(&self, member: usize) -> f64 {
        self.sides[member].training.effective()
    }

    /// The weight that each member holds out.
    pub fn held_weights(&self) -> Vec<f64> {
        self.sides.iter().map(|sides| sides.held.weight).collect()
    }

    /// The factor on a member's l1 for a group, on the solver's scale.
    #[inline(always)]
    pub fn l1_factor(&self, member: usize, group: usize) -> f64 {
        let emphasis = self.emphases.get(member).map_or(1.0, |emphases| emphases[group]);
        self.problem.layout.groups[group].l1 * self.scalings[member].discount(group) * emphasis
    }

    /// By group, the norm of a member's solution on the scale that is penalised, in each output.
    pub fn sizes(&self, member: usize, solution: &Solution) -> Vec<Vec<f64>> {
        let (layout, scaling) = (&self.problem.layout, &self.scalings[member]);
        let size = |output: &Solution, number: usize| {
            let places =
                layout.groups[number].places.clone().filter(|&place| place > 0 && scaling.inverse[place] > 0.0);
            let squares =
                places.map(|place| (output.coefficient(layout.columns[place].column) / scaling.inverse[place]).powi(2));
            squares.sum::<f64>().sqrt() * scaling.discount(number)
        };
        (0..layout.groups.len()).map(|number| solution.outputs().map(|output| size(output, number)).collect()).collect()
    }

    /// Each column in the layout, with its mean and standard deviation for the first member.
    pub fn column_moments(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        let moments = self.whole.means.iter().zip(&self.whole.squares);
        let columns = self.problem.layout.columns.iter().zip(moments).skip(1);
        columns.map(|(shifted, (&mean, &square))| {
            (shifted.column, mean + shifted.shift, scaling::variance(mean, square).sqrt())
        })
    }

    /// The columns that the first member cannot use, because they don't vary.
    pub fn constant_columns(&self) -> impl Iterator<Item = usize> {
        let columns = self.problem.layout.columns.iter().zip(&self.scalings[0].inverse).skip(1);
        columns.filter(|(_, inverse)| **inverse == 0.0).map(|(shifted, _)| shifted.column)
    }

    /// Fresh state for one walk.
    pub fn sums(&self) -> Box<dyn Sums + '_> {
        match (self.summaries.as_ref().map(|summaries| summarized::Summarized::new(self.problem, summaries)), self.ask)
        {
            (Some(summarized), Some(ask)) => Box::new(passes::Passes::new(self, summarized, ask)),
            (Some(summarized), None) => Box::new(summarized),
            (None, _) => Box::new(rows::RowWise::new(self.problem, self.plan, &self.scalings)),
        }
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
