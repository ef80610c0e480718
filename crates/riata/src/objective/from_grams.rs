//! Sums computed from each member's cross-products.

use std::mem::take;

use super::gram::Summary;
use super::{Query, Scan, Sums, narrow, noise};
use crate::Result;
use crate::family::Measure;
use crate::linalg::dot;
use crate::linalg::triangle::Triangle;
use crate::objective::Problem;
use crate::runtime::Workers;

/// A *vector* has, for each output in turn, an entry for each place and then for each target.
pub(super) struct Summarized<'a> {
    problem: &'a Problem<'a>,
    summaries: &'a [Summary],
    /// One output's entries in a vector.
    size: usize,
    /// Each member's last coefficients, with -1 for each output's own target.
    points: Vec<Vec<f64>>,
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

impl<'a> Summarized<'a> {
    pub fn new(problem: &'a Problem<'a>, summaries: &'a [Summary]) -> Self {
        let size = summaries[0].training.size();
        let blank = vec![vec![0.0; size * problem.outputs()]; summaries.len()];
        Self { problem, summaries, size, points: blank.clone(), gradients: blank }
    }

    fn entry(&self, slot: usize) -> usize {
        let (output, place) = self.problem.locate(slot);
        output * self.size + place
    }
}

impl Sums for Summarized<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()> {
        let mut lists = Vec::from_iter(
            queries.iter().map(|query| (take(&mut self.points[query.member]), take(&mut self.gradients[query.member]))),
        );
        let outcome =
            workers.map(queries.iter_mut().zip(&mut lists), |(Query { member, slots, point }, (vector, gradient))| {
                vector.fill(0.0);
                slots.iter().zip(&point.coefficients).for_each(|(&slot, &value)| vector[self.entry(slot)] = value);
                vector[self.problem.layout.width()..]
                    .iter_mut()
                    .step_by(self.size + 1)
                    .for_each(|target| *target = -1.0);
                multiply(&self.summaries[*member].training, vector, gradient);
                point.gradient.clear();
                point.gradient.extend(slots.iter().map(|&slot| gradient[self.entry(slot)]));
                point.pearson = dot(vector, gradient).max(0.0);
                point.loss = 0.5 * point.pearson;
                Ok(())
            });
        for (query, lists) in queries.iter().zip(lists) {
            (self.points[query.member], self.gradients[query.member]) = lists;
        }
        outcome.map(drop)
    }

    fn gradient(&self, member: usize, slots: &[usize]) -> Vec<f64> {
        slots.iter().map(|&slot| self.gradients[member][self.entry(slot)]).collect()
    }

    fn gradient_without(&self, member: usize, slots: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let mut removed = vec![0.0; self.points[member].len()];
        slots.iter().zip(coefficients).for_each(|(&slot, &value)| removed[self.entry(slot)] = value);
        let change = product(&self.summaries[member].training, &removed);
        slots.iter().map(|&slot| self.entry(slot)).map(|entry| self.gradients[member][entry] - change[entry]).collect()
    }

    fn scan(&mut self, scans: &mut [Scan<'_>], _: Workers) -> Result<()> {
        for Scan { member, out, scale, .. } in scans {
            let outputs = out.chunks_mut(self.problem.layout.width()).zip(self.gradients[*member].chunks(self.size));
            outputs.for_each(|(out, gradient)| narrow(gradient.iter().copied(), *scale, out));
        }
        Ok(())
    }

    fn state(&self, member: usize) -> &[f64] {
        &self.points[member]
    }

    fn score(&self, member: usize, _: Measure, state: &[f64]) -> f64 {
        state.chunks(self.size).map(|own| self.summaries[member].held.quadratic_form(own)).sum::<f64>().max(0.0)
    }

    fn typical_curvatures(&self) -> Result<Vec<f64>> {
        Ok(vec![1.0; self.summaries.len()])
    }

    fn fingerprints(&self, member: usize, places: &[usize]) -> [Vec<f64>; 2] {
        [0, 1].map(|stream| {
            let mut probe: Vec<f64> = (1..=self.problem.layout.width()).map(|place| noise(place, stream)).collect();
            probe.resize(self.size, 0.0);
            let products = product(&self.summaries[member].training, &probe);
            places.iter().map(|&place| products[place]).collect()
        })
    }

    fn take_curvature(&mut self, _: &[usize], _: bool, _: Workers) -> Result<()> {
        Ok(())
    }

    fn hessian(&self, member: usize, slots: &[usize], hessian: &mut Triangle, _: Workers) -> Result<()> {
        let seats: Vec<(usize, usize)> = slots.iter().map(|&slot| self.problem.locate(slot)).collect();
        for (index, &(own, place)) in seats.iter().enumerate().skip(hessian.size()) {
            let source = &self.summaries[member].training;
            hessian.push(
                seats[..=index]
                    .iter()
                    .map(|&(output, other)| if output == own { source.get(place, other) } else { 0.0 }),
            );
        }
        Ok(())
    }

    fn hessian_diagonal(&self, member: usize, slots: &[usize]) -> Vec<f64> {
        let places = slots.iter().map(|&slot| self.problem.locate(slot).1);
        places.map(|place| self.summaries[member].training.get(place, place)).collect()
    }
}
