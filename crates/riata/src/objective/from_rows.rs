//! Sums computed from the rows themselves. This serves every family and every shape.

use std::sync::Arc;

use super::evaluation::Fitted;
use super::operator::Rounded;
use super::reader::Reader;
use super::scanner::Scanner;
use super::shared::Shared;
use super::{Costs, Packed, Query, Rooted, Scaling, Scan, Store, Sums, evaluation, hessian, noise};
use crate::Result;
use crate::family::Measure;
use crate::family::{Curvature, Sample};
use crate::folds::Plan;
use crate::linalg::line::Aligned;
use crate::linalg::total;
use crate::linalg::triangle::Triangle;
use crate::objective::Problem;
use crate::runtime::Reservation;
use crate::runtime::Workers;

/// Whether there are so many rows to a column that the folds' fits are alike enough to share a curvature that changes.
pub(super) fn is_deep(problem: &Problem, rows: usize) -> bool {
    problem.outcome.is_simple() && !problem.loss().is_quadratic() && rows >= 200 * problem.layout.width()
}

pub(super) struct RowWise<'a> {
    reader: Reader<'a>,
    fitted: Vec<Fitted>,
    curvatures: Vec<Curvature>,
    /// Each member's held-out rows, and their targets.
    held: Vec<(Vec<usize>, Sample)>,
    /// None if the members cannot share their Hessians.
    for_sharing: Option<Reservation>,
    shared: Vec<Option<Arc<Shared>>>,
    rounded: Rounded,
    scanner: Scanner,
}

impl<'a> RowWise<'a> {
    pub fn new(problem: &'a Problem<'a>, store: Store<'a>, plan: &'a Plan, scalings: &'a [Scaling]) -> Self {
        let (members, blank) = (0..plan.members.len(), || Aligned::zeros(problem.outcome.values.len()));
        let reader = Reader { problem, plan, scalings, store };
        Self {
            for_sharing: Shared::reserve(&reader),
            shared: vec![None; members.len()],
            reader,
            fitted: members.clone().map(|_| Fitted { predictor: blank(), slope: blank(), loss: 0.0 }).collect(),
            curvatures: members.clone().map(|_| Curvature::default()).collect(),
            rounded: Rounded::default(),
            scanner: Scanner::default(),
            held: members
                .map(|member| plan.held_rows(member))
                .map(|rows| (rows.clone(), problem.outcome.sample(&rows, &problem.weights)))
                .collect(),
        }
    }

    pub fn typical_curvature(&self, member: usize) -> f64 {
        let (problem, weights) = (self.reader.problem, self.reader.weights(member));
        total(&problem.loss().curvature(problem.outcome.with(&weights), &self.fitted[member].predictor).diagonal)
            / problem.outputs() as f64
    }
}

impl Sums for RowWise<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()> {
        // A constant Hessian is worth sharing once the members have spent about as much on their own, in slower products.
        let (problem, spent) =
            (self.reader.problem, queries.iter().map(|query| query.slots.len().pow(2)).sum::<usize>());
        if self.for_sharing.is_some()
            && problem.loss().is_quadratic()
            && self.shared[0].is_none()
            && 4 * spent > problem.layout.width().pow(2)
        {
            self.take_curvature(&Vec::from_iter(0..self.fitted.len()), true, workers)?;
        }
        evaluation::evaluate(&mut self.reader, &mut self.fitted, queries, workers)
    }

    fn gradient(&self, member: usize, slots: &[usize]) -> Vec<f64> {
        self.reader
            .by_slot(slots, &self.fitted[member].slope, |places, slope| self.reader.products(member, places, slope))
    }

    fn gradient_without(&self, member: usize, slots: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let (reader, problem) = (&self.reader, self.reader.problem);
        let mut predictor = self.fitted[member].predictor.clone();
        for ((indices, places), predictor) in
            problem.by_output(slots).into_iter().zip(predictor.chunks_mut(problem.height()))
        {
            let removed: Vec<f64> = indices.into_iter().map(|index| -coefficients[index]).collect();
            let (factors, constant) = reader.scalings[member].expand(&places, &removed);
            predictor.iter_mut().for_each(|value| *value += constant);
            reader.each_tile(&places, |tile| {
                tile.combine(places.len(), &factors, &mut [&mut predictor[tile.span.clone()]])
            });
        }
        let mut slope = vec![0.0; predictor.len()];
        problem.loss().evaluate(problem.outcome.with(&reader.weights(member)), &predictor, &mut slope);
        reader.by_slot(slots, &slope, |places, slope| reader.products(member, places, slope))
    }

    fn scan(&mut self, scans: &mut [Scan<'_>], workers: Workers) -> Result<()> {
        self.scanner.scan(&self.reader, &self.fitted, scans, workers)
    }

    fn state(&self, member: usize) -> &[f64] {
        &self.fitted[member].predictor
    }

    fn score(&self, member: usize, measure: Measure, predictor: &[f64]) -> f64 {
        let (problem, (rows, sample)) = (self.reader.problem, &self.held[member]);
        if measure != Measure::Deviance || problem.outcome.risk_sets.is_none() {
            return measure.of(sample, &problem.outcome.pick(predictor, rows));
        }
        // A fold's own risk sets are small and noisy, so it is scored by what its rows add to the training rows'.
        let (mut weights, scale) = (self.reader.weights(member), self.reader.scalings[member].weight);
        let loss = |weights: &[f64]| problem.loss().value(problem.outcome.with(weights), predictor);
        let without = if predictor == self.state(member) { self.fitted[member].loss } else { loss(&weights) };
        rows.iter().for_each(|&row| weights[row] = problem.weights[row] / scale);
        2.0 * (loss(&weights) - without) * scale / total(&sample.weights)
    }

    fn typical_curvatures(&self) -> Result<Vec<f64>> {
        Ok((0..self.fitted.len()).map(|member| self.typical_curvature(member)).collect())
    }

    fn fingerprints(&self, member: usize, places: &[usize]) -> [Vec<f64>; 2] {
        [0, 1].map(|stream| {
            let mut probe = self.reader.weights(member);
            probe.iter_mut().enumerate().for_each(|(row, weight)| *weight *= noise(row, stream));
            self.reader.products(member, places, &probe)
        })
    }

    fn take_curvature(&mut self, members: &[usize], together: bool, workers: Workers) -> Result<()> {
        let (reader, problem) = (&self.reader, self.reader.problem);
        let bend = |member: usize, weights: &[f64]| {
            problem.loss().curvature(problem.outcome.with(weights), &self.fitted[member].predictor)
        };
        let shared = match members.first() {
            Some(&first) if together => {
                Some(Arc::new(Shared::new(reader, bend(first, &problem.weights).diagonal, workers)?))
            }
            _ => None,
        };
        let curvatures = workers.map(members, |&member| {
            let weights = reader.weights(member);
            let from_shared = |shared: &Arc<Shared>| {
                let rows = weights.iter().zip(&shared.curvature);
                rows.map(
                    |(&weight, curvature)| if weight > 0.0 { curvature / reader.scalings[member].weight } else { 0.0 },
                )
                .collect()
            };
            let diagonal = shared.as_ref().map(from_shared);
            Ok(diagonal
                .map_or_else(|| bend(member, &weights), |diagonal| Curvature { diagonal, ..Curvature::default() }))
        })?;
        for (&member, curvature) in members.iter().zip(curvatures) {
            (self.curvatures[member], self.shared[member]) = (curvature, shared.clone());
        }
        Ok(())
    }

    fn shares_curvature(&self) -> bool {
        self.for_sharing.is_some() && is_deep(self.reader.problem, self.reader.problem.height())
    }

    fn hessian(&self, member: usize, slots: &[usize], hessian: &mut Triangle, workers: Workers) -> Result<()> {
        if !self.shared[member].as_ref().is_some_and(|shared| shared.hessian(&self.reader, member, slots, hessian)) {
            hessian::fill(&self.reader, member, &self.curvatures[member], slots, hessian, workers)?;
        }
        Ok(())
    }

    fn hessian_diagonal(&self, member: usize, slots: &[usize]) -> Vec<f64> {
        self.reader.by_slot(slots, &self.curvatures[member].diagonal, |places, weights| {
            self.reader.squares(member, places, weights)
        })
    }

    /// Where the curvature couples the rows, each step of a sweep would take a pass over them all.
    fn rooted(&self) -> Option<&dyn Rooted> {
        self.reader.problem.outcome.risk_sets.is_none().then_some(self)
    }
}

impl Rooted for RowWise<'_> {
    fn costs(&self, member: usize, slots: &[usize]) -> Costs {
        let (problem, count) = (self.reader.problem, slots.len() as f64);
        let height = problem.height() as f64;
        if problem.is_sparse() {
            let stored = self.lengths(slots).into_iter().sum::<usize>() as f64;
            return Costs {
                rows: height,
                sweep: 25.0 * stored + 200.0 * count,
                hessian_column: 6.0 * stored + 100.0 * count + 30.0 * height,
                packed_bytes: 16 * stored as usize,
            };
        }
        // Each value takes 16 bits, and the members' working sets overlap in most of their columns.
        let packed_bytes = 2 * problem.height() * (3 * slots.len() / 2).min(problem.layout.width());
        // Sweeps down long columns wait for memory, while a matrix product does not.
        let share = if self.shared[member].is_some() || height > 16.0 * count { 0.25 } else { 1.0 };
        Costs {
            rows: height,
            sweep: (2.0 * height + 400.0) * count,
            hessian_column: share * height * count,
            packed_bytes,
        }
    }

    fn lengths(&self, slots: &[usize]) -> Vec<usize> {
        slots.iter().map(|&slot| self.reader.store.length(self.reader.problem.locate(slot).1)).collect()
    }

    fn pack(&self, member: usize, slots: &[usize]) -> Packed<'_> {
        Packed::new(&self.reader, &self.rounded, member, slots, &self.curvatures[member])
    }
}
