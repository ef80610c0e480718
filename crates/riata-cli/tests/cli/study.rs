//! Random tables, made a column at a time, and short ways to read a fit to them.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;

use crate::shell::Shell;

pub const ROWS: usize = 400;

pub struct Draws(Xoshiro256PlusPlus);

impl Draws {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Standard normal numbers with three decimals.
    pub fn normal(&mut self) -> Vec<f64> {
        (0..ROWS).map(|_| rounded(self.0.sample(StandardNormal), 3)).collect()
    }

    pub fn uniform(&mut self) -> Vec<f64> {
        (0..ROWS).map(|_| self.0.random()).collect()
    }

    /// Whole numbers below `end`.
    pub fn below(&mut self, end: usize) -> Vec<f64> {
        (0..ROWS).map(|_| self.0.random_range(0..end) as f64).collect()
    }
}

pub fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}

pub fn each<T>(cell: impl Fn(usize) -> T) -> Vec<T> {
    (0..ROWS).map(cell).collect()
}

/// A table, as its header and its rows.
#[derive(Clone)]
pub struct Study(Vec<Vec<String>>);

impl Study {
    pub fn new() -> Self {
        Self(vec![Vec::new(); ROWS + 1])
    }

    pub fn with<T: ToString>(mut self, name: &str, cells: &[T]) -> Self {
        let texts = [name.to_owned()].into_iter().chain(cells.iter().map(T::to_string));
        self.0.iter_mut().zip(texts).for_each(|(row, text)| row.push(text));
        self
    }

    /// Adds this many columns of noise, in which each run of `repeats` rows is much alike.
    pub fn with_noise(self, count: usize, repeats: usize, draws: &mut Draws) -> Self {
        (0..count).fold(self, |study, column| {
            let shared = draws.normal();
            let own = draws.normal();
            study.with(&format!("lab{column}"), &each(|row| rounded(shared[row / repeats] + 0.1 * own[row], 3)))
        })
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|row| row.join(",") + "\n").collect()
    }
}

/// What `--json` printed, and standard error.
pub struct Fit {
    pub json: Value,
    pub err: String,
}

impl Fit {
    pub fn coefficient(&self, name: &str) -> f64 {
        self.json["coefficients"][name].as_f64().unwrap_or(0.0)
    }

    pub fn score(&self, name: &str) -> f64 {
        self.json["assessment"][name].as_f64().unwrap()
    }

    /// All the notes but any that suggests curves.
    pub fn notes_on_the_table(&self) -> Vec<&Value> {
        let notes = self.json["notes"].as_array().unwrap().iter();
        notes.filter(|note| !note.as_str().unwrap().starts_with("Curves would")).collect()
    }

    pub fn has_note(&self, words: &str) -> bool {
        self.json["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(words))
    }
}

impl Shell {
    /// Fits the table, which it saves as `study.csv`, and saves the model as `model.json`.
    #[track_caller]
    pub fn study(&self, study: &Study, options: &str) -> Fit {
        self.write("study.csv", study.text());
        let output = self.run(&format!("fit study.csv --json --out model.json {options}"));
        assert_eq!(output.status, 0, "{}", output.err);
        Fit { json: serde_json::from_str(&output.out).unwrap(), err: output.err }
    }

    /// The same, having checked that streaming gives the same notes and coefficients.
    #[track_caller]
    pub fn study_both_ways(&self, study: &Study, options: &str) -> Fit {
        let streamed = self.study(study, &format!("{options} --memory 150kB"));
        let held = self.study(study, options);
        let (last, notes) = streamed.json["notes"].as_array().unwrap().split_last().unwrap();
        assert!(last.as_str().unwrap().contains("streamed"));
        // Only rows in memory are checked for curves.
        assert_eq!(Vec::from_iter(notes), held.notes_on_the_table());
        for field in ["rows", "subjects", "selected", "positive", "outputs"] {
            assert_eq!(streamed.json[field], held.json[field], "{field}");
        }
        for (name, value) in held.json["coefficients"].as_object().unwrap().iter().filter(|(_, own)| own.is_number()) {
            assert!((streamed.coefficient(name) / value.as_f64().unwrap() - 1.0).abs() < 1e-3, "{name}");
        }
        held
    }
}
