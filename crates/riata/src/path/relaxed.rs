//! The relaxed lasso (Meinshausen 2007; Hastie, Tibshirani and Tibshirani 2020).
//!
//! Beside each solution is an unpenalised refit to its variables, and the model is a blend of the two.

use crate::Result;
use crate::objective::CvProblem;
use crate::runtime::Workers;
use crate::solver::{BLENDS, ExactSolver, FoldPath, FoldStates, GridPoint, Metrics, PathSolver, Record, Refit};

/// A refit with more coefficients in an output than this share of the rows is mostly noise, and is not made.
const FULLEST: f64 = 0.5;

pub(super) struct Relaxed<'a, T> {
    penalised: T,
    cv_problem: &'a CvProblem<'a>,
    refitter: ExactSolver<'a>,
    /// By lambda and fold.
    refits: Vec<Vec<Option<Refit>>>,
    record: Record,
    tol: f64,
    workers: Workers<'a>,
}

impl<'a, T> Relaxed<'a, T> {
    pub fn new(
        penalised: T,
        cv_problem: &'a CvProblem<'a>,
        tol: f64,
        record: Record,
        workers: Workers<'a>,
    ) -> Result<Self> {
        Ok(Self {
            penalised,
            cv_problem,
            refitter: ExactSolver::start(cv_problem, tol, record, workers)?,
            refits: Vec::new(),
            record,
            tol,
            workers,
        })
    }
}

impl<T: PathSolver + FoldStates> PathSolver for Relaxed<'_, T> {
    fn advance(&mut self, grid_point: GridPoint) -> Result<Vec<Metrics>> {
        let all_metrics = self.penalised.advance(grid_point)?;
        let (states, objective) = self.penalised.states();
        let cv_problem = self.cv_problem;
        let set_of = |fold: usize| {
            let groups = states[fold].active_groups(cv_problem);
            let columns: usize = groups.iter().map(|&group| cv_problem.problem.layout.groups[group].places.len()).sum();
            (columns as f64 <= FULLEST * cv_problem.rows(fold)).then_some(groups)
        };
        let sets: Vec<Option<Vec<usize>>> = (0..states.len()).map(set_of).collect();
        self.refitter.refit(
            &sets.iter().map(Option::as_deref).collect::<Vec<_>>(),
            ExactSolver::FAINT_RIDGE,
            self.tol,
        )?;
        let (refitted, refitted_objective) = self.refitter.states();
        let record = self.record;
        let refit = |(fold, set): (usize, &Option<Vec<usize>>)| {
            let score = |share: f64| {
                let states = objective.state(fold).iter().zip(refitted_objective.state(fold));
                objective.score(
                    fold,
                    cv_problem.measure,
                    &states.map(|(own, refit)| share * own + (1.0 - share) * refit).collect::<Vec<_>>(),
                )
            };
            Ok(set.as_ref().map(|_| Refit {
                validations: BLENDS.map(|share| cv_problem.plan.folds[fold].held.map_or(f64::NAN, |_| score(share))),
                solution: record.keeps(fold).then(|| refitted[fold].solution(cv_problem)),
                gap: refitted[fold].gap,
            }))
        };
        self.refits.push(self.workers.map(sets.iter().enumerate(), refit)?);
        Ok(all_metrics)
    }

    fn finish(&mut self) -> Result<Vec<FoldPath>> {
        let mut fold_paths = self.penalised.finish()?;
        for grid_point in self.refits.drain(..) {
            fold_paths.iter_mut().zip(grid_point).for_each(|(fold_path, refit)| fold_path.refits.push(refit));
        }
        Ok(fold_paths)
    }
}
