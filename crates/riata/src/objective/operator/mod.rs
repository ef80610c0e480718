//! The product `X' W X step` for coordinate descent, updated as the step changes one block at a time.
//!
//! It keeps the vector `X step`, which is called the image, so one entry of the product costs one column. Low precision
//! is enough here: the Hessian only proposes steps, and the true loss is evaluated afterwards.

mod coupled;
mod dense;
mod sparse;

pub(super) use dense::Rounded;
use pulp::Simd;

use super::reader::Reader;
use crate::family::Curvature;
use crate::linalg::total;

/// Centring is applied lazily. It is brought up to date once the squared centres of the pending columns sum to this.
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

    /// Visits the first `count` columns. `step` is given each one's number and what `read` writes, and returns what to add.
    #[inline(always)]
    fn visit_each<S: Simd>(&mut self, simd: S, count: usize, mut step: impl FnMut(usize, f64) -> f64) {
        for index in 0..count {
            let mut value = [0.0];
            self.read(simd, index, &mut value);
            value = [step(index, value[0])];
            if value[0] != 0.0 {
                self.add(simd, index, &mut value);
            }
        }
    }

    /// Adds `momentum` times the step's change since the last call.
    fn carry<S: Simd>(&mut self, simd: S, momentum: f64);

    /// Brings the centring that `read` uses up to date.
    fn publish(&mut self);

    /// Sets the step to zero.
    fn clear<S: Simd>(&mut self, simd: S);
}

/// Uncentred columns, and the image: a vector that stands for a linear combination of them.
pub(crate) trait Columns {
    const IS_DENSE: bool;

    /// Writes the curvature-weighted product of each column from `first` on with the combination.
    fn dots<S: Simd>(&mut self, simd: S, first: usize, out: &mut [f64]);

    /// Adds to the combination each such column times its factor.
    fn add<S: Simd>(&mut self, simd: S, first: usize, factors: &[f64]);

    /// As `Product::visit_each`, for `dots` and `add`.
    fn visit_each<S: Simd>(&mut self, simd: S, count: usize, factor: impl FnMut(usize, f64) -> f64);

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
        fold: usize,
        places: &[usize],
        curvature: &Curvature,
    ) -> Self {
        if reader.problem.outputs() > 1 {
            return Self::Coupled(coupled::Coupled::new(reader, rounded, fold, places, curvature));
        }
        let scaling = &reader.scalings[fold];
        let curvature = &curvature.diagonal;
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

/// What turns products with the image into those of centred columns.
#[derive(Clone, Copy, Default)]
struct Centring {
    /// The sum of the curvatures.
    weight: f64,
    /// The step's products with the columns' centres and with their sums.
    sums: [f64; 2],
    /// What `read` uses. It lags a little, so that a short column need not wait for the one before.
    published: [f64; 2],
    lag: f64,
}

impl Centring {
    #[inline(always)]
    fn read(&self, view: &View, product: f64) -> f64 {
        let [centred, summed] = self.published;
        product * view.scale + (centred * (view.centre * self.weight - view.sum) - summed * view.centre)
    }

    /// Takes note of a step, and returns the packed column's factor.
    #[inline(always)]
    fn add(&mut self, view: &View, step: f64) -> f64 {
        self.sums = [self.sums[0] + step * view.centre, self.sums[1] + step * view.sum];
        self.lag += view.centre * view.centre;
        if self.lag > MOST_LAG {
            std::hint::cold_path();
            self.publish();
        }
        step * view.scale
    }

    #[inline(always)]
    fn publish(&mut self) {
        self.published = self.sums;
        self.lag = 0.0;
    }
}

/// The product for one output.
pub(crate) struct Centred<C> {
    columns: C,
    views: Vec<View>,
    centring: Centring,
    /// The image and the centring's sums at the last `carry`.
    before: (Vec<f32>, [f64; 2]),
}

impl<C: Columns> Centred<C> {
    fn new((mut columns, views): (C, Vec<View>), weight: f64) -> Self {
        let before = (columns.image(pulp::Scalar::new()).to_vec(), [0.0; 2]);
        Self { columns, views, centring: Centring { weight, ..Centring::default() }, before }
    }
}

impl<C: Columns> Product for Centred<C> {
    const FAVOURS_SHORT_BLOCKS: bool = C::IS_DENSE;

    fn curvature(&self, index: usize) -> f64 {
        let View { centre, sum, square, .. } = self.views[index];
        // Rounding or underflow may take it to zero, and it is divided by.
        (square - centre * (2.0 * sum - centre * self.centring.weight)).max(1e-5 * square).max(1e-20)
    }

    #[inline(always)]
    fn read<S: Simd>(&mut self, simd: S, first: usize, out: &mut [f64]) {
        let views = &self.views[first..][..out.len()];
        self.columns.dots(simd, first, out);
        for index in 0..out.len() {
            out[index] = self.centring.read(&views[index], out[index]);
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, first: usize, steps: &mut [f64]) {
        let views = &self.views[first..][..steps.len()];
        for index in 0..steps.len() {
            steps[index] = self.centring.add(&views[index], steps[index]);
        }
        self.columns.add(simd, first, steps);
    }

    #[inline(always)]
    fn visit_each<S: Simd>(&mut self, simd: S, count: usize, mut step: impl FnMut(usize, f64) -> f64) {
        // A copy can stay in registers.
        let mut centring = self.centring;
        let views = &self.views[..count];
        self.columns.visit_each(
            simd,
            count,
            #[inline(always)]
            |index, product| {
                let view = &View { scale: if C::IS_DENSE { views[index].scale } else { 1.0 }, ..views[index] };
                let step = step(index, centring.read(view, product));
                centring.add(view, step)
            },
        );
        self.centring = centring;
    }

    #[inline(always)]
    fn carry<S: Simd>(&mut self, simd: S, momentum: f64) {
        carry(self.columns.image(simd), &mut self.before.0, momentum);
        for (now, before) in self.centring.sums.iter_mut().zip(&mut self.before.1) {
            *now += momentum * (*now - std::mem::replace(before, *now));
        }
        self.publish();
    }

    #[inline(always)]
    fn publish(&mut self) {
        self.centring.publish();
    }

    #[inline(always)]
    fn clear<S: Simd>(&mut self, simd: S) {
        self.columns.image(simd).fill(0.0);
        self.centring = Centring { weight: self.centring.weight, ..Centring::default() };
    }
}
