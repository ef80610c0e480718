//! Products of short integers, which take at most a quarter of the memory and the time of `f64`.

use super::{prefetch, with_count};

/// Columns in a panel.
pub(crate) const PANEL: usize = 32;

/// Panels in one piece of work.
pub(crate) const PIECE: usize = 16;

/// One vector's products with the columns of a piece.
type Products = [[i32; PANEL]; PIECE];

/// What a column's values are kept as. Vectors always have 16 bits.
pub(crate) trait Short: bytemuck::Pod + Into<i16> + Send + Sync {
    const MOST: i16;

    /// From a value that is within range.
    fn narrow(value: i16) -> Self;
}

impl Short for i16 {
    const MOST: i16 = i16::MAX;

    #[inline(always)]
    fn narrow(value: i16) -> Self {
        value
    }
}

impl Short for i8 {
    const MOST: i16 = i8::MAX as i16;

    #[inline(always)]
    fn narrow(value: i16) -> Self {
        value as i8
    }
}

/// Two consecutive rows of a panel's columns.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Line<T>(pub [[T; 2]; PANEL]);

/// Rounds a value that is within range, in a way that vectorises.
#[inline(always)]
pub(crate) fn nearest(value: f64) -> i16 {
    // Adding 1.5 * 2^52 leaves the nearest integer in the low bits.
    (value + 6_755_399_441_055_744.0).to_bits() as i16
}

/// Each vector's products with the panels' columns. The caller sees to it that no sum overflows.
pub(crate) fn panel_dots<T: Short>(panels: &[Line<T>], vectors: &[Vec<[i16; 2]>], out: &mut [Products]) {
    #[cfg(target_arch = "x86_64")]
    match pulp::Arch::new() {
        pulp::Arch::V4(simd) => {
            return simd.vectorize(
                #[inline(always)]
                || {
                    in_passes::<T, pulp::i32x16, 2>(panels, vectors, out, |sum, a, b| {
                        simd.wrapping_add_i32x16(
                            sum,
                            simd.multiply_wrapping_add_adjacent_i16x32(
                                bytemuck::cast(a),
                                bytemuck::cast(simd.splat_i32x16(b)),
                            ),
                        )
                    })
                },
            );
        }
        pulp::Arch::V3(simd) => {
            return simd.vectorize(
                #[inline(always)]
                || {
                    in_passes::<T, pulp::i32x8, 2>(panels, vectors, out, |sum, a, b| {
                        simd.wrapping_add_i32x8(
                            sum,
                            simd.multiply_wrapping_add_adjacent_i16x16(
                                bytemuck::cast(a),
                                bytemuck::cast(simd.splat_i32x8(b)),
                            ),
                        )
                    })
                },
            );
        }
        _ => {}
    }
    portable(panels, vectors, out);
}

fn portable<T: Short>(panels: &[Line<T>], vectors: &[Vec<[i16; 2]>], out: &mut [Products]) {
    in_passes::<T, i32, PANEL>(panels, vectors, out, |sum, a, b| {
        let (a, b): ([i16; 2], [i16; 2]) = (bytemuck::cast(a), bytemuck::cast(b));
        sum + i32::from(a[0]) * i32::from(b[0]) + i32::from(a[1]) * i32::from(b[1])
    });
}

/// `step` adds to a register of sums the products of a register of pairs with one pair.
#[inline(always)]
fn in_passes<T: Short, R: bytemuck::Pod, const REGISTERS: usize>(
    panels: &[Line<T>],
    vectors: &[Vec<[i16; 2]>],
    out: &mut [Products],
    step: impl Fn(R, R, i32) -> R + Copy,
) {
    // With more than two registers of a line at once, more than three vectors' sums would not fit.
    let size = if REGISTERS > 2 { 3 } else { 6 };
    for (number, panel) in panels.chunks(vectors[0].len()).enumerate() {
        for (pass, (vectors, out)) in vectors.chunks(size).zip(out.chunks_mut(size)).enumerate() {
            with_count!(vectors.len(), COUNT => {
                let vectors: [&[[i16; 2]]; COUNT] = std::array::from_fn(|index| &vectors[index][..panel.len()]);
                for part in 0..size_of::<Line<i16>>() / size_of::<[R; REGISTERS]>() {
                    let sums = block::<T, R, REGISTERS, COUNT>((panel, part), vectors, step, pass + part > 0);
                    for (out, sums) in out.iter_mut().zip(sums) {
                        let sums: &[i32] = bytemuck::cast_slice(&sums);
                        out[number][part * sums.len()..][..sums.len()].copy_from_slice(sums);
                    }
                }
            });
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indices keep the sums in registers")]
fn block<T: Short, R: bytemuck::Pod, const REGISTERS: usize, const VECTORS: usize>(
    (panel, part): (&[Line<T>], usize),
    mut vectors: [&[[i16; 2]]; VECTORS],
    step: impl Fn(R, R, i32) -> R,
    is_cached: bool,
) -> [[R; REGISTERS]; VECTORS] {
    vectors.iter_mut().for_each(|vector| *vector = &vector[..panel.len()]);
    let mut sums = [[R::zeroed(); REGISTERS]; VECTORS];
    for (row, line) in panel.iter().enumerate() {
        // Panels lie one after another, and memory should not stand idle during the later passes.
        let ahead = std::ptr::from_ref(line).wrapping_add(if is_cached { panel.len() } else { 16 });
        for half in 0..size_of::<T>() {
            prefetch(ahead.wrapping_byte_add(64 * half));
        }
        let mut registers = [R::zeroed(); REGISTERS];
        let widened: &mut [i16] = bytemuck::cast_slice_mut(&mut registers);
        let values = &line.0.as_flattened()[part * widened.len()..][..widened.len()];
        for index in 0..widened.len() {
            widened[index] = values[index].into();
        }
        for v in 0..VECTORS {
            for register in 0..REGISTERS {
                sums[v][register] = step(sums[v][register], registers[register], bytemuck::cast(vectors[v][row]));
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_matches_a_plain_loop() {
        matches_a_plain_loop::<i16>();
        matches_a_plain_loop::<i8>();
    }

    fn matches_a_plain_loop<T: Short>() {
        let value = |a: usize, b: usize| (((a * 7919 + b * b * 31) % 4001) as i16 - 2000) % T::MOST;
        let line =
            |pair: usize| std::array::from_fn(|column| [0, 1].map(|row| T::narrow(value(2 * pair + row, column))));
        let panel: Vec<Line<T>> = (0..9).map(line).map(Line).collect();
        for count in 1..9 {
            let vectors: Vec<Vec<[i16; 2]>> =
                (0..count).map(|v| (0..9).map(|pair| [value(v, 2 * pair), value(v, 2 * pair + 1)]).collect()).collect();
            let product = |v: usize, column: usize| {
                (0..18).map(|row| i32::from(value(row, column)) * i32::from(value(v, row))).sum()
            };
            let expected: Vec<[i32; PANEL]> =
                (0..count).map(|v| std::array::from_fn(|column| product(v, column))).collect();
            for kernel in [panel_dots, portable] {
                let mut out = vec![[[0; PANEL]; PIECE]; count];
                kernel(&panel.repeat(2), &vectors, &mut out);
                assert!(out.iter().zip(&expected).all(|(out, expected)| out[..2] == [*expected; 2]));
            }
        }
    }
}
