//! Data for the tests, and short ways to fit it.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use riata::{Data, Design, Model, Options, Solution, UNWATCHED};

pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// Predictors column after column, and a target.
#[derive(Clone, Debug)]
pub struct Table {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Table {
    /// Neighbouring columns are correlated, and the first three matter.
    pub fn linear(rows: usize, columns: usize, correlation: f64, seed: u64) -> Self {
        let mut random = random(seed);
        let mut x: Vec<f64> = (0..rows * columns).map(|_| random.sample(StandardNormal)).collect();
        for cell in rows..x.len() {
            x[cell] = correlation * x[cell - rows] + (1.0 - correlation * correlation).sqrt() * x[cell];
        }
        let signal = |row: usize| {
            [2.0, -1.5, 1.0]
                .iter()
                .take(columns)
                .enumerate()
                .map(|(column, effect)| effect * x[column * rows + row])
                .sum::<f64>()
        };
        let y = (0..rows).map(|row| signal(row) + random.sample::<f64, _>(StandardNormal)).collect();
        Self { x, y }
    }

    /// Makes the highest `share` of the targets the positive class.
    pub fn classes(mut self, share: f64) -> Self {
        let mut sorted = self.y.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let cut = sorted[(share * sorted.len() as f64) as usize];
        self.y.iter_mut().for_each(|value| *value = f64::from(*value > cut));
        self
    }

    /// A linear and a logistic table, each tall and wide: every way that sums are computed.
    pub fn each_kind(seed: u64) -> [Self; 4] {
        let tall = Self::linear(120, 8, 0.5, seed);
        let wide = Self::linear(40, 90, 0.5, seed);
        [tall.clone(), wide.clone(), tall.classes(0.4), wide.classes(0.4)]
    }

    /// One of the project's example files, whose target is the last column.
    pub fn example(name: &str) -> Self {
        let mut reader =
            csv::Reader::from_path(format!("{}/../../examples/{name}.csv", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let records: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
        let number = |text: &str| text.parse().unwrap_or(f64::from(text.to_lowercase().starts_with('m')));
        let mut x: Vec<f64> = (0..records[0].len())
            .flat_map(|column| records.iter().map(move |record| number(&record[column])))
            .collect();
        let y = x.split_off(x.len() - records.len());
        Self { x, y }
    }

    pub fn rows(&self) -> usize {
        self.y.len()
    }

    pub fn columns(&self) -> usize {
        self.x.len() / self.rows()
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.x[column * self.rows()..][..self.rows()]
    }

    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        let rows = self.rows();
        &mut self.x[column * rows..][..rows]
    }

    pub fn by_row(&self) -> Vec<f64> {
        (0..self.rows()).flat_map(|row| (0..self.columns()).map(move |column| self.column(column)[row])).collect()
    }

    pub fn entries(&self) -> Vec<(usize, usize, f64)> {
        let cells = self.x.iter().enumerate().filter(|(_, value)| **value != 0.0);
        cells.map(|(cell, &value)| (cell % self.rows(), cell / self.rows(), value)).collect()
    }

    pub fn take_rows(&self, rows: &[usize]) -> Self {
        let x = (0..self.columns()).flat_map(|column| rows.iter().map(move |&row| self.column(column)[row])).collect();
        Self { x, y: rows.iter().map(|&row| self.y[row]).collect() }
    }

    pub fn data(&self) -> Data<'_> {
        Data::new(Design::from_columns(&self.x, self.rows(), self.columns()).unwrap(), self.y.clone())
    }

    /// With row `i` in fold `i % folds`.
    pub fn folded(&self, folds: usize) -> Data<'_> {
        self.data().fold_ids((0..self.rows()).map(|row| row % folds))
    }

    pub fn predict(&self, solution: &Solution, row: usize) -> f64 {
        solution.intercept + solution.terms().map(|(column, value)| value * self.column(column)[row]).sum::<f64>()
    }
}

#[track_caller]
pub fn fit(data: &Data, options: &Options) -> Model {
    riata::fit(data, options, UNWATCHED).unwrap()
}

/// The message of a fit that must fail.
#[track_caller]
pub fn failure(data: &Data, options: &Options) -> String {
    riata::fit(data, options, UNWATCHED).map(|model| model.predictor.solution).unwrap_err().to_string()
}

/// Equal to within `tolerance` times the largest expected value.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let scale = expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance * scale, "at {index}: {actual} is not {expected}");
    }
}
