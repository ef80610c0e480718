//! The values of a column that may identify subjects.

use riata::support::Counts;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Keys {
    counts: Counts<u64>,
    /// The rows that have the value of the row before.
    pub adjacent: usize,
}

impl Keys {
    /// Passes over NaN. Past `limit` different values, it keeps a sample of them.
    pub fn of(values: impl Iterator<Item = f64>, limit: usize) -> Self {
        let mut keys = Self { counts: Counts::with_limit(limit), adjacent: 0 };
        let mut last = f64::NAN;
        for value in values.filter(|value| !value.is_nan()) {
            keys.counts.add(value.to_bits(), 1);
            keys.adjacent += usize::from(value == last);
            last = value;
        }
        keys
    }

    pub fn merge(&mut self, later: Self) {
        self.counts.merge(later.counts);
        self.adjacent += later.adjacent;
    }

    /// The different values. Like `rows`, it is an estimate if only a sample was kept.
    pub fn distinct(&self) -> usize {
        self.counts.iter().len() * self.counts.thinning()
    }

    pub fn rows(&self) -> usize {
        self.counts.total() * self.counts.thinning()
    }

    /// The rows of the commonest value.
    pub fn most_rows(&self) -> usize {
        self.counts.iter().map(|(_, rows)| rows).max().unwrap_or(0)
    }

    pub fn are_whole(&self) -> bool {
        self.counts.iter().all(|(&bits, _)| f64::from_bits(bits).fract() == 0.0)
    }
}
