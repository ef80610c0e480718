//! Inner loops, compiled for several instruction sets and chosen at run time.

mod elementary;
mod elementwise;
pub(crate) mod integer;
pub(crate) mod line;
pub(crate) mod matrix;
mod products;
pub(crate) mod sweep;
pub(crate) mod triangle;

pub(crate) use elementary::{exp_and_excess, exp_of_negative, ln, ln_one_plus};
pub(crate) use elementwise::{elementwise, larger, largest_magnitude, smaller};
pub(crate) use products::{add_scaled, combine, dot, dots, short_dot};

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

/// Prefetches a cache line that the processor could not predict will be needed.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint, valid for any address, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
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

/// Where the flags are set, found without branching on them.
#[inline(always)]
pub(crate) fn positions(flags: impl ExactSizeIterator<Item = bool>) -> Vec<usize> {
    let mut found = Vec::with_capacity(flags.len());
    let mut count = 0;
    found.resize(flags.len(), 0);
    for (position, flag) in flags.enumerate() {
        found[count] = position;
        count += usize::from(flag);
    }
    found.truncate(count);
    found
}

/// The same where few are set: they are marked in one vectorised pass, and then sought eight at a time.
#[inline(always)]
pub(crate) fn each_marked(
    flags: impl ExactSizeIterator<Item = bool>,
    marks: &mut Vec<[u8; 8]>,
    mut visit: impl FnMut(usize),
) {
    marks.clear();
    marks.resize(flags.len().div_ceil(8), [0; 8]);
    let pairs = marks.as_flattened_mut().iter_mut().zip(flags);
    vectorized(
        #[inline(always)]
        move || pairs.for_each(|(mark, flag)| *mark = u8::from(flag)),
    );
    for (word, &marks) in marks.iter().enumerate() {
        let mut bits = u64::from_le_bytes(marks);
        while bits != 0 {
            visit(8 * word + bits.trailing_zeros() as usize / 8);
            bits &= bits - 1;
        }
    }
}

/// Zeros that have really been written. A fresh page that is read and then written faults twice, which stalls every
/// thread.
pub(crate) fn empty_sums(count: usize) -> Vec<f64> {
    vec![-0.0; count]
}
