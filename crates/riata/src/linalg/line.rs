//! Values in whole cache lines. A load that straddles two lines takes twice as long.

use std::ops::{Deref, DerefMut};

use pulp::Simd;

pub(crate) const LANES: usize = 8;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f64; LANES]);

impl Line {
    /// Up to a line of values, and then zeros.
    #[inline(always)]
    pub fn padded(values: &[f64]) -> Self {
        match values.first_chunk() {
            Some(&whole) => Self(whole),
            None => Self(std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0))),
        }
    }

    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    /// Adds the products of two lines, lane by lane.
    #[inline(always)]
    pub fn add_product<S: Simd>(&mut self, simd: S, left: &Self, right: &Self) {
        let left = S::as_simd_f64s(&left.0).0;
        let right = S::as_simd_f64s(&right.0).0;
        for (index, sum) in S::as_mut_simd_f64s(&mut self.0).0.iter_mut().enumerate() {
            *sum = simd.mul_add_e_f64s(left[index], right[index], *sum);
        }
    }

    #[inline(always)]
    pub fn times<S: Simd>(mut self, simd: S, factor: f64) -> Self {
        for register in S::as_mut_simd_f64s(&mut self.0).0 {
            *register = simd.mul_f64s(*register, simd.splat_f64s(factor));
        }
        self
    }

    #[inline(always)]
    pub fn total<S: Simd>(&self, simd: S) -> f64 {
        let registers = S::as_simd_f64s(&self.0).0;
        let mut sum = registers[0];
        for &register in &registers[1..] {
            sum = simd.add_f64s(sum, register);
        }
        simd.reduce_sum_f64s(sum)
    }
}

/// A list of values that starts on a line.
#[derive(Clone, Default)]
pub(crate) struct Aligned {
    lines: Vec<Line>,
    length: usize,
}

impl Aligned {
    pub fn zeros(length: usize) -> Self {
        Self { lines: vec![Line::default(); length.div_ceil(LANES)], length }
    }
}

impl Deref for Aligned {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &bytemuck::cast_slice(&self.lines)[..self.length]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.length]
    }
}
