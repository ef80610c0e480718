//! The order in which a sweep visits the working set.

use std::ops::Range;

use super::Task;
use crate::objective::HessianOperator;

/// Sparse columns are sorted by their number of values, up to this many, so that the processor predicts where each loop
/// ends.
const LENGTHS: usize = 64;

/// The buckets of a counting sort: non-zero plain coefficients by length, then other non-zero blocks, then zero blocks
/// by length.
const BUCKETS: usize = 2 * LENGTHS + 1;

/// The working set's positions and slots in that order, with its non-zero (`moving`) and zero (`resting`) blocks.
pub(super) struct Order {
    pub indices: Vec<usize>,
    pub slots: Vec<usize>,
    pub moving: Vec<Range<usize>>,
    /// How many at the head of `moving` are one coefficient without bounds.
    pub plain: usize,
    pub resting: Vec<Range<usize>>,
}

impl Order {
    pub fn new(data: &dyn HessianOperator, Task { set, origin, .. }: &Task) -> Self {
        let lengths = data.lengths(&set.slots);
        let is_bounded = set.penalty.is_bounded();
        let bucketed = |block: Range<usize>| {
            let is_zero = origin.coefficients[block.clone()].iter().fold(true, |all, &value| all & (value == 0.0));
            let length = lengths[block.start].min(LENGTHS - 1);
            let moving = if is_bounded || block.len() > 1 { LENGTHS } else { length };
            (if is_zero { LENGTHS + 1 + length } else { moving }, block)
        };
        let blocks = Vec::from_iter(set.penalty.blocks().map(bucketed));
        // By bucket, the number of blocks and of coefficients that come before it.
        let mut before = [(0, 0); BUCKETS + 1];
        for (bucket, block) in &blocks {
            before[bucket + 1] = (before[bucket + 1].0 + 1, before[bucket + 1].1 + block.len());
        }
        for bucket in 0..BUCKETS {
            before[bucket + 1] = (before[bucket + 1].0 + before[bucket].0, before[bucket + 1].1 + before[bucket].1);
        }
        let plain = before[LENGTHS].0;
        let first_resting = before[LENGTHS + 1].0;
        let mut moving = vec![0..0; blocks.len()];
        let mut indices = vec![0; lengths.len()];
        for (bucket, block) in blocks {
            let (number, first) = before[bucket];
            moving[number] = first..first + block.len();
            before[bucket] = (number + 1, first + block.len());
            indices[first..].iter_mut().zip(block).for_each(|(out, index)| *out = index);
        }
        let slots = indices.iter().map(|&index| set.slots[index]).collect();
        Self { indices, slots, resting: moving.split_off(first_resting), moving, plain }
    }
}
