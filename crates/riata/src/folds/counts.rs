//! How many rows a cell or a member has, which is all that a path needs to know of them.

use super::{Partition, Plan, Subtotals};
use crate::statistics::Headcount;

impl Partition {
    /// By cell, its rows that pass the test.
    pub fn headcounts(&self, weights: &[f64], counts: impl Fn(usize) -> bool) -> Vec<Headcount> {
        let mut cells = vec![Headcount::default(); self.cells as usize];
        for (row, (&label, &weight)) in self.labels.iter().zip(weights).enumerate() {
            if let Some(cell) = cells.get_mut(label as usize).filter(|_| counts(row)) {
                *cell = cell.plus(Headcount::of([weight]));
            }
        }
        cells
    }
}

/// A member's training rows and its held-out rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sides {
    pub training: Headcount,
    pub held: Headcount,
}

impl Plan {
    /// By member, from each partition's cells.
    pub fn sides(&self, cells: &[Vec<Headcount>]) -> Vec<Sides> {
        let sum = |terms: &[&Headcount]| terms.iter().fold(Headcount::default(), |sum, &&next| sum.plus(next));
        let subtotals = Vec::from_iter(cells.iter().map(|cells| Subtotals::new(cells, sum)));
        let sides = self.members.iter().map(|member| Sides {
            training: sum(&subtotals[member.partition].training(member)),
            held: member.held.map_or_else(Headcount::default, |cell| cells[member.partition][cell as usize]),
        });
        sides.collect()
    }

    /// By partition and cell, the rows that pass the test.
    pub fn headcounts(&self, weights: &[f64], counts: impl Fn(usize) -> bool) -> Vec<Vec<Headcount>> {
        self.partitions.iter().map(|partition| partition.headcounts(weights, &counts)).collect()
    }
}
