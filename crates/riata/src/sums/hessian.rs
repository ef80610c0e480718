//! A member's Hessian as a matrix, from the rows.

use faer::Mat;
use indexmap::IndexSet;

use super::reader::Reader;
use crate::Result;
use crate::family::{Coupling, Curvature};
use crate::kernels::total;
use crate::workers::Workers;

/// New columns formed at once.
const BATCH: usize = 12;

/// Fills the upper triangle from column `first` on.
pub(super) fn fill(
    reader: &Reader,
    member: usize,
    curvature: &Curvature,
    slots: &[usize],
    first: usize,
    hessian: &mut Mat<f64>,
    workers: Workers,
) -> Result<()> {
    if !reader.problem.outcome.is_simple() {
        return column_by_column(reader, member, curvature, slots, first, hessian, workers);
    }
    // With one output, slots are places.
    let places = slots;
    let scaling = &reader.scalings[member];
    let (mut scratch, mut weighted, mut products) = (Vec::new(), Vec::new(), Vec::new());
    for span in reader.store.spans() {
        let tile = reader.store.tile(places, span.clone(), &mut scratch);
        for start in (first..places.len()).step_by(BATCH) {
            workers.check()?;
            let end = (start + BATCH).min(places.len());
            weighted.resize((end - start) * span.len(), 0.0);
            for (index, out) in (start..end).zip(weighted.chunks_mut(span.len())) {
                let place = places[index];
                tile.write(
                    index,
                    scaling.centre[place],
                    scaling.inverse[place],
                    &curvature.diagonal[span.clone()],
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
    Ok(())
}

/// A curvature that couples rows or outputs needs each column whole.
fn column_by_column(
    reader: &Reader,
    member: usize,
    curvature: &Curvature,
    slots: &[usize],
    first: usize,
    hessian: &mut Mat<f64>,
    workers: Workers,
) -> Result<()> {
    let (problem, scaling, height) = (reader.problem, &reader.scalings[member], reader.problem.height());
    let mut places = IndexSet::new();
    let seats: Vec<(usize, usize)> = slots
        .iter()
        .map(|&slot| problem.locate(slot))
        .map(|(output, place)| (output, places.insert_full(place).0))
        .collect();
    let (places, batch) = (Vec::from_iter(places), BATCH.div_ceil(problem.outputs()));
    let (mut column, mut bent) = (vec![0.0; height], vec![0.0; batch * curvature.diagonal.len()]);
    for start in (first..slots.len()).step_by(batch) {
        workers.check()?;
        let (end, mut vectors) = ((start + batch).min(slots.len()), Vec::new());
        // By new column and output, its place among the vectors, unless it is zero.
        let mut numbers = vec![None; batch * problem.outputs()];
        for ((&(own, seat), out), numbers) in seats[start..end]
            .iter()
            .zip(bent.chunks_mut(curvature.diagonal.len()))
            .zip(numbers.chunks_mut(problem.outputs()))
        {
            reader.write_column(member, places[seat], &mut column);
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
        for (index, numbers) in (start..end).zip(numbers.chunks(problem.outputs())) {
            for (entry, &(output, seat)) in hessian.col_as_slice_mut(index)[..=index].iter_mut().zip(&seats) {
                *entry = numbers[output].map_or(0.0, |(number, total)| {
                    scaling.product(places[seat], products[number * known + seat], total)
                });
            }
        }
    }
    Ok(())
}
