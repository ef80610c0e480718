//! How the predictors go with an outcome: roughly for all of them, and exactly for a few.

use riata::support::Counts;
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Cell};

/// The rows of the lowest outcomes that are set against those of the highest.
const OUTERMOST: usize = 24;

/// The rows of all sorts that are set against the next by outcome.
const CHAINED: usize = 16;

/// For each slot, how regularly it rises or goes missing from a row to one of a higher outcome.
///
/// It reads a few rows of each block, and only picks the slots that are worth a look at their [`Pairs`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trends {
    comparisons: f32,
    /// By slot, the rises less the falls: of its number, and of whether it has one.
    balances: Vec<[f32; 2]>,
}

impl Trends {
    /// `keyed` has each row's outcome as a number, and the row. The predictors are the first `width` slots.
    pub fn of(batch: &Batch, width: usize, mut keyed: Vec<(f64, usize)>) -> Self {
        let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let mut chain = Vec::from_iter(keyed.iter().copied().step_by(keyed.len().div_ceil(CHAINED).max(1)));
        chain.sort_by(order);
        let count = OUTERMOST.min(keyed.len() / 2);
        if count == 0 {
            return Self::default();
        }
        keyed.select_nth_unstable_by(count - 1, order);
        let (lowest, rest) = keyed.split_at_mut(count);
        rest.select_nth_unstable_by(count - 1, |a, b| order(b, a));
        lowest.sort_by(order);
        rest[..count].sort_by(|a, b| order(b, a));
        let compared = lowest.iter().zip(&*rest).chain(chain.iter().zip(&chain[1..]));
        let mut trends = Self { comparisons: 0.0, balances: vec![[0.0; 2]; width] };
        for (&(_, lower), &(_, higher)) in compared.filter(|(lower, higher)| lower.0 < higher.0) {
            trends.comparisons += 1.0;
            for (balance, (from, to)) in trends.balances.iter_mut().zip(batch.row(lower).iter().zip(batch.row(higher)))
            {
                balance[0] += f32::from(to > from) - f32::from(to < from);
                balance[1] += f32::from(from.is_nan()) - f32::from(to.is_nan());
            }
        }
        trends
    }

    pub fn merge(&mut self, later: Self) {
        self.comparisons += later.comparisons;
        self.balances.resize(self.balances.len().max(later.balances.len()), [0.0; 2]);
        for (own, later) in self.balances.iter_mut().zip(later.balances) {
            *own = [own[0] + later[0], own[1] + later[1]];
        }
    }

    /// From 0 for no trend to 1 or more. It is 1 for all if no block had two outcomes to compare.
    pub fn strength(&self, slot: usize) -> f32 {
        // Chance rarely lines gaps up, so they count double.
        let of = |&[number, gap]: &[f32; 2]| (number.abs() + 2.0 * gap.abs()) / self.comparisons;
        self.balances.get(slot).filter(|_| self.comparisons > 0.0).map_or(1.0, of)
    }
}

/// The counts of a predictor's values with an outcome's, both as numbers. A missing value is NaN.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pairs(Counts<[u64; 2]>);

impl Pairs {
    pub fn of(values: impl Iterator<Item = (f64, f64)>) -> Self {
        let bits = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits();
        Self(values.map(|(own, outcome)| [bits(own), bits(outcome)]).collect())
    }

    pub fn merge(&mut self, later: Self) {
        self.0.merge(later.0);
    }

    /// A value and an outcome for each row, in no useful order.
    pub fn rows(&self) -> Vec<(f64, f64)> {
        let repeated = |(bits, count): (&[u64; 2], usize)| std::iter::repeat_n(bits.map(f64::from_bits).into(), count);
        self.0.iter().flat_map(repeated).collect()
    }

    /// The first outcomes that only one row has, up to this many.
    pub fn lone_outcomes(&self, most: usize) -> Vec<f64> {
        let mut outcomes = Counts::default();
        self.0.iter().for_each(|(&[_, outcome], count)| outcomes.add(outcome, count));
        let lone = outcomes.iter().filter(|&(_, count)| count == 1).map(|(&bits, _)| f64::from_bits(bits));
        lone.filter(|outcome| !outcome.is_nan()).take(most).collect()
    }

    /// The value beside each of some lone outcomes. `places` has the place of each one's bits.
    pub fn values_at(&self, places: &foldhash::HashMap<u64, usize>) -> Vec<f64> {
        let mut values = vec![f64::NAN; places.len()];
        for (&[value, outcome], _) in self.0.iter() {
            if let Some(&place) = places.get(&outcome) {
                values[place] = f64::from_bits(value);
            }
        }
        values
    }

    /// The same as `rows`, with the values that pass the test made missing.
    pub fn rows_without(&self, test: impl Fn(Cell) -> bool) -> Vec<(f64, f64)> {
        let mut rows = self.rows();
        rows.iter_mut().filter(|(value, _)| test(Cell::Number(*value))).for_each(|(value, _)| *value = f64::NAN);
        rows
    }
}
