//! The regularisation path: the solutions along a grid of lambdas, from the null model downwards.
//!
//! Nothing here knows how a model will be chosen from a path.

pub(crate) mod adaptive;
pub(crate) mod budget;
mod grid;
mod relaxed;
mod ridge;
mod running_curve;

pub(crate) use grid::Grid;
use grid::Top;
pub(crate) use running_curve::RunningCurve;

use crate::folds::FULL_FIT;
use crate::objective::CvProblem;
use crate::penalty::FoldedConcave;
use crate::runtime::{Workers, bytes_of};
use crate::solver::{
    BLENDS, ExactSolver, FoldPath, FoldStates, GridPoint, Network, PathPoint, PathSolver, Record, Trainer,
};
use crate::{Result, Solution};

/// The grid, the solver and its tolerance, and what to keep.
#[derive(Clone, Copy)]
pub(crate) struct PathSpec<'a> {
    pub grid: &'a Grid,
    pub concave: Option<FoldedConcave>,
    pub tol: f64,
    /// The share of `tol` to work towards, though rounding may not allow it.
    pub aim: f64,
    pub record: Record,
    /// Those of the recorded folds whose coefficients reach the user. The rest are solved as those that give only a score.
    pub returned: Record,
    /// Without one, the exact solver is used.
    pub trainer: Option<Trainer>,
    pub relaxes: bool,
    /// Whether `FoldPath::held_out` is wanted.
    pub predicts: bool,
    /// The path may end once the full fit has more variables than this.
    pub most_variables: usize,
}

impl PathSpec<'_> {
    /// How many times a solution is held: with its refit and their blends, or with a fold's copy in the result.
    fn copies(self) -> usize {
        (if self.relaxes { 2 + BLENDS.len() } else { 1 }) * if self.record == Record::All { 2 } else { 1 }
    }

    /// Ridge keeps every coefficient, so the memory for its solutions is known in advance.
    fn ridge_bytes(self, cv_problem: &CvProblem) -> usize {
        let kept = (0..cv_problem.scalings.len()).filter(|&fold| self.record.keeps(fold)).count();
        bytes_of([self.copies(), kept, self.grid.len(), cv_problem.problem.slot_count(), Solution::TERM_BYTES])
    }
}

/// Solves every fold along the grid.
pub(crate) fn solve_path(cv_problem: &CvProblem, spec: PathSpec, workers: Workers) -> Result<Vec<FoldPath>> {
    let mut exact = ExactSolver::start_with(cv_problem, spec.concave, spec.tol, spec.record, workers)?;
    exact.aim = spec.aim;
    exact.returned = spec.returned;
    let for_visits = bytes_of([spec.copies(), cv_problem.scalings.len(), spec.grid.len(), PathPoint::BYTES]);
    let for_ridge = if spec.grid.is_ridge() { spec.ridge_bytes(cv_problem) } else { 0 };
    cv_problem.problem.memory.require(for_visits + for_ridge, CvProblem::need_for_solutions)?;
    let top = Top { l1: exact.top(), spread: exact.spread() };
    let has_groups =
        |is_free: bool| cv_problem.problem.layout.groups[1..].iter().any(|group| group.is_free() == is_free);
    let covariates = (has_groups(true) && has_groups(false)).then(|| exact.solution(FULL_FIT).0);
    let descend = |path_solver: &mut dyn PathSolver| {
        let mut fold_paths = spec.grid.descend(path_solver, cv_problem, top, spec, workers)?;
        fold_paths[FULL_FIT].covariates = covariates;
        Ok(fold_paths)
    };
    if let Some(trainer) = spec.trainer {
        return relax_if_asked(
            Network::new(cv_problem, exact, trainer, spec.record, workers),
            cv_problem,
            spec,
            workers,
            descend,
        );
    }
    if spec.grid.is_ridge() && cv_problem.has_rows() && ridge::pays(cv_problem, spec) {
        drop(exact);
        return ridge::with_solver(cv_problem, spec, workers, descend);
    }
    relax_if_asked(exact, cv_problem, spec, workers, descend)
}

fn relax_if_asked(
    mut path_solver: impl PathSolver + FoldStates,
    cv_problem: &CvProblem,
    spec: PathSpec,
    workers: Workers,
    descend: impl FnOnce(&mut dyn PathSolver) -> Result<Vec<FoldPath>>,
) -> Result<Vec<FoldPath>> {
    if spec.relaxes {
        descend(&mut relaxed::Relaxed::new(path_solver, cv_problem, spec.tol, spec.record, workers)?)
    } else {
        descend(&mut path_solver)
    }
}

/// The solutions that `record` keeps, at one lambda. `aim` is as in `PathSpec`.
fn solve_one(
    cv_problem: &CvProblem,
    grid_point: GridPoint,
    (tol, aim): (f64, f64),
    record: Record,
    workers: Workers,
) -> Result<Vec<Solution>> {
    let spec = PathSpec {
        grid: &Grid::Given(vec![grid_point]),
        concave: None,
        tol,
        aim,
        record,
        returned: record,
        trainer: None,
        relaxes: false,
        predicts: false,
        most_variables: usize::MAX,
    };
    Ok(solve_path(cv_problem, spec, workers)?
        .into_iter()
        .filter_map(|mut fold_path| fold_path.points.pop()?.solution)
        .collect())
}
