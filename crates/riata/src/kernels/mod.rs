//! Inner loops, compiled for several instruction sets and chosen at run time.

mod elementary;
pub(crate) mod integer;
pub(crate) mod matrix;
mod products;

pub(crate) use elementary::{exp_and_excess, exp_of_negative, ln, ln_one_plus};
pub(crate) use products::{add_scaled, combine, dot, dots};

/// Runs a plain loop with the widest vectors that the processor has.
///
/// Mark the closure `#[inline(always)]`, or it is compiled for the baseline instead.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Evaluates the expression with a count from 1 to 6 as a constant, so that its loops unroll.
macro_rules! with_count {
    ($count:expr, $name:ident => $body:expr) => {
        with_count!($count, $name => $body; 1 2 3 4 5 6)
    };
    ($count:expr, $name:ident => $body:expr; $($value:literal)*) => {
        match $count {
            $($value => {
                const $name: usize = $value;
                $body
            })*
            _ => unreachable!("callers cut their work into pieces of at most six"),
        }
    };
}
pub(crate) use with_count;

/// Asks for a line of memory that the processor could not guess will be needed.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint, valid for any address, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}

/// The largest absolute value, or 0 for an empty slice. NaN is passed over.
pub(crate) fn largest_magnitude(values: &[f64]) -> f64 {
    // Non-negative floats order as their bits do, and integer maxima vectorise.
    let bits = vectorized(
        #[inline(always)]
        || {
            let magnitude = |value: &f64| if value.is_nan() { 0 } else { value.abs().to_bits() };
            values.iter().map(magnitude).fold(0, u64::max)
        },
    );
    f64::from_bits(bits)
}

/// The sum of the values.
pub(crate) fn total(values: &[f64]) -> f64 {
    vectorized(
        #[inline(always)]
        || {
            // Float sums vectorise only when they are written as separate lanes.
            let (chunks, tail) = values.as_chunks::<16>();
            let mut lanes = [0.0; 16];
            for chunk in chunks {
                lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane += value);
            }
            let quarter = |first: usize| (lanes[first] + lanes[first + 8]) + (lanes[first + 4] + lanes[first + 12]);
            (quarter(0) + quarter(2)) + (quarter(1) + quarter(3)) + tail.iter().sum::<f64>()
        },
    )
}
