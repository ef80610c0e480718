//! Sums computed from the rows themselves. This serves every family and every shape.

use std::sync::Arc;

use faer::Mat;

use super::evaluation::Fitted;
use super::reader::{Reader, chunk_length, column_chunks, cut};
use super::root::Rounded;
use super::shared::Shared;
use super::sketch::Sketch;
use super::{Costs, Packed, Query, Rooted, Scaling, Scan, Store, Sums, evaluation, noise};
use crate::Result;
use crate::family::{Scored, Terms};
use crate::kernels::total;
use crate::measure::Measure;
use crate::problem::Problem;
use crate::split::Plan;
use crate::workers::Workers;

/// Making the sketch costs about this many scans for one member.
const SKETCH_COST: usize = 5;

/// With this many rows to a column, the folds' fits are alike enough to share their curvature.
const SHARING_DEPTH: usize = 200;

/// New Hessian columns formed at once.
const HESSIAN_BATCH: usize = 12;

pub(super) struct RowWise<'a> {
    reader: Reader<'a>,
    fitted: Vec<Fitted>,
    /// Each member's weighted second derivatives.
    curvatures: Vec<Vec<f64>>,
    held_rows: Vec<Vec<usize>>,
    may_share: bool,
    shared: Vec<Option<Arc<Shared>>>,
    rounded: Rounded,
    sketch: Option<Sketch>,
    /// Scans that the sketch could have served, each counted twice if it was for several members.
    rough_scans: usize,
}

impl<'a> RowWise<'a> {
    pub fn new(problem: &'a Problem<'a>, plan: &'a Plan, scalings: &'a [Scaling]) -> Self {
        let (members, blank) = (0..plan.members.len(), || vec![0.0; problem.height()]);
        let reader = Reader { problem, plan, scalings, store: Store::new(problem) };
        Self {
            may_share: Shared::is_possible(&reader),
            shared: vec![None; members.len()],
            reader,
            fitted: members.clone().map(|_| Fitted { predictor: blank(), slope: blank() }).collect(),
            curvatures: vec![Vec::new(); members.len()],
            rounded: Rounded::default(),
            sketch: None,
            rough_scans: 0,
            held_rows: members.map(|member| plan.held_rows(member)).collect(),
        }
    }
}

impl Sums for RowWise<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], workers: Workers) -> Result<()> {
        // A constant Hessian is worth sharing once the members have spent about as much on their own.
        let (problem, spent) =
            (self.reader.problem, queries.iter().map(|query| query.places.len().pow(2)).sum::<usize>());
        if self.may_share
            && problem.family.loss().is_quadratic()
            && self.shared[0].is_none()
            && 2 * spent > problem.layout.width().pow(2)
        {
            self.take_curvature(&Vec::from_iter(0..self.fitted.len()), true, workers)?;
        }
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

    fn scan(&mut self, scans: &mut [Scan<'_>], workers: Workers) -> Result<()> {
        let (reader, problem) = (&self.reader, self.reader.problem);
        let members: Vec<usize> = scans.iter().map(|scan| scan.member).collect();
        let slopes: Vec<&[f64]> = members.iter().map(|&member| self.fitted[member].slope.as_slice()).collect();
        let rough = !problem.is_sparse()
            && scans.iter().zip(&slopes).all(|(scan, slope)| Sketch::typical_error(slope) < scan.slack);
        let mut outs: Vec<&mut [f64]> = scans.iter_mut().map(|scan| &mut *scan.out).collect();
        if rough {
            self.rough_scans += members.len().min(2);
            if self.sketch.is_none() && self.rough_scans > SKETCH_COST {
                self.sketch = Some(Sketch::new(reader, workers)?);
            }
            if let Some(sketch) = &self.sketch {
                return sketch.scan(reader, &members, &slopes, &mut outs, workers);
            }
        }
        let totals: Vec<f64> = slopes.iter().map(|slope| total(slope)).collect();
        let scan_chunk = |(places, outs): (Vec<usize>, Vec<&mut [f64]>)| {
            let products = reader.raw_products(&places, &slopes);
            for (((out, raw), &member), &total) in
                outs.into_iter().zip(products.chunks(places.len())).zip(&members).zip(&totals)
            {
                let scaling = &reader.scalings[member];
                out.iter_mut()
                    .zip(raw)
                    .zip(places[0]..)
                    .for_each(|((out, &raw), place)| *out = scaling.product(place, raw, total));
            }
            Ok(())
        };
        workers.map(column_chunks(problem).zip(cut(&mut outs, chunk_length(problem))), scan_chunk).map(drop)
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

    fn take_curvature(&mut self, members: &[usize], together: bool, workers: Workers) -> Result<()> {
        let (reader, problem) = (&self.reader, self.reader.problem);
        let bend = |member: usize, mut weights: Vec<f64>| {
            problem.family.loss().apply_curvature(&problem.target, &self.fitted[member].predictor, &mut weights);
            weights
        };
        let shared = match members.first() {
            Some(&first) if together => {
                Some(Arc::new(Shared::new(reader, bend(first, problem.weights.to_vec()), workers)?))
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
            Ok(shared.as_ref().map(from_shared).unwrap_or_else(|| bend(member, weights)))
        })?;
        for (&member, curvature) in members.iter().zip(curvatures) {
            (self.curvatures[member], self.shared[member]) = (curvature, shared.clone());
        }
        Ok(())
    }

    fn shares_curvature(&self) -> bool {
        let problem = self.reader.problem;
        self.may_share
            && !problem.family.loss().is_quadratic()
            && problem.height() >= SHARING_DEPTH * problem.layout.width()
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
        let done = self.shared[member]
            .as_ref()
            .is_some_and(|shared| shared.hessian(&self.reader, member, places, first, hessian));
        let (mut scratch, mut weighted, mut products) = (Vec::new(), Vec::new(), Vec::new());
        for span in self.reader.store.spans().filter(|_| !done) {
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

    fn rooted(&self) -> Option<&dyn Rooted> {
        Some(self)
    }
}

impl Rooted for RowWise<'_> {
    fn costs(&self, member: usize, places: &[usize]) -> Costs {
        let (problem, count) = (self.reader.problem, places.len() as f64);
        let height = problem.height() as f64;
        if problem.is_sparse() {
            let stored = places.iter().map(|&place| self.length(place)).sum::<usize>() as f64;
            return Costs {
                rows: height,
                sweep: 25.0 * stored + 200.0 * count,
                hessian_column: 6.0 * stored + 100.0 * count,
            };
        }
        let share = if self.shared[member].is_some() { 0.25 } else { 1.0 };
        Costs { rows: height, sweep: (2.0 * height + 400.0) * count, hessian_column: share * height * count }
    }

    fn length(&self, place: usize) -> usize {
        self.reader.store.length(place)
    }

    fn pack(&self, member: usize, places: &[usize]) -> Packed<'_> {
        Packed::new(&self.reader, &self.rounded, member, places, &self.curvatures[member])
    }
}
