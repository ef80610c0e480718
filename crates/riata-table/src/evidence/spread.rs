//! Each slot's gaps, mean, variance and range.

use serde::{Deserialize, Serialize};

use crate::batch::Batch;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    /// The cells that are no numbers, in all rows. The rest is of the numbers in the listed rows.
    pub gaps: Vec<f64>,
    pub weights: Vec<f64>,
    sums: Vec<f64>,
    squares: Vec<f64>,
    pub lows: Vec<f64>,
    pub highs: Vec<f64>,
}

impl Spread {
    /// `rows` rise, and are those that inform the means and the ranges.
    pub fn of(batch: &Batch, rows: &[usize], weights: Option<&[f64]>) -> Self {
        let width = batch.width();
        let [mut gaps, mut totals, mut sums, mut squares, mut lows, mut highs] =
            [0.0, 0.0, 0.0, 0.0, f64::MAX, f64::MIN].map(|start| vec![start; width]);
        let mut rows = rows.iter().peekable();
        // The weight of the rows that have no gap, which spares each slot its own count.
        let mut complete = 0.0;
        for (row, cells) in batch.cells.chunks_exact(width).enumerate() {
            let has_gaps = cells.iter().fold(false, |any, cell| any | cell.is_nan());
            if has_gaps {
                gaps.iter_mut().zip(cells).for_each(|(gaps, cell)| *gaps += f64::from(cell.is_nan()));
            }
            if rows.next_if_eq(&&row).is_none() {
                continue;
            }
            let weight = weights.map_or(1.0, |weights| weights[row]);
            if has_gaps {
                totals
                    .iter_mut()
                    .zip(cells)
                    .for_each(|(total, cell)| *total += if cell.is_nan() { 0.0 } else { weight });
            } else {
                complete += weight;
            }
            for slot in 0..width {
                let cell = cells[slot];
                let value = if cell.is_nan() { 0.0 } else { cell };
                sums[slot] += weight * value;
                squares[slot] += weight * value * value;
                lows[slot] = if cell < lows[slot] { cell } else { lows[slot] };
                highs[slot] = if cell > highs[slot] { cell } else { highs[slot] };
            }
        }
        totals.iter_mut().for_each(|total| *total += complete);
        Self { gaps, weights: totals, sums, squares, lows, highs }
    }

    /// How many standard deviations of the slot's other numbers this one of them is from their mean. Rows must count once.
    pub fn distance(&self, slot: usize, value: f64) -> f64 {
        let others = self.weights[slot] - 1.0;
        let mean = (self.sums[slot] - value) / others;
        let variance = (self.squares[slot] - value * value) / others - mean * mean;
        (value - mean).abs() / variance.max(0.0).sqrt()
    }

    pub fn merge(&mut self, other: Self) {
        if self.gaps.is_empty() {
            return *self = other;
        }
        for slot in 0..other.gaps.len() {
            self.gaps[slot] += other.gaps[slot];
            self.weights[slot] += other.weights[slot];
            self.sums[slot] += other.sums[slot];
            self.squares[slot] += other.squares[slot];
            self.lows[slot] = self.lows[slot].min(other.lows[slot]);
            self.highs[slot] = self.highs[slot].max(other.highs[slot]);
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
