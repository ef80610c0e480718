//! The objective from passes over streamed rows. One pass serves every fold that has moved.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::from_grams::GramObjective;
use super::from_rows::RowObjective;
use super::{CvProblem, Iterate, Objective, Query, Scaling, Scan, Store};
use crate::Result;
use crate::family::Measure;
use crate::folds::{FULL_FIT, FoldPlan};
use crate::linalg::matrix::{pack_lower, unpack_lower};
use crate::linalg::triangle::Triangle;
use crate::objective::Problem;
use crate::runtime::Workers;

/// What one pass is to find out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inquiry {
    scalings: Vec<Scaling>,
    /// Folds in rising order, each with a coefficient for every slot.
    iterates: Vec<(usize, Vec<f64>)>,
    measure: Measure,
    /// With this, Hessians are wanted in place of gradients. It is `together` of `Objective::take_curvature`.
    curvature: Option<bool>,
}

/// Returns the sum of the blocks' answers.
pub(crate) type Ask<'a> = &'a (dyn Fn(Inquiry) -> Result<Vec<f64>> + Sync);

/// What a fold's answer holds before its gradient: the loss, Pearson's sum, and the held-out score times its weight.
const TOTALS: usize = 3;

impl Inquiry {
    /// One block's share. For Hessians, each fold has its typical curvature and then the lower triangle.
    pub fn answer(&self, problem: &Problem, plan: &FoldPlan, workers: Workers) -> Result<Vec<f64>> {
        let mut sums = RowObjective::new(problem, Store::new(problem), plan, &self.scalings);
        let slots = Vec::from_iter(0..problem.slot_count());
        let folds: Vec<usize> = self.iterates.iter().map(|&(fold, _)| fold).collect();
        let mut iterates: Vec<Iterate> =
            self.iterates.iter().map(|(_, own)| Iterate { coefficients: own.clone(), ..Iterate::default() }).collect();
        let queries = folds.iter().zip(&mut iterates).map(|(&fold, iterate)| Query { fold, slots: &slots, iterate });
        sums.evaluate(&mut Vec::from_iter(queries), workers)?;
        let Some(together) = self.curvature else {
            let fold_counts = plan.fold_counts(&plan.weighted_counts(&problem.weights, |_| true));
            let answer = |(&fold, iterate): (&usize, Iterate)| {
                let held = fold_counts[fold].held.weight;
                let score = if held > 0.0 { held * sums.validation(fold, self.measure) } else { 0.0 };
                [iterate.loss, iterate.pearson, score].into_iter().chain(iterate.gradient)
            };
            return Ok(folds.iter().zip(iterates).flat_map(answer).collect());
        };
        sums.take_curvature(&folds, together, workers)?;
        let answers = workers.map(folds, |fold| {
            let mut hessian = Triangle::default();
            sums.hessian(fold, &slots, &mut hessian, workers)?;
            let lower = pack_lower(slots.len(), |row, column| hessian.get(row, column));
            Ok([vec![sums.typical_curvature(fold)], lower].concat())
        })?;
        Ok(answers.concat())
    }
}

#[derive(Clone)]
struct Known {
    coefficients: Vec<f64>,
    gradient: Vec<f64>,
    score: [f64; 1],
    hessian: Mat<f64>,
}

pub(super) struct StreamedObjective<'a> {
    cv_problem: &'a CvProblem<'a>,
    ask: Ask<'a>,
    /// The columns' cross-products, which tell copies apart.
    grams: GramObjective<'a>,
    folds: Vec<Known>,
}

impl<'a> StreamedObjective<'a> {
    pub fn new(cv_problem: &'a CvProblem<'a>, grams: GramObjective<'a>, ask: Ask<'a>) -> Self {
        let zeros = vec![0.0; cv_problem.problem.slot_count()];
        let known = Known { coefficients: zeros.clone(), gradient: zeros, score: [f64::NAN], hessian: Mat::new() };
        Self { cv_problem, ask, grams, folds: vec![known; cv_problem.scalings.len()] }
    }

    fn inquire(&self, folds: impl Iterator<Item = usize>, curvature: Option<bool>) -> Result<Vec<f64>> {
        let iterates = folds.map(|fold| (fold, self.folds[fold].coefficients.clone())).collect();
        (self.ask)(Inquiry {
            scalings: self.cv_problem.scalings.clone(),
            iterates,
            measure: self.cv_problem.measure,
            curvature,
        })
    }
}

impl Objective for StreamedObjective<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], _: Workers) -> Result<()> {
        for Query { fold, slots, iterate } in &*queries {
            let coefficients = &mut self.folds[*fold].coefficients;
            coefficients.fill(0.0);
            slots.iter().zip(&iterate.coefficients).for_each(|(&slot, &value)| coefficients[slot] = value);
        }
        let answers = self.inquire(queries.iter().map(|query| query.fold), None)?;
        for (Query { fold, slots, iterate }, answer) in
            queries.iter_mut().zip(answers.chunks(TOTALS + self.cv_problem.problem.slot_count()))
        {
            let known = &mut self.folds[*fold];
            known.gradient = answer[TOTALS..].to_vec();
            known.score = [answer[2] / self.cv_problem.fold_counts[*fold].held.weight];
            (iterate.loss, iterate.pearson, iterate.gradient) = (answer[0], answer[1], self.gradient(*fold, slots));
        }
        Ok(())
    }

    fn gradient(&self, fold: usize, slots: &[usize]) -> Vec<f64> {
        slots.iter().map(|&slot| self.folds[fold].gradient[slot]).collect()
    }

    fn gradient_without(&self, _: usize, _: &[usize], _: &[f64]) -> Vec<f64> {
        unreachable!("only the network asks, and it is refused where every epoch would take several passes")
    }

    fn scan(&mut self, scans: &mut [Scan<'_>], _: Workers) -> Result<()> {
        for Scan { fold, scale, out, .. } in scans {
            super::narrow(self.folds[*fold].gradient.iter().copied(), *scale, out);
        }
        Ok(())
    }

    /// The state is the score itself, which cannot be blended. So the relaxed lasso is refused.
    fn state(&self, fold: usize) -> &[f64] {
        &self.folds[fold].score
    }

    fn score(&self, _: usize, _: Measure, state: &[f64]) -> f64 {
        state[0]
    }

    fn fingerprints(&self, fold: usize, places: &[usize]) -> [Vec<f64>; 2] {
        self.grams.fingerprints(fold, places)
    }

    fn typical_curvatures(&self) -> Result<Vec<f64>> {
        let answers = self.inquire(0..self.folds.len(), Some(false))?;
        Ok(answers.chunks(answers.len() / self.folds.len()).map(|answer| answer[0]).collect())
    }

    fn take_curvature(&mut self, folds: &[usize], together: bool, _: Workers) -> Result<()> {
        if !folds.is_empty() {
            let answers = self.inquire(folds.iter().copied(), Some(together))?;
            for (&fold, answer) in folds.iter().zip(answers.chunks(answers.len() / folds.len())) {
                self.folds[fold].hessian = unpack_lower(&answer[1..], self.cv_problem.problem.slot_count());
            }
        }
        Ok(())
    }

    fn shares_curvature(&self) -> bool {
        super::from_rows::is_deep(self.cv_problem.problem, self.cv_problem.fold_counts[FULL_FIT].training.rows as usize)
            && self.cv_problem.plan.repeats == 1
    }

    fn hessian(&self, fold: usize, slots: &[usize], hessian: &mut Triangle, _: Workers) -> Result<()> {
        for &own in &slots[hessian.size()..] {
            hessian.push(slots.iter().map(|&other| self.folds[fold].hessian[(own.max(other), own.min(other))]));
        }
        Ok(())
    }

    fn hessian_diagonal(&self, fold: usize, slots: &[usize]) -> Vec<f64> {
        slots.iter().map(|&slot| self.folds[fold].hessian[(slot, slot)]).collect()
    }
}
