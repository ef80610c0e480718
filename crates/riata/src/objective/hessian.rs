//! A fold's Hessian as a matrix, from the rows.

use indexmap::IndexSet;

use super::reader::Reader;
use super::scaling::Standard;
use crate::Result;
use crate::family::{Coupling, Curvature};
use crate::linalg::line::Aligned;
use crate::linalg::triangle::Triangle;
use crate::linalg::{empty_sums, total};
use crate::runtime::Workers;

/// New columns formed at once.
const BATCH: usize = 12;

/// New columns that are summed over the tiles together.
const STRETCH: usize = 16 * BATCH;

/// As `Objective::hessian`.
pub(super) fn fill(
    reader: &Reader,
    fold: usize,
    curvature: &Curvature,
    slots: &[usize],
    hessian: &mut Triangle,
    workers: Workers,
) -> Result<()> {
    if !reader.problem.encoded_target.is_simple() {
        return column_by_column(reader, fold, curvature, slots, hessian, workers);
    }
    // With one output, slots are places.
    let places = slots;
    let scaling = &reader.scalings[fold];
    let spans = reader.store.long_spans(BATCH);
    let stride = spans.clone().next().map_or(0, |span| span.len().next_multiple_of(8));
    let mut scratch = Vec::new();
    let mut weighted = Aligned::zeros(BATCH.min(places.len() - hessian.size()) * stride);
    let standards: Vec<Standard> = places.iter().map(|&place| scaling.at(place)).collect();
    for first in (hessian.size()..places.len()).step_by(STRETCH) {
        let last = (first + STRETCH).min(places.len());
        let batches = (first..last).step_by(BATCH).map(|start| start..(start + BATCH).min(last));
        let mut products: Vec<Vec<f64>> = batches.clone().map(|batch| empty_sums(batch.len() * batch.end)).collect();
        let mut totals = vec![0.0; last - first];
        for span in spans.clone() {
            let tile = reader.store.tile(&places[..last], span.clone(), &mut scratch);
            for (batch, products) in batches.clone().zip(&mut products) {
                workers.check()?;
                let mut vectors = [&[][..]; BATCH];
                for ((index, out), vector) in batch.clone().zip(weighted.chunks_mut(stride)).zip(&mut vectors) {
                    let Standard { centre, inverse } = standards[index];
                    let out = &mut out[..span.len()];
                    tile.write(index, centre, inverse, &curvature.diagonal[span.clone()], out);
                    totals[index - first] += total(out);
                    *vector = out;
                }
                tile.dots(batch.end, &vectors[..batch.len()], products);
            }
        }
        let rows = batches.zip(&products).flat_map(|(batch, products)| products.chunks(batch.end));
        for (raw, total) in rows.zip(totals) {
            hessian.push(raw.iter().zip(&standards).map(|(&raw, standard)| standard.product(raw, total)));
        }
    }
    Ok(())
}

/// A curvature that couples rows or outputs needs each column whole.
fn column_by_column(
    reader: &Reader,
    fold: usize,
    curvature: &Curvature,
    slots: &[usize],
    hessian: &mut Triangle,
    workers: Workers,
) -> Result<()> {
    let problem = reader.problem;
    let scaling = &reader.scalings[fold];
    let height = reader.problem.height();
    let mut places = IndexSet::new();
    let seats: Vec<(usize, usize)> = slots
        .iter()
        .map(|&slot| problem.locate(slot))
        .map(|(output, place)| (output, places.insert_full(place).0))
        .collect();
    let places = Vec::from_iter(places);
    let batch = BATCH.div_ceil(problem.outputs());
    let mut column = vec![0.0; height];
    let mut bent = vec![0.0; batch * curvature.diagonal.len()];
    for start in (hessian.size()..slots.len()).step_by(batch) {
        workers.check()?;
        let end = (start + batch).min(slots.len());
        let mut vectors = Vec::new();
        // By new column and output, its place among the vectors, unless it is zero.
        let mut numbers = vec![None; batch * problem.outputs()];
        for ((&(own, seat), out), numbers) in seats[start..end]
            .iter()
            .zip(bent.chunks_mut(curvature.diagonal.len()))
            .zip(numbers.chunks_mut(problem.outputs()))
        {
            reader.write_column(fold, places[seat], &mut column);
            curvature.apply(own, &column, out);
            for (output, vector) in out
                .chunks(height)
                .enumerate()
                .filter(|(output, _)| *output == own || !matches!(curvature.coupling, Coupling::None))
            {
                numbers[output] = Some((vectors.len(), total(vector)));
                vectors.push(vector);
            }
        }
        let known = seats[..end].iter().fold(0, |known, &(_, seat)| known.max(seat + 1));
        let products = reader.raw_products(&places[..known], &vectors);
        for numbers in numbers.chunks(problem.outputs()).take(end - start) {
            hessian.push(seats.iter().map(|&(output, seat)| {
                numbers[output].map_or(0.0, |(number, total)| {
                    scaling.at(places[seat]).product(products[number * known + seat], total)
                })
            }));
        }
    }
    Ok(())
}
