//! The synthetic data of the neural lasso paper.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::Result;
use crate::error::require;

const EFFECTS: [f64; 4] = [1.0, 2.0, 3.0, 4.0];

/// The correlation of neighbouring columns, before they are shuffled.
const CORRELATION: f64 = 0.5;

const MOST_COLUMNS: usize = 10_000_000;

/// An endless supply of rows, each as its predictors and its target.
pub struct Simulation {
    /// Where each link of the correlated chain goes among the columns.
    order: Vec<usize>,
    random: Xoshiro256PlusPlus,
}

/// Standard normal columns with correlation `0.5^|i-j|`, shuffled; the target is
/// `x1 + 2 x2 + 3 x3 + 4 x4` plus standard normal noise.
///
/// The shuffle comes first, so the four true variables are not neighbours in the chain.
///
/// ```
/// let rows: Vec<(Vec<f64>, f64)> = riata::simulate(20, 7)?.take(50).collect();
/// assert_eq!(rows[49].0.len(), 20);
/// # Ok::<(), riata::Error>(())
/// ```
pub fn simulate(columns: usize, seed: u64) -> Result<Simulation> {
    require!(
        (EFFECTS.len()..=MOST_COLUMNS).contains(&columns),
        Options,
        "columns must be from {} to {MOST_COLUMNS}, not {columns}",
        EFFECTS.len()
    );
    // Jumping ahead keeps the data apart from the folds that the same seed draws.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    random.jump();
    let mut order: Vec<usize> = (0..columns).collect();
    order.shuffle(&mut random);
    Ok(Simulation { order, random })
}

impl Iterator for Simulation {
    type Item = (Vec<f64>, f64);

    fn next(&mut self) -> Option<Self::Item> {
        let mut normal = || self.random.sample::<f64, _>(StandardNormal);
        let mut row = vec![0.0; self.order.len()];
        let mut link = normal();
        for &column in &self.order {
            link = CORRELATION * link + (1.0 - CORRELATION * CORRELATION).sqrt() * normal();
            row[column] = link;
        }
        let target = row.iter().zip(EFFECTS).map(|(value, effect)| value * effect).sum::<f64>() + normal();
        Some((row, target))
    }
}
