//! One vectorised loop for everything that is computed coefficient by coefficient.
//!
//! Working sets are often short. The compiler's own loop would spend most of its time on bounds checks and on the last,
//! partial vector.

use super::line::LANES;
use super::vectorized;

/// Applies `work` to each position of the inputs. `work` returns the outputs and a size, and the largest size is
/// returned.
///
/// Mark `work` `#[inline(always)]`, and keep it free of branches.
#[inline(always)]
pub(crate) fn elementwise<const IN: usize, const OUT: usize>(
    mut inputs: [&[f64]; IN],
    mut outputs: [&mut [f64]; OUT],
    work: impl Fn([f64; IN]) -> ([f64; OUT], f64),
) -> f64 {
    vectorized(
        #[inline(always)]
        move || {
            let count = inputs[0].len();
            for input in &mut inputs {
                *input = &input[..count];
            }
            for output in &mut outputs {
                *output = &mut std::mem::take(output)[..count];
            }
            if count < LANES {
                return run::<1, IN, OUT>(inputs, outputs, work);
            }
            run::<LANES, IN, OUT>(inputs, outputs, work)
        },
    )
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indices keep the lanes in registers")]
fn run<const WIDTH: usize, const IN: usize, const OUT: usize>(
    inputs: [&[f64]; IN],
    outputs: [&mut [f64]; OUT],
    work: impl Fn([f64; IN]) -> ([f64; OUT], f64),
) -> f64 {
    let count = inputs[0].len();
    let mut largest = [0.0; WIDTH];
    for step in 0..count.div_ceil(WIDTH) {
        // The last stretch overlaps the one before.
        let start = (step * WIDTH).min(count - WIDTH);
        let mut given = [[0.0; WIDTH]; IN];
        let mut made = [[0.0; WIDTH]; OUT];
        for list in 0..IN {
            given[list].copy_from_slice(&inputs[list][start..start + WIDTH]);
        }
        for lane in 0..WIDTH {
            let mut own = [0.0; IN];
            for list in 0..IN {
                own[list] = given[list][lane];
            }
            let (results, size) = work(own);
            for list in 0..OUT {
                made[list][lane] = results[list];
            }
            largest[lane] = larger(size, largest[lane]);
        }
        for list in 0..OUT {
            outputs[list][start..start + WIDTH].copy_from_slice(&made[list]);
        }
    }
    let mut width = WIDTH / 2;
    while width > 0 {
        for lane in 0..width {
            largest[lane] = larger(largest[lane], largest[lane + width]);
        }
        width /= 2;
    }
    largest[0]
}

/// The second if the first is NaN. Unlike `f64::max`, it is one instruction.
#[inline(always)]
pub(crate) fn larger(first: f64, second: f64) -> f64 {
    if first > second { first } else { second }
}

#[inline(always)]
pub(crate) fn smaller(first: f64, second: f64) -> f64 {
    if first < second { first } else { second }
}

/// The largest absolute value, or 0 for an empty slice. NaN is passed over.
pub(crate) fn largest_magnitude(values: &[f64]) -> f64 {
    elementwise(
        [values],
        [],
        #[inline(always)]
        |[value]| ([], value.abs()),
    )
}
