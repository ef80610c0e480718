//! A working set's columns, packed for many Hessian products in a row.
//!
//! The Hessian is `A' A`, where `A` is the standardised columns times the roots of the curvatures.
//! Single precision is enough for it: a Hessian only proposes steps, and the data itself judges them.

mod dense;
mod sparse;

use super::Product;
use super::reader::Reader;
use crate::kernels::{add_scaled, largest_magnitude};

pub(super) fn hessian_product(reader: &Reader, member: usize, places: &[usize], curvature: &[f64]) -> Product<'static> {
    let (scaling, mut scratch) = (&reader.scalings[member], Vec::new());
    let roots: Vec<f64> = curvature.iter().map(|curvature| curvature.sqrt()).collect();
    let tile = reader.store.tile(places, 0..roots.len(), &mut scratch);
    let scales: Vec<(f64, f64)> = places.iter().map(|&place| (scaling.centre[place], scaling.inverse[place])).collect();
    let packed: Box<dyn Packed> = if reader.problem.is_sparse() {
        Box::new(sparse::Columns::new(&tile, &scales, roots))
    } else {
        Box::new(dense::Panels::new(&tile, &scales, &roots))
    };
    Box::new(move |direction, out| {
        // At unit size, the direction is within the range of single precision whatever the target's units.
        let size = largest_magnitude(direction);
        let scale = size.recip();
        add_scaled(
            out,
            size,
            &packed.product(&direction.iter().map(|value| (value * scale) as f32).collect::<Vec<_>>()),
        );
    })
}

trait Packed {
    fn product(&self, direction: &[f32]) -> Vec<f64>;
}
