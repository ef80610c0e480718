//! Folds that the caller lists row by row.

use super::{Fold, FoldPlan, Partition, UNUSED};
use crate::error::require;
use crate::{Result, Split};

const TRAINING: u32 = 0;
const VALIDATION: u32 = 1;
const NEITHER: u32 = 2;

/// The plan for the listed folds, less any row that is not among `rows`.
pub(crate) fn plan_from_splits(height: usize, rows: &[usize], splits: &[Split]) -> Result<FoldPlan> {
    require!(!splits.is_empty(), Options, "the list of splits is empty");
    let mut partitions = Vec::new();
    for (index, (training, validation)) in splits.iter().enumerate() {
        let mut partition = Partition::of(height, 3, rows.iter().map(|&row| (row, NEITHER)));
        for (listed, label, part) in [(training, TRAINING, "training"), (validation, VALIDATION, "validation")] {
            for &row in listed {
                require!(row < height, Data, "split {index} names row {row}, but there are only {height} rows");
                if partition.labels[row] != UNUSED {
                    require!(partition.labels[row] == NEITHER, Data, "split {index} names row {row} twice");
                    partition.labels[row] = label;
                }
            }
            require!(partition.labels.contains(&label), Data, "split {index} has no {part} row of positive weight");
        }
        partitions.push(partition);
    }
    // Ordinary k-fold splits are one partition, whose cells the folds can share.
    let only_fold = |&row: &usize| {
        let mut others = partitions.iter().zip(0..).filter(|(partition, _)| partition.labels[row] != TRAINING);
        match (others.next(), others.next()) {
            (Some((partition, fold)), None) if partition.labels[row] == VALIDATION => Some((row, fold)),
            _ => None,
        }
    };
    if let Some(labelled) = rows.iter().map(only_fold).collect::<Option<Vec<_>>>() {
        return Ok(FoldPlan::cross(vec![Partition::of(height, splits.len() as u32, labelled)]));
    }
    let folds = (0..splits.len()).map(|partition| Fold { partition, end: VALIDATION, held: Some(VALIDATION) });
    Ok(FoldPlan::new(partitions, folds, 1))
}
