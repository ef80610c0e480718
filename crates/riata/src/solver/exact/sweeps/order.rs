//! The order in which a sweep visits the working set.

use std::ops::Range;

use super::Task;
use crate::objective::Rooted;

/// Columns are sorted by length up to this one. The processor can then predict where each sparse column ends.
const LENGTHS: usize = 64;

/// Each length has a shelf. Then come the other blocks that are not zero, and each length again for those that are.
const SHELVES: usize = 2 * LENGTHS + 1;

/// The working set's positions and slots in that order, and the blocks that they form.
pub(super) struct Order {
    pub indices: Vec<usize>,
    pub slots: Vec<usize>,
    pub moving: Vec<Range<usize>>,
    /// How many at the head of `moving` are one coefficient without bounds.
    pub plain: usize,
    pub resting: Vec<Range<usize>>,
}

impl Order {
    pub fn new(data: &dyn Rooted, Task { set, origin, .. }: &Task) -> Self {
        let (lengths, is_bounded) = (data.lengths(&set.slots), set.penalty.is_bounded());
        let shelved = |block: Range<usize>| {
            let is_zero = origin.coefficients[block.clone()].iter().fold(true, |all, &value| all & (value == 0.0));
            let length = lengths[block.start].min(LENGTHS - 1);
            let moving = if is_bounded || block.len() > 1 { LENGTHS } else { length };
            (if is_zero { LENGTHS + 1 + length } else { moving }, block)
        };
        let blocks = Vec::from_iter(set.penalty.blocks().map(shelved));
        // By shelf, the blocks and the coefficients that come before it.
        let mut before = [(0, 0); SHELVES + 1];
        for (shelf, block) in &blocks {
            before[shelf + 1] = (before[shelf + 1].0 + 1, before[shelf + 1].1 + block.len());
        }
        for shelf in 0..SHELVES {
            before[shelf + 1] = (before[shelf + 1].0 + before[shelf].0, before[shelf + 1].1 + before[shelf].1);
        }
        let (plain, first_resting) = (before[LENGTHS].0, before[LENGTHS + 1].0);
        let (mut moving, mut indices) = (vec![0..0; blocks.len()], vec![0; lengths.len()]);
        for (shelf, block) in blocks {
            let (number, first) = before[shelf];
            (moving[number], before[shelf]) = (first..first + block.len(), (number + 1, first + block.len()));
            indices[first..].iter_mut().zip(block).for_each(|(out, index)| *out = index);
        }
        let slots = indices.iter().map(|&index| set.slots[index]).collect();
        Self { indices, slots, resting: moving.split_off(first_resting), moving, plain }
    }
}
