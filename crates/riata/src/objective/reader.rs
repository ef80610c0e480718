//! Passes over the rows: the folds' weights and moments, and products with vectors.

use std::ops::Range;

use super::scaling::Standard;
use super::store::FEWEST_TABULATED;
use super::tile::Tile;
use super::{Moments, Scaling, Store};
use crate::Result;
use crate::folds::{FoldCounts, FoldPlan};
use crate::linalg::{total, vectorized};
use crate::objective::Problem;
use crate::runtime::Workers;

/// What stays fixed during a path.
pub(super) struct Reader<'a> {
    pub problem: &'a Problem<'a>,
    pub plan: &'a FoldPlan,
    pub scalings: &'a [Scaling],
    pub store: Store<'a>,
}

/// Writes a fold's training weights, times `scale`, for a span of rows.
fn write_weights(problem: &Problem, plan: &FoldPlan, fold: usize, scale: f64, span: Range<usize>, out: &mut [f64]) {
    let rows = plan.labels(fold)[span.clone()].iter().zip(&problem.weights[span]);
    let fold = plan.folds[fold];
    vectorized(
        #[inline(always)]
        || {
            out.iter_mut()
                .zip(rows)
                .for_each(|(out, (&label, weight))| *out = weight * if fold.trains_on(label) { scale } else { 0.0 })
        },
    );
}

/// The columns in a piece of work with so many vectors, whose tiles stay in cache.
pub(super) fn chunk_length(problem: &Problem, vectors: usize) -> usize {
    match problem.is_sparse() {
        true if vectors == 1 => 1024,
        // Each piece lays the vectors side by side again.
        true => problem.layout.width().div_ceil(4),
        false if problem.design.has_packed() => 16 * FEWEST_TABULATED,
        false => 64,
    }
}

/// Lists of places that cover the layout.
pub(super) fn column_chunks(problem: &Problem, length: usize) -> impl Iterator<Item = Vec<usize>> + use<> {
    let width = problem.layout.width();
    (0..width).step_by(length).map(move |start| (start..(start + length).min(width)).collect())
}

/// The first `length` entries of every list, then the next, and so on.
pub(super) fn cut<'a, T>(lists: &'a mut [&mut [T]], length: usize) -> impl Iterator<Item = Vec<&'a mut [T]>> {
    let mut chunks: Vec<_> = lists.iter_mut().map(|list| list.chunks_mut(length)).collect();
    std::iter::from_fn(move || chunks.iter_mut().map(Iterator::next).collect())
}

/// Every fold's moments, from one pass over X.
pub(super) fn moments(
    problem: &Problem,
    store: &Store,
    plan: &FoldPlan,
    fold_counts: &[FoldCounts],
    workers: Workers,
) -> Result<Vec<Moments>> {
    let count = plan.folds.len();
    let write_all = |span: Range<usize>, weights: &mut Vec<f64>| {
        weights.resize(count * span.len(), 0.0);
        for (fold, out) in weights.chunks_mut(span.len()).enumerate() {
            write_weights(problem, plan, fold, fold_counts[fold].training.weight.recip(), span.clone(), out);
        }
    };
    let mut means = vec![vec![0.0; problem.layout.width()]; 2 * count];
    let mut outs: Vec<&mut [f64]> = means.iter_mut().map(Vec::as_mut_slice).collect();
    let length = chunk_length(problem, count);
    workers.map(column_chunks(problem, length).zip(cut(&mut outs, length)), |(places, outs)| {
        let mut moments = vec![0.0; 2 * count * places.len()];
        let (means, squares) = moments.split_at_mut(count * places.len());
        let mut scratch = Vec::new();
        let mut squared = Vec::new();
        let mut weights = Vec::new();
        // Packed columns are multiplied whole. For others, one visit to a tile gives both moments.
        if problem.design.has_packed() {
            write_all(0..problem.height(), &mut weights);
            let weights: Vec<&[f64]> = weights.chunks(problem.height()).collect();
            means.copy_from_slice(&store.products(&places, false, &weights));
            squares.copy_from_slice(&store.products(&places, true, &weights));
        }
        if !problem.design.has_packed() {
            for span in store.long_spans(count) {
                write_all(span.clone(), &mut weights);
                let weights: Vec<&[f64]> = weights.chunks(span.len()).collect();
                let tile = store.tile(&places, span, &mut scratch);
                tile.dots(places.len(), &weights, means);
                tile.squared(&mut squared).dots(places.len(), &weights, squares);
                workers.check()?;
            }
        }
        super::require_usable(problem, squares)?;
        outs.into_iter().zip(moments.chunks(places.len())).for_each(|(out, moments)| out.copy_from_slice(moments));
        Ok(())
    })?;
    let squares = means.split_off(count);
    Ok(means
        .into_iter()
        .zip(squares)
        .zip(fold_counts)
        .map(|((means, squares), fold_counts)| Moments { weight: fold_counts.training.weight, means, squares })
        .collect())
}

impl Reader<'_> {
    pub fn write_weights(&self, fold: usize, span: Range<usize>, out: &mut [f64]) {
        write_weights(self.problem, self.plan, fold, self.scalings[fold].weight.recip(), span, out);
    }

    pub fn weights(&self, fold: usize) -> Vec<f64> {
        let mut weights = vec![0.0; self.problem.height()];
        self.write_weights(fold, 0..weights.len(), &mut weights);
        weights
    }

    /// Writes one standardised column, whole.
    pub fn write_column(&self, fold: usize, place: usize, out: &mut [f64]) {
        let scaling = &self.scalings[fold];
        let ones = [1.0; 1024];
        for (start, out) in (0..).step_by(ones.len()).zip(out.chunks_mut(ones.len())) {
            let mut scratch = Vec::new();
            let tile = self.store.tile(&[place], start..start + out.len(), &mut scratch);
            tile.write(0, scaling.centre[place], scaling.inverse[place], &ones, out);
        }
    }

    /// Each slot's shifted column, or its square, times its output's part of `vector`. One pass serves all outputs.
    fn raw_by_slot(&self, slots: &[usize], is_squared: bool, vector: &[f64]) -> Vec<f64> {
        let problem = self.problem;
        if problem.outputs() == 1 {
            return self.store.products(slots, is_squared, &[vector]);
        }
        let mut positions = vec![usize::MAX; problem.layout.width()];
        let mut places = Vec::new();
        for (_, place) in slots.iter().map(|&slot| problem.locate(slot)) {
            if positions[place] == usize::MAX {
                positions[place] = places.len();
                places.push(place);
            }
        }
        let products = self.store.products(&places, is_squared, &Vec::from_iter(vector.chunks(problem.height())));
        let located = slots.iter().map(|&slot| problem.locate(slot));
        located.map(|(output, place)| products[output * places.len() + positions[place]]).collect()
    }

    /// Each slot's standardised column times its output's part of `vector`.
    pub fn products(&self, fold: usize, slots: &[usize], vector: &[f64]) -> Vec<f64> {
        let totals = Vec::from_iter(vector.chunks(self.problem.height()).map(total));
        let mut products = self.raw_by_slot(slots, false, vector);
        for (product, (output, place)) in products.iter_mut().zip(slots.iter().map(|&slot| self.problem.locate(slot))) {
            *product = self.scalings[fold].at(place).product(*product, totals[output]);
        }
        products
    }

    /// The same for the standardised columns' squares.
    pub fn squares(&self, fold: usize, slots: &[usize], weights: &[f64]) -> Vec<f64> {
        let totals = Vec::from_iter(weights.chunks(self.problem.height()).map(total));
        let [firsts, seconds] = [false, true].map(|is_squared| self.raw_by_slot(slots, is_squared, weights));
        let entry = |((&slot, first), second): ((&usize, f64), f64)| {
            let (output, place) = self.problem.locate(slot);
            let Standard { centre, inverse } = self.scalings[fold].at(place);
            (second - centre * (2.0 * first - centre * totals[output])).max(0.0) * inverse.powi(2)
        };
        slots.iter().zip(firsts).zip(seconds).map(entry).collect()
    }

    pub fn each_tile(&self, places: &[usize], mut visit: impl FnMut(&Tile)) {
        let mut scratch = Vec::new();
        self.store.spans(1).for_each(|span| visit(&self.store.tile(places, span, &mut scratch)));
    }

    /// The shifted columns' products with each vector.
    pub fn raw_products(&self, places: &[usize], vectors: &[&[f64]]) -> Vec<f64> {
        self.store.products(places, false, vectors)
    }
}
