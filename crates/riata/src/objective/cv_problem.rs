//! A problem and its members, with all that several walks down a path can share.

use std::sync::Mutex;

use faer::Mat;

use super::scaling::{self, Moments, Scaling};
use super::{Ask, Store, Sums, cell_grams, from_grams, from_rows, from_stream, gram, reader};
use crate::family::Measure;
use crate::folds::{Plan, Sides};
use crate::objective::Problem;
use crate::runtime::Workers;
use crate::runtime::{Need, Reservation, bytes_of};
use crate::{Result, Solution};

pub(crate) struct Study<'a> {
    pub problem: &'a Problem<'a>,
    pub plan: &'a Plan,
    pub scalings: Vec<Scaling>,
    pub measure: Measure,
    pub sides: Vec<Sides>,
    /// By member and group, a further factor on the l1 penalty. Empty when all are 1.
    pub emphases: Vec<Vec<f64>>,
    pub(super) whole: Moments,
    pub(super) summaries: Option<Vec<gram::Summary>>,
    /// For rows that are here, if they are not summarised.
    store: Option<Store<'a>>,
    /// For rows that are elsewhere, if their summaries do not say all.
    ask: Option<Ask<'a>>,
    /// For the scalings and the summaries, and for the solutions of every path that is traced here.
    reservation: Mutex<Reservation>,
}

impl<'a> Study<'a> {
    /// About the memory that this many members take before any column has entered.
    pub fn bytes(problem: &Problem, members: usize, measure: Measure) -> usize {
        let is_summarized = gram::pays(problem, members, measure);
        Self::own_bytes(problem, members, is_summarized) + Self::solver_bytes(problem, members, !is_summarized)
    }

    /// Each member has a centre and a scale for every column, and perhaps a summary.
    fn own_bytes(problem: &Problem, members: usize, is_summarized: bool) -> usize {
        let summaries = if is_summarized { gram::bytes(problem, members) } else { 0 };
        bytes_of([members, 24, problem.layout.width()]) + summaries
    }

    /// What one solver holds for all the members, besides their working sets.
    fn solver_bytes(problem: &Problem, members: usize, has_rows: bool) -> usize {
        // A member's state.
        const PER_MEMBER: usize = 8_000;
        // The screening scores at two lambdas, and their weights.
        const PER_COEFFICIENT: usize = 16;
        // The linear predictor and two derivatives of the loss, with scratch. Cox adds its risk sets.
        let per_value = match (has_rows, problem.outcome.risk_sets.is_some()) {
            (false, _) => 0,
            (true, true) => 144,
            (true, false) if problem.is_sparse() || problem.outputs() > 1 => 40,
            (true, false) => 28,
        };
        let for_rows = bytes_of([per_value, problem.height(), problem.outputs()]);
        bytes_of([members, PER_MEMBER + PER_COEFFICIENT * problem.slot_count() + for_rows])
    }

    pub fn need(problem: &Problem, members: usize) -> Need {
        let (folds, rows, columns) = (members - 1, problem.height(), problem.layout.width() - 1);
        let outputs = match problem.outputs() {
            1 => String::new(),
            count => format!(", for {count} classes or targets"),
        };
        Need {
            what: format!("{} of {rows} rows and {columns} columns{outputs}", crate::plural(folds.max(1), "fold")),
            advice: "Use fewer folds or repeats, or less data",
        }
    }

    /// Reserves memory for solutions that are kept.
    pub fn reserve_for_solutions(&self, bytes: usize) -> Result<()> {
        self.reservation.lock().expect("no one panics while reserving").grow(bytes, Self::need_for_solutions)
    }

    pub fn need_for_solutions() -> Need {
        Need {
            what: "the results at every lambda".to_owned(),
            advice: "Set lambda_count lower, use fewer folds, or raise l1_ratio so that fewer variables enter",
        }
    }

    pub fn new(problem: &'a Problem<'a>, plan: &'a Plan, measure: Measure, workers: Workers) -> Result<Self> {
        let sides = plan.sides(&plan.headcounts(&problem.weights, |_| true));
        if gram::pays(problem, plan.members.len(), measure) {
            let grams_of = |index: usize| cell_grams(problem, &problem.weights, &plan.partitions[index], workers);
            return Self::of_grams((problem, plan, measure), sides, grams_of, None, workers);
        }
        let store = Store::new(problem);
        let moments = reader::moments(problem, &store, plan, &sides, workers)?;
        Ok(Self { store: Some(store), ..Self::with((problem, plan, measure), sides, moments, false, workers)? })
    }

    /// From each partition's `cell_grams`. It never looks at the problem's rows.
    pub fn of_grams(
        (problem, plan, measure): (&'a Problem<'a>, &'a Plan, Measure),
        sides: Vec<Sides>,
        grams_of: impl Fn(usize) -> Result<Vec<Mat<f64>>>,
        ask: Option<Ask<'a>>,
        workers: Workers,
    ) -> Result<Self> {
        let (moments, summaries) = gram::summarize(problem, plan, grams_of, workers)?.into_iter().unzip();
        Ok(Self {
            summaries: Some(summaries),
            ask,
            ..Self::with((problem, plan, measure), sides, moments, true, workers)?
        })
    }

    fn with(
        (problem, plan, measure): (&'a Problem<'a>, &'a Plan, Measure),
        sides: Vec<Sides>,
        moments: Vec<Moments>,
        is_summarized: bool,
        workers: Workers,
    ) -> Result<Self> {
        let members = plan.members.len();
        let bytes = Self::own_bytes(problem, members, is_summarized);
        let reservation = problem.memory.reserve(bytes, || Self::need(problem, members))?.into();
        let whole = moments[0].clone();
        let scalings = workers.map(moments, |moments| Ok(Scaling::new(problem, moments)))?;
        Ok(Self {
            problem,
            plan,
            scalings,
            measure,
            sides,
            emphases: Vec::new(),
            whole,
            summaries: None,
            store: None,
            ask: None,
            reservation,
        })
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

    /// Each column that any of the solutions uses, with its mean and standard deviation for the first member.
    pub fn column_moments(&self, solutions: &[Solution]) -> impl Iterator<Item = (usize, f64, f64)> {
        let mut is_used = vec![false; self.problem.design.columns()];
        let used = solutions.iter().flat_map(Solution::outputs).flat_map(|output| &output.columns);
        used.for_each(|&column| is_used[column] = true);
        let moments = self.whole.means.iter().zip(&self.whole.squares);
        let columns = self.problem.layout.columns.iter().zip(moments).skip(1);
        let columns = columns.filter(move |(shifted, _)| is_used[shifted.column]);
        columns.map(|(shifted, (&mean, &square))| {
            (shifted.column, mean + shifted.shift, scaling::variance(mean, square).sqrt())
        })
    }

    /// The columns that the first member cannot use, because they don't vary.
    pub fn constant_columns(&self) -> impl Iterator<Item = usize> {
        let columns = self.problem.layout.columns.iter().zip(&self.scalings[0].inverse).skip(1);
        columns.filter(|(_, inverse)| **inverse == 0.0).map(|(shifted, _)| shifted.column)
    }

    /// The memory that a solver on this study takes, besides its working sets.
    pub fn reserve_for_solver(&self) -> Result<Reservation> {
        let members = self.plan.members.len();
        let bytes = Self::solver_bytes(self.problem, members, self.has_rows());
        self.problem.memory.reserve(bytes, || Self::need(self.problem, members))
    }

    /// Fresh state for one walk.
    pub fn sums(&self) -> Box<dyn Sums + '_> {
        match (self.summaries.as_ref().map(|summaries| from_grams::Summarized::new(self.problem, summaries)), self.ask)
        {
            (Some(summarized), Some(ask)) => Box::new(from_stream::Passes::new(self, summarized, ask)),
            (Some(summarized), None) => Box::new(summarized),
            (None, _) => {
                let store = self.store.clone().expect("a study has summaries or a store");
                Box::new(from_rows::RowWise::new(self.problem, store, self.plan, &self.scalings))
            }
        }
    }
}
