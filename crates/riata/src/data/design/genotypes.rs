//! Genotypes at two bits a call, as in the body of a PLINK .bed file, computed on in that form.

use std::sync::Arc;

use super::{Rows, Shifted};
use crate::Result;
use crate::error::require;
use crate::linalg::vectorized;

/// Bytes that stay where they are, such as a memory-mapped file's.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// The copies of the first allele that each pair of bits stands for. The second pair is a missing call.
const COPIES: [f64; 4] = [2.0, MISSING, 1.0, 0.0];
const MISSING: f64 = -1.0;

/// Each byte's four calls, from its lowest bits up.
static DECODED: [[f64; 4]; 256] = {
    let mut table = [[0.0; 4]; 256];
    let mut cell = 0;
    while cell < 1024 {
        table[cell / 4][cell % 4] = COPIES[(cell / 4) >> (2 * (cell % 4)) & 3];
        cell += 1;
    }
    table
};

const LOW_BITS: u64 = 0x5555_5555_5555_5555;

/// Vectors that are multiplied at once: enough for ten folds and the whole.
const LANES: usize = 12;

/// Bytes of a column whose tables fit in the second-level cache together.
const RUN: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Lanes([f64; LANES]);

const ZEROS: Lanes = Lanes([0.0; LANES]);

impl Lanes {
    #[inline(always)]
    fn plus(mut self, factor: f64, other: &Self) -> Self {
        (0..LANES).for_each(|lane| self.0[lane] += factor * other.0[lane]);
        self
    }
}

/// A variant's calls in words of 32, with any last ones padded.
#[inline(always)]
fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, rest) = bytes.as_chunks();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    whole.iter().map(|&word| u64::from_le_bytes(word)).chain([last])
}

/// The low bit of each missing call.
#[inline(always)]
fn gaps(word: u64) -> u64 {
    word & !(word >> 1) & LOW_BITS
}

/// The variants of a .bed file.
#[derive(Clone)]
pub struct Calls {
    bytes: Bytes,
    /// The bytes of one variant.
    pitch: usize,
    samples: usize,
}

impl Calls {
    /// `bytes` is the whole file: three that mark it, and then each variant in turn.
    pub fn new(bytes: Bytes, samples: usize, variants: usize) -> Result<Self> {
        let file = (*bytes).as_ref();
        let pitch = samples.div_ceil(4);
        require!(
            file.starts_with(&[0x6c, 0x1b, 1]),
            Data,
            "it is not a .bed file with one variant after another; rewrite it with PLINK's --make-bed"
        );
        let expected = 3 + pitch as u128 * variants as u128;
        require!(
            file.len() as u128 == expected,
            Data,
            "it has {} bytes, but {samples} samples and {variants} variants take {expected}",
            file.len()
        );
        Ok(Self { bytes, pitch, samples })
    }

    fn variant(&self, variant: usize) -> &[u8] {
        &(*self.bytes).as_ref()[3 + variant * self.pitch..][..self.pitch]
    }

    /// The copies of a variant's first allele that a sample has, unless the call is missing.
    ///
    /// # Panics
    /// If either is out of range.
    pub fn copies(&self, variant: usize, sample: usize) -> Option<f64> {
        assert!(sample < self.samples, "there is no such sample");
        Some(DECODED[usize::from(self.variant(variant)[sample / 4])][sample % 4]).filter(|&copies| copies != MISSING)
    }
}

pub(super) struct Genotypes {
    calls: Calls,
    /// Each column's variant, and each row's sample.
    variants: Vec<usize>,
    samples: Vec<usize>,
    is_in_order: bool,
    /// By column, what stands in for a missing call. `None` if it has none.
    fills: Vec<Option<f64>>,
}

impl std::fmt::Debug for Genotypes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Genotypes({} by {})", self.samples.len(), self.variants.len())
    }
}

impl Genotypes {
    pub fn new(calls: Calls, variants: Vec<usize>, samples: Vec<usize>, training: &[usize]) -> Result<Self> {
        let is_within = samples.iter().all(|&sample| sample < calls.samples)
            && variants.iter().all(|&variant| 3 + (variant + 1) * calls.pitch <= (*calls.bytes).as_ref().len())
            && training.iter().all(|&row| row < samples.len());
        require!(is_within, Data, "a sample, a variant or a row is out of range");
        let mut masks = vec![0_u64; calls.pitch / 8 + 1];
        training.iter().for_each(|&row| masks[samples[row] / 32] |= 1 << (2 * (samples[row] % 32)));
        let total: u32 = masks.iter().map(|mask| mask.count_ones()).sum();
        let fill = |&variant: &usize| {
            vectorized(
                #[inline(always)]
                || {
                    let mut copies = 0;
                    let mut called = total;
                    let mut any_gaps = 0;
                    for (word, mask) in words(calls.variant(variant)).zip(&masks) {
                        copies += (!word & mask).count_ones() + (!word & !(word >> 1) & mask).count_ones();
                        called -= (gaps(word) & mask).count_ones();
                        any_gaps |= gaps(word);
                    }
                    (any_gaps != 0).then(|| f64::from(copies) / f64::from(called.max(1)))
                },
            )
        };
        let fills = variants.iter().map(fill).collect();
        let is_in_order = samples.iter().copied().eq(0..samples.len());
        Ok(Self { calls, variants, samples, is_in_order, fills })
    }

    pub fn value(&self, row: usize, column: usize) -> f64 {
        self.calls.copies(self.variants[column], self.samples[row]).or(self.fills[column]).unwrap_or(0.0)
    }

    /// As `Design::gather`, for a block whose first column is numbered `first`.
    pub fn gather(&self, columns: &[Shifted], first: usize, rows: &Rows, out: &mut [f64], stride: usize) {
        let run = match rows {
            Rows::Span(span) if self.is_in_order && span.start.is_multiple_of(4) => span.start / 4..span.end / 4,
            _ => 0..0,
        };
        for (&Shifted { column, shift }, out) in columns.iter().zip(out.chunks_mut(stride)) {
            let bytes = self.calls.variant(self.variants[column - first]);
            let fill = self.fills[column - first].unwrap_or(0.0);
            let (whole, rest) = out[..rows.len()].split_at_mut(4 * run.len());
            let values = COPIES.map(|copies| if copies == MISSING { fill } else { copies } - shift);
            vectorized(
                #[inline(always)]
                || {
                    for (out, &byte) in whole.as_chunks_mut::<4>().0.iter_mut().zip(&bytes[run.clone()]) {
                        *out = DECODED[usize::from(byte)];
                    }
                    whole.iter_mut().for_each(|out| *out = if *out == MISSING { fill } else { *out } - shift);
                },
            );
            for (out, place) in rest.iter_mut().zip(4 * run.len()..) {
                let sample = self.samples[rows.at(place)];
                *out = values[usize::from(bytes[sample / 4] >> (2 * (sample % 4)) & 3)];
            }
        }
    }

    /// The products of many columns, raised to a power, with each vector in turn.
    ///
    /// The sums over four samples are tabulated for every byte, so a byte costs one addition for all the vectors.
    pub fn products(&self, columns: &[usize], power: i32, vectors: &[&[f64]]) -> Vec<f64> {
        let variants: Vec<&[u8]> = columns.iter().map(|&column| self.calls.variant(self.variants[column])).collect();
        let values = COPIES.map(|copies| copies.max(0.0).powi(power));
        let mut products = Vec::new();
        for vectors in vectors.chunks(LANES) {
            let mut by_sample = vec![ZEROS; 4 * self.calls.pitch.next_multiple_of(RUN)];
            for (lane, vector) in vectors.iter().enumerate() {
                self.samples.iter().zip(*vector).for_each(|(&sample, value)| by_sample[sample].0[lane] += value);
            }
            let mut sums = vec![ZEROS; columns.len()];
            vectorized(
                #[inline(always)]
                || {
                    add_called(&variants, values, &by_sample, &mut sums);
                    for ((sum, &column), bytes) in sums.iter_mut().zip(columns).zip(&variants) {
                        if let Some(fill) = self.fills[column] {
                            *sum = sum.plus(fill.powi(power), &sum_of_gaps(bytes, &by_sample));
                        }
                    }
                },
            );
            (0..vectors.len()).for_each(|lane| products.extend(sums.iter().map(|sum| sum.0[lane])));
        }
        products
    }
}

#[inline(always)]
fn add_called(variants: &[&[u8]], values: [f64; 4], by_sample: &[Lanes], sums: &mut [Lanes]) {
    let mut tables = vec![[ZEROS; 256]; RUN];
    for (start, samples) in (0..).step_by(RUN).zip(by_sample.chunks(4 * RUN)) {
        for (table, samples) in tables.iter_mut().zip(samples.chunks(4)) {
            table[0] = ZEROS;
            for (sample, known) in samples.iter().zip([1, 4, 16, 64]) {
                for entry in (0..4 * known).rev() {
                    table[entry] = table[entry % known].plus(values[entry / known], sample);
                }
            }
        }
        for (index, (sum, bytes)) in sums.iter_mut().zip(variants).enumerate() {
            variants.get(index + 8).inspect(|later| crate::linalg::prefetch(&later[start]));
            let mut own = *sum;
            for (table, &byte) in tables.iter().zip(&bytes[start..]) {
                own = own.plus(1.0, &table[usize::from(byte)]);
            }
            *sum = own;
        }
    }
}

#[inline(always)]
fn sum_of_gaps(bytes: &[u8], by_sample: &[Lanes]) -> Lanes {
    let mut sum = ZEROS;
    for (word, samples) in words(bytes).zip(by_sample.chunks(32)) {
        let mut left = gaps(word);
        while left != 0 {
            sum = sum.plus(1.0, &samples[left.trailing_zeros() as usize / 2]);
            left &= left - 1;
        }
    }
    sum
}
