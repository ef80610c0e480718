//! Ridge on wide data, solved on each fold's principal components, which are no more than its rows.

use super::PathSpec;
use crate::objective::Problem;
use crate::objective::{CvProblem, Rotation};
use crate::runtime::Workers;
use crate::runtime::bytes_of;
use crate::solver::{ExactSolver, FoldPath, GridPoint, Metrics, PathSolver, Record};
use crate::{Result, Solution};

/// The square matrices that a fold keeps: its axes and its scores.
const KEPT_SQUARES: usize = 2;

/// Those that its own solver adds, and those that one decomposition needs while it lasts.
const SOLVER_SQUARES: usize = 2;
const PASSING_SQUARES: usize = 6;

/// In flops for each cell of X, a fold's rotation takes `rows * (1 + DECOMPOSITION * rows / columns)`, and a slow path
/// on the columns themselves about `PATH_PASSES`. That path may end up needing the Hessian.
const DECOMPOSITION: usize = 12;
const PATH_PASSES: usize = 6000;

fn square_bytes(problem: &Problem, count: usize) -> usize {
    bytes_of([8, count, problem.height(), problem.height()])
}

/// Whether the rotation is valid and quicker here, its square matrices are no larger than X, and there is memory for them.
pub(super) fn pays(cv_problem: &CvProblem, spec: PathSpec) -> bool {
    let problem = cv_problem.problem;
    let folds = cv_problem.scalings.len();
    let height = problem.height();
    // The machine's cores count, and not the option `threads`, on which no result may depend.
    let at_once = || std::thread::available_parallelism().map_or(1, usize::from).min(folds);
    let squares = || folds * (KEPT_SQUARES + SOLVER_SQUARES) + at_once() * PASSING_SQUARES;
    let width = problem.layout.width();
    let passes = height + DECOMPOSITION * height * height / width;
    !problem.layout.is_bounded()
        && height < width
        && (passes <= PATH_PASSES * problem.outputs() || problem.slot_count() > ExactSolver::LARGEST_HESSIAN)
        && !problem.design.has_packed()
        && height * height <= problem.design.stored()
        && problem.memory.has_room(square_bytes(problem, squares()) + 2 * spec.ridge_bytes(cv_problem))
}

/// Calls `descend` with a solver that runs the exact solver on each fold's rotated problem.
pub(super) fn with_solver(
    cv_problem: &CvProblem,
    spec: PathSpec,
    workers: Workers,
    descend: impl FnOnce(&mut dyn PathSolver) -> Result<Vec<FoldPath>>,
) -> Result<Vec<FoldPath>> {
    let folds = 0..cv_problem.scalings.len();
    let _for_rotations =
        cv_problem.problem.memory.reserve(square_bytes(cv_problem.problem, folds.len() * KEPT_SQUARES), || {
            CvProblem::need(cv_problem.problem, folds.len())
        })?;
    cv_problem.reserve_for_solutions(spec.ridge_bytes(cv_problem))?;
    let rotations = workers.map(folds.clone(), |fold| Rotation::new(cv_problem, fold, workers))?;
    let designs = rotations.iter().map(Rotation::design).collect::<Result<Vec<_>>>()?;
    let problems: Vec<Problem> =
        rotations.iter().zip(designs).map(|(rotation, design)| rotation.problem(design)).collect();
    let plans: Vec<_> = folds.map(|fold| cv_problem.plan.only(fold)).collect();
    let studies = workers.map(problems.iter().zip(&plans), |(problem, plan)| {
        CvProblem::new(problem, plan, cv_problem.measure, workers)
    })?;
    let solvers = workers.map(studies.iter().enumerate(), |(fold, cv_problem)| {
        let record = if spec.record.keeps(fold) { Record::FullFit } else { Record::None };
        let mut solver = ExactSolver::start(cv_problem, spec.tol, record, workers)?;
        // Turning back to the columns can magnify the largest KKT violation.
        solver.aim = spec.aim.min(0.5);
        Ok(solver)
    })?;
    descend(&mut RotatedRidge { rotations: &rotations, solvers, workers })
}

struct RotatedRidge<'a> {
    rotations: &'a [Rotation<'a>],
    solvers: Vec<ExactSolver<'a>>,
    workers: Workers<'a>,
}

impl PathSolver for RotatedRidge<'_> {
    fn advance(&mut self, grid_point: GridPoint) -> Result<Vec<Metrics>> {
        Ok(self.workers.map(&mut self.solvers, |solver| solver.advance(grid_point))?.concat())
    }

    fn mark_minimum(&mut self) {
        self.solvers.iter_mut().for_each(ExactSolver::mark_minimum);
    }

    fn finish(&mut self) -> Result<Vec<FoldPath>> {
        let turn_back = |(solver, rotation): (&mut ExactSolver, &Rotation)| {
            let mut fold_path = solver.finish()?.remove(0);
            let mut solutions: Vec<&mut Solution> =
                fold_path.points.iter_mut().filter_map(|point| point.solution.as_mut()).collect();
            let outputs = solutions.iter().flat_map(|solution| solution.outputs());
            let turned = Vec::from_iter(outputs.map(|output| output.dense(rotation.width())));
            let mut restored = rotation.turn_back(&turned, self.workers)?.into_iter();
            for solution in &mut solutions {
                let outputs = solution.outputs().zip(&mut restored);
                **solution = Solution::joined(
                    outputs.map(|(output, (shift, terms))| Solution::new(output.intercept + shift, terms)),
                );
            }
            fold_path.duplicates.clear();
            Ok(fold_path)
        };
        self.workers.map(self.solvers.iter_mut().zip(self.rotations), turn_back)
    }
}
