//! A member's Hessian times its step, kept up to date as the step changes a block at a time.
//!
//! Low precision is enough here: a Hessian only proposes steps, and the data itself judges them.

mod coupled;
mod dense;
mod sparse;

use std::ops::Range;

pub(super) use dense::Rounded;
use pulp::Simd;

use super::reader::Reader;
use crate::family::Curvature;
use crate::kernels::total;

/// The squared centres of the columns whose steps may go uncentred for a while.
const MOST_LAG: f64 = 0.2;

/// The step starts at zero. Columns are numbered in the order in which they were packed.
pub(crate) trait Product {
    /// Whether code for each length of a short block is worth its size.
    const FAVOURS_SHORT_BLOCKS: bool = false;

    /// One of the Hessian's diagonal entries.
    fn curvature(&self, index: usize) -> f64;

    /// Writes the product's entries for the block of columns from `first` on.
    fn read<S: Simd>(&mut self, simd: S, first: usize, out: &mut [f64]);

    /// Adds to the step in such a block, and uses `steps` up.
    fn add<S: Simd>(&mut self, simd: S, first: usize, steps: &mut [f64]);

    /// Carries the step on by `momentum` times its move since the last call.
    fn carry<S: Simd>(&mut self, simd: S, momentum: f64);

    /// Brings the centring that `read` uses up to date.
    fn publish(&mut self);

    /// Sets the step to zero.
    fn clear<S: Simd>(&mut self, simd: S);
}

/// Uncentred columns, and an *image*, which stands for a combination of them and is linear in it.
pub(crate) trait Columns {
    const IS_DENSE: bool;

    /// Writes the curvature-weighted product of each column in the block with the combination.
    fn dots<S: Simd>(&mut self, simd: S, block: Range<usize>, out: &mut [f64]);

    /// Adds to the combination each column in the block times its factor.
    fn add<S: Simd>(&mut self, simd: S, block: Range<usize>, factors: &[f64]);

    fn image<S: Simd>(&mut self, simd: S) -> &mut [f32];
}

pub(crate) enum Packed<'a> {
    Dense(Centred<dense::Weighted<'a>>),
    Sparse(Centred<sparse::Entries>),
    Coupled(coupled::Coupled<'a>),
}

impl<'a> Packed<'a> {
    pub(super) fn new(
        reader: &Reader,
        rounded: &'a Rounded,
        member: usize,
        places: &[usize],
        curvature: &Curvature,
    ) -> Self {
        if reader.problem.outputs() > 1 {
            return Self::Coupled(coupled::Coupled::new(reader, rounded, member, places, curvature));
        }
        let (scaling, curvature) = (&reader.scalings[member], &curvature.diagonal);
        let weight = total(curvature);
        if reader.problem.is_sparse() {
            Self::Sparse(Centred::new(sparse::Entries::new(reader, scaling, places, curvature), weight))
        } else {
            Self::Dense(Centred::new(rounded.weighted(reader, scaling, places, curvature), weight))
        }
    }
}

/// As `Product::carry`, for an image.
#[inline(always)]
fn carry(image: &mut [f32], before: &mut [f32], momentum: f64) {
    for (now, before) in image.iter_mut().zip(before) {
        *now += momentum as f32 * (*now - std::mem::replace(before, *now));
    }
}

/// A standardised column is `scale * packed - centre`.
#[derive(Clone, Copy)]
struct View {
    scale: f64,
    centre: f64,
    /// The curvature-weighted sums of `scale * packed` and of its square.
    sum: f64,
    square: f64,
}

/// The product for one output.
pub(crate) struct Centred<C> {
    columns: C,
    views: Vec<View>,
    /// The sum of the curvatures.
    weight: f64,
    /// The step's products with the columns' centres and with their sums, which centre the image.
    centring: [f64; 2],
    /// What `read` uses. It lags a little, so that a short column need not wait for the one before.
    published: [f64; 2],
    lag: f64,
    /// The image and the centring at the last `carry`.
    before: (Vec<f32>, [f64; 2]),
}

impl<C: Columns> Centred<C> {
    fn new((mut columns, views): (C, Vec<View>), weight: f64) -> Self {
        let before = (columns.image(pulp::Scalar::new()).to_vec(), [0.0; 2]);
        Self { columns, views, weight, centring: [0.0; 2], published: [0.0; 2], lag: 0.0, before }
    }
}

impl<C: Columns> Product for Centred<C> {
    const FAVOURS_SHORT_BLOCKS: bool = C::IS_DENSE;

    fn curvature(&self, index: usize) -> f64 {
        let View { centre, sum, square, .. } = self.views[index];
        // Rounding or underflow may take it to zero, and it is divided by.
        (square - centre * (2.0 * sum - centre * self.weight)).max(1e-5 * square).max(1e-20)
    }

    #[inline(always)]
    fn read<S: Simd>(&mut self, simd: S, first: usize, out: &mut [f64]) {
        let (block, [centred, summed]) = (first..first + out.len(), self.published);
        self.columns.dots(simd, block.clone(), out);
        for (out, view) in out.iter_mut().zip(&self.views[block]) {
            *out = *out * view.scale + (centred * (view.centre * self.weight - view.sum) - summed * view.centre);
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, first: usize, steps: &mut [f64]) {
        let block = first..first + steps.len();
        for (step, view) in steps.iter_mut().zip(&self.views[block.clone()]) {
            self.centring = [self.centring[0] + *step * view.centre, self.centring[1] + *step * view.sum];
            self.lag += view.centre * view.centre;
            *step *= view.scale;
        }
        if self.lag > MOST_LAG {
            std::hint::cold_path();
            self.publish();
        }
        self.columns.add(simd, block, steps);
    }

    #[inline(always)]
    fn carry<S: Simd>(&mut self, simd: S, momentum: f64) {
        carry(self.columns.image(simd), &mut self.before.0, momentum);
        for (now, before) in self.centring.iter_mut().zip(&mut self.before.1) {
            *now += momentum * (*now - std::mem::replace(before, *now));
        }
        self.publish();
    }

    #[inline(always)]
    fn publish(&mut self) {
        (self.published, self.lag) = (self.centring, 0.0);
    }

    #[inline(always)]
    fn clear<S: Simd>(&mut self, simd: S) {
        self.columns.image(simd).fill(0.0);
        self.centring = [0.0; 2];
        self.publish();
    }
}
