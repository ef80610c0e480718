//! The coefficients during sweeps, and the minimum over one block when the Hessian there is taken as diagonal.
//!
//! A visit waits for the one before, so all that it can do without is done in whole passes around the sweep.

use std::ops::Range;

use pulp::Simd;

use super::Task;
use crate::linalg::{dot, elementwise, larger, smaller};
use crate::objective::Product;
use crate::penalty::norm;

/// Newton steps allowed for a group's norm.
const MOST_STEPS: usize = 30;

/// A group's curvatures that are within this share of the highest are all raised to it, which gives a closed form.
const NEARLY_EVEN: f64 = 0.75;

/// Each list is in the order of a sweep, and in `unit`s.
#[derive(Default)]
pub(super) struct Coordinates {
    pub values: Vec<f64>,
    /// The values after the sweep before, and where momentum carried them from there.
    before: Vec<f64>,
    starts: Vec<f64>,
    /// The loss's gradient at the origin.
    gradients: Vec<f64>,
    curvatures: Vec<f64>,
    /// Minus the gradient at the origin, with each coefficient taken from its start to zero.
    pulls: Vec<f64>,
    kinks: Vec<f64>,
    /// The curvature with the ridge part, and one over it.
    stiffness: Vec<f64>,
    give: Vec<f64>,
    /// Empty if there are none.
    bounds: Vec<[f64; 2]>,
    spare: Vec<f64>,
}

/// What one sweep did.
pub(super) struct Tally {
    /// The largest slope that it removed.
    pub worst: f64,
    /// Its squared length, and its product with the move since the last sweep.
    pub length: f64,
    pub agreement: f64,
}

#[inline(always)]
fn within(value: f64, [lower, upper]: [f64; 2]) -> f64 {
    smaller(larger(value, lower), upper)
}

#[inline(always)]
fn shrink(pull: f64, kink: f64, give: f64) -> f64 {
    (pull - within(pull, [-kink, kink])) * give
}

impl Coordinates {
    /// At a guess. `curvatures` must already stand above each group's Hessian.
    pub fn new(task: &Task, indices: &[usize], guess: &[f64], curvatures: Vec<f64>, unit: f64) -> Self {
        let (Task { set, origin, strength, .. }, scale) = (task, unit.recip());
        let pick = |list: &[f64], factor: f64| Vec::from_iter(indices.iter().map(|&index| list[index] * factor));
        let (penalty, mut stiffness) = (&set.penalty, pick(&set.penalty.l2, strength.l2));
        stiffness.iter_mut().zip(&curvatures).for_each(|(stiffness, curvature)| *stiffness += curvature);
        let bounds = indices.iter().map(|&index| [penalty.lower[index] * scale, penalty.upper[index] * scale]);
        let zeros = || vec![0.0; indices.len()];
        Self {
            values: pick(guess, scale),
            before: zeros(),
            starts: zeros(),
            gradients: pick(&origin.gradient, scale),
            curvatures,
            pulls: zeros(),
            kinks: pick(&penalty.l1, strength.l1 * scale),
            give: stiffness.iter().map(|stiffness| stiffness.recip()).collect(),
            stiffness,
            bounds: if penalty.is_bounded() { bounds.collect() } else { Vec::new() },
            spare: zeros(),
        }
    }

    /// Raises a group's curvatures to one level, if they are near it.
    pub fn even_out(curvatures: &mut [f64]) {
        let highest = curvatures.iter().copied().fold(0.0, larger);
        if curvatures.iter().all(|&curvature| curvature >= NEARLY_EVEN * highest) {
            curvatures.fill(highest);
        }
    }

    /// Sets a block's kink from its present size.
    pub fn set_kink(&mut self, block: Range<usize>, kink: impl Fn(f64) -> f64) {
        self.kinks[block.clone()].fill(kink(norm(&self.values[block])));
    }

    /// Begins a sweep.
    pub fn carry(&mut self, momentum: f64) {
        let Self { values, before, starts, gradients, curvatures, pulls, spare, .. } = self;
        elementwise(
            [values, before, curvatures, gradients],
            [spare, starts, pulls],
            #[inline(always)]
            move |[value, before, curvature, gradient]| {
                let start = value + momentum * (value - before);
                ([start, start, curvature * start - gradient], 0.0)
            },
        );
        std::mem::swap(before, values);
        std::mem::swap(values, spare);
    }

    /// Ends a sweep.
    pub fn tally(&mut self, scratch: &mut [Vec<f64>; 2]) -> Tally {
        let ([changes, moves], slopes) = (scratch, &mut self.spare);
        let worst = elementwise(
            [&self.values, &self.starts, &self.before, &self.stiffness],
            [&mut *slopes, changes, moves],
            #[inline(always)]
            |[value, start, before, stiffness]| {
                let slope = (value - start) * stiffness;
                ([slope, value - start, value - before], slope.abs())
            },
        );
        Tally { worst, length: dot(slopes, changes), agreement: dot(slopes, moves) }
    }

    /// Moves each of the first `count` to its minimum. They must be alone in their blocks, and have no bounds.
    #[inline(always)]
    pub fn sweep_plain<S: Simd>(&mut self, simd: S, product: &mut impl Product, count: usize) {
        let (pulls, kinks, give) = (&self.pulls[..count], &self.kinks[..count], &self.give[..count]);
        let values = &mut self.values[..count];
        product.visit_each(
            simd,
            count,
            #[inline(always)]
            move |index, change| {
                let best = shrink(pulls[index] - change, kinks[index], give[index]);
                best - std::mem::replace(&mut values[index], best)
            },
        );
    }

    /// Moves the block at `first` to its minimum. `changes` comes as those in its gradient, and leaves as its steps.
    #[inline(always)]
    pub fn minimize(&mut self, first: usize, changes: &mut [f64]) {
        let (block, kink) = (first..first + changes.len(), self.kinks[first]);
        changes.iter_mut().zip(&self.pulls[block.clone()]).for_each(|(change, pull)| *change = pull - *change);
        if let [pull] = changes {
            *pull = shrink(*pull, kink, self.give[first]);
            if let Some(&bounds) = self.bounds.get(first) {
                std::hint::cold_path();
                *pull = within(*pull, bounds);
            }
        } else {
            let give = &self.give[block.clone()];
            if self.bounds.is_empty() && give.iter().fold(true, |all, &own| all & (own == give[0])) {
                let pulled = changes.iter().map(|pull| pull * pull).sum::<f64>().sqrt();
                let share = larger(1.0 - kink / pulled, 0.0) * give[0];
                changes.iter_mut().for_each(|pull| *pull *= share);
            } else {
                self.minimize_uneven(block.clone(), changes);
            }
        }
        for (value, change) in self.values[block].iter_mut().zip(changes) {
            *change -= std::mem::replace(value, *change);
        }
    }

    /// Turns a group's pulls into its best values.
    fn minimize_uneven(&self, block: Range<usize>, pulls: &mut [f64]) {
        let (kink, stiffness) = (self.kinks[block.start], &self.stiffness[block.clone()]);
        let bounds = |index: usize| self.bounds.get(block.start + index).map_or([f64::MIN, f64::MAX], |&own| own);
        for (index, pull) in pulls.iter_mut().enumerate() {
            *pull = if bounds(index)[usize::from(*pull > 0.0)] == 0.0 { 0.0 } else { *pull };
        }
        if pulls.iter().map(|pull| pull * pull).sum::<f64>() <= kink * kink {
            return pulls.fill(0.0);
        }
        // Given the norm, each value has a closed form. Newton's method finds the norm that they reproduce.
        let mut size = norm(&self.values[block.clone()]).max(1e-150);
        for _ in (0..MOST_STEPS).take_while(|_| kink > 0.0) {
            // The values over the norm: their squared length, and half of how fast it falls.
            let (mut square, mut fall) = (0.0, 0.0);
            for (index, (stiffness, pull)) in stiffness.iter().zip(&*pulls).enumerate() {
                let inverse = (stiffness * size + kink).recip();
                let (mut share, mut rate) = (pull * inverse, stiffness * inverse);
                let held = within(share * size, bounds(index));
                if held != share * size {
                    std::hint::cold_path();
                    (share, rate) = (held / size, size.recip());
                }
                (square, fall) = (square + share * share, fall + share * share * rate);
            }
            let step = (square.sqrt() - 1.0) * (square / fall);
            size = larger(size + step, 0.1 * size);
            if step.abs() <= 0.03 * size {
                break;
            }
        }
        for (index, (stiffness, pull)) in stiffness.iter().zip(pulls).enumerate() {
            *pull = within(*pull / (stiffness + kink / size), bounds(index));
        }
    }
}
