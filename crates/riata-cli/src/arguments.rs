//! The commands and their arguments. The options of a fit are declared in the libraries.

use std::path::PathBuf;

use clap::{Args, Parser};
use riata::{Options, Protocol};
use riata_table::Roles;

/// Exact, fast sparse regression: which variables matter, and how well they predict
#[derive(Parser)]
#[command(name = "riata", bin_name = "riata", version, max_term_width = 110, after_help = EXAMPLES)]
pub enum Command {
    /// Fit a model to a table; by default, the cross-validated lasso
    Fit(Box<Fit>),
    /// Write a prediction for each row of a table, as CSV
    Predict(Predict),
    /// Score a model on a table that has the target
    Score(Score),
    /// Print a saved model
    Show(Show),
    /// Compare the methods on repeated splits of a table into training and test rows
    Compare(Box<Compare>),
    /// Write the neural lasso paper's synthetic data, as CSV
    Simulate(Simulate),
}

const EXAMPLES: &str = "\
Examples:
  riata fit patients.csv --target outcome --id patient --out model.json
  riata predict model.json new_patients.csv --id patient
  riata score model.json other_hospital.csv
  riata fit genes.csv --target disease --method voting
  riata compare genes.csv --target disease --train-size 60";

/// A table, the roles of its columns, and how to fit it.
#[derive(Args)]
pub struct Problem {
    /// The table, as CSV; - is standard input
    pub data: PathBuf,
    #[command(flatten, next_help_heading = "Columns")]
    pub roles: Roles,
    #[command(flatten, next_help_heading = "Fitting")]
    pub options: Options,
}

#[derive(Args)]
pub struct Display {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    /// List every selected variable, however many
    #[arg(long, conflicts_with = "json")]
    pub all: bool,
}

#[derive(Args)]
pub struct Fit {
    /// Save the model to this file
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub display: Display,
    /// A second table, untouched until the final score
    #[arg(long, value_name = "DATA", conflicts_with = "test_size")]
    pub test: Option<PathBuf>,
    /// Estimate performance by repeating the whole fit in 5 outer folds (default: if there is no test set and at most 2 million cells)
    #[arg(long)]
    pub assess: bool,
    /// Skip that estimate
    #[arg(long, conflicts_with = "assess")]
    pub no_assess: bool,
    #[command(flatten)]
    pub problem: Problem,
}

#[derive(Args)]
pub struct Predict {
    /// A saved model
    pub model: PathBuf,
    /// The table, as CSV; - is standard input
    pub data: PathBuf,
    /// A column to copy into the output
    #[arg(long, value_name = "COLUMN")]
    pub id: Option<String>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Score {
    /// A saved model
    pub model: PathBuf,
    /// The table, as CSV; - is standard input
    pub data: PathBuf,
    /// Print the scores as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Show {
    /// A saved model
    pub model: PathBuf,
    #[command(flatten)]
    pub display: Display,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub protocol: Protocol,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub problem: Problem,
}

#[derive(Args)]
pub struct Simulate {
    /// The number of rows
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub rows: usize,
    /// The number of predictors; the target y is x1 + 2 x2 + 3 x3 + 4 x4 plus noise
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub columns: usize,
    /// The seed of the data
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}
