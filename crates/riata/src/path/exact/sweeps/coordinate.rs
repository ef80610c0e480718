//! The minimum over one coefficient or one group, when the Hessian there is taken as diagonal.

/// Newton steps allowed for a group's norm. One is exact when its curvatures are equal.
const MOST_STEPS: usize = 30;

pub(super) struct Coordinate {
    pub value: f64,
    /// The value after the sweep before.
    pub before: f64,
    /// The loss's gradient at the origin.
    pub gradient: f64,
    pub curvature: f64,
    pub kink: f64,
    /// The curvature with the ridge part.
    pub stiffness: f64,
    pub lower: f64,
    pub upper: f64,
}

/// `f64::clamp` without its checks, which would cost more than the rest of a short column's visit.
#[inline(always)]
fn within(value: f64, lower: f64, upper: f64) -> f64 {
    let raised = if value > lower { value } else { lower };
    if raised < upper { raised } else { upper }
}

impl Coordinate {
    /// Minus the loss's gradient with this coefficient at zero, given its change since the origin.
    #[inline(always)]
    fn pull(&self, change: f64) -> f64 {
        (self.curvature * self.value - self.gradient) - change
    }
}

/// Turns the changes in a block's gradient into its best values.
#[inline(always)]
pub(super) fn minimize(block: &[Coordinate], values: &mut [f64]) {
    let kink = block[0].kink;
    if let ([lone], [value]) = (block, &mut *values) {
        let pull = lone.pull(*value);
        *value = within((pull - within(pull, -kink, kink)) * lone.stiffness.recip(), lone.lower, lone.upper);
        return;
    }
    let (mut pulled, mut size) = (0.0, f64::MIN_POSITIVE);
    for (coordinate, value) in block.iter().zip(&mut *values) {
        let pull = coordinate.pull(*value);
        let room = if pull > 0.0 { coordinate.upper } else { coordinate.lower };
        *value = if room == 0.0 { 0.0 } else { pull };
        (pulled, size) = (pulled + *value * *value, size + coordinate.value * coordinate.value);
    }
    if pulled <= kink * kink {
        return values.fill(0.0);
    }
    let shrink = if kink > 0.0 { kink / find_norm(block, values, size.sqrt()) } else { 0.0 };
    for (coordinate, value) in block.iter().zip(values) {
        *value = within(*value / (coordinate.stiffness + shrink), coordinate.lower, coordinate.upper);
    }
}

/// Given a group's norm, each value has a closed form. Newton's method finds the norm that they reproduce.
#[inline(always)]
fn find_norm(group: &[Coordinate], pulls: &[f64], mut size: f64) -> f64 {
    for _ in 0..MOST_STEPS {
        // The values over the norm: their squared length, and half of how fast it falls.
        let (mut square, mut fall) = (0.0, 0.0);
        for (coordinate, &pull) in group.iter().zip(pulls) {
            let inverse = (coordinate.stiffness * size + coordinate.kink).recip();
            let (mut share, mut rate) = (pull * inverse, coordinate.stiffness * inverse);
            let held = within(share * size, coordinate.lower, coordinate.upper);
            if held != share * size {
                std::hint::cold_path();
                (share, rate) = (held / size, size.recip());
            }
            (square, fall) = (square + share * share, fall + share * share * rate);
        }
        let step = (square.sqrt() - 1.0) * (square / fall);
        size = within(size + step, 0.1 * size, f64::MAX);
        if step.abs() <= 0.03 * size {
            break;
        }
    }
    size
}
