//! The objective from each fold's Gram matrices, for squared error. No step reads the rows.

use std::mem::take;

use super::gram::FoldGrams;
use super::{Objective, Query, Scan, narrow, noise};
use crate::Result;
use crate::family::Measure;
use crate::linalg::dot;
use crate::linalg::triangle::Triangle;
use crate::objective::Problem;
use crate::runtime::Workers;

/// A *vector* has, for each output in turn, an entry for each place and then for each target.
pub(super) struct GramObjective<'a> {
    problem: &'a Problem<'a>,
    fold_grams: &'a [FoldGrams],
    /// One output's entries in a vector.
    size: usize,
    /// Each fold's last coefficients, with -1 for each output's own target.
    iterates: Vec<Vec<f64>>,
    gradients: Vec<Vec<f64>>,
}

fn multiply(matrix: &Triangle, vector: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    vector.chunks(matrix.size()).zip(out.chunks_mut(matrix.size())).for_each(|(own, out)| matrix.add_product(own, out));
}

fn product(matrix: &Triangle, vector: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; vector.len()];
    multiply(matrix, vector, &mut product);
    product
}

impl<'a> GramObjective<'a> {
    pub fn new(problem: &'a Problem<'a>, fold_grams: &'a [FoldGrams]) -> Self {
        let size = fold_grams[0].training.size();
        let blank = vec![vec![0.0; size * problem.outputs()]; fold_grams.len()];
        Self { problem, fold_grams, size, iterates: blank.clone(), gradients: blank }
    }

    fn entry(&self, slot: usize) -> usize {
        let (output, place) = self.problem.locate(slot);
        output * self.size + place
    }
}

impl Objective for GramObjective<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()> {
        let mut lists = Vec::from_iter(
            queries.iter().map(|query| (take(&mut self.iterates[query.fold]), take(&mut self.gradients[query.fold]))),
        );
        let encoded_target =
            workers.map(queries.iter_mut().zip(&mut lists), |(Query { fold, slots, iterate }, (vector, gradient))| {
                vector.fill(0.0);
                slots.iter().zip(&iterate.coefficients).for_each(|(&slot, &value)| vector[self.entry(slot)] = value);
                vector[self.problem.layout.width()..]
                    .iter_mut()
                    .step_by(self.size + 1)
                    .for_each(|target| *target = -1.0);
                multiply(&self.fold_grams[*fold].training, vector, gradient);
                iterate.gradient.clear();
                iterate.gradient.extend(slots.iter().map(|&slot| gradient[self.entry(slot)]));
                iterate.pearson = dot(vector, gradient).max(0.0);
                iterate.loss = 0.5 * iterate.pearson;
                Ok(())
            });
        for (query, lists) in queries.iter().zip(lists) {
            (self.iterates[query.fold], self.gradients[query.fold]) = lists;
        }
        encoded_target.map(drop)
    }

    fn gradient(&self, fold: usize, slots: &[usize]) -> Vec<f64> {
        slots.iter().map(|&slot| self.gradients[fold][self.entry(slot)]).collect()
    }

    fn gradient_without(&self, fold: usize, slots: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let mut removed = vec![0.0; self.iterates[fold].len()];
        slots.iter().zip(coefficients).for_each(|(&slot, &value)| removed[self.entry(slot)] = value);
        let change = product(&self.fold_grams[fold].training, &removed);
        slots.iter().map(|&slot| self.entry(slot)).map(|entry| self.gradients[fold][entry] - change[entry]).collect()
    }

    fn scan(&mut self, scans: &mut [Scan<'_>], _: Workers) -> Result<()> {
        for Scan { fold, out, scale, .. } in scans {
            let outputs = out.chunks_mut(self.problem.layout.width()).zip(self.gradients[*fold].chunks(self.size));
            outputs.for_each(|(out, gradient)| narrow(gradient.iter().copied(), *scale, out));
        }
        Ok(())
    }

    fn state(&self, fold: usize) -> &[f64] {
        &self.iterates[fold]
    }

    fn score(&self, fold: usize, _: Measure, state: &[f64]) -> f64 {
        state.chunks(self.size).map(|own| self.fold_grams[fold].held.quadratic_form(own)).sum::<f64>().max(0.0)
    }

    fn typical_curvatures(&self) -> Result<Vec<f64>> {
        Ok(vec![1.0; self.fold_grams.len()])
    }

    fn fingerprints(&self, fold: usize, places: &[usize]) -> [Vec<f64>; 2] {
        [0, 1].map(|stream| {
            let mut probe: Vec<f64> = (1..=self.problem.layout.width()).map(|place| noise(place, stream)).collect();
            probe.resize(self.size, 0.0);
            let products = product(&self.fold_grams[fold].training, &probe);
            places.iter().map(|&place| products[place]).collect()
        })
    }

    fn take_curvature(&mut self, _: &[usize], _: bool, _: Workers) -> Result<()> {
        Ok(())
    }

    fn hessian(&self, fold: usize, slots: &[usize], hessian: &mut Triangle, _: Workers) -> Result<()> {
        let seats: Vec<(usize, usize)> = slots.iter().map(|&slot| self.problem.locate(slot)).collect();
        for (index, &(own, place)) in seats.iter().enumerate().skip(hessian.size()) {
            let source = &self.fold_grams[fold].training;
            hessian.push(
                seats[..=index]
                    .iter()
                    .map(|&(output, other)| if output == own { source.get(place, other) } else { 0.0 }),
            );
        }
        Ok(())
    }

    fn hessian_diagonal(&self, fold: usize, slots: &[usize]) -> Vec<f64> {
        let places = slots.iter().map(|&slot| self.problem.locate(slot).1);
        places.map(|place| self.fold_grams[fold].training.get(place, place)).collect()
    }
}
