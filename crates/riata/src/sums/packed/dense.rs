//! Dense columns, cut into panels of rows that stay in cache for both halves of a product.

use super::Packed;
use crate::kernels::vectorized;
use crate::sums::tile::Tile;

const ROWS: usize = 64;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Piece([f32; ROWS]);

pub(super) struct Panels(Vec<Vec<Piece>>);

impl Panels {
    /// `scales` has each column's centre and inverse size.
    pub fn new(tile: &Tile, scales: &[(f64, f64)], roots: &[f64]) -> Self {
        let count = roots.len().div_ceil(ROWS);
        let mut panels: Vec<Vec<Piece>> = (0..count).map(|_| Vec::with_capacity(scales.len())).collect();
        let mut column = vec![0.0; count * ROWS];
        for (index, &(centre, inverse)) in scales.iter().enumerate() {
            tile.write(index, centre, inverse, roots, &mut column);
            vectorized(
                #[inline(always)]
                || {
                    for (panel, values) in panels.iter_mut().zip(column.as_chunks::<ROWS>().0) {
                        let mut piece = Piece([0.0; ROWS]);
                        piece.0.iter_mut().zip(values).for_each(|(out, &value)| *out = value as f32);
                        panel.push(piece);
                    }
                },
            );
        }
        Self(panels)
    }
}

impl Packed for Panels {
    fn product(&self, direction: &[f32]) -> Vec<f64> {
        let mut out = vec![0.0; direction.len()];
        self.0.iter().for_each(|panel| pulp::Arch::new().dispatch(PanelProduct { panel, direction, out: &mut out }));
        out
    }
}

struct PanelProduct<'a> {
    panel: &'a [Piece],
    direction: &'a [f32],
    out: &'a mut [f64],
}

impl pulp::WithSimd for PanelProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) {
        let mut change = Piece([0.0; ROWS]);
        let change = S::as_mut_simd_f32s(&mut change.0).0;
        for (piece, &factor) in self.panel.iter().zip(self.direction).filter(|(_, factor)| **factor != 0.0) {
            for (change, &values) in change.iter_mut().zip(S::as_simd_f32s(&piece.0).0) {
                *change = simd.mul_add_e_f32s(values, simd.splat_f32s(factor), *change);
            }
        }
        for (piece, out) in self.panel.iter().zip(self.out) {
            let mut sum = simd.splat_f32s(0.0);
            for (&change, &values) in change.iter().zip(S::as_simd_f32s(&piece.0).0) {
                sum = simd.mul_add_e_f32s(values, change, sum);
            }
            *out += f64::from(simd.reduce_sum_f32s(sum));
        }
    }
}
