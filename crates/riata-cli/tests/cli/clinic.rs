//! A small table with every kind of column, made up by formula.

use serde_json::Value;

use crate::shell::{Shell, edit};

pub const SEX: usize = 2;
pub const SITE: usize = 3;
pub const SMOKER: usize = 4;
pub const INCOME: usize = 5;
pub const DOSE: usize = 6;
pub const ADMITTED: usize = 7;

pub const FIT: &str = "fit table.csv --target outcome --lambda 0.05 --no-assess --tol 1e-12";

/// Ninety patients. One dose in nine is missing, and every predictor matters.
pub fn clinic() -> String {
    let row = |patient: usize| {
        let draw =
            |stream: usize, range: usize| (((patient * 7 + stream) as f64).powi(2).sin().abs() * 1e6) as usize % range;
        let age = 25 + draw(0, 55);
        let is_male = draw(1, 3) == 0;
        let site = draw(2, 7).min(3);
        let smokes = draw(3, 2) == 0;
        let income = 900.25 + draw(4, 90_000) as f64;
        let dose = draw(5, 300) as f64 / 100.0;
        let month = 1 + draw(6, 12);
        let day = 1 + draw(7, 28);
        let effects = [
            0.1 * age as f64,
            2.0 * f64::from(is_male),
            [0.0, 3.0, -1.0, 1.0][site],
            f64::from(smokes),
            income / 3e4,
            dose,
            month as f64 / 4.0,
        ];
        format!(
            "{},{age},{},{},{},{income},{},2023-{month:02}-{day:02},seen on ward {patient} by a nurse,{:.2}\n",
            1000 + 3 * patient,
            if is_male { "Male" } else { "Female" },
            ["Z\u{fc}rich", "Gen\u{e8}ve", "Old Bern", "Basel"][site],
            if smokes { "yes" } else { "no" },
            if patient.is_multiple_of(9) { String::new() } else { dose.to_string() },
            effects.iter().sum::<f64>() + draw(8, 100) as f64 / 100.0,
        )
    };
    "patient_id,age,sex,site,smoker,income,dose,admitted,remarks,outcome\n".to_owned()
        + &(0..90).map(row).collect::<String>()
}

/// The table with one column's cells rewritten, given the line's number.
pub fn respell(table: &str, column: usize, spell: impl Fn(usize, &str) -> String) -> String {
    edit(table, |line, cells| {
        cells[column] = if line == 0 { cells[column].clone() } else { spell(line, &cells[column]) }
    })
}

impl Shell {
    /// The result of `FIT`, with more options, on this table. The model is saved as `model.json`.
    #[track_caller]
    pub fn fit(&self, table: impl AsRef<[u8]>, options: &str) -> Value {
        self.write("table.csv", table);
        self.json(format!("{FIT} --out model.json {options}").trim_end())
    }
}

#[track_caller]
pub fn assert_near(actual: &[f64], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-8), "{actual:?} is not {expected:?}");
}
