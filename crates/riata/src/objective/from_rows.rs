//! The objective from the rows in memory. This serves every family and every shape.

use std::sync::Arc;

use super::evaluation::Fitted;
use super::operator::Rounded;
use super::reader::Reader;
use super::scanner::Scanner;
use super::shared::Shared;
use super::{Costs, HessianOperator, Objective, Packed, Query, Scaling, Scan, Store, evaluation, hessian, noise};
use crate::Result;
use crate::family::Measure;
use crate::family::{Curvature, Sample};
use crate::folds::FoldPlan;
use crate::linalg::line::Aligned;
use crate::linalg::total;
use crate::linalg::triangle::Triangle;
use crate::objective::Problem;
use crate::runtime::Reservation;
use crate::runtime::Workers;

/// Whether there are so many rows to a column that the folds' fits are alike, and can share one Hessian of a curved
/// loss.
pub(super) fn is_deep(problem: &Problem, rows: usize) -> bool {
    problem.encoded_target.is_simple() && !problem.loss().is_quadratic() && rows >= 200 * problem.layout.width()
}

pub(super) struct RowObjective<'a> {
    reader: Reader<'a>,
    fitted: Vec<Fitted>,
    curvatures: Vec<Curvature>,
    /// Each fold's held-out rows, and their targets.
    held: Vec<(Vec<usize>, Sample)>,
    /// None if the folds cannot share their Hessians.
    for_sharing: Option<Reservation>,
    shared: Vec<Option<Arc<Shared>>>,
    rounded: Rounded,
    scanner: Scanner,
}

impl<'a> RowObjective<'a> {
    pub fn new(problem: &'a Problem<'a>, store: Store<'a>, plan: &'a FoldPlan, scalings: &'a [Scaling]) -> Self {
        let folds = 0..plan.folds.len();
        let blank = || Aligned::zeros(problem.encoded_target.values.len());
        let reader = Reader { problem, plan, scalings, store };
        Self {
            for_sharing: Shared::reserve(&reader),
            shared: vec![None; folds.len()],
            reader,
            fitted: folds.clone().map(|_| Fitted { predictor: blank(), slope: blank(), loss: 0.0 }).collect(),
            curvatures: folds.clone().map(|_| Curvature::default()).collect(),
            rounded: Rounded::default(),
            scanner: Scanner::default(),
            held: folds
                .map(|fold| plan.held_rows(fold))
                .map(|rows| (rows.clone(), problem.encoded_target.sample(&rows, &problem.weights)))
                .collect(),
        }
    }

    pub fn typical_curvature(&self, fold: usize) -> f64 {
        let problem = self.reader.problem;
        let weights = self.reader.weights(fold);
        total(&problem.loss().curvature(problem.encoded_target.with(&weights), &self.fitted[fold].predictor).diagonal)
            / problem.outputs() as f64
    }
}

impl Objective for RowObjective<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()> {
        // For squared error, one shared Gram matrix pays once the folds' own Hessians would cost about as much.
        let problem = self.reader.problem;
        let spent = queries.iter().map(|query| query.slots.len().pow(2)).sum::<usize>();
        if self.for_sharing.is_some()
            && problem.loss().is_quadratic()
            && self.shared[0].is_none()
            && spent > problem.layout.width().pow(2)
        {
            self.take_curvature(&Vec::from_iter(0..self.fitted.len()), true, workers)?;
        }
        evaluation::evaluate(&mut self.reader, &mut self.fitted, queries, workers)
    }

    fn gradient(&self, fold: usize, slots: &[usize]) -> Vec<f64> {
        self.reader.products(fold, slots, &self.fitted[fold].slope)
    }

    fn gradient_without(&self, fold: usize, slots: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let reader = &self.reader;
        let problem = self.reader.problem;
        let mut predictor = self.fitted[fold].predictor.clone();
        for ((indices, places), predictor) in
            problem.by_output(slots).into_iter().zip(predictor.chunks_mut(problem.height()))
        {
            let removed: Vec<f64> = indices.into_iter().map(|index| -coefficients[index]).collect();
            let (factors, constant) = reader.scalings[fold].expand(&places, &removed);
            predictor.iter_mut().for_each(|value| *value += constant);
            reader.each_tile(&places, |tile| {
                tile.combine(places.len(), &factors, &mut [&mut predictor[tile.span.clone()]])
            });
        }
        let mut slope = vec![0.0; predictor.len()];
        problem.loss().evaluate(problem.encoded_target.with(&reader.weights(fold)), &predictor, &mut slope);
        reader.products(fold, slots, &slope)
    }

    fn scan(&mut self, scans: &mut [Scan<'_>], workers: Workers) -> Result<()> {
        self.scanner.scan(&self.reader, &self.fitted, scans, workers)
    }

    fn state(&self, fold: usize) -> &[f64] {
        &self.fitted[fold].predictor
    }

    fn score(&self, fold: usize, measure: Measure, predictor: &[f64]) -> f64 {
        let problem = self.reader.problem;
        let (rows, sample) = &self.held[fold];
        if measure != Measure::Deviance || problem.encoded_target.risk_sets.is_none() {
            return measure.of(sample, &problem.encoded_target.pick(predictor, rows));
        }
        // A fold's own risk sets are small and noisy, so it is scored by what its rows add to the training rows'
        // partial likelihood (Verweij and van Houwelingen 1993).
        let mut weights = self.reader.weights(fold);
        let scale = self.reader.scalings[fold].weight;
        let loss = |weights: &[f64]| problem.loss().value(problem.encoded_target.with(weights), predictor);
        let without = if predictor == self.state(fold) { self.fitted[fold].loss } else { loss(&weights) };
        rows.iter().for_each(|&row| weights[row] = problem.weights[row] / scale);
        2.0 * (loss(&weights) - without) * scale / total(&sample.weights)
    }

    fn typical_curvatures(&self) -> Result<Vec<f64>> {
        Ok((0..self.fitted.len()).map(|fold| self.typical_curvature(fold)).collect())
    }

    fn fingerprints(&self, fold: usize, places: &[usize]) -> [Vec<f64>; 2] {
        [0, 1].map(|stream| {
            let mut probe = self.reader.weights(fold);
            probe.iter_mut().enumerate().for_each(|(row, weight)| *weight *= noise(row, stream));
            self.reader.products(fold, places, &probe)
        })
    }

    fn take_curvature(&mut self, folds: &[usize], together: bool, workers: Workers) -> Result<()> {
        let reader = &self.reader;
        let problem = self.reader.problem;
        let bend = |fold: usize, weights: &[f64]| {
            problem.loss().curvature(problem.encoded_target.with(weights), &self.fitted[fold].predictor)
        };
        let shared = match folds.first() {
            Some(&first) if together => {
                Some(Arc::new(Shared::new(reader, bend(first, &problem.weights).diagonal, workers)?))
            }
            _ => None,
        };
        let curvatures = workers.map(folds, |&fold| {
            let weights = reader.weights(fold);
            let from_shared = |shared: &Arc<Shared>| {
                let rows = weights.iter().zip(&shared.curvature);
                rows.map(
                    |(&weight, curvature)| if weight > 0.0 { curvature / reader.scalings[fold].weight } else { 0.0 },
                )
                .collect()
            };
            let diagonal = shared.as_ref().map(from_shared);
            Ok(diagonal.map_or_else(|| bend(fold, &weights), |diagonal| Curvature { diagonal, ..Curvature::default() }))
        })?;
        for (&fold, curvature) in folds.iter().zip(curvatures) {
            self.curvatures[fold] = curvature;
            self.shared[fold] = shared.clone();
        }
        Ok(())
    }

    fn shares_curvature(&self) -> bool {
        self.for_sharing.is_some() && is_deep(self.reader.problem, self.reader.problem.height())
    }

    fn hessian(&self, fold: usize, slots: &[usize], hessian: &mut Triangle, workers: Workers) -> Result<()> {
        if !self.shared[fold].as_ref().is_some_and(|shared| shared.hessian(&self.reader, fold, slots, hessian)) {
            hessian::fill(&self.reader, fold, &self.curvatures[fold], slots, hessian, workers)?;
        }
        Ok(())
    }

    fn hessian_diagonal(&self, fold: usize, slots: &[usize]) -> Vec<f64> {
        self.reader.squares(fold, slots, &self.curvatures[fold].diagonal)
    }

    /// There is none for Cox. Its Hessian couples the rows, so each coordinate update would take a pass over them all.
    fn hessian_operator(&self) -> Option<&dyn HessianOperator> {
        self.reader.problem.encoded_target.risk_sets.is_none().then_some(self)
    }
}

impl HessianOperator for RowObjective<'_> {
    fn costs(&self, fold: usize, slots: &[usize]) -> Costs {
        let problem = self.reader.problem;
        let count = slots.len() as f64;
        let height = problem.height() as f64;
        if problem.is_sparse() {
            let stored = self.lengths(slots).into_iter().sum::<usize>() as f64;
            return Costs {
                rows: height,
                favours_evaluation: true,
                sweep: 25.0 * stored + 200.0 * count,
                hessian_column: 6.0 * stored + 100.0 * count + 30.0 * height,
                packed_bytes: 16 * stored as usize,
            };
        }
        // Each value takes 16 bits, and the folds' working sets overlap in most of their columns.
        let packed_bytes = 2 * problem.height() * (3 * slots.len() / 2).min(problem.layout.width());
        // Sweeps down long columns wait for memory, while a matrix product does not.
        let share = if self.shared[fold].is_some() || height > 16.0 * count { 0.25 } else { 1.0 };
        Costs {
            rows: height,
            // As the columns near the rows in number, the Hessian's condition number soars.
            favours_evaluation: height >= 2.0 * count / problem.outputs() as f64,
            sweep: (2.0 * height + 400.0) * count,
            hessian_column: share * height * count,
            packed_bytes,
        }
    }

    fn lengths(&self, slots: &[usize]) -> Vec<usize> {
        slots.iter().map(|&slot| self.reader.store.length(self.reader.problem.locate(slot).1)).collect()
    }

    fn pack(&self, fold: usize, slots: &[usize]) -> Packed<'_> {
        Packed::new(&self.reader, &self.rounded, fold, slots, &self.curvatures[fold])
    }
}
