//! A problem with its folds, and what several paths can share: each fold's scaling, and its Gram matrices or the
//! columns.

use std::sync::Mutex;

use faer::Mat;

use super::scaling::{self, Moments, Scaling};
use super::{Ask, Objective, Store, cell_grams, from_grams, from_rows, from_stream, gram, reader};
use crate::family::Measure;
use crate::folds::{FULL_FIT, FoldCounts, FoldPlan};
use crate::linalg::total;
use crate::objective::Problem;
use crate::runtime::Workers;
use crate::runtime::{Need, Reservation, bytes_of};
use crate::{Result, Solution};

pub(crate) struct CvProblem<'a> {
    pub problem: &'a Problem<'a>,
    pub plan: &'a FoldPlan,
    pub scalings: Vec<Scaling>,
    pub measure: Measure,
    pub fold_counts: Vec<FoldCounts>,
    /// By fold and group, a further factor on the l1 penalty. Empty when all are 1.
    pub adaptive_weights: Vec<Vec<f64>>,
    pub(super) whole: Moments,
    pub(super) fold_grams: Option<Vec<gram::FoldGrams>>,
    /// The columns, if the rows are in memory and Gram matrices are not used.
    store: Option<Store<'a>>,
    /// For streamed rows, if Gram matrices are not enough for the loss.
    ask: Option<Ask<'a>>,
    /// For the scalings, the Gram matrices and the solutions of every path.
    reservation: Mutex<Reservation>,
}

impl<'a> CvProblem<'a> {
    /// About the memory that this many folds take before any column has entered.
    pub fn bytes(problem: &Problem, folds: usize, measure: Measure) -> usize {
        let has_grams = gram::pays(problem, folds, measure);
        Self::own_bytes(problem, folds, has_grams) + Self::solver_bytes(problem, folds, !has_grams)
    }

    /// Each fold has a centre and a scale for every column, and perhaps Gram matrices.
    fn own_bytes(problem: &Problem, folds: usize, has_grams: bool) -> usize {
        let fold_grams = if has_grams { gram::bytes(problem, folds) } else { 0 };
        bytes_of([folds, 24, problem.layout.width()]) + fold_grams
    }

    /// What one solver holds for all the folds, besides their working sets.
    fn solver_bytes(problem: &Problem, folds: usize, has_rows: bool) -> usize {
        // A fold's state.
        const PER_FOLD: usize = 8_000;
        // The screening scores at two lambdas, and their weights.
        const PER_COEFFICIENT: usize = 16;
        // The linear predictor and two derivatives of the loss, with scratch. Cox adds its risk sets.
        let per_value = match (has_rows, problem.encoded_target.risk_sets.is_some()) {
            (false, _) => 0,
            (true, true) => 144,
            (true, false) if problem.is_sparse() || problem.outputs() > 1 => 40,
            (true, false) => 28,
        };
        let for_rows = bytes_of([per_value, problem.height(), problem.outputs()]);
        bytes_of([folds, PER_FOLD + PER_COEFFICIENT * problem.slot_count() + for_rows])
    }

    pub fn need(problem: &Problem, folds: usize) -> Need {
        let held_out = folds - 1;
        let rows = problem.height();
        let columns = problem.layout.width() - 1;
        let outputs = match problem.outputs() {
            1 => String::new(),
            count => format!(", for {count} classes or targets"),
        };
        Need {
            what: format!("{} of {rows} rows and {columns} columns{outputs}", crate::plural(held_out.max(1), "fold")),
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

    pub fn new(problem: &'a Problem<'a>, plan: &'a FoldPlan, measure: Measure, workers: Workers) -> Result<Self> {
        let fold_counts = plan.fold_counts(&plan.weighted_counts(&problem.weights, |_| true));
        if gram::pays(problem, plan.folds.len(), measure) {
            let grams_of = |index: usize| cell_grams(problem, &problem.weights, &plan.partitions[index], workers);
            return Self::of_grams((problem, plan, measure), fold_counts, grams_of, None, workers);
        }
        let store = Store::new(problem);
        let moments = reader::moments(problem, &store, plan, &fold_counts, workers)?;
        Ok(Self { store: Some(store), ..Self::with((problem, plan, measure), fold_counts, moments, false, workers)? })
    }

    /// From each partition's `cell_grams`. It never looks at the problem's rows.
    pub fn of_grams(
        (problem, plan, measure): (&'a Problem<'a>, &'a FoldPlan, Measure),
        fold_counts: Vec<FoldCounts>,
        grams_of: impl Fn(usize) -> Result<Vec<Mat<f64>>>,
        ask: Option<Ask<'a>>,
        workers: Workers,
    ) -> Result<Self> {
        let (moments, fold_grams) = gram::fold_grams(problem, plan, grams_of, workers)?.into_iter().unzip();
        Ok(Self {
            fold_grams: Some(fold_grams),
            ask,
            ..Self::with((problem, plan, measure), fold_counts, moments, true, workers)?
        })
    }

    fn with(
        (problem, plan, measure): (&'a Problem<'a>, &'a FoldPlan, Measure),
        fold_counts: Vec<FoldCounts>,
        moments: Vec<Moments>,
        has_grams: bool,
        workers: Workers,
    ) -> Result<Self> {
        let folds = plan.folds.len();
        let bytes = Self::own_bytes(problem, folds, has_grams);
        let reservation = problem.memory.reserve(bytes, || Self::need(problem, folds))?.into();
        let whole = moments[0].clone();
        let scalings =
            workers.map(moments.into_iter().enumerate(), |(fold, own)| Ok(Scaling::new(problem, fold, own)))?;
        Ok(Self {
            problem,
            plan,
            scalings,
            measure,
            fold_counts,
            adaptive_weights: Vec::new(),
            whole,
            fold_grams: None,
            store: None,
            ask: None,
            reservation,
        })
    }

    /// Whether the objective is computed from the rows in memory.
    pub fn has_rows(&self) -> bool {
        self.fold_grams.is_none()
    }

    /// The number of rows that a fold's training weights stand for.
    pub fn rows(&self, fold: usize) -> f64 {
        self.fold_counts[fold].training.effective()
    }

    /// The weight that each fold holds out.
    pub fn held_weights(&self) -> Vec<f64> {
        self.fold_counts.iter().map(|fold_counts| fold_counts.held.weight).collect()
    }

    /// The factor on a fold's l1 for a group, on the solver's scale.
    #[inline(always)]
    pub fn l1_factor(&self, fold: usize, group: usize) -> f64 {
        let adaptive_weight = self.adaptive_weights.get(fold).map_or(1.0, |adaptive_weights| adaptive_weights[group]);
        self.problem.layout.groups[group].l1 * self.scalings[fold].discount(group) * adaptive_weight
    }

    /// By group, the norm of a fold's solution on the scale that is penalised, in each output.
    pub fn sizes(&self, fold: usize, solution: &Solution) -> Vec<Vec<f64>> {
        let layout = &self.problem.layout;
        let scaling = &self.scalings[fold];
        let size = |output: &Solution, number: usize| {
            let places =
                layout.groups[number].places.clone().filter(|&place| place > 0 && scaling.inverse[place] > 0.0);
            let squares =
                places.map(|place| (output.coefficient(layout.columns[place].column) / scaling.inverse[place]).powi(2));
            squares.sum::<f64>().sqrt() * scaling.discount(number)
        };
        (0..layout.groups.len()).map(|number| solution.outputs().map(|output| size(output, number)).collect()).collect()
    }

    /// Each column that any of the solutions uses, with its mean and standard deviation for the full fit.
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

    /// The columns that the full fit cannot use, because they don't vary.
    pub fn constant_columns(&self) -> impl Iterator<Item = usize> {
        let columns = self.problem.layout.columns.iter().zip(&self.scalings[FULL_FIT].inverse).skip(1);
        columns.filter(|(_, inverse)| **inverse == 0.0).map(|(shifted, _)| shifted.column)
    }

    /// For each vector over the rows, its product with each of the full fit's standardised columns, by place.
    pub fn products(&self, vectors: &[Vec<f64>], workers: Workers) -> Result<Vec<Vec<f64>>> {
        let store = self.store.clone().unwrap_or_else(|| Store::new(self.problem));
        let vectors = Vec::from_iter(vectors.iter().map(Vec::as_slice));
        let chunks = reader::column_chunks(self.problem, reader::chunk_length(self.problem, vectors.len()));
        let chunks = workers.map(chunks, |places| Ok(store.products(&places, false, &vectors)))?;
        let standardized = |(index, vector): (usize, &&[f64])| {
            let own = chunks.iter().filter_map(|chunk| chunk.chunks(chunk.len() / vectors.len()).nth(index));
            self.scalings[FULL_FIT].products_from(0, &Vec::from_iter(own).concat(), total(vector)).collect()
        };
        Ok(vectors.iter().enumerate().map(standardized).collect())
    }

    /// The memory that a solver on this problem takes, besides its working sets.
    pub fn reserve_for_solver(&self) -> Result<Reservation> {
        let folds = self.plan.folds.len();
        let bytes = Self::solver_bytes(self.problem, folds, self.has_rows());
        self.problem.memory.reserve(bytes, || Self::need(self.problem, folds))
    }

    /// A new objective, for one solver.
    pub fn objective(&self) -> Box<dyn Objective + '_> {
        match (
            self.fold_grams.as_ref().map(|fold_grams| from_grams::GramObjective::new(self.problem, fold_grams)),
            self.ask,
        ) {
            (Some(summarized), Some(ask)) => Box::new(from_stream::StreamedObjective::new(self, summarized, ask)),
            (Some(summarized), None) => Box::new(summarized),
            (None, _) => {
                let store = self.store.clone().expect("there are Gram matrices or columns");
                Box::new(from_rows::RowObjective::new(self.problem, store, self.plan, &self.scalings))
            }
        }
    }
}

/// The Gram matrices of one partition's cells, from which cross-validation over some of them needs no pass over X.
pub(crate) struct CellGrams<'a> {
    problem: &'a Problem<'a>,
    measure: Measure,
    cells: Vec<Mat<f64>>,
    _reservation: Reservation,
}

impl<'a> CellGrams<'a> {
    /// `None` where the plan's folds would not use Gram matrices.
    pub fn if_used(
        problem: &'a Problem<'a>,
        plan: &FoldPlan,
        measure: Measure,
        workers: Workers,
    ) -> Result<Option<Self>> {
        let folds = plan.folds.len();
        let reservation =
            gram::pays(problem, folds, measure).then(|| problem.memory.reserve_if_spare(gram::bytes(problem, folds)));
        let make = |reservation| {
            let cells = cell_grams(problem, &problem.weights, &plan.partitions[0], workers)?;
            Ok(Self { problem, measure, cells, _reservation: reservation })
        };
        reservation.flatten().map(make).transpose()
    }

    /// `plan` is the one that `FoldPlan::without_cell` gives.
    pub fn without_cell(&self, cell: usize, plan: &'a FoldPlan, workers: Workers) -> Result<CvProblem<'a>> {
        let fold_counts = plan.fold_counts(&plan.weighted_counts(&self.problem.weights, |_| true));
        let others = |_| Ok([&self.cells[..cell], &self.cells[cell + 1..]].concat());
        CvProblem::of_grams((self.problem, plan, self.measure), fold_counts, others, None, workers)
    }
}
