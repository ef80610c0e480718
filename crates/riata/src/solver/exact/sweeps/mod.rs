//! The coordinate descent solver for the quadratic model (Friedman, Hastie and Tibshirani 2010), with momentum.
//!
//! It keeps no matrix, so it serves large working sets. With Nesterov's momentum between sweeps, their number grows
//! only with the root of the condition number. Momentum restarts as in O'Donoghue and Candès (2015).

mod coordinates;
mod lipschitz;
mod order;

use std::collections::HashMap;
use std::ops::Range;

use coordinates::Coordinates;
use order::Order;
use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::linalg::{largest_magnitude, with_count};
use crate::objective::{HessianOperator, Iterate, Packed, Product};
use crate::penalty::Strength;
use crate::runtime::Workers;
use crate::solver::working_set::WorkingSet;

/// Blocks at zero are updated once in this many sweeps, and in every sweep near convergence.
const REST: usize = 4;

/// The model to minimise: the loss's quadratic expansion at `origin`, plus the penalty.
pub(super) struct Task<'a> {
    pub set: &'a WorkingSet,
    pub origin: &'a Iterate,
    pub strength: Strength,
    /// The largest KKT violation that may be left.
    pub tolerance: f64,
    pub most_sweeps: usize,
    pub workers: Workers<'a>,
}

#[derive(Default)]
pub(super) struct Sweeps {
    /// Each group's Lipschitz factor, by its first slot.
    lipschitz: HashMap<usize, f64>,
}

impl Sweeps {
    /// Moves `coefficients` from a guess to the minimum. Returns the sweeps made, unless they ran out.
    pub fn minimize(
        &mut self,
        data: &dyn HessianOperator,
        task: &Task,
        coefficients: &mut [f64],
    ) -> Result<Option<usize>> {
        let order = Order::new(data, task);
        let lipschitz = &mut self.lipschitz;
        let packed = data.pack(task.set.fold, &order.slots);
        match packed {
            Packed::Dense(product) => Arch::new().dispatch(Run { task, order, lipschitz, product, coefficients }),
            Packed::Coupled(product) => Arch::new().dispatch(Run { task, order, lipschitz, product, coefficients }),
            Packed::Sparse(product) => Arch::new().dispatch(Run { task, order, lipschitz, product, coefficients }),
        }
    }
}

/// Minimises over one block. Says whether it moved. `steps` is scratch.
#[inline(always)]
fn visit<S: Simd, P: Product>(
    simd: S,
    product: &mut P,
    coordinates: &mut Coordinates,
    first: usize,
    steps: &mut [f64],
) -> bool {
    product.read(simd, first, steps);
    coordinates.minimize(first, steps);
    let moved = steps.iter().fold(false, |any, &step| any | (step != 0.0));
    if moved {
        product.add(simd, first, steps);
    }
    moved
}

struct Run<'a, P> {
    task: &'a Task<'a>,
    order: Order,
    lipschitz: &'a mut HashMap<usize, f64>,
    product: P,
    coefficients: &'a mut [f64],
}

impl<P: Product> Run<'_, P> {
    /// Sets up the coordinates at the guess, and adds the step from the origin to the product.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, unit: f64, scratch: &mut [f64]) -> Coordinates {
        let Order { indices, slots, moving, resting, .. } = &self.order;
        let mut curvatures = Vec::from_iter((0..indices.len()).map(|position| self.product.curvature(position)));
        for block in moving.iter().chain(resting).filter(|block| block.len() > 1) {
            let group = &mut curvatures[block.clone()];
            let slot = slots[block.start];
            Coordinates::even_out(group);
            if !self.lipschitz.contains_key(&slot) {
                self.lipschitz.insert(slot, lipschitz::lipschitz(simd, &mut self.product, block.start, group));
            }
            let factor = self.lipschitz[&slot];
            group.iter_mut().for_each(|curvature| *curvature *= factor);
        }
        let origin = &self.task.origin.coefficients;
        let scale = unit.recip();
        for block in moving {
            let steps = &mut scratch[..block.len()];
            for (step, &index) in steps.iter_mut().zip(&indices[block.clone()]) {
                *step = (self.coefficients[index] - origin[index]) * scale;
            }
            self.product.add(simd, block.start, steps);
        }
        Coordinates::new(self.task, indices, self.coefficients, curvatures, unit)
    }
}

impl<P: Product> WithSimd for Run<'_, P> {
    type Output = Result<Option<usize>>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> Self::Output {
        let task = self.task;
        let penalty = &self.task.set.penalty;
        // A power of two scales exactly, and brings any target within the range of `f32`.
        let unit = largest_magnitude(&task.origin.gradient).max(task.tolerance).log2().round().exp2();
        let mut steps = vec![0.0; penalty.groups.iter().map(Range::len).max().unwrap_or(1)];
        let mut coordinates = self.start(simd, unit, &mut steps);
        let Self { order: Order { indices, mut moving, plain, mut resting, .. }, mut product, coefficients, .. } = self;
        let mut streak = 0.0_f64;
        let mut last_length = f64::INFINITY;
        let mut made = None;
        let mut scratch = [0; 2].map(|_| vec![0.0; indices.len()]);
        let mut is_ending = false;
        for sweep in 0..task.most_sweeps {
            // The local linear approximation (Zou and Li 2008): a concave penalty is replaced by its tangents, which
            // bound it above.
            if penalty.concave.is_some() {
                for block in moving.iter().chain(&resting) {
                    if let Some(concave_curve) = penalty.concave_curve(task.strength, indices[block.start]) {
                        coordinates.set_threshold(block.clone(), |size| concave_curve.slope(size * unit) / unit);
                    }
                }
            }
            let momentum = ((streak - 1.0) / (streak + 2.0)).max(0.0);
            product.carry(simd, momentum);
            coordinates.carry(momentum);
            coordinates.sweep_plain(simd, &mut product, plain);
            let mut woken = Vec::new();
            let is_whole = is_ending || sweep % REST == 0;
            for (blocks, is_resting) in
                [(&mut moving[plain..], false), (&mut resting, true)].into_iter().take(1 + usize::from(is_whole))
            {
                for block in blocks {
                    // A length known at compile time lets the loops be unrolled.
                    let moved = match block.len() {
                        1 => visit(simd, &mut product, &mut coordinates, block.start, &mut [0.0]),
                        length @ 2..=6 if P::FAVOURS_SHORT_BLOCKS => with_count!(length, COUNT => {
                            visit(simd, &mut product, &mut coordinates, block.start, &mut [0.0; COUNT])
                        }; 2 3 4 5 6),
                        length => visit(simd, &mut product, &mut coordinates, block.start, &mut steps[..length]),
                    };
                    if is_resting && moved {
                        woken.push(std::mem::take(block));
                    }
                }
            }
            let tally = coordinates.tally(&mut scratch);
            if !tally.length.is_finite() {
                return Ok(None);
            }
            if is_whole && tally.worst * unit <= task.tolerance {
                made = Some(sweep + 1);
                break;
            }
            is_ending = tally.worst * unit <= 2.0 * task.tolerance;
            // Momentum restarts when it has overshot, or when the steps have grown.
            let has_grown = woken.is_empty() && tally.length > last_length;
            streak = if has_grown || tally.agreement < 0.0 { 1.0 } else { streak + 1.0 };
            last_length = tally.length;
            if !woken.is_empty() {
                resting.retain(|block| !block.is_empty());
                moving.append(&mut woken);
            }
            task.workers.check()?;
        }
        indices.iter().zip(coordinates.values).for_each(|(&index, value)| coefficients[index] = value * unit);
        Ok(made)
    }
}
