//! Sums computed from the rows themselves. This serves every family and every shape.

use std::ops::Range;

use faer::Mat;

use super::tile::Tile;
use super::{Moments, Query, Scaling, Scan, Store, Sums, evaluation, noise};
use crate::Result;
use crate::family::Terms;
use crate::kernels::{total, vectorized};
use crate::measure::{Measure, Scored};
use crate::problem::Problem;
use crate::split::Plan;
use crate::workers::Workers;

/// New Hessian columns formed at once.
const HESSIAN_BATCH: usize = 12;

/// What stays fixed during a walk.
pub(super) struct Reader<'a> {
    pub problem: &'a Problem<'a>,
    pub plan: &'a Plan,
    pub scalings: &'a [Scaling],
    pub store: Store<'a>,
}

/// One member's last evaluation, row by row.
pub(super) struct Fitted {
    /// For held-out rows too.
    pub predictor: Vec<f64>,
    /// The weighted derivative of the loss, which is zero on rows that don't train.
    pub slope: Vec<f64>,
}

pub(super) struct RowWise<'a> {
    reader: Reader<'a>,
    fitted: Vec<Fitted>,
    /// Each member's weighted second derivatives.
    curvatures: Vec<Vec<f64>>,
    held_rows: Vec<Vec<usize>>,
}

/// Writes a member's training weights, times `scale`, for a span of rows.
pub(super) fn write_weights(
    problem: &Problem,
    plan: &Plan,
    member: usize,
    scale: f64,
    span: Range<usize>,
    out: &mut [f64],
) {
    let rows = plan.labels(member)[span.clone()].iter().zip(&problem.weights[span]);
    let member = plan.members[member];
    vectorized(
        #[inline(always)]
        || {
            out.iter_mut()
                .zip(rows)
                .for_each(|(out, (&label, weight))| *out = weight * if member.trains_on(label) { scale } else { 0.0 })
        },
    );
}

/// Lists of places that cover the layout: pieces of work whose tiles stay in cache.
fn column_chunks(problem: &Problem) -> impl Iterator<Item = Vec<usize>> {
    let width = problem.layout.width();
    let length = if problem.is_sparse() { width.div_ceil(4) } else { 64 };
    (0..width).step_by(length).map(move |start| (start..(start + length).min(width)).collect())
}

/// Joins each chunk's results for `count` vectors into one list per vector.
fn join_chunks(chunks: &[Vec<f64>], count: usize) -> Vec<Vec<f64>> {
    let part = |index: usize| {
        chunks
            .iter()
            .map(|chunk| &chunk[index * chunk.len() / count..][..chunk.len() / count])
            .collect::<Vec<_>>()
            .concat()
    };
    (0..count).map(part).collect()
}

fn over<'v>(vectors: &[&'v [f64]], span: &Range<usize>) -> Vec<&'v [f64]> {
    vectors.iter().map(|vector| &vector[span.clone()]).collect()
}

/// Every member's moments, from one pass over X.
pub(super) fn moments(problem: &Problem, plan: &Plan, workers: Workers) -> Result<Vec<Moments>> {
    let (store, count) = (Store::new(problem), plan.members.len());
    let totals = problem.member_weights(plan);
    let chunks = workers.map(column_chunks(problem), |places| {
        let mut moments = vec![0.0; 2 * count * places.len()];
        let (means, squares) = moments.split_at_mut(count * places.len());
        let (mut scratch, mut squared, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for span in store.spans() {
            weights.resize(count * span.len(), 0.0);
            for (member, out) in weights.chunks_mut(span.len()).enumerate() {
                write_weights(problem, plan, member, totals[member].0.recip(), span.clone(), out);
            }
            let weights: Vec<&[f64]> = weights.chunks(span.len()).collect();
            let tile = store.tile(&places, span, &mut scratch);
            tile.dots(places.len(), &weights, means);
            tile.squared(&mut squared).dots(places.len(), &weights, squares);
            workers.check()?;
        }
        super::require_usable(problem, squares)?;
        Ok(moments)
    })?;
    let mut means = join_chunks(&chunks, 2 * count);
    let squares = means.split_off(count);
    Ok(means
        .into_iter()
        .zip(squares)
        .zip(totals)
        .map(|((means, squares), (weight, _))| Moments { weight, means, squares })
        .collect())
}

impl<'a> RowWise<'a> {
    pub fn new(problem: &'a Problem<'a>, plan: &'a Plan, scalings: &'a [Scaling]) -> Self {
        let (members, blank) = (0..plan.members.len(), || vec![0.0; problem.height()]);
        Self {
            reader: Reader { problem, plan, scalings, store: Store::new(problem) },
            fitted: members.clone().map(|_| Fitted { predictor: blank(), slope: blank() }).collect(),
            curvatures: vec![Vec::new(); members.len()],
            held_rows: members.map(|member| plan.held_rows(member)).collect(),
        }
    }
}

impl Reader<'_> {
    pub fn write_weights(&self, member: usize, span: Range<usize>, out: &mut [f64]) {
        write_weights(self.problem, self.plan, member, self.scalings[member].weight.recip(), span, out);
    }

    fn weights(&self, member: usize) -> Vec<f64> {
        let mut weights = vec![0.0; self.problem.height()];
        self.write_weights(member, 0..weights.len(), &mut weights);
        weights
    }

    fn each_tile(&self, places: &[usize], mut visit: impl FnMut(&Tile)) {
        let mut scratch = Vec::new();
        self.store.spans().for_each(|span| visit(&self.store.tile(places, span, &mut scratch)));
    }

    /// The shifted columns' products with each vector.
    fn raw_products(&self, places: &[usize], vectors: &[&[f64]]) -> Vec<f64> {
        let mut products = vec![0.0; vectors.len() * places.len()];
        self.each_tile(places, |tile| tile.dots(places.len(), &over(vectors, &tile.span), &mut products));
        products
    }

    fn standardize(&self, member: usize, places: &[usize], mut raw: Vec<f64>, total: f64) -> Vec<f64> {
        let scaling = &self.scalings[member];
        raw.iter_mut().zip(places).for_each(|(raw, &place)| *raw = scaling.product(place, *raw, total));
        raw
    }

    fn products(&self, member: usize, places: &[usize], vector: &[f64]) -> Vec<f64> {
        self.standardize(member, places, self.raw_products(places, &[vector]), total(vector))
    }
}

impl Sums for RowWise<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()> {
        evaluation::evaluate(&mut self.reader, &mut self.fitted, queries, workers)
    }

    fn gradient(&self, member: usize, places: &[usize]) -> Vec<f64> {
        self.reader.products(member, places, &self.fitted[member].slope)
    }

    fn gradient_without(&self, member: usize, places: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let (reader, problem) = (&self.reader, self.reader.problem);
        let (mut factors, constant) = reader.scalings[member].expand(places, coefficients);
        factors.iter_mut().for_each(|factor| *factor = -*factor);
        let mut predictor: Vec<f64> = self.fitted[member].predictor.iter().map(|value| value - constant).collect();
        reader.each_tile(places, |tile| tile.combine(places.len(), &factors, &mut [&mut predictor[tile.span.clone()]]));
        let [mut loss, mut slope, mut pearson] = [(); 3].map(|()| vec![0.0; predictor.len()]);
        let terms = Terms { loss: &mut loss, slope: &mut slope, pearson: &mut pearson };
        problem.family.loss().terms(&problem.target, &predictor, &reader.weights(member), terms);
        reader.products(member, places, &slope)
    }

    fn scan(&self, members: &[usize], workers: Workers) -> Result<Vec<Scan>> {
        let reader = &self.reader;
        let slopes: Vec<&[f64]> = members.iter().map(|&member| self.fitted[member].slope.as_slice()).collect();
        let chunks = workers.map(column_chunks(reader.problem), |places| Ok(reader.raw_products(&places, &slopes)))?;
        workers.map(members.iter().zip(join_chunks(&chunks, members.len())), |(&member, mut gradient)| {
            let (scaling, total) = (&reader.scalings[member], total(&self.fitted[member].slope));
            gradient.iter_mut().enumerate().for_each(|(place, raw)| *raw = scaling.product(place, *raw, total));
            Ok(Scan { gradient })
        })
    }

    fn validation(&self, member: usize, measure: Measure) -> f64 {
        let (problem, predictor) = (self.reader.problem, &self.fitted[member].predictor);
        let scored = |&row: &usize| Scored {
            target: problem.target[row],
            predictor: predictor[row],
            weight: problem.weights[row],
        };
        measure.of(problem.family, &self.held_rows[member].iter().map(scored).collect::<Vec<_>>())
    }

    fn fingerprints(&self, member: usize, places: &[usize]) -> [Vec<f64>; 2] {
        [0, 1].map(|stream| {
            let mut probe = self.reader.weights(member);
            probe.iter_mut().enumerate().for_each(|(row, weight)| *weight *= noise(row, stream));
            self.reader.products(member, places, &probe)
        })
    }

    fn take_curvature(&mut self, members: &[usize], workers: Workers) -> Result<()> {
        let problem = self.reader.problem;
        let curvatures = workers.map(members, |&member| {
            let mut weights = self.reader.weights(member);
            problem.family.loss().apply_curvature(&problem.target, &self.fitted[member].predictor, &mut weights);
            Ok(weights)
        })?;
        members.iter().zip(curvatures).for_each(|(&member, curvature)| self.curvatures[member] = curvature);
        Ok(())
    }

    fn hessian(
        &self,
        member: usize,
        places: &[usize],
        first: usize,
        hessian: &mut Mat<f64>,
        workers: Workers,
    ) -> Result<()> {
        let scaling = &self.reader.scalings[member];
        let (mut scratch, mut weighted, mut products) = (Vec::new(), Vec::new(), Vec::new());
        for span in self.reader.store.spans() {
            let tile = self.reader.store.tile(places, span.clone(), &mut scratch);
            for start in (first..places.len()).step_by(HESSIAN_BATCH) {
                workers.check()?;
                let end = (start + HESSIAN_BATCH).min(places.len());
                weighted.resize((end - start) * span.len(), 0.0);
                for (index, out) in (start..end).zip(weighted.chunks_mut(span.len())) {
                    let place = places[index];
                    tile.write(
                        index,
                        scaling.centre[place],
                        scaling.inverse[place],
                        &self.curvatures[member][span.clone()],
                        out,
                    );
                }
                let vectors: Vec<&[f64]> = weighted.chunks(span.len()).collect();
                products.clear();
                products.resize(vectors.len() * end, 0.0);
                tile.dots(end, &vectors, &mut products);
                for ((index, vector), products) in (start..end).zip(vectors).zip(products.chunks(end)) {
                    let total = total(vector);
                    for ((entry, &place), &raw) in
                        hessian.col_as_slice_mut(index)[..=index].iter_mut().zip(places).zip(products)
                    {
                        *entry += scaling.product(place, raw, total);
                    }
                }
            }
        }
        crate::kernels::matrix::mirror_upper(hessian.as_mut(), first);
        Ok(())
    }

    fn hessian_diagonal(&self, member: usize, places: &[usize]) -> Vec<f64> {
        let (scaling, curvature) = (&self.reader.scalings[member], &self.curvatures[member]);
        let (mut firsts, mut seconds, mut squared) = (vec![0.0; places.len()], vec![0.0; places.len()], Vec::new());
        self.reader.each_tile(places, |tile| {
            let curvature = [&curvature[tile.span.clone()]];
            tile.dots(places.len(), &curvature, &mut firsts);
            tile.squared(&mut squared).dots(places.len(), &curvature, &mut seconds);
        });
        let total = total(curvature);
        let entry = |((&place, first), second): ((&usize, f64), f64)| {
            let centre = scaling.centre[place];
            (second - centre * (2.0 * first - centre * total)).max(0.0) * scaling.inverse[place].powi(2)
        };
        places.iter().zip(firsts).zip(seconds).map(entry).collect()
    }

    fn hessian_product(&self, member: usize, places: &[usize], direction: &[f64]) -> Vec<f64> {
        let (factors, constant) = self.reader.scalings[member].expand(places, direction);
        let (mut products, mut sum) = (vec![0.0; places.len()], 0.0);
        self.reader.each_tile(places, |tile| {
            let mut change = vec![constant; tile.span.len()];
            tile.combine(places.len(), &factors, &mut [&mut change]);
            change
                .iter_mut()
                .zip(&self.curvatures[member][tile.span.clone()])
                .for_each(|(change, curvature)| *change *= curvature);
            sum += total(&change);
            tile.dots(places.len(), &[&change], &mut products);
        });
        self.reader.standardize(member, places, products, sum)
    }

    fn product_cost(&self, places: &[usize]) -> usize {
        2 * (self.reader.store.cost(places) + self.reader.problem.height())
    }
}
