//! The coordinate updates: for one block, the proximal step with a diagonal bound on its Hessian.
//!
//! For a lone coefficient with curvature `h`, that is soft thresholding:
//!
//! ```text
//! b <- sign(z) max(|z| - l1, 0) / (h + l2),  where z = h b - gradient
//! ```
//!
//! Each update depends on the one before. All other work is done in vectorised passes before and after the sweep.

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

/// Each list is in the order of a sweep. Coefficients and gradients are divided by a common `unit`.
#[derive(Default)]
pub(super) struct Coordinates {
    pub values: Vec<f64>,
    /// The values after the last sweep, and this sweep's starting values, which include momentum.
    before: Vec<f64>,
    starts: Vec<f64>,
    /// The loss's gradient at the origin.
    gradients: Vec<f64>,
    curvatures: Vec<f64>,
    /// `z` of the formula above, before the changes that this sweep has made to the gradient.
    pulls: Vec<f64>,
    thresholds: Vec<f64>,
    /// `h + l2`, and one over it.
    diagonal: Vec<f64>,
    inverse_diagonal: Vec<f64>,
    /// Lower and upper. Empty if no coefficient is bounded.
    bounds: Vec<[f64; 2]>,
    spare: Vec<f64>,
}

/// What one sweep did.
pub(super) struct Tally {
    /// The largest KKT violation that it removed.
    pub worst: f64,
    /// The squared length of its step, and the step's inner product with the whole move since the last sweep.
    pub length: f64,
    pub agreement: f64,
}

#[inline(always)]
fn within(value: f64, [lower, upper]: [f64; 2]) -> f64 {
    smaller(larger(value, lower), upper)
}

#[inline(always)]
fn soft_threshold(pull: f64, threshold: f64, inverse_diagonal: f64) -> f64 {
    (pull - within(pull, [-threshold, threshold])) * inverse_diagonal
}

impl Coordinates {
    /// Starts at `guess`. Within each group, `curvatures` must be a diagonal bound on the Hessian.
    pub fn new(task: &Task, indices: &[usize], guess: &[f64], curvatures: Vec<f64>, unit: f64) -> Self {
        let Task { set, origin, strength, .. } = task;
        let scale = unit.recip();
        let pick = |list: &[f64], factor: f64| Vec::from_iter(indices.iter().map(|&index| list[index] * factor));
        let penalty = &set.penalty;
        let mut diagonal = pick(&set.penalty.l2, strength.l2);
        diagonal.iter_mut().zip(&curvatures).for_each(|(diagonal, curvature)| *diagonal += curvature);
        let bounds = indices.iter().map(|&index| [penalty.lower[index] * scale, penalty.upper[index] * scale]);
        let zeros = || vec![0.0; indices.len()];
        Self {
            values: pick(guess, scale),
            before: zeros(),
            starts: zeros(),
            gradients: pick(&origin.gradient, scale),
            curvatures,
            pulls: zeros(),
            thresholds: pick(&penalty.l1, strength.l1 * scale),
            inverse_diagonal: diagonal.iter().map(|diagonal| diagonal.recip()).collect(),
            diagonal,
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

    /// Sets a block's l1 threshold to a function of its present norm.
    pub fn set_threshold(&mut self, block: Range<usize>, threshold: impl Fn(f64) -> f64) {
        self.thresholds[block.clone()].fill(threshold(norm(&self.values[block])));
    }

    /// Begins a sweep, by a step of Nesterov's momentum.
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
        let [changes, moves] = scratch;
        let slopes = &mut self.spare;
        let worst = elementwise(
            [&self.values, &self.starts, &self.before, &self.diagonal],
            [&mut *slopes, changes, moves],
            #[inline(always)]
            |[value, start, before, diagonal]| {
                let slope = (value - start) * diagonal;
                ([slope, value - start, value - before], slope.abs())
            },
        );
        Tally { worst, length: dot(slopes, changes), agreement: dot(slopes, moves) }
    }

    /// Updates the first `count` coefficients, which must be ungrouped and unbounded.
    #[inline(always)]
    pub fn sweep_plain<S: Simd>(&mut self, simd: S, product: &mut impl Product, count: usize) {
        let pulls = &self.pulls[..count];
        let thresholds = &self.thresholds[..count];
        let inverse_diagonal = &self.inverse_diagonal[..count];
        let values = &mut self.values[..count];
        product.visit_each(
            simd,
            count,
            #[inline(always)]
            move |index, change| {
                let best = soft_threshold(pulls[index] - change, thresholds[index], inverse_diagonal[index]);
                best - std::mem::replace(&mut values[index], best)
            },
        );
    }

    /// Updates the block at `first`. `changes` comes in as the changes in its gradient, and goes out as its steps.
    #[inline(always)]
    pub fn minimize(&mut self, first: usize, changes: &mut [f64]) {
        let block = first..first + changes.len();
        let threshold = self.thresholds[first];
        changes.iter_mut().zip(&self.pulls[block.clone()]).for_each(|(change, pull)| *change = pull - *change);
        if let [pull] = changes {
            *pull = soft_threshold(*pull, threshold, self.inverse_diagonal[first]);
            if let Some(&bounds) = self.bounds.get(first) {
                std::hint::cold_path();
                *pull = within(*pull, bounds);
            }
        } else {
            let inverse_diagonal = &self.inverse_diagonal[block.clone()];
            if self.bounds.is_empty()
                && inverse_diagonal.iter().fold(true, |all, &own| all & (own == inverse_diagonal[0]))
            {
                let pulled = changes.iter().map(|pull| pull * pull).sum::<f64>().sqrt();
                let share = larger(1.0 - threshold / pulled, 0.0) * inverse_diagonal[0];
                changes.iter_mut().for_each(|pull| *pull *= share);
            } else {
                self.minimize_uneven(block.clone(), changes);
            }
        }
        for (value, change) in self.values[block].iter_mut().zip(changes) {
            *change -= std::mem::replace(value, *change);
        }
    }

    /// The proximal step of a group with unequal curvatures or with bounds. `pulls` comes in as `z`, and goes out as
    /// `b`.
    fn minimize_uneven(&self, block: Range<usize>, pulls: &mut [f64]) {
        let threshold = self.thresholds[block.start];
        let diagonal = &self.diagonal[block.clone()];
        let bounds = |index: usize| self.bounds.get(block.start + index).map_or([f64::MIN, f64::MAX], |&own| own);
        for (index, pull) in pulls.iter_mut().enumerate() {
            *pull = if bounds(index)[usize::from(*pull > 0.0)] == 0.0 { 0.0 } else { *pull };
        }
        if pulls.iter().map(|pull| pull * pull).sum::<f64>() <= threshold * threshold {
            return pulls.fill(0.0);
        }
        // Given the norm, `b = z / (h + l2 + l1 / |b|)`. Newton's method finds the norm that these values reproduce.
        let mut size = norm(&self.values[block.clone()]).max(1e-150);
        if threshold > 0.0 {
            for _ in 0..MOST_STEPS {
                // The squared length of `b` over the assumed norm, which should be 1, and minus half its derivative.
                let mut square = 0.0;
                let mut fall = 0.0;
                for (index, (diagonal, pull)) in diagonal.iter().zip(&*pulls).enumerate() {
                    let inverse = (diagonal * size + threshold).recip();
                    let mut share = pull * inverse;
                    let mut rate = diagonal * inverse;
                    let held = within(share * size, bounds(index));
                    if held != share * size {
                        std::hint::cold_path();
                        share = held / size;
                        rate = size.recip();
                    }
                    square += share * share;
                    fall += share * share * rate;
                }
                let step = (square.sqrt() - 1.0) * (square / fall);
                size = larger(size + step, 0.1 * size);
                if step.abs() <= 0.03 * size {
                    break;
                }
            }
        }
        for (index, (diagonal, pull)) in diagonal.iter().zip(pulls).enumerate() {
            *pull = within(*pull / (diagonal + threshold / size), bounds(index));
        }
    }
}
