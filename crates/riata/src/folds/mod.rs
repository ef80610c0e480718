//! Which rows train and which are held out.
//!
//! A *partition* labels each row with a cell. A *member* trains on some cells of one partition and
//! is scored on another. Folds, repeats, a validation split and a plain fit are all lists of members.

mod assigner;
mod clusters;
pub(crate) mod copies;
mod counts;
mod given;
mod splitter;
mod subtotals;

pub(crate) use assigner::Dealer;
pub(crate) use clusters::{Clusters, are_whole};
pub(crate) use counts::Sides;
pub(crate) use given::plan_from_splits;
pub(crate) use splitter::{ClassCount, Purpose, Splitter, too_few_to_split};
pub(crate) use subtotals::Subtotals;

/// The label of a row that takes no part: a test row, or one of zero weight.
pub(crate) const UNUSED: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub labels: Vec<u32>,
    pub cells: u32,
}

impl Partition {
    /// Gives each listed row its label, and leaves the rest unused.
    pub fn of(height: usize, cells: u32, labelled: impl IntoIterator<Item = (usize, u32)>) -> Self {
        let mut labels = vec![UNUSED; height];
        labelled.into_iter().for_each(|(row, label)| labels[row] = label);
        Self { labels, cells }
    }

    /// The rows whose label passes the test.
    pub fn rows(&self, test: impl Fn(u32) -> bool) -> Vec<usize> {
        (0..self.labels.len()).filter(|&row| test(self.labels[row])).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub partition: usize,
    /// It trains on the cells below this one, but for `held`.
    pub end: u32,
    /// The cell it is scored on.
    pub held: Option<u32>,
}

impl Member {
    #[inline(always)]
    pub fn trains_on(&self, label: u32) -> bool {
        (label < self.end) & (label != self.held.unwrap_or(UNUSED))
    }

    pub fn holds(&self, label: u32) -> bool {
        self.held == Some(label)
    }
}

/// The members of one fit. The first trains on every row in use.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub partitions: Vec<Partition>,
    pub members: Vec<Member>,
    /// How many times the whole set of folds was drawn.
    pub repeats: usize,
}

impl Plan {
    /// Puts the member for all rows ahead of the folds.
    pub fn new(partitions: Vec<Partition>, folds: impl IntoIterator<Item = Member>, repeats: usize) -> Self {
        let whole = Member { partition: 0, end: partitions[0].cells, held: None };
        Self { partitions, members: std::iter::once(whole).chain(folds).collect(), repeats }
    }

    /// Every cell of every partition is held out in turn.
    pub fn cross(partitions: Vec<Partition>) -> Self {
        let members: Vec<Member> = (partitions.iter().enumerate())
            .flat_map(|(partition, &Partition { cells, .. })| {
                (0..cells).map(move |cell| Member { partition, end: cells, held: Some(cell) })
            })
            .collect();
        let repeats = partitions.len();
        Self::new(partitions, members, repeats)
    }

    /// Every cell after the first is predicted from the cells before it.
    pub fn forward(partition: Partition) -> Self {
        let members = (1..partition.cells).map(|cell| Member { partition: 0, end: cell, held: Some(cell) });
        Self::new(vec![partition], members, 1)
    }

    /// No folds: one fit to the given rows.
    pub fn plain(height: usize, rows: &[usize]) -> Self {
        Self::new(vec![Partition::of(height, 1, rows.iter().map(|&row| (row, 0)))], [], 1)
    }

    pub fn labels(&self, member: usize) -> &[u32] {
        &self.partitions[self.members[member].partition].labels
    }

    pub fn training_rows(&self, member: usize) -> Vec<usize> {
        let member = self.members[member];
        self.partitions[member.partition].rows(|label| member.trains_on(label))
    }

    pub fn held_rows(&self, member: usize) -> Vec<usize> {
        let member = self.members[member];
        self.partitions[member.partition].rows(|label| member.holds(label))
    }

    /// The plan of one member by itself.
    pub fn only(&self, member: usize) -> Self {
        let member = self.members[member];
        let cell = |&label: &u32| {
            if member.trains_on(label) {
                0
            } else if member.holds(label) {
                1
            } else {
                UNUSED
            }
        };
        let labels = self.partitions[member.partition].labels.iter().map(cell).collect();
        let member = Member { partition: 0, end: 1, held: member.held.map(|_| 1) };
        Self { partitions: vec![Partition { labels, cells: 2 }], members: vec![member], repeats: 1 }
    }
}
