//! Each slot's gaps, mean and range, which add up over batches.

use serde::{Deserialize, Serialize};

use crate::batch::Batch;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    /// The cells that are no numbers, in all rows. The rest is of the rows of positive weight.
    pub gaps: Vec<f64>,
    weights: Vec<f64>,
    sums: Vec<f64>,
    pub lows: Vec<f64>,
    pub highs: Vec<f64>,
}

impl Spread {
    /// `rows` rise, and are those that inform the means and the ranges.
    pub fn of(batch: &Batch, rows: &[usize], weights: Option<&[f64]>) -> Self {
        let (width, mut rows) = (batch.width(), rows.iter().peekable());
        let [mut gaps, mut totals, mut sums, mut lows, mut highs] =
            [0.0, 0.0, 0.0, f64::MAX, f64::MIN].map(|start| vec![start; width]);
        for (row, cells) in batch.cells.chunks_exact(width).enumerate() {
            gaps.iter_mut().zip(cells).for_each(|(gaps, cell)| *gaps += f64::from(cell.is_nan()));
            if rows.next_if_eq(&&row).is_some() {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for ((&cell, (total, sum)), (low, high)) in
                    cells.iter().zip(totals.iter_mut().zip(&mut sums)).zip(lows.iter_mut().zip(&mut highs))
                {
                    let (share, value) = if cell.is_nan() { (0.0, 0.0) } else { (weight, cell) };
                    (*total, *sum) = (*total + share, *sum + share * value);
                    (*low, *high) = (if cell < *low { cell } else { *low }, if cell > *high { cell } else { *high });
                }
            }
        }
        Self { gaps, weights: totals, sums, lows, highs }
    }

    pub fn merge(&mut self, other: Self) {
        if self.gaps.is_empty() {
            return *self = other;
        }
        for slot in 0..other.gaps.len() {
            self.gaps[slot] += other.gaps[slot];
            self.weights[slot] += other.weights[slot];
            self.sums[slot] += other.sums[slot];
            (self.lows[slot], self.highs[slot]) =
                (self.lows[slot].min(other.lows[slot]), self.highs[slot].max(other.highs[slot]));
        }
    }

    /// Held within the range, so that a constant column stays exactly constant.
    pub fn mean(&self, slot: usize) -> f64 {
        if self.weights[slot] > 0.0 {
            (self.sums[slot] / self.weights[slot]).clamp(self.lows[slot], self.highs[slot])
        } else {
            0.0
        }
    }
}
