//! Minimises a quadratic plus the penalty by sweeps of coordinate descent, with momentum between them.
//!
//! It keeps no matrix, so it serves large working sets. Momentum makes the number of sweeps grow
//! with the root of the condition number, as conjugate gradients' steps do, with no face to find.

mod coordinate;
mod crowding;

use std::collections::HashMap;
use std::ops::Range;

use coordinate::Coordinate;
use pulp::{Arch, Simd, WithSimd};

use crate::Result;
use crate::kernels::largest_magnitude;
use crate::path::working_set::WorkingSet;
use crate::penalty::{Strength, Taper};
use crate::sums::{Packed, Point, Product, Rooted};
use crate::workers::Workers;

/// Blocks at zero are visited once in this many sweeps, and before stopping.
const REST: usize = 4;

/// The problem to solve. The quadratic is centred on `origin`.
pub(super) struct Task<'a> {
    pub set: &'a WorkingSet,
    pub origin: &'a Point,
    pub strength: Strength,
    /// The largest slope that may be left.
    pub tolerance: f64,
    pub most_sweeps: usize,
    pub workers: Workers<'a>,
}

#[derive(Default)]
pub(super) struct Sweeps {
    /// By a group's first slot.
    crowding: HashMap<usize, f64>,
}

impl Sweeps {
    /// Moves `coefficients` from a guess to the minimum. Returns the sweeps made, unless they ran out.
    pub fn minimize(&mut self, data: &dyn Rooted, task: &Task, coefficients: &mut [f64]) -> Result<Option<usize>> {
        let order = Order::new(data, task);
        let (crowding, packed) = (&mut self.crowding, data.pack(task.set.member, &order.slots));
        match packed {
            Packed::Dense(product) => Arch::new().dispatch(Run { task, order, crowding, product, coefficients }),
            Packed::Coupled(product) => Arch::new().dispatch(Run { task, order, crowding, product, coefficients }),
            Packed::Sparse(product) => Arch::new().dispatch(Run { task, order, crowding, product, coefficients }),
        }
    }
}

/// The working set's positions and slots in the order of a sweep, and the blocks that they form.
#[derive(Default)]
struct Order {
    indices: Vec<usize>,
    slots: Vec<usize>,
    moving: Vec<Range<usize>>,
    resting: Vec<Range<usize>>,
}

impl Order {
    fn new(data: &dyn Rooted, Task { set, origin, .. }: &Task) -> Self {
        const LENGTHS: usize = 32;
        // Sorting by length lets the processor predict where each sparse column ends.
        let mut shelves = vec![Vec::new(); 2 * LENGTHS];
        for block in set.penalty.blocks() {
            let is_zero = origin.coefficients[block.clone()].iter().fold(true, |all, &value| all & (value == 0.0));
            shelves[LENGTHS * usize::from(is_zero) + data.length(set.slots[block.start]).min(LENGTHS - 1)].push(block);
        }
        let mut order = Self::default();
        for (shelf, blocks) in shelves.into_iter().enumerate() {
            for block in blocks {
                let first = order.indices.len();
                if shelf < LENGTHS { &mut order.moving } else { &mut order.resting }.push(first..first + block.len());
                order.indices.extend(block);
            }
        }
        order.slots = order.indices.iter().map(|&index| set.slots[index]).collect();
        order
    }
}

/// What one sweep did.
#[derive(Default)]
struct Tally {
    /// The largest slope that it removed.
    worst: f64,
    /// Its squared length, and its product with the move since the last sweep.
    length: f64,
    agreement: f64,
}

impl Tally {
    /// Minimises over one block, from where momentum carries it. Says whether it moved. `values` is scratch.
    #[inline(always)]
    fn visit<S: Simd, P: Product>(
        &mut self,
        simd: S,
        product: &mut P,
        (first, block): (usize, &mut [Coordinate]),
        momentum: f64,
        values: &mut [f64],
    ) -> bool {
        for Coordinate { value, before, .. } in block.iter_mut() {
            *value += momentum * (*value - std::mem::replace(before, *value));
        }
        product.read(simd, first, values);
        coordinate::minimize(block, values);
        let mut moved = false;
        for (coordinate, change) in block.iter_mut().zip(&mut *values) {
            *change -= std::mem::replace(&mut coordinate.value, *change);
            let slope = *change * coordinate.stiffness;
            self.worst = if slope.abs() > self.worst { slope.abs() } else { self.worst };
            self.length += slope * *change;
            self.agreement += slope * (coordinate.value - coordinate.before);
            moved |= *change != 0.0;
        }
        if moved {
            product.add(simd, first, values);
        }
        moved
    }
}

/// Gives a block the penalty's slope at its present size, so that each sweep minimises a convex bound.
fn retaper(task: &Task, taper: Taper, index: usize, unit: f64, block: &mut [Coordinate]) {
    let (penalty, size) = (&task.set.penalty, block.iter().map(|own| own.value * own.value).sum::<f64>().sqrt());
    let kink = taper.on(task.strength.l1 * penalty.l1[index], penalty.softness[index]).slope(size * unit) / unit;
    block.iter_mut().for_each(|coordinate| coordinate.kink = kink);
}

struct Run<'a, P> {
    task: &'a Task<'a>,
    order: Order,
    crowding: &'a mut HashMap<usize, f64>,
    product: P,
    coefficients: &'a mut [f64],
}

impl<P: Product> Run<'_, P> {
    /// The coordinates at the guess, in `unit`s, with the product brought there from the origin.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, unit: f64, values: &mut [f64]) -> Vec<Coordinate> {
        let (Task { set, origin, strength, .. }, scale) = (self.task, unit.recip());
        let coordinate = |(position, &index): (usize, &usize)| Coordinate {
            value: self.coefficients[index] * scale,
            before: origin.coefficients[index] * scale,
            gradient: origin.gradient[index] * scale,
            curvature: self.product.curvature(position),
            kink: strength.l1 * set.penalty.l1[index] * scale,
            stiffness: self.product.curvature(position) + strength.l2 * set.penalty.l2[index],
            lower: set.penalty.lower[index] * scale,
            upper: set.penalty.upper[index] * scale,
        };
        let mut coordinates: Vec<Coordinate> = self.order.indices.iter().enumerate().map(coordinate).collect();
        for block in self.order.moving.iter().chain(&self.order.resting).filter(|block| block.len() > 1) {
            let (group, place) = (&mut coordinates[block.clone()], self.order.slots[block.start]);
            if !self.crowding.contains_key(&place) {
                self.crowding.insert(place, crowding::crowding(simd, &mut self.product, block.start, group));
            }
            let factor = self.crowding[&place];
            for coordinate in group {
                coordinate.stiffness += (factor - 1.0) * coordinate.curvature;
                coordinate.curvature *= factor;
            }
        }
        for block in &self.order.moving {
            let steps = &mut values[..block.len()];
            steps.iter_mut().zip(&coordinates[block.clone()]).for_each(|(step, own)| *step = own.value - own.before);
            self.product.add(simd, block.start, steps);
        }
        coordinates
    }
}

impl<P: Product> WithSimd for Run<'_, P> {
    type Output = Result<Option<usize>>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> Self::Output {
        // A power of two scales exactly, and brings any target within the range of `f32`.
        let unit = largest_magnitude(&self.task.origin.gradient).max(self.task.tolerance).log2().round().exp2();
        let mut values = vec![0.0; self.task.set.penalty.groups.iter().map(Range::len).max().unwrap_or(1)];
        let mut coordinates = self.start(simd, unit, &mut values);
        let Self { task, order: Order { indices, mut moving, mut resting, .. }, mut product, coefficients, .. } = self;
        let (mut streak, mut last_length, mut made) = (0.0_f64, f64::INFINITY, None);
        for sweep in 0..task.most_sweeps {
            let (momentum, mut tally) = (((streak - 1.0) / (streak + 2.0)).max(0.0), Tally::default());
            product.carry(momentum);
            if let Some(taper) = task.set.penalty.taper {
                let blocks = moving.iter().chain(&resting);
                blocks.for_each(|block| {
                    retaper(task, taper, indices[block.start], unit, &mut coordinates[block.clone()])
                });
            }
            let mut woken = Vec::new();
            for (blocks, is_resting) in [(&mut moving, false), (&mut resting, true)] {
                if is_resting && sweep % REST != 0 && tally.worst * unit > task.tolerance {
                    break;
                }
                for block in blocks {
                    // A length known at compile time takes the loops out of the commonest case.
                    let moved = if block.len() == 1 {
                        let lone = std::slice::from_mut(&mut coordinates[block.start]);
                        tally.visit(simd, &mut product, (block.start, lone), momentum, &mut [0.0])
                    } else {
                        let group = (block.start, &mut coordinates[block.clone()]);
                        tally.visit(simd, &mut product, group, momentum, &mut values[..block.len()])
                    };
                    if is_resting && moved {
                        woken.push(std::mem::take(block));
                    }
                }
            }
            if !tally.length.is_finite() {
                return Ok(None);
            }
            if tally.worst * unit <= task.tolerance {
                made = Some(sweep + 1);
                break;
            }
            // Momentum starts afresh when it has overshot, or has made the sweeps grow.
            let has_grown = woken.is_empty() && tally.length > last_length;
            streak = if has_grown || tally.agreement < 0.0 { 1.0 } else { streak + 1.0 };
            last_length = tally.length;
            if !woken.is_empty() {
                resting.retain(|block| !block.is_empty());
                moving.append(&mut woken);
            }
            task.workers.check()?;
        }
        indices.iter().zip(coordinates).for_each(|(&index, coordinate)| coefficients[index] = coordinate.value * unit);
        Ok(made)
    }
}
