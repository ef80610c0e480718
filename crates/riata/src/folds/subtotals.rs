//! Sums over a fold's training cells, in far fewer steps than there are cells.

use super::Fold;

/// The cells in one subtotal. With this many, leaving one of 30,000 rows out takes about 360 additions.
const RUN: usize = 128;

/// A value for each cell of a partition, and the sum of each run of cells.
pub(crate) struct Subtotals<'a, T> {
    cells: &'a [T],
    runs: Vec<T>,
}

impl<'a, T> Subtotals<'a, T> {
    pub fn new(cells: &'a [T], sum: impl Fn(&[&T]) -> T) -> Self {
        let runs = cells.as_chunks::<RUN>().0.iter().map(|run| sum(&run.each_ref())).collect();
        Self { cells, runs }
    }

    /// Values that add up to the sum over the fold's training cells.
    pub fn training(&self, fold: &Fold) -> Vec<&T> {
        let mut terms = Vec::new();
        for (index, run) in self.cells[..fold.end as usize].chunks(RUN).enumerate() {
            let is_whole = run.len() == RUN && fold.held.is_none_or(|held| held as usize / RUN != index);
            if is_whole {
                terms.push(&self.runs[index]);
            } else {
                let numbered = ((index * RUN) as u32..).zip(run);
                terms.extend(numbered.filter(|&(cell, _)| fold.trains_on(cell)).map(|(_, value)| value));
            }
        }
        terms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terms_add_up_to_the_training_cells() {
        let cells = Vec::from_iter((0..400u64).map(|cell| cell * cell + 1));
        let subtotals = Subtotals::new(&cells, |terms| terms.iter().copied().sum());
        for (end, held) in
            [(400, None), (400, Some(0)), (400, Some(128)), (400, Some(399)), (256, Some(256)), (5, Some(5))]
        {
            let fold = Fold { partition: 0, end, held };
            let expected: u64 = (0..400).filter(|&cell| fold.trains_on(cell)).map(|cell| cells[cell as usize]).sum();
            assert_eq!(subtotals.training(&fold).into_iter().sum::<u64>(), expected);
        }
    }
}
